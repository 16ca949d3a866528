"""slurm.conf's global settings, taken together: what is required, and what can't be combined."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .._config import keys, values
from .._findings import Example, Finding, Rule
from .context import Context
from .secrets import quote

MISSING_SETTING = Rule(
    "missing-setting",
    "error",
    "A setting that Slurm needs is absent.",
    "slurm.conf needs ClusterName and SlurmctldHost, and some settings need others beside them.",
    Example("SlurmSchedLogLevel=1", "SlurmSchedLogLevel=1\nSlurmSchedLogFile=/var/log/slurm/sched.log"),
    (
        "ClusterName needs to be specified",
        "StorageType must be specified",
        "Failed to initialize certmgr plugin",
        "in your acct_gather.conf file. This is required",
    ),
)
CONFLICTING_SETTINGS = Rule(
    "conflicting-settings",
    "error",
    "Settings that are each valid can't be used together.",
    "Slurm checks certain combinations at start, such as PreemptType with PreemptMode and SelectType with "
    "its parameters. Where it starts all the same but works badly, this is a warning.",
    Example("PreemptMode=CANCEL", "PreemptMode=OFF"),
    ("PreemptType and PreemptMode values incompatible", "more than one burst buffer plugin"),
)
IGNORED_SETTING = Rule(
    "ignored-setting",
    "warning",
    "A setting has no effect beside, or without, another.",
    "Slurm starts, but the setting is overridden by another one, or belongs to a feature that is off.",
    Example("DefMemPerCPU=1000\nDefMemPerNode=4000", "DefMemPerCPU=1000"),
    ("ignored, since it's mutually exclusive with",),
)
DUPLICATE_CONTROLLER = Rule(
    "duplicate-controller",
    "error",
    "A host is named as controller twice.",
    "Each SlurmctldHost line adds one controller, the first being the primary. Slurm exits on a repeated "
    "name.",
    Example("SlurmctldHost=ctl1\nSlurmctldHost=ctl1", "SlurmctldHost=ctl1\nSlurmctldHost=ctl2"),
    ("Duplicate SlurmctldHost records",),
)
NEEDS_ACCOUNTING = Rule(
    "needs-accounting",
    "warning",
    "A setting works only with slurmdbd, which is not configured.",
    "Accounts, QOS, fair share and further TRES live in the accounting database. Without it Slurm ignores "
    "most such settings, and exits on some: those are errors.",
    Example(
        "PriorityWeightFairshare=1000",
        "AccountingStorageType=accounting_storage/slurmdbd\nPriorityWeightFairshare=1000",
    ),
    ("slurmdbd is required to run with TRES",),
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
    ("SchedulerParameters", "max_script_size", 0, 512 << 20, (22, 5), (99, 0)),
    ("SchedulerParameters", "max_submit_line_size", 0, 2 << 20, (23, 11), (99, 0)),
    ("SlurmctldParameters", "conmgr_max_connections", 1, 2**31, (24, 11), (99, 0)),
    ("SlurmctldParameters", "conmgr_threads", 2, 1024, (24, 11), (24, 11)),
    ("SlurmdParameters", "conmgr_max_connections", 1, 2**31, (24, 11), (99, 0)),
    ("SlurmdParameters", "conmgr_threads", 2, 1024, (24, 11), (24, 11)),
)

RENAMED_KEY = Rule(
    "renamed-key",
    "warning",
    "A key has a new name, and Slurm complains of the old one.",
    "The setting still works, but slurmctld logs a complaint at each start and a later release will drop it.",
    Example("KeepAliveTime=60", "CommunicationParameters=keepalivetime=60"),
)


def check_settings(context: Context) -> Iterator[Finding]:
    yield from _required(context)
    yield from _overridden(context)
    yield from _options(context)
    yield from _job_ids(context)
    yield from _timing(context)


def conflict(
    context: Context, key: str, what: str, fix: str, effect: str | None = None, daemon: str = "Slurm"
) -> Finding:
    """A conflict at a global key. `effect` says what Slurm would do, if it would start at all."""
    message = f"{what}, so {daemon} would {effect or 'not start'}."
    severity = "warning" if effect else context.if_unknown
    return context.report(CONFLICTING_SETTINGS, key, message, fix, severity=severity)


def missing(context: Context, key: str | None, what: str, fix: str) -> Finding:
    return context.fault(MISSING_SETTING, key, what, fix)


def _required(context: Context) -> Iterator[Finding]:
    conf = context.conf
    if not context.pair("ClusterName") and context.trusts("ClusterName"):
        yield missing(context, None, "ClusterName is not set", "Add ClusterName=NAME.")
    if not context.pair("SlurmctldHost") and context.trusts("SlurmctldHost", "ControlMachine"):
        if not context.pair("ControlMachine"):
            yield missing(context, None, "No controller is named", "Add SlurmctldHost=HOST.")
        elif "," in conf.get("ControlMachine") and not context.pair("ControlAddr"):
            yield missing(context, "ControlMachine", "Several hosts have no address", "Add ControlAddr.")
        if context.pair("BackupAddr") and not context.pair("BackupController"):
            fix = "Name the backup, or remove BackupAddr."
            yield missing(context, "BackupAddr", "BackupAddr is set without BackupController", fix)
    seen = set()
    for name, _, pair in conf.controllers:
        if name in seen:
            what = f"{quote(name)} is already a controller"
            yield context.fault(DUPLICATE_CONTROLLER, pair, what, "Remove this line, or name another host.")
        seen.add(name)
    unlogged = context.number("SlurmSchedLogLevel", 0) and not context.pair("SlurmSchedLogFile")
    if unlogged and context.trusts("SlurmSchedLogLevel", "SlurmSchedLogFile"):
        what = "SlurmSchedLogLevel is set without SlurmSchedLogFile"
        yield missing(context, "SlurmSchedLogLevel", what, "Name the log file, or remove the level.")


def _overridden(context: Context) -> Iterator[Finding]:
    for name in context.conf.document.settings:
        winner = keys.lookup("slurm.conf", keys.GLOBAL, _OVERRIDDEN_BY.get(name, ""))
        if winner and context.release in winner.releases and context.pair(winner.name):
            message = f"Slurm would ignore {name}, since {winner.name} is set."
            yield context.report(IGNORED_SETTING, name, message, "Remove one of the two.")
        elif name in _RENAMED and context.release >= _RENAMED[name][1]:
            message = f"{name} is an old name, of which slurmctld would complain at each start."
            yield context.report(RENAMED_KEY, name, message, f"Use {_RENAMED[name][0]}.")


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
        number = values.leading_integer(value or "")
        unset = number < 0 or (number == 0 and name == "conmgr_threads")
        if value and since <= context.release <= until and not unset and not low <= number <= high:
            daemon = "slurmd" if key == "SlurmdParameters" else "slurmctld"
            yield conflict(
                context, key, f"{name} is out of range", f"Make it {low} to {high}.", daemon=daemon
            )
        elif value == "1" and name == "conmgr_max_connections" and since <= context.release:
            what = f"{name}=1 leaves no connection for requests"
            yield conflict(context, key, what, "Raise it, or remove it.", "let them time out")
    key = "SchedulerParameters"
    limits = {name: values.leading_integer(value) for name, value in context.conf.options(key).items()}
    for name in ("bf_max_job_assoc", "bf_max_job_part", "bf_max_job_user", "bf_max_job_user_part"):
        if limits.get(name, 0) > limits.get("bf_max_job_test", 500) > 0:
            yield conflict(context, key, f"{name} is above bf_max_job_test", "Lower it.", "never reach it")
    if context.mentions(key, "max_job_bf=") and not context.mentions("SchedulerType", "builtin"):
        yield conflict(context, key, "The backfill scheduler refuses max_job_bf", "Use bf_max_job_test.")
    for daemon in ("slurmctld", "slurmd") if context.release >= (26, 5) else ():
        key = f"{daemon.title()}Parameters"
        for name, value in context.conf.options(key).items():
            word = value.isalpha() and value.lower() not in ("infinite", "unlimited")
            if word and re.fullmatch(r"conmgr_\w+_(timeout|delay)", name):
                yield conflict(
                    context, key, f"{name} is no time", "Write a number of seconds.", daemon=daemon
                )
    key = "PreemptParameters"
    exempt = context.conf.options(key).get("min_exempt_priority", "0")
    if context.conf.get("PreemptType", "none").endswith(("qos", "prio")) and not exempt.isdigit() and exempt:
        yield conflict(context, key, "min_exempt_priority is no priority", "Write a whole number from 0.")
    key = "HealthCheckNodeState"
    states = set(context.conf.options(key))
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
    key = "HealthCheckProgram"
    timed = context.pair("HealthCheckInterval") or context.mentions("HealthCheckNodeState", "_ONLY")
    if context.conf.get(key) and not timed and context.trusts(key, "HealthCheckInterval"):
        message = f"Without HealthCheckInterval, {key} would run only when slurmd starts."
        yield context.report(IGNORED_SETTING, key, message, "Set the interval, or 0 if that is meant.")
