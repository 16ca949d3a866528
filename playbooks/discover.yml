---
# Derives each cluster's switches from its cabling, compares them with the declared ones, and writes them to
# slurm_discover_dir as an inventory. Changes no host.
- name: Discover the network topology
  hosts: all
  gather_facts: false
  tasks:
    - name: Decide whom to ask
      slurmwright.cluster._discover:
      run_once: true
      register: __slurm_discovery

    - name: Ask how each host is cabled
      slurmwright.cluster.fabric_facts:
        lldp: "{{ __slurm_discovery.orders[inventory_hostname].lldp | default(false) }}"
        ibnetdiscover: "{{ __slurm_discovery.orders[inventory_hostname].ibnetdiscover | default([]) }}"
      when: inventory_hostname in __slurm_discovery.orders
      become: true
      # A node that cannot answer is reported in the next task, and does not stop the rest.
      failed_when: false
      ignore_unreachable: true
      register: __slurm_cabling

    - name: Derive the topology
      slurmwright.cluster._discover:
        results: __slurm_cabling
      run_once: true
      register: slurmwright_result
