---
- name: Install the cluster
  ansible.builtin.import_playbook: slurmwright.cluster.install
