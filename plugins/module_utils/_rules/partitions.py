"""PartitionName records."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .._config import values
from .._config.slurm_conf import Partition, is_default
from .._findings import Example, Finding, Rule
from .context import Context
from .node_names import UNKNOWN_NODE, unknown_nodes
from .nodes import INVALID_NAME, NO_NODES, overridden_alias
from .plugins import preempt_mode_conflict
from .secrets import quote
from .settings import CONFLICTING_SETTINGS, IGNORED_SETTING

DUPLICATE_PARTITION = Rule(
    "duplicate-partition",
    "error",
    "A partition is defined twice.",
    "Each partition has one line; a backslash continues a long one.",
    Example.within("PartitionName=p Nodes=ALL Default=YES@ MaxTime=60", "\nPartitionName=p Nodes=ALL", ""),
    ("duplicate entry for partition",),
)
NO_PARTITIONS = Rule(
    "no-partitions",
    "warning",
    "No partition is defined.",
    "No job can be submitted, and Slurm 22.05 exits. PartitionName=DEFAULT, in any letter case, only sets "
    "defaults for later lines.",
    Example("#PartitionName=batch Nodes=ALL Default=YES", "PartitionName=batch Nodes=ALL Default=YES"),
    ("No PartitionName information available",),
)
DEFAULT_PARTITION = Rule(
    "default-partition",
    "warning",
    "Not exactly one partition is the default.",
    "With none, jobs that name no partition are refused. With several, the last one wins.",
    Example("PartitionName=batch Nodes=ALL", "PartitionName=batch Nodes=ALL Default=YES"),
    ("default partition not set", "No partition specified or system default partition"),
)
UNKNOWN_PARTITION = Rule(
    "unknown-partition",
    "warning",
    "A partition is named that is not defined.",
    "Slurm starts, but the Alternate or SuspendExcParts entry has no effect. Letter case counts.",
    Example(
        "PartitionName=batch Nodes=ALL Default=YES Alternate=Spare\nPartitionName=spare Nodes=n1",
        "PartitionName=batch Nodes=ALL Default=YES Alternate=spare\nPartitionName=spare Nodes=n1",
    ),
    ("Invalid SuspendExcPart",),
)

_OVERRIDDEN_BY = {
    "DefMemPerCPU": "DefMemPerNode",
    "MaxMemPerCPU": "MaxMemPerNode",
    "DenyAccounts": "AllowAccounts",
    "DenyQos": "AllowQos",
    "PriorityJobFactor": "Priority",
    "PriorityTier": "Priority",
}


def check_partitions(context: Context) -> Iterator[Finding]:
    conf = context.conf
    in_sets = {
        name for record in conf.nodesets.values() if "Nodes" in record.pairs for name in conf.members(record)
    }
    for partition in conf.partition_lines:
        if conf.partitions[partition.name] is not partition:
            what, fix = (
                f"The partition {quote(partition.name)} is already defined",
                "Join the lines, or rename one.",
            )
            yield context.fault(DUPLICATE_PARTITION, partition.record, what, fix, daemon="slurmctld")
        elif "," in partition.name and context.accepted(head := partition.record.head):
            what, effect = "Slurm splits a job's partitions at commas", "no job could name this one"
            yield context.fault(INVALID_NAME, head, what, "Remove the comma.", effect)
        if pair := partition.pairs.get("Nodes"):
            # What a NodeSet gets wrong is reported at the set; a set inside an earlier set is not.
            listed = partition.unknown if conf.spend(len(partition.unknown), pair) else []
            unknown = [name for name in listed if name not in in_sets or name in conf.nodesets]
            yield from unknown_nodes(context, pair, unknown, "error")
            if re.search(r"\w\{.*\}", pair.value) and context.release < (24, 11):
                message = "Functions such as feature{...} came with 24.11, so slurmctld would not start."
                yield context.report(UNKNOWN_NODE, pair, message, "Use a NodeSet.")
        if pair := partition.pairs.get("Alternate"):
            yield from unknown_partitions(context, "Alternate", [pair.value], partition)
        if context.intact(partition):
            yield from _overridden(context, partition)
            yield from _empty(context, partition)
            yield from _preemption(context, partition)
    if context.trusts("PartitionName") and all(map(context.intact, conf.partition_lines)):
        yield from _default(context)


def unknown_partitions(
    context: Context, key: str, names: list[str], at: Partition | None = None
) -> Iterator[Finding]:
    for name in names:
        if name and name not in context.conf.partitions and context.trusts("PartitionName"):
            fix = context.suggest(
                name, context.conf.partitions, "partitions", "Name a partition that is defined."
            )
            message = f"{key} names {quote(name)}, which is no partition, so it would have no effect."
            yield context.report(UNKNOWN_PARTITION, at.pairs[key] if at else context.pair(key), message, fix)


def _default(context: Context) -> Iterator[Finding]:
    conf = context.conf
    if not conf.partitions:
        effect = None if context.release < (23, 2) else "no job could be submitted"
        defaults = [record for record in conf.document.of_kind("PartitionName") if is_default(record)]
        if defaults:
            what = f"The name {defaults[-1].name} only sets defaults. There is no partition"
            fix = "Choose another name, and mark it with Default=YES."
            yield context.fault(INVALID_NAME, defaults[-1], what, fix, effect, "slurmctld")
        elif conf.nodes or context.pair("MaxNodeCount"):
            fix = "Add a line such as PartitionName=batch Nodes=ALL Default=YES."
            yield context.fault(NO_PARTITIONS, None, "There is no partition", fix, effect, "slurmctld")
        return
    chosen = [each for each in conf.partitions.values() if values.boolean(each.get("Default", "no"))]
    if len(chosen) > 1:
        names = quote(", ".join(each.name for each in chosen))
        message = f"The partitions {names} are all the default, so Slurm would use the last."
        yield context.report(
            DEFAULT_PARTITION, chosen[-1].record, message, "Keep Default=YES on one of them."
        )
    elif not chosen and not context.pair("JobSubmitPlugins"):
        message = "No partition is the default, so Slurm would refuse jobs that name none."
        yield context.report(
            DEFAULT_PARTITION, conf.partition_lines[0].record, message, "Add Default=YES to one."
        )


def _overridden(context: Context, partition: Partition) -> Iterator[Finding]:
    yield from overridden_alias(context, partition, "Shared", "OverSubscribe")
    both = all(values.boolean(partition.get(key, "no")) for key in ("ExclusiveUser", "ExclusiveTopo"))
    if both and context.release >= (26, 5):
        message = "Slurm would ignore ExclusiveUser, since ExclusiveTopo is set."
        yield context.report(IGNORED_SETTING, partition.record, message, "Remove one of the two.")
    for loser, winner in _OVERRIDDEN_BY.items():
        if loser in partition.pairs and partition.get(winner, "ALL").upper() != "ALL":
            message = f"Slurm would ignore {loser}, since {winner} also applies to this partition."
            yield context.report(IGNORED_SETTING, partition.pairs[loser], message, "Remove one of the two.")


def _empty(context: Context, partition: Partition) -> Iterator[Finding]:
    if "Nodes" not in partition.pairs and context.trusts("PartitionName") and context.knows_nodes:
        message = f"The partition {quote(partition.name)} has no Nodes, so no job could run in it."
        fix = 'Add Nodes, or Nodes="" if it is meant to be empty.'
        yield context.report(NO_NODES, partition.record, message, fix)


def _preemption(context: Context, partition: Partition) -> Iterator[Finding]:
    pair = partition.pairs.get("PreemptMode")
    if not pair:
        return
    modes = set(values.options(pair.value)) - {"off", "cluster"}
    if what := preempt_mode_conflict(pair.value):
        effect = None if context.release < (24, 11) else "Slurm would misread it"
        yield context.fault(CONFLICTING_SETTINGS, pair, what, "Keep one.", effect)
    elif "gang" in modes and context.release >= (24, 11):
        message = "Slurm would ignore GANG on a partition."
        yield context.report(IGNORED_SETTING, pair, message, "Set it in the global PreemptMode alone.")
    elif modes - {"gang"} and context.trusts("PreemptType", "PreemptMode"):
        if context.conf.get("PreemptType", "preempt/none") == "preempt/none":
            message = "A partition's PreemptMode has no effect without a global PreemptType."
            yield context.report(IGNORED_SETTING, pair, message, "Set PreemptType and PreemptMode globally.")
        elif "suspend" in modes and not context.mentions("PreemptMode", "gang"):
            message = "Without GANG in the global PreemptMode, suspended jobs would never resume."
            yield context.report(CONFLICTING_SETTINGS, pair, message, "Add GANG there.", severity="warning")
