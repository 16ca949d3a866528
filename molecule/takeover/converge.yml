---
- name: Set up a cluster without the collection
  hosts: by_hand
  gather_facts: false
  tasks:
    - name: Do what an administrator once did
      ansible.builtin.script:
        cmd: by-hand.sh {{ slurm_cgroup_conf.CgroupPlugin }}
        creates: /etc/slurm/nodes.conf
