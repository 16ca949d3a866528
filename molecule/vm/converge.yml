---
- name: Give users a TMPDIR on NFS
  hosts: vm
  gather_facts: false
  tasks:
    - name: Export, mount and announce it
      ansible.builtin.script:
        cmd: nfs.sh
        creates: /etc/profile.d/tmpdir.sh

- name: Install the cluster
  ansible.builtin.import_playbook: slurmwright.cluster.install
