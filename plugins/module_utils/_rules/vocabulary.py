"""The words that keys take, and the plugins that Slurm ships, release by release.

A word is followed by `=#` if it takes a number and by `=*` if it takes text (`=?`: it may). `@23.02-` means
from that release on, and `@-23.11` up to and including it.
"""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

from .._config.keys import Key
from .._config.releases import KNOWN, Release, parse


class Word(NamedTuple):
    name: str
    argument: str
    first: Release
    last: Release


@cache
def words(text: str) -> dict[str, Word]:
    """One of the lists below, by lower-case word."""
    found = {}
    for entry in text.split():
        spelling, _, span = entry.partition("@")
        name, _, argument = spelling.partition("=")
        first, _, last = span.partition("-")
        span_of = (parse(first) if first else KNOWN[0], parse(last) if last else KNOWN[-1])
        found[name.lower()] = Word(name, argument, *span_of)
    return found


def current(text: str, release: Release) -> list[str]:
    return [word.name for word in words(text).values() if word.first <= release <= word.last]


_CONNECTIONS = """conmgr_connect_timeout=*@24.11- conmgr_max_connections=#@24.11-
    conmgr_quiesce_timeout=*@25.05- conmgr_read_timeout=*@24.11- conmgr_threads=#@24.11-
    conmgr_use_poll@24.11- conmgr_wait_write_delay=*@24.11- conmgr_write_timeout=*@24.11-
    workerpool_threads=#@26.11-"""
_NODE_DAEMON = "allow_ecores@23.02- config_overrides config_override l3cache_as_socket numa_node_as_socket"
_DATABASE_TLS = "SSL_CA=* SSL_CAPATH=* SSL_CERT=* SSL_CIPHER=* SSL_KEY=*"
_GOVERNORS = "Conservative OnDemand Performance PowerSave SchedUtil"
_BROADCAST = "Compression=* DestDir=* send_libs"

ONE_OF = {
    "CreateEnvFile": "disabled newline null true false yes no y n 1 0",
    "EnforcePartLimits": "ALL ANY NO YES TRUE FALSE UP DOWN 1 0",
    "Exclusive": "NO NONE NODE USER TOPO",
    "Location": "slurmctld slurmd",
    "PriorityUsageResetPeriod": "NONE NOW DAILY WEEKLY MONTHLY QUARTERLY YEARLY",
}
"""Keys that take exactly one word, and are fatal with any other."""

STRICT_LISTS = {
    "AccountingStorageEnforce": "associations limits nojobs nosteps qos safe wckeys all 1 2",
    "DebugFlags": """Accrue Agent AuditRPCs@24.05- AuditTLS@25.05- Backfill BackfillMap BurstBuffer Cgroup
        ConMgr@24.11- CPU_Bind CpuFrequency Data DB_Archive DB_Assoc DB_Event DB_Job DB_QOS DB_Query
        DB_Reservation DB_Resource DB_Step DB_TRES DB_Usage DB_WCKey DBD_Agent@24.05- Dependency Elasticsearch
        Energy ExtSensors@-23.11 Federation FrontEnd@-24.11 Gang GLOB_SILENCE@23.11- Gres Hetjob Interconnect
        JAG JobAccountGather JobComp@23.02- JobContainer License Metrics@25.11- MPI Namespace@25.11- Net
        NetRaw Network NetworkRaw NO_CONF_HASH NodeFeatures Power PowerSave Priority Profile Protocol
        Reservation Route Sack@23.11- Script SelectType Steps Switch Task Thread@26.05- Threads@26.05-
        TimeCray@-23.11 TLS@24.05- TraceJobs Trigger Triggers WorkQ WorkQueue""",
    "PreemptMode": "OFF CANCEL GANG REQUEUE SUSPEND WITHIN PRIORITY@25.05- ON CLUSTER",
    "ProfileInfluxDBExtraTags": "cluster sluid uid user",
    "ProfileInfluxDBFlags": "grouped_fields",
    "PrologFlags": "Alloc Contain DeferBatch ForceRequeueOnFail@23.02- NoHold RunInJob@24.05- Serial X11",
    "SelectTypeParameters": """CR_Core CR_Core_Memory CR_CPU CR_CPU_Memory CR_Socket CR_Socket_Memory
        CR_Memory CR_CORE_DEFAULT_DIST_BLOCK CR_LLN CR_NO_DIST_TOPO_BLOCK@26.05- CR_ONE_TASK_PER_CORE
        CR_Pack_Nodes ENFORCE_BINDING_GRES@23.11- LL_SHARED_GRES@23.11- MULTIPLE_SHARING_GRES_PJ@23.11-
        ONE_TASK_PER_SHARING_GRES@23.11- OTHER_CONS_RES@-23.11 OTHER_CONS_TRES@-23.11""",
    "TaskPluginParam": """None Sockets Cores Threads Verbose Autobind=* SlurmdOffSpec OOMKillStep@24.11-
        SlurmdSpecOverride@25.05-""",
}
"""Comma lists in which an unknown word is fatal."""

