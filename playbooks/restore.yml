---
# Brings back from a backup what the controller and the database host have lost.
- name: Restore the cluster
  ansible.builtin.import_playbook: plays/change.yml
  vars:
    __slurm_workflow: restore
