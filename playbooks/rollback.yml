---
# Returns to the files from before the last change, with the same checks as an install.
- name: Read the inventory
  # Ansible sets up the first host's connection even for a task on the control node, so ours come first.
  hosts: ["~^slurm_(controller|compute|login|database)$", localhost, all]
  # The play names all hosts only to learn which of them --limit leaves.
  serial: [1, 100%]
  gather_facts: false
  tasks:
    - name: Describe the clusters
      slurmwright.cluster._conduct:
        begin: rollback
      run_once: true

    - name: Pass over the other hosts
      ansible.builtin.meta: end_play

- name: Change the clusters
  ansible.builtin.import_playbook: plays/change.yml
