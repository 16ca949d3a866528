---
# Installs a cluster, and makes every later change to it.
- name: Read the inventory
  hosts: all:localhost
  gather_facts: false
  tasks:
    - name: Describe the clusters
      slurmwright.cluster._conduct:
        begin: install
      run_once: true  # noqa: run-once[task]

- name: Change the clusters
  ansible.builtin.import_playbook: plays/change.yml
