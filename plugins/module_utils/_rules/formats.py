"""Values with a small syntax of their own, one function for each. `FORMATS` says which key has which."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from .._config import values
from .._config.keys import Key
from .._config.syntax import Pair
from .._findings import Example, Finding, Rule
from .context import Context
from .options import check_word
from .secrets import quote, show

INVALID_VALUE = Rule(
    "invalid-value",
    "error",
    "A value is not of the form that its key takes.",
    "Numbers take no units, and a leading zero makes them octal. Booleans are YES, NO, TRUE, FALSE, 1 or 0. "
    "Times are minutes, H:M:S or D-H:M:S. The daemon that reads the file exits on anything else.",
    Example("NodeName=n[1-4] RealMemory=64G", "NodeName=n[1-4] RealMemory=65536"),
    ("is not a valid number", "is not a valid option for", "Bad value", "Invalid user for SlurmUser"),
)
MISREAD_VALUE = Rule(
    "misread-value",
    "warning",
    "Slurm would read a value as something else, or drop it.",
    "Slurm starts, but not with what was typed: it reads 010 as 8, 12:00 as twelve minutes and 10m in "
    "SuspendTime as ten seconds, and it drops a port range that it can't read.",
    Example.within("PartitionName=batch Nodes=ALL Default=YES MaxTime=@", "12:00", "12:00:00"),
)
RELATIVE_PATH = Rule(
    "relative-path",
    "warning",
    "A path does not start with a slash.",
    "Daemons search no PATH and change their working folder, so they would not find the program or file.",
    Example("SlurmdSpoolDir=spool", "SlurmdSpoolDir=/var/spool/slurmd"),
)

_LIMITS = "AS CORE CPU DATA FSIZE MEMLOCK NOFILE NPROC RSS STACK"
_NODE_STATES = "UNKNOWN DOWN IDLE ALLOCATED MIXED FUTURE"


def refuse(context: Context, pair: Pair, reason: str, fix: str) -> Finding:
    return context.fault(INVALID_VALUE, pair, f"{show(pair)} {reason}", fix)


def _misread(context: Context, pair: Pair, effect: str, fix: str) -> Finding:
    return context.report(MISREAD_VALUE, pair, f"Slurm would {effect.replace('{}', show(pair))}.", fix)


def port_range(text: str) -> range | None:
    """The ports of `6817` or `6817-6820`, unless it is anything else."""
    match = re.fullmatch("([0-9]{1,5})(?:-([0-9]{1,5}))?", text)
    ports = range(int(match[1]), int(match[2] or match[1]) + 1) if match else None
    return ports if ports and ports[0] > 0 and ports[-1] <= 65535 else None


def _runs_as_root(context: Context) -> bool:
    return context.conf.get("SlurmUser", "root") in ("root", "0")


def _cluster_name(context: Context, key: Key, pair: Pair) -> Iterator[Finding]:
    if not pair.value:
        yield refuse(context, pair, "is empty", "Name the cluster.")
    elif re.search("[a-z][A-Z]", pair.value):
        fix = "Separate the words with a dash or an underscore."
        yield _misread(
            context, pair, f"show {{}} as {quote(pair.value.lower())}, with its words run together", fix
        )


def _controller(context: Context, key: Key, pair: Pair) -> Iterator[Finding]:
    address = r"(\([^)]*\))?" if key.name == "SlurmctldHost" else ""
    if not re.fullmatch(rf"[\w.,:-]+{address}", pair.value, re.ASCII):
        fix = "Write one host name, or name(address), on each SlurmctldHost line."
        primary = context.conf.controllers[0].pair is pair if context.conf.controllers else False
        if primary or (key.name == "SlurmctldHost" and re.search(r"[()]", pair.value)):
            yield refuse(context, pair, "is not the name of a host", fix)
        else:
            yield _misread(context, pair, "find no host for {}", fix)


def _user(context: Context, key: Key, pair: Pair) -> Iterator[Finding]:
    if not re.fullmatch(r"[\w.@\\$-]+", pair.value):
        yield refuse(context, pair, "is not the name of a user", "Write one user's name or number.")
    elif pair.value == "nobody" and context.release >= (25, 11):
        yield refuse(context, pair, "is Slurm's word for no user", "Give the daemon an account of its own.")


def _controller_ports(context: Context, key: Key, pair: Pair) -> Iterator[Finding]:
    fix = "Write a port from 1 to 65535, or a rising range such as 6817-6820."
    match = re.fullmatch(r"\+?([0-9]{1,18})(?:-(.*))?", pair.value)
    if (
        not match
        or not int(match[1])
        or (match[2] is not None and values.leading_integer(match[2]) <= int(match[1]))
    ):
        yield refuse(context, pair, "is no port or range of ports", fix)
    elif not port_range(pair.value.lstrip("+")):
        yield _misread(context, pair, "listen on other ports than {} says", fix)
    elif int(match[1]) < 1024 and not _runs_as_root(context):
        yield refuse(context, pair, "is a port that only root may open", "Choose a port from 1024.")


def _srun_ports(context: Context, key: Key, pair: Pair) -> Iterator[Finding]:
    ports, fix = port_range(pair.value) or range(0), "Write a rising range such as 60001-63000."
    if len(ports) < 2:
        yield _misread(context, pair, "drop {} and use any port", fix)
    elif ports[0] < 1024:
        yield _misread(context, pair, "let only root's srun open the ports below 1024 of {}", fix)


def _mpi_ports(context: Context, key: Key, pair: Pair) -> Iterator[Finding]:
    ports = values.options(pair.value).get("ports")
    if ports and not ("-" in ports and port_range(ports)):
        yield _misread(
            context, pair, "reserve no ports for {}", "Write a rising range such as ports=12000-12999."
        )


def _log_level(context: Context, key: Key, pair: Pair) -> Iterator[Finding]:
    if not re.match("[0-9]", pair.value):
        yield from check_word(context, key, pair, pair.value, values.LOG_LEVELS)
    elif not re.fullmatch("0?[0-9]", pair.value):
        level = min(values.leading_integer(pair.value), 9)
        yield _misread(context, pair, f"read {{}} as level {level}", "Name the level, such as info or debug.")


def _state(context: Context, key: Key, pair: Pair) -> Iterator[Finding]:
    state = pair.value.upper()
    if key.record == "PartitionName":
        whole = starts = ["UP", "DOWN", "DRAIN", "INACTIVE"]
        listed = "UP, DOWN, DRAIN or INACTIVE"
    else:
        starts = ["CLOUD", "DRAIN", "FAIL", *(["EXTERNAL"] if context.release >= (25, 5) else [])]
        whole = [*_NODE_STATES.split(), *starts, "DRAINED", "DRAINING", "FAILING"]
        listed = "UNKNOWN (the default), CLOUD, DOWN, DRAIN, FAIL, FAILING or FUTURE"
    if state in whole:
        return
    if start := next((each for each in starts if state.startswith(each)), None):
        yield _misread(context, pair, f"read {{}} as {start}", f"Write one of {listed}.")
    elif key.record == "DownNodes":
        yield _misread(context, pair, "ignore this line, since {} is no state", f"Write one of {listed}.")
    else:
        yield refuse(context, pair, f"is no state of a {key.record[:-4].lower()}", f"Write one of {listed}.")


def _over_subscribe(context: Context, key: Key, pair: Pair) -> Iterator[Finding]:
    mode, colon, count = pair.value.upper().partition(":")
    fix = "Write NO, EXCLUSIVE, YES or FORCE; the last two may have a count, as in FORCE:2."
    if mode not in ("YES", "FORCE") and (colon or mode not in ("NO", "EXCLUSIVE")):
        yield refuse(context, pair, "is no way to share", fix)
    elif colon and not (re.fullmatch("[0-9]{1,4}", count) and int(count) >= (2 if mode == "YES" else 1)):
        yield _misread(context, pair, "not use the count in {}", f"{fix} YES needs at least 2.")


def _partition_resources(context: Context, key: Key, pair: Pair) -> Iterator[Finding]:
    if key.record == "PartitionName":
        fix = "A partition takes one of CR_Core, CR_Core_Memory, CR_Socket and CR_Socket_Memory."
        if not (match := re.match("cr_(core|socket)(_memory)?", pair.value.lower())):
            yield refuse(context, pair, "is not allowed for a partition", fix)
        elif match[0] != pair.value.lower():
            yield _misread(context, pair, f"read {{}} as {pair.value[: match.end()]}", fix)


def _suspend_time(context: Context, key: Key, pair: Pair) -> Iterator[Finding]:
    in_partition = key.record == "PartitionName"
    never = ("INFINITE", "-1", *(() if in_partition and context.release < (26, 5) else ("NONE",)))
    if pair.value.upper() in never:
        return
    fix = "Write a number of seconds, or INFINITE."
    number = values.leading_integer(pair.value)
    if not 0 <= number < 2**32 and (in_partition or context.release >= (23, 2)):
        yield refuse(context, pair, "is out of range", fix)
    elif not re.fullmatch("[0-9]{1,10}", pair.value):
        yield _misread(context, pair, f"read {{}} as {number} seconds", fix)


def _over_time(context: Context, key: Key, pair: Pair) -> Iterator[Finding]:
    if not re.fullmatch("[0-9]{1,5}|unlimited|infinite", pair.value.lower()):
        minutes = max(values.leading_integer(pair.value), 0)
        yield _misread(context, pair, f"read {{}} as {minutes} minutes", "Write minutes, or UNLIMITED.")


def _resource_limits(context: Context, key: Key, pair: Pair) -> Iterator[Finding]:
    names = [name.removeprefix("RLIMIT_") for name in re.findall(r"[^,\s]+", pair.value)]
    if pair.value not in ("ALL", "NONE") and not set(names) <= set(_LIMITS.split()):
        fix = f"Write ALL, NONE or some of {_LIMITS.replace(' ', ',')}, in capitals."
        yield refuse(context, pair, "names no resource limit", fix)


def _licenses(context: Context, key: Key, pair: Pair) -> Iterator[Finding]:
    signs = ":=" if context.release >= (23, 11) else ":"
    fix = "Write name:count for each licence, with commas between them."
    entries = re.findall("[^,;]+", pair.value)
    if not all(re.fullmatch(rf"[^\s{signs}]*([{signs}](\+?[0-9]*|-0))?", entry) for entry in entries):
        yield refuse(context, pair, "is no list of licences", fix)
    elif not all(re.fullmatch(rf"[^:=*]+([{signs}]\+?[0-9]+)?", entry) for entry in entries):
        yield _misread(context, pair, "not count the licences as {} means them", fix)


def _exit_codes(context: Context, key: Key, pair: Pair) -> Iterator[Finding]:
    codes = [re.fullmatch("([0-9]{1,3})(?:-([0-9]{1,3}))?", item) for item in values.items(pair.value)]
    if not all(code and int(code[1]) <= int(code[2] or code[1]) <= 255 for code in codes):
        yield _misread(context, pair, "ignore {}", "Write exit codes up to 255 and ranges, such as 1-9,18.")


def _features(context: Context, key: Key, pair: Pair) -> Iterator[Finding]:
    if key.record == "NodeName" and re.search(r"[\s;&|*\[\]()]", pair.value):
        effect = "keep a feature in {} that no job can ask for"
        yield _misread(context, pair, effect, "Write plain names with commas alone between them.")


def _cpu_bind(context: Context, key: Key, pair: Pair) -> Iterator[Finding]:
    if sum(word not in ("v", "verbose") for word in values.items(pair.value.lower())) > 1:
        yield _misread(context, pair, "ignore {}", "Name one unit to bind to.")


def _debug_flags(context: Context, key: Key, pair: Pair) -> Iterator[Finding]:
    if "task" in values.options(pair.value):
        yield _misread(context, pair, "ignore the flag Task in {}", "Use CPU_Bind.")


def _purge(context: Context, key: Key, pair: Pair) -> Iterator[Finding]:
    match = re.fullmatch("[0-9]+(.*)", pair.value.lower())
    if not match or not any(unit.startswith(match[1]) for unit in ("months", "days", "hours")):
        yield refuse(context, pair, "is no age", "Write a number followed by hours, days or months.")


def _excluded_folders(context: Context, key: Key, pair: Pair) -> Iterator[Finding]:
    if pair.value.lower() != "none" and not all(item.startswith("/") for item in values.items(pair.value)):
        yield refuse(context, pair, "holds a relative path", "Write absolute paths, or none.")


def _path(context: Context, key: Key, pair: Pair) -> Iterator[Finding]:
    beside_slurm_conf = key.name in ("Prolog", "Epilog", "TaskProlog", "TaskEpilog") and context.release >= (
        23,
        11,
    )
    beside_slurm_conf = beside_slurm_conf and ("*" in pair.value or not context.absent(pair.value))
    if pair.value.startswith("/") and pair.value.endswith((",", ";")):
        yield _misread(context, pair, "take the last character of {} for part of the path", "Remove it.")
    elif pair.value and not pair.value.startswith("/") and not beside_slurm_conf:
        message = f"{show(pair)} is not an absolute path, so Slurm would look in the wrong place."
        fatal = (
            key.name in ("PluginDir", "ArchiveDir", "ArchiveScript")
            or (key.name == "StateSaveLocation" and not _runs_as_root(context))
            or (key.name in ("PrologSlurmctld", "EpilogSlurmctld") and context.release >= (24, 11))
        )
        yield context.report(
            RELATIVE_PATH, pair, message, "Write the whole path.", severity="error" if fatal else None
        )


_PATHS = """ArchiveDir ArchiveScript CgroupMountpoint Epilog EpilogSlurmctld HealthCheckProgram LogFile
    MailProg PidFile PluginDir Prolog PrologSlurmctld ResumeFailProgram ResumeProgram ResvEpilog ResvProlog
    SlurmctldLogFile SlurmctldPidFile SlurmctldPrimaryOffProg SlurmctldPrimaryOnProg SlurmdLogFile
    SlurmdPidFile SlurmdSpoolDir SlurmSchedLogFile StateSaveLocation SuspendProgram TaskEpilog TaskProlog
    Helper ProfileHDF5Dir TmpFS UnkillableStepProgram"""
_LEVELS = "SlurmctldDebug SlurmctldSyslogDebug SlurmdDebug SlurmdSyslogDebug DebugLevel DebugLevelSyslog"
_LEVELS += " StdIODebug SyslogDebug FileDebug"
_PURGED = "Event Job JobEnv JobScript Resv Step Suspend TXN Usage"

FORMATS: dict[str, Callable[[Context, Key, Pair], Iterator[Finding]]] = {
    "BcastExclude": _excluded_folders,
    "ClusterName": _cluster_name,
    "CpuBind": _cpu_bind,
    "DebugFlags": _debug_flags,
    "Licenses": _licenses,
    "MpiParams": _mpi_ports,
    "OverTimeLimit": _over_time,
    "SelectTypeParameters": _partition_resources,
    "SlurmctldPort": _controller_ports,
    "SrunPortRange": _srun_ports,
    "State": _state,
    "SuspendTime": _suspend_time,
    **dict.fromkeys(("SlurmctldHost", "ControlMachine", "BackupController"), _controller),
    **dict.fromkeys(("SlurmUser", "SlurmdUser"), _user),
    **dict.fromkeys(("OverSubscribe", "Shared"), _over_subscribe),
    **dict.fromkeys(("PropagateResourceLimits", "PropagateResourceLimitsExcept"), _resource_limits),
    **dict.fromkeys(("RequeueExit", "RequeueExitHold"), _exit_codes),
    **dict.fromkeys(("Feature", "Features"), _features),
    **dict.fromkeys(_LEVELS.split(), _log_level),
    **dict.fromkeys(_PATHS.split(), _path),
    **{f"Purge{what}After": _purge for what in _PURGED.split()},
}
