---
# Examines a running cluster, whoever installed it. Changes nothing.
- name: Read the inventory
  # Ansible sets up the first host's connection even for a task on the control node, so ours come first.
  hosts: ["~^slurm_(controller|compute|login|database)$", localhost, all]
  # The play names all hosts only to learn which of them --limit leaves.
  serial: [1, 100%]
  gather_facts: false
  tasks:
    - name: Find the clusters
      slurmwright.cluster._examine:
        begin: doctor
      run_once: true

    - name: Pass over the other hosts
      ansible.builtin.meta: end_play

- name: Examine the hosts
  ansible.builtin.import_playbook: plays/examine.yml
