---
# Installs a cluster, and makes every later change to it.
- name: Read the inventory
  # Ansible sets up the first host's connection even for a task on the control node, so ours come first.
  hosts: ["~^slurm_(controller|compute|login|database)$", localhost, all]
  # The play names all hosts only to learn which of them --limit leaves.
  serial: [1, 100%]
  gather_facts: false
  tasks:
    - name: Describe the clusters
      slurmwright.cluster._conduct:
        begin: install
      run_once: true

    - name: Pass over the other hosts
      ansible.builtin.meta: end_play

- name: Change the clusters
  ansible.builtin.import_playbook: plays/change.yml
