"""As much of the live cluster as decides which node goes next."""

from __future__ import annotations

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass, field

from .._config import values
from .._config.hostlist import expand
from .._slurm.live import FENCE, Client, Job, NodeStatus, Reservation


@dataclass
class Scene:
    now: float
    nodes: Mapping[str, NodeStatus]
    ends: Mapping[str, float] = field(default_factory=dict)
    """For each node with a job, the seconds until the last one reaches its time limit."""
    partitions: Mapping[str, list[str]] = field(default_factory=dict)
    reservations: list[Reservation] = field(default_factory=list)
    """Those that promise nodes to someone."""

    def is_empty(self, name: str) -> bool:
        busy = ("ALLOCATED", "MIXED", "COMPLETING")
        return name not in self.ends and self.nodes[name].flags.isdisjoint(busy)


def look(client: Client, aliases: Mapping[str, str]) -> Scene:
    """The nodes come before the queue, so one that shows as drained can have no job that is missed.

    `aliases` are the nodes by host name, where that is not their own.
    """
    nodes, ends = {node.name: node for node in client.nodes()}, dict[str, float]()
    for job in (job for job in client.jobs() if job.on_nodes):
        # An interactive job ends with its srun or salloc, wherever its tasks run.
        home = [] if job.batch else [aliases.get(job.submitted_on, job.submitted_on)]
        left = _seconds_left(job)
        ends.update({name: max(ends.get(name, 0), left) for name in (*expand(job.nodes), *home)})
    members = {name: each.get("Nodes", "") for name, each in client.partition_values().items()}
    return Scene(
        time.time(),
        nodes,
        ends,
        {name: expand(each) for name, each in members.items() if each != "(null)"},
        [
            each
            for each in client.reservations()
            if not (each.name.startswith(FENCE) or each.has("MAINT", "TIME_FLOAT"))
        ],
    )


def _seconds_left(job: Job) -> float:
    try:
        return max(values.seconds(job.time_limit) - values.seconds(job.time_used), 1)
    except ValueError:
        return math.inf
