"""Looking at a cluster's saved state and database, and copying them and its files while the daemons run."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from .._accounting import dumps
from .._accounting.sql import Server
from .._config.document import load
from .._config.folder import read_folder
from .._deploy import state_archive
from .._deploy.clients import working_client
from .._host.auth import MUNGE
from .._host.installation import current as here
from .._host.shell import HostError
from .._host.sizes import room
from .._slurm.live import Client
from .._slurm.saved_state import Header, SavedState
from .._store.files import DATABASE_CONF, File, read_files
from .._store.store import STORE_DIR, Store
from .carrying import TRANSIT, Parcel, in_transit
from .step import Context, Step

LARGEST_FILE = 16 * 2**20
"""Of those in the configuration folder that Slurm does not read and we do not manage."""


class StateSeen(NamedTuple):
    header: Header | None
    cluster: str
    size: int
    room: int
    room_in_transit: int
    notes: Mapping[str, Any]
    """What a run has closed or fenced off, and is yet to undo."""


@dataclass(frozen=True)
class LookAtState(Step[StateSeen]):
    title, doing = "Look at the saved state", "looking at the saved state"
    module, reads_only = "_backup_step", True

    folder: str

    def run(self, context: Context) -> StateSeen:
        state = SavedState(Path(self.folder), here.user)
        rooms = room(state.folder), room(here.place(TRANSIT))
        notes = {key: each for key, each in Store().state.journal.items() if key in ("held", "kept")}
        return StateSeen(state.header(), state.cluster(), state_archive.size(state), *rooms, notes)


@dataclass(frozen=True)
class DatabaseSeen:
    room_in_transit: int
    room: int | None
    """Where a server on this host has its tables."""
    trouble: str = ""
    """Why the server could not be asked."""
    size: int = 0
    contents: dumps.Contents | None = None
    since: dumps.Activity = field(default_factory=dumps.Activity)


@dataclass(frozen=True)
class LookAtDatabase(Step[DatabaseSeen]):
    title, doing = "Look at the database", "looking at the database"
    module, reads_only = "_backup_step", True

    files: Mapping[str, str] = field(repr=False)
    """slurmdbd.conf and what it includes."""
    cluster: str = ""
    """The one whose jobs after the time `since` are to be told of."""
    since: int = 0
    jobs: Sequence[str] = ()

    def run(self, context: Context) -> DatabaseSeen:
        free, server = room(here.place(TRANSIT)), Server(load(self.files, DATABASE_CONF))
        local = server.host in ("localhost", "127.0.0.1", "::1")
        try:
            data = room(Path(server.ask("SELECT @@datadir").strip())) if local else None
            contents, activity = dumps.contents(server), dumps.Activity()
            if contents and self.cluster in contents.clusters:
                activity = dumps.activity(server, self.cluster, self.since, self.jobs)
            return DatabaseSeen(free, data, "", dumps.size(server), contents, activity)
        except HostError as error:
            return DatabaseSeen(free, room(here.place("/var/lib/mysql")) if local else None, str(error))


class Copied(NamedTuple):
    files: Mapping[str, File]
    too_large: Sequence[str]


@dataclass(frozen=True)
class CopyFiles(Step[Copied]):
    """The configuration folder, what that includes, the files that we manage, the key and the generations."""

    title, doing = "Copy the configuration and the keys", "copying the files"
    module, reads_only, secret = "_backup_step", True, True

    state_folder: str

    def run(self, context: Context) -> Copied:
        store, folder = Store(), here.config_dir
        paths = {MUNGE.key, f"{STORE_DIR}/state.json", *store.on_disk(), *_below(f"{STORE_DIR}/generations")}
        with suppress(FileNotFoundError):
            paths.update(os.path.join(folder, name) for name in read_folder(here.place(folder)))
        others = {path for path in _below(folder) if not path.startswith(f"{self.state_folder}/")} - paths
        large = {path for path in others if here.place(path).stat().st_size > LARGEST_FILE}
        return Copied(read_files(here.root, paths | others - large), sorted(large))


def _below(folder: str) -> list[str]:
    place = here.place(folder)
    return [f"{folder}/{each.relative_to(place)}" for each in place.rglob("*") if each.is_file()]


class Queued(NamedTuple):
    id: str
    user: str
    state: str
    nodes: str
    script: bool
    """Whether it has a batch script of its own to run."""
    array: bool


class Packed(NamedTuple):
    parcel: Parcel
    header: Header
    began: int
    queue: Sequence[Queued]
    """The jobs that the state holds, none further on than it is there."""


@dataclass(frozen=True)
class PackState(Step[Packed]):
    title, doing, module = "Copy the saved state", "copying the saved state", "_backup_step"

    folder: str
    running: bool

    def run(self, context: Context) -> Packed:
        state, began = SavedState(Path(self.folder), here.user), int(time.time())
        client = working_client(Store()) if self.running else None
        before = _queue(client)
        if client:
            if trouble := state.trouble():
                raise HostError(f"the saved state is out of date, since {trouble}")
            state.await_save(time.time())
        if not (header := state.header()):
            raise HostError(f"{state.folder}/job_state is not a state of slurmctld's that we can read")
        place = in_transit("state.tar.gz")
        with place.open("wb") as stream:
            state_archive.pack(state, stream)
        late = {name: job._replace(state="UNKNOWN") for name, job in _queue(client).items()}
        return Packed(Parcel.of(place), header, began, list({**late, **before}.values()))


def _queue(client: Client | None) -> dict[str, Queued]:
    names = ("JobID", "UserName", "State", "NodeList", "BatchFlag", "HetJobOffset", "ArrayTaskID")
    rows = (list(row.values()) for row in (client.queue(names) if client else ()))
    return {
        job: Queued(job, user, state, nodes, batch != "0" and offset in ("", "0"), bool(tasks))
        for job, user, state, nodes, batch, offset, tasks in rows
    }


@dataclass(frozen=True)
class DumpDatabase(Step[Parcel]):
    title, doing, module = "Dump the database", "dumping the database", "_backup_step"

    files: Mapping[str, str] = field(repr=False)

    def run(self, context: Context) -> Parcel:
        dumps.dump(Server(load(self.files, DATABASE_CONF)), place := in_transit("database.sql.gz"))
        return Parcel.of(place)
