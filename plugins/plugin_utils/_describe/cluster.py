"""A cluster as its inventory gives it: hosts, their roles and typed variables."""

from __future__ import annotations

import posixpath
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...module_utils._accounting.records import Found, Wanted
from ...module_utils._config.writer import RenderError, did_you_mean
from ...module_utils._host.installation import CONFIG_DIR
from ...module_utils._host.surroundings import Surroundings
from ...module_utils._reservations.declaring import Declared

CONTROLLER, COMPUTE, LOGIN, DATABASE = ROLES = (
    "slurm_controller",
    "slurm_compute",
    "slurm_login",
    "slurm_database",
)
RETIRED = "slurm_retired"
"""Its hosts are in no cluster, whatever other groups they are in."""


@dataclass
class Host:
    name: str
    groups: tuple[str, ...]
    variables: Mapping[str, Any]
    """Every variable of host scope, with its default where it is not set."""
    facts: Mapping[str, Any] = field(default_factory=dict)
    survey: Surroundings = field(default=Surroundings())

    @property
    def installed(self) -> Mapping[str, Any]:
        """The fact slurm_installed, which is empty for a host that was not measured."""
        return self.facts.get("slurm_installed") or {}

    @property
    def network(self) -> Mapping[str, Any]:
        """The fact slurm_address, which is empty for a host that was not measured."""
        return self.facts.get("slurm_address") or {}


def installed_versions(hosts: Iterable[Host], fact: str = "version") -> list[str]:
    return list(dict.fromkeys(str(host.installed[fact]) for host in hosts if host.installed.get(fact)))


@dataclass(eq=False, repr=False)
class Database:
    """A slurmdbd, and the inventory's clusters that use it."""

    host: Host | None
    """None if it is someone else's."""
    home: Cluster
    """The cluster of that host, whose variables describe it."""
    clusters: list[Cluster] = field(default_factory=list)
    # A run fills in the rest, from what it finds there.
    address: str = ""
    os_family: str = ""
    password: str | None = None
    new_password: str | None = None
    """A login that is yet to be made gets this password."""
    left_alone: bool = False
    """The host runs a slurmdbd that the inventory does not describe."""

    @property
    def declared_address(self) -> str:
        typed = self.host.variables["slurm_node"] if self.host else {}
        return next((str(value or "") for key, value in typed.items() if key.lower() == "nodeaddr"), "")

    def when_new(self) -> Found:
        parameters = self.home.typed("Parameters", "slurm_dbd_conf") or ""
        return Found.new(keeps_case="preservecaseuser" in parameters.lower())

    def is_called(self, name: str) -> bool:
        own = (self.host.name if self.host else "", self.declared_address)
        short = "" if name.replace(".", "").isdigit() else name.partition(".")[0]
        return name in own or (bool(short) and short.lower() == own[0].partition(".")[0].lower())


@dataclass
class Cluster:
    name: str
    hosts: dict[str, Host]
    variables: Mapping[str, Any]
    """Every variable of cluster scope, with its default where it is not set."""
    groups: Mapping[str, list[str]]
    """Each group of the inventory, with those of its hosts that are in this cluster."""
    database: Database | None = None
    declared: Wanted = field(default_factory=Wanted)
    """What it wants of that database."""
    reservations: Declared = field(default_factory=dict)
    jwt_key: bytes = field(default=b"", repr=False)
    """The one that a run has found or made."""
    stays_federated: bool = False
    """A run has found it in a federation that it is not told to leave."""
    enforces_limits: bool = False
    """The files that a run has found do."""
    sends_scripts: bool | None = None
    """Whether prologs and epilogs travel inside one script that Slurm sends. None: as slurm_visit says."""
    upgrading: bool = False
    """Whether each host is to use the prefix that it has, which may not be slurm_prefix yet."""
    retired: Sequence[str] = ()
    """The inventory's retired hosts, of whichever cluster."""
    inventory: Mapping[str, Collection[str]] = field(default_factory=dict)
    """The hosts of each cluster in the inventory."""
    _nesting: dict[tuple[str, str], bool] = field(default_factory=dict)

    @property
    def prefix(self) -> str:
        """Empty where Slurm comes from packages."""
        if given := self.variables.get("slurm_prefix"):
            return str(posixpath.normpath(given))
        return "/opt/slurm" if self.variables.get("slurm_source_tarball") else ""

    @property
    def config_dir(self) -> str:
        return self._known_config_dir() or CONFIG_DIR

    @property
    def auth(self) -> str:
        return str(self.variables.get("slurm_auth") or "munge").lower().removeprefix("auth/")

    @property
    def slurm_user(self) -> str:
        typed = {key.lower(): value for key, value in self.variables["slurm_conf"].items()}
        return str(
            typed.get("slurmuser", "slurm" if self.variables.get("slurm_defaults", True) else None) or "root"
        )

    def typed(self, key: str, variable: str = "slurm_conf") -> str | None:
        """A key's value before it is checked: None if it is not given, and empty if it is null."""
        given = (value for name, value in self.variables[variable].items() if name.lower() == key.lower())
        return next(("" if value is None else str(value).strip() for value in given), None)

    def folder_of(self, program: str) -> str:
        """Where the hosts have one of Slurm's commands, or will have it."""
        if self.prefix:
            return f"{self.prefix}/bin"
        facts = (host.installed.get("programs", {}) for host in self.hosts.values())
        return next((posixpath.dirname(each[program]) for each in facts if program in each), "/usr/bin")

    def installation(self) -> dict[str, str]:
        """What each request tells a host about where Slurm lies."""
        told = {"prefix": self.prefix, "config_dir": self._known_config_dir(), "user": self.slurm_user}
        told["auth"] = self.auth
        return {**told, "upgrading": "yes"} if self.upgrading else told

    def _known_config_dir(self) -> str:
        if given := self.variables.get("slurm_config_dir"):
            return str(posixpath.normpath(given))
        if self.variables.get("slurm_source_tarball") or not self.prefix:
            return CONFIG_DIR
        return next(filter(None, (host.survey.compiled_config_dir for host in self.hosts.values())), "")

    def inside(self, inner: str, outer: str) -> bool:
        """Whether one group's hosts are some, but not all, of another's."""
        if (inner, outer) not in self._nesting:
            self._nesting[inner, outer] = set(self.groups[inner]) < set(self.groups[outer])
        return self._nesting[inner, outer]

    def role(self, group: str) -> list[str]:
        return self.groups.get(group, [])

    def members(self, group: object, path: str) -> list[str]:
        """The hosts of a group that the user has named."""
        if str(group) not in self.groups:
            fix = did_you_mean(group, self.groups, "Add the group, or remove this entry.")
            raise RenderError(path, f"The inventory has no group {group}.", fix)
        return self.groups[str(group)]
