"""topology.yaml, from its text to named topologies and back."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from .._config.hostlist import fold_sorted
from . import torus
from .conf_file import node_list
from .model import FLAT, FORMS, MAX_UNITS, TORUS, Form, Topology, Unit
from .names import Names
from .yaml_syntax import Value, conform, parse

_SHAPES: dict[str, Any] = {
    "tree": {"switches": [dict.fromkeys(("switch", "children", "nodes"), str)]},
    "block": {"block_sizes": [str], "blocks": [dict.fromkeys(("block", "nodes"), str)]},
    "ring": {"rings": [dict.fromkeys(("ring", "nodes"), str)]},
    "torus3d": {"toruses": [torus.SHAPE]},
    "flat": (str, {"alpha_step_rank": str}),
}
_TRUE = ("true", "t", "yes", "y", "on", "1")
_FALSE = ("false", "f", "no", "n", "off", "0", "")


def read(text: str, names: Names) -> list[Topology]:
    forms = [form for form in FORMS.values() if names.release >= form.since]
    shape = {"topology": str, "cluster_default": str, **{form.name: _SHAPES[form.name] for form in forms}}
    document = parse(text, names)
    if document and not (document.items or document.fields or document.text):
        message = "The file holds no topology, and by existing it stops slurmctld from starting."
        names.yaml_problem("invalid", document.place, message, "Describe a topology, or remove the file.")
        return []
    entries = document and conform(document, [shape], "the file", names)
    damaged = bool(names.failures)
    topologies = []
    for entry in entries.items if entries else ():
        chosen = [form for form in forms if _is_chosen(form, entry.fields.get(form.name), names)]
        if len(chosen) == 1:
            topologies.append(_topology(entry, chosen[0], names))
            topologies[-1].complete &= not damaged
            topologies[-1].last_line = _last_line(entry)
        elif chosen or not damaged:
            has = " and ".join(form.name for form in chosen) or "no type"
            fix = f"Give it one of {', '.join(form.name for form in forms)}."
            names.refuse(entry.place, f"This topology has {has}", fix)
    return topologies


def _last_line(value: Value) -> int:
    return max([value.place.line or 0, *map(_last_line, (*value.items, *value.fields.values()))])


def _is_chosen(form: Form, body: Value | None, names: Names) -> bool:
    if body and body.kind is str:
        return _flag(body, names)
    return body is not None and (form is FLAT or bool(body.fields))


def _flag(value: Value | None, names: Names) -> bool:
    word = value.text.lower() if value else ""
    if value and word not in _TRUE + _FALSE:
        message = f"Slurm would take {value.text[:60]!r} for true."
        names.problem("topology-yaml-ignored", value.place, message, "Write true or false.", harmless=True)
    return word not in _FALSE


def _topology(entry: Value, form: Form, names: Names) -> Topology:
    name, body, failures = entry.fields.get("topology"), entry.fields[form.name], names.failures
    default = _flag(entry.fields.get("cluster_default"), names)
    topology = Topology(form, name=name.text if name else "", default=default, place=entry.place)
    if len(body.each(form.units)) > MAX_UNITS:
        names.too_large(body.place, f"There are over {MAX_UNITS:,} {form.units}.")
    else:
        topology.units = [unit for each in body.each(form.units) if (unit := _unit(each, form, names))]
    if form is FLAT:
        topology.options = {key: True for key, value in body.fields.items() if _flag(value, names)}
    if sizes := body.each("block_sizes"):
        topology.sizes_place = body.fields["block_sizes"].place
        topology.block_sizes = list(_sizes(sizes, names))
    topology.complete = names.failures == failures
    return topology


def _sizes(sizes: list[Value], names: Names) -> Iterator[int]:
    for size in sizes:
        if re.fullmatch(r"[+-]?[0-9]{1,9}", size.text):
            yield int(size.text)
        else:
            names.refuse(
                size.place,
                f"The block size {size.text[:60]!r} is no whole number",
                "Write a list of numbers, such as [18, 36].",
            )


def _unit(entry: Value, form: Form, names: Names) -> Unit | None:
    key = "name" if form is TORUS else form.unit
    name = entry.fields.get(key)
    if not name or (form is TORUS and not name.text):
        names.refuse(entry.place, f"This {form.unit} has no name", f"Add `{key}: NAME`.")
        return None
    unit = Unit(name.text, place=entry.place)
    if form is TORUS:
        torus.read(entry, unit, names)
        return unit
    if nodes := entry.fields.get("nodes"):
        names.add_nodes(unit, names.expand(nodes.text, nodes.place))
    if children := entry.fields.get("children"):
        unit.children = names.expand(children.text, children.place)
    return unit


def write(topologies: Sequence[Topology]) -> str:
    """Trees, blocks, rings and flat topologies. The file has no place for LinkSpeed."""
    lines = ["---"]
    for topology in topologies:
        form = topology.form
        lines += [
            f"- topology: {_quote(topology.name)}",
            f"  cluster_default: {json.dumps(topology.default)}",
        ]
        if form is FLAT:
            lines.append(f"  flat: {json.dumps(topology.options or True)}")
            continue
        lines.append(f"  {form.name}:")
        if topology.block_sizes:
            lines.append(f"    block_sizes: {json.dumps(topology.block_sizes)}")
        lines.append(f"    {form.units}:")
        for unit in topology.units:
            lines.append(f"      - {form.unit}: {_quote(unit.name)}")
            if unit.nodes is not None:
                lines.append(f"        nodes: {_quote(node_list(topology, unit))}")
            if unit.children is not None:
                lines.append(f"        children: {_quote(fold_sorted(unit.children))}")
    return "\n".join(lines) + "\n"


def _quote(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
