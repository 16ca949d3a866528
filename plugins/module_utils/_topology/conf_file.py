"""topology.conf, from its parsed lines to a topology and back."""

from __future__ import annotations

from .._config import values
from .._config.document import Document
from .._config.hostlist import fold, fold_sorted, is_garbled
from .._config.releases import NEWEST, Release
from .._config.writer import line
from .blocks import base_size
from .model import BLOCK, CONF_FORMS, MAX_UNITS, RING, Form, Place, Topology, Unit
from .names import Names


def form_of(document: Document) -> Form | None:
    """The form that the file's first record belongs to."""
    kinds = {form.record: form for form in CONF_FORMS}
    return kinds[document.records[0].kind] if document.records else None


def read(document: Document, form: Form, names: Names) -> Topology:
    """The records of one form. Other lines, and values that are no numbers, are left to the rules."""
    topology = Topology(form, place=Place(document.name))
    failures = names.failures
    for record in document.of_kind(form.record):
        unit = Unit(record.name, place=Place(record.file, record.line))
        if len(topology.units) == MAX_UNITS:
            names.too_large(unit.place, f"There are over {MAX_UNITS:,} {form.units}.")
            break
        if (pair := record.pairs.get("Nodes")) and is_garbled(pair.value, names.release):
            message = "Nodes has an unmatched bracket, so Slurm would not find these nodes."
            names.problem(
                "topology-unknown-node", Place(pair.file, pair.line), message, "Match the brackets."
            )
            unit.nodes = []
        elif pair:
            names.add_nodes(unit, names.expand(pair.value, Place(pair.file, pair.line)))
        if pair := record.pairs.get("Switches"):
            unit.children = names.expand(pair.value, Place(pair.file, pair.line))
        if pair := record.pairs.get("LinkSpeed"):
            unit.link_speed = _number(pair.value)
        topology.units.append(unit)
    if form is BLOCK and (pair := document.pair("BlockSizes")):
        topology.block_sizes = [values.leading_integer(item) for item in values.items(pair.value)] or [0]
        topology.sizes_place = Place(pair.file, pair.line)
    elif form is BLOCK and (pair := document.pair("BlockLevels")):
        topology.sizes_place = Place(pair.file, pair.line)
        levels = [int(level) for level in names.expand(f"[{pair.value}]", topology.sizes_place)]
        if base := base_size(topology):
            topology.block_sizes = [base << min(level, 32) for level in sorted({0, *levels})]
    topology.complete = names.failures == failures and not document.problems and not document.unread()
    return topology


def write(topology: Topology, release: Release = NEWEST) -> str:
    lines = []
    for unit in topology.units:
        settings = {topology.form.record: unit.name}
        if unit.nodes is not None:
            settings["Nodes"] = node_list(topology, unit)
        if unit.children is not None:
            settings["Switches"] = fold_sorted(unit.children)
        if unit.link_speed is not None:
            settings["LinkSpeed"] = str(unit.link_speed)
        lines.append(line(settings))
    if sizes := topology.block_sizes:
        if release >= (24, 5):
            lines.append(f"BlockSizes={','.join(map(str, sizes))}")
        else:
            lines.append(
                f"BlockLevels={','.join(str((size // sizes[0]).bit_length() - 1) for size in sizes)}"
            )
    return "".join(f"{each}\n" for each in lines)


def node_list(topology: Topology, unit: Unit) -> str:
    """A unit's nodes as a hostlist. Only in a ring does their order mean something."""
    return (fold if topology.form is RING else fold_sorted)([*(unit.nodes or ()), *unit.unknown])


def _number(text: str) -> int | None:
    try:
        return values.integer(text, 32)
    except ValueError:
        return None
