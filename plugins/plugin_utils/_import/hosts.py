"""Nodes and controllers become hosts, and like nodes become a group with host ranges."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from ...module_utils._config import values
from ...module_utils._config.compose import in_order
from ...module_utils._config.hostlist import fold, fold_sorted, natural_key
from ...module_utils._config.slurm_conf import Node, NodeLine
from ...module_utils._findings import Rule
from .._describe.cluster import ROLES
from .._describe.nodes import LAYOUT
from .settings import record_keys
from .site import Data, Site

SHARED_HOST = Rule(
    "import-nodes-share-host",
    "warning",
    "Several imported nodes run on one machine.",
    "Each becomes a host of the inventory, so the files are rendered as they were. But `install` runs one "
    "slurmd on a host, and cannot take such a machine over.",
)

_HOST = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]*")
_ADDRESS = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]*|[0-9A-Fa-f]*(:[0-9A-Fa-f.]*){2,}")
_NUMBERED = re.compile(r"(.*?)([0-9]{1,18})([^0-9]*)")
_TAKEN = frozenset(("all", "ungrouped", *ROLES))


@dataclass
class Kind:
    """Nodes that differ only in their names, addresses and ports."""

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
    """Of hosts and groups, which Ansible wants apart."""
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
    """Whether there may be no machine behind these nodes."""
    return line.cloud or "FUTURE" in line.get("State").upper()


def read_hosts(site: Site, gres_of: Mapping[str, Sequence[Data]]) -> Hosts:
    hosts = Hosts()
    kinds: dict[object, Kind] = {}
    nodes = [node for node in site.conf.nodes.values() if not is_absent(node.line)]
    shared = _shared_keys(site)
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
    hosts.kinds = list(kinds.values())
    _report_shared_machines(site, nodes)
    return hosts


def _shared_keys(site: Site) -> dict[int, tuple[Data, object]]:
    """Each line's keys that all its nodes have alike, and a value that is equal where they are."""
    found: dict[int, tuple[Data, object]] = {}
    for line in site.conf.node_lines:
        pairs = {key: pair for key, pair in line.pairs.items() if key not in line.lists}
        keys = record_keys(site, "slurm.conf", "NodeName", pairs)
        if len(ports := line.lists.get("Port", [])) == 1:
            keys["Port"] = _port(ports[0])
        if str(keys.get("State")).upper() == "UNKNOWN":
            del keys["State"]  # It says no more than its absence.
        found[id(line)] = in_order(keys), frozenset(keys.items())
    return found


def _port(text: str) -> int | str:
    return int(text) if re.fullmatch(r"[1-9][0-9]{0,4}", text) else text


def _own_keys(node: Node) -> Data:
    lists = node.line.lists
    if not lists:
        return {}
    own: Data = {key: node.get(key) for key in ("NodeHostname", "NodeAddr", "BcastAddr") if lists.get(key)}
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
    shared = _shared_keys(site) if absent else {}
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
            by_stem.setdefault(_word(start), []).append(kind)
    for stem, kinds in by_stem.items():
        tags = [_tags(kind) for kind in kinds]
        counts = Counter(tag for each in tags for tag in each)
        for kind, own in zip(kinds, tags):
            tag = next((tag for tag in own if counts[tag] == 1), "") if kinds[1:] else ""
            name = "_".join(filter(None, (stem, tag or ("" if stem in ("node", "nodes") else "nodes"))))
            name = "nodes" if name == "node" else name
            kind.group = hosts.claim(
                name if name[0].isalpha() and not name.startswith("slurm") else f"nodes_{name}"
            )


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
            plain = (hosts.host_of[node] for node in kind.nodes if node not in hosts.own)
            listed: Data = dict.fromkeys(host_ranges(plain))
            listed.update(_entry(site, hosts, node, {}) for node in kind.nodes if node in hosts.own)
            children[kind.group] = {"hosts": listed, **({"vars": gres} if gres else {})}
        else:
            host, variables = _entry(site, hosts, kind.nodes[0], kind.keys)
            single[host] = {**variables, **gres}
    return {key: value for key, value in (("children", children), ("hosts", single)) if value}


def _entry(site: Site, hosts: Hosts, name: str, keys: Data) -> tuple[str, Data]:
    node, host = site.conf.nodes[name], hosts.host_of[name]
    variables: Data = {"slurm_node": {**hosts.own.get(name, {}), **keys}}
    # A name that is not the machine's own would lead SSH nowhere.
    if (
        (host != node.hostname or host.isdigit())
        and host != node.address
        and _ADDRESS.fullmatch(node.address)
    ):
        variables = {"ansible_host": node.address, **variables}
    return host, variables


def host_ranges(names: Iterable[str]) -> Iterator[str]:
    """Patterns such as n[01:16]-ib, each of which Ansible expands to a run of these names."""
    runs: dict[tuple[str, str], list[list[str]]] = {}
    for name in sorted(names, key=natural_key):
        match = _NUMBERED.fullmatch(name)
        head, number, tail = match.groups() if match else (name, "", "")
        of_pattern = runs.setdefault((head, tail), [])
        last = of_pattern[-1] if of_pattern else None
        if last and number and last[1] and number == _following(*last):
            last[1] = number
        else:
            of_pattern.append([number, number])
    for (head, tail), found in runs.items():
        yield from (f"{head}{low if low == high else f'[{low}:{high}]'}{tail}" for low, high in found)


def _following(first: str, last: str) -> str:
    """Ansible keeps a padded range to one width."""
    number = str(int(last) + 1).zfill(len(first))
    return "" if first[0] == "0" and first != "0" and len(number) > len(first) else number
