---
# Runs the checks of an install and prints its plan. Changes nothing.
- name: Check and plan
  ansible.builtin.import_playbook: plays/change.yml
  vars:
    __slurm_workflow: preflight
