"""Carrying what operators have done across a reload, at which Slurm rebuilds its partitions from the files.

Slurm has no way to reload and to keep a partition closed but ReconfigFlags, which not every restart heeds. A
reservation does outlast every reload, so one covers the partition's nodes until it is closed again.

Another covers all nodes for the moment of the reload. slurmctld drops the launches that it has yet to send,
and those jobs would count as running without a process.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from .._config.hostlist import expand, fold_sorted
from .._host.shell import HostError
from .._slurm.live import DRAIN_REASON, FENCE, Client, NodeStatus
from .._store.store import Store

_NOT_SCHEDULING = ("DOWN", "INACTIVE")
_OF_PARTITION, _OF_NODES, _OF_NEW_NODES = (FENCE + each for each in ("partition_", "nodes", "new_nodes"))
_OF_RELOAD = FENCE + "reload"
_LAUNCH_SECONDS = 0.5
_WHY_HELD = ("JobID", "PriorityLong", "Reason")
_FLAGS = "Flags=MAINT,IGNORE_JOBS"
_SLURMS_REASONS = ("Set in slurm.conf", "Not responding", DRAIN_REASON)


@dataclass(frozen=True)
class Keep:
    """What the plan says of partitions' and nodes' states."""

    typed: Mapping[str, str]
    """Each partition's state in the files that are about to be loaded."""
    forced: Mapping[str, str] = field(default_factory=dict)
    """The states that the change itself sets, and that so win over an operator's."""
    closed: Mapping[str, str] = field(default_factory=dict)
    """The closed partitions as they were last seen, in case no controller answers."""
    reopen: Mapping[str, str] = field(default_factory=dict)
    """The nodes that the files no longer take out of service, with the reason that they gave."""
    fragile: str = ""
    """The nodes whose state Slurm would forget, as a hostlist."""
    nodes: Mapping[str, list[str]] = field(default_factory=dict)
    """States and reasons that nodes are to have afterwards."""
    arriving: str = ""
    """New nodes. They take no job until the change stands, since a restore would remove them again."""
    returning: bool = False
    """Whether a node that is down returns to service as soon as it registers, which a reload asks it to."""


class Keeper:
    """`note` holds what is yet to be put back, and `save` stores it for a later step or run."""

    def __init__(self, keep: Keep, note: dict[str, Any], save: Callable[[], None]) -> None:
        self._keep, self.note, self._save = keep, note, save

    @classmethod
    def of(cls, store: Store, keep: Keep) -> Keeper:
        return cls(keep, store.state.journal.setdefault("kept", {}), saving_if_possible(store.save))

    @property
    def wanted(self) -> dict[str, str]:
        """Each partition's state, as it is to be afterwards."""
        keep = self._keep
        states = {**keep.typed, **self.note.get("closed", keep.closed), **keep.forced}
        return {name: states[name] for name in keep.typed}

    @property
    def would_open(self) -> list[str]:
        """The partitions that must not schedule, and that the files would let."""
        wanted, typed = self.wanted, self._keep.typed
        return [
            name for name in typed if wanted[name] in _NOT_SCHEDULING and typed[name] not in _NOT_SCHEDULING
        ]

    def protect(self, client: Client) -> None:
        """Before a reload. It may be repeated."""
        partitions, reservations = client.partition_values(), client.reservations()
        closed = {name: own["State"] for name, own in partitions.items() if own["State"] != "UP"}
        self.note["closed"] = {**self.note.get("closed", {}), **closed}
        fragile = frozenset(expand(self._keep.fragile))
        known = client.nodes() if fragile or self._keep.nodes or self.note.get("nodes") else []
        nodes = [node for node in known if node.name in fragile and node.decided]
        self.note["nodes"] = {**self.note.get("nodes", {}), **{n.name: [n.state, n.reason] for n in nodes}}
        self._save()
        for node in (node for node in nodes if self._keep.returning and node.decided == {"DOWN"}):
            client.scontrol(
                "update", f"NodeName={node.name}", "State=DRAIN", f"Reason={node.reason or 'down'}"
            )

        populated = [
            name for name in self.would_open if partitions.get(name, {}).get("TotalNodes", "0") != "0"
        ]
        fences: dict[str, tuple[str, ...]] = {
            _OF_PARTITION + name: (f"PartitionName={name}", "Nodes=ALL", f"{_FLAGS},PART_NODES")
            for name in populated
        }
        if names := fold_sorted({*self.note["nodes"], *self._keep.nodes} & {node.name for node in known}):
            fences[_OF_NODES] = (f"Nodes={names}", _FLAGS)
        for name in fences.keys() - {each.name for each in reservations}:
            _fence(client, name, *fences[name])

        # No reservation stops a job that has one for maintenance, or one that is not for nodes.
        exempt = {each.name for each in reservations if each.has("MAINT", "ANY_NODES", "FLEX")}
        if populated and exempt:
            waiting = (
                job for job in client.jobs() if job.waiting and not job.held and job.reservation in exempt
            )
            held = [job.id for job in waiting if not set(populated).isdisjoint(job.partitions.split(","))]
            self.note["held"] = [*self.note.get("held", ()), *held]
            self._save()
            for job in held:
                client.answers("hold", job)

        if _OF_RELOAD not in {each.name for each in reservations} and (queue := client.queue(_WHY_HELD)):
            self.note.setdefault("unfit", _unfit(queue))
            self._save()
            with suppress(HostError):  # There may be no node. It ends by itself, in case the run is killed.
                _fence(client, _OF_RELOAD, "Nodes=ALL", _FLAGS, minutes="2")
                time.sleep(_LAUNCH_SECONDS)

    def reinstate(self, client: Client) -> None:
        """As soon as slurmctld answers again."""
        if self._keep.arriving:
            with suppress(HostError):  # An interrupted run may have made it.
                _fence(client, _OF_NEW_NODES, f"Nodes={self._keep.arriving}", _FLAGS)
        wanted = self.wanted
        for name, state in client.partitions().items():
            if state != wanted.get(name, state):
                client.scontrol("update", f"PartitionName={name}", f"State={wanted[name]}")
        lift_fences(client, _OF_PARTITION, _OF_RELOAD)
        # Slurm leaves a node out of service when the line that took it out is gone.
        reopen = self._keep.reopen
        out = (node for node in client.nodes() if node.decided - {"REBOOT_REQUESTED"}) if reopen else ()
        client.resume((each for each in out if _is_from_files(each, reopen.get(each.name))), if_down=True)
        for job in self.note.pop("held", ()):
            client.answers("release", job)
        # While the head of the queue is fenced off, Slurm judges the jobs behind it, and by the old limits.
        if (earlier := self.note.pop("unfit", None)) is not None:
            for job in set(_unfit(client.queue(_WHY_HELD))).difference(earlier):
                client.answers("release", job)
        self.note.pop("closed", None)
        self._save()

    def finish(self, client: Client) -> None:
        """Once the nodes have registered, which is when Slurm returns some of them to service."""
        kept = {**self.note.get("nodes", {}), **self._keep.nodes}
        for node in (node for node in client.nodes() if node.name in kept) if kept else ():
            state, reason = kept[node.name]
            for command in _to_put_back(NodeStatus(node.name, state, True, reason), node):
                client.scontrol(*command)
        lift_fences(client, _OF_NODES)
        if self.note.pop("nodes", None):
            self._save()


