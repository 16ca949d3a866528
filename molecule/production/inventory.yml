---
all:
  vars:
    slurm_cluster_name: alpha
    slurm_pmix: false
    slurm_mariadb_conf: {innodb_buffer_pool_size: 256M, innodb_log_file_size: 64M}
slurm_controller:
  hosts: {ctl: null}
slurm_database:
  hosts: {ctl: null}
slurm_compute:
  hosts: {ctl: null}
slurm_login:
  hosts: {login: null}
