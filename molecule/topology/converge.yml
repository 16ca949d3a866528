---
- name: Install the cluster, from a play of our own
  hosts: all
  gather_facts: false
  roles:
    - slurmwright.cluster.slurm
