"""Putting a host's staged files in force, and recording that they stand."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from .._deploy import configless, daemons
from .._deploy.daemons import Daemon, restart
from .._findings import not_none
from .._host import systemd
from .._host.auth import MUNGE, SLURM_KEY, SLURM_KEYS
from .._host.installation import current as here
from .._host.services import DAEMONS
from .._host.shell import HostError, wait_for
from .._store.files import File, put_files, read_files, replace_file, service_of
from .._store.store import Store, staged_by
from .step import Context, Step

if TYPE_CHECKING:
    from .._canary.canary import Canary, Faults


@dataclass(frozen=True)
class Switch(Step[bool]):
    """Also restarts what must not wait for the controller. Replies whether the change is recorded."""

    title, doing, always_changes = "Switch to the staged files", "switching to the new files", True

    remove: Sequence[str]
    logs: Mapping[str, str]
    early: bool
    """Whether slurmd restarts now, while slurmctld is stopped."""
    undo: bool
    configless: bool
    reshaped: bool = False
    """Whether the node loses cores or GRES. The controller would drain it if slurmd had the files first."""
    keep: int = 0
    """If given, as for Settle, a host that has nothing more to do records the change at once."""

    def run(self, context: Context) -> bool:
        from .._deploy import ports

        store = staged_by(context.run)
        state = store.state
        wanted = store.meta(state.staged)["services"]
        ended = set(store.meta(state.current).get("services", ())) - set(wanted)
        if self.undo:  # What ran before we came runs on without us.
            ended -= set(store.meta(state.current).get("found", ()))
        self._replace_files(store)
        ports.open_wanted()
        for name in {"slurmctld", "slurmdbd"} & self.logs.keys():
            _make_log(self.logs[name])

        if state.owed:
            systemd.systemctl("daemon-reload")
        if ended:
            systemd.systemctl("disable", "--now", *sorted(ended))
        if disabled := [name for name, unit in systemd.units(wanted).items() if not unit.enabled]:
            systemd.systemctl("enable", *disabled)
        munge = _daemon(store, MUNGE.service, context)
        if MUNGE.service in wanted and (MUNGE.service in state.owed or not munge.running):
            restart(store, munge)
        if "slurmd" in wanted and not self.configless and not state.marks["awaited"]:
            slurmd = _daemon(store, "slurmd", context)
            if self.early or ("slurmd" in state.owed and slurmd.running and not self.reshaped):
                restart(store, slurmd)
        if not self.keep or state.owed or state.leaving or state.marks["awaited"] or ports.unwanted():
            return False
        store.settle(self.keep)
        return True

    def _is_slurmds(self, path: str) -> bool:
        """A configless slurmd has what the controller sends it where another gets a copy from us."""
        return self.configless and "/conf-cache/" in path

    def _replace_files(self, store: Store) -> None:
        from .._deploy import found

        state = store.state
        files = store.files(not_none(state.staged))
        on_disk = store.on_disk(*files, *self.remove)
        changing = {path: file for path, file in files.items() if on_disk.get(path) != file}
        leaving = {path for path in on_disk.keys() - files.keys() if not self._is_slurmds(path)}
        # What we overwrote comes back. But except in an undo, the plan counts on Slurm's own files going.
        displaced = store.displaced(leaving - set(self.remove))
        returning = {
            path: file
            for path, file in displaced.items()
            if self.undo or not path.startswith(f"{here.config_dir}/")
        }
        store.retire(displaced.keys() - returning.keys())

        rewritten = [
            path
            for path, file in changing.items()
            if path not in on_disk or on_disk[path].content != file.content
        ]
        state.owed = sorted({*state.owed, *filter(None, map(service_of, [*rewritten, *leaving]))})
        state.leaving = sorted(leaving - returning.keys())
        state.marks = daemons.mark(self.logs)
        theirs = set()
        if "slurmctld" not in store.meta(state.staged)["services"]:
            theirs = found.left_to_controller(store.root, {*changing, *returning, *state.leaving})
        state.marks["awaited"], state.leaving = (
            sorted(theirs & changing.keys()),
            sorted({*state.leaving} - theirs),
        )
        state.settled, state.replaced, state.current = False, state.current, state.staged
        store.save()
        # Daemons run their old scripts until they have reloaded. And one that is yet to go configless will be
        # told to reread its local files once more. A key that stayed would be used.
        lingering = {
            path
            for path in state.leaving
            if on_disk[path].mode & 0o100 or (self.configless and path.startswith(f"{here.config_dir}/"))
        } - {f"{here.config_dir}/{name}" for name in (SLURM_KEY, SLURM_KEYS)}
        writing = {path: file for path, file in {**changing, **returning}.items() if path not in theirs}
        put_files(store.root, writing, set(state.leaving) - lingering)
        state.replaced = None
        store.save()


@dataclass(frozen=True)
class Reload(Step["Faults"]):
    """Sees to it that the host's own daemon runs, answers and has loaded the new files."""

    title, doing, always_changes = "Load the files on the nodes", "loading the new files", True

    restart: bool = False
    reload: bool = False
    requested: bool = False
    """Whether the controller has told the nodes to reload."""
    reexecutes: bool = False
    fetch: Mapping[str, str] = field(default_factory=dict)
    """Digests by name of what a configless host is to have fetched."""
    canary: Canary | None = None
    logs: Mapping[str, str] | None = None
    """For a host that has no change under way: where its daemons write theirs."""

    def run(self, context: Context) -> Faults:
        store = staged_by(context.run) if self.logs is None else Store()
        state, services = store.state, store.meta(store.state.current).get("services", ["slurmd"])
        if self.logs is not None:
            state.marks = daemons.mark(self.logs)
        _await_files(store, context.timeout)
        for name in (name for name in DAEMONS.keys() & services if DAEMONS[name].fetches):
            daemon = _daemon(store, name, context)
            # Beside munge, sackd only fetches files.
            loads = name == "slurmd" or MUNGE.service not in services
            if name in state.owed or not daemon.running or (self.restart and not _restarted(store, name)):
                restart(store, daemon)
            # The controller pushes its files on a reconfigure. A daemon that missed that asks when it starts.
            if not wait_for(self._has_fetched, 10 if self.requested else 0):
                restart(store, daemon)
            elif loads and self.reload and not _restarted(store, name):
                told = self.requested and (name == "slurmd" or bool(self.fetch))
                daemon.reload(reexecutes=self.reexecutes, requested=told)
            if not wait_for(self._has_fetched, 5):
                raise daemon.failure("has not fetched the new files from the controller")
        if "slurmrestd" in services:
            daemon = _daemon(store, "slurmrestd", context)  # It reads slurm.conf only when it starts.
            if daemon.name in state.owed or not daemon.running or self.restart or self.reload:
                restart(store, daemon)
        if self.fetch:
            configless.remove_local_files([path for path in state.leaving if not os.access(path, os.X_OK)])
        return self.canary.after_switch(context.timeout) if self.canary else {}

    def _has_fetched(self) -> bool:
        return not self.fetch or self.fetch.items() <= configless.fetched().items()


