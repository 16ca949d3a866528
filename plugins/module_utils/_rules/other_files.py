"""cgroup.conf, job_container.conf and slurmdbd.conf: each in itself, and against slurm.conf."""

from __future__ import annotations

from collections.abc import Iterator

from .._config import values
from .._config.document import Document
from .._findings import Finding, Rule
from .context import Context
from .nodes import unknown_nodes
from .secrets import quote
from .settings import CONFLICTING_SETTINGS, IGNORED_SETTING, MISSING_SETTING, conflict

FILE_MISSING = Rule(
    "companion-file-missing",
    "warning",
    "A plugin's own file is not beside slurm.conf.",
    "slurmd exits without it. This is a warning, since the file may be kept on the compute nodes alone.",
)
ACCOUNTING_MISMATCH = Rule(
    "accounting-mismatch",
    "warning",
    "slurm.conf and slurmdbd.conf disagree.",
    "slurmctld would call a port on which slurmdbd does not listen, or slurmdbd would not accept its "
    "credentials or its user.",
)

_CONSTRAINTS = ("ConstrainCores", "ConstrainDevices", "ConstrainRAMSpace", "ConstrainSwapSpace")


def check_other_files(context: Context) -> Iterator[Finding]:
    if document := context.document("cgroup.conf"):
        yield from _cgroup(context, document)
    yield from _job_container(context, context.document("job_container.conf"))
    if document := context.document("slurmdbd.conf"):
        yield from _slurmdbd(context, document)


def _is_whole(context: Context, document: Document) -> bool:
    """Whether a key that seems absent from a file is not merely misspelt."""
    pairs = (pair for statement in document.statements for pair in statement.pairs)
    return not document.problems and not document.unread() and all(map(context.accepted, pairs))


def _cgroup(context: Context, document: Document) -> Iterator[Finding]:
    on = [key for key in _CONSTRAINTS if document.get(key).lower() in ("yes", "true", "up", "1")]
    confines = context.mentions("TaskPlugin", "cgroup")
    polls = "overmemorykill" in context.conf.options("JobAcctGatherParams")
    if document.get("CgroupPlugin") == "disabled":
        users = [key for key in ("TaskPlugin", "JobAcctGatherType") if context.mentions(key, "cgroup")]
        if context.trusts("ProctrackType") and "cgroup" in context.conf.get(
            "ProctrackType", "proctrack/cgroup"
        ):
            users.append("ProctrackType")
        if users and context.release >= (24, 5):
            message = f"Cgroups are disabled but {users[0]} uses them, so slurmd would not start."
            fix = "Remove this line, or use proctrack/linuxproc and no other cgroup plugin."
            yield context.report(CONFLICTING_SETTINGS, document.pair("CgroupPlugin"), message, fix)
    elif on and not confines and context.trusts("TaskPlugin"):
        message = f"{', '.join(on)} would confine nothing, since TaskPlugin lacks task/cgroup."
        yield context.report(IGNORED_SETTING, document.pair(on[0]), message, "Add task/cgroup to TaskPlugin.")
    elif confines and polls and {"ConstrainRAMSpace", "ConstrainSwapSpace"}.intersection(on):
        what = "Both OverMemoryKill and cgroup.conf enforce memory limits"
        yield conflict(context, "JobAcctGatherParams", what, "Remove OverMemoryKill.")


def _job_container(context: Context, document: Document | None) -> Iterator[Finding]:
    key = "NamespaceType" if context.pair("NamespaceType") else "JobContainerType"
    if not document:
        if "tmpfs" in context.plugin(key) and context.trusts(key) and context.absent("job_container.conf"):
            message = f"{key} needs job_container.conf, without which slurmd would not start."
            yield context.report(FILE_MISSING, context.pair(key), message, "Add that file, with a BasePath.")
        return
    if (
        document.statements
        and context.trusts("JobContainerType", "NamespaceType")
        and not context.mentions(key, "tmpfs")
    ):
        message = "Slurm would not read this file, since slurm.conf does not choose the tmpfs plugin."
        fix = "Set JobContainerType=job_container/tmpfs (NamespaceType=namespace/tmpfs from 25.11)."
        yield context.report(IGNORED_SETTING, None, message, fix, file=document.name)
    elif not document.records and _is_whole(context, document):
        message = "No BasePath is set, so jobs would get no private folders."
        yield context.report(
            MISSING_SETTING, None, message, "Add BasePath.", severity="warning", file=document.name
        )
    for record in filter(context.intact, document.records):
        base = record.name if record.kind == "BasePath" else record.get("BasePath")
        folders = values.items(record.get("Dirs") or document.get("Dirs", "/tmp,/dev/shm"))
        if record.kind == "NodeName" and not context.pair("MaxNodeCount"):
            unknown = [name for name in context.conf.expand(record.head) if name not in context.conf.nodes]
            yield from unknown_nodes(context, record.head, unknown, "warning")
        if not base:
            message = "This line has no BasePath, so slurmd would not start on these nodes."
            yield context.report(MISSING_SETTING, record, message, "Add BasePath, or BasePath=none.")
        elif base in folders or (
            context.release >= (23, 2) and any(each.startswith(f"{base}/") for each in folders)
        ):
            message = (
                f"BasePath={quote(base)} is, or holds, a folder that is made private, on which most builds "
                "of slurmd exit."
            )
            fix = "Choose a folder of its own."
            yield context.report(CONFLICTING_SETTINGS, record, message, fix, severity="warning")


def _slurmdbd(context: Context, document: Document) -> Iterator[Finding]:
    if not _is_whole(context, document):
        return
    if not document.pair("StorageType"):
        message = "StorageType is not set, so slurmdbd would not start."
        fix = "Add StorageType=accounting_storage/mysql."
        yield context.report(MISSING_SETTING, None, message, fix, file=document.name)
    if not document.pair("DbdHost"):
        message = "DbdHost is not set, so slurmdbd would log an error and use localhost."
        yield context.report(
            MISSING_SETTING, None, message, "Add DbdHost.", severity="warning", file=document.name
        )
    if not context.mentions("AccountingStorageType", "slurmdbd"):
        return
    for ours, theirs, default in (
        ("AccountingStoragePort", "DbdPort", "6819"),
        ("AuthType", "AuthType", "munge"),
        ("SlurmUser", "SlurmUser", "root"),
    ):
        here, there = (
            text.removeprefix("auth/")
            for text in (context.conf.get(ours, default), document.get(theirs, default))
        )
        # slurmdbd trusts root, whichever user it runs as.
        if here != there and here != "root" and context.trusts(ours):
            message = (
                f"{theirs} is {quote(there)} but slurm.conf's {ours} is {quote(here)}, so accounting would "
                "fail."
            )
            yield context.report(
                ACCOUNTING_MISMATCH, document.pair(theirs), message, "Make them equal.", file=document.name
            )
