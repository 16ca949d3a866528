"""Every inventory variable. Those of a feature are declared beside it, and gathered here."""

from __future__ import annotations

from .features import FEATURES
from .variable import Variable

_DESCRIBING = (
    Variable("slurm_cluster_name", "host", "str", "cluster").means(
        "The cluster that a host belongs to. Hosts with different names form different clusters."
    ),
    Variable("slurm_version", "cluster", "raw", None).means(
        'The release to write for, such as `"24.11"`, where no host can be asked. Installed Slurm wins.'
    ),
    Variable("slurm_conf", "cluster", "dict", {}).means(
        "Any global key of slurm.conf. It replaces a default and null removes one. A list is merged with "
        "what features need."
    ),
    Variable("slurm_defaults", "cluster", "bool", True).means(
        "With false, the files hold only what the inventory says: none of our defaults or scripts, and no "
        "measured key for a node that declares CPUs or memory. Partitions and switches keep their order."
    ),
    Variable("slurm_node_groups", "cluster", "dict", {}).means(
        "Node keys by inventory group. `Features` accumulate; of two groups that disagree on another key, "
        "the one inside the other wins."
    ),
    Variable("slurm_node", "host", "dict", {}).means(
        "Node keys that win over measurement and groups. `NodeName` renames the node. On a controller, "
        "`NodeAddr` and `NodeHostname` also give its `SlurmctldHost`."
    ),
    Variable("slurm_partitions", "cluster", "dict", {"batch": {}}).means(
        "Partition keys by name. `groups` and `Nodes` select the members; with neither, all nodes. A single "
        "partition is the default one. `DEFAULT` holds keys for all."
    ),
    Variable("slurm_nodesets", "cluster", "dict", {}).means(
        "NodeSets by name, each with `groups`, `Nodes` or `Feature`."
    ),
    Variable("slurm_down_nodes", "cluster", "dict", {}).means(
        "The DownNodes lines of slurm.conf: `State` and `Reason` by hostlist."
    ),
    Variable("slurm_power_actions", "cluster", "dict", {}).means(
        "The PowerAction lines of slurm.conf, from Slurm 26.05: `Location` and `Program` by name."
    ),
    Variable("slurm_network", "host", "str", None).means(
        "A CIDR or an interface name that picks the host's address. Without it, the default route does."
    ),
    Variable("slurm_memory_reserve", "host", "raw", None).means(
        'Memory kept from jobs: MiB, `"2G"` or `"5%"`. Without it, 5% and at most 8 GiB, rounded.'
    ),
    Variable("slurm_remeasure", "cluster", "list", []).means(
        "Hosts, as names or hostlists, that are to be defined anew although they have lost hardware."
    ),
    Variable("slurm_ignore_rules", "cluster", "list", []).means(
        "Names of rules whose findings are dropped. This is also how a refused change is let through."
    ),
    Variable("slurm_render_dir", "cluster", "str", "rendered").means(
        "Where `render` writes a folder per cluster."
    ),
    Variable("slurm_findings_file", "cluster", "str", None).means(
        "A file on the control node for the findings of `render`, `preflight`, `drift`, `install` or "
        "`rollback`, each at its line of the inventory. Give it with `-e`."
    ),
    Variable("slurm_findings_format", "cluster", "str", "json").means(
        "That file's format: text, json, sarif, junit, gitlab or github."
    ),
    Variable("slurm_facts_file", "cluster", "str", None).means(
        "A file on the control node in which `preflight` and `install` save what they have measured, and "
        "from which `render` reads it."
    ),
    Variable("slurm_plan_file", "cluster", "str", None).means(
        "A file on the control node to which `preflight` writes its plan as JSON, with Markdown beside it."
    ),
    Variable("slurm_approved_plan", "cluster", "str", None).means(
        "Such a file. `install` then does what it says, or nothing."
    ),
)

_INSTALLING = (
    Variable("slurm_packages", "host", "list", []).means(
        "More packages to install, such as an MPI or a plugin."
    ),
    Variable("slurm_uid", "cluster", "int", None).means(
        "User and group ID for new `slurm` accounts. Without it, that of the hosts that have one, or 64030."
    ),
    Variable("slurm_munge_uid", "cluster", "int", None).means(
        "User and group ID for new `munge` accounts. Without it, that of the hosts that have one, or 64031."
    ),
    Variable("slurm_munge_key", "cluster", "str", None, secret=True).means(
        "The munge key in base64, best from a vault. Without it the controller's is kept, or one is made."
    ),
    Variable("slurm_munge_key_id", "cluster", "str", "").means(
        "Any label. Setting a new one replaces the munge key with a newly generated one."
    ),
)

