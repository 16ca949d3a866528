---
# Four machines of our own, and up to a hundred more from a cloud whenever jobs wait.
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
    slurm_node: {CPUs: 16, RealMemory: 62G}
all:
  vars:
    slurm_version: "24.11"
    slurm_cloud_nodes:
      # Slurm prefers the lower Weight, so our own nodes fill first.
      burst-[0-99]: {CPUs: 8, RealMemory: 30000, Features: [cloud], Weight: 100}
    slurm_resume_program: "{{ inventory_dir }}/resume"
    slurm_suspend_program: "{{ inventory_dir }}/suspend"
    slurm_resume_fail_program: "{{ inventory_dir }}/suspend"
    slurm_conf:
      SuspendTime: 300
    slurm_partitions:
      batch: {Default: true}
      local: {groups: [slurm_compute]}
      burst: {Nodes: "burst-[0-99]"}
