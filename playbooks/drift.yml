---
# Fails if a cluster differs from the inventory. Changes nothing, and takes no lock.
- name: Compare the clusters with the inventory
  ansible.builtin.import_playbook: plays/change.yml
  vars:
    __slurm_workflow: drift
