---
all:
  vars:
    slurm_cluster_name: alpha
    slurm_mariadb_conf: {innodb_buffer_pool_size: 128M, innodb_log_file_size: 64M}
    slurm_accounts:
      physics: {users: [alice]}
slurm_controller:
  hosts: {ctl: null}
slurm_database:
  hosts: {ctl: null}
slurm_compute:
  hosts: {n1: null}
spare:
  hosts: {new: null}
