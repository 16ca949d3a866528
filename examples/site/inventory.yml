---
# Two controllers on shared state, two kinds of node and three partitions.
all:
  vars:
    slurm_cluster_name: alpha
    slurm_version: "24.11"
    slurm_network: 10.20.0.0/16
    slurm_configless: true
    slurm_conf:
      StateSaveLocation: /shared/slurm/state
      SchedulerParameters: [bf_continue, bf_window=2880]
    slurm_node_groups:
      cpu: {Sockets: 2, CoresPerSocket: 32, ThreadsPerCore: 1, RealMemory: 250G}
      bigmem: {Sockets: 4, CoresPerSocket: 24, ThreadsPerCore: 1, RealMemory: 2T, Features: [bigmem], Weight: 10}
    slurm_partitions:
      DEFAULT: {DefaultTime: "1:00:00"}
      batch: {groups: [cpu, bigmem], Default: true, MaxTime: "2-00:00:00"}
      large: {groups: [bigmem], MaxTime: "12:00:00"}
      debug: {Nodes: "cpu[001-002]", MaxTime: "1:00:00", PriorityTier: 10}
slurm_controller:
  hosts:
    ctl1:
    ctl2:
slurm_login:
  hosts:
    login[1:2]:
slurm_compute:
  children:
    cpu:
      hosts:
        cpu[001:120]:
    bigmem:
      hosts:
        mem[1:4]:
