---
# Copies the configuration, the keys, the saved state and the database to the control node.
- name: Back the clusters up
  ansible.builtin.import_playbook: plays/change.yml
  vars:
    __slurm_workflow: backup
