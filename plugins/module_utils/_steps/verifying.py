"""Waiting for the nodes to register, and looking at the cluster after a change."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from .._canary.submission import lua_error, try_submission
from .._config.hostlist import expand, fold_sorted
from .._deploy import daemons, loaded
from .._deploy.clients import database_trouble, snapshot
from .._deploy.keeping import Keep, Keeper
from .._deploy.undoing import undo_harm
from .._host.shell import HostError, wait_for
from .._rehearsal.losses import causes
from .._slurm import configured
from .._slurm.live import Client, Live
from .._store.store import Store
from .step import POLL, Context, Step

_LOG_BYTES = 64 * 2**20


@dataclass(frozen=True)
class Verified:
    live: Live
    missing: str = ""
    """The nodes that have yet to register."""
    unmet: Sequence[configured.Difference] = ()
    submission: str | None = None
    """How it failed, or nothing. None if it was not tried."""
    database_trouble: str = ""
    causes: Mapping[str, str] = field(default_factory=dict)
    """By job, what slurmctld has logged of its end."""
    lua_error: str = ""
    undone: Sequence[str] = ()
    """The nodes and jobs that a bad script had hit, and that are back in service."""


@dataclass(frozen=True)
class Verify(Step[Verified]):
    title, doing, module = "Verify the cluster", "verifying", "_controller_step"

    awaited: str
    mend: str
    """Like `awaited`, a hostlist: the nodes to resume if a failed change had Slurm take them out."""
    slurm_user: str
    keep: Keep | None
    expected: configured.Values
    submit: bool
    database: bool
    undo_since: float
    """Since when scripts were in force whose harm is to be undone."""
    reloaded: bool = False

    def run(self, context: Context) -> Verified:
        client, store, undone = Client(patience=context.timeout), Store(), []
        if self.undo_since:
            with suppress(HostError):  # It is done again below.
                undone += undo_harm(client, self.undo_since)
        missing = self._await_nodes(client, min(POLL, context.patience))
        if self.keep and (not missing or context.patience <= POLL):
            Keeper.of(store, self.keep).finish(client)
        unmet = configured.await_expected(client, self.expected, 0 if missing else context.timeout)
        if self.reloaded and not unmet:
            loaded.remember(store, configured.read(client))
        if self.undo_since:
            undone += undo_harm(client, self.undo_since)
        submission = try_submission(context.timeout) if self.submit else None
        trouble = database_trouble(client) if self.database else ""
        log = "\n".join(
            daemons.logs_since(store.state.marks, "slurmctld", _LOG_BYTES) if store.state.marks else ()
        )
        live = snapshot(client, ended=True)
        return Verified(
            live, fold_sorted(missing), unmet, submission, trouble, causes(log), lua_error(log), undone
        )

    def waiting_for(self, reply: Verified) -> str:
        return reply.missing and f"{reply.missing} to register"

    def _await_nodes(self, client: Client, seconds: float) -> list[str]:
        awaited, mend = frozenset(expand(self.awaited)), frozenset(expand(self.mend))
        missing: list[str] = []

        def done() -> bool:
            try:
                nodes = [node for node in client.nodes() if node.name in awaited and not node.asleep]
            except HostError:
                missing[:] = awaited
                return False
            hurt = [node for node in nodes if node.name in mend and node.put_out_by_slurm(self.slurm_user)]
            valid = (node for node in hurt if node.heard_from and "INVALID_REG" not in node.flags)
            client.resume(valid, if_down=True)
            missing[:] = {node.name for node in (*hurt, *(node for node in nodes if not node.heard_from))}
            return not missing

        wait_for(done, seconds)
        return missing