LAX_LISTS = {
    "AccountingStorageParameters": f"{_DATABASE_TLS} max_step_records=#@24.05-",
    "AccountingStoreFlags": "job_comment job_env job_extra@23.02- job_script no_stdio@24.05-",
    "AuthAltParameters": """disable_token_creation jwks=* jwt_key=* max_token_lifespan=*
        userclaimfield=*@23.02- use_jwt_client_ids@26.05- use_jwt_client_ids_only@26.05-""",
    "AutoDetect": "off nvml rsmi oneapi nrt@23.11- nvidia@24.11- full@26.05-",
    "BcastParameters": _BROADCAST,
    "CommunicationParameters": """block_null_hash block_zero_hash CheckGhalQuiesce@-23.11 disable_http@25.11-
        DisableIPv4 EnableIPv6 getnameinfo_cache_timeout=#@23.02- host_unreach_retry_count=#@25.05-
        keepaliveinterval=# keepaliveprobes=# keepalivetime=# NoAddrCache@-23.02 NoCtldInAddrAny
        NoInAddrAny""",
    "CpuBind": "none no socket sockets ldom ldoms core cores thread threads off verbose v",
    "CpuFreqDef": _GOVERNORS,
    "CpuFreqGovernors": f"{_GOVERNORS} UserSpace",
    "DependencyParameters": "disable_remote_singleton kill_invalid_depend max_depend_depth=#",
    "FederationParameters": "fed_display",
    "Flags": """CountOnly explicit@23.02- one_sharing all_sharing nvidia_gpu_env amd_gpu_env intel_gpu_env
        opencl_env no_gpu_env env_uuid@26.05-""",
    "GpuFreqDef": "low medium high highm1 verbose memory=*",
    "HealthCheckNodeState": """ALLOC ANY CYCLE IDLE MIXED NONDRAINED_IDLE@23.02- REBOOT_ONLY@26.05-
        START_ONLY@25.11-""",
    "JobAcctGatherFrequency": "task=# energy=# network=# filesystem=#",
    "JobAcctGatherParams": """DisableGPUAcct@23.02- no_file_cache@25.11- NoShared NoShare OverMemoryKill
        UsePss""",
    "LaunchParameters": """batch_step_set_cpu_freq cray_net_exclusive@-23.11 disable_send_gids
        enable_nss_slurm interactive_step_set_cpu_freq@25.11- lustre_no_flush@-23.11 mem_sort@-25.05
        mpir_use_nodeaddr slurmstepd_memlock slurmstepd_memlock_all srun_exclusive_allocation@26.05- test_exec
        ulimit_pam_adopt@23.02- use_interactive_step""",
    "LicenseParameters": "RemoteFuzzyMatch",
    "LogTimeFormat": """iso8601 iso8601_ms rfc5424 rfc5424_ms rfc3339@23.02- clock short thread_id
        format_stderr@23.11-24.11""",
    "MetricsParameters": "ignore_private_data",
    "MpiParams": "ports=* disable_slurm_hydra_bootstrap@24.05-",
    "PreemptParameters": """min_exempt_priority=# reclaim_licenses reorder_count=# send_user_signal
        strict_order suspend_grace_time=?@23.11- youngest_first""",
    "PriorityFlags": """ACCRUE_ALWAYS CALCULATE_RUNNING DEPTH_OBLIVIOUS FAIR_TREE INCR_ONLY MAX_TRES
        MAX_TRES_GRES@25.05- NO_FAIR_TREE NO_NORMAL_ALL NO_NORMAL_ASSOC NO_NORMAL_PART NO_NORMAL_QOS
        NO_NORMAL_TRES SMALL_RELATIVE_TO_TIME""",
    "PrivateData": """accounts events jobs nodes partitions reservations usage users all cloud
        account event job node partition reservation user""",
    "ReconfigFlags": """KeepNodeStateFuture@24.11-24.11 KeepPartInfo KeepPartState
        KeepPowerSaveSettings@23.02-""",
    "SbcastParameters": _BROADCAST,
    "SchedulerParameters": """allow_zero_lic assoc_limit_stop batch_sched_delay=# bb_array_stage_cnt=#
        bf_allow_magnetic_slot@24.11- bf_busy_nodes bf_continue bf_hetjob_immediate bf_hetjob_prio=*
        bf_interval=# bf_job_part_count_reserve=# bf_licenses bf_max_job_array_resv=# bf_max_job_assoc=#
        bf_max_job_part=# bf_max_job_start=# bf_max_job_test=# bf_max_job_user=# bf_max_job_user_part=#
        bf_max_time=# bf_min_age_reserve=# bf_min_prio_reserve=# bf_node_space_size=# bf_one_resv_per_job
        bf_resolution=# bf_running_job_reserve bf_topopt_enable@24.11- bf_topopt_iterations=#@24.11-
        bf_window=# bf_window_linear=# bf_yield_interval=# bf_yield_rpc_cnt=#@25.05-
        bf_yield_rpc_count=#@25.05- bf_yield_sleep=# build_queue_timeout=# correspond_after_task_cnt=#
        default_queue_depth=# defer defer_batch@23.02- delay_boot=* disable_hetero_steps disable_hetjob_steps
        disable_job_shrink enable_hetjob_steps enable_job_state_cache@23.11-25.11 enable_user_top
        extra_constraints@23.11- ignore_constraint_validation@24.11- Ignore_NUMA ignore_prefer_validation
        jobs_per_user_per_hour=# max_array_tasks=# max_job_bf=# max_rpc_cnt=# max_rpc_count=# max_sched_time=#
        max_script_size=# max_submit_line_size=#@23.11- max_switch_wait=# no_backup_scheduling
        no_env_cache@-24.11 nohold_on_prolog_fail pack_serial_at_end partition_job_depth=#
        permit_job_expansion preempt_reorder_count=# preempt_strict_order preempt_youngest_first
        reduce_completing_frag requeue_delay=#@25.11- requeue_on_resume_failure@25.05-
        requeue_setup_env_fail@-24.11 salloc_wait_nodes sbatch_wait_nodes sched_interval=#
        sched_max_job_start=# sched_min_interval=# spec_cores_first step_retry_count=# step_retry_time=#
        time_min_as_soft_limit@23.11- whole_hetjob whole_pack""",
    "ScronParameters": "enable explicit_scancel@23.02-",
    "SlurmctldParameters": f"""allow_user_triggers cloud_dns cloud_reg_addrs@-23.02 {_CONNECTIONS}
        disable_triggers@23.11- enable_async_reply@25.11-26.05 enable_configless
        enable_expedited_requeue@25.11- threadpool=*@26.05- threadpool_preallocate=#@26.05-
        threadpool_preserve=#@26.05-
        enable_job_state_cache@23.11-23.11 enable_rpc_queue enable_stepmgr@24.05- health_check_report@26.05-
        idle_on_node_suspend max_dbd_msg_action=* max_powered_nodes=#@24.05- no_quick_restart@23.11-
        node_reg_mem_percent=# power_save_interval=# power_save_min_interval=# preempt_send_user_signal
        reboot_from_controller reconfig_on_restart@25.11- rl_bucket_size=#@23.02- rl_enable@23.02-
        rl_log_freq=#@23.11- rl_refill_period=#@23.02- rl_refill_rate=#@23.02- rl_table_size=#@23.02-
        user_resv_delete validate_nodeaddr_threads=#@23.02-""",
    "SlurmdParameters": f"{_NODE_DAEMON} {_CONNECTIONS} contain_spank@24.05- shutdown_on_reboot",
    "StorageParameters": f"{_DATABASE_TLS} token_duration=*@25.11-",
    "SuspendExcStates": """CLOUD DOWN DRAIN DYNAMIC_FUTURE DYNAMIC_NORM FAIL INVALID_REG MAINTENANCE MAINT
        NOT_RESPONDING PLANNED RESERVED""",
    "TopologyParam": """BlockAsNodeRank@25.11- Dragonfly RoutePart@23.11- RouteTree@23.11-
        SwitchAsNodeRank@23.02- TopoMaxSizeUnroll=#@24.11- TopoOptional NoInAddrAny NoCtldInAddrAny""",
    "X11Parameters": "home_xauthority",
}
"""Comma lists in which Slurm passes over a word that it does not know."""