_CHANGING = (
    Variable("slurm_timeout", "cluster", "int", 120).means(
        "Seconds that a daemon may take to answer, and that nodes may take to register."
    ),
    Variable("slurm_drain_timeout", "cluster", "int", 0).means(
        "Seconds to wait for the jobs on nodes that a change would harm, having drained them. 0 refuses."
    ),
    Variable("slurm_keep_found_files", "cluster", "bool", True).means(
        "Leave hand-kept files as they are for as long as they mean what the inventory says."
    ),
    Variable("slurm_generations", "cluster", "int", 5).means(
        "How many generations of its files each host keeps."
    ),
    Variable("slurm_rollback_to", "cluster", "int", None).means(
        "The controller's generation that `rollback` returns to. Without it, the one before the last change."
    ),
    Variable("slurm_history_diff", "cluster", "list", []).means(
        "Two generations whose difference `history` shows. One alone is compared with the one in force."
    ),
    Variable("slurm_backup_dir", "cluster", "str", "backups").means(
        "A folder on the control node in which `backup` writes CLUSTER/NAME/. It holds keys and passwords."
    ),
    Variable("slurm_restore_from", "cluster", "str", None).means(
        "The backup that `restore` takes: a folder on the control node, such as `backups/alpha/NAME`."
    ),
    Variable("slurm_lock_timeout", "cluster", "int", 900).means(
        "Seconds after which the lock of a run that gives no sign of life is stale."
    ),
    Variable("slurm_break_lock", "cluster", "str", "").means(
        "The ID of a run whose lock is to be taken over now."
    ),
)

_MAINTAINING = (
    Variable("slurm_maintenance_nodes", "cluster", "raw", None).means(
        "The nodes that `maintain` takes, as a hostlist or a list. Unset: all that are in the inventory."
    ),
    Variable("slurm_maintenance_script", "cluster", "str", None).means(
        "What it runs as root on each empty node: text that starts with `#!`, or a file on the control node."
    ),
    Variable("slurm_maintenance_reboot", "cluster", "bool", True).means(
        "Whether it reboots each node after that script."
    ),
    Variable("slurm_maintenance_max_out", "cluster", "raw", "10%").means(
        "How many of those nodes may be out of service for it at once: a count, or a share of them."
    ),
    Variable("slurm_maintenance_wait", "cluster", "int", 3600).means(
        "Seconds that one run of `maintain` stays. A later one goes on."
    ),
    Variable("slurm_maintenance_id", "cluster", "str", "").means(
        "Any label. With a new one, nodes that have had the same script or reboot get it again."
    ),
    Variable("slurm_maintenance_cancel", "cluster", "bool", False).means(
        "True has `maintain` end its roll-out, and return the nodes to service. Give it with `-e`."
    ),
)

_DIAGNOSING = (
    Variable("slurm_hosts_file", "cluster", "bool", None).means(
        "True keeps a block with the cluster's hosts in each host's /etc/hosts, and false removes it."
    ),
    Variable("slurm_doctor_dir", "cluster", "str", None).means(
        "A folder on the control node in which `doctor` writes CLUSTER/doctor.json and CLUSTER/doctor.xml."
    ),
    Variable("slurm_doctor_user", "cluster", "str", None).means(
        "An ordinary user as whom `doctor` launches a real step across idle nodes. Without it, none is."
    ),
    Variable("slurm_doctor_partition", "cluster", "str", None).means(
        "The partition of that step. Without it, the one with the most idle nodes."
    ),
    Variable("slurm_doctor_srun_options", "cluster", "list", []).means(
        "Further options for that step's srun, such as `--account=physics`."
    ),
    Variable("slurm_doctor_mpi", "cluster", "bool", False).means(
        "After that step, also run an MPI program across nodes, by `srun --mpi=pmix` and by `mpirun`."
    ),
    Variable("slurm_doctor_clusters", "cluster", "list", []).means(
        "Clusters, or `all`, on which that user submits, lists and cancels a job through SLURM_CLUSTERS."
    ),
    Variable("slurm_doctor_setup", "cluster", "str", None).means(
        "Commands for the user's bash to run before each of those jobs, such as `module load openmpi`."
    ),
    Variable("slurm_doctor_timeout", "cluster", "int", 90).means("Seconds that each of those jobs may take."),
)

VARIABLES = {
    variable.name: variable
    for variable in (
        *_DESCRIBING,
        *(variable for feature in FEATURES for variable in getattr(feature, "VARIABLES", ())),
        *_INSTALLING,
        *_CHANGING,
        *_MAINTAINING,
        *_DIAGNOSING,
    )
}
