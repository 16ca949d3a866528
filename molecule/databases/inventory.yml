---
all:
  vars:
    slurm_cluster_name: alpha
slurm_controller:
  hosts: {ctl: null}
slurm_compute:
  hosts: {n1: null}
spare:
  hosts: {other: null}