def _unfit(queue: list[dict[str, str]]) -> list[str]:
    """The jobs that Slurm has held because no node suits them."""
    return [row["JobID"] for row in queue if (row["PriorityLong"], row["Reason"]) == ("0", "BadConstraints")]


def _fence(client: Client, name: str, *what: str, minutes: str = "UNLIMITED") -> None:
    always = ("StartTime=now", f"Duration={minutes}", "Users=root")
    client.scontrol("create", "reservation", f"ReservationName={name}", *always, *what)


@contextmanager
def fenced(client: Client, node: str) -> Iterator[None]:
    """No job starts on the node meanwhile, and yet it is not drained."""
    name = f"{FENCE}node_{node}"
    with suppress(HostError):  # An interrupted run may have made it.
        if node:
            _fence(client, name, f"Nodes={node}", _FLAGS, minutes="15")
            time.sleep(_LAUNCH_SECONDS)
    try:
        yield
    finally:
        if node:
            client.answers("delete", f"ReservationName={name}")


def lift_fences(client: Client, *prefixes: str) -> None:
    """A busy controller may have done what its client has given up on."""
    wanted = prefixes or (_OF_NEW_NODES, _OF_RELOAD)
    for name in (each.name for each in client.reservations() if each.name.startswith(wanted)):
        command = ("delete", f"ReservationName={name}")
        if not client.answers(*command) and any(each.name == name for each in client.reservations()):
            client.scontrol(*command)


def saving_if_possible(save: Callable[[], None]) -> Callable[[], None]:
    """A full disk must not keep a controller from starting."""

    def attempt() -> None:
        with suppress(OSError, HostError):
            save()

    return attempt


def _is_from_files(node: NodeStatus, typed_reason: str | None) -> bool:
    if typed_reason is None:
        return False
    return not node.reason or node.reason.startswith((*_SLURMS_REASONS, *filter(None, [typed_reason])))


def _to_put_back(was: NodeStatus, node: NodeStatus) -> Iterator[tuple[str, ...]]:
    lost, busy = was.decided - node.flags, not node.flags.isdisjoint(("ALLOCATED", "MIXED"))
    reason = f"Reason={was.reason or 'kept across a reconfigure'}"
    # A node that is idle may have had its reboot meanwhile.
    if "REBOOT_REQUESTED" in lost and busy:
        yield "reboot", *(["ASAP"] if "DRAIN" in lost else []), reason, node.name
        lost -= {"DRAIN"}
    for flag in sorted(lost - {"REBOOT_REQUESTED"}):
        yield (
            "update",
            f"NodeName={node.name}",
            f"State={'DRAIN' if busy and flag == 'DOWN' else flag}",
            reason,
        )
