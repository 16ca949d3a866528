---
# Installs a cluster, and makes every later change to it.
- name: Read the inventory
  hosts: all:localhost
  # The play names all hosts only to learn which of them --limit leaves.
  serial: [1, 100%]
  gather_facts: false
  tasks:
    - name: Describe the clusters
      slurmwright.cluster._conduct:
        begin: install
      run_once: true

    - name: Pass over the other hosts
      ansible.builtin.meta: end_play

- name: Change the clusters
  ansible.builtin.import_playbook: plays/change.yml
