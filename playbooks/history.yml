---
# Lists the runs and generations that the controllers remember. Changes nothing.
- name: Show the history
  ansible.builtin.import_playbook: plays/ask.yml
  vars:
    __slurm_workflow: history
