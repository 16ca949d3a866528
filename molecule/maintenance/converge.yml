---
- name: Make the containers more like servers
  hosts: slurm_compute
  gather_facts: false
  tasks:
    - name: Give them a mount, and an uptime of their own
      ansible.builtin.script:
        cmd: server.sh
        creates: /scratch

- name: Install the cluster
  ansible.builtin.import_playbook: slurmwright.cluster.install
