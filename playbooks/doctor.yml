---
# Examines a running cluster, whoever installed it. Changes nothing.
- name: Diagnose the clusters
  ansible.builtin.import_playbook: plays/ask.yml
  vars:
    __slurm_workflow: doctor
