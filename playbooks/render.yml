---
# Checks each cluster's files and writes them to slurm_render_dir. Contacts no host.
- name: Read the inventory
  # Ansible sets up the first host's connection even for a task on the control node, so ours come first.
  hosts: ["~^slurm_(controller|compute|login|database)$", localhost, all]
  gather_facts: false
  # Ansible walks each host through every section of a play, so this one starts in the first and ends there.
  pre_tasks:
    - name: Render and check the files
      slurmwright.cluster._conduct:
        begin: render
      run_once: true
      register: slurmwright_result

    - name: End the play
      ansible.builtin.meta: end_play
