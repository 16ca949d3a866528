---
# Examines a running cluster, whoever installed it. Changes nothing.
- name: Read the inventory
  hosts: all:localhost
  gather_facts: false
  tasks:
    - name: Find the clusters
      slurmwright.cluster._examine:
        begin: doctor
      run_once: true  # noqa: run-once[task]

- name: Examine the hosts
  ansible.builtin.import_playbook: plays/examine.yml
