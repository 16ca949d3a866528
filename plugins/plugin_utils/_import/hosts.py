"""Nodes and controllers become hosts, and like nodes become a group with host ranges."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from ...module_utils._config import values
from ...module_utils._config.hostlist import fold, fold_sorted, natural_key
from ...module_utils._config.slurm_conf import Node, NodeLine
from ...module_utils._findings import Rule
from ...module_utils._rules.reachability import LOOPBACK
from .._conversion.compose import in_order
from .._describe.cluster import ROLES
from .._describe.nodes import LAYOUT
from .ranges import derived, expanded, host_ranges
from .settings import record_keys
from .site import Data, Site
from .text import Template

SHARED_HOST = Rule(
    "import-nodes-share-host",
    "warning",
    "Several imported nodes run on one machine.",
    "Each becomes a host of the inventory, so the files are rendered as they were. But `install` runs one "
    "slurmd on a host, and cannot take such a machine over.",
)

_HOST = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]*")
_ADDRESS = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]*|[0-9A-Fa-f]*(:[0-9A-Fa-f.]*){2,}")
_TAKEN = frozenset(("all", "ungrouped", *ROLES))
_WITHOUT_HOST = re.compile("CLOUD|FUTURE|EXTERNAL", re.IGNORECASE)
_WORTH_A_TEMPLATE = 8
_ADDRESSES = ("NodeHostname", "NodeAddr", "BcastAddr")
_LABELS = ("Features", "Weight", "State", "Reason", "Comment", "Extra", "Topology")
"""They say where a node stands or how it is used, and so often differ from rack to rack."""

_Shared = tuple[Data, object]


@dataclass
class Kind:
    """Nodes that differ only in their names, addresses, ports and labels, and by under 1% in memory."""

    keys: Data
    gres: Sequence[Data]
    nodes: list[str] = field(default_factory=list)
    group: str = ""


@dataclass
class Hosts:
    kinds: list[Kind] = field(default_factory=list)
    kind_of: dict[str, Kind] = field(default_factory=dict)
    host_of: dict[str, str] = field(default_factory=dict)
    """Each node's name in the inventory."""
    own: dict[str, Data] = field(default_factory=dict)
    """The keys that a node shares with no other."""
    names: set[str] = field(default_factory=set)
    """Hosts and groups have taken these. Ansible lets no host and group share a name."""
    clashes: Counter[str] = field(default_factory=Counter)
    machines: dict[str, str] = field(default_factory=dict)
    """Hosts by the name that the machine has for itself."""

    def claim(self, wanted: str) -> str:
        name = wanted
        while name in self.names or name in _TAKEN:
            self.clashes[wanted] += 1
            name = f"{wanted}_{self.clashes[wanted] + 1}"
        self.names.add(name)
        return name

    def add_host(self, name: str) -> str:
        """A name that Ansible reads as one host, and as text."""
        plain = _HOST.fullmatch(name)
        return self.claim(name if plain else re.sub(r"[^A-Za-z0-9_]+", "_", name))

    def server(self, name: str) -> str:
        """The host that a controller or slurmdbd runs on, which may have another role already."""
        short = name.partition(".")[0]
        known = self.machines.get(name) or self.host_of.get(name) or self.machines.get(short)
        host = self.machines[name] = known or self.add_host(name)
        if not short.isdigit():
            self.machines.setdefault(short, host)
        return host


def is_absent(line: NodeLine) -> bool:
    """Whether there may be no machine with a slurmd behind these nodes."""
    return bool(_WITHOUT_HOST.search(line.get("State")))


def read_hosts(site: Site, gres_of: Mapping[str, Sequence[Data]]) -> Hosts:
    hosts = Hosts()
    kinds: dict[object, Kind] = {}
    nodes = [node for node in site.conf.nodes.values() if not is_absent(node.line)]
    shared = _shared_keys(site, (line for line in site.conf.node_lines if not is_absent(line)))
    for node in nodes:
        keys, shape = shared[id(node.line)]
        gres = gres_of.get(node.name, ())
        signature = (shape, *map(id, gres))
        if signature not in kinds:
            # Without a size, the node would be measured. Slurm gives it one CPU.
            sized = any(key in keys for key in (*LAYOUT, "RealMemory"))
            kinds[signature] = Kind(keys if sized else {"CPUs": 1, **keys}, gres)
        kinds[signature].nodes.append(node.name)
        hosts.kind_of[node.name] = kinds[signature]
        if own := _own_keys(node):
            hosts.own[node.name] = own
    for node in sorted(nodes, key=lambda each: not _HOST.fullmatch(each.name)):  # Plain names come first.
        host = hosts.host_of[node.name] = hosts.add_host(node.name)
        hosts.machines.setdefault(node.hostname, host)
        if host != node.name or "." in host or host.isdigit():
            hosts.own[node.name] = {"NodeName": node.name, **hosts.own.get(node.name, {})}
    hosts.kinds = _joined(hosts, kinds.values())
    _report_shared_machines(site, nodes)
    return hosts


