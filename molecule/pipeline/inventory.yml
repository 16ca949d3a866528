---
all:
  vars:
    slurm_conf:
      SchedulerParameters: [batch_sched_delay=0]
    slurm_mariadb_conf: {innodb_buffer_pool_size: 64M, innodb_log_file_size: 32M}
    slurm_qos:
      short: {MaxWall: "4:00:00"}
    slurm_accounts:
      science: {QOS: [normal, short], MaxTRESPerJob: {gres/gpu: 1}}
      physics: {Parent: science, users: [alice]}
    slurm_partitions:
      batch: {Default: true, MaxTime: "2-00:00:00"}
    slurm_prologs:
      greet: "#!/bin/sh\ntrue\n"
    slurm_job_submit: |
      function slurm_job_submit(job, partitions, uid)
        if job.time_limit == slurm.NO_VAL then job.time_limit = 90 end
        return slurm.SUCCESS
      end
      function slurm_job_modify(job, record, partitions, uid) return slurm.SUCCESS end
slurm_controller:
  hosts:
    ctl:
slurm_database:
  hosts:
    ctl:
slurm_compute:
  hosts:
    n1:
      slurm_gres: [{Name: gpu, File: /dev/null}, {Name: gpu, File: /dev/zero}]
    n2:
