---
# Derives each cluster's switches from its cabling, compares them with the declared ones, and writes them to
# slurm_discover_dir as an inventory. Changes no host.
- name: Read the inventory
  # Ansible sets up the first host's connection even for a task on the control node, so ours come first.
  hosts: ["~^slurm_(controller|compute|login|database)$", all]
  # The play names all hosts only to learn which of them --limit leaves.
  serial: [1, 100%]
  gather_facts: false
  tasks:
    - name: Decide whom to ask
      slurmwright.cluster._discover:
      run_once: true

    - name: Pass over the other hosts
      ansible.builtin.meta: end_play

- name: Ask how each host is cabled
  hosts: "{{ lookup('slurmwright.cluster._orders', 'discover', want='pattern') }}"
  gather_facts: false
  vars:
    __slurm_order: "{{ lookup('slurmwright.cluster._orders', 'discover', want='order') }}"
  tasks:
    - name: Ask how each host is cabled
      slurmwright.cluster.fabric_facts:
        lldp: "{{ __slurm_order.lldp | default(false) }}"
        ibnetdiscover: "{{ __slurm_order.ibnetdiscover | default([]) }}"
      become: true
      # A node that cannot answer is reported in the next task, and does not stop the rest.
      failed_when: false
      ignore_unreachable: true
      register: __slurm_cabling

- name: Discover the network topology
  hosts: ["~^slurm_(controller|compute|login|database)$", all]
  gather_facts: false
  tasks:
    - name: Derive the topology
      slurmwright.cluster._discover:
        results: __slurm_cabling
      run_once: true
      register: slurmwright_result
