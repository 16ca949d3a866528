---
slurm_controller:
  hosts:
    ctl:
slurm_compute:
  hosts:
    n1:
    n2:
all:
  vars:
    slurm_prefix: /shared/slurm
    slurm_conf:
      SlurmUser: sched
