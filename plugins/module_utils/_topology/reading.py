"""The topologies that slurmctld would load from a set of files."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from .._config import slurm_conf, values
from .._config.document import Problem, load
from .._config.releases import Release
from .._config.slurm_conf import SlurmConf
from . import conf_file, yaml_file
from .model import (
    BLOCK,
    CONF_FILE,
    CONF_FORMS,
    DEFAULT_NAME,
    FLAT,
    RING,
    TREE,
    YAML_FILE,
    YAML_SINCE,
    Form,
    Place,
    Topology,
    Unit,
)
from .names import Names


class Reading(NamedTuple):
    topologies: list[Topology]
    file: str | None
    """The file that Slurm reads, which may be missing; None if it reads neither."""
    problems: list[Problem]
    complete: bool
    """False if a whole topology may have been lost to one of the problems."""


def read_files(files: Mapping[str, str], release: Release) -> Reading:
    return read(files, release, slurm_conf.read(files) if "slurm.conf" in files else None)


def read(files: Mapping[str, str], release: Release, conf: SlurmConf | None) -> Reading:
    """Without a slurm.conf, topology.conf's own lines say which plugin it is for."""
    names = Names(conf, release)
    topologies, file = [], None
    if YAML_FILE in files and release >= YAML_SINCE:
        topologies, file = yaml_file.read(files[YAML_FILE], names), YAML_FILE
    else:
        document = load(files, CONF_FILE) if CONF_FILE in files else None
        form = plugin_form(conf, release) if conf else document and (conf_file.form_of(document) or TREE)
        file = CONF_FILE if form else None
        if form and document:
            topologies = [conf_file.read(document, form, names)]
    complete = not names.failures and bool(topologies or not file)
    if conf and complete and release >= YAML_SINCE:
        _place_nodes(topologies or [Topology(FLAT)], conf, names)
    return Reading(topologies, file, names.problems, complete)


def plugin_form(conf: SlurmConf, release: Release) -> Form | None:
    """The form in which TopologyPlugin has topology.conf read, if it does."""
    plugin = conf.get("TopologyPlugin").lower().removeprefix("topology/")
    return next((form for form in CONF_FORMS if form.name == plugin and release >= form.since), None)


def _place_nodes(topologies: list[Topology], conf: SlurmConf, names: Names) -> None:
    """A node's own `Topology=name:unit` takes it out of every place that the file gives it."""
    lines = [line for line in conf.node_lines if line.get("Topology") and line.names]
    moved = {name for line in lines for name in line.names}
    for topology in topologies if moved else ():
        for unit in topology.units:
            if unit.nodes:
                unit.nodes = [node for node in unit.nodes if node not in moved]
    by_name = {each.name: (each, each.by_name()) for each in reversed(topologies)}
    for line in lines:
        pair = line.pairs["Topology"]
        for item in values.items(pair.value):
            name, *path = [part for part in item.split(":") if part] or [""]
            if name in by_name:
                fault = _place(*by_name[name], path, line.names, Place(pair.file, pair.line))
            else:
                fault = f"there is no topology {name}, only {', '.join(list(by_name)[:20])}"
            if fault:
                message = f"In this node's Topology={item}, {fault}, so slurmctld would not start."
                fix = f"Write Topology=NAME:UNIT; topology.conf's own name is `{DEFAULT_NAME}`."
                names.problem("topology-reference-invalid", Place(pair.file, pair.line), message, fix)


def _place(
    topology: Topology, units: dict[str, Unit], path: list[str], nodes: list[str], place: Place
) -> str:
    """Add nodes at the end of a path, and return why that can't be done, if so."""
    form = topology.form
    if form is FLAT or not path:
        return ""
    name = ":".join(path) if form is BLOCK else path[0]
    if form is RING and name not in units and path[1:] == ["0"]:
        units[name] = Unit(name, place=place)
        topology.units.append(units[name])
    if name not in units:
        return f"there is no {form.unit} {name}"
    unit = units[name]
    if form is TREE:
        for name in path[1:]:
            if name not in units:
                if unit.nodes:
                    return f"{unit.name} has nodes, and cannot get the new switch {name} as well"
                units[name] = Unit(name, place=place)
                topology.units.append(units[name])
                unit.nodes, unit.children = None, [*(unit.children or ()), name]
            unit = units[name]
        if not unit.is_leaf:
            return f"{unit.name} is not a leaf switch"
    elif form is not BLOCK and len(path) != (2 if form is RING else 4):
        return f"a place in a {form.unit} is written {name}:{'POSITION' if form is RING else 'X:Y:Z'}"
    unit.nodes = unit.nodes or []
    unit.nodes.extend(nodes)
    return ""
