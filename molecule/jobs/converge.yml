---
- name: Give the nodes stand-ins for GPUs, and a mount to lose
  hosts: slurm_compute
  gather_facts: false
  tasks:
    - name: Make them
      ansible.builtin.script:
        cmd: stand-ins.sh
        creates: /dev/nvidia1

- name: Install the cluster
  ansible.builtin.import_playbook: slurmwright.cluster.install
