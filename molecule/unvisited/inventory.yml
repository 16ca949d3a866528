---
all:
  vars:
    slurm_configless: true
    slurm_conf:
      SchedulerParameters: [batch_sched_delay=0]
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
