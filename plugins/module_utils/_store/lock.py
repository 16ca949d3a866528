"""The lock on a controller that keeps two runs from interleaving."""

from __future__ import annotations

import fcntl
import os
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from .._host.installation import current as here
from .._host.shell import HostError
from .files import private, replace_file, under
from .formats import Format
from .store import STORE_DIR

LOCK_FILE = f"{STORE_DIR}/lock.json"
_STEPS_DIR = "/run/slurmwright"
FORMAT = Format("Remove it, if no run is at work")


class LockLost(HostError):
    """The run may change nothing more."""


@dataclass(frozen=True)
class Owner:
    run: str
    who: str
    machine: str
    """Names the control node's boot, PID namespace and user, within which `process` means something."""
    process: str
    lease: int
    """Seconds without a sign of life after which the lock is stale."""


class Lock:
    def __init__(self, root: Path | None = None) -> None:
        self._place = under(root or here.root, LOCK_FILE)

    def holder(self) -> tuple[Owner, float] | None:
        """Who holds the lock, and the seconds that its lease has left."""
        with suppress(FileNotFoundError):
            renewed = self._place.stat().st_mtime
            owner = Owner(**FORMAT.read(self._place)["owner"])
            return owner, renewed + owner.lease - time.time()
        return None

    def rival(self, owner: Owner, living: Collection[str], overrule: str = "") -> tuple[Owner, float] | None:
        """The holder, unless it is stale or overruled. `living` are the processes on `owner`'s machine."""
        held = self.holder()
        if held is None or held[1] <= 0 or held[0].run in (owner.run, overrule):
            return None
        died = bool(owner.machine) and held[0].machine == owner.machine and held[0].process not in living
        return None if died else held

    def take(self, owner: Owner) -> None:
        self._place.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        replace_file(self._place, private(FORMAT.dump({"owner": asdict(owner)})))

    def renew(self, run: str) -> None:
        """Give a sign of life, or stop a run whose lock has passed to another."""
        held = self.holder()
        if held is None or held[0].run != run:
            raise LockLost(f"this run has lost its lock{f' to {held[0].who}' if held else ''}")
        os.utime(self._place)

    def release(self, run: str) -> None:
        held = self.holder()
        if held and held[0].run == run:
            self._place.unlink()
            with suppress(OSError):
                self._place.parent.rmdir()  # On a host that the run has left as it was.


@contextmanager
def alone() -> Iterator[None]:
    """Wait for any other step on this host, such as one that a killed run left behind, to end."""
    folder = here.place(_STEPS_DIR)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
