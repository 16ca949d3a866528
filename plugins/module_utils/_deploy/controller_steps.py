"""The steps of a change that controllers take. A reply with `waiting` asks to be sent the step again."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from .._config.hostlist import expand, fold_sorted
from .._host import systemd
from .._host.shell import HostError, attempt, wait_for
from .._slurm import configured
from .._slurm.live import DRAIN_REASON, Client, Job, Live, NodeStatus, name_jobs
from .._store.lock import Lock, Owner
from .._store.store import Store
from . import daemons
from .controller_reads import examine, live, read, rehearse, snapshot, working_client
from .controller_start import keeper, start, stop
from .keeping import lift_fences
from .node_steps import Reply, Request
from .undoing import undo_harm

_LOG_BYTES = 64 * 2**20
_POLL = 10
"""Seconds for which one request waits, before the run is told what for."""


def lock(request: Request) -> Reply:
    owner, own = Owner(**request["owner"]), Lock()
    rival = own.rival(owner, request["living"], request["overrule"])
    if not rival and not request["dry"]:
        own.take(owner)
    return {"rival": rival and {**asdict(rival[0]), "left": int(rival[1]) + 1}}


def renew(request: Request) -> Reply:
    """Every step gives a sign of life. This one does nothing else."""
    return {}


def unlock(request: Request) -> Reply:
    Lock().release(request["run"])
    return {}


def hold(request: Request) -> Reply:
    """Write down what is about to happen, keep new work off what it endangers, and look at the queue."""
    store = Store()
    if request["record"]:
        store.state.settled = False
        unfinished = {key: store.state.journal.get(key, {}) for key in ("held", "kept")}
        store.state.journal = {**request["journal"], **unfinished}
        store.save()
    reply: Reply = {"unshared": [token for token in request["tokens"] if not os.path.exists(token)]}
    if request.get("going_back") and systemd.unit("slurmctld").running:
        return {**reply, **(live(store) or {})}
    if not request["acting"]:
        return reply

    client = working_client(store)
    draining = frozenset(expand(request["drain"]))
    if draining:
        free = (node.name for node in client.nodes() if node.name in draining and node.healthy)
        client.update_nodes(free, "State=DRAIN", f"Reason={DRAIN_REASON}")

        def busy() -> list[Job]:
            return [job for job in client.jobs() if job.on_nodes and job.touches(draining)]

        if request["patience"] and not wait_for(lambda: not busy(), min(_POLL, request["patience"])):
            reply["waiting"] = f"{name_jobs(busy())} on {fold_sorted(draining)}"
    if "waiting" not in reply and (request["close"] or request["close_all"]):
        for name, state in client.partitions().items():
            if state in ("UP", "DOWN") and (request["close_all"] or name in request["close"]):
                store.state.journal.setdefault("held", {}).setdefault(name, state)
                store.save()
                closed = "DRAIN" if state == "UP" else "INACTIVE"
                client.scontrol("update", f"PartitionName={name}", f"State={closed}")
    reply.update(snapshot(client), now=time.time())
    if request["database"] and "waiting" not in reply:
        reply["database"] = _database_trouble(client)
    if request["script"] and "waiting" not in reply:
        from .._rehearsal.rehearsal import fingerprint

        if fingerprint(Live.of(reply)) != request["rehearsed"]:
            reply["rehearsal"] = rehearse(request["script"], client)
    return reply


def release(request: Request) -> Reply:
    """Undo what `hold` did, in this run or in one that was killed. Others' drains are left alone."""
    store = Store()
    for token in request["tokens"]:
        Path(token).unlink(missing_ok=True)
    if not request["acting"]:
        return {}
    client = working_client(store)
    ours = (node for node in client.nodes() if node.reason.startswith(DRAIN_REASON) and "DRAIN" in node.flags)
    client.resume(ours)
    lift_fences(client)
    if held := store.state.journal.get("held"):
        for name, state in client.partitions().items():
            if name in held and state in ("DRAIN", "INACTIVE"):
                client.scontrol("update", f"PartitionName={name}", f"State={held[name]}")
    return {}


def verify(request: Request) -> Reply:
    """Wait for nodes to register. After a restore, also resume those that the failed change had drained."""
    from .._canary.submission import lua_error, try_submission
    from .._rehearsal.losses import causes

    client, store = Client(), Store()
    awaited, mend = (frozenset(expand(request[key])) for key in ("awaited", "mend"))
    missing: list[str] = []

    def done() -> bool:
        try:
            nodes = [node for node in client.nodes() if node.name in awaited and not node.asleep]
        except HostError:
            missing[:] = awaited
            return False
        hurt = [node for node in nodes if node.name in mend and node.put_out_by_slurm(request["slurm_user"])]
        client.resume(filter(_valid, hurt), if_down=True)
        missing[:] = {node.name for node in (*hurt, *(node for node in nodes if not node.heard_from))}
        return not missing

    reply: Reply = {}
    if request["undo_since"]:
        with suppress(HostError):  # It is done again below.
            undo_harm(client, request["undo_since"])
    if not wait_for(done, min(_POLL, request["patience"])):
        reply["waiting"] = f"{fold_sorted(missing)} to register"
    if request["keep"] and ("waiting" not in reply or request["patience"] <= _POLL):
        keeper(store, request).finish(client)
    if request["expected"]:
        reply["unmet"] = configured.unmet(request["expected"], configured.read(client))
    if request["undo_since"]:
        undo_harm(client, request["undo_since"])
    if request["submit"] and (submission := try_submission(request["timeout"])) is not None:
        reply["canary"] = {"submission": submission}
    if request["database"]:
        reply["database"] = _database_trouble(client)
    if store.state.marks:
        log = "\n".join(daemons.logs_since(store.state.marks, "slurmctld", _LOG_BYTES))
        reply.update(causes=causes(log), lua_error=lua_error(log))
    return {**reply, **snapshot(client, ended=True)}


def _database_trouble(client: Client) -> str:
    """In words that cannot hold AccountingStoragePass, where people put passwords."""
    done = attempt(["sacctmgr", "--noheader", "show", "tres", "format=id"], env=client.env)
    if not done.status and done.stdout.strip():
        return ""
    return (
        "sacctmgr cannot authenticate"
        if re.search("(?i)munge|authent", done.stderr)
        else "sacctmgr gets no answer"
    )


def _valid(node: NodeStatus) -> bool:
    return node.heard_from and "INVALID_REG" not in node.flags


STEPS: dict[str, Callable[[Request], Reply]] = {
    step.__name__: step for step in (lock, renew, unlock, read, examine, hold, stop, start, verify, release)
}
