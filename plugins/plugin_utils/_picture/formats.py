"""Topologies as an indented text, as Graphviz and Mermaid pictures, and as JSON data."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

from ...module_utils._config.hostlist import fold
from ...module_utils._findings import Finding
from ...module_utils._topology.blocks import aggregates, base_size
from ...module_utils._topology.model import BLOCK, DEFAULT_NAME, FLAT, TREE, Topology, default_of
from ...module_utils._topology.report import hostlist, listed
from ...module_utils._topology.tree import Tree
from .diagram import Box, diagram, label

_MAX_LEAVES = 16
_BOX_WIDTH = 32
_TEXT_WIDTH = 200
_MAX_INDENT = 20
_FILL, _LINE = "#eef3f8", "#44546a"
_FAULT_FILL, _FAULT_LINE = "#fde3e1", "#c0281c"


def as_text(topologies: Sequence[Topology], findings: Sequence[Finding]) -> str:
    sections = []
    for topology in topologies:
        lines = [_title(topology, topologies), *_outline(topology, diagram(topology, findings))]
        sections.append("\n".join(map(_printable, lines)))
    return "\n\n".join(sections)


def _outline(topology: Topology, boxes: list[Box]) -> Iterator[str]:
    """Each box once, below its first parent. Depth first, with a stack, since a tree may be of any depth."""
    tree, shown = Tree(topology), set()
    below = cache(lambda reach: listed(tree.nodes(first_with[reach]), _TEXT_WIDTH))
    first_with = {tree.reach(name): name for name in tree.levels}
    for top in boxes:
        stack = [] if top in shown else [(top, 1)]
        while stack:
            box, depth = stack.pop()
            head = "  " * min(depth, _MAX_INDENT) + listed(box.names, _TEXT_WIDTH)
            if box in shown:
                yield f"{head}  (as above)"
                continue
            shown.add(box)
            nodes = listed(box.nodes, _TEXT_WIDTH)
            if box.children and topology.form is TREE and tree.reach(box.names[0]):
                nodes = below(tree.reach(box.names[0]))
            faults = f"  ! {', '.join(box.faults)}" if box.faults else ""
            yield f"{head}  {box.detail}{f': {nodes}' if nodes else ''}{faults}"
            if again := [name for child in box.children if child in shown for name in child.names]:
                yield f"{'  ' * min(depth + 1, _MAX_INDENT)}{listed(again, _TEXT_WIDTH)}  (as above)"
            stack += [(child, depth + 1) for child in reversed(box.children) if child not in shown]


def as_dot(topologies: Sequence[Topology], findings: Sequence[Finding]) -> str:
    lines = [
        "digraph topology {",
        '  graph [rankdir=LR, fontname="sans-serif", nodesep=0.15, ranksep=0.6, color="#c8ced6"];',
        f'  node [shape=box, style="rounded,filled", fontname="sans-serif", fontsize=11, '
        f'fillcolor="{_FILL}", color="{_LINE}"];',
        f'  edge [arrowhead=none, color="{_LINE}"];',
    ]
    for number, (title, ids) in enumerate(_numbered(topologies, findings)):
        lines += [f"  subgraph cluster_{number} {{", f'    label="{_dot_text(title)}";']
        # Within a cluster, Graphviz stacks boxes from the bottom up.
        for box, name in reversed(ids.items()):
            text = "\\n".join(map(_dot_text, label(box, _BOX_WIDTH)))
            marks = f', fillcolor="{_FAULT_FILL}", color="{_FAULT_LINE}", penwidth=2' * _is_marked(box)
            marks += ', style="rounded,filled,dashed"' * (not box.real)
            lines.append(f'    {name} [label="{text}"{marks}];')
        lines += [f"    {name} -> {ids[child]};" for box, name in ids.items() for child in box.children]
        lines += [] if ids else [f'    flat{number} [label="any node"];']
        lines.append("  }")
    return "\n".join((*lines, "}"))


def as_mermaid(topologies: Sequence[Topology], findings: Sequence[Finding]) -> str:
    lines = ["flowchart LR"]
    for number, (title, ids) in enumerate(_numbered(topologies, findings)):
        lines += [f'  subgraph t{number}["{_mermaid_text(title)}"]', "    direction LR"]
        for box, name in ids.items():
            text = "<br>".join(map(_mermaid_text, label(box, _BOX_WIDTH)))
            lines.append(f'    {name}["{text}"]{":::fault" * _is_marked(box)}')
        lines += [f"    {name} --- {ids[child]}" for box, name in ids.items() for child in box.children]
        lines.append("  end")
    return "\n".join(
        (*lines, f"  classDef fault fill:{_FAULT_FILL},stroke:{_FAULT_LINE},stroke-width:2px,color:#000")
    )


def as_data(topology: Topology, topologies: Sequence[Topology]) -> dict[str, Any]:
    form = topology.form
    data: dict[str, Any] = {
        "name": topology.name,
        "type": form.name,
        "default": topology is default_of(list(topologies)),
    }
    if form is TREE:
        tree = Tree(topology)
        first_with = {tree.reach(name): name for name in tree.switches}
        below = {reach: fold(tree.nodes(name)) for reach, name in first_with.items()}
        data["switches"] = [
            {
                "name": name,
                "level": tree.levels.get(name),
                "nodes": below[tree.reach(name)],
                "switches": [] if switch.is_leaf else switch.children,
                "link_speed": switch.link_speed,
            }
            for name, switch in tree.switches.items()
        ]
    elif form is not FLAT:
        folded = hostlist if form is BLOCK else fold
        data[form.units] = [{"name": unit.name, "nodes": folded(unit.nodes or ())} for unit in topology.units]
    if form is BLOCK:
        data["base_size"] = base_size(topology)
        data["aggregates"] = [
            {"blocks": [block.name for block in members], "size": size}
            for members, size in aggregates(topology)
        ]
    return data


def _numbered(
    topologies: Sequence[Topology], findings: Sequence[Finding]
) -> Iterator[tuple[str, dict[Box, str]]]:
    """Boxes get identifiers of our own, so that no name of the user's is ever more than a label."""
    for number, topology in enumerate(topologies):
        boxes = diagram(topology, findings, max_leaves=_MAX_LEAVES)
        yield _title(topology, topologies), {box: f"t{number}b{index}" for index, box in enumerate(boxes)}


def _title(topology: Topology, topologies: Sequence[Topology]) -> str:
    form, count = topology.form, len(topology.units)
    name = "" if topology.name == DEFAULT_NAME else f"{topology.name}: "
    size = f" of {count:,} {form.unit if count == 1 else form.units} and {len(topology.homes()):,} nodes"
    default = " (default)" * (len(topologies) > 1 and topology is default_of(list(topologies)))
    return f"{name}{form.name}{size * (form is not FLAT)}{default}"


def _is_marked(box: Box) -> bool:
    return bool(box.faults) or not box.real


def _printable(text: str) -> str:
    return text if text.isprintable() else "".join(each if each.isprintable() else "?" for each in text)


def _dot_text(text: str) -> str:
    return _printable(text).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")


def _mermaid_text(text: str) -> str:
    return re.sub(r"[^\w ,.\[\]()-]", lambda match: f"#{ord(match[0])};", _printable(text))
