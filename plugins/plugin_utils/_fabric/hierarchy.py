"""From cables, which have no direction, to a tree of switches."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ...module_utils._config.hostlist import natural_key
from ...module_utils._topology.model import TREE, Topology, Unit
from ...module_utils._topology.tree import Tree
from .._topology.data import children_first
from .cabling import Cabling


class Hierarchy(NamedTuple):
    topology: Topology
    homes: dict[str, list[str]]
    """Each node's leaf, or leaves, in the topology."""
    added: dict[str, str]
    """Switches that exist only in the topology, each with the reason."""


def derive(cabling: Cabling, *, all_rails: bool = False) -> Hierarchy:
    """Switches with nodes are the leaves, and every other is as high as it is far from the nearest leaf."""
    population = Counter(leaf for node in cabling.adapters for leaf in cabling.leaves_of(node))
    uplinks = {name for name in population if _is_above_leaves(name, population, cabling)}
    levels = _levels(population.keys() - uplinks, cabling)
    units = {
        name: Unit(
            name, children=[each for each in cabling.neighbours[name] if levels[each] == level - 1] or None
        )
        for name, level in levels.items()
    }
    added: dict[str, str] = {}
    homes = {}
    order = _rail_order(cabling)
    for node in sorted(cabling.adapters, key=natural_key):
        leaves = sorted(cabling.leaves_of(node), key=lambda leaf: (leaf in uplinks, order[leaf]))
        homes[node] = [_leaf_on(leaf, units, added) for leaf in (leaves if all_rails else leaves[:1])]
        for leaf in homes[node]:
            nodes = units[leaf].nodes = units[leaf].nodes or []
            nodes.append(node)
    _prune(units)
    _join_linked_parts(units, cabling, added)
    return Hierarchy(children_first(Topology(TREE, list(units.values()))), homes, added)


def _is_above_leaves(name: str, population: Mapping[str, int], cabling: Cabling) -> bool:
    """Whether a switch with nodes is a spine all the same: it links several switches that each have more."""
    populated = [population[each] for each in cabling.neighbours[name] if each in population]
    return len(populated) > 1 and min(populated) > population[name]


def _levels(leaves: set[str], cabling: Cabling) -> dict[str, int]:
    levels = dict.fromkeys(leaves, 0)
    queue = list(levels)
    for name in queue:
        for neighbour in cabling.neighbours[name]:
            if neighbour not in levels:
                levels[neighbour] = levels[name] + 1
                queue.append(neighbour)
    return levels


def _rail_order(cabling: Cabling) -> dict[str, int]:
    """Leaves ranked by the device that most of their nodes use, so that like nodes choose the same rail."""
    devices: dict[str, Counter[str]] = {}
    for adapters in cabling.adapters.values():
        for adapter in adapters:
            devices.setdefault(adapter.switch, Counter()).update([adapter.device] if adapter.device else [])

    def rank(leaf: str) -> tuple[object, ...]:
        used = devices[leaf]
        usual = min(used, key=lambda device: (-used[device], natural_key(device)), default="")
        return not usual, natural_key(usual), natural_key(leaf)

    return {leaf: index for index, leaf in enumerate(sorted(devices, key=rank))}


def _leaf_on(name: str, units: dict[str, Unit], added: dict[str, str]) -> str:
    """Slurm allows no nodes on a switch with children, so those get a leaf of their own below it."""
    children = units[name].children
    if not children:
        return name
    leaf = f"{name}-nodes"
    if leaf not in units:
        units[leaf] = Unit(leaf)
        children.append(leaf)
        added[leaf] = f"{name} has both nodes and switches below it, which Slurm does not allow"
    return leaf


def _prune(units: dict[str, Unit]) -> None:
    """Drop switches with no node below them, and top ones that reach no more than one of their children does.

    A leaf with only storage on it is such a one: seen from the nodes, it lies above the spines.
    """
    tree = Tree(Topology(TREE, list(units.values())))
    for name in reversed(tree.levels):
        on_top = not any(parent in units for parent in tree.parents[name])
        reach = tree.reach(name)
        if not reach or (on_top and any(tree.reach(child) == reach for child in tree.children[name])):
            del units[name]
    for unit in units.values():
        unit.children = (
            sorted((each for each in unit.children or () if each in units), key=natural_key) or None
        )


def _join_linked_parts(units: dict[str, Unit], cabling: Cabling, added: dict[str, str]) -> None:
    """Where cables join switches side by side, as in a mesh, no real switch is above them all."""
    tree = Tree(Topology(TREE, list(units.values())))
    roots = set(tree.roots)
    for part in _parts(cabling):
        tops = sorted(part & roots, key=natural_key)
        everything = 0
        for top in tops:
            everything |= tree.reach(top)
        if tops and everything not in map(tree.reach, tops):
            name = f"{tops[0]}-linked"
            units[name] = Unit(name, children=tops)
            added[name] = "its children are cabled together, but no real switch is above them all"


def _parts(cabling: Cabling) -> Iterator[set[str]]:
    seen: set[str] = set()
    for name in cabling.neighbours:
        if name not in seen:
            part = set(_levels({name}, cabling))
            seen |= part
            yield part
