---
all:
  vars:
    slurm_conf: {HealthCheckInterval: 3}
    slurm_prologs:
      note: "#!/bin/sh\necho $SLURM_JOB_ID >> /run/prologs\n"
    slurm_epilogs:
      note: "#!/bin/sh\necho $SLURM_JOB_ID >> /run/epilogs\n"
    slurm_task_prologs:
      first: "#!/bin/sh\necho export SITE=first\n"
      second: "#!/bin/sh\necho export SITE=second\n"
    slurm_job_submit: |
      function slurm_job_submit(job, partitions, uid)
        job.comment = "seen by lua"
        return slurm.SUCCESS
      end
      function slurm_job_modify(job, record, partitions, uid)
        return slurm.SUCCESS
      end
slurm_controller:
  hosts:
    ctl:
slurm_compute:
  vars:
    slurm_packages: [openmpi-bin, python3-mpi4py]
    slurm_required_mounts: [/data]
  hosts:
    n1:
    n2:
      slurm_gres:
        - {Name: gpu, Type: t4, File: /dev/nvidia1}
        - {Name: scratch, Count: 2K, Flags: CountOnly}
