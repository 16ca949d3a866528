"""The steps of a change that controllers take. A reply with `waiting` asks to be sent the step again."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from .._change.hazards import name_jobs
from .._config.hostlist import expand, fold_sorted
from .._slurm import systemd
from .._slurm.commands import HostError, wait_for
from .._slurm.live import DRAIN_REASON, Client, Job, NodeStatus
from .controller_reads import examine, read, snapshot, working_client
from .daemons import Daemon
from .lock import Lock, Owner
from .node_steps import Reply, Request, restart, staged_store
from .store import Store

_POLL = 10
"""Seconds for which one request waits, before the run is told what for."""


def lock(request: Request) -> Reply:
    owner, own = Owner(**request["owner"]), Lock()
    rival = own.rival(owner, request["living"], request["overrule"])
    if not rival and not request["dry"]:
        own.take(owner)
    return {"rival": rival and {**asdict(rival[0]), "left": int(rival[1]) + 1}}


def unlock(request: Request) -> Reply:
    Lock().release(request["run"])
    return {}


def hold(request: Request) -> Reply:
    """Write down what is about to happen, keep new work off what it endangers, and look at the queue."""
    store = Store()
    if request["record"]:
        store.state.settled = False
        store.state.journal = {**request["journal"], "held": store.state.journal.get("held", {})}
        store.save()
    reply: Reply = {"unshared": [token for token in request["tokens"] if not os.path.exists(token)]}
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
    return {**reply, **snapshot(client)}


def release(request: Request) -> Reply:
    """Undo what `hold` did, in this run or in one that was killed. Others' drains are left alone."""
    store = Store()
    for token in request["tokens"]:
        Path(token).unlink(missing_ok=True)
    if not request["acting"]:
        return {}
    client = working_client(store)
    ours = [node for node in client.nodes() if node.reason == DRAIN_REASON and "DRAIN" in node.flags]
    # RESUME has a node scheduled again at once, but would also revive one that has gone down meanwhile.
    client.update_nodes((node.name for node in ours if "DOWN" not in node.flags), "State=RESUME")
    client.update_nodes((node.name for node in ours if "DOWN" in node.flags), "State=UNDRAIN")
    if held := store.state.journal.get("held"):
        for name, state in client.partitions().items():
            if name in held and state in ("DRAIN", "INACTIVE"):
                client.scontrol("update", f"PartitionName={name}", f"State={held[name]}")
    return {}


def stop(request: Request) -> Reply:
    systemd.systemctl("stop", "slurmctld", timeout=request["timeout"] + 90)
    return {}


def start(request: Request) -> Reply:
    """Have slurmctld run on the new files, by the gentlest means that the plan allows."""
    store = staged_store(request)
    client = Client()

    def answers() -> bool:
        return client.controllers_up()[request["position"] : request["position"] + 1] == [True]

    daemon = Daemon("slurmctld", answers, store.state.marks, request["timeout"])
    if request["forget_id_in"] and request["how"] != "nothing":
        forget_id(Path(request["forget_id_in"]))
        if request["forget_usage"]:
            systemd.systemctl("stop", "slurmctld", timeout=request["timeout"] + 90)  # It saves as it ends.
            forget_usage(Path(request["forget_id_in"]))
    gentle = request["how"] != "restart" and "slurmctld" not in store.state.owed and daemon.running
    if gentle and (request["how"] == "nothing" or _reconfigure(client, daemon, request)):
        daemon.wait_until_ready()
        return {"reconfigured": request["how"] == "reconfigure"}
    if not daemon.running and request["state"]:
        old, new, name = request["state"]
        carry_state(Path(old), Path(new), name)
        if request["forget_id_in"]:
            forget_id(Path(new))
    restart(store, daemon)
    # Cloud and dynamic nodes get new files only by a reconfigure; a start does not push them.
    pushed = request["push"] and client.answers("reconfigure")
    daemon.wait_until_ready()
    return {"reconfigured": pushed, "hung": gentle}


