---
# Groups alone give a working cluster: `install` measures each host.
slurm_controller:
  hosts:
    head:
slurm_login:
  hosts:
    head:
slurm_compute:
  hosts:
    node[01:04]:
  vars:
    # Optional for `install`. With it, `render` needs no host.
    slurm_node: {CPUs: 16, RealMemory: 62G}
all:
  vars:
    slurm_version: "24.11"
