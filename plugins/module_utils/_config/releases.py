"""The Slurm releases that we know, and which of them stands in for any other."""

from __future__ import annotations

import re
from typing import NamedTuple


class Release(NamedTuple):
    """A major release. It orders by date, also against a plain tuple: `release >= (23, 11)`."""

    year: int
    month: int

    def __str__(self) -> str:
        return f"{self.year}.{self.month:02}"


RELEASES = (
    Release(22, 5),
    Release(23, 2),
    Release(23, 11),
    Release(24, 5),
    Release(24, 11),
    Release(25, 5),
    Release(25, 11),
    Release(26, 5),
)
NEWEST = RELEASES[-1]
COMING = (Release(26, 11),)
"""Known from the source that is published so far, and never run. They may still gain keys."""
KNOWN = (*RELEASES, *COMING)

_VERSION = re.compile(r"(?:slurm[a-z-]*[ -]|v)?([0-9]{2})[.-](0?[2-9]|01|1[12])(?:[.\-+~][\w.\-+~]*)?", re.I)


def parse(version: str | float) -> Release:
    """The release of a version such as "24.11.5" or "slurm-wlm 24.11.5", known to us or not."""
    match = _VERSION.fullmatch(f"{version:.2f}" if isinstance(version, float) else str(version).strip())
    if not match:
        raise ValueError(f"{version!r} is not a Slurm version; write one like '24.11' or '24.11.5'")
    return Release(int(match[1]), int(match[2]))


def resolve(version: str | float) -> tuple[Release, bool]:
    """The nearest known release, and whether it is the very one asked for and has been released."""
    asked = parse(version)
    nearest = min(KNOWN, key=lambda known: abs((known.year - asked.year) * 12 + known.month - asked.month))
    return nearest, asked in RELEASES
