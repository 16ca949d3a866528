"""From inventory variables to topology files."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

from ...module_utils._config import keys
from ...module_utils._config.hostlist import fold_sorted, natural_key
from ...module_utils._config.releases import Release
from ...module_utils._config.writer import RenderError, did_you_mean, mapping
from ...module_utils._topology import conf_file, yaml_file
from ...module_utils._topology.blocks import base_size
from ...module_utils._topology.model import (
    BLOCK,
    CONF_FILE,
    FLAT,
    RING,
    TREE,
    YAML_FILE,
    YAML_SINCE,
    Form,
    Topology,
    Unit,
)
from ...module_utils._topology.report import listed
from ...module_utils._topology.tree import Tree
from .data import children_first, read_sizes, read_units, unit_name

Variables = Mapping[str, object]

_NAMED = "slurm_topologies"
_SIZES = "slurm_block_sizes"
_CLUSTER_VARIABLE = {TREE: "slurm_switches", BLOCK: "slurm_blocks"}
_HOST_VARIABLE = {TREE: "slurm_switch", BLOCK: "slurm_block"}
_TYPES = {form.name: form for form in (TREE, BLOCK, RING, FLAT)}


class _Given(NamedTuple):
    """A value as typed, and the path by which errors name it."""

    value: object
    path: str


def topology_files(
    cluster: Variables, hosts: Mapping[str, Variables], release: Release
) -> tuple[dict[str, str], dict[str, str]]:
    """The topology file by name, and the slurm.conf keys that go with it. `hosts` is by node name."""
    if cluster.get(_NAMED):
        return {YAML_FILE: yaml_file.write(_named_topologies(cluster, hosts, release))}, {}
    used = _forms_in_use(cluster, hosts)
    if len(used) > 1:
        message = f"{CONF_FILE} holds switches or blocks, but {used[TREE]} is set as well."
        fix = f"Keep one kind or, from Slurm {YAML_SINCE}, name a topology for each in {_NAMED}."
        raise RenderError(used[BLOCK], message, fix)
    if not used:
        return {}, {}
    [(form, path)] = used.items()
    _require(form, release, path)
    homes = {node: _unnamed_home(node, form, variables) for node, variables in hosts.items()}
    sizes = _Given(cluster.get(_SIZES) if form is BLOCK else None, _SIZES)
    topology = _ordered(_build(form, _shared_units(cluster, form), homes, sizes, release), cluster)
    return {CONF_FILE: conf_file.write(topology, release)}, {"TopologyPlugin": f"topology/{form.name}"}


def _forms_in_use(cluster: Variables, hosts: Mapping[str, Variables]) -> dict[Form, str]:
    """Each form for which something is set, with the path of the first such value."""
    used = {}
    for form, variable in _HOST_VARIABLE.items():
        paths = [
            name for name in (_CLUSTER_VARIABLE[form], _SIZES)[: 1 + (form is BLOCK)] if cluster.get(name)
        ]
        paths += [f"{node}: {variable}" for node in hosts if _is_set(hosts[node].get(variable))][:1]
        if paths:
            used[form] = paths[0]
    return used


def _is_set(value: object) -> bool:
    return value is not None and value != [] and value != {}


def _require(form: Form, release: Release, path: str) -> None:
    if release < form.since:
        message = f"Slurm {release} has no {form.name} topology, which came with {form.since}."
        raise RenderError(path, message, "Upgrade Slurm, or describe switches instead.")


def _shared_units(cluster: Variables, form: Form) -> _Given:
    variable = _CLUSTER_VARIABLE.get(form, "")
    return _Given(cluster.get(variable), variable)


def _unnamed_home(node: str, form: Form, variables: Variables) -> _Given:
    given = _Given(variables.get(_HOST_VARIABLE[form]), f"{node}: {_HOST_VARIABLE[form]}")
    if isinstance(given.value, Mapping) and given.value:
        message = f"A mapping places a node in named topologies, but {_NAMED} is not set."
        raise RenderError(given.path, message, f"Give the name of one {form.unit}.")
    return given


def _named_topologies(cluster: Variables, hosts: Mapping[str, Variables], release: Release) -> list[Topology]:
    if release < YAML_SINCE:
        message = f"Slurm {release} has no named topologies, which came with {YAML_SINCE}."
        raise RenderError(_NAMED, message, "Upgrade Slurm, or use slurm_switches or slurm_blocks alone.")
    entries = {name: _entry(name, value) for name, value in mapping(cluster[_NAMED], _NAMED).items()}
    _require_used(entries, cluster, hosts)
    topologies = []
    for name, (form, entry) in entries.items():
        path = f"{_NAMED}.{name}"
        _require(form, release, path)
        topology = Topology(FLAT)
        if form is not FLAT:
            own = form.units in entry or form is RING
            units = (
                _Given(entry.get(form.units), f"{path}.{form.units}") if own else _shared_units(cluster, form)
            )
            homes = {node: _named_home(node, form, hosts[node], name, own) for node in hosts}
            sizes = _Given(entry.get("block_sizes"), f"{path}.block_sizes")
            if form is BLOCK and sizes.value is None and not own:
                sizes = _Given(cluster.get(_SIZES), _SIZES)
            topology = _ordered(_build(form, units, homes, sizes, release), cluster)
            if fast := next((unit for unit in topology.units if unit.link_speed is not None), None):
                message = f"{YAML_FILE} has no place for LinkSpeed."
                raise RenderError(f"{units.path}.{fast.name}", message, "Remove it: Slurm only displays it.")
        topology.name, topology.default = name, entry.get("default") is True
        topologies.append(topology)
    defaults = [topology.name for topology in topologies if topology.default]
    if len(defaults) != 1 and len(topologies) > 1:
        message = f"{len(defaults)} topologies are the default for partitions that choose none."
        raise RenderError(_NAMED, message, "Set `default: true` on exactly one.")
    return sorted(topologies, key=lambda topology: (not topology.default, natural_key(topology.name)))


def _entry(name: str, value: object) -> tuple[Form, Variables]:
    path = f"{_NAMED}.{name}"
    if ":" in unit_name(name, path):
        raise RenderError(path, "A node could not refer to a name with a colon.", "Rename it.")
    entry = mapping(value, path)
    kind = entry.get("type")
    form = _TYPES.get(kind.lower()) if isinstance(kind, str) else None
    if not form:
        fix = did_you_mean(kind, _TYPES, f"Set type to one of {', '.join(_TYPES)}.")
        raise RenderError(f"{path}.type", "This is no type of topology that can be described here.", fix)
    known = [key for key in ("type", "default", form.units, "block_sizes" * (form is BLOCK)) if key]
    for key in entry:
        if key not in known:
            fix = did_you_mean(key, known, f"Its keys are {', '.join(known)}.")
            raise RenderError(f"{path}.{key}", f"A {form.name} topology has no {key}.", fix)
    if not isinstance(entry.get("default", False), bool):
        raise RenderError(f"{path}.default", "This must be true or false.", "Write it without quotes.")
    return form, entry


def _require_used(
    entries: Mapping[str, tuple[Form, Variables]], cluster: Variables, hosts: Mapping[str, Variables]
) -> None:
    """Refuse a switch or block that no named topology would take up."""
    for form, variable in _HOST_VARIABLE.items():
        named = [name for name, (each, _) in entries.items() if each is form]
        plain = {}
        for node, variables in hosts.items():
            value, path = variables.get(variable), f"{node}: {variable}"
            if not isinstance(value, Mapping):
                plain[node] = {variable: value}
            for name in mapping(value, path) if isinstance(value, Mapping) else ():
                if name not in named:
                    fix = did_you_mean(name, named, f"Add it to {_NAMED}, with type: {form.name}.")
                    raise RenderError(f"{path}.{name}", f"There is no {form.name} topology {name}.", fix)
        unused = _forms_in_use(cluster, plain).get(form)
        if unused and all(form.units in entries[name][1] for name in named):
            fix = f"Add a topology with type: {form.name} and no {form.units} of its own, or remove this."
            raise RenderError(unused, f"No topology in {_NAMED} uses this.", fix)


def _named_home(node: str, form: Form, variables: Variables, name: str, own: bool) -> _Given:
    variable = _HOST_VARIABLE.get(form, "")
    value, path = variables.get(variable), f"{node}: {variable}"
    if isinstance(value, Mapping):
        return _Given(mapping(value, path).get(name), f"{path}.{name}")
    return _Given(None if own else value, path)


def _build(
    form: Form, given: _Given, homes: Mapping[str, _Given], sizes: _Given, release: Release
) -> Topology:
    units = {unit.name: unit for unit in read_units(form, given.value, given.path)}
    declared = {*units, *(child for unit in units.values() for child in unit.children or ())}

    def units_of(home: _Given) -> Iterator[Unit]:
        for name in _names_of_homes(form, home):
            if name not in declared and declared and (form is BLOCK or _is_misspelt(name, declared)):
                fix = did_you_mean(name, declared, f"Add it to {given.path}.")
                raise RenderError(home.path, f"{given.path} has no {form.unit} {name}.", fix)
            unit = units.setdefault(name, Unit(name))
            if unit.children:
                message = f"{name} has child switches, so it cannot hold nodes as well."
                raise RenderError(home.path, message, f"Put the node on a leaf switch below {name}.")
            yield unit

    placed: dict[str, list[Unit]] = {}
    for node in sorted(homes, key=natural_key):
        if (value := repr(homes[node].value)) not in placed:
            with _naming_all(node, homes):
                placed[value] = list(units_of(homes[node]))
        for unit in placed[value]:
            unit.nodes = unit.nodes or []
            unit.nodes.append(node)
    topology = Topology(form, list(units.values()), read_sizes(sizes.value, sizes.path))
    if not units:
        fix = f"Set {_HOST_VARIABLE[form]} on the nodes." if form in _HOST_VARIABLE else "List them."
        raise RenderError(given.path, f"There are no {form.units}.", fix)
    if form is TREE:
        return _finish_tree(topology, given.path, release)
    if not declared:
        topology.units.sort(key=lambda unit: natural_key(unit.name))
    if form is BLOCK and release < (24, 5) and topology.block_sizes:
        actual = base_size(Topology(form, topology.units))
        if topology.block_sizes[0] != actual:
            message = f"Slurm {release} takes the base size from the blocks, which have {actual} nodes."
            raise RenderError(sizes.path, message, f"Start the sizes with {actual}, or upgrade to 24.05.")
    return topology


@contextmanager
def _naming_all(node: str, homes: Mapping[str, _Given]) -> Iterator[None]:
    """A fault in one node's place is that of every node with the same value."""
    try:
        yield
    except RenderError as error:
        alike = fold_sorted(name for name, home in homes.items() if home.value == homes[node].value)
        raise RenderError(alike + error.path.removeprefix(node), error.message, error.fix) from None


