"""A topology file as variables, if they give the very same topology."""

from __future__ import annotations

from ...module_utils._config.hostlist import fold
from ...module_utils._config.writer import RenderError
from ...module_utils._topology import reading
from ...module_utils._topology.conf_file import node_list
from ...module_utils._topology.model import BLOCK, TREE, YAML_FILE, Topology, Unit, default_of
from .._topology.changes import differences
from .._topology.describe import topology_files
from .site import Data, Site


def read_topology(site: Site) -> tuple[Data, str | None]:
    """The variables, and the file that they stand for."""
    conf, release = site.conf, site.release
    old = reading.read(site.files, release, conf)
    placed = any("Topology" in line.pairs for line in conf.node_lines)
    if placed or not old.topologies or not old.complete or not all(each.complete for each in old.topologies):
        return {}, None
    variables = _named(old.topologies) if old.file == YAML_FILE else _single(old.topologies[0])
    try:
        files, settings = topology_files({**variables, "slurm_defaults": False}, {}, release)
    except RenderError:
        return {}, None
    new = reading.read(files, release, conf).topologies
    same = len(new) == len(old.topologies) and all(map(_same, old.topologies, new))
    if not same or any(conf.get(key) != value for key, value in settings.items()):
        return {}, None
    return variables, old.file


def _same(old: Topology, new: Topology) -> bool:
    names = [[each.name, *(unit.name for unit in each.units)] for each in (old, new)]
    return names[0] == names[1] and not any(differences(old, new))


def _single(topology: Topology) -> Data:
    if topology.form is TREE:
        return {"slurm_switches": _units(topology)}
    if topology.form is BLOCK:
        sizes = {"slurm_block_sizes": topology.block_sizes} if topology.block_sizes else {}
        return {"slurm_blocks": _units(topology), **sizes}
    return {}


def _named(topologies: list[Topology]) -> Data:
    entries: Data = {}
    for topology in topologies:
        entry = entries[topology.name] = {"type": topology.form.name}
        optional: Data = {
            "default": topology is default_of(topologies),
            "block_sizes": topology.block_sizes,
            topology.form.units: _units(topology),
        }
        entry.update({key: value for key, value in optional.items() if value})
    return {"slurm_topologies": entries}


def _units(topology: Topology) -> Data:
    return {unit.name: _keys(topology, unit) or None for unit in topology.units}


def _keys(topology: Topology, unit: Unit) -> Data:
    keys = {
        "Nodes": None if unit.nodes is None else node_list(topology, unit),
        "Switches": None if unit.children is None else fold(unit.children),
        "LinkSpeed": unit.link_speed,
    }
    return {key: value for key, value in keys.items() if value is not None}
