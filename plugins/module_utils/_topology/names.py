"""Hostlists of a topology file, expanded within a budget and matched to slurm.conf's nodes."""

from __future__ import annotations

from functools import cached_property

from .._config import hostlist
from .._config.document import Problem
from .._config.releases import Release
from .._config.slurm_conf import UNDEFINED_WEIGHT, SlurmConf
from .._config.syntax import Pair
from .model import YAML_FILE, Place, Unit

MAX_NAMES = 1_000_000
"""Our limit on the names in all of a topology file's hostlists together."""


class Names:
    """Collects what could not be read. Without a slurm.conf, every name is taken for a node."""

    def __init__(
        self, conf: SlurmConf | None, release: Release, yaml: str = YAML_FILE, daemon: str = "slurmctld"
    ) -> None:
        self.yaml = yaml
        """The YAML file that is read, by `daemon`."""
        self.daemon = daemon
        self.conf = conf
        self.release = release
        self.problems: list[Problem] = []
        self.failures = 0
        self._count = 0

    def problem(self, code: str, place: Place, message: str, fix: str, *, harmless: bool = False) -> None:
        self.problems.append(Problem(code, message, fix, place.file or "", place.line))
        self.failures += not harmless

    def yaml_problem(self, kind: str, place: Place, message: str, fix: str) -> None:
        """`kind` is invalid, ignored or unchecked."""
        code = f"{self.yaml.removesuffix('.yaml')}-yaml-{kind}"
        self.problem(code, place, message, fix, harmless=kind == "ignored")

    def refuse(self, place: Place, what: str, fix: str) -> None:
        self.yaml_problem("invalid", place, f"{what}, so {self.daemon} would not start.", fix)

    def too_large(self, place: Place, message: str) -> None:
        fix = "That is past the limit of what is read. Look for a mistyped range."
        self.problem("limit-exceeded", place, message, fix)
        self._count = MAX_NAMES + 1

    def _spend(self, names: int, place: Place) -> bool:
        """Count names before they are made. Past the limit they must not be, which is reported once."""
        if self._count <= MAX_NAMES < self._count + names:
            self.too_large(place, f"The hostlists up to here stand for over {MAX_NAMES:,} names.")
        self._count += names
        self.failures += self._count > MAX_NAMES
        return self._count <= MAX_NAMES

    def expand(self, text: str, place: Place) -> list[str]:
        try:
            return hostlist.expand(text) if self._spend(hostlist.weight(text), place) else []
        except hostlist.HostlistTooLarge as error:
            self.too_large(place, f"{error}.")
        except hostlist.HostlistError as error:
            self.problem("hostlist-invalid", place, f"{error}.", "Write names and ranges like n[1-4,7].")
        return []

    def add_nodes(self, unit: Unit, names: list[str]) -> None:
        """Slurm finds a node by its name, by its NodeHostname or, from 24.11, by feature{...}."""
        nodes = unit.nodes = unit.nodes or []
        for name in names:
            if self.conf is None or name in self.conf.nodes:
                nodes.append(name)
            elif name in self._by_hostname:
                nodes.append(self._by_hostname[name])
                unit.aliases[name] = nodes[-1]
            else:
                by_feature = name.startswith("feature{") and self.release >= (24, 11)
                found = self.conf.select(Pair("Nodes", name, "", 0)).nodes if by_feature else []
                nodes.extend(found)
                unit.unknown.extend([] if found else [name])
                if not self._spend(len(found) or UNDEFINED_WEIGHT, unit.place):
                    return

    @cached_property
    def _by_hostname(self) -> dict[str, str]:
        nodes = self.conf.nodes.values() if self.conf else ()
        return {node.hostname: node.name for node in nodes if "NodeHostname" in node.line.pairs}
