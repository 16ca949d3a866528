---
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
      lab_loopback_name: true