def _joined(hosts: Hosts, kinds: Collection[Kind]) -> list[Kind]:
    """One kind for each sort of hardware. `slurmd -C` gives like machines a few MiB more or less."""
    families: dict[object, list[list[Kind]]] = {}
    for kind in sorted(kinds, key=lambda each: -len(each.nodes)):
        memory = kind.keys.get("RealMemory")
        varying = (*_LABELS, *["RealMemory"] * isinstance(memory, int))
        rest = frozenset((key, value) for key, value in kind.keys.items() if key not in varying)
        near = families.setdefault((rest, isinstance(memory, int), *map(id, kind.gres)), [])
        if family := next((each for each in near if _is_near(each[0].keys.get("RealMemory"), memory)), None):
            family.append(kind)
        else:
            near.append([kind])
    for family in (family for near in families.values() for family in near if family[1:]):
        usual, common = family[0], _common_keys(family)
        for kind in family:
            own = {key: value for key, value in kind.keys.items() if value != common.get(key)}
            if "Features" in own:
                own["Features"] = tuple(
                    each for each in own["Features"] if each not in common.get("Features", ())
                )
            for node in kind.nodes:
                hosts.kind_of[node] = usual
                hosts.own.setdefault(node, {}).update(
                    {key: value for key, value in own.items() if value != ()}
                )
        usual.keys, usual.nodes = common, [node for kind in family for node in kind.nodes]
    return [kind for kind in kinds if hosts.kind_of[kind.nodes[0]] is kind]


def _is_near(usual: object, memory: object) -> bool:
    return (
        abs(usual - memory) * 100 < memory
        if isinstance(usual, int) and isinstance(memory, int) and memory
        else usual == memory
    )


def _common_keys(family: Sequence[Kind]) -> Data:
    """The keys that all have, each with its usual value. A node's own features add to its group's."""
    common: Data = {}
    for key, first in family[0].keys.items():
        counts: Counter[object] = Counter()
        for kind in family:
            counts[kind.keys.get(key)] += len(kind.nodes)
        if key == "Features":
            common[key] = tuple(
                name for name in first if all(name in each.keys.get(key, ()) for each in family)
            )
        elif None not in counts:
            common[key] = counts.most_common(1)[0][0]
    return {key: value for key, value in common.items() if value != ()}


def _shared_keys(site: Site, lines: Iterable[NodeLine]) -> dict[int, _Shared]:
    """Each line's keys that all its nodes have alike, and a value that is equal where they are."""
    found: dict[int, _Shared] = {}
    known: dict[object, _Shared] = {}  # A file with a line for each node has few kinds of line.
    for line in lines:
        pairs = {key: pair for key, pair in line.pairs.items() if key not in line.lists}
        ports = line.lists.get("Port", [])
        typed = (*((key, pair.value) for key, pair in pairs.items()), ports[0] if len(ports) == 1 else "")
        if not (shared := known.get(typed)):
            keys = record_keys(site, "slurm.conf", "NodeName", pairs)
            sound = len(keys) == len(pairs)
            if len(ports) == 1:
                keys["Port"] = _port(ports[0])
            if str(keys.get("State")).upper() == "UNKNOWN":
                del keys["State"]  # It says no more than its absence.
            shared = in_order(keys), frozenset(keys.items())
            if sound:
                known[typed] = shared
        found[id(line)] = shared
    return found


def _port(text: str) -> int | str:
    return int(text) if re.fullmatch(r"[1-9][0-9]{0,4}", text) else text


def _own_keys(node: Node) -> Data:
    lists = node.line.lists
    if not lists:
        return {}
    own: Data = {key: node.get(key) for key in _ADDRESSES if lists.get(key)}
    if own.get("NodeAddr") == node.hostname:
        del own["NodeAddr"]
    if own.get("NodeHostname") == node.name:
        del own["NodeHostname"]
    if len(lists.get("Port", ())) > 1:
        own["Port"] = _port(node.get("Port"))
    return own


def _report_shared_machines(site: Site, nodes: Sequence[Node]) -> None:
    counts = Counter(node.address for node in nodes)
    if sharing := [node for node in nodes if counts[node.address] > 1]:
        record = sharing[0].line.record
        message = "These nodes share a machine with another, which `install` cannot set up."
        fix = "Use the inventory with `render` only, or give each machine one node."
        names = fold_sorted(node.name for node in sharing)
        site.report(SHARED_HOST.finding(message, fix, file=record.file, line=record.line, host=names))


