"""Keeping new work off what a change endangers, and letting it in again."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._config.hostlist import expand
from .._deploy.clients import database_trouble, live_if_any, snapshot, working_client
from .._deploy.keeping import lift_fences
from .._host import systemd
from .._host.installation import current as here
from .._host.shell import wait_for
from .._slurm.live import DRAIN_REASON, Client, Job, Live, name_jobs
from .._store import visits
from .._store.store import Store
from .._store.visits import Visits
from .step import POLL, Context, Step

if TYPE_CHECKING:
    from .._rehearsal.outcome import Outcome
    from .._rehearsal.rehearsal import Script

OLD_KEY = "slurmwright: has the old key"


@dataclass
class Held:
    sees_tokens: bool = True
    live: Live | None = None
    now: float = 0
    database_answers: bool = False
    rehearsal: Outcome | None = None
    """A new one, if the queue has moved on since the first."""
    waiting_for: str = ""


@dataclass(frozen=True)
class Hold(Step[Held]):
    """Also writes down what is about to happen, and looks at the queue a last time."""

    title, doing = "Keep new jobs off what the change endangers", "looking at the queue"
    module = "_controller_step"

    journal: Mapping[str, Any] | None
    acting: bool
    tokens: Sequence[str]
    drain: str
    close: Sequence[str]
    close_all: bool
    database: bool
    script: Script | None
    rehearsed: str
    """The fingerprint of the queue that `script` was rehearsed on."""
    visits: Visits | None = None

    def run(self, context: Context) -> Held:
        store = Store()
        visits.write(store, self.visits)
        if self.journal is not None:
            store.state.settled = False
            unfinished = {key: store.state.journal.get(key, {}) for key in ("held", "kept", "drained")}
            store.state.journal = {**self.journal, **unfinished}
            store.save()
        reply = Held(all(map(os.path.exists, self.tokens)))
        if not self.acting:
            return reply
        client = working_client(store, context.timeout)
        reply.waiting_for = self._drain(client, store, context.patience) if self.drain else ""
        if not reply.waiting_for and (self.close or self.close_all):
            self._close(client, store)
        reply.live, reply.now = snapshot(client), time.time()
        reply.database_answers = self.database and not reply.waiting_for and not database_trouble(client)
        if self.script and not reply.waiting_for:
            from .._rehearsal.rehearsal import fingerprint, rehearse

            if fingerprint(reply.live) != self.rehearsed:
                reply.rehearsal = rehearse(self.script, here.config_dir, client)
        return reply

    def waiting_for(self, reply: Held) -> str:
        return reply.waiting_for

    def _drain(self, client: Client, store: Store, patience: float) -> str:
        draining = frozenset(expand(self.drain))
        free = [node.name for node in client.nodes() if node.name in draining and node.healthy]
        store.state.journal.setdefault("drained", {}).update(dict.fromkeys(free, True))
        store.save()
        client.update_nodes(free, "State=DRAIN", f"Reason={DRAIN_REASON}")

        def busy() -> list[Job]:
            return [job for job in client.jobs() if job.on_nodes and job.touches(draining)]

        if patience and not wait_for(lambda: not busy(), min(POLL, patience)):
            return f"{name_jobs(busy())} on {self.drain}"
        return ""

    def _close(self, client: Client, store: Store) -> None:
        for name, state in client.partitions().items():
            if state in ("UP", "DOWN") and (self.close_all or name in self.close):
                store.state.journal.setdefault("held", {}).setdefault(name, state)
                store.save()
                closed = "DRAIN" if state == "UP" else "INACTIVE"
                client.scontrol("update", f"PartitionName={name}", f"State={closed}")


@dataclass(frozen=True)
class ConfirmLock(Step["Live | None"]):
    """Going back takes the lock as much as going forward does. The reply is the cluster, if it answers."""

    title, doing, module = "Confirm the lock", "confirming the lock", "_controller_step"

    def run(self, context: Context) -> Live | None:
        return live_if_any(Store()) if systemd.unit("slurmctld").running else None


@dataclass(frozen=True)
class Release(Step[None]):
    """Undoes a Hold, of this run or of one that was killed. Others' drains are left alone."""

    title, doing, module = "Reopen what this run closed", "reopening nodes and partitions", "_controller_step"

    acting: bool
    tokens: Sequence[str]
    old_key: str = ""
    """The nodes that a new key has not reached. They stay drained, or get a new machine."""

    def run(self, context: Context) -> None:
        store = Store()
        for token in Path(self.tokens[0]).parent.glob(".slurmwright-run-*") if self.tokens else ():
            token.unlink(missing_ok=True)
        if not self.acting:
            return
        client = working_client(store, context.timeout)
        ours = [
            node for node in client.nodes() if node.reason.startswith(DRAIN_REASON) and "DRAIN" in node.flags
        ]
        # A node keeps our reason when it is resumed, and `scontrol reboot ASAP` then drains it under that.
        drained = store.state.journal.get("drained", ())
        ours = [node for node in ours if node.name in drained or "REBOOT_REQUESTED" not in node.flags]
        old_key = frozenset(expand(self.old_key))
        cut_off = {node.name: node for node in ours if node.name in old_key and not node.asleep}
        client.update_nodes(cut_off, "State=DRAIN", f"Reason={OLD_KEY}")
        client.update_nodes((name for name in cut_off if "CLOUD" in cut_off[name].flags), "State=POWER_DOWN")
        client.resume(node for node in ours if node.name not in cut_off)
        lift_fences(client)
        if held := store.state.journal.get("held"):
            for name, state in client.partitions().items():
                if name in held and state in ("DRAIN", "INACTIVE"):
                    client.scontrol("update", f"PartitionName={name}", f"State={held[name]}")
