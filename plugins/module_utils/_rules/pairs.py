"""One Key=Value: whether this release has the key, and whether its value is sound."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from .._config import keys
from .._config.keys import GLOBAL, Key, Standing
from .._config.releases import KNOWN
from .._config.syntax import Pair
from .._findings import Example, Finding, Rule
from .context import Context
from .secrets import quote
from .typing_slips import check_typing
from .value_types import check_value

UNKNOWN_KEY = Rule(
    "unknown-key",
    "error",
    "No release has this key in this place.",
    "A daemon exits on a key that it does not know. This is a warning in mpi.conf, where Slurm skips such "
    "keys, and for a release that the checker does not know.",
    Example("MaxJobsCount=500", "MaxJobCount=500"),
    ("Parsing error at unrecognized key",),
)
REMOVED_KEY = Rule(
    "removed-key",
    "error",
    "This release no longer has the key.",
    "Slurm drops keys over time, and then exits on them. The finding names the release and any successor.",
    Example("AccountingStoreJobComment=YES", "AccountingStoreFlags=job_comment"),
    ("option has been removed",),
)
KEY_TOO_NEW = Rule(
    "key-too-new",
    "error",
    "The key came with a later release.",
    "A daemon exits on a key from a later release as on any unknown one. Check that the right version was "
    "given, and upgrade before using the key.",
    Example("NamespaceType=namespace/none", "JobContainerType=job_container/none"),
)
DEFUNCT_KEY = Rule(
    "defunct-key",
    "warning",
    "This release reads the key but ignores it.",
    "The setting has no effect, and a later release is likely to exit on it.",
    Example.within("# cgroup.conf@\nCgroupPlugin=autodetect", "\nCgroupAutomount=yes", ""),
    ("is defunct, please remove it from",),
)

_SUCCESSORS = {
    "AccountingStoreJobComment": "AccountingStoreFlags=job_comment",
    "BlockLevels": "BlockSizes",
    "FastSchedule": "SlurmdParameters=config_overrides for what FastSchedule=2 did",
    "SallocDefaultCommand": "LaunchParameters=use_interactive_step",
    "JobCredentialPrivateKey": "CredType",
    "JobCredentialPublicCertificate": "CredType",
    "TaskAffinity": "TaskPlugin=task/affinity in slurm.conf",
    "MemLimitEnforce": "JobAcctGatherParams=OverMemoryKill",
    "DefaultStorageHost": "AccountingStorageHost",
    "DefaultStorageType": "AccountingStorageType",
}
_REMOVED_IN = {
    "AccountingStorageLoc": "20.11",
    "AccountingStoreJobComment": "21.08",
    "SallocDefaultCommand": "20.11",
}
_LONG_GONE = (
    "CacheGroups CheckpointType ChosLoc DefaultStorageHost DefaultStorageLoc DefaultStoragePass "
    "DefaultStoragePort DefaultStorageType DefaultStorageUser JobCheckpointDir Layouts MemLimitEnforce "
    "MsgAggregationParams SchedulerPort SchedulerRootFilter TaskAffinity"
)
_UNUSED_FROM = {
    "BurstBufferParameters": (22, 5),
    "LaunchType": (23, 2),
    "MemoryLimitEnforcement": (22, 5),
    "MemoryLimitThreshold": (22, 5),
}
_OTHER_WORDS = {"timelimit": "MaxTime", "memory": "RealMemory", "mem": "RealMemory", "device": "File"}


def check_pair(context: Context, key: Key, pair: Pair) -> Iterator[Finding]:
    unused = context.release >= _UNUSED_FROM.get(key.name, (99, 0))
    if unused or key.standing(context.release) is Standing.DEFUNCT:
        since = "" if unused else f" {_since(key)}"
        message = f"{key.name} has no effect{since}: Slurm {context.release} ignores it."
        yield context.report(DEFUNCT_KEY, pair, message, _removal(key.name))
        if not unused and key.name != "AllowedDevicesFile":
            return
    if key.name == "FastSchedule":
        message = "FastSchedule was removed in 20.02. Slurm logs an error and ignores the value 1."
        if re.fullmatch("[+0]*1", pair.value):
            yield context.report(DEFUNCT_KEY, pair, message, "Remove it.")
        else:
            message = "FastSchedule was removed in 20.02, and slurmctld exits on any value but 1."
            yield context.report(REMOVED_KEY, pair, message, _removal(key.name))
        return
    yield from check_typing(context, key, pair)
    for finding in check_value(context, key, pair):
        # Slurm parses every number and boolean, but looks into a text only if that is the one it uses.
        text = key.storage == "string" and not key.repeatable(context.release)
        if finding.severity == "error" and text and pair not in context.in_effect:
            context.superseded.add(finding)
            message = f"{finding.message} It escapes that only because this value is overridden or unused."
            yield replace(finding, severity="warning", message=message)
        else:
            yield finding


def readable(context: Context, key: Key) -> bool:
    return key.standing(context.release) in (Standing.OK, Standing.DEFUNCT) or key.name == "FastSchedule"


def _since(key: Key) -> str:
    if key.name in _REMOVED_IN:
        return f"since {_REMOVED_IN[key.name]}"
    later = [release for release in KNOWN if key.releases and release > key.releases[-1]]
    return f"since {later[0]}" if later else f"since {KNOWN[0]} or earlier"


def _removal(name: str) -> str:
    return (
        f"Remove it, and use {_SUCCESSORS[name]}."
        if name in _SUCCESSORS
        else "Remove it; it has no successor."
    )


def unavailable(context: Context, file: str, record: str, pair: Pair, key: Key | None) -> Finding:
    severity = "warning" if file == "mpi.conf" else context.if_unknown
    effect = "would ignore it" if file == "mpi.conf" else "would refuse the file"
    effect = f"Slurm {context.release} {effect}"
    gone = next((name for name in _LONG_GONE.split() if name.lower() == pair.key.lower()), None)
    if key and key.releases and key.releases[0] > context.release:
        message = f"{key.name} came with Slurm {key.releases[0]}, so {effect}."
        return context.report(KEY_TOO_NEW, pair, message, "Remove it, or upgrade first.", severity=severity)
    if key and key.name == "FrontendName":
        message = f"FrontendName needs a special build and is gone since 25.05, so {effect}."
        return context.report(REMOVED_KEY, pair, message, "Remove it, and run slurmd on each node.")
    if key or gone:
        name, since = (key.name, _since(key)) if key else (gone or "", f"since before {KNOWN[0]}")
        message = f"{name} is gone {since}, so {effect}."
        return context.report(REMOVED_KEY, pair, message, _removal(name), severity=severity)
    where = file if record == GLOBAL else f"a {record} line"
    message = f"{quote(pair.key)} is not a key of {where}, so {effect}."
    return context.report(UNKNOWN_KEY, pair, message, _advice(context, file, record, pair), severity=severity)


def _advice(context: Context, file: str, record: str, pair: Pair) -> str:
    if pair.key.lower() == "include":
        return "Write Include and the path with a blank between them, and no equals sign."
    if keys.lookup(file, GLOBAL, pair.key):
        return "Give it a line of its own, and look for a backslash that joins two lines."
    names = keys.names(file, record, context.release)
    homes = sorted(keys.homes(pair.key), key=lambda home: home.file != file)
    other = _OTHER_WORDS.get(pair.key.lower())
    if homes and homes[0].file == file:
        return f"Move it to a {homes[0].record} line; a backslash at a line's end continues that line."
    if homes and record == GLOBAL:
        return f"Move it to {homes[0].file}."
    if other in names:
        return f"Did you mean {other}?"
    usual = f"Remove it, or look up the right key in `man {file}`."
    return context.suggest(pair.key, names, f"{file} {record}", usual)
