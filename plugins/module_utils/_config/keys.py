"""What each key of each Slurm file is called, what it holds and which releases read it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from enum import Enum
from functools import cache
from typing import NamedTuple

from .key_table import PLUGIN_SECTIONS, SECTIONS
from .releases import KNOWN, RELEASES, Release, parse

GLOBAL = "global"
"""The record of keys that start a line."""

FILES = tuple(dict.fromkeys(file for file, _ in SECTIONS))
PLUGIN_FILES = tuple(dict.fromkeys(file for file, _ in PLUGIN_SECTIONS))
ALL_FILES = (*FILES, *PLUGIN_FILES)
ALL_SECTIONS = {**SECTIONS, **PLUGIN_SECTIONS}


class Kind(Enum):
    """What a value means, which decides how it is written and compared."""

    INTEGER = "integer"
    SWITCH = "switch"
    """An integer that is 0 or 1."""
    FLOAT = "float"
    BOOLEAN = "boolean"
    TIME = "time"
    """A time limit, in which a bare number is minutes."""
    LIST = "list"
    """A comma list whose order means nothing."""
    SEQUENCE = "sequence"
    """A comma list whose order counts."""
    HOSTLIST = "hostlist"
    ENUM = "enum"
    """One of a few words, in any letter case."""
    TEXT = "text"
    RECORD = "record"
    """Starts a line of further keys, as NodeName does."""


class Standing(Enum):
    OK = "new"
    DEFUNCT = "defunct"
    """Read, logged as defunct and ignored."""
    FATAL = "fatal"
    """Known, but only to refuse it."""
    UNKNOWN = "gone"


_ALIASES = {
    ("slurm.conf", GLOBAL, "AcctGatherInfinibandType"): "AcctGatherInterconnectType",
    ("slurm.conf", GLOBAL, "CryptoType"): "CredType",
    ("slurm.conf", GLOBAL, "SbcastParameters"): "BcastParameters",
    ("slurm.conf", "NodeName", "Feature"): "Features",
    ("slurm.conf", "NodeName", "Procs"): "CPUs",
    ("slurm.conf", "PartitionName", "Shared"): "OverSubscribe",
    **{("gres.conf", record, "Files"): "File" for record in ("Name", "NodeName")},
    **{("gres.conf", record, "Link"): "Links" for record in ("Name", "NodeName")},
}
_REPEATABLE_FROM = {
    **dict.fromkeys(("SlurmctldHost", "MutuallyExclusive", "SrunArgs"), RELEASES[0]),
    **dict.fromkeys(("Prolog", "Epilog", "PrologSlurmctld", "EpilogSlurmctld"), Release(24, 5)),
}
_SECRETS = frozenset(
    (
        "AccountingStoragePass",
        "JobCompPass",
        "StoragePass",
        "ProfileInfluxDBPass",
        "EnergyIPMIPassword",
        "EnergyIPMIk_g",
    )
)
_ENUMS_WITH_YES_AND_NO = frozenset(("EnforcePartLimits", "OverSubscribe", "Shared"))


class Key(NamedTuple):
    file: str
    record: str
    name: str
    """Slurm's own spelling."""
    kind: Kind
    storage: str
    """What Slurm's parser reads: string, boolean, float, uint16, uint32 or uint64."""
    history: tuple[tuple[Release, Standing], ...]
    """Each change of its standing, the earliest first."""

    def standing(self, release: Release) -> Standing:
        for since, standing in reversed(self.history):
            if release >= since:
                return standing
        return Standing.UNKNOWN if self.history and self.history[0][1] is Standing.OK else Standing.OK

    @property
    def releases(self) -> list[Release]:
        """The releases in which it works."""
        return [release for release in KNOWN if self.standing(release) is Standing.OK]

    @property
    def canonical(self) -> str:
        """The current name: CPUs for Procs, and for most keys their own."""
        return _ALIASES.get((self.file, self.record, self.name), self.name)

    def repeatable(self, release: Release = RELEASES[-1]) -> bool:
        """Whether several lines of it add up. Otherwise the last one wins."""
        since = _REPEATABLE_FROM.get(self.name)
        return self.kind is Kind.RECORD or (since is not None and release >= since)

    @property
    def bits(self) -> int | None:
        """The width of a number that Slurm's parser checks, for `values.integer`."""
        return int(self.storage[4:]) if self.storage.startswith("uint") else None

    @property
    def booleans(self) -> tuple[str, str] | None:
        """How it spells false and true, so `booleans[flag]`; None if it takes neither."""
        if self.kind is Kind.SWITCH:
            return "0", "1"
        if self.kind is Kind.BOOLEAN or self.name in _ENUMS_WITH_YES_AND_NO:
            return "NO", "YES"
        return None

    @property
    def secret(self) -> bool:
        return self.name in _SECRETS


@cache
def section(file: str, record: str = GLOBAL) -> Mapping[str, Key]:
    """The keys of one kind of line in any release, by lower-case name. `record` is in Slurm's spelling."""
    rows = map(str.split, ALL_SECTIONS.get((file, record), "").strip().splitlines())
    return {
        name.lower(): Key(file, record, name, Kind(kind), storage, tuple(map(_change, history)))
        for name, kind, storage, *history in rows
    }


def _change(text: str) -> tuple[Release, Standing]:
    standing, _, release = text.partition(":")
    return parse(release), Standing(standing)


def lookup(file: str, record: str, key: str) -> Key | None:
    """The key of that name in any letter case, such as `lookup("slurm.conf", "NodeName", "cpus")`."""
    return section(file, record).get(key.lower())


def homes(key: str) -> list[Key]:
    """Every place in any file where a key of this name may stand."""
    return [found for file, record in ALL_SECTIONS if (found := lookup(file, record, key))]


@cache
def names(file: str, record: str, release: Release | None = None) -> tuple[str, ...]:
    """The keys of one kind of line that work in a release, or that any release knows."""
    return tuple(
        key.name for key in section(file, record).values() if release is None or release in key.releases
    )


def closest(word: str, choices: Iterable[str], cutoff: float = 0.7) -> str | None:
    """Did you mean: the choice most like a word, ignoring letter case, if any is near."""
    spellings = {choice.lower(): choice for choice in choices}
    typed = word[:100].lower()
    # Comparing is slow, and a choice can't be near if it has too few of the word's letters.
    near = [
        each for each in spellings if 2 * sum(map(each.__contains__, typed)) >= cutoff * len(each + typed)
    ]
    if not near:
        return None
    from difflib import get_close_matches  # Only mistakes pay for this import.

    matches = get_close_matches(typed, near, n=1, cutoff=cutoff)
    return spellings[matches[0]] if matches else None
