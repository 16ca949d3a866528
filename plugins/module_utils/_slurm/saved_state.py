"""StateSaveLocation: whether it holds a state, whether slurmctld can write there, and a copy of it."""

from __future__ import annotations

import os
import pwd
import re
import struct
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from .._config.slurm_conf import SlurmConf
from .._host.shell import wait_for

_FILES = ("job_state", "node_state", "part_state", "resv_state", "last_config_lite")
"""Not the triggers, which would run programs, nor the cluster's name, its database's cache or federation."""
_BETWEEN_SAVES = 7
"""slurmctld saves at once when something changes, or up to six seconds after it last did."""
_SPARE_BYTES = 256 * 1024
INCOMING = ".slurmwright-incoming"
"""While this folder is there, the state around it is being replaced, and counts as missing."""
_HOLDS = ".slurmwright-holds"
_MAGIC = b"\0\0\0\x11PROTOCOL_VERSION\0"
_HEADER = struct.Struct(f">{len(_MAGIC)}sHQI")
"""That of job_state, alike from 22.05 to 26.05."""


class Header(NamedTuple):
    saved: int
    next_job: int


@dataclass(frozen=True)
class SavedState:
    folder: Path
    user: str

    @classmethod
    def of(cls, conf: SlurmConf) -> SavedState:
        return cls(Path(conf.get("StateSaveLocation", "/var/spool")), conf.get("SlurmUser", "root"))

    def age(self) -> float | None:
        """Seconds since slurmctld last saved here. None if it never has."""
        with self.as_owner():
            saved = 0 if os.path.exists(self.folder / INCOMING) else self._last_saved("clustername")
        return max(time.time() - saved, 0) if saved else None

    def header(self) -> Header | None:
        """None if there is no whole state."""
        with self.as_owner():
            for name in () if os.path.exists(self.folder / INCOMING) else ("job_state", "job_state.old"):
                with suppress(OSError, struct.error), (self.folder / name).open("rb") as stream:
                    magic, _, *rest = _HEADER.unpack(stream.read(_HEADER.size))
                    return Header(*rest) if magic == _MAGIC else None
        return None

    def cluster(self) -> str:
        with self.as_owner(), suppress(OSError):
            return (self.folder / "clustername").read_text(errors="replace").strip().partition("|")[0]
        return ""

    def holds(self) -> dict[str, str]:
        """The jobs that must be held before slurmctld schedules on this state, with scontrol's command."""
        with self.as_owner(), suppress(OSError):
            return dict(re.findall(r"(\d+) (uhold|requeuehold)", (self.folder / _HOLDS).read_text()))
        return {}

    def note_holds(self, holds: Mapping[str, str]) -> None:
        with self.as_owner():
            (self.folder / _HOLDS).unlink(missing_ok=True)
            if holds:
                (self.folder / _HOLDS).write_text("".join(f"{job} {how}\n" for job, how in holds.items()))

    def set_next_job(self, number: int) -> None:
        """Unlike FirstJobId, this outlasts every later slurm.conf. slurmctld must not be running."""
        with self.as_owner(), (self.folder / "job_state").open("r+b") as stream:
            *start, _ = _HEADER.unpack(stream.read(_HEADER.size))
            stream.seek(0)
            stream.write(_HEADER.pack(*start, number))

    def trouble(self) -> str:
        """Why slurmctld could not save here. It writes each file anew before it drops the old one."""
        with self.as_owner():
            try:
                needed = sum(each.st_size for each in self._statuses()) + _SPARE_BYTES
                space = os.statvfs(self.folder)
                free = (space.f_bavail if os.geteuid() else space.f_bfree) * space.f_frsize
                if space.f_blocks and free < needed:
                    return f"{self.folder} has {free // 1024} KiB free, and saving takes {needed // 1024}"
                with tempfile.TemporaryFile(dir=self.folder, buffering=0) as probe:
                    probe.write(b"\0")
                    os.fsync(probe.fileno())
            except OSError as error:
                return f"{self.user} cannot write to {self.folder}: {error.strerror}"
        return ""

    def await_save(self, since: float) -> None:
        """Return once whatever had happened by `since` is saved."""
        with self.as_owner():
            due = min(self._last_saved(), since) + _BETWEEN_SAVES
            wait_for(lambda: self._last_saved() > since, due - time.time(), longest_pause=0.2)
            wait_for(lambda: not any(self.folder.glob("*_state.new")) and self._is_quiet(), 5)

    def copy(self) -> dict[str, bytes | None]:
        """Files and folders by relative path. Of a job's own folder only its existence matters."""
        found: dict[str, bytes | None] = {}
        with self.as_owner():
            for name in _FILES:
                # In the midst of a save, a file is there under its second name alone.
                for each in (f"{name}.old", name):
                    with suppress(FileNotFoundError):
                        found[name] = (self.folder / each).read_bytes()
            # slurmctld writes the second as it reads its files, but saves the partitions only minutes later.
            with suppress(FileNotFoundError):
                saved, loaded = ((self.folder / each).stat() for each in ("part_state", "last_config_lite"))
                if saved.st_mtime < loaded.st_mtime:
                    found.pop("part_state", None)
            for bucket in self.folder.glob("hash.?"):
                found[bucket.name] = None
                found.update((f"{bucket.name}/{each}", None) for each in os.listdir(bucket))
        return found

    def forget_partitions(self) -> None:
        """With ReconfigFlags=KeepPartInfo, Slurm would take these over the ones in its files."""
        with self.as_owner():
            for name in ("part_state.old", "part_state"):
                (self.folder / name).unlink(missing_ok=True)

    def _is_quiet(self) -> bool:
        return abs(time.time() - self._last_saved()) > 0.05

    def _last_saved(self, *more: str) -> float:
        return max((each.st_mtime for each in self._statuses(*more)), default=0)

    def _statuses(self, *more: str) -> Iterator[os.stat_result]:
        for name in (*_FILES[:-1], "trigger_state", *more):
            with suppress(OSError):
                yield (self.folder / name).stat()

    @contextmanager
    def as_owner(self) -> Iterator[None]:
        """Root may be nobody on NFS, and may write where SlurmUser's quota or the free space is used up."""
        uid, gid, groups = os.geteuid(), os.getegid(), os.getgroups()
        try:
            with suppress(KeyError, OSError):
                entry = pwd.getpwuid(int(self.user)) if self.user.isdigit() else pwd.getpwnam(self.user)
                os.setgroups(os.getgrouplist(entry.pw_name, entry.pw_gid))
                os.setegid(entry.pw_gid)
                os.seteuid(entry.pw_uid)
            yield
        finally:
            os.seteuid(uid)
            os.setegid(gid)
            if os.getgroups() != groups:
                os.setgroups(groups)
