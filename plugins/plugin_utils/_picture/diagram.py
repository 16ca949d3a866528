"""A topology as boxes and edges, few enough to read: switches that are alike share a box, unless at fault."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field

from ...module_utils._findings import Finding
from ...module_utils._topology.blocks import aggregates
from ...module_utils._topology.model import BLOCK, TREE, Topology
from ...module_utils._topology.report import hosts_of, listed
from ...module_utils._topology.tree import Tree

_UNPLACED = ("topology-node-missing", "fabric-node-missing")
_MAX_FAULTY = 16
"""With more, switches that have the same faults share a box too."""


@dataclass(eq=False)
class Box:
    names: list[str]
    detail: str
    """Its level or kind, and its size."""
    nodes: list[str] = field(default_factory=list)
    """Those directly in it."""
    faults: list[str] = field(default_factory=list)
    children: list[Box] = field(default_factory=list)
    real: bool = True
    """False for something that is referred to but absent."""


def diagram(topology: Topology, findings: Sequence[Finding], *, max_leaves: int | None = None) -> list[Box]:
    """All boxes, upper ones first. Over `max_leaves`, sound leaves with the same parents are merged."""
    tree, faults = Tree(topology), _faults(topology, findings)
    for path in tree.cycles():
        for name in path:
            faults.setdefault(name, {})["topology-cycle"] = None
    crowded = max_leaves is not None and sum(unit.is_leaf for unit in tree.switches.values()) > max_leaves
    if topology.form is BLOCK:
        boxes = _block_boxes(topology, faults, crowded)
    else:
        boxes = _switch_boxes(topology, tree, faults, crowded)
    for finding in findings:
        if finding.rule in _UNPLACED and _is_about(finding, topology):
            nodes = hosts_of(finding)
            boxes.append(Box(["not placed"], _count(len(nodes), "node"), nodes, [finding.rule], real=False))
    return boxes


def _switch_boxes(
    topology: Topology, tree: Tree, faults: dict[str, dict[str, None]], crowded: bool
) -> list[Box]:
    groups: dict[object, list[str]] = {}
    for name in sorted(tree.switches, key=lambda each: -tree.levels.get(each, len(tree.switches))):
        children = frozenset(tree.children[name])
        alone = (name in faults and len(faults) <= _MAX_FAULTY) or not (children or crowded)
        # Inner switches over the same nodes are alike, even if each plane of a fat tree has its own.
        shape = (tree.levels[name], tree.reach(name)) if children and name in tree.levels else children
        likeness = (shape or frozenset(tree.parents[name]), *faults.get(name, ()))
        groups.setdefault(name if alone else likeness, []).append(name)
    box_of: dict[str, Box] = {}
    for names in groups.values():
        units, level = [tree.switches[name] for name in names], tree.levels.get(names[0])
        nodes = list(dict.fromkeys(node for unit in units for node in unit.nodes or ()))
        parts = [f"level {level}" if level is not None else "no level"] if topology.form is TREE else []
        parts += [f"{len(names)} {topology.form.units}"] if len(names) > 1 else []
        parts += [] if level is None else [_count(len(nodes) or tree.node_count(names[0]), "node")]
        box = Box(names, ", ".join(parts), nodes, list(faults.get(names[0], ())))
        box_of.update(dict.fromkeys(names, box))
    boxes = list(dict.fromkeys(box_of.values()))
    for box in list(boxes):
        units = [tree.switches[name] for name in box.names]
        named = [child for unit in units if not unit.is_leaf for child in unit.children or ()]
        box.children = list(dict.fromkeys(box_of[child] for child in named if child in box_of))
        if absent := [child for child in named if child not in box_of]:
            boxes.append(Box(absent, "not defined", real=False))
            box.children.append(boxes[-1])
    return boxes


def _block_boxes(topology: Topology, faults: dict[str, dict[str, None]], crowded: bool) -> list[Box]:
    """Larger blocks above the blocks they are made of. When crowded, only those with a fault are opened."""
    top = {
        unit.name: Box(
            [unit.name],
            _count(len(set(unit.nodes or ())), "node"),
            unit.nodes or [],
            list(faults.get(unit.name, ())),
        )
        for unit in topology.units
    }
    boxes = dict.fromkeys(reversed(top.values()))
    for members, size in aggregates(topology):
        names = [unit.name for unit in members]
        box = Box(names, f"size {size}", children=list(dict.fromkeys(top[name] for name in names)))
        if crowded and len(names) <= len(topology.units) / 8 and faults.keys().isdisjoint(names):
            box.nodes = [node for unit in members for node in unit.nodes or ()]
            for child in box.children:
                boxes.pop(child, None)
            box.children = []
        top.update(dict.fromkeys(names, box))
        boxes[box] = None
    return list(reversed(boxes))


def _faults(topology: Topology, findings: Sequence[Finding]) -> dict[str, dict[str, None]]:
    """The rules that each unit breaks: by the line of a finding, and by the nodes that it names."""
    homes = topology.homes()
    starts = sorted((unit.place.file or "", unit.place.line or 0, unit.name) for unit in topology.units)
    faults: dict[str, dict[str, None]] = {}
    for finding in findings:
        if finding.rule in _UNPLACED or not _is_about(finding, topology):
            continue
        names = [name for node in hosts_of(finding) for name in homes.get(node, ())]
        index = bisect_right(starts, (finding.file or "", (finding.line or 0) + 1, ""))
        on_sizes = (finding.file, finding.line) == topology.sizes_place
        if finding.line and index and starts[index - 1][0] == finding.file and not on_sizes:
            names.append(starts[index - 1][2])
        for name in names:
            faults.setdefault(name, {})[finding.rule] = None
    return faults


def _is_about(finding: Finding, topology: Topology) -> bool:
    """In topology.yaml, a finding belongs to the topology within whose lines it stands."""
    if topology.last_line is None or finding.file != topology.place.file:
        return True
    return (topology.place.line or 0) <= (finding.line or 0) <= topology.last_line


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def label(box: Box, width: int) -> list[str]:
    """The lines to write in a box."""
    nodes = [listed(box.nodes, width)] if box.nodes else []
    return [listed(box.names, width), box.detail, *nodes, *box.faults]
