"""Carrying a large file between a host and the control node, piece by piece.

Under `become`, Ansible's fetch reads a file into memory whole, and its copy leaves one in the login's home.
"""

from __future__ import annotations

import os
import shutil
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from .._host.installation import current as here
from .._host.shell import HostError
from .._host.sizes import digest_of
from .._store.files import File, replace_file
from .._store.store import STORE_DIR
from .step import Context, Step

TRANSIT = f"{STORE_DIR}/carried"
_CLEANER = "/etc/tmpfiles.d/slurmwright-carried.conf"
_PIECE = 8 * 2**20


class Parcel(NamedTuple):
    name: str
    """That of its file in TRANSIT."""
    size: int
    digest: str

    @classmethod
    def of(cls, place: Path) -> Parcel:
        return cls(place.name, place.stat().st_size, digest_of(place))

    def arrived(self) -> Path:
        place = in_transit(self.name)
        if Parcel.of(place) != self:
            raise HostError(f"{place} was damaged on its way")
        return place


def in_transit(name: str) -> Path:
    """systemd removes what a killed run leaves there."""
    replace_file(here.place(_CLEANER), File(f"e {TRANSIT} - - - 12h\n".encode()))
    for folder in (STORE_DIR, TRANSIT):
        here.place(folder).mkdir(mode=0o700, parents=True, exist_ok=True)
    return here.place(TRANSIT) / name


def _piece(place: Path, offset: int) -> bytes:
    with place.open("rb") as stream:
        stream.seek(offset)
        return stream.read(_PIECE)


def _put(place: Path, offset: int, piece: bytes) -> None:
    with open(os.open(place, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as stream:
        stream.seek(offset)
        stream.write(piece)
        stream.truncate()
        os.fsync(stream.fileno())


@dataclass(frozen=True)
class Fetch(Step[bytes]):
    """The host keeps no copy."""

    title, doing = "Bring it to the control node", "fetching a file"
    module, secret = "_backup_step", True

    parcel: Parcel
    destination: str
    offset: int = 0

    def run(self, context: Context) -> bytes:
        piece = _piece(place := in_transit(self.parcel.name), self.offset)
        if self.offset + len(piece) >= self.parcel.size:
            place.unlink()
        return piece

    def following(self, reply: bytes) -> Fetch | None:
        _put(place := Path(self.destination), self.offset, reply)
        if reply and self.offset + len(reply) < self.parcel.size:
            return replace(self, offset=self.offset + len(reply))
        if Parcel.of(place).digest != self.parcel.digest:
            raise OSError(f"{place} was damaged on its way")
        return None


@dataclass(frozen=True)
class Send(Step[None]):
    title, doing = "Bring it to the host", "sending a file"
    module, secret = "_backup_step", True

    source: str
    name: str
    offset: int = 0
    piece: bytes = field(default=b"", repr=False)

    def run(self, context: Context) -> None:
        _put(in_transit(self.name), self.offset, self.piece)

    def following(self, reply: None) -> Send | None:
        offset = self.offset + len(self.piece)
        piece = _piece(Path(self.source), offset)
        return replace(self, offset=offset, piece=piece) if piece else None


@dataclass(frozen=True)
class Discard(Step[None]):
    title, doing, module = "Remove what was on its way", "removing copies", "_backup_step"

    def run(self, context: Context) -> None:
        with suppress(FileNotFoundError):
            shutil.rmtree(here.place(TRANSIT))
