"""PartitionName records."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .._config import values
from .._config.slurm_conf import Partition, is_default
from .._findings import Finding, Rule
from .context import Context
from .nodes import INVALID_NAME, NO_NODES, UNKNOWN_NODE, overridden_alias, unknown_nodes
from .plugins import preempt_mode_conflict
from .secrets import quote, show
from .settings import CONFLICTING_SETTINGS, IGNORED_SETTING

DUPLICATE_PARTITION = Rule(
    "duplicate-partition",
    "error",
    "A partition is defined twice.",
    "Each partition has one line; a backslash continues a long one.",
)
NO_PARTITIONS = Rule(
    "no-partitions",
    "warning",
    "No partition is defined.",
    "No job can be submitted, and Slurm 22.05 exits. PartitionName=DEFAULT, in any letter case, only sets "
    "defaults for later lines.",
)
DEFAULT_PARTITION = Rule(
    "default-partition",
    "warning",
    "Not exactly one partition is the default.",
    "With none, jobs that name no partition are refused. With several, the last one wins.",
)
UNKNOWN_PARTITION = Rule(
    "unknown-partition",
    "warning",
    "A partition is named that is not defined.",
    "Slurm starts, but the Alternate or SuspendExcParts entry has no effect. Letter case counts.",
)
IMPOSSIBLE_LIMITS = Rule(
    "impossible-limits",
    "warning",
    "A default or minimum lies beyond what is allowed or available.",
    "Slurm drops a DefaultTime above MaxTime. Jobs that get more memory by default than any node has, or "
    "than the limit allows, are refused, and so are all jobs where MinNodes can't be met.",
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
    fitting: dict[tuple[str, int], bool] = {}
    for partition in conf.partition_lines:
        if conf.partitions[partition.name] is not partition:
            message = (
                f"The partition {quote(partition.name)} is already defined, so slurmctld would not start."
            )
            yield context.report(
                DUPLICATE_PARTITION, partition.record, message, "Join the lines, or rename one."
            )
        if pair := partition.pairs.get("Nodes"):
            # What a NodeSet gets wrong is reported at the set; a set inside an earlier set is not.
            unknown = [name for name in partition.unknown if name not in in_sets or name in conf.nodesets]
            yield from unknown_nodes(context, pair, unknown, "error")
            if re.search(r"\w\{.*\}", pair.value) and context.release < (24, 11):
                message = "Functions such as feature{...} came with 24.11, so slurmctld would not start."
                yield context.report(UNKNOWN_NODE, pair, message, "Use a NodeSet.")
        if pair := partition.pairs.get("Alternate"):
            yield from unknown_partitions(context, "Alternate", [pair.value], partition)
        if context.intact(partition):
            yield from _overridden(context, partition)
            yield from _limits(context, partition)
            yield from _default_memory(context, partition, fitting)
            yield from _preemption(context, partition)
    if context.trusts("PartitionName") and all(map(context.intact, conf.partition_lines)):
        yield from _default(context)
    yield from _memory_limits(context, None)
    yield from _memory_undeclared(context)


def unknown_partitions(
    context: Context, key: str, names: list[str], at: Partition | None = None
) -> Iterator[Finding]:
    for name in names:
        if name and name not in context.conf.partitions and context.trusts("PartitionName"):
            guess = context.closest(name, context.conf.partitions, "partitions")
            fix = f"Did you mean {quote(guess)}?" if guess else "Name a partition that is defined."
            message = f"{key} names {quote(name)}, which is no partition, so it would have no effect."
            yield context.report(UNKNOWN_PARTITION, at.pairs[key] if at else context.pair(key), message, fix)


def _default(context: Context) -> Iterator[Finding]:
    conf = context.conf
    if not conf.partitions:
        fatal = context.release < (23, 2)
        effect = "slurmctld would not start" if fatal else "no job could be submitted"
        severity = context.if_unknown if fatal else "warning"
        defaults = [record for record in conf.document.of_kind("PartitionName") if is_default(record)]
        if defaults:
            message = f"The name {defaults[-1].name} only sets defaults. There is no partition, so {effect}."
            fix = "Choose another name, and mark it with Default=YES."
            yield context.report(INVALID_NAME, defaults[-1], message, fix, severity=severity)
        elif conf.nodes or context.pair("MaxNodeCount"):
            fix = "Add a line such as PartitionName=batch Nodes=ALL Default=YES."
            yield context.report(
                NO_PARTITIONS, None, f"There is no partition, so {effect}.", fix, severity=severity
            )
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


def _limits(context: Context, partition: Partition) -> Iterator[Finding]:
    name, record = quote(partition.name), partition.record
    if "Nodes" not in partition.pairs and context.trusts("PartitionName") and context.knows_nodes:
        message = f"The partition {name} has no Nodes, so no job could run in it."
        yield context.report(NO_NODES, record, message, 'Add Nodes, or Nodes="" if it is meant to be empty.')
    limit, default = values.minutes(partition.get("MaxTime", "-1")), partition.get("DefaultTime", "0")
    if values.minutes(default) > limit:
        message = f"DefaultTime={default} is above MaxTime in {name}, so Slurm would drop it."
        yield context.report(IMPOSSIBLE_LIMITS, record, message, "Lower DefaultTime, or raise MaxTime.")
    least, most = (
        values.integer(partition.get("MinNodes")),
        values.integer(partition.get("MaxNodes", "infinite")),
    )
    counted = (
        partition.nodes and context.knows_nodes and not partition.unknown and not context.pair("MaxNodeCount")
    )
    if least > most or (counted and least > len(partition.nodes)):
        message = f"MinNodes={least} is more than {name} has or allows, so no job could run in it."
        yield context.report(IMPOSSIBLE_LIMITS, record, message, "Lower MinNodes.")
    elif limit == 0 or most == 0:
        message = f"A limit of 0 is not the same as none, so no job could run in {name}."
        yield context.report(IMPOSSIBLE_LIMITS, record, message, "Write UNLIMITED for no limit.")
    yield from _memory_limits(context, partition)


def _memory_limits(context: Context, partition: Partition | None) -> Iterator[Finding]:
    for unit in ("CPU", "Node"):
        names = (f"DefMemPer{unit}", f"MaxMemPer{unit}")
        default, limit = (partition.pairs.get(name) if partition else context.pair(name) for name in names)
        readable = default and limit and context.accepted(default) and context.accepted(limit)
        if default and limit and readable and values.integer(default.value) > values.integer(limit.value) > 0:
            message = f"{show(default)} is above {show(limit)}, so jobs would not get the default as typed."
            yield context.report(
                IMPOSSIBLE_LIMITS, default, message, "Lower the default, or raise the limit."
            )


def _memory_undeclared(context: Context) -> Iterator[Finding]:
    conf = context.conf
    lines = [line for line in conf.node_lines if "RealMemory" not in line.pairs and context.intact(line)]
    if (
        lines
        and context.mentions("SelectTypeParameters", "_Memory")
        and context.trusts("SelectTypeParameters")
    ):
        used = set().union(*{each.get("Nodes"): each.nodes for each in conf.partition_lines}.values())
        for line in (line for line in lines if not used.isdisjoint(line.names)):
            message = "Without RealMemory a node has 1 MiB, so jobs that ask for memory would be refused."
            yield context.report(IMPOSSIBLE_LIMITS, line.record, message, "Add RealMemory, in MiB.")


def _default_memory(
    context: Context, partition: Partition, fitting: dict[tuple[str, int], bool]
) -> Iterator[Finding]:
    """`fitting` remembers whether any node in a value of Nodes has a certain amount of memory."""
    resources = context.conf.get("SelectTypeParameters", "memory" if "cons_" in context.select_type else "")
    names = ("DefMemPerNode", "DefMemPerCPU")
    pair = next(filter(None, (*map(partition.pairs.get, names), *map(context.pair, names))), None)
    if not pair or not context.accepted(pair) or "memory" not in resources.lower() or not partition.nodes:
        return
    wanted = values.integer(pair.value)
    nodes = partition.get("Nodes")
    if (nodes, wanted) not in fitting:
        lines = (context.conf.nodes[name].line for name in partition.nodes)
        fitting[nodes, wanted] = any(
            not context.intact(line) or values.integer(line.get("RealMemory", "1")) >= wanted
            for line in lines
        )
    if wanted < 2**63 and not fitting[nodes, wanted]:
        message = (
            f"{show(pair)} is more than any node of {quote(partition.name)} has, so jobs would be refused."
        )
        yield context.report(IMPOSSIBLE_LIMITS, pair, message, "Lower it, or set the nodes' RealMemory.")


def _preemption(context: Context, partition: Partition) -> Iterator[Finding]:
    pair = partition.pairs.get("PreemptMode")
    if not pair:
        return
    modes = set(values.options(pair.value)) - {"off", "cluster"}
    if what := preempt_mode_conflict(pair.value):
        fatal = context.release < (24, 11)
        message = f"{what}, so Slurm would {'not start' if fatal else 'misread it'}."
        yield context.report(
            CONFLICTING_SETTINGS, pair, message, "Keep one.", severity=None if fatal else "warning"
        )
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
