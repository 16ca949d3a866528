"""Which releases can work together, and which would convert a database."""

from __future__ import annotations

from bisect import bisect_left

from .releases import KNOWN, Release

_IRREGULAR = ((17, 11), (18, 8), (19, 5), (20, 2), (20, 11), (21, 8), (22, 5), (23, 2))
_FIRST_PROTOCOL = 32
# The number that each release writes into its database.
_SCHEMAS = {(22, 5): 12, (23, 2): 13, (23, 11): 15, (24, 5): 15}
_NEWEST_SCHEMA = 16


def position(release: Release) -> int:
    """Counts releases. Since 23.11 there is one every six months."""
    if release < (23, 11):
        return bisect_left(_IRREGULAR, release)
    return len(_IRREGULAR) + round(((release.year - 23) * 12 + release.month - 11) / 6)


def window(release: Release) -> int:
    """How many releases older than a daemon its peers may be."""
    return 3 if release >= (24, 11) else 2


def can_talk(daemon: Release, peer: Release) -> bool:
    return 0 <= position(daemon) - position(peer) <= window(daemon)


def protocol(release: Release) -> int:
    return (_FIRST_PROTOCOL + position(release)) << 8


def of_protocol(number: int) -> Release:
    """The known release that is nearest."""
    return min((*map(Release._make, _IRREGULAR), *KNOWN), key=lambda each: abs(protocol(each) - number))


def stops(old: Release, new: Release) -> list[Release]:
    """The fewest releases to stop at on the way."""
    found: list[Release] = []
    while not can_talk(new, old) and (
        within := [each for each in KNOWN if old < each < new and can_talk(each, old)]
    ):
        found.append(old := max(within))
    return found


def would_convert(release: Release, number: int, newest_protocol: int) -> bool:
    """Whether a slurmdbd may be the first of its release to open a database.

    Releases can share a number and still alter tables. So it also counts that only older controllers have
    registered, although then the database may have been converted already.
    """
    expected = _SCHEMAS.get(release, _NEWEST_SCHEMA if release > (24, 5) else 0)
    return number < expected or 0 < newest_protocol < protocol(release)
