---
all:
  vars:
    slurm_conf:
      SlurmctldTimeout: 10
      MessageTimeout: 4
    slurm_partitions:
      batch: {Default: true, MaxTime: "1-00:00:00"}
slurm_controller:
  hosts:
    ctl:
slurm_login:
  hosts:
    login:
slurm_compute:
  hosts:
    n1:
    n2:
    n3:
spare:
  hosts:
    ctl2:
    n4:
