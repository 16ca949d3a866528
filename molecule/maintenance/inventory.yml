---
all:
  vars:
    slurm_required_mounts: [/scratch]
    slurm_maintenance_max_out: 2
slurm_controller:
  hosts:
    ctl:
slurm_compute:
  hosts:
    n1:
    n2:
    n3:
    n4:
    n5:
machines:
  hosts:
    w1: {lab_powered_on: false}
