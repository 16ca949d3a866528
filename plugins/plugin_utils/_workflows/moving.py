"""What a change takes besides if slurmctld goes to another host: its files and its saved state go along."""

from __future__ import annotations

import tempfile

from ...module_utils._steps.carrying import Discard, Fetch, Send
from ...module_utils._steps.copying import CopyFiles, LookAtState, PackState
from ...module_utils._steps.restoring import PutFiles, PutState
from .._engine.flow import Flow, ask
from .._plan import recovery
from .._run import surveying
from .._run.run import Ending, Run
from .asking import Stopped, context_of, on
from .opening import take_lock


def find_former_controllers(run: Run, playbook_pid: int) -> Flow[None]:
    """Where none of the inventory's controllers runs, they hold the lock and know what is deployed."""
    status = {host: run.status[host] for host in run.reached}
    running = {host for host, own in status.items() if "slurmctld" in own.running}
    if run.mode != "rollback" and running.isdisjoint(run.controllers):
        former = (host for host, own in status.items() if own.controller or host in running)
        run.former = [host for host in former if host not in run.controllers]
        if run.former:
            yield from take_lock(run, playbook_pid, run.former)


def move_files(run: Run) -> Flow[None]:
    if (source := run.deployed.source) in run.former:
        files = (yield from on(run, source, CopyFiles(_former_folder(run)))).files
        for host in (host for host in run.controllers if host in run.taking_part):
            theirs = recovery.site_files(run, host, files, run.status[source].files)
            yield from on(run, host, PutFiles(theirs))


def move_state(run: Run) -> Flow[None]:
    """While no slurmctld runs. A restore takes it back, since the new one may have started jobs."""
    change, old, new = run.change, run.deployed.source, run.controllers[0]
    if old not in run.former:  # Or the new one has its files from an interrupted run, and so the state too.
        return
    if not change.restoring:
        yield from _carry(run, old, _former_folder(run), new)
        change.moved = True
    elif change.moved:
        ending, run.ending = run.ending, Ending.CONTROLLER_STUCK
        if new not in run.taking_part:  # It may still be running.
            raise Stopped
        yield from _carry(run, new, surveying.typed_path(run.cluster, "StateSaveLocation"), old)
        run.ending = ending


def _former_folder(run: Run) -> str:
    return run.deployed.confs[0].get("StateSaveLocation", "/var/spool")


def _carry(run: Run, giver: str, folder: str, taker: str) -> Flow[None]:
    destination, parcel = run.target.conf.get("StateSaveLocation", "/var/spool"), None
    seen = yield from on(run, giver, LookAtState(folder))
    there = yield from on(run, taker, LookAtState(destination))
    try:
        if seen.header and (seen.header, seen.size) != (there.header, there.size):  # Or they share it.
            parcel = (yield from on(run, giver, PackState(folder, running=False))).parcel
            with tempfile.TemporaryDirectory(prefix="slurmwright-") as temporary:
                yield from on(run, giver, Fetch(parcel, f"{temporary}/state"))
                yield from on(run, taker, Send(f"{temporary}/state", parcel.name))
        yield from on(run, taker, PutState(destination, parcel, notes=seen.notes))
    except Stopped:
        yield from discard(run, giver, taker)
        raise


def discard(run: Run, *hosts: str) -> Flow[None]:
    yield from ask(dict.fromkeys(filter(None, hosts), Discard()), context_of(run), in_turn=True)