def cloud_nodes(site: Site) -> Data:
    alike: dict[object, tuple[Data, dict[str, Data]]] = {}
    absent = [node for node in site.conf.nodes.values() if is_absent(node.line)]
    shared = _shared_keys(site, filter(is_absent, site.conf.node_lines))
    for node in absent:
        keys, shape = shared[id(node.line)]
        own = _own_keys(node)
        alike.setdefault((shape, *own), (keys, {}))[1][node.name] = own
    found = {}
    for keys, nodes in alike.values():
        listed = {key: fold(str(own[key]) for own in nodes.values()) for key in next(iter(nodes.values()))}
        implied = {
            key: value for key, value in keys.items() if (key, str(value).upper()) != ("State", "CLOUD")
        }
        found[fold(nodes)] = {**listed, **implied}
    return found


def name_groups(hosts: Hosts) -> None:
    """After the hosts' common start, and where that is not enough, after what sets the kind apart."""
    by_stem: dict[str, list[Kind]] = {}
    for kind in hosts.kinds:
        if kind.nodes[1:]:
            start = re.sub(r"[^a-z]+$", "", os.path.commonprefix(kind.nodes).lower())  # noqa: RUF071
            # Names that start with slurm_ are the collection's own.
            stem = re.sub(r"^slurm(d(?![a-z]))?_?|_?nodes?$", "", _word(start))
            by_stem.setdefault(stem, []).append(kind)
    for stem, kinds in by_stem.items():
        tags = [_tags(kind) for kind in kinds]
        counts = Counter(tag for each in tags for tag in each)
        for kind, own in zip(kinds, tags):
            tag = next((tag for tag in own if counts[tag] == 1), "") if kinds[1:] else ""
            name = f"{stem}_{tag or 'nodes'}" if stem[:1].isalpha() else f"nodes_{tag}".rstrip("_")
            kind.group = hosts.claim(name)


def _word(text: object) -> str:
    return re.sub(r"[^a-z0-9]+", "_", str(text).lower()).strip("_")[:30]


def _tags(kind: Kind) -> list[str]:
    keys = kind.keys
    gres = keys.get("Gres", ())
    resources = (item.split(":") for item in (values.items(gres) if isinstance(gres, str) else gres))
    memory = keys.get("RealMemory")
    tags = [
        *(part for parts in resources for part in parts if part[:1].isalpha()),
        *keys.get("Features", ()),
        *([f"{keys['CPUs']}cpu"] if "CPUs" in keys else []),
        *([f"{round(memory / 1024)}g"] if isinstance(memory, int) else []),
    ]
    return list(dict.fromkeys(filter(None, map(_word, tags))))


def compute_group(site: Site, hosts: Hosts) -> Data:
    """The group slurm_compute. A node that is like no other has its keys to itself."""
    children, single = {}, {}
    for kind in hosts.kinds:
        gres = {"slurm_gres": list(kind.gres)} if kind.gres else {}
        if kind.group:
            children[kind.group] = {"hosts": _members(site, hosts, kind), **({"vars": gres} if gres else {})}
        else:
            host, variables = _entry(site, hosts, kind.nodes[0], kind.keys)
            single[host] = {**variables, **gres}
    return {key: value for key, value in (("children", children), ("hosts", single)) if value}


def _members(site: Site, hosts: Hosts, kind: Kind) -> Data:
    """In ranges, as far as the hosts' own keys are equal or follow from their names."""
    entries = dict(_entry(site, hosts, node, {}) for node in kind.nodes)
    alike: dict[tuple[tuple[str, object], ...], list[str]] = {}
    for host, variables in entries.items():
        # Ansible would evaluate an ansible_host with another host's name when a task is delegated.
        if "ansible_host" not in variables:
            shape = tuple(
                (key, derived(host, value) if key in _ADDRESSES else value)
                for key, value in variables["slurm_node"].items()
            )
            alike.setdefault(shape, []).append(host)
    listed: dict[str, tuple[str, Data | None]] = {host: (host, each) for host, each in entries.items()}
    for shape, names in alike.items():
        fewest = _WORTH_A_TEMPLATE if any(isinstance(value, Template) for _, value in shape) else 1
        for pattern in host_ranges(names) if len(names) >= fewest else ():
            if len(run := expanded(pattern)) >= fewest:
                listed[run[0]] = pattern, {"slurm_node": dict(shape)} if shape else None
                for host in run[1:]:
                    del listed[host]
    return dict(listed[host] for host in sorted(listed, key=natural_key))


def _entry(site: Site, hosts: Hosts, name: str, keys: Data) -> tuple[str, Data]:
    node, host = site.conf.nodes[name], hosts.host_of[name]
    variables: Data = {"slurm_node": {**hosts.own.get(name, {}), **keys}}
    # A name that is not the machine's own would lead SSH nowhere, and a loopback address to the control node.
    target = next((each for each in (node.address, node.hostname) if not LOOPBACK.fullmatch(each)), host)
    if (host != node.hostname or host.isdigit()) and host != target and _ADDRESS.fullmatch(target):
        variables = {"ansible_host": target, **variables}
    return host, variables
