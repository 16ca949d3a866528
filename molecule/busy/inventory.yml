---
all:
  vars:
    slurm_conf:
      Licenses: "matlab:2"
      MessageTimeout: 4
      RebootProgram: /bin/true
      SchedulerParameters: [batch_sched_delay=0]
    slurm_mariadb_conf: {innodb_buffer_pool_size: 64M, innodb_log_file_size: 32M}
    slurm_qos: {long: {}}
    slurm_partitions:
      batch: {Default: true, MaxTime: "2-00:00:00", Nodes: "n[1-2]"}
      short: {Nodes: n2}
slurm_controller:
  hosts:
    ctl:
slurm_database:
  hosts:
    ctl:
slurm_compute:
  hosts:
    n1:
      slurm_node: {Features: [fast]}
      slurm_gres: [{Name: gpu, File: /dev/null}]
    n2:
    n3:
