"""Stopping slurmctld, and having it load new files, with its state intact and what operators did kept."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from .._config import slurm_conf
from .._config.folder import read_folder
from .._host import systemd
from .._host.installation import current as here
from .._host.shell import HostError, wait_for
from .._slurm import configured
from .._slurm.live import NO_SCHEDULING, Client
from .._slurm.saved_state import SavedState
from .._store.files import put_files, read_files
from .._store.store import Store
from . import daemons
from .controller_reads import answering_client
from .daemons import Daemon
from .keeping import Keep, Keeper, saving_if_possible
from .node_steps import Reply, Request, restart, staged_store
from .state_moves import carry_state, forget_id, forget_usage


def keeper(store: Store, request: Request) -> Keeper:
    note = store.state.journal.setdefault("kept", {})
    return Keeper(Keep(**request["keep"]), note, saving_if_possible(store.save))


def stop(request: Request) -> Reply:
    store = Store()
    running = systemd.unit("slurmctld").running
    fenced = running and _get_ready(store, request)
    _stop(request)
    if fenced:
        keeper(store, request).note["fenced"] = True
        saving_if_possible(store.save)()
    if request["state"]:  # Now, in case the host reboots on the new files and starts slurmctld by itself.
        _carry_state(request)
    return {}


def start(request: Request) -> Reply:
    """Have slurmctld run on the new files, by the gentlest means that the plan allows."""
    reviving = request["how"] == "revive"
    store, client = Store() if reviving else staged_store(request), Client()

    def answers() -> bool:
        up = client.controllers_up()
        return any(up) if reviving else up[request["position"] : request["position"] + 1] == [True]

    marks = daemons.mark({}) if reviving else store.state.marks
    daemon = Daemon("slurmctld", answers, marks, request["timeout"])
    running = daemon.running
    if (
        running
        and request["how"] in ("nothing", "revive")
        and (reviving or "slurmctld" not in store.state.owed)
    ):
        daemon.wait_until_ready()
        reply: Reply = {"reconfigured": False}
    elif reviving:
        _require_state(request)
        daemon.restart()
        reply = {"reconfigured": False}
    else:
        protected = (running or request["elsewhere"]) and _get_ready(store, request)
        reply = _load(store, daemon, request, protected)
    if request["keep"] and (request["how"] != "nothing" or not running or keeper(store, request).note):
        for name in request["keep"]["forced"]:
            store.state.journal.get("held", {}).pop(name, None)
        keeper(store, request).reinstate(client)
    return reply


def _get_ready(store: Store, request: Request) -> bool:
    """Whether a controller answers, and now keeps closed partitions from scheduling whatever it loads."""
    if not request["keep"] or not (client := answering_client(store)):
        return False
    if request["must_save"]:
        settings = client.settings()
        state = SavedState(Path(settings["StateSaveLocation"]), settings["SlurmUser"].partition("(")[0])
        if trouble := state.trouble():
            raise HostError(f"slurmctld would lose whatever it has not saved, and it cannot save: {trouble}")
    keeper(store, request).protect(client)
    return True


def _load(store: Store, daemon: Daemon, request: Request, protected: bool) -> Reply:
    client, hung = Client(), False
    if request["forget_id_in"] and request["how"] != "nothing":
        forget_id(Path(request["forget_id_in"]))
        if request["forget_usage"]:
            _stop(request)  # It saves as it ends.
            forget_usage(Path(request["forget_id_in"]))
    if request["how"] == "reconfigure" and "slurmctld" not in store.state.owed and daemon.running:
        hung = not _reconfigure(client, daemon, request)
        if not hung:
            daemon.wait_until_ready()
            if not still_old(client, request["expected"]):
                return {"reconfigured": True}

    stale = not hung and request["how"] == "reconfigure" and daemon.running
    if request["state"] or request["forget_partitions"]:
        _stop(request)
    if not daemon.running:
        _prepare_state(request)
    own = keeper(store, request) if request["keep"] else None
    if own and not own.note.pop("fenced", False) and not protected and own.would_open:
        own.note.setdefault("closed", dict(request["keep"]["closed"]))
        with _not_scheduling():
            restart(store, daemon)
            own.protect(client)
        client.scontrol("reconfigure", timeout=request["timeout"])
        pushed = True
    else:
        restart(store, daemon)
        # Cloud and dynamic nodes get new files only by a reconfigure; a start does not push them.
        pushed = request["push"] and client.answers("reconfigure")
    daemon.wait_until_ready()
    configured.mend(client, request["expected"])
    return {"reconfigured": pushed or stale, "hung": hung, "stale": stale}


def still_old(client: Client, expected: configured.Values) -> bool:
    """Whether slurmctld has kept values that only a restart replaces. GRES follow when the nodes register."""
    return any(each.key != "Gres" for each in configured.mend(client, expected))


def _prepare_state(request: Request) -> None:
    if request["state"]:
        _carry_state(request)
    _require_state(request)
    if request["forget_partitions"]:
        _state().forget_partitions()


def _carry_state(request: Request) -> None:
    old, new, name = request["state"]
    carry_state(Path(old), Path(new), name)
    if request.get("forget_id_in"):
        forget_id(Path(new))


def _require_state(request: Request) -> None:
    """The plan has seen to this, but the host may have rebooted since."""
    if request["needs_state"] and (state := _state()).age() is None:
        raise HostError(f"{state.folder} holds no saved state, so slurmctld would kill every job. Mount it")


def _state() -> SavedState:
    return SavedState.of(slurm_conf.read(read_folder(here.config_dir)))


def _stop(request: Request) -> None:
    systemd.systemctl("stop", "slurmctld", timeout=request["timeout"] + 90)


@contextmanager
def _not_scheduling() -> Iterator[None]:
    """A slurmctld that starts meanwhile starts no job until its next reconfigure."""
    root = Path("/")
    kept = read_files(root, [here.slurm_conf])
    line = f"\nSchedulerParameters={NO_SCHEDULING},defer\n".encode()
    put_files(root, {path: replace(file, content=file.content + line) for path, file in kept.items()})
    try:
        yield
    finally:
        put_files(root, kept)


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
