"""One topology to and from plain data, such as `{switches: {leaf1: {Nodes: [...]}}}` or `{blocks: ...}`."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from ...module_utils._config import keys, values
from ...module_utils._config.document import Document
from ...module_utils._config.hostlist import HostlistError, expand, natural_key
from ...module_utils._config.releases import NEWEST
from ...module_utils._config.writer import (
    RenderError,
    describe,
    did_you_mean,
    host_names,
    mapping,
    read_keys,
    text_value,
)
from ...module_utils._topology import conf_file
from ...module_utils._topology.blocks import invalid_size
from ...module_utils._topology.model import (
    BLOCK,
    CONF_FILE,
    CONF_FORMS,
    MAX_UNITS,
    RING,
    TREE,
    Form,
    Topology,
    Unit,
)
from ...module_utils._topology.names import Names
from ...module_utils._topology.tree import Tree
from .._conversion.data import read_document

_SIZES = "BlockSizes"


def to_topology_conf(data: object) -> str:
    given = dict(mapping(data, "the input"))
    sizes = [given.pop(key) for key in list(given) if key.lower() in (_SIZES.lower(), "block_sizes")]
    forms = {form.units: form for form in CONF_FORMS}
    for key in given.keys() - forms.keys():
        fix = did_you_mean(key, (*forms, _SIZES), "Put switches, blocks or rings under a key of that name.")
        raise RenderError(key, f"{key} is not part of {CONF_FILE}.", fix)
    if len(sizes) > 1:
        raise RenderError(_SIZES, f"{_SIZES} is given twice, in two spellings.", "Keep one.")
    used = [key for key in given if mapping(given[key], key)]
    if len(used) > 1:
        raise RenderError(
            used[1], f"{CONF_FILE} holds {used[0]} or {used[1]}, not both.", "Keep one of the two."
        )
    form = forms[used[0]] if used else TREE
    topology = Topology(form, read_units(form, given.get(form.units), form.units))
    topology.block_sizes = read_sizes(sizes[0], _SIZES) if sizes else None
    if topology.block_sizes and form is not BLOCK:
        raise RenderError(_SIZES, f"{_SIZES} needs blocks.", "Add blocks, or remove it.")
    return conf_file.write(children_first(topology) if form is TREE else topology)


def from_topology_conf(source: object) -> dict[str, Any]:
    """Read a text, or a mapping from file name to text in which its Includes are found."""
    document = read_document(source, CONF_FILE)
    form = conf_file.form_of(document) or (BLOCK if document.settings else TREE)
    _require_readable(document, form)
    names = Names(None, NEWEST)
    topology = conf_file.read(document, form, names)
    for problem in names.problems:
        raise RenderError(f"{problem.file}:{problem.line}", problem.message, problem.fix)
    units: dict[str, dict[str, object]] = {}
    for unit in topology.units:
        if unit.name in units:
            message = f"{form.record}={unit.name} stands twice, which a mapping cannot hold."
            raise RenderError(f"{unit.place.file}:{unit.place.line}", message, "Merge the two lines.")
        fields = {"Nodes": unit.nodes, "Switches": unit.children, "LinkSpeed": unit.link_speed}
        units[unit.name] = {key: value for key, value in fields.items() if value is not None}
    data: dict[str, Any] = {form.units: units} if units else {}
    return {**data, _SIZES: topology.block_sizes} if topology.block_sizes else data


def _require_readable(document: Document, form: Form) -> None:
    fix = "Run `slurmwright check` on the folder for the cause."
    allowed = (form.record, _SIZES, "BlockLevels") if form is BLOCK else (form.record,)
    for statement in document.statements:
        for index, pair in enumerate(statement.pairs):
            key = keys.lookup(CONF_FILE, form.record if index else keys.GLOBAL, pair.key)
            place = f"{pair.file}:{pair.line}"
            if not key or (not index and key.name not in allowed):
                raise RenderError(place, f"{pair.key} has no place here in a file of {form.units}.", fix)
            try:
                if key.bits:
                    values.integer(pair.value, key.bits)
            except ValueError as error:
                raise RenderError(place, f"{pair.key} {error}.", "Write a plain number.") from None


def read_units(form: Form, data: object, path: str) -> list[Unit]:
    """Units by name, each with Slurm's keys. A bare list is a switch's children, or else a unit's nodes."""
    given = mapping(data, path)
    if len(given) > MAX_UNITS:
        raise RenderError(path, f"There are over {MAX_UNITS:,} {form.units}.", "Look for a mistyped range.")
    units = []
    for name, value in given.items():
        place = f"{path}.{name}"
        unit = Unit(unit_name(name, place))
        if isinstance(value, Mapping):
            fields = read_keys(CONF_FILE, form.record, value, place)
            typed = {key.lower(): (each, f"{place}.{key}") for key, each in mapping(value, place).items()}
            unit.nodes, unit.children = (
                host_names(*typed[key]) if typed.get(key, (None,))[0] is not None else None
                for key in ("nodes", "switches")
            )
            speed = fields.get("LinkSpeed")
            unit.link_speed = values.integer(speed, 32) if speed else None
        elif value is not None and form is TREE:
            unit.children = host_names(value, place)
        elif value is not None:
            unit.nodes = host_names(value, place)
        # An empty list of children would crash slurmctld.
        unit.children = unit.children or None
        if unit.nodes is not None and unit.children:
            message = "A switch has either Nodes or Switches, not both."
            raise RenderError(place, message, "Put its nodes on a leaf of their own, as one more child.")
        if form is RING and unit.nodes and len(set(unit.nodes)) < len(unit.nodes):
            raise RenderError(place, "This ring passes a node twice.", "List each node once.")
        units.append(unit)
    return units


def unit_name(value: object, path: str) -> str:
    name = text_value(value, path)
    try:
        plain = not re.search(r'[\[\],\s"]', name) and expand(name)
    except HostlistError:
        plain = False
    if not plain:
        message = f"{name[:80]!r} could not stand in a list of names, as Slurm needs it to."
        raise RenderError(path, message, "Give one name, without blanks, commas, brackets or quotes.")
    return name


def read_sizes(value: object, path: str) -> list[int] | None:
    if value is None or value == []:
        return None
    entries = value if isinstance(value, list) else value.split(",") if isinstance(value, str) else [value]
    sizes = []
    for index, entry in enumerate(entries):
        if not re.fullmatch(r"[0-9]{1,9}", str(entry).strip()) or not int(str(entry)):
            shown = repr(entry) if isinstance(entry, (str, int)) else describe(entry)
            raise RenderError(f"{path}[{index}]", f"{shown} is no number of nodes.", "Write [18, 36].")
        sizes.append(int(str(entry)))
    if (size := invalid_size(sizes)) is not None:
        fix = f"Use sizes such as {sizes[0]}, {sizes[0] * 2}, {sizes[0] * 4}, smallest first."
        raise RenderError(path, f"{size} is not {sizes[0]} times a power of two.", fix)
    return sizes


def children_first(topology: Topology) -> Topology:
    """Sort switches by level and name: in this order Slurm reads a tree of any depth."""
    levels = Tree(topology).levels
    topology.units.sort(key=lambda unit: (levels.get(unit.name, MAX_UNITS), natural_key(unit.name)))
    return topology