def _reconfigure(client: Client, daemon: Daemon, request: Request) -> bool:
    """False if slurmctld hangs instead."""
    try:
        client.scontrol("reconfigure", timeout=request["timeout"])
    except HostError as error:
        # A busy controller may take longer than its client waits, and succeed all the same.
        if not re.search("timed out|no answer within", str(error)):
            raise daemon.failure("refused the new files", str(error)) from None
    if not request["reexecutes"] or wait_for(
        lambda: daemon.renewed or not daemon.running, request["timeout"]
    ):
        return True
    if daemon.hangs():
        return False
    raise daemon.failure("has not loaded the new files")


def forget_id(state: Path) -> None:
    """From 24.11 a cluster makes up an ID, and dies if slurmdbd has another. Without one it takes that."""
    with suppress(FileNotFoundError):
        name, separator, _ = (state / "clustername").read_bytes().partition(b"|")
        if separator:
            os.truncate(state / "clustername", len(name))


def forget_usage(state: Path) -> None:
    """It is kept by another database's IDs, so others would be charged with it. 24.11 can die of it too."""
    for name in ("assoc_usage", "assoc_usage.old", "qos_usage", "qos_usage.old"):
        with suppress(FileNotFoundError):
            (state / name).replace(state / f"{name}.before")


def carry_state(old: Path, new: Path, rename: str) -> None:
    """Let a stopped slurmctld find its queue and its drained nodes in a new place, or under a new name."""

    def saved(folder: Path) -> float:
        return (folder / "job_state").stat().st_mtime if (folder / "job_state").exists() else 0

    def name(folder: Path) -> str:
        with suppress(FileNotFoundError):
            return (folder / "clustername").read_text(errors="replace").strip().partition("|")[0]
        return ""

    if saved(old) > saved(new) and name(new) in ("", name(old)):
        # job_state goes last, so that a copy that was cut short is made again.
        for source in sorted(old.iterdir(), key=lambda path: path.name == "job_state"):
            if source.name.startswith("hash.") and source.is_dir():
                shutil.copytree(source, new / source.name, symlinks=True, dirs_exist_ok=True)
            elif source.is_file():
                shutil.copy2(source, new / source.name)
        owner = new.stat()
        for path in new.rglob("*"):
            os.chown(path, owner.st_uid, owner.st_gid, follow_symlinks=False)
    if rename and name(new) not in ("", rename.lower()):
        (new / "clustername").replace(new / "clustername.before")


def verify(request: Request) -> Reply:
    """Wait for nodes to register. After a restore, also resume those that the failed change had drained."""
    client = Client()
    awaited, mend = (frozenset(expand(request[key])) for key in ("awaited", "mend"))
    missing: list[str] = []

    def done() -> bool:
        try:
            nodes = [node for node in client.nodes() if node.name in awaited and not node.asleep]
        except HostError:
            missing[:] = awaited
            return False
        hurt = [node for node in nodes if node.name in mend and node.put_out_by_slurm(request["slurm_user"])]
        client.update_nodes((node.name for node in hurt if _valid(node)), "State=RESUME")
        missing[:] = {node.name for node in (*hurt, *(node for node in nodes if not node.heard_from))}
        return not missing

    reply: Reply = {}
    if not wait_for(done, min(_POLL, request["patience"])):
        reply["waiting"] = f"{fold_sorted(missing)} to register"
    return {**reply, **snapshot(client, ended=True)}


def _valid(node: NodeStatus) -> bool:
    return node.heard_from and "INVALID_REG" not in node.flags


def _locked(step: Callable[[Request], Reply]) -> Callable[[Request], Reply]:
    def run(request: Request) -> Reply:
        if not request["dry"]:
            Lock().renew(request["run"])
        return step(request)

    return run


STEPS: dict[str, Callable[[Request], Reply]] = {
    "lock": lock,
    "unlock": unlock,
    **{step.__name__: _locked(step) for step in (read, examine, hold, stop, start, verify, release)},
}
