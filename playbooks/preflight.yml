---
# Runs the checks of an install and prints its plan. Changes nothing.
- name: Read the inventory
  # Ansible sets up the first host's connection even for a task on the control node, so ours come first.
  hosts: ["~^slurm_(controller|compute|login|database)$", localhost, all]
  # The play names all hosts only to learn which of them --limit leaves.
  serial: [1, 100%]
  gather_facts: false
  tasks:
    - name: Describe the clusters
      slurmwright.cluster._conduct:
        begin: preflight
      run_once: true

    - name: Pass over the other hosts
      ansible.builtin.meta: end_play

- name: Measure, check and plan
  ansible.builtin.import_playbook: plays/plan.yml

- name: Check what the nodes would be given
  hosts: "{{ lookup('slurmwright.cluster._orders', 'stage', want='both') }}"
  gather_facts: false
  strategy: linear
  tasks:
    - name: Stage the files
      slurmwright.cluster._step:
        name: stage
      become: true

    - name: Decide what follows
      slurmwright.cluster._conduct:
        after: stage
      run_once: true

- name: Begin the checks across hosts
  hosts: "{{ lookup('slurmwright.cluster._orders', 'report', want='pattern') }}"
  gather_facts: false
  tasks:
    - name: Note where Slurm would look for each host
      slurmwright.cluster._examine:
        begin: preflight

- name: Check names, ports, keys and clocks across hosts
  ansible.builtin.import_playbook: plays/examine.yml

- name: Report
  ansible.builtin.import_playbook: plays/report.yml