@dataclass(frozen=True)
class Launch(Step["Faults"]):
    """For a host that is known to have loaded the files."""

    title, doing = "Run a canary", "running a canary"

    canary: Canary
    fetch: Mapping[str, str]

    def run(self, context: Context) -> Faults:
        if not wait_for(lambda: self.fetch.items() <= configless.fetched().items() or not self.fetch, 5):
            raise HostError("slurmd has begun anew, but not with the files that the controller has")
        return self.canary.after_switch(context.timeout)


@dataclass(frozen=True)
class Settle(Step["int | None"]):
    """The cluster is verified, or was never disturbed. The reply is the generation in force."""

    title, doing = "Record the change", "recording the change"

    keep: int

    def run(self, context: Context) -> int | None:
        from .._deploy import ports

        store = staged_by(context.run)
        put_files(store.root, {}, read_files(store.root, store.state.leaving))
        _await_files(store, context.timeout)
        ports.close_unwanted()
        store.settle(self.keep)
        return store.state.current


def _daemon(store: Store, name: str, context: Context) -> Daemon:
    return Daemon(name, daemons.PROBES[name], store.state.marks, context.timeout)


def _restarted(store: Store, name: str) -> bool:
    return name in store.state.marks.get("restarted", ())


def _make_log(path: str) -> None:
    """For a daemon that runs as SlurmUser, in a folder that a package has given to another account."""
    if path.startswith("/") and "%" not in path and not os.path.lexists(path):
        replace_file(Path(path), File(b"", 0o600, here.user))


def _await_files(store: Store, seconds: float) -> None:
    """Those that the controller writes for a host that may only read them. NFS shows them after a while."""
    awaited, recorded = store.state.marks.get("awaited", ()), store.recorded(store.state.current)

    def stale() -> list[str]:
        seen = read_files(store.root, awaited)
        return [
            path for path in awaited if path not in seen or not recorded[path].startswith(seen[path].digest)
        ]

    if not wait_for(lambda: not stale(), seconds):
        raise HostError(f"{stale()[0]} is read-only here, and is not the file that the controller writes")
