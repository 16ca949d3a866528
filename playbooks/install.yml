---
# Installs a cluster, and makes every later change to it.
- name: Install or change the clusters
  ansible.builtin.import_playbook: plays/change.yml
  vars:
    __slurm_workflow: install
