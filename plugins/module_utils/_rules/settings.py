"""slurm.conf's global settings, taken together: what is required, and what can't be combined."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .._config import keys, values
from .._findings import Finding, Rule
from .context import Context
from .secrets import quote

MISSING_SETTING = Rule(
    "missing-setting",
    "error",
    "A setting that Slurm needs is absent.",
    "slurm.conf needs ClusterName and SlurmctldHost, and some settings need others beside them.",
)
CONFLICTING_SETTINGS = Rule(
    "conflicting-settings",
    "error",
    "Settings that are each valid can't be used together.",
    "Slurm checks certain combinations at start, such as PreemptType with PreemptMode and SelectType with "
    "its parameters. Where it starts all the same but works badly, this is a warning.",
)
IGNORED_SETTING = Rule(
    "ignored-setting",
    "warning",
    "A setting has no effect beside, or without, another.",
    "Slurm starts, but the setting is overridden by another one, or belongs to a feature that is off.",
)
DUPLICATE_CONTROLLER = Rule(
    "duplicate-controller",
    "error",
    "A host is named as controller twice.",
    "Each SlurmctldHost line adds one controller, the first being the primary. Slurm exits on a repeated "
    "name.",
)
NEEDS_ACCOUNTING = Rule(
    "needs-accounting",
    "warning",
    "A setting works only with slurmdbd, which is not configured.",
    "Accounts, QOS, fair share and further TRES live in the accounting database. Without it Slurm ignores "
    "most such settings, and exits on some: those are errors.",
)

ACCOUNTING_FIX = "Set AccountingStorageType=accounting_storage/slurmdbd, or remove this."

_OVERRIDDEN_BY = {
    "AcctGatherInfinibandType": "AcctGatherInterconnectType",
    "CryptoType": "CredType",
    "DefMemPerCPU": "DefMemPerNode",
    "JobContainerType": "NamespaceType",
    "MaxMemPerCPU": "MaxMemPerNode",
    "PropagateResourceLimits": "PropagateResourceLimitsExcept",
    "SbcastParameters": "BcastParameters",
    **dict.fromkeys(("ControlMachine", "ControlAddr", "BackupController", "BackupAddr"), "SlurmctldHost"),
}
_RENAMED = {
    "JobContainerType": ("NamespaceType", (25, 11)),
    "KeepAliveTime": ("CommunicationParameters=keepalivetime=SECONDS", (22, 5)),
    "SbcastParameters": ("BcastParameters", (22, 5)),
}
_EXCLUSIVE_OPTIONS = (
    ("JobAcctGatherParams", "UsePSS", "NoShared", True),
    ("LaunchParameters", "enable_nss_slurm", "disable_send_gids", True),
    ("TaskPluginParam", "SlurmdOffSpec", "SlurmdSpecOverride", True),
    ("PrologFlags", "RunInJob", "Serial", False),
    ("SchedulerParameters", "bf_max_job_assoc=", "bf_max_job_user=", False),
    ("SlurmdParameters", "l3cache_as_socket", "numa_node_as_socket", False),
)
_FATAL_OUTSIDE = (
    # key, option, lowest, highest, first and last release
    ("SchedulerParameters", "max_script_size", -(2**31), 512 << 20, (22, 5), (99, 0)),
    ("SchedulerParameters", "max_submit_line_size", -(2**31), 2 << 20, (23, 11), (99, 0)),
    ("SlurmctldParameters", "conmgr_max_connections", 1, 2**31, (24, 11), (99, 0)),
    ("SlurmctldParameters", "conmgr_threads", 2, 1024, (24, 11), (24, 11)),
)
_WEIGHTS = [f"PriorityWeight{what}" for what in ("Age", "Assoc", "Fairshare", "JobSize", "Partition", "QOS")]
_UNITS = {f"cr_{unit}{memory}" for unit in ("cpu", "core", "socket") for memory in ("", "_memory")}

RENAMED_KEY = Rule(
    "renamed-key",
    "warning",
    "A key has a new name, and Slurm complains of the old one.",
    "The setting still works, but slurmctld logs a complaint at each start and a later release will drop it.",
)


def check_settings(context: Context) -> Iterator[Finding]:
    yield from _required(context)
    yield from _overridden(context)
    yield from _options(context)
    yield from _job_ids(context)
    yield from _selection(context)
    yield from _preemption(context)
    yield from _prolog(context)
    yield from _tasks(context)
    yield from _priority(context)
    yield from _labels(context)
    yield from _plugin_needs(context)
    yield from _timing(context)


def conflict(context: Context, key: str, what: str, fix: str, effect: str | None = None) -> Finding:
    """A conflict at a global key. `effect` says what Slurm would do, if it would start at all."""
    message = f"{what}, so Slurm would {effect or 'not start'}."
    severity = "warning" if effect else context.if_unknown
    return context.report(CONFLICTING_SETTINGS, context.pair(key), message, fix, severity=severity)


def _missing(context: Context, key: str | None, what: str, fix: str) -> Finding:
    place = context.pair(key) if key else None
    return context.report(MISSING_SETTING, place, f"{what}, so Slurm would not start.", fix)


def _words(context: Context, key: str) -> set[str]:
    return set(context.conf.options(key))


def _required(context: Context) -> Iterator[Finding]:
    conf = context.conf
    if not context.pair("ClusterName") and context.trusts("ClusterName"):
        yield _missing(context, None, "ClusterName is not set", "Add ClusterName=NAME.")
    if not context.pair("SlurmctldHost") and context.trusts("SlurmctldHost", "ControlMachine"):
        if not context.pair("ControlMachine"):
            yield _missing(context, None, "No controller is named", "Add SlurmctldHost=HOST.")
        elif "," in conf.get("ControlMachine") and not context.pair("ControlAddr"):
            yield _missing(context, "ControlMachine", "Several hosts have no address", "Add ControlAddr.")
        if context.pair("BackupAddr") and not context.pair("BackupController"):
            fix = "Name the backup, or remove BackupAddr."
            yield _missing(context, "BackupAddr", "BackupAddr is set without BackupController", fix)
    seen = set()
    for name, _, pair in conf.controllers:
        if name in seen:
            message = f"{quote(name)} is already a controller, so Slurm would not start."
            yield context.report(
                DUPLICATE_CONTROLLER, pair, message, "Remove this line, or name another host."
            )
        seen.add(name)
    unlogged = context.number("SlurmSchedLogLevel", 0) and not context.pair("SlurmSchedLogFile")
    if unlogged and context.trusts("SlurmSchedLogLevel", "SlurmSchedLogFile"):
        what = "SlurmSchedLogLevel is set without SlurmSchedLogFile"
        yield _missing(context, "SlurmSchedLogLevel", what, "Name the log file, or remove the level.")


def _overridden(context: Context) -> Iterator[Finding]:
    for name in context.conf.document.settings:
        winner = keys.lookup("slurm.conf", keys.GLOBAL, _OVERRIDDEN_BY.get(name, ""))
        if winner and context.release in winner.releases and context.pair(winner.name):
            message = f"Slurm would ignore {name}, since {winner.name} is set."
            yield context.report(IGNORED_SETTING, context.pair(name), message, "Remove one of the two.")
        elif name in _RENAMED and context.release >= _RENAMED[name][1]:
            message = f"{name} is an old name, of which slurmctld would complain at each start."
            yield context.report(RENAMED_KEY, context.pair(name), message, f"Use {_RENAMED[name][0]}.")


def _options(context: Context) -> Iterator[Finding]:
    for key, first, second, fatal in _EXCLUSIVE_OPTIONS:
        if context.mentions(key, first) and context.mentions(key, second) and context.trusts(key):
            what = f"{key} has both {first.rstrip('=')} and {second.rstrip('=')}"
            yield conflict(context, key, what, "Keep one of them.", None if fatal else "not apply both")
    key = "CommunicationParameters"
    if context.mentions(key, "DisableIPv4") and not context.mentions(key, "EnableIPv6"):
        yield conflict(
            context, key, "IPv4 is off and IPv6 is not on", "Add EnableIPv6, or remove DisableIPv4."
        )
    for key, name, low, high, since, until in _FATAL_OUTSIDE:
        value = context.conf.options(key).get(name)
        if value and since <= context.release <= until and not low <= values.leading_integer(value) <= high:
            yield conflict(context, key, f"{name} is out of range", f"Make it {max(low, 0)} to {high}.")
    key = "SchedulerParameters"
    limits = {name: values.leading_integer(value) for name, value in context.conf.options(key).items()}
    for name in ("bf_max_job_assoc", "bf_max_job_part", "bf_max_job_user", "bf_max_job_user_part"):
        if limits.get(name, 0) > limits.get("bf_max_job_test", 500) > 0:
            yield conflict(context, key, f"{name} is above bf_max_job_test", "Lower it.", "never reach it")
    if context.mentions(key, "max_job_bf=") and not context.mentions("SchedulerType", "builtin"):
        yield conflict(context, key, "The backfill scheduler refuses max_job_bf", "Use bf_max_job_test.")
    for name, value in context.conf.options("SlurmctldParameters").items():
        if (
            context.release >= (26, 5)
            and re.fullmatch(r"conmgr_\w+_(timeout|delay)", name)
            and value.isalpha()
            and value.lower() not in ("infinite", "unlimited")
        ):
            yield conflict(context, "SlurmctldParameters", f"{name} is no time", "Write a number of seconds.")
    key = "PreemptParameters"
    exempt = context.conf.options(key).get("min_exempt_priority", "0")
    if context.conf.get("PreemptType", "none").endswith(("qos", "prio")) and not exempt.isdigit() and exempt:
        yield conflict(context, key, "min_exempt_priority is no priority", "Write a whole number from 0.")
    key = "HealthCheckNodeState"
    states = _words(context, key)
    for alone, since in (("start_only", (25, 11)), ("reboot_only", (26, 5))):
        if context.release >= since and alone in states and len(states) > 1:
            yield conflict(context, key, f"{alone.upper()} does not stand alone", "Remove the other states.")
            break


def _job_ids(context: Context) -> Iterator[Finding]:
    first, last = context.number("FirstJobId", 1), min(context.number("MaxJobId", 67_043_328), 67_108_863)
    if not context.trusts("FirstJobId", "MaxJobId", "MaxJobCount"):
        return
    key = "FirstJobId" if context.pair("FirstJobId") else "MaxJobId"
    if first > last:
        yield conflict(context, key, f"FirstJobId is above MaxJobId, {last}", "Lower FirstJobId.")
    elif context.number("MaxJobCount", 10_000) > last - first + 1:
        what = f"There are only {last - first + 1} job ids from FirstJobId to MaxJobId"
        key = "MaxJobCount" if context.pair("MaxJobCount") else key
        yield conflict(
            context, key, what, "Widen the range, or lower MaxJobCount.", "lower MaxJobCount to that"
        )


def _selection(context: Context) -> Iterator[Finding]:
    if not context.trusts("SelectType"):
        return
    select, key = context.select_type, "SelectTypeParameters"
    dynamic = context.pair("MaxNodeCount") and (
        context.release >= (23, 2) or context.number("MaxNodeCount", 0)
    )
    if dynamic and "cons_tres" not in select:
        yield conflict(context, "MaxNodeCount", f"MaxNodeCount is set with {select}", "Use select/cons_tres.")
    tree = context.conf.get("TopologyPlugin") == "topology/tree"
    if tree and select == "select/linear" and context.release >= (23, 11):
        effect = None if context.release >= (24, 5) else "log an error, and from 24.05 not start"
        yield conflict(
            context, "SelectType", "select/linear has topology/tree", "Use select/cons_tres.", effect
        )
    if not context.trusts(key) or not context.pair(key):
        return
    given = [item.lower() for item in values.items(context.conf.get(key))]
    units = [word for word in given if word in _UNITS]
    if len(units) + given.count("cr_memory") > 1:
        fix = "Keep one, such as CR_Core_Memory for cores and memory."
        yield conflict(context, key, f"{key} names more than one kind of resource", fix)
    elif units and units[0].startswith("cr_cpu") and "cr_one_task_per_core" in given:
        yield conflict(context, key, "CR_ONE_TASK_PER_CORE is combined with CR_CPU", "Use CR_Core instead.")
    elif units and select.endswith("linear"):
        fix = "Set SelectType=select/cons_tres to share nodes between jobs."
        yield conflict(context, key, "select/linear hands out whole nodes, not CPUs, cores or sockets", fix)
    elif not units and "cons_" in select and (given or context.release >= (24, 5)):
        fix = "Add one, such as CR_Core_Memory."
        yield conflict(context, key, f"{select} is given no CR_CPU, CR_Core or CR_Socket", fix)


def preempt_mode_conflict(text: str) -> str | None:
    """Why a PreemptMode of known words is refused."""
    words = [item.lower() for item in values.items(text)]
    if sum(word not in ("gang", "within", "priority") for word in words) > 1:
        return "PreemptMode names more than one of OFF, CANCEL, REQUEUE and SUSPEND"
    if "gang" in words and ("within" in words or "priority" in words):
        return "PreemptMode combines GANG with WITHIN or PRIORITY"
    return None


def _preemption(context: Context) -> Iterator[Finding]:
    if not context.trusts("PreemptMode", "PreemptType"):
        return
    modes = _words(context, "PreemptMode") - {"off", "cluster"}
    plugin = context.conf.get("PreemptType", "preempt/none")
    if what := preempt_mode_conflict(context.conf.get("PreemptMode")):
        yield conflict(context, "PreemptMode", what, "Keep one of them.")
    elif modes in ({"suspend"}, {"on"}):
        yield conflict(context, "PreemptMode", "SUSPEND lacks GANG to resume jobs", "Write SUSPEND,GANG.")
    elif plugin.endswith("none") and modes - {"gang"}:
        fix = "Set PreemptType to preempt/partition_prio or preempt/qos."
        yield conflict(context, "PreemptMode", "PreemptMode is set without a PreemptType", fix)
    elif not plugin.endswith("none") and not modes - {"gang", "within", "priority"}:
        fix = "Set PreemptMode to CANCEL, REQUEUE or SUSPEND,GANG."
        yield conflict(context, "PreemptType", f"{plugin} has no PreemptMode to apply", fix)


def _prolog(context: Context) -> Iterator[Finding]:
    if not context.trusts("PrologFlags"):
        return
    flags = _words(context, "PrologFlags")
    contain = flags & {"contain", "x11", "runinjob"}
    if contain and "nohold" in flags:
        yield conflict(context, "PrologFlags", "NoHold is combined with Contain or X11", "Remove NoHold.")
    elif "x11" in flags and context.conf.get("ProctrackType") == "proctrack/linuxproc":
        yield conflict(
            context, "PrologFlags", "X11 is combined with proctrack/linuxproc", "Use proctrack/cgroup."
        )
    if contain:
        return
    key = "NamespaceType" if context.pair("NamespaceType") else "JobContainerType"
    if context.plugin(key) if context.release >= (25, 11) else "tmpfs" in context.plugin(key):
        yield _missing(
            context, key, f"{key} is set without PrologFlags=Contain", "Add Contain to PrologFlags."
        )
    if context.release >= (24, 5) and context.mentions("SlurmctldParameters", "enable_stepmgr"):
        what = "enable_stepmgr is set without PrologFlags=Contain"
        yield _missing(context, "SlurmctldParameters", what, "Add Contain to PrologFlags.")


def _tasks(context: Context) -> Iterator[Finding]:
    key = "TaskPluginParam"
    if context.trusts(key) and (context.pair("TaskPlugin") or context.trusts("TaskPlugin")):
        given = [item.lower() for item in values.items(context.conf.get(key))]
        binds = [word.removeprefix("autobind=") for word in given if word.startswith("autobind=")]
        units = ("none", "sockets", "cores", "threads")
        if sum(word in units for word in given) > 1 or len(binds) > 1 or not set(binds) <= set(units):
            fix = "Name one of None, Sockets, Cores and Threads, and likewise after Autobind=."
            yield conflict(context, key, f"{key} does not name one unit to bind to", fix)
        elif {"oomkillstep", "slurmdspecoverride"} & set(given) and not context.mentions(
            "TaskPlugin", "cgroup"
        ):
            yield _missing(context, key, f"This {key} lacks task/cgroup", "Add task/cgroup to TaskPlugin.")
        elif "slurmdspecoverride" in given and "cons_tres" not in context.select_type:
            yield _missing(context, key, "SlurmdSpecOverride lacks cons_tres", "Use select/cons_tres.")
    key = "JobAcctGatherParams"
    wants_linux = context.mentions(key, "UsePSS") or context.mentions(key, "NoShared")
    if (
        wants_linux
        and context.trusts(key, "JobAcctGatherType")
        and not context.mentions("JobAcctGatherType", "linux")
    ):
        message = "UsePSS and NoShared have no effect without JobAcctGatherType=jobacct_gather/linux."
        yield context.report(IGNORED_SETTING, context.pair(key), message, "Remove them, or use that plugin.")
    uses_cgroups = context.mentions("TaskPlugin", "cgroup") or context.mentions("ProctrackType", "cgroup")
    if (
        uses_cgroups
        and context.conf.get("SlurmdUser", "root") not in ("root", "0")
        and context.trusts("SlurmdUser")
    ):
        what = "The cgroup plugins need slurmd to run as root"
        yield conflict(context, "SlurmdUser", what, "Remove SlurmdUser.", "fail to start jobs")


def _priority(context: Context) -> Iterator[Finding]:
    key = "PriorityDecayHalfLife"
    never_reset = context.trusts(key, "PriorityUsageResetPeriod") and not context.pair(
        "PriorityUsageResetPeriod"
    )
    if never_reset and values.seconds(context.conf.get(key, "1")) == 0:
        yield _missing(context, key, "Usage neither decays nor is reset", "Set PriorityUsageResetPeriod.")
    weights = [name for name in _WEIGHTS if context.number(name, 0)]
    if sum(context.number(name, 0) for name in weights) >= 2**32:
        what = "The priority weights add up to more than 32 bits hold"
        yield conflict(context, weights[0], what, "Scale them down.", "let priorities overflow")
    if not context.multifactor:
        if weights and context.trusts("PriorityType"):
            message = "Slurm would ignore the priority weights, since PriorityType is priority/basic."
            fix = "Set PriorityType=priority/multifactor."
            yield context.report(IGNORED_SETTING, context.pair(weights[0]), message, fix)
    elif context.lacks_accounting:
        for name in sorted({"PriorityWeightAge", "PriorityWeightFairshare"}.intersection(weights)):
            message = f"Slurm would ignore {name} without slurmdbd."
            yield context.report(NEEDS_ACCOUNTING, context.pair(name), message, ACCOUNTING_FIX)


def _labels(context: Context) -> Iterator[Finding]:
    if not context.trusts("MCSPlugin", "MCSParameters"):
        return
    if context.pair("MCSParameters") and not context.pair("MCSPlugin"):
        yield _missing(context, "MCSParameters", "MCSParameters is set without MCSPlugin", "Set MCSPlugin.")
    elif context.pair("MCSParameters") and context.mentions("MCSPlugin", "none"):
        message = "Slurm would ignore MCSParameters, since MCSPlugin is mcs/none."
        yield context.report(
            IGNORED_SETTING, context.pair("MCSParameters"), message, "Remove one of the two."
        )
    elif context.conf.get("MCSPlugin") == "mcs/group" and not context.pair("MCSParameters"):
        yield _missing(context, "MCSPlugin", "mcs/group is given no groups", "List them in MCSParameters.")
    elif context.conf.get("MCSPlugin") == "mcs/group" and ":" not in context.conf.get("MCSParameters"):
        fix = "List them after a colon, as in enforced:a|b."
        yield conflict(context, "MCSParameters", "mcs/group is given no groups", fix, "label no job")


def _plugin_needs(context: Context) -> Iterator[Finding]:
    topology = context.conf.get("TopologyPlugin")
    if topology == "topology/3d_torus" and context.trusts("TopologyPlugin"):
        what = "topology/3d_torus needs a build for three-dimensional node names"
        yield conflict(context, "TopologyPlugin", what, "Use topology/tree.")
    if (
        topology == "topology/hypercube"
        and context.trusts("TopologyPlugin")
        and context.absent("topology.conf")
    ):
        yield _missing(context, "TopologyPlugin", "There is no topology.conf", "Add it, or remove this line.")
    if (
        topology == "topology/torus3d"
        and context.trusts("TopologyPlugin")
        and context.absent("topology.yaml")
    ):
        yield _missing(
            context, "TopologyPlugin", "A torus is described only in topology.yaml", "Add that file."
        )
    routes = context.release < (23, 11) and context.conf.get("RoutePlugin") == "route/topology"
    if routes and topology != "topology/tree" and context.trusts("TopologyPlugin"):
        yield _missing(
            context, "RoutePlugin", "route/topology has no tree", "Set TopologyPlugin=topology/tree."
        )
    plugin = context.conf.get("JobCompType")
    if (
        plugin in ("jobcomp/script", "jobcomp/filetxt")
        and not context.pair("JobCompLoc")
        and context.trusts("JobCompLoc")
    ):
        if plugin == "jobcomp/script" and context.release >= (23, 2):
            yield _missing(context, "JobCompType", "jobcomp/script has no script", "Name it in JobCompLoc.")
        elif context.conf.get("SlurmUser", "root") != "root":
            effect = "use /var/log/slurm_jobcomp.log, and exit unless SlurmUser may write it"
            yield conflict(context, "JobCompType", f"{plugin} has no JobCompLoc", "Set JobCompLoc.", effect)


def _timing(context: Context) -> Iterator[Finding]:
    key = "UnkillableStepTimeout"
    needed = 5 * context.number("MessageTimeout", 10)
    if context.release >= (24, 5) and context.number(key, needed) < needed:
        what = f"{key} is under five times MessageTimeout"
        yield conflict(context, key, what, f"Raise it to {needed} or more.", "drain nodes for slow kills")
    key, interval = "HealthCheckTimeout", context.number("HealthCheckInterval", 0)
    if context.pair(key) and 0 < interval <= context.number(key, 0) and context.trusts(key):
        what = f"{key} is not below HealthCheckInterval"
        yield conflict(context, key, what, "Lower it.", "let health checks overlap")
    if interval and not context.pair("HealthCheckProgram") and context.trusts("HealthCheckProgram"):
        message = "HealthCheckInterval has no effect without HealthCheckProgram."
        fix = "Name the program, or remove the interval."
        yield context.report(IGNORED_SETTING, context.pair("HealthCheckInterval"), message, fix)
