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

    def too_large(self, place: Place, message: str) -> None:
        fix = "That is past the limit of what is read. Look for a mistyped range."
        self.problem("limit-exceeded", place, message, fix)
        self._count = MAX_NAMES + 1

    def expand(self, text: str, place: Place) -> list[str]:
        if self._count > MAX_NAMES:
            self.failures += 1
            return []
        if "[" in text and self._count + hostlist.weight(text) > MAX_NAMES:
            self.too_large(place, f"The hostlists up to here hold over {MAX_NAMES:,} names.")
            return []
        try:
            names = hostlist.expand(text)
        except hostlist.HostlistTooLarge as error:
            self.too_large(place, f"{error}.")
            return []
        except hostlist.HostlistError as error:
            self.problem("hostlist-invalid", place, f"{error}.", "Write names and ranges like n[1-4,7].")
            return []
        self._count += len(names)
        if self._count > MAX_NAMES:
            self.too_large(place, f"The hostlists up to here hold over {MAX_NAMES:,} names.")
        return names

    def add_nodes(self, unit: Unit, names: list[str]) -> None:
        """Slurm finds a node by its name, by its NodeHostname or, from 24.11, by feature{...}."""
        nodes = unit.nodes = unit.nodes or []
        for name in names:
            if self.conf is None or name in self.conf.nodes:
                nodes.append(name)
            elif name in self._by_hostname:
                nodes.append(self._by_hostname[name])
                unit.aliases[name] = nodes[-1]
            elif name.startswith("feature{") and self.release >= (24, 11) and self._count <= MAX_NAMES:
                found = self.conf.select(Pair("Nodes", name, "", 0)).nodes
                self._count += len(found)
                nodes.extend(found)
                unit.unknown.extend([] if found else [name])
                if self._count > MAX_NAMES:
                    self.too_large(unit.place, f"The hostlists up to here hold over {MAX_NAMES:,} names.")
            else:
                unit.unknown.append(name)
                self._count += UNDEFINED_WEIGHT
                if self._count > MAX_NAMES:
                    self.too_large(
                        unit.place, "The hostlists up to here hold too many names that are no nodes."
                    )
                    return

    @cached_property
    def _by_hostname(self) -> dict[str, str]:
        nodes = self.conf.nodes.values() if self.conf else ()
        return {node.hostname: node.name for node in nodes if "NodeHostname" in node.line.pairs}
