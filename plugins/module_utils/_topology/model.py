"""A topology as plain values, the same whether it came from a file, an inventory or a fabric."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from .._config.releases import Release

CONF_FILE = "topology.conf"
YAML_FILE = "topology.yaml"
YAML_SINCE = Release(25, 5)
DEFAULT_NAME = "default"
"""What Slurm calls the one topology of topology.conf."""
MAX_UNITS = 20_000
"""Our limit on the switches, blocks or rings of one topology."""


class Form(NamedTuple):
    """One of Slurm's topology plugins."""

    name: str
    unit: str
    units: str
    record: str
    """The key that starts its lines in topology.conf, if it has any."""
    since: Release


TREE = Form("tree", "switch", "switches", "SwitchName", Release(22, 5))
BLOCK = Form("block", "block", "blocks", "BlockName", Release(23, 11))
RING = Form("ring", "ring", "rings", "RingName", Release(26, 5))
TORUS = Form("torus3d", "torus", "toruses", "", Release(26, 5))
FLAT = Form("flat", "", "", "", YAML_SINCE)
FORMS = {form.name: form for form in (TREE, BLOCK, RING, TORUS, FLAT)}
CONF_FORMS = (TREE, BLOCK, RING)


class Place(NamedTuple):
    file: str | None = None
    line: int | None = None


@dataclass
class Unit:
    """A switch, block, ring or torus. None stands for a key that is absent, which is not an empty list."""

    name: str
    nodes: list[str] | None = None
    children: list[str] | None = None
    link_speed: int | None = None
    place: Place = field(default=Place(), compare=False)
    unknown: list[str] = field(default_factory=list, compare=False)
    """Names in its node list that slurm.conf does not define. They are not in `nodes`."""
    aliases: dict[str, str] = field(default_factory=dict, compare=False)
    """Nodes that it names by NodeHostname, by that name."""
    geometry: str = ""
    """A torus's dimensions, regions and placements, as text that is equal where they are."""

    @property
    def is_leaf(self) -> bool:
        """Slurm ignores the children of a switch that has nodes."""
        return self.nodes is not None or self.children is None


@dataclass
class Topology:
    form: Form
    units: list[Unit] = field(default_factory=list)
    """In the file's order, with duplicates."""
    block_sizes: list[int] | None = None
    name: str = DEFAULT_NAME
    default: bool = False
    options: dict[str, bool] = field(default_factory=dict)
    place: Place = field(default=Place(), compare=False)
    last_line: int | None = field(default=None, compare=False)
    """Where it ends, in a file that may hold several."""
    sizes_place: Place = field(default=Place(), compare=False)
    complete: bool = field(default=True, compare=False)
    """False if part of it could not be read, so that what seems to be missing may not be."""

    def by_name(self) -> dict[str, Unit]:
        """Of a name defined twice, the first."""
        found: dict[str, Unit] = {}
        for unit in self.units:
            found.setdefault(unit.name, unit)
        return found

    def homes(self) -> dict[str, list[str]]:
        """The units that hold each node directly."""
        found: dict[str, list[str]] = {}
        for unit in self.units:
            for node in dict.fromkeys(unit.nodes or ()):
                found.setdefault(node, []).append(unit.name)
        return found


def default_of(topologies: list[Topology]) -> Topology | None:
    """The topology of partitions that name none: the first that is marked so, or else the first."""
    return next((each for each in topologies if each.default), topologies[0] if topologies else None)


def first_tree(topologies: list[Topology]) -> Topology | None:
    """The tree to compare with a fabric: the default topology if that is one, or else the first."""
    return default_of([each for each in topologies if each.form is TREE])
