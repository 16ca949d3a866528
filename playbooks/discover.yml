---
# Derives each cluster's switches from its cabling, compares them with the declared ones, and writes them to
# slurm_discover_dir as an inventory. Changes no host.
- name: Discover the network topology
  ansible.builtin.import_playbook: plays/ask.yml
  vars:
    __slurm_workflow: discover
