"""The saved state as one file, and putting such a file in the place of a stopped slurmctld's state."""

from __future__ import annotations

import os
import shutil
import tarfile
import time
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from .._host.shell import HostError, attempt
from .._slurm.saved_state import INCOMING, SavedState

_NOT_NEEDED = (".old", ".new", "heartbeat")


def entries(state: SavedState) -> list[Path]:
    """Slurm's own, job_state first. The folder may be /var/spool."""
    owners = {each.stat().st_uid for name in ("job_state", "clustername") for each in state.folder.glob(name)}
    found = []
    for each in state.folder.glob("[!.]*"):
        with suppress(FileNotFoundError):
            own = each.is_file() and each.stat().st_uid in {*owners, os.geteuid()}
            found += [each] if own or each.match("hash.?") else []
    return sorted(found, key=lambda each: (not each.name.startswith("job_state"), each.is_dir(), each.name))


def size(state: SavedState) -> int:
    total = 0
    with state.as_owner():
        for place in (each for entry in entries(state) for each in (entry, *entry.glob("*/*"))):
            with suppress(FileNotFoundError):
                total += place.stat().st_size
    return total


def pack(state: SavedState, stream: BinaryIO) -> None:
    """slurmctld may be running. It writes a job's script before it saves the job, so scripts go last."""
    with state.as_owner(), tarfile.open(fileobj=stream, mode="w:gz", compresslevel=1) as archive:
        # In the midst of a save, a file is there under its second name alone.
        for name in dict.fromkeys(each.name.removesuffix(".old") for each in entries(state)):
            if not name.endswith(_NOT_NEEDED) and not name.startswith("hash."):
                any(_add(archive, state.folder / each, name) for each in (name, f"{name}.old", name))
        for job in state.folder.glob("hash.?/*"):
            with suppress(FileNotFoundError):
                for place in (job, *job.rglob("*")):
                    _add(archive, place, str(place.relative_to(state.folder)))
        if "job_state" not in archive.getnames():
            raise HostError(f"{state.folder} holds no saved state")


def _add(archive: tarfile.TarFile, place: Path, name: str) -> bool:
    with suppress(FileNotFoundError):
        if place.is_dir():
            archive.add(place, name, recursive=False)
        else:
            with place.open("rb") as stream:
                archive.addfile(archive.gettarinfo(arcname=name, fileobj=stream), stream)
        return True
    return False


def unpack(state: SavedState, stream: BinaryIO) -> SavedState:
    """Beside the present state, which counts as missing from now until `put_in_place` has ended."""
    incoming = state.folder / INCOMING
    with state.as_owner(), tarfile.open(fileobj=stream, mode="r:gz") as archive:
        incoming.mkdir(mode=0o700, exist_ok=True)
        shutil.rmtree(folder := incoming / "state", ignore_errors=True)
        for member in archive:
            names = (os.path.normpath(f"/{each}").lstrip("/") for each in (member.name, member.linkname))
            place, original = (folder / name for name in names)
            (place if member.isdir() else place.parent).mkdir(mode=0o700, parents=True, exist_ok=True)
            if member.islnk():  # The tasks of an array share their script.
                os.link(original, place)
            elif member.isfile() and (source := archive.extractfile(member)):
                with open(os.open(place, os.O_WRONLY | os.O_CREAT, member.mode & 0o700), "wb") as file:
                    shutil.copyfileobj(source, file)
    return SavedState(folder, state.user)


def aside_name() -> str:
    return time.strftime("set-aside-%Y%m%dT%H%M%SZ", time.gmtime())


def put_in_place(state: SavedState, incoming: SavedState) -> str:
    """Returns the folder in which the former state now lies, if there was one."""
    aside = state.folder / aside_name()
    state.note_holds({})
    with state.as_owner():
        for each in (former := entries(state)):
            aside.mkdir(mode=0o700, exist_ok=True)
            shutil.rmtree(aside / each.name, ignore_errors=True)
            each.replace(aside / each.name)
        for each in list(incoming.folder.iterdir()):
            each.replace(state.folder / each.name)
        attempt(["sync", "--file-system", str(state.folder)], timeout=600)
        shutil.rmtree(state.folder / INCOMING)
    return str(aside) if former else ""