LAX_IN_FILE = {
    (
        "burst_buffer.conf",
        "Flags",
    ): "DisablePersistent EmulateCray EnablePersistent PrivateData TeardownFailure",
    ("helpers.conf", "Flags"): "rebootless",
    ("slurmdbd.conf", "Parameters"): "PreserveCaseUser PreserveCaseResource@26.05- PreserveCaseAll@26.11-",
}
"""Likewise, for keys whose name another file uses for something else."""


def lax_words(key: Key) -> str:
    return LAX_IN_FILE.get((key.file, key.name)) or LAX_LISTS.get(key.name, "")


OPTION_RANGES = {
    "bf_interval": (-1, 10_800),
    "bf_max_job_start": (0, 10_000),
    "bf_max_job_test": (1, 1_000_000),
    "bf_max_time": (1, 3_600),
    "bf_resolution": (1, 3_600),
    "bf_window": (1, 43_200),
    "bf_yield_interval": (1, 10_000_000),
    "bf_yield_sleep": (1, 10_000_000),
    "bf_job_part_count_reserve": (0, 100_000),
    "bf_max_job_array_resv": (0, 1_000),
    "bf_min_age_reserve": (0, 2_592_000),
    "bf_node_space_size": (2, 2_000_000),
    "conmgr_threads": (2, 1_024),
    "max_rpc_cnt": (0, 1_000),
    "max_rpc_count": (0, 1_000),
    "node_reg_mem_percent": (1, 100),
    "validate_nodeaddr_threads": (1, 64),
    **dict.fromkeys(
        ("rl_bucket_size", "rl_refill_period", "rl_refill_rate", "rl_table_size"), (1, 2**31 - 1)
    ),
    "rl_log_freq": (-1, 2**31 - 1),
    "sched_interval": (-1, 2**31 - 1),
}
"""Outside these, Slurm falls back to an option's default. Other options take any number from 0."""


