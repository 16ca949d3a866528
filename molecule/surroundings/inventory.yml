---
all:
  vars:
    slurm_dynamic_nodes: 1
    slurm_accounts:
      science: {users: [alice, daemon]}
slurm_controller:
  hosts:
    ctl:
slurm_database:
  hosts:
    ctl:
slurm_compute:
  hosts:
    ctl:
      slurm_restd: true
      slurm_packages: [firewalld]
    n1:
machines:
  hosts:
    guest:
