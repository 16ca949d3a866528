"""What a host remembers: generations of its files, and how far the last change got."""

from __future__ import annotations

import hashlib
import json
import os
import shutil
import time
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from .._host.installation import current as here
from .._host.shell import HostError
from .files import File, fingerprints, private, read_files, replace_file, under
from .formats import Format

STORE_DIR = "/var/lib/slurmwright"
_REMEDY = f"Move {STORE_DIR} aside to start a new history"
STATE, MANIFEST = Format(_REMEDY), Format(_REMEDY)
_RESERVE = "reserve"
_MOST_ALIASES = 100


@dataclass
class State:
    current: int | None = None
    """The generation that was last put in place."""
    replaced: int | None = None
    """The generation before `current`, while a switch is under way."""
    staged: int | None = None
    staged_by: str = ""
    history: list[int] = field(default_factory=list)
    """The generations that have been in force, oldest first."""
    settled: bool = True
    """False from the first step that disturbs the host until the cluster has been verified."""
    owed: list[str] = field(default_factory=list)
    """Services that must restart because a file of theirs was replaced."""
    leaving: list[str] = field(default_factory=list)
    """Files that are no longer wanted, and may not be gone yet."""
    marks: dict[str, Any] = field(default_factory=dict)
    """The daemons' process ids and the ends of their logs at the switch, to tell what came after it."""
    journal: dict[str, Any] = field(default_factory=dict)
    """On controllers, what the change in progress set out to do."""


@dataclass(frozen=True)
class Manifest:
    origin: str
    """install, rollback, edited (changed by hand) or found (there before the first run)."""
    created: str
    files: dict[str, str]
    """Fingerprints by path."""
    meta: dict[str, Any]


