"""Taking, renewing and giving up the lock on a controller."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from .._store import history, visits
from .._store.history import Entry
from .._store.lock import Lock, Owner
from .._store.store import Store
from .._store.visits import Visits
from .step import Context, Step

_LONGEST_PAUSE = 60


class Rival(NamedTuple):
    owner: Owner
    seconds_left: int


@dataclass(frozen=True)
class TakeLock(Step["Rival | None"]):
    title, doing, module = "Take the lock", "taking the lock", "_reading_step"

    owner: Owner
    living: Sequence[str]
    """The processes on the owner's machine."""
    overrule: str

    def run(self, context: Context) -> Rival | None:
        if rival := Lock().rival(self.owner, self.living, self.overrule):
            return Rival(rival[0], int(rival[1]) + 1)
        if not context.dry:
            Lock().take(self.owner)
        return None

    def heartbeat(self, reply: Rival | None) -> tuple[RenewLock, float] | None:
        return None if reply else (RenewLock(), min(self.owner.lease / 4, _LONGEST_PAUSE))


@dataclass(frozen=True)
class RenewLock(Step[None]):
    """Every step on a locked host gives a sign of life. This one does nothing else."""

    title, doing, module, reads_only = "Renew the lock", "renewing the lock", "_reading_step", True

    def run(self, context: Context) -> None:
        pass


@dataclass(frozen=True)
class ReleaseLock(Step[None]):
    title, doing, module, needs_lock = "Release the lock", "releasing the lock", "_reading_step", False

    entry: Entry | None = None
    visits: Visits | None = None

    def run(self, context: Context) -> None:
        if (holder := Lock().holder()) and holder[0].run == context.run:
            visits.write(Store(), self.visits)
        Lock().release(context.run)
        if self.entry:
            history.write(Store(), self.entry)
