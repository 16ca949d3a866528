"""What an upgrade would give a host, whichever package manager it has."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from .._host.packages import slurm_version
from .._host.shell import HostError

SQL_SERVER = re.compile(r"(mariadb|mysql)-server")
NO_RESTARTS = {"SYSTEMD_OFFLINE": "1"}
"""systemctl then passes over what a package's script asks it to start or stop."""


class Offer(NamedTuple):
    version: str = ""
    """Slurm's. Empty where that is not from packages."""
    packages: Mapping[str, str] = {}
    """The versions to get, by name."""
    replaced: Sequence[str] = ()
    """The installed packages that going back needs."""


class Manager(Protocol):
    def refresh(self, *, dry: bool) -> None: ...

    def offer(self, to: str, also: Collection[str]) -> Offer:
        """For Slurm `to`, unless that is empty, and for the newest munge and the packages in `also`."""

    def download(self, offer: Offer, folder: Path) -> None: ...

    def save_installed(self, names: Collection[str], folder: Path) -> None: ...

    def unpack(self, folder: Path, tree: Path) -> None: ...

    def files_of(self, names: Collection[str]) -> list[str]: ...

    def await_turn(self) -> None:
        """Return once nothing else is installing packages."""

    def install(self, files: Sequence[Path], *, removing: bool = True) -> None:
        """These very packages, whether they are newer or older. It may be repeated."""

    def lay_out(self, files: Sequence[Path]) -> None:
        """As little of `install` as puts their programs in place."""


def matches(version: str, to: str) -> bool:
    """`to` is a release or a whole version."""
    return f"{version}.".startswith(f"{to}.")


def numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version.rpartition(":")[2])))


def choose(
    to: str, present: Mapping[str, str], offered: Collection[tuple[str, str]]
) -> tuple[str, list[str]]:
    """The packages' newest version that is Slurm `to`, and those of `present` that are to get it."""
    versions = {*present.values(), *(version for _, version in offered)}
    if not (fitting := [each for each in versions if matches(slurm_version(each), to)]):
        others = ", ".join(sorted(set(map(slurm_version, versions)) - {""}))
        raise HostError(f"its repositories offer no Slurm {to}, but only {others}")
    chosen = max(fitting, key=numbers)
    return chosen, sorted({name for name, version in offered if version == chosen != present[name]})
