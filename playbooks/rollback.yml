---
# Returns to the files from before the last change, with the same checks as an install.
- name: Roll the clusters back
  ansible.builtin.import_playbook: plays/change.yml
  vars:
    __slurm_workflow: rollback
