"""What a run finds on a host besides its facts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple


class UnitFile(NamedTuple):
    user: str
    in_prefix: bool


class RunningDaemon(NamedTuple):
    program: str
    in_prefix: bool = False
    fetches: bool = False
    """Whether it is configless."""
    reads_instead: str | None = None
    """Its slurm.conf, if that is not the one that we manage."""


@dataclass(frozen=True)
class Existing:
    """How the host's daemons are started and what its files say, whoever set them up."""

    units: Mapping[str, UnitFile] = field(default_factory=dict)
    daemons: Mapping[str, RunningDaemon] = field(default_factory=dict)
    key_instead: str | None = None
    """The key's file, if that is not the one that we manage."""
    shared: bool = False
    """Whether the configuration folder is on shared storage."""
    own_jwks: bool = False
    """Whether it has a slurm.jwks that no run wrote."""
    essences: Mapping[str, str] = field(default_factory=dict)
    """Before the first run: a digest of what each configuration file means."""


class BuildRecord(NamedTuple):
    """Which source a prefix was built from, what it needs, and whether all of it has arrived."""

    source: str
    packages: Sequence[str]
    complete: bool


class Holds(NamedTuple):
    free: Sequence[str] = ()
    """Slurm's packages that nothing holds."""
    ours: Sequence[str] = ()
    """Those that a run has held."""


class Pam(NamedTuple):
    files: Mapping[str, str]
    connecting: Sequence[str]
    """The accounts by which this run has come in."""
    has_module: bool


@dataclass(frozen=True)
class Surroundings:
    """About the paths, packages and logins that the inventory names."""

    storage: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    login_tmpdir: str | None = None
    container_plugins: Sequence[str] = ()
    own_options: bool = False
    packages: Mapping[str, str] = field(default_factory=dict)
    platform: str = ""
    compiled_config_dir: str | None = None
    pam: Pam | None = None
    build: BuildRecord | None = None
    existing: Existing = field(default_factory=Existing)
    holds: Holds = field(default_factory=Holds)