def _names_of_homes(form: Form, home: _Given) -> list[str]:
    if not _is_set(home.value):
        return []
    if form is TREE and isinstance(home.value, list):
        return list(dict.fromkeys(unit_name(each, f"{home.path}[{n}]") for n, each in enumerate(home.value)))
    return [unit_name(home.value, home.path)]


def _is_misspelt(name: str, declared: set[str]) -> bool:
    """A leaf that nothing names is a root of its own, unless it is a named one in another letter case."""
    return len(declared) < 1000 and keys.closest(name, declared, cutoff=1) is not None


def _finish_tree(topology: Topology, path: str, release: Release) -> Topology:
    tree = Tree(topology)
    for cycle in tree.cycles():
        message = f"{cycle[0]} is below itself: {' -> '.join(cycle[:20])}."
        raise RenderError(f"{path}.{cycle[-2]}", message, "List each link once, from the upper switch.")
    for switch in topology.units:
        if lacking := [child for child in switch.children or () if child not in tree.switches]:
            roots = (root for root in tree.roots[:1000] if root != switch.name)
            fix = f"Set slurm_switch on its nodes, or add `{lacking[0]}:` to {path} if it is empty for now."
            message = f"No node is on {listed(lacking)}, and {path} does not define it."
            raise RenderError(f"{path}.{switch.name}", message, did_you_mean(lacking[0], roots, fix))
        if switch.nodes is None and switch.children is None and release < (25, 5):
            switch.nodes = []  # These releases accept an empty leaf only as Nodes="".
    return topology


def _ordered(topology: Topology, cluster: Variables) -> Topology:
    """Slurm numbers switches by their lines, so a cluster that was taken over keeps their order."""
    if topology.form is TREE and cluster.get("slurm_defaults", True):
        return children_first(topology)
    return topology
