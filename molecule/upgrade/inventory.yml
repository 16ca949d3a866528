---
slurm_controller:
  hosts: {ctl: null, spare: null}
slurm_database:
  hosts: {db: null}
slurm_login:
  hosts: {login: null}
slurm_compute:
  hosts: {n1: null, n2: null, n3: null}
all:
  vars:
    slurm_configless: true
    slurm_pmix: false  # Debian's 26.05 has no PMIx plugin among its basic ones.
    slurm_conf: {StateSaveLocation: /shared/state, MinJobAge: 3600}
    slurm_mariadb_conf: {innodb_buffer_pool_size: 256M, innodb_log_file_size: 64M}
    slurm_accounts:
      physics: {users: [alice]}
    slurm_partitions:
      batch: {Default: true}
      closed: {}
