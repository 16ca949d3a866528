"""Giving a host the files, the saved state or the database of a backup, or of the controller before it."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from .._accounting import dumps, sql
from .._accounting.sacctmgr import Sacctmgr
from .._deploy import state_archive
from .._deploy.daemons import Daemon, restart
from .._deploy.state_moves import forget_id
from .._findings import not_none
from .._host import systemd
from .._host.installation import current as here
from .._host.shell import HostError, attempt
from .._slurm.saved_state import SavedState
from .._store.files import File, account, label, put_files, read_files
from .._store.store import Store, staged_by
from .carrying import Parcel
from .database import own_conf
from .staging import make_folder
from .step import Context, Step
from .trying import Place, listens


@dataclass(frozen=True)
class Knock(Step["list[str]"]):
    title, doing = "See whether a former controller still answers", "calling the former controllers"
    module, reads_only = "_backup_step", True

    places: Mapping[str, Place]

    def run(self, context: Context) -> list[str]:
        return [name for name, place in self.places.items() if listens(place)]


@dataclass(frozen=True)
class PutFiles(Step[bool]):
    """What no run would write. Whatever is overwritten is kept among the displaced files."""

    title, doing, module = "Put the site's own files in place", "putting files in place", "_backup_step"

    files: Mapping[str, File] = field(repr=False)
    generations: Mapping[str, File] = field(default_factory=dict, repr=False)
    history: Sequence[int] = ()
    """Like `generations`, for a host that has none of its own."""

    def run(self, context: Context) -> bool:
        store, there = Store(), read_files(here.root, self.files)
        files = {path: _owned(file) for path, file in self.files.items() if there.get(path) != _owned(file)}
        store.save()
        store.displace({path: there[path] for path in files.keys() & there.keys()})
        put_files(store.root, files)
        if begins := bool(self.history) and not store.state.history and store.state.current is None:
            put_files(store.root, self.generations)
            store.state.history = list(self.history)
            store.save()
        return bool(files) or begins

    def changed(self, reply: bool) -> bool:
        return reply


def _owned(file: File) -> File:
    try:
        account(file.owner)
    except HostError:
        return replace(file, owner="root", mode=file.mode & 0o777)
    return file


@dataclass(frozen=True)
class PutState(Step[str]):
    """The reply is where the former state was set aside, if there was one."""

    title, doing = "Put the saved state in place", "putting the saved state in place"
    module, always_changes = "_backup_step", True

    folder: str
    parcel: Parcel | None
    """None if it is there already."""
    next_job: int = 0
    hold: Mapping[str, str] = field(default_factory=dict)
    """By job, the command of scontrol that is to hold it before slurmctld schedules."""
    notes: Mapping[str, Any] = field(default_factory=dict)
    """What a run has closed or fenced off in that state, and is yet to undo."""

    def run(self, context: Context) -> str:
        if systemd.unit("slurmctld").running:
            raise HostError("slurmctld has been started meanwhile")
        if self.notes:
            store = Store()
            store.state.journal.update(self.notes)
            store.save()
        if not self.parcel:
            return ""
        state, place = SavedState(Path(self.folder), here.user), self.parcel.arrived()
        make_folder(state.folder, state.user, 0o700)
        with place.open("rb") as stream:
            incoming = state_archive.unpack(state, stream)
        if self.next_job:
            incoming.set_next_job(self.next_job)
            with state.as_owner():
                forget_id(incoming.folder)
        incoming.note_holds(self.hold)
        aside = state_archive.put_in_place(state, incoming)
        label(list(state.folder.glob("*")))
        place.unlink()
        return aside


@dataclass(frozen=True)
class LoadDatabase(Step["str | None"]):
    """The reply is where the former database was set aside, or None if it has stayed in place."""

    title, doing, module = "Load the database", "loading the database", "_backup_step"

    parcel: Parcel
    contents: dumps.Contents
    forced: bool
    mariadb: bool
    """Whether the SQL server is ours to set up."""

    def run(self, context: Context) -> str | None:
        store, conf, place, aside = staged_by(context.run), not_none(own_conf()), self.parcel.arrived(), ""
        server = sql.Server(conf)
        systemd.systemctl("stop", "slurmdbd", timeout=context.timeout + 90)
        if self.mariadb:
            mariadb = Daemon("mariadb", server.answers_root, store.state.marks, context.timeout)
            if "mariadb" in store.state.owed or not mariadb.running:
                restart(store, mariadb)
            server.make_login()
        # The plan has seen to this, unless the server could not be asked then.
        if (found := dumps.contents(server)) and not self.forced:
            if found.born == self.contents.born:
                place.unlink()
                return None
            if others := set(found.clusters) - set(self.contents.clusters):
                raise HostError(f"the database holds the cluster {min(others)}, which the backup lacks")
        if (tables := server.tables()) and sql.LOADING not in tables:
            aside = str(store.folder / f"{state_archive.aside_name()}.sql.gz")
            dumps.dump(server, Path(aside))
        dumps.load(server, place)
        place.unlink()
        return aside

    def changed(self, reply: str | None) -> bool:
        return reply is not None


@dataclass(frozen=True)
class CloseRunaways(Step["list[str]"]):
    """End the records of jobs that slurmctld does not know. The reply is those that stay open.

    slurmdbd then adds up usage anew from the oldest of them, even where the jobs have been purged since. So
    it is done only if none is from before the backup's queue.
    """

    title, doing, module = "Close the records of jobs that are gone", "closing records", "_backup_step"

    queued: Sequence[str]
    next_job: int

    def run(self, context: Context) -> list[str]:
        argv = ["sacctmgr", "--parsable2", "--noheader", "show", "runawayjobs", "format=ID"]
        jobs, known = re.findall(r"(?m)^\d+$", attempt(argv, stdin="N\n", timeout=600).stdout), {*self.queued}
        if jobs and all(job in known or int(job) >= self.next_job for job in jobs):
            return jobs if Sacctmgr().attempt("show", "runawayjobs").status else []
        return jobs
