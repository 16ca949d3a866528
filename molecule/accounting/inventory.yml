---
all:
  vars:
    slurm_conf: {AccountingStorageType: "{{ storage_type }}"}
    storage_type: accounting_storage/slurmdbd
    slurm_mariadb_conf: {innodb_buffer_pool_size: 128M, innodb_log_file_size: 64M}
federated:
  vars:
    slurm_federation: campus
    slurm_qos:
      small: {MaxTRESPerJob: {cpu: "{{ most_cpus }}", gres/gpu: 1}, Flags: [DenyOnLimit]}
    most_cpus: 1
    slurm_accounts:
      science: {Description: Natural sciences}
      physics: {Parent: science, QOS: [normal, small], users: [alice]}
    slurm_partitions:
      batch: {Default: true}
      limited: {QOS: small}
  children:
    alpha:
      vars:
        slurm_cluster_name: alpha
      hosts:
        a1:
        login: {slurm_cluster_wrappers: true, slurm_restd: true}
    beta:
      vars:
        slurm_cluster_name: beta
        slurm_cluster_features: [big]
      hosts:
        b1:
gamma:
  hosts:
    c1: {slurm_cluster_name: gamma, storage_type: null}
slurm_controller:
  hosts: {a1: null, b1: null, c1: null}
slurm_compute:
  hosts: {a1: null, b1: null, c1: null}
slurm_login:
  hosts: {login: null}
slurm_database:
  hosts: {db: null}