class Plugins(NamedTuple):
    prefix: str
    names: str
    daemon: str = "slurmctld"
    """The first program to load it, which fails without it."""
    several: bool = False
    bare_from: tuple[int, int] = (99, 0)
    """From this release on, the prefix may be left out."""
    none_from: tuple[int, int] = (99, 0)
    """From this release on, any value that holds the word none turns the plugin off."""
    fatal_from: tuple[int, int] = (0, 0)
    """Before this release, the program logs an error and runs on without the plugin."""


_ALWAYS = (0, 0)
_NEVER = (99, 0)
_NONE = (23, 11)
_INTERCONNECT = Plugins("acct_gather_interconnect", "none ofed sysfs", "slurmctld", True, _ALWAYS, _NONE)
_AUTH = "munge none jwt slurm@23.11-"

PLUGINS = {
    "AccountingStorageType": Plugins(
        "accounting_storage", "none slurmdbd ctld_relay@24.05-", none_from=_NONE
    ),
    "AcctGatherEnergyType": Plugins(
        "acct_gather_energy",
        "none gpu ibmaem ipmi pm_counters rapl rsmi xcc",
        "slurmctld",
        True,
        _ALWAYS,
        _NONE,
    ),
    "AcctGatherFilesystemType": Plugins("acct_gather_filesystem", "none lustre", none_from=_NONE),
    "AcctGatherInfinibandType": _INTERCONNECT,
    "AcctGatherInterconnectType": _INTERCONNECT,
    "AcctGatherProfileType": Plugins("acct_gather_profile", "none hdf5 influxdb", none_from=_NONE),
    "AuthAltTypes": Plugins("auth", _AUTH, several=True, bare_from=(23, 11)),
    "AuthType": Plugins("auth", _AUTH, bare_from=(23, 11)),
    "BurstBufferType": Plugins("burst_buffer", "datawarp lua", several=True, bare_from=_ALWAYS),
    "CertgenType": Plugins("certgen", "script", "srun", fatal_from=_NEVER),
    "CertmgrType": Plugins("certmgr", "script"),
    "CgroupPlugin": Plugins("cgroup", "v1 v2", "slurmd"),
    "CliFilterPlugins": Plugins(
        "cli_filter", "none lua syslog user_defaults", "sbatch", True, _ALWAYS, _NONE
    ),
    "CoreSpecPlugin": Plugins("core_spec", "none cray_aries", "slurmd", none_from=_NONE, fatal_from=(23, 2)),
    "CredType": Plugins("cred", "munge none slurm@23.11-", bare_from=(23, 11)),
    "CryptoType": Plugins("cred", "munge none slurm@23.11-", bare_from=(23, 11)),
    "DefRuntimePlugin": Plugins("runtime", "none oci", "slurmd", bare_from=_ALWAYS),
    "ExtSensorsType": Plugins("ext_sensors", "none rrd"),
    "HashPlugin": Plugins("hash", "k12 sha3", several=True, bare_from=_ALWAYS),
    "HttpParserType": Plugins("http_parser", "libhttp_parser llhttp_parser@26.05-", fatal_from=_NEVER),
    "JobAcctGatherType": Plugins("jobacct_gather", "none cgroup linux", none_from=_NONE),
    "JobCompType": Plugins(
        "jobcomp",
        "none elasticsearch filetxt kafka@23.02- lua mysql script",
        none_from=_NONE,
        fatal_from=(23, 2),
    ),
    "JobContainerType": Plugins("job_container", "none tmpfs cncu@-23.11", "slurmd", True, _ALWAYS, _NONE),
    "JobSubmitPlugins": Plugins(
        "job_submit",
        "all_partitions cray_aries@-23.11 defaults logging lua partition pbs require_timelimit throttle",
        several=True,
        bare_from=_ALWAYS,
    ),
    "LaunchType": Plugins("launch", "slurm", "srun"),
    "MCSPlugin": Plugins("mcs", "none account group label@24.11- user", none_from=_NONE),
    "MetricsType": Plugins("metrics", "openmetrics"),
    "MpiDefault": Plugins(
        "mpi",
        "none openmpi cray_shasta pmi2 pmix pmix_v2 pmix_v3 pmix_v4 pmix_v5 pmix_v6@25.05-",
        "srun",
        bare_from=_ALWAYS,
        none_from=_NONE,
    ),
    "NamespaceType": Plugins("namespace", "none linux tmpfs", "slurmd", True, _ALWAYS, _NONE),
    "NodeFeaturesPlugins": Plugins(
        "node_features", "helpers knl_cray@-23.11 knl_generic@-25.05", several=True, bare_from=_ALWAYS
    ),
    "PowerPlugin": Plugins("power", "none cray_aries", several=True, bare_from=_ALWAYS, none_from=_NONE),
    "PreemptType": Plugins("preempt", "none partition_prio qos"),
    "PrEpPlugins": Plugins("prep", "script", several=True, bare_from=_ALWAYS),
    "PrioritySiteFactorPlugin": Plugins(
        "site_factor", "none example@23.11-", none_from=_NONE, fatal_from=(23, 2)
    ),
    "PriorityType": Plugins("priority", "basic multifactor"),
    "ProctrackType": Plugins("proctrack", "cgroup cray_aries@-23.11 linuxproc pgid", "slurmd"),
    "RoutePlugin": Plugins("route", "default topology", fatal_from=(23, 2)),
    "SchedulerType": Plugins("sched", "backfill builtin"),
    "SelectType": Plugins("select", "cons_tres linear cons_res@-23.02 cray_aries@-23.11"),
    "SlurmctldPlugstack": Plugins("slurmctld", "nonstop", several=True, bare_from=_ALWAYS),
    "StorageType": Plugins("accounting_storage", "mysql", "slurmdbd"),
    "SwitchType": Plugins(
        "switch", "none cray_aries@-23.11 hpe_slingshot nvidia_imex@24.05-", none_from=_NONE
    ),
    "TaskPlugin": Plugins("task", "none affinity cgroup cray_aries@-23.11", "slurmd", True, _ALWAYS, _NONE),
    "TLSType": Plugins("tls", "none s2n"),
    "UrlParserType": Plugins("url_parser", "internal libhttp_parser", fatal_from=_NEVER),
    "TopologyPlugin": Plugins(
        "topology",
        """tree block@23.11- flat@25.05- default@23.11- none 3d_torus@-24.11 hypercube@-23.02 ring@26.05-
        torus3d@26.05-""",
        none_from=_NONE,
    ),
}

SUCCESSORS = {
    "cloud_reg_addrs": "Remove it: cloud nodes now always report their addresses.",
    "noaddrcache": "Remove it: the addresses of cloud nodes are no longer cached.",
    "cons_res": "Use select/cons_tres, which takes the same parameters.",
}
"""The fix for a word or plugin that is gone, by its lower-case name."""
