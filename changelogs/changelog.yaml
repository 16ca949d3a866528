---
# Made by `make docs` from CHANGELOG.md.
ancestor: null
releases:
  0.1.0:
    release_date: '2026-12-25'
    changes:
      release_summary: 'The first release: the playbooks ``install``, ``preflight``, ``render``, ``rollback``, ``discover``
        and ``doctor``, the fact and validation modules, the filters, and the ``slurmwright`` command. Format 1
        of what is stored on hosts.'
  0.2.0:
    release_date: '2026-12-25'
    changes:
      minor_changes:
        - Accounting, with the modules ``accounting_accounts``, ``accounting_users``, ``accounting_qos``, ``accounting_clusters``
          and ``accounting_federations``; federations and wrappers; slurmrestd.
        - '``slurmwright import``, ``slurm_defaults``, and taking over a running cluster.'
        - Prefixes, source builds, other packages, Enterprise Linux and firewalls.
        - Findings as annotations in a pipeline.
        - Less time and shorter output on large clusters.
      bugfixes:
        - A daemon that hangs when asked to reconfigure is restarted. It used to fail both the change and the restore.
        - Nodes are written in an order on which slurmctld starts, and ``check`` reports one on which it does not.
        - '``diff`` compares job_submit.lua, plugstack.conf and Slurm''s other files. It and the plans know that
          a partition''s ``Priority`` overrides ``PriorityTier``, and see a partition open or close to dynamic nodes.'
      breaking_changes:
        - 'A host in ``slurm_database`` now gets slurmdbd and MariaDB, and its cluster gets accounting. A slurmdbd
          that you set up there is left alone. To go without, set ``AccountingStorageType: null`` in ``slurm_conf``.'
        - Clusters that share that host come to share one munge key. ``preflight`` shows whether one would be replaced.
        - Releases that Slurm cannot run together are refused.
        - A managed file that is a symbolic link is written through, and the account that is created is ``SlurmUser``.
        - '``diff`` exits 0 for files that mean the same, even if both have the same error. ``check`` still reports
          it.'
        - Nothing that is stored on hosts needs converting.
  0.3.0:
    release_date: '2026-12-29'
    changes:
      minor_changes:
        - Each change is rehearsed on a copy of the live state, and refused if it would lose a job or a reservation,
          or strand a waiting job.
        - Scripts are tried before any host has them, and a canary proves afterwards that a task runs. ``doctor``
          tries a submission.
        - The playbook ``upgrade`` takes Slurm and munge to a new version under running jobs, and rehearses that
          with ``--check``.
        - The playbooks ``backup`` and ``restore`` copy a running cluster, and rebuild a lost controller or database
          under running jobs. ``install`` moves the controller to another host, with its queue.
        - 'For pipelines: the playbooks ``drift`` and ``history``, plans that ``preflight`` writes and ``install``
          keeps to, tests of a cluster''s policy in ``slurm_expect``, and saved facts with which ``render`` needs
          no host.'
        - The playbook ``maintain`` patches and reboots busy nodes a few at a time, over as many runs as that takes.
        - '``install`` retires the hosts in the group ``slurm_retired``, and warns of one that has left the inventory
          with the cluster''s key.'
        - 'With ``slurm_visit: needed``, a change to a configless cluster contacts only the controllers, the database
          host and the hosts that need more than Slurm can bring them. A run that visits every host takes three
          tasks a node instead of five, and no longer keeps slurmctld stopped while many nodes switch.'
        - The role ``node_image`` prepares an image for stateless nodes, which ``slurm_image_nodes`` declares.
        - A run that fails says what each host and daemon was left as.
        - The role ``slurm`` does all that ``install`` does, in a play of your own.
        - A run prints only the steps that happen and each error once, and ends with the plan, the outcome and the
          generation. The callback ``summary`` folds its hosts into hostlists.
        - '``check`` reads the files of plugins: acct_gather.conf, burst_buffer.conf, helpers.conf, namespace.yaml,
          oci.conf, plugstack.conf and the Lua scripts. It finds nodes that can''t register, jobs that can''t run,
          settings that lack their other half, and slurmdbd''s names, ports and passwords in the wrong place. It
          knows 26.11 as far as that is published.'
        - Each rule on files has a wrong and a right example. ``explain`` also takes an error of Slurm's or a variable,
          and ``slurmwright keys`` compares the checker's table with an installed Slurm or its manual.
        - '``slurmwright schema`` prints a JSON Schema with which editors complete and check an inventory, and ``slurmwright
          completion`` a script for the shell.'
        - '``slurm_auth: slurm`` runs a cluster without munge, and rotates its key under running jobs. A change
          of ``AuthType`` no longer waits for pending batch jobs, and can drain the nodes first.'
        - An account takes its users from Unix or LDAP groups, and a declared user who does not exist is named.
        - '``slurm_reservations`` and the module ``reservations`` declare reservations.'
        - '``slurmwright import`` also reads accounts, users and QOS, and says each kind of hardware once.'
        - The manual is grouped by task, and one page says what is tested.
        - Galaxy's importer accepts the collection. Each role has a README, and Versions says what stays.
      bugfixes:
        - A login host or node that becomes a backup controller is no longer taken for the one that knows the cluster
          best.
        - With ``slurm_configless``, a bare login host is no longer asked to install sackd where its Slurm has none.
        - A new prolog or epilog no longer drains the cloud and dynamic nodes that are up. The controller sends
          it to them, and where it cannot, the change is refused.
        - With job temp, root's ``srun --no-allocate`` no longer fails in our task prolog.
        - The health check no longer replaces, and later lifts, the drain of a node that comes back from ``scontrol
          reboot``.
        - '``preflight --diff`` shows the files, and its last line says whether the cluster differs from the inventory.'
        - Without PyYAML, ``slurmwright import`` says what to install instead of ending in a traceback.
        - Closed partitions, drains and pending reboots outlast a run, and the plan names the run-time edits that
          it undoes. The inventory wins over ``ReconfigFlags=KeepPartInfo`` and ``KeepPartState``.
        - A job that starts just as slurmctld reloads no longer counts as running without a process.
        - Under ``ReturnToService=2``, a node that the files set down stays out of service.
        - '``AllocNodes: ALL`` on a partition no longer shuts out every host.'
        - A change is refused if it turns on ``PrologFlags=Alloc`` under running jobs, or ``PowerDownOnIdle`` without
          power saving.
        - A shorter ``OverTimeLimit`` or ``ResvOverRun`` is refused while a running job depends on the longer one.
        - A node has the GPUs that its new gres.conf gives it, also where the change restarts slurmctld.
        - A change of preemption is refused while it would let a waiting job have a running one cancelled or requeued.
        - firewalld and polkit work when ``slurm_packages`` has brought them. D-Bus had not been reloaded.
        - No controller is started without the cluster's saved state, or reloaded while it cannot save.
        - A restore or ``rollback`` resumes the nodes and releases the jobs that a bad script has hit. A node returns
          to service when its entry in ``slurm_down_nodes`` goes.
        - The lock outlasts a reboot and any long step, and a run that has lost it restores nothing.
        - A job that requeues itself no longer undoes a change, and a line break in a job's account no longer stops
          a run.
        - A killed run leaves no key on the control node, and the next one removes its marks from StateSaveLocation.
          A ``rollback`` that was killed before the controller had switched goes on when it is run again.
        - The primary controller is not stopped if a backup could not be.
        - A run with ``--limit`` no longer gives some hosts other files than the rest.
        - Daemons that a site's unit starts with ``-D``, and nodes with a ``Port`` of their own, can be changed
          and installed.
        - On a node that went configless while it was busy, clients find the files that are added later.
        - '``check`` reports ``DefMemPerNode=UNLIMITED``, scripts without ``#!`` or with Windows line ends, certmgr/script
          without its scripts, ``AllowAccounts`` that is not enforced, and more settings that do nothing without
          another.'
        - '``check`` reports ``MpiDefault=mpi/pmi2`` and its like, with which every srun fails.'
        - A memory limit on one partition no longer drops or lowers ``DefMemPerCPU`` for the others.
        - Several MIG instances of one GPU are accepted. ``install`` and ``check`` took their shared file for a
          mistake.
        - Equal findings on different lines have different fingerprints, so GitLab shows them all.
        - Up to Slurm 23.02, a change of ``AccountingStorageTRES``, ``AuthAltParameters``, ``ExtSensorsType``, ``PowerPlugin``
          or ``PrioritySiteFactorPlugin`` restarts slurmctld, and one of ``CoreSpecPlugin`` restarts slurmd. A reconfigure
          left them without effect.
        - With SchedMD's unit, slurmrestd listens only on ``slurm_restd_listen``. It used to die, or to listen on
          every address too.
        - A node's own ``Parameters``, such as ``allow_ecores``, count for its measured layout and for the check
          of its CPUs.
        - A file with a password is closed to users, or refused if they must read it.
        - '``diff`` shows changed prologs and other scripts, files in plugstack.conf.d, and all of ``slurm_files``.
          ``render`` removes the files that it no longer writes, and lists the others in ``.rendered.json``.'
        - A host outside our groups, such as a switch with a connection plugin of its own, no longer stops a run
          by being the inventory's first.
        - Our variables in ``group_vars`` or ``host_vars`` that Ansible does not read, beside an importing site.yml
          or in the working folder, stop the run. They were passed over in silence.
        - An association that has jobs is found before it is to be deleted. It waits for a later run, and the other
          deletions go through.
        - 'firewalld: closing our ports no longer cuts a hole into a range of the site''s, and zones that are bound
          by source get the ports too.'
        - With ``slurm_pam_adopt``, a line such as ``account sufficient pam_localuser.so`` no longer lets users
          in without a job, and ``pam_systemd`` is kept out of SSH sessions on Enterprise Linux too.
        - slurmd no longer dies at a boot because nothing has made NVIDIA's device files yet.
        - Where SELinux is on, the files and folders that a run makes get the label that the policy has for their
          names.
        - A MySQL server on the database host is no longer taken for MariaDB. The run stops before any change, and
          says how to use it.
        - From Slurm 23.11, jobs get their own TMPDIR in clusters with cloud or dynamic nodes too. The controller
          sends the script, so images need nothing.
        - 'The default ``TaskProlog`` no longer ends container jobs: it is left out where a SPANK plugin such as
          Pyxis changes a task''s root.'
        - Taking a node's NVIDIA GPUs out of Slurm no longer drains it, and a restore resumes nodes that the run
          had drained.
        - After a new munge key, idle cloud nodes are powered down and dynamic ones stay drained. They took jobs
          that then failed.
        - '``SLURMD_OPTIONS`` or ``SACKD_OPTIONS`` in /etc/default or /etc/sysconfig no longer displaces the options
          of a configless, cloud or dynamic node.'
        - A user whose deletion waits for jobs can submit no more, and deleting the last declared user no longer
          turns ``AccountingStorageEnforce`` off.
        - Turning a federated cluster's accounting off is refused, and so is a rollback to files from before it
          joined.
        - '``check`` is silent on cluster names in capitals, on NodeSets that nodes join later, and on fabrics that
          are separate on purpose.'
        - Small files that stand for millions of names are refused at once by every subcommand. The limit on nodes
          is now 200,000.
      breaking_changes:
        - Upgrade all control nodes of a cluster together. The lock has moved, so a run of 0.2.0 and one of 0.3.0
          do not keep each other out.
        - The next ``install`` sets ``RebootProgram=/sbin/reboot`` and ``ResumeTimeout=1200``, so that ``scontrol
          reboot`` works on servers that boot slowly. Beside static nodes, a cloud node that fails to start is now
          given up after 20 minutes instead of 10. Set either key in ``slurm_conf``, or to null, to keep what you
          had.
        - '``install`` undoes what was changed with ``scontrol update`` even if no file changes. Closed partitions
          and drains stay. Run ``drift`` first, and put the edits that are to stay into the inventory.'
        - 'A group called ``slurm_retired`` now has a meaning: ``install`` takes Slurm''s keys and files from its
          hosts. Rename such a group if you have one for another purpose.'
        - The next ``install`` rewrites the health check and the task prolog of job temp. No daemon is touched for
          that.
        - The next ``install`` removes job_submit.lua from configless hosts, and the prologs that their slurmd fetches
          anyway.
        - With cloud or dynamic nodes and job temp, your ``slurm_prologs`` and the like run from inside the script
          that the controller sends. One that finds its own folder by ``$0`` must name that folder instead.
        - 'The next ``install`` holds Slurm''s packages. If you upgrade them by other means, set ``slurm_hold_packages:
          false``.'
        - '``check``, ``render`` and ``install`` find more errors, each of which would stop a daemon. Correct them,
          or name the rule in ``slurm_ignore_rules``.'
        - Plays and tasks have other names. The task that fails holds only the names of the rules; take the findings
          from ``slurmwright_result`` or ``slurm_findings_file``.
        - An unknown key is refused before any host is asked for its release. To use one of a Slurm that is newer
          than those we know, set ``slurm_version``.
        - More changes are refused on a busy cluster. Each refusal names the rule that lets it through. A partition
          that was made with scontrol stops every change until the inventory has it.
        - Your prologs and epilogs also run for the canary's job, which the controller does not know.
        - 'To try a change on a few nodes with ``--limit`` no longer works: such a run catches its hosts up, or
          is refused.'
        - 'With ``MaxMemPerNode`` anywhere, or ``MaxMemPerCPU`` on a partition, the next ``install`` changes ``DefMemPerCPU``.
          Jobs that ask for no memory then get their CPUs'' share instead of a whole node''s. ``DefMemPerCPU: null``
          in ``slurm_conf`` goes without.'
        - The next ``install`` restarts slurmrestd. An address that you gave it in ``SLURMRESTD_LISTEN`` belongs
          in ``slurm_restd_listen``.
        - A measured node with ``allow_ecores``, ``l3cache_as_socket`` or ``numa_node_as_socket`` in its ``Parameters``
          gets the layout that slurmd reports.
        - The next ``install`` closes acct_gather.conf and scripts that hold a password. Replace that password,
          since users could read it until then. ``JobCompPass`` and the like are refused; add ``secret-readable``
          to ``slurm_ignore_rules`` to keep them.
        - With ``slurm_firewall``, zones that are bound by source get our ports at the next ``install``; ``slurm_firewall_sources``
          narrows that. A port that 0.2.0 opened, and that firewalld has merged with yours, stays open when we no
          longer need it.
        - With ``slurm_pam_adopt``, the next ``install`` moves our block in /etc/pam.d/sshd. Local accounts that
          got in without a job need an entry in ``slurm_pam_admins``.
        - In a cluster with NVIDIA GPUs, the next ``install`` adds a drop-in to those nodes' slurmd and restarts
          slurmd. Jobs go on.
        - 'With cloud or dynamic nodes, from Slurm 23.11, the next ``install`` sets ``Prolog``, ``Epilog`` and ``TaskProlog``.
          Set ``slurm_job_tmp: false`` first if those nodes run an older Slurm, or have a slurm.conf of their own.'
        - 'With Pyxis or its like, the next ``install`` turns job temp off. If your containers mount ``/etc/slurm/hooks``,
          set ``slurm_job_tmp: true`` to keep it.'
