"""A backup on the control node: a folder with two hosts' files, the saved state, the dump and a manifest."""

from __future__ import annotations

import os
import posixpath
import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

from ...module_utils._accounting.dumps import Contents
from ...module_utils._host.shell import HostError
from ...module_utils._steps.carrying import Parcel
from ...module_utils._steps.copying import Queued
from ...module_utils._store.files import File, under
from ...module_utils._store.formats import Format

STATE, DUMP = "state.tar.gz", "database.sql.gz"
OF_CONTROLLER, OF_DATABASE = "controller", "database"
_MANIFEST, _SUMS, _UNFINISHED = "manifest.json", "SHA256SUMS", ".unfinished-"
_REMEDY = "Name the folder of a whole backup"
FORMAT = Format(_REMEDY)


@dataclass
class Backup:
    """All but `folder` is the manifest, and so part of the stored format."""

    folder: Path
    cluster: str
    version: str
    """slurmctld's."""
    config_dir: str
    accounts: Mapping[str, Any]
    config: dict[str, str]
    """The configuration as Slurm reads it: texts by name."""
    began: int = 0
    saved: int = 0
    """When slurmctld wrote the state. Like `began`, by the controller's clock."""
    next_job: int = 0
    queue: list[Queued] = field(default_factory=list)
    state_size: int = 0
    database: Contents | None = None
    database_version: str = ""
    database_size: int = 0
    database_files: Mapping[str, str] = field(default_factory=dict, repr=False)
    """slurmdbd.conf and what it includes."""
    files: dict[str, dict[str, tuple[int, str]]] = field(default_factory=dict)
    """For each host's folder, modes and owners by path."""
    parcels: dict[str, Parcel] = field(default_factory=dict)

    def add(self, part: str, files: Mapping[str, File]) -> None:
        for given, file in files.items():
            path = posixpath.normpath(f"/{given.lstrip('/')}")
            _write(under(self.folder / part, path), file.content)
            self.files.setdefault(part, {})[path] = file.mode, file.owner

    def files_of(self, part: str) -> dict[str, File]:
        listed = self.files.get(part, {}).items()
        return {path: File(under(self.folder / part, path).read_bytes(), *rest) for path, rest in listed}

    def finish(self) -> Path:
        """Give the folder its name, once all that it holds is on the disk."""
        manifest = {name: value for name, value in asdict(self).items() if name != "folder"}
        _write(self.folder / _MANIFEST, FORMAT.dump(manifest))
        _write(self.folder / _SUMS, b"".join(map(self._sum, self._names())))
        name = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(self.began))
        places = (self.folder.with_name(f"{name}-{number}" if number > 1 else name) for number in count(1))
        self.folder = self.folder.rename(next(each for each in places if not each.exists()))
        return self.folder

    @classmethod
    def read(cls, folder: Path) -> Backup:
        """Raises HostError unless every byte is as it was written."""
        if folder.name.startswith(_UNFINISHED) or not (folder / _MANIFEST).exists():
            inside = sorted(each.parent.name for each in folder.glob(f"[!.]*/{_MANIFEST}"))
            fix = f"Name one of those in it, such as {folder / inside[-1]}" if inside else _REMEDY
            raise HostError(f"{folder} is no backup, or an unfinished one. {fix}")
        data = FORMAT.read(folder / _MANIFEST)
        try:
            backup = cls(folder, **data)
            backup.queue = [Queued(*each) for each in backup.queue]
            backup.parcels = {name: Parcel(*each) for name, each in backup.parcels.items()}
            backup.database = backup.database and Contents(*backup.database)
            sums = b"\n" + (folder / _SUMS).read_bytes()
            damaged = next((name for name in backup._names() if b"\n" + backup._sum(name) not in sums), "")
        except OSError as error:
            raise HostError(f"{error.filename} cannot be read: {error.strerror}. {_REMEDY}") from None
        except (TypeError, AttributeError):
            damaged = _MANIFEST
        if damaged:
            raise HostError(f"{folder / damaged} does not have the checksum that {_SUMS} gives. {_REMEDY}")
        return backup

    def _names(self) -> list[str]:
        return [_MANIFEST, *self.parcels, *(part + path for part, own in self.files.items() for path in own)]

    def _sum(self, name: str) -> bytes:
        return os.fsencode(f"{Parcel.of(self.folder / name).digest}  {name}\n")


@dataclass
class Recovery:
    """What a restore takes from a backup, and how far it has got."""

    backup: Backup
    rebuilt: bool = False
    """Whether no controller knows the cluster, so that the backup says what was deployed."""
    state: bool = False
    sets_aside: bool = False
    next_job: int = 0
    killed: list[str] = field(default_factory=list)
    """The running jobs that the backup does not know to have started."""
    hold: dict[str, str] = field(default_factory=dict)
    """The jobs that would run a second time, each with scontrol's command against that."""
    forgotten: int = 0
    untold: list[str] = field(default_factory=list)
    """The hosts that cannot tell which jobs have run."""
    database: bool = False
    forced: bool = False
    unasked: bool = False
    """Whether the SQL server could not be asked what it has."""
    records_aside: int | None = None
    """If a database is to be replaced, how many jobs have ended in it since the backup."""
    begun: list[str] = field(default_factory=list)
    """The hosts that have been given something."""
    notes: list[str] = field(default_factory=list)

    @property
    def acts(self) -> list[str]:
        parts = {"the files": self.rebuilt, "the saved state": self.state, "the database": self.database}
        return [name for name, restored in parts.items() if restored]


@contextmanager
def unfinished(parent: Path, run: str) -> Iterator[Path]:
    """A folder that is gone afterwards, unless it has been renamed. It takes the cluster's lock."""
    for each in parent.glob(f"{_UNFINISHED}*"):
        shutil.rmtree(each)
    _make_folder(folder := parent / f"{_UNFINISHED}{run}")
    if not (parent / ".gitignore").exists():  # It often lies beside the inventory.
        _write(parent / ".gitignore", b"*\n")
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _make_folder(folder: Path) -> None:
    for each in reversed((folder, *folder.parents)):
        if not each.is_dir():
            each.mkdir(mode=0o700)


def _write(place: Path, content: bytes) -> None:
    _make_folder(place.parent)
    with open(os.open(place, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as stream:
        stream.write(content)
        stream.flush()
        os.fsync(stream.fileno())
