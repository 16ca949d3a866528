"""Heterogeneous jobs. Slurm accepts each component alone, but starts each only on nodes of its own."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from .._config import values
from .._config.hostlist import expand
from .._slurm.live import Job, Live
from .requests import fewest_nodes


def crowded(components: Sequence[Job], side: Live) -> bool:
    """Whether there are too few nodes for all components."""
    needs = [(_candidates(job, side), fewest_nodes(job)) for job in components]
    pools = {*(nodes for nodes, _ in needs), frozenset().union(*(nodes for nodes, _ in needs))}
    return any(sum(count for nodes, count in needs if nodes <= pool) > len(pool) for pool in pools)


def contested(whole: Iterable[Sequence[Job]], side: Live) -> list[Sequence[Job]]:
    """The jobs in which components can take the nodes that a later one needs.

    The backfill scheduler plans them in the order of the queue, and never takes a choice back.
    """
    priorities = {job.id: job.priority for job in side.jobs}

    def rank(job: Job) -> tuple[bool, int, int, int]:
        tiers = (side.partitions.get(name, {}).get("PriorityTier", "") for name in job.partitions.split(","))
        tier = max(map(values.leading_integer, tiers))
        return not job.reservation, -tier, -priorities.get(job.id, 0), int(job.id)

    return [components for components in whole if _may_run_short(sorted(components, key=rank), side)]


def _may_run_short(in_turn: Sequence[Job], side: Live) -> bool:
    needs = [(_candidates(job, side), fewest_nodes(job)) for job in in_turn]
    return any(
        sum(min(taken, len(pool & others)) for others, taken in needs[:turn]) + count > len(pool)
        for turn, (pool, count) in enumerate(needs)
    )


def _candidates(job: Job, side: Live) -> frozenset[str]:
    named = frozenset(expand(job.required_nodes))
    if len(named) >= fewest_nodes(job):
        return named
    listed = (side.partitions.get(name, {}).get("Nodes", "") for name in job.partitions.split(","))
    return frozenset(name for each in listed for name in expand(each.replace("(null)", "")))