class Store:
    def __init__(self, root: Path | None = None) -> None:
        self.root = root or here.root
        self.folder = under(self.root, STORE_DIR)
        self._state_file = self.folder / "state.json"
        self.state = State(**STATE.read(self._state_file)) if self._state_file.exists() else State()

    def save(self) -> None:
        self._create()
        replace_file(self._state_file, private(STATE.dump(asdict(self.state))))

    def place(self, number: int) -> Path:
        return self.folder / "generations" / str(number)

    def manifest(self, number: int) -> Manifest:
        return Manifest(**MANIFEST.read(self.place(number) / "manifest.json"))

    def recorded(self, number: int | None) -> dict[str, str]:
        return {} if number is None else self.manifest(number).files

    def meta(self, number: int | None) -> dict[str, Any]:
        return {} if number is None else self.manifest(number).meta

    def files(self, number: int) -> dict[str, File]:
        found = {}
        for path, fingerprint in self.recorded(number).items():
            digest, mode, owner = fingerprint.split(":")
            found[path] = File(under(self.place(number), path).read_bytes(), int(mode, 8), owner)
            if found[path].digest != digest:
                raise HostError(f"{under(self.place(number), path)} has changed since it was stored")
        return found

    def add(self, files: Mapping[str, File], origin: str, meta: Mapping[str, Any]) -> int:
        """Store a generation. It counts for nothing until the saved state names it."""
        self._create()
        number = max(self._numbers(), default=0) + 1
        for path, file in files.items():
            replace_file(under(self.place(number), path), private(file.content))
        created = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        manifest = Manifest(origin, created, fingerprints(files), dict(meta))
        replace_file(self.place(number) / "manifest.json", private(MANIFEST.dump(asdict(manifest))))
        return number

    def set_aside(self, size: int) -> None:
        """Keep room for the way back, in case the file system fills up during the change."""
        (self.folder / _RESERVE).write_bytes(os.urandom(size))

    def free_room(self) -> None:
        (self.folder / _RESERVE).unlink(missing_ok=True)

    def identity_in_place(self) -> str:
        """That of the generation whose files the host has, or nothing if it has those of none."""
        for number in (self.state.current, self.state.replaced):
            recorded = self.recorded(number)
            if recorded and fingerprints(read_files(self.root, recorded)) == recorded:
                return str(self.meta(number).get("identity", ""))
        return ""

    def on_disk(self, *more: str) -> dict[str, File]:
        """The files that we manage, as they are now, and some more."""
        return read_files(self.root, {*self.recorded(self.state.current), *self.state.leaving, *more})

    def as_asked(self, on_disk: Mapping[str, File]) -> dict[str, str]:
        """Fingerprints. A file that has the site's mode in place of ours counts as what the run asked for."""
        recorded, asked = self.recorded(self.state.current), self.meta(self.state.current).get("asked", {})
        return {
            path: asked.get(path, each) if each == recorded.get(path) else each
            for path, each in fingerprints(on_disk).items()
        }

    def displace(self, files: Mapping[str, File]) -> None:
        """Keep files that are about to be overwritten although no run wrote them, such as a package's."""
        for path, file in files.items():
            replace_file(under(self.folder / "displaced", path), file)

    def displaced(self, paths: Iterable[str]) -> dict[str, File]:
        return read_files(self.folder / "displaced", paths)

    def retire(self, paths: Iterable[str]) -> None:
        """Never put these back."""
        for path in paths:
            place = under(self.folder / "displaced", path)
            place.replace(place.with_name(f"{place.name}.retired"))

    def edited(self, on_disk: Mapping[str, File]) -> list[str]:
        """The managed files whose content is not what a run wrote."""
        known = [self.recorded(self.state.current)]
        if self.state.replaced is not None:
            known.append(self.recorded(self.state.replaced))
        return sorted(
            path
            for path in known[0]
            if all(
                version.get(path, "").partition(":")[0] != (on_disk[path].digest if path in on_disk else "")
                for version in known
            )
        )

    def settle(self, keep: int) -> None:
        """Record the current generation as verified, and forget all but the newest few."""
        self.free_room()
        state = self.state
        if state.current is not None and state.current not in state.history:
            if state.history and self._is_same(state.history[-1], state.current):
                self._succeed(state.history.pop(), state.current)
            state.history.append(state.current)
        self.state = State(current=state.current, history=state.history[-keep:])
        self.save()
        for number in set(self._numbers()) - {state.current, *self.state.history}:
            shutil.rmtree(self.place(number))

    def kept_as(self, number: int | None) -> int | None:
        """The generation that has the files which this one had."""
        history = self.state.history
        if number is None or number in history:
            return number
        return next((each for each in history if number in self.meta(each).get("was", ())), None)

    def _is_same(self, old: int, new: int) -> bool:
        """On a controller, the other hosts' files count too. A key's rotation is one change."""
        if self.meta(new).get("continues"):
            return True
        extras = [self.meta(each).get("bundle", {}).get("extras") for each in (old, new)]
        contents = [sorted(map(repr, (one[:2] for one in each or ()))) for each in extras]
        return self.recorded(old) == self.recorded(new) and (None in extras or contents[0] == contents[1])

    def _succeed(self, old: int, new: int) -> None:
        """The number that a user has seen goes on working."""
        manifest = self.manifest(new)
        manifest.meta["was"] = [*self.meta(old).get("was", ()), old][-_MOST_ALIASES:]
        replace_file(self.place(new) / "manifest.json", private(MANIFEST.dump(asdict(manifest))))

    def _numbers(self) -> list[int]:
        return [int(place.name) for place in self.folder.glob("generations/*") if place.name.isdigit()]

    def _create(self) -> None:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)


def identity(prints: Mapping[str, str], meta: Mapping[str, Any]) -> str:
    """It stands for a generation's files, its services and, on a controller, the other hosts' parts."""
    parts = {key: meta[key] for key in ("services", "bundle") if key in meta}
    return hashlib.sha256(json.dumps([prints, parts], sort_keys=True).encode()).hexdigest()


def staged_by(run: str) -> Store:
    store = Store()
    if store.state.staged is None or store.state.staged_by != run:
        raise HostError("another run has staged its own files here")
    return store
