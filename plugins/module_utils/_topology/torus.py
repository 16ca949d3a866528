"""The geometry of one torus of topology.yaml."""

from __future__ import annotations

from math import prod

from .model import Unit
from .names import Names
from .yaml_syntax import Value

_AXES = dict.fromkeys("xyz", str)
SHAPE = {
    "name": str,
    "nodes": str,
    "dims": _AXES,
    "placements": [dict.fromkeys(("dims", "anchor_seed", "anchor_spacing"), _AXES)],
    "regions": [{"anchor": _AXES, "dims": _AXES, "nodes": str}],
}
_Point = tuple[int, ...]


def read(entry: Value, unit: Unit, names: Names) -> None:
    """Give a unit its nodes and geometry, and report what does not fit."""

    def refuse(value: Value, fault: str, fix: str) -> None:
        message = f"The torus {unit.name} {fault}, so slurmctld would not start."
        names.problem("topology-torus-invalid", value.place, message, fix)

    def point(value: Value, key: str) -> _Point:
        fields = value.fields[key].fields if key in value.fields else {}
        texts = [fields[axis].text if axis in fields else "0" for axis in _AXES]
        if all(text.isascii() and text.isdigit() and len(text) < 6 for text in texts):
            return tuple(map(int, texts))
        refuse(value.fields[key], f"has {key} that are not whole numbers", "Give x, y and z as numbers.")
        return (1, 1, 1)

    size, regions = point(entry, "dims"), entry.each("regions")
    if not all(size):
        return refuse(entry, "lacks a size along some axis", "Give dims with x, y and z of 1 or more.")
    if regions and "nodes" in entry.fields:
        return refuse(entry, "has both nodes and regions", "Keep one of the two.")
    shapes = [_show(size)]
    taken: set[_Point] = set()
    for box in regions or [entry]:
        start, extent = point(box, "anchor"), point(box, "dims")
        listed = box.fields.get("nodes")
        if not (listed and listed.text):
            if regions:
                refuse(box, "has a region without nodes", "List them, or remove the region.")
            continue
        nodes = names.expand(listed.text, listed.place)
        names.add_nodes(unit, nodes)
        if any(low + length > limit for low, length, limit in zip(start, extent, size)):
            refuse(box, f"is {_show(size)} but has a region that reaches beyond", "Correct anchor or dims.")
        elif nodes and len(nodes) != prod(extent):
            fault = f"has {len(nodes)} nodes for the {prod(extent)} places of {_show(extent)}"
            refuse(listed, fault, "List one node for each place.")
        elif nodes:
            x, y, z = (range(low, low + length) for low, length in zip(start, extent))
            places = {(i, j, k) for i in x for j in y for k in z}
            if not taken.isdisjoint(places):
                refuse(box, "has regions that overlap", "Correct anchor or dims.")
            taken |= places
        shapes += [f"region {_show(extent)} at {start}"] if regions else []
    for placement in entry.each("placements"):
        extent, seed, spacing = (point(placement, key) for key in ("dims", "anchor_seed", "anchor_spacing"))
        fits = (
            0 < a <= limit and b < limit and c <= limit for a, b, c, limit in zip(extent, seed, spacing, size)
        )
        if not all(fits):
            fix = "Keep its dims, anchor_seed and anchor_spacing within the torus, and its dims above 0."
            refuse(placement, f"is {_show(size)} but has a placement that does not fit", fix)
        shapes.append(f"placement {_show(extent)} from {seed} every {spacing}")
    unit.geometry = "; ".join(shapes)
    return None


def _show(extent: _Point) -> str:
    return "x".join(map(str, extent))
