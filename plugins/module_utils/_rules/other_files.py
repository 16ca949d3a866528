"""cgroup.conf and job_container.conf: each in itself, and against slurm.conf."""

from __future__ import annotations

from collections.abc import Iterator

from .._config import values
from .._config.document import Document
from .._findings import Example, Finding, Rule
from .context import Context
from .node_names import foreign_nodes
from .plugin_files import FILE_MISSING
from .secrets import quote, show
from .settings import CONFLICTING_SETTINGS, IGNORED_SETTING, MISSING_SETTING, conflict

CONFINEMENT = Rule(
    "confinement-ineffective",
    "warning",
    "Confinement is set up in part, so jobs are not held to what they asked for.",
    "task/cgroup confines only what a Constrain key of cgroup.conf turns on, and all are off by default. A "
    "limit on memory needs memory to be scheduled, and OverMemoryKill needs a plugin that measures it.",
    Example("TaskPlugin=task/cgroup", "TaskPlugin=task/cgroup\n# cgroup.conf\nConstrainCores=yes"),
)

_CONSTRAINTS = ("ConstrainCores", "ConstrainDevices", "ConstrainRAMSpace", "ConstrainSwapSpace")
_LIMITS = {
    "AllowedRAMSpace": (100, _CONSTRAINTS[2:]),
    "MaxRAMPercent": (100, _CONSTRAINTS[2:]),
    "AllowedSwapSpace": (0, _CONSTRAINTS[3:]),
    "MaxSwapPercent": (100, _CONSTRAINTS[3:]),
}
"""Each one's default, and the keys of which one must be on for it to count."""


def check_other_files(context: Context) -> Iterator[Finding]:
    if document := context.document("cgroup.conf"):
        yield from _cgroup(context, document)
    yield from _job_container(context, context.document("job_container.conf"))
    yield from _confinement(context, document or Document("cgroup.conf", "cgroup.conf"))


def _cgroup(context: Context, document: Document) -> Iterator[Finding]:
    on = [key for key in _CONSTRAINTS if values.is_on(document.get(key))]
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


def _confinement(context: Context, document: Document) -> Iterator[Finding]:
    key = "JobAcctGatherParams"
    measured = context.plugin("JobAcctGatherType") or not context.trusts(key, "JobAcctGatherType")
    if context.mentions(key, "OverMemoryKill") and not measured:
        message = "OverMemoryKill would end no job, since without JobAcctGatherType nothing measures memory."
        yield context.report(CONFINEMENT, key, message, "Set it to jobacct_gather/linux.")
    known = context.is_whole(document) if document.files else context.absent("cgroup.conf")
    if not known or not context.loads("TaskPlugin", "cgroup") or not context.trusts("TaskPlugin"):
        return
    on = {key for key in _CONSTRAINTS if values.is_on(document.get(key))}
    # A site that has written `no` has made its choice.
    if not any(map(document.pair, _CONSTRAINTS)) and document.get("CgroupPlugin") != "disabled":
        message = "task/cgroup would confine nothing, since cgroup.conf turns no Constrain key on."
        fix = "Set ConstrainCores, ConstrainRAMSpace and ConstrainDevices to yes there."
        yield context.report(CONFINEMENT, "TaskPlugin", message, fix)
        return
    for name, (usual, switches) in _LIMITS.items():
        pair = document.pair(name)
        if pair and values.real(pair.value) != usual and on.isdisjoint(switches):
            message = f"{show(pair)} would have no effect without {switches[0]}."
            yield context.report(CONFINEMENT, pair, message, f"Set {switches[0]}=yes, or remove this.")
    names = ("SelectTypeParameters", "DefMemPerCPU", "DefMemPerNode")
    unscheduled = (
        context.pair(names[0]) and "memory" not in context.resources and "cons_" in context.select_type
    )
    defaults = (each.get(name) for each in context.conf.partition_lines for name in names[1:])
    unscheduled = unscheduled and not any(map(context.pair, names[1:]))
    if "ConstrainRAMSpace" in on and unscheduled and context.trusts(*names) and not any(defaults):
        message = "Memory is not scheduled, so ConstrainRAMSpace would let each job use all of its node's."
        fix = "Use CR_Core_Memory or the like in SelectTypeParameters, and set DefMemPerCPU."
        yield context.report(CONFINEMENT, document.pair("ConstrainRAMSpace"), message, fix)


def _job_container(context: Context, document: Document | None) -> Iterator[Finding]:
    key = "NamespaceType" if context.pair("NamespaceType") else "JobContainerType"
    if not document:
        if "tmpfs" in context.plugin(key) and context.trusts(key) and context.absent("job_container.conf"):
            message = f"{key} needs job_container.conf, without which slurmd would not start."
            yield context.report(FILE_MISSING, key, message, "Add that file, with a BasePath.")
        return
    if (
        document.statements
        and context.trusts("JobContainerType", "NamespaceType")
        and not context.mentions(key, "tmpfs")
    ):
        message = "Slurm would not read this file, since slurm.conf does not choose the tmpfs plugin."
        fix = "Set JobContainerType=job_container/tmpfs (NamespaceType=namespace/tmpfs from 25.11)."
        yield context.report(IGNORED_SETTING, None, message, fix, file=document.name)
    elif not document.records and context.is_whole(document):
        message = "No BasePath is set, so jobs would get no private folders."
        yield context.report(
            MISSING_SETTING, None, message, "Add BasePath.", severity="warning", file=document.name
        )
    for record in filter(context.intact, document.records):
        base = record.name if record.kind == "BasePath" else record.get("BasePath")
        folders = values.items(record.get("Dirs") or document.get("Dirs", "/tmp,/dev/shm"))
        if record.kind == "NodeName":
            yield from foreign_nodes(context, record.head, context.conf.expand(record.head))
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
