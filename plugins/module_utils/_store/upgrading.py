"""What a host remembers of an upgrade, so that any later run can go on with it or go back."""

from __future__ import annotations

import shutil
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from .._host.installation import current as here
from .files import private, replace_file
from .formats import Format
from .store import STORE_DIR

_RECORD = f"{STORE_DIR}/upgrade.json"
_FORMAT = Format("Take it from a backup of this host, or finish the upgrade by hand and remove it")

Phase = Literal["", "fetched", "closed", "replaced", "returning", "opened"]
"""
fetched    Both the new and the old packages lie here. Nothing else has changed.
closed     slurmctld is stopped, and could start only where nobody finds it. The old Slurm is installed.
replaced   The database or the state is copied, and the new Slurm is installed, wholly or in part.
returning  The old Slurm, the database or the state is being put back.
opened     The daemons may have served someone, so those copies are out of date.
"""


@dataclass
class Record:
    phase: Phase = ""
    old: str = ""
    new: str = ""
    old_prefix: str = ""
    new_prefix: str = ""
    daemons: list[str] = field(default_factory=list)
    """Those that ran before."""
    held: list[str] = field(default_factory=list)
    installed: bool = False
    """Whether all of the new Slurm is in place."""
    closed_at: float = 0
    jobs: list[list[str]] = field(default_factory=list)
    """On the primary: the ID, user, state, partition and nodes of each job, just before slurmctld stopped."""
    marks: dict[str, Any] = field(default_factory=dict)
    """Where the daemons' logs ended before they last started."""
    lingering: dict[str, list[str]] = field(default_factory=dict)
    """By version, the jobs that ran here when it was replaced. They keep their slurmstepd."""

    @classmethod
    def read(cls) -> Record:
        place = here.place(_RECORD)
        return cls(**_FORMAT.read(place)) if place.exists() else cls()

    @property
    def under_way(self) -> bool:
        return self.phase not in ("", "fetched")

    def enter(self, phase: Phase) -> None:
        self.phase = phase
        replace_file(here.place(_RECORD), private(_FORMAT.dump(asdict(self))))

    def finish(self) -> None:
        Record(lingering=self.lingering).enter("")
        shutil.rmtree(folder(), ignore_errors=True)


def folder() -> Path:
    """It holds the packages and the database's dump."""
    return here.place(f"{STORE_DIR}/upgrade")
