---
# Checks each cluster's files and writes them to slurm_render_dir. Contacts no host.
- name: Render and check the files
  # Ansible sets up the first host's connection even for a task on the control node, so ours come first.
  hosts: ["~^slurm_(controller|compute|login|database)$", localhost, all]
  gather_facts: false
  strategy: linear
  vars:
    __slurm_workflow: render
  # Ansible walks each host through every section of a play, so this one starts in the first and ends there.
  pre_tasks:
    - {name: Report, ansible.builtin.import_tasks: ../roles/slurm/tasks/report.yml}
    - {name: End the play, ansible.builtin.meta: end_play}
