"""Priority and preemption that lack their other half."""

from __future__ import annotations

from collections.abc import Iterator

from .._config import values
from .._config.slurm_conf import Partition
from .._findings import Example, Finding, Rule
from .context import Context
from .plugins import WEIGHTS
from .secrets import show

_TWO = "PartitionName=batch Nodes=ALL Default=YES\nPartitionName=urgent Nodes=ALL"
_PREEMPTS = f"PreemptType=preempt/partition_prio\nPreemptMode=CANCEL\n{_TWO}"
PRIORITY = Rule(
    "priority-ineffective",
    "warning",
    "A setting for priorities would not change the order of jobs.",
    "A factor counts only with priority/multifactor and a weight above 0, and all weights are 0 by default. "
    "Jobs then start in the order of their submission.",
    Example(f"{_TWO} PriorityJobFactor=10", f"PriorityWeightPartition=1000\n{_TWO} PriorityJobFactor=10"),
)
PREEMPTION = Rule(
    "preemption-ineffective",
    "warning",
    "Preemption is set up in part, so no job is ever preempted.",
    "With preempt/partition_prio, a job preempts only those of a partition that shares its nodes, has a "
    "lower PriorityTier, and does not have PreemptMode=OFF. PriorityJobFactor does not count.",
    Example(f"{_PREEMPTS} PriorityTier=1", f"{_PREEMPTS} PriorityTier=2"),
)

_OF_MULTIFACTOR = (
    "PriorityWeightTRES",
    "PriorityFlags",
    "PriorityDecayHalfLife",
    "PriorityMaxAge",
    "PriorityUsageResetPeriod",
    "PrioritySiteFactorPlugin",
)


def check_scheduling(context: Context) -> Iterator[Finding]:
    whole = context.trusts("PartitionName") and all(map(context.intact, context.conf.partition_lines))
    if whole and context.trusts("PriorityType", *WEIGHTS, *_OF_MULTIFACTOR):
        yield from _priority(context)
    if whole and context.trusts("PreemptType", "PreemptMode"):
        yield from _preemption(context)


def _priority(context: Context) -> Iterator[Finding]:
    weighed = {name for name in WEIGHTS if context.number(name, 0)}
    partitions = context.conf.partition_lines
    factors = [each.pairs["PriorityJobFactor"] for each in partitions if "PriorityJobFactor" in each.pairs]
    differ = len({values.integer(each.get("PriorityJobFactor", "1")) for each in partitions}) > 1
    small = context.pair("PriorityFavorSmall")
    if not context.multifactor and weighed:
        return  # The weights are reported as ignored.
    if differ and "PriorityWeightPartition" not in weighed:
        message = "PriorityJobFactor would have no effect without PriorityWeightPartition."
        fix = "Give that a weight, with priority/multifactor. For a strict order, use PriorityTier."
        yield context.report(PRIORITY, factors[-1], message, fix)
    elif not context.multifactor:
        if pair := next(
            (each for each in map(context.pair, _OF_MULTIFACTOR) if each and _is_set(each.value)), None
        ):
            message = f"{pair.key} would have no effect, since PriorityType is priority/basic."
            yield context.report(PRIORITY, pair, message, "Set PriorityType=priority/multifactor.")
    elif small and values.is_on(small.value) and "PriorityWeightJobSize" not in weighed:
        message = "PriorityFavorSmall would have no effect without PriorityWeightJobSize."
        yield context.report(PRIORITY, small, message, "Give that a weight, or remove this.")
    elif context.pair("PriorityType") and not weighed and not _ordered_otherwise(context):
        message = "Every priority weight is 0, so jobs would start in the order of their submission."
        fix = "Set PriorityWeightAge, PriorityWeightFairshare or another weight."
        yield context.report(PRIORITY, "PriorityType", message, fix)


def _is_set(value: str) -> bool:
    return value.lower().rpartition("/")[2] not in ("", "0", "none")


def _ordered_otherwise(context: Context) -> bool:
    others = ("PriorityWeightTRES", "PrioritySiteFactorPlugin", "JobSubmitPlugins")
    return any(_is_set(context.conf.get(key)) for key in others)


def _preemption(context: Context) -> Iterator[Finding]:
    conf = context.conf
    if not context.plugin("PreemptType"):
        pairs = (
            context.pair("PreemptExemptTime"),
            *(each.pairs.get("GraceTime") for each in conf.partition_lines),
        )
        if pair := next((each for each in pairs if each and each.value.strip("0:") not in ("", "-1")), None):
            message = f"{show(pair)} would have no effect without a PreemptType."
            yield context.report(
                PREEMPTION, pair, message, "Set PreemptType and PreemptMode, or remove this."
            )
        return
    partitions = list(conf.partitions.values())
    if not context.loads("PreemptType", "partition_prio") or not partitions:
        return
    top = max(map(_tier, partitions))
    lower = [each for each in partitions if _tier(each) < top]
    victims = [each for each in lower if each.get("PreemptMode").upper() != "OFF"]
    if not lower:
        what, fix = "All partitions have one PriorityTier", "Give the urgent partition a higher PriorityTier."
    elif not victims:
        what, fix = (
            "Each lower partition has PreemptMode=OFF",
            "Set the mode on the partition that gives way.",
        )
    elif context.knows_nodes and not context.pair("MaxNodeCount") and not _overlap(partitions, victims):
        what, fix = "No partition shares a node with one of a lower tier", "Put the nodes into both."
    else:
        return
    yield context.report(PREEMPTION, "PreemptType", f"{what}, so no job would be preempted.", fix)


def _tier(partition: Partition) -> int:
    return values.integer(partition.get("Priority") or partition.get("PriorityTier", "1"))


def _overlap(partitions: list[Partition], victims: list[Partition]) -> bool:
    """A partition without nodes may get some later, so it counts as sharing."""
    lowest: dict[str, int] = {}
    for each in {each.get("Nodes"): each for each in sorted(victims, key=_tier, reverse=True)}.values():
        tier = _tier(each)
        lowest.update((name, tier) for name in each.nodes if lowest.get(name, tier) >= tier)
    highest = {each.get("Nodes"): each for each in sorted(partitions, key=_tier)}.values()
    tiers = ((each.nodes, _tier(each)) for each in highest)
    return any(not nodes or any(lowest.get(name, tier) < tier for name in nodes) for nodes, tier in tiers)
