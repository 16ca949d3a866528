---
# Two federated clusters behind one login host, with one accounting database.
all:
  vars:
    slurm_version: "24.11"
    slurm_federation: campus
    slurm_qos:
      short: {MaxWall: "1:00:00", Priority: 10, Flags: [DenyOnLimit]}
    slurm_accounts:
      physics: {QOS: [normal, short], users: [user1, user2]}
alpha:
  vars:
    slurm_cluster_name: alpha
    slurm_node: {CPUs: 64, RealMemory: 250G}
    slurm_partitions:
      batch: {Default: true}
      debug: {QOS: short}
  hosts:
    alpha-ctl:
    a[01:16]:
    login: {slurm_cluster_wrappers: true, slurm_restd: true}
beta:
  vars:
    slurm_cluster_name: beta
    slurm_cluster_features: [bigmem]
    slurm_node: {CPUs: 128, RealMemory: 2T}
  hosts:
    beta-ctl:
    b[01:04]:
slurm_controller:
  hosts:
    alpha-ctl:
    beta-ctl:
slurm_compute:
  hosts:
    a[01:16]:
    b[01:04]:
slurm_login:
  hosts:
    login:
slurm_database:
  hosts:
    db:
