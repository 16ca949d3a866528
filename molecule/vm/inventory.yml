---
# No Slurm setting is overridden: the node is a virtual machine, with cgroup v2 and NFS.
slurm_controller:
  hosts:
    ctl:
slurm_compute:
  hosts:
    vm:
      lab_vm: true
