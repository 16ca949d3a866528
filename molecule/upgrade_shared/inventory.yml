---
slurm_controller:
  hosts: {a: null, b: null}
slurm_database:
  hosts: {a: null}
slurm_compute:
  hosts: {a1: null, b: null}
alpha:
  hosts: {a: null, a1: null}
  vars: {slurm_cluster_name: alpha}
beta:
  hosts: {b: null}
  vars: {slurm_cluster_name: beta}
all:
  vars:
    slurm_pmix: false  # Debian's 26.05 has no PMIx plugin among its basic ones.
    slurm_mariadb_conf: {innodb_buffer_pool_size: 128M, innodb_log_file_size: 64M}
    slurm_accounts:
      physics: {users: [alice]}
