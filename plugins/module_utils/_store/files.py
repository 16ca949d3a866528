"""A host's set of managed files: what it is, how it is told apart, and how it is put in place."""

from __future__ import annotations

import base64
import hashlib
import os
import pwd
import re
import socket
import stat
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._host.auth import MUNGE
from .._host.commands import find_program, run
from .._host.installation import CONFIGLESS_CACHE
from .._host.shell import HostError

HOOKS = "hooks"
"""The folder beside slurm.conf for scripts, which Slurm reads anew each time."""
SERVED = "slurmwright-hooks"
"""The one script that the controller sends to nodes, with the others inside."""
DATABASE_CONF = "slurmdbd.conf"
JWT_KEY = "jwt_hs256.key"
MARIADB_CONF = "90-slurmwright.cnf"
UNIT_DIR = "/etc/systemd/system"
PORTS_FILE = "/etc/slurmwright/ports.json"

_UNIT_FILE = re.compile(rf"{UNIT_DIR}/([^/]+)\.service(\.d/.*)?")
_READ_AT_START = {
    os.path.basename(MUNGE.key): MUNGE.service,
    DATABASE_CONF: "slurmdbd",
    MARIADB_CONF: "mariadb",
}


@dataclass(frozen=True)
class File:
    content: bytes
    mode: int = 0o644
    owner: str = "root"

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.content).hexdigest()

    @property
    def fingerprint(self) -> str:
        return f"{self.digest}:{self.mode:o}:{self.owner}"

    def pack(self) -> dict[str, Any]:
        return {"content": base64.b64encode(self.content).decode(), "mode": self.mode, "owner": self.owner}

    @classmethod
    def unpack(cls, packed: Mapping[str, Any]) -> File:
        return cls(base64.b64decode(packed["content"]), packed["mode"], packed["owner"])


def service_of(path: str) -> str | None:
    """The service that must restart for a change of this file to count."""
    unit = _UNIT_FILE.fullmatch(path)
    return unit[1] if unit else _READ_AT_START.get(os.path.basename(path))


def under(root: Path, path: str) -> Path:
    return root / path.lstrip("/")


def leads_to_fetched(place: str | Path) -> bool:
    """Whether this is a link to a file that a configless host has fetched."""
    return os.path.islink(place) and os.readlink(place).startswith(CONFIGLESS_CACHE)


def destination(root: Path, path: str) -> Path:
    """Where a file is written. A link of the site's, to shared storage say, stays and is written through."""
    place = under(root, path)
    through = place.is_symlink() and place.is_file() and not path.startswith(UNIT_DIR)
    return place.resolve() if through and not leads_to_fetched(place) else place


def fingerprints(files: Mapping[str, File]) -> dict[str, str]:
    return {path: file.fingerprint for path, file in files.items()}


def read_files(root: Path, paths: Iterable[str]) -> dict[str, File]:
    """Those of the paths that exist. A link to what a configless host has fetched is no file of its own."""
    found = {}
    for path in paths:
        place = under(root, path)
        if place.is_file() and not leads_to_fetched(place):
            status = place.stat()
            found[path] = File(place.read_bytes(), stat.S_IMODE(status.st_mode), _user_name(status.st_uid))
    return found


def put_files(root: Path, files: Mapping[str, File], remove: Iterable[str] = ()) -> None:
    """Switch to a set of files: all of them or, if any cannot be written, none.

    Each is first written and flushed beside its place, so that only renames remain. slurm.conf
    goes last, since it is what makes Slurm read the others.
    """
    leaving = list(remove)
    before = read_files(root, [*files, *leaving])
    places = {path: destination(root, path) for path in files}
    made = [folder for place in places.values() for folder in missing_folders(place.parent)]
    ready: dict[str, Path] = {}
    done: list[str] = []
    try:
        for path in sorted(files, key=lambda path: os.path.basename(path) == "slurm.conf"):
            ready[path] = _beside(places[path])
            _write(ready[path], files[path], places[path])
        for path, temporary in ready.items():
            temporary.replace(places[path])
            done.append(path)
        for path in leaving:
            under(root, path).unlink(missing_ok=True)
            done.append(path)
    except OSError as error:
        for touched in done:
            if touched in before:
                replace_file(destination(root, touched), before[touched])
            else:
                under(root, touched).unlink(missing_ok=True)
        raise HostError(f"{path} could not be replaced: {error.strerror}") from None
    finally:
        for temporary in ready.values():
            if temporary.is_file():
                temporary.unlink()
    label([*made, *places.values()])
    for folder in {place.parent for place in places.values()}:
        _flush_folder(folder)


def replace_file(place: Path, file: File) -> None:
    """Replace one file so that a reader, or a crash, sees the old content or the new."""
    made = missing_folders(place.parent)
    _write(_beside(place), file, place)
    _beside(place).replace(place)
    label([*made, place])
    _flush_folder(place.parent)


def missing_folders(folder: Path) -> list[Path]:
    return [each for each in (folder, *folder.parents) if not os.path.exists(each)]


def label(places: Collection[Path]) -> None:
    """Give new files SELinux's label for their names. They have their folder's, which a rename keeps."""
    if places and find_program("restorecon"):  # It does nothing where SELinux is off.
        run(["restorecon", *sorted({str(place.absolute()) for place in places})])


def private(content: bytes) -> File:
    return File(content, 0o600, _user_name(os.geteuid()))


def account(name: str) -> tuple[int, int]:
    if name.isdigit():
        return int(name), -1
    try:
        entry = pwd.getpwnam(name)
    except KeyError:
        raise HostError(f"the account {name} does not exist") from None
    return entry.pw_uid, entry.pw_gid


def _user_name(uid: int) -> str:
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        return str(uid)


def _beside(place: Path) -> Path:
    """Named for the host, since others may share the folder."""
    return place.with_name(f".{place.name}.{socket.gethostname()}.slurmwright")


def _write(place: Path, file: File, replacing: Path) -> None:
    """A file that keeps its owner keeps its group too."""
    uid, gid = account(file.owner)
    if replacing.is_file() and replacing.stat().st_uid == uid:
        gid = replacing.stat().st_gid
    if not place.parent.is_dir():
        place.parent.mkdir(parents=True, exist_ok=True)
        place.parent.chmod(0o755)
    place.unlink(missing_ok=True)
    with open(os.open(place, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as stream:
        stream.write(file.content)
        stream.flush()
        os.fchown(stream.fileno(), uid, gid)
        os.fchmod(stream.fileno(), file.mode)
        os.fsync(stream.fileno())


def _flush_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
