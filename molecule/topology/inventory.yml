---
all:
  vars:
    slurm_switches:
      spine: [left, right]
slurm_controller:
  hosts:
    ctl:
# Neighbours by name are on different leaves, so that only the topology explains where a job lands.
slurm_compute:
  hosts:
    n1: {slurm_switch: left}
    n2: {slurm_switch: right}
    n3: {slurm_switch: left}
    n4: {slurm_switch: right}
ethernet:
  hosts:
    tor1:
    tor2:
    core:
