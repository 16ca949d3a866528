"""Which nodes are still to go, in which order, and how long that should take."""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from .._config.hostlist import expand
from .._slurm.live import MAINTENANCE_REASON, NodeStatus
from .record import Rollout
from .scene import Scene

GUESSED_SECONDS = 900
"""What a node is taken to need until one has been timed."""
REBOOTING = ("REBOOT_REQUESTED", "REBOOT_ISSUED")
_MARGIN = 3600


@dataclass(frozen=True)
class Wish:
    """What one run wants of a roll-out."""

    nodes: str
    most: int
    beyond: str = ""
    """Like `nodes`, a hostlist: those that this run may not touch."""
    grace: float = 120
    spares_reserved: bool = True
    aliases: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def named(self) -> dict[str, None]:
        return dict.fromkeys(expand(self.nodes))

    @cached_property
    def out_of_reach(self) -> frozenset[str]:
        return frozenset(expand(self.beyond))


def is_ours(node: NodeStatus) -> bool:
    """A node that was resumed keeps its reason for a while."""
    return "DRAIN" in node.flags and node.reason.startswith(MAINTENANCE_REASON)


def _may_be_taken(node: NodeStatus) -> bool:
    """`scontrol reboot ASAP` drains under whatever reason the node last had."""
    return node.flags.isdisjoint(REBOOTING) if is_ours(node) else node.healthy and not node.decided


class Queue:
    """The nodes that are neither done nor out."""

    def __init__(self, rollout: Rollout, wish: Wish, scene: Scene) -> None:
        self._rollout, self._wish, self._scene = rollout, wish, scene
        gone = {*rollout.done, *rollout.out}
        left = [scene.nodes[name] for name in wish.named if name not in gone and name in scene.nodes]
        self.passed_over = {node.name: node for node in left if not _may_be_taken(node)}
        left.sort(key=lambda node: (not is_ours(node), scene.ends.get(node.name, 0)))
        self.waiting = [node.name for node in left if node.name not in self.passed_over]
        self.reserved = self._reserved() if wish.spares_reserved else {}
        self._partitions: dict[str, list[str]] = {}
        for partition, names in scene.partitions.items():
            for name in names if names[1:] else ():
                self._partitions.setdefault(name, []).append(partition)
        self._serving = Counter(
            partition for name, own in self._partitions.items() if self._serves(name) for partition in own
        )

    @property
    def ready(self) -> list[str]:
        barred = self._wish.out_of_reach | self.reserved.keys()
        return [name for name in self.waiting if name not in barred]

    def would_empty(self, name: str) -> str:
        """The partition of which this is the last node in service."""
        own = self._partitions.get(name, ()) if self._serves(name) else ()
        return next((partition for partition in own if self._serving[partition] == 1), "")

    def take(self, name: str) -> None:
        """Call this before the node is put among those that are out."""
        self._serving.subtract(self._partitions.get(name, ()) if self._serves(name) else ())

    def last_free(self) -> float:
        """The seconds until work can begin on the last node, if each job runs to its limit."""
        rollout, ends = self._rollout, self._scene.ends
        draining = [name for name, each in rollout.out.items() if each.phase == "draining"]
        each = rollout.seconds or GUESSED_SECONDS
        slots, last = [0.0] * min(self._wish.most, len(draining) + len(self.waiting)), 0.0
        for number, name in enumerate((*draining, *self.ready)):
            begins = max(heapq.heappop(slots), ends.get(name, 0))
            heapq.heappush(slots, begins + each)
            if not (number or rollout.proven):
                slots = [begins + each] * len(slots)
            last = max(last, begins)
        return last

    def _serves(self, name: str) -> bool:
        node = self._scene.nodes.get(name)
        if not node or node.decided or name in self._rollout.out:
            return False
        return node.healthy or "POWERED_DOWN" in node.flags

    def _reserved(self) -> dict[str, str]:
        """By node, a reservation that has begun or would before the node is back."""
        scene, waiting = self._scene, set(self.waiting)
        return {
            name: each.name
            for each in scene.reservations
            for name in expand(each.nodes)
            if name in waiting
            and not is_ours(scene.nodes[name])
            and each.ahead < scene.ends.get(name, 0) + max(_MARGIN, 2 * self._rollout.seconds)
        }
