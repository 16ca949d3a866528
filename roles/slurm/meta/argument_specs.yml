---
# Made by `make docs` from the declarations in plugins/plugin_utils.
argument_specs:
  main:
    short_description: Install a Slurm cluster, and make every later change to it
    description: Does all that the playbook install does, within a play of your own.
    author: The Slurmwright maintainers
    options:
      slurm_cluster_name:
        description: The cluster that a host belongs to. Hosts with different names form different clusters.
        type: raw
      slurm_version:
        description: The release to write for, such as C("24.11"), where no host can be asked. Installed Slurm wins.
        type: raw
      slurm_conf:
        description: Any global key of slurm.conf. It replaces a default and null removes one. A list is merged
          with what features need.
        type: raw
      slurm_defaults:
        description: 'With false, the files hold only what the inventory says: none of our defaults or scripts,
          and no measured key for a node that declares CPUs or memory. Partitions and switches keep their order.'
        type: raw
      slurm_node_groups:
        description: Node keys by inventory group. C(Features) accumulate; of two groups that disagree on another
          key, the one inside the other wins.
        type: raw
      slurm_node:
        description: Node keys that win over measurement and groups. C(NodeName) renames the node. On a controller,
          C(NodeAddr) and C(NodeHostname) also give its C(SlurmctldHost).
        type: raw
      slurm_partitions:
        description: Partition keys by name. C(groups) and C(Nodes) select the members; with neither, all nodes.
          A single partition is the default one. C(DEFAULT) holds keys for all.
        type: raw
      slurm_nodesets:
        description: NodeSets by name, each with C(groups), C(Nodes) or C(Feature).
        type: raw
      slurm_down_nodes:
        description: 'The DownNodes lines of slurm.conf: C(State) and C(Reason) by hostlist.'
        type: raw
      slurm_power_actions:
        description: 'The PowerAction lines of slurm.conf, from Slurm 26.05: C(Location) and C(Program) by name.'
        type: raw
      slurm_network:
        description: A CIDR or an interface name that picks the host's address. Without it, the default route does.
        type: raw
      slurm_memory_reserve:
        description: 'Memory kept from jobs: MiB, C("2G") or C("5%"). Without it, 5% and at most 8 GiB, rounded.'
        type: raw
      slurm_remeasure:
        description: Hosts, as names or hostlists, that are to be defined anew although they have lost hardware.
        type: raw
      slurm_ignore_rules:
        description: Names of rules whose findings are dropped. This is also how a refused change is let through.
        type: raw
      slurm_render_dir:
        description: Where C(render) writes a folder per cluster.
        type: raw
      slurm_findings_file:
        description: A file on the control node for the findings of C(render), C(preflight), C(drift), C(install)
          or C(rollback), each at its line of the inventory. Give it with C(-e).
        type: raw
      slurm_findings_format:
        description: 'That file''s format: text, json, sarif, junit, gitlab or github.'
        type: raw
      slurm_facts_file:
        description: A file on the control node in which C(preflight) and C(install) save what they have measured,
          and from which C(render) reads it.
        type: raw
      slurm_plan_file:
        description: A file on the control node to which C(preflight) writes its plan as JSON, with Markdown beside
          it.
        type: raw
      slurm_approved_plan:
        description: Such a file. C(install) then does what it says, or nothing.
        type: raw
      slurm_package_set:
        description: 'Whose package names to use: C(distribution), C(schedmd) or C(openhpc). Unset: those that the
          cluster has already, or else the distribution''s.'
        type: raw
      slurm_package_names:
        description: A site's own package, or a list of them, for any of the kinds client, munge, slurmdbd, slurmctld,
          slurmd, sackd, slurmrestd, mariadb, jwt, pam, sql.
        type: raw
      slurm_hold_packages:
        description: Hold Slurm's packages, so that only C(upgrade) replaces them. False lifts the holds that we
          have set.
        type: raw
      slurm_upgrade_to:
        description: 'What C(upgrade) goes to: a release such as C("26.05"), or a whole version such as C("24.11.6").'
        type: raw
      slurm_prefix:
        description: 'The folder with Slurm''s C(bin) and C(sbin), in place of packages. With a tarball: /opt/slurm.'
        type: raw
      slurm_config_dir:
        description: 'The folder of slurm.conf. Unset: the one that the build in slurm_prefix reads, or else /etc/slurm.'
        type: raw
      slurm_source_tarball:
        description: Slurm's source, as a file on the control node or a URL, to be built for slurm_prefix.
        type: raw
      slurm_source_checksum:
        description: The tarball's, as C(sha256:HEX) or C(sha512:HEX).
        type: raw
      slurm_source_options:
        description: More arguments for C(configure), such as C(--with-nvml=/usr/local/cuda) or C(CFLAGS=-O2).
        type: raw
      slurm_build_jobs:
        description: How many compilers run at once. 0 is one for each CPU.
        type: raw
      slurm_build_packages:
        description: The packages that a host needs to build Slurm, in place of ours. They decide which plugins
          it gets.
        type: raw
      slurm_build_cache:
        description: Where the control node keeps tarballs and finished builds.
        type: raw
      slurm_cloud_nodes:
        description: 'Nodes that are not in the inventory and that Slurm powers up on demand: node keys by hostlist,
          with at least CPUs and RealMemory. C(DEFAULT) holds keys for all.'
        type: raw
      slurm_image_nodes:
        description: Nodes that are not in the inventory and that boot from an image of the role C(node_image),
          given like slurm_cloud_nodes.
        type: raw
      slurm_resume_program:
        description: Starts the cloud nodes of a hostlist. Its text, starting with C(#!), or a file on the control
          node. It is installed on the controllers.
        type: raw
      slurm_suspend_program:
        description: Ends the cloud nodes of a hostlist. Its text, starting with C(#!), or a file on the control
          node. It is installed on the controllers.
        type: raw
      slurm_resume_fail_program:
        description: Runs for cloud nodes that did not come up in time. Given like slurm_resume_program.
        type: raw
      slurm_dynamic_nodes:
        description: How many nodes may join by themselves, with C(slurmd -Z), beside those of the inventory.
        type: raw
      slurm_configless:
        description: Compute hosts, and from Slurm 23.11 login hosts, fetch their configuration from the controller.
        type: raw
      slurm_visit:
        description: With C(needed), a run on a configless cluster contacts only the controllers, the database host
          and the hosts that need what Slurm cannot bring them.
        type: raw
      slurm_auth:
        description: 'How hosts prove who they are: C(munge), or from Slurm 23.11 C(slurm), which needs no munge.'
        type: raw
      slurm_auth_key:
        description: 'With C(slurm_auth: slurm), the key in base64, best from a vault. Without it the controller''s
          is kept, or one is made.'
        type: raw
      slurm_auth_key_id:
        description: 'Any label. With C(slurm_auth: slurm), setting a new one rotates to a newly generated key.'
        type: raw
      slurm_gres:
        description: The node's lines of gres.conf, each as its keys. They also give its C(Gres), unless it is declared.
          A line for C(gpu) replaces the measured GPUs.
        type: raw
      slurm_gres_conf:
        description: 'More lines of gres.conf, each as its keys: for all nodes, or with C(NodeName) for some, such
          as cloud nodes. They give no node a C(Gres).'
        type: raw
      slurm_use_gpus:
        description: 'Offer the node''s measured GPUs to jobs. Unset: yes, unless slurm_defaults is false and the
          node declares its CPUs or memory.'
        type: raw
      slurm_cgroup_conf:
        description: Any key of cgroup.conf; null removes a default. By default cores, memory, swap and devices
          are confined.
        type: raw
      slurm_switch:
        description: The node's leaf switch. With slurm_topologies it may be a mapping by topology name.
        type: raw
      slurm_switches:
        description: 'Each switch''s child switches: a list, or the keys Switches, Nodes and LinkSpeed.'
        type: raw
      slurm_block:
        description: The node's block, from Slurm 23.11. With slurm_topologies it may be a mapping by topology name.
        type: raw
      slurm_blocks:
        description: The blocks in physical order, each null or with further Nodes. By default, those that slurm_block
          names, in natural order.
        type: raw
      slurm_block_sizes:
        description: 'BlockSizes: a list of the base size in nodes, and larger sizes that are the base times a power
          of two.'
        type: raw
      slurm_topologies:
        description: Named topologies, from Slurm 25.05, each with a type of tree, block, ring or flat. A partition
          chooses one with its key Topology.
        type: raw
      slurm_discover_from:
        description: 'Where the discover playbook looks: infiniband or lldp.'
        type: raw
      slurm_discover_host:
        description: The host that runs ibnetdiscover; by default the first node.
        type: raw
      slurm_discover_command:
        description: That command, with any options.
        type: raw
      slurm_discover_file:
        description: Saved output of ibnetdiscover on the control node, to be read instead.
        type: raw
      slurm_discover_switches:
        description: A group of switches that run lldpd, to be asked for the links between switches.
        type: raw
      slurm_discover_adapters:
        description: A shell pattern for the devices that count, such as mlx5_0 or ens*.
        type: raw
      slurm_discover_all_rails:
        description: List a node under each leaf that it is cabled to, not only that of its first rail.
        type: raw
      slurm_discover_dir:
        description: The folder on the control node where the discover playbook writes CLUSTER.yml.
        type: raw
      slurm_pmix:
        description: 'Make PMIx srun''s default. Unset: it is if every host can load it and no node is cloud or
          dynamic.'
        type: raw
      slurm_job_tmp:
        description: 'Give every job a private TMPDIR on each of its nodes. Unset: on, unless slurm_defaults is
          false, a SPANK plugin runs containers, or there are cloud or dynamic nodes to which Slurm cannot send
          the scripts, as before 23.11.'
        type: raw
      slurm_job_tmp_base:
        description: A local folder, for this use alone, that holds them. Without it, C(slurm-jobs) in TmpFS or
          /var/tmp.
        type: raw
      slurm_private_tmp:
        description: Have Slurm mount a private /tmp and /dev/shm for each job instead, and set TMPDIR to /tmp.
        type: raw
      slurm_prologs:
        description: 'Scripts to run as Prolog, in name order: each one''s text, or its file on the control node.'
        type: raw
      slurm_epilogs:
        description: 'Scripts to run as Epilog, in name order: each one''s text, or its file on the control node.'
        type: raw
      slurm_task_prologs:
        description: 'Scripts to run as TaskProlog, in name order: each one''s text, or its file on the control
          node.'
        type: raw
      slurm_task_epilogs:
        description: 'Scripts to run as TaskEpilog, in name order: each one''s text, or its file on the control
          node.'
        type: raw
      slurm_health_check:
        description: 'Drain a node whose required mount, GPU or memory goes missing. Unset: on if a mount is required.'
        type: raw
      slurm_required_mounts:
        description: Mount points without which the node must run no job.
        type: raw
      slurm_pam_adopt:
        description: Refuse SSH to a compute-only host without a job there, and put the session into that job.
        type: raw
      slurm_pam_admins:
        description: Users, and groups as C(@name), who may always log in. So may root, the groups sudo, wheel and
          admin, and each account that Ansible has connected as.
        type: raw
      slurm_job_submit:
        description: job_submit.lua, as its text or its file on the control node. The trial start loads it first.
        type: raw
      slurm_spank_plugins:
        description: The lines of plugstack.conf, each with C(path), and optionally C(args) and C(required) (true).
        type: raw
      slurm_log_weeks:
        description: 'Weeks for which logrotate keeps logs that are not in the packages'' default places. 0 rotates
          none. Unset: 12, or 0 if slurm_defaults is false.'
        type: raw
      slurm_qos:
        description: QOS by name, with sacctmgr's keys. They are shared by all clusters of a database.
        type: raw
      slurm_accounts:
        description: The cluster's accounts by name, with sacctmgr's keys, C(users) and C(unix_groups). C(root)
          holds its overall limits.
        type: raw
      slurm_users:
        description: The cluster's users by name, with sacctmgr's keys and C(accounts). Once any user is declared,
          only users with an association can submit.
        type: raw
      slurm_accounting_prune:
        description: 'What is deleted unless it is declared: any of C(users), C(accounts), C(qos) and C(limits).'
        type: raw
      slurm_federation:
        description: The federation that the cluster joins. With false it drains and leaves. Unset, it stays as
          it is.
        type: raw
      slurm_cluster_features:
        description: The features by which C(--cluster-constraint) selects the cluster in its federation.
        type: raw
      slurm_reservations:
        description: 'Reservations by name, with scontrol''s keys. Others are left alone, and C(state: absent) deletes
          one.'
        type: raw
      slurm_restd:
        description: Runs slurmrestd on the host, for users with a token.
        type: raw
      slurm_restd_listen:
        description: The address and port on which it listens. It speaks plain HTTP.
        type: raw
      slurm_jwt_key:
        description: The key that signs tokens, in base64, best from a vault. Without it one is made, and kept.
        type: raw
      slurm_dbd_conf:
        description: Any key of slurmdbd.conf but the password; null removes a default.
        type: raw
      slurm_database_password:
        description: slurmdbd's password for its database, best from a vault. Without it the host's is kept, or
          one is made.
        type: raw
      slurm_database_install:
        description: Whether MariaDB is installed and tuned on the database host, and slurmdbd's login made in it.
          Without it, that is so unless StorageHost names another host.
        type: raw
      slurm_mariadb_conf:
        description: 'Server settings for that MariaDB, such as C(innodb_buffer_pool_size: 16G); null removes a
          default.'
        type: raw
      slurm_cluster_wrappers:
        description: Puts wrappers on the host's PATH that pass SLURM_CLUSTERS to sacct and the others that ignore
          it.
        type: raw
      slurm_cluster_wrappers_dir:
        description: Their folder, which must come before that of Slurm's own commands on PATH.
        type: raw
      slurm_files:
        description: More files for Slurm's configuration folder, as text by name, such as mpi.conf. Everyone can
          read those without a password, and one that starts with C(#!) is executable.
        type: raw
      slurm_firewall:
        description: Open Slurm's ports on the hosts where firewalld or ufw is active.
        type: raw
      slurm_firewall_sources:
        description: The networks that may use those ports. Without any, all may.
        type: raw
      slurm_expect:
        description: Jobs by name, each with C(user), C(sbatch) and a C(result) of C(accepted) or C(refused). C(preflight)
          and C(install) try them in a sandbox, and stop if one fares otherwise.
        type: raw
      slurm_packages:
        description: More packages to install, such as an MPI or a plugin.
        type: raw
      slurm_uid:
        description: User and group ID for new C(slurm) accounts. Without it, that of the hosts that have one, or
          64030.
        type: raw
      slurm_munge_uid:
        description: User and group ID for new C(munge) accounts. Without it, that of the hosts that have one, or
          64031.
        type: raw
      slurm_munge_key:
        description: The munge key in base64, best from a vault. Without it the controller's is kept, or one is
          made.
        type: raw
      slurm_munge_key_id:
        description: Any label. Setting a new one replaces the munge key with a newly generated one.
        type: raw
      slurm_timeout:
        description: Seconds that a daemon may take to answer, and that nodes may take to register.
        type: raw
      slurm_drain_timeout:
        description: Seconds to wait for the jobs on nodes that a change would harm, having drained them. 0 refuses.
        type: raw
      slurm_keep_found_files:
        description: Leave hand-kept files as they are for as long as they mean what the inventory says.
        type: raw
      slurm_generations:
        description: How many generations of its files each host keeps.
        type: raw
      slurm_rollback_to:
        description: The controller's generation that C(rollback) returns to. Without it, the one before the last
          change.
        type: raw
      slurm_history_diff:
        description: Two generations whose difference C(history) shows. One alone is compared with the one in force.
        type: raw
      slurm_backup_dir:
        description: A folder on the control node in which C(backup) writes CLUSTER/NAME/. It holds keys and passwords.
        type: raw
      slurm_restore_from:
        description: 'The backup that C(restore) takes: a folder on the control node, such as C(backups/alpha/NAME).'
        type: raw
      slurm_lock_timeout:
        description: Seconds after which the lock of a run that gives no sign of life is stale.
        type: raw
      slurm_break_lock:
        description: The ID of a run whose lock is to be taken over now.
        type: raw
      slurm_maintenance_nodes:
        description: 'The nodes that C(maintain) takes, as a hostlist or a list. Unset: all that are in the inventory.'
        type: raw
      slurm_maintenance_script:
        description: 'What it runs as root on each empty node: text that starts with C(#!), or a file on the control
          node.'
        type: raw
      slurm_maintenance_reboot:
        description: Whether it reboots each node after that script.
        type: raw
      slurm_maintenance_max_out:
        description: 'How many of those nodes may be out of service for it at once: a count, or a share of them.'
        type: raw
      slurm_maintenance_wait:
        description: Seconds that one run of C(maintain) stays. A later one goes on.
        type: raw
      slurm_maintenance_id:
        description: Any label. With a new one, nodes that have had the same script or reboot get it again.
        type: raw
      slurm_maintenance_cancel:
        description: True has C(maintain) end its roll-out, and return the nodes to service. Give it with C(-e).
        type: raw
      slurm_hosts_file:
        description: True keeps a block with the cluster's hosts in each host's /etc/hosts, and false removes it.
        type: raw
      slurm_doctor_dir:
        description: A folder on the control node in which C(doctor) writes CLUSTER/doctor.json and CLUSTER/doctor.xml.
        type: raw
      slurm_doctor_user:
        description: An ordinary user as whom C(doctor) launches a real step across idle nodes. Without it, none
          is.
        type: raw
      slurm_doctor_partition:
        description: The partition of that step. Without it, the one with the most idle nodes.
        type: raw
      slurm_doctor_srun_options:
        description: Further options for that step's srun, such as C(--account=physics).
        type: raw
      slurm_doctor_mpi:
        description: After that step, also run an MPI program across nodes, by C(srun --mpi=pmix) and by C(mpirun).
        type: raw
      slurm_doctor_clusters:
        description: Clusters, or C(all), on which that user submits, lists and cancels a job through SLURM_CLUSTERS.
        type: raw
      slurm_doctor_setup:
        description: Commands for the user's bash to run before each of those jobs, such as C(module load openmpi).
        type: raw
      slurm_doctor_timeout:
        description: Seconds that each of those jobs may take.
        type: raw
