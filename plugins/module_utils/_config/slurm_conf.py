"""slurm.conf by meaning: DEFAULT records applied, hostlists expanded and NodeSets resolved."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from heapq import heappop, heappush
from itertools import chain
from typing import NamedTuple

from . import hostlist, keys, values
from .document import MAX_CHARACTERS, Document, Problem, Record, load
from .layout import Layout, derive
from .syntax import Pair

MAX_NODES = 200_000
"""Our limit on the nodes of a cluster."""
MAX_MENTIONS = 3_000_000
"""Our limit on the names that are looked at in all: of hostlists, of sets, and wherever two lists meet."""
UNDEFINED_WEIGHT = 10
"""A name that is no node is kept and reported, so it counts as so many."""
_MENTIONS_A_LINE = 50
"""So many more are allowed for each line, since a long file may take long."""

PER_NODE_KEYS = ("NodeHostname", "NodeAddr", "BcastAddr", "Port")
"""Keys whose value is a list in step with NodeName."""
_NOT_REPEATED = frozenset((*PER_NODE_KEYS, "Nodes"))
NOT_INHERITED = {
    "NodeName": frozenset(("NodeHostname", "NodeAddr", "BcastAddr", "GresConf")),
    "PartitionName": frozenset(
        (
            "DisableRootJobs",
            "ExclusiveTopo",
            "ExclusiveUser",
            "PowerDownOnIdle",
            "SelectTypeParameters",
            "SuspendTime",
        )
    ),
}
"""Keys that Slurm does not take from a DEFAULT record."""

_OUT_OF_SERVICE = re.compile("DOWN|DRAIN|FAIL|FUTURE")
_FUNCTION = re.compile(r"(feature|(?:block|ring|switch|torus)(?:with)?)\{(.*)\}")


class Controller(NamedTuple):
    name: str
    address: str
    pair: Pair


@dataclass
class Line:
    """A NodeName or PartitionName record with its defaults applied."""

    record: Record
    pairs: dict[str, Pair]
    """By current key name (CPUs for Procs). An inherited pair points at its DEFAULT line."""

    def get(self, key: str, default: str = "") -> str:
        pair = self.pairs.get(key)
        return pair.value if pair else default

    @property
    def values(self) -> dict[str, str]:
        return {key: pair.value for key, pair in self.pairs.items()}


@dataclass
class NodeLine(Line):
    names: list[str]
    lists: dict[str, list[str]]
    """Those of PER_NODE_KEYS that it has, expanded."""

    @property
    def layout(self) -> Layout:
        """Raises ValueError if one of the CPU keys holds no number."""
        return derive(self.values)

    @property
    def cloud(self) -> bool:
        return self.get("State").upper().startswith("CLOUD")


class Node(NamedTuple):
    name: str
    line: NodeLine
    position: int
    """Among the names of its line."""

    def get(self, key: str, default: str = "") -> str:
        """This node's value: for NodeAddr and the like, its own entry of the list."""
        entries = self.line.lists.get(key)
        return entries[min(self.position, len(entries) - 1)] if entries else self.line.get(key, default)

    @property
    def values(self) -> dict[str, str]:
        return {key: self.get(key) for key in self.line.pairs}

    @property
    def hostname(self) -> str:
        return self.get("NodeHostname") or self.name

    @property
    def address(self) -> str:
        return self.get("NodeAddr") or self.hostname


class Selection(NamedTuple):
    """What an expression of nodes, NodeSets or ALL stands for."""

    nodes: list[str]
    """Each once. Shared between callers, so not to be changed."""
    unknown: list[str]


@dataclass
class Partition(Line):
    name: str
    nodes: list[str]
    unknown: list[str]
    """Names in its Nodes that are neither a node nor a NodeSet."""

    @property
    def in_effect(self) -> dict[str, Pair]:
        """Its pairs, with the old Priority as the two keys that it overrides, even from a DEFAULT record."""
        pairs = dict(self.pairs)
        if priority := pairs.pop("Priority", None):
            pairs.update(PriorityJobFactor=priority, PriorityTier=priority)
        return pairs


@dataclass
class SlurmConf:
    document: Document
    node_lines: list[NodeLine] = field(default_factory=list)
    nodes: dict[str, Node] = field(default_factory=dict)
    """In the file's order. Of a name defined twice, the first."""
    nodesets: dict[str, Record] = field(default_factory=dict)
    partition_lines: list[Partition] = field(default_factory=list)
    partitions: dict[str, Partition] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    """Hostlists that could not be expanded. See also `document.problems` and `document.unread()`."""
    _left: int | None = MAX_MENTIONS
    _characters: int = 0
    _selections: dict[str, Selection] = field(default_factory=dict)

    def copy(self) -> SlurmConf:
        """The same configuration, with problems and a count of work that are its own from here on."""
        return replace(self, problems=[*self.problems], _selections={**self._selections})

    def get(self, key: str, default: str = "") -> str:
        """A global value, by Slurm's spelling of its key."""
        return self.document.get(key, default)

    def options(self, key: str) -> dict[str, str]:
        """A global comma list by lower-case name: `"cloud_dns" in conf.options("SlurmctldParameters")`."""
        return values.options(self.get(key))

    @property
    def settings(self) -> dict[str, list[str]]:
        """Global values by current key name: all of a repeatable key's, else only the one that counts."""
        return {name: [pair.value for pair in pairs] for name, pairs in self.document.in_effect()}

    @property
    def controllers(self) -> list[Controller]:
        """The primary first; from SlurmctldHost or, without it, from ControlMachine and BackupController."""
        found = []
        for pair in self.document.settings.get("SlurmctldHost", []):
            name, _, address = pair.value.partition("(")
            found.append(Controller(name, address.removesuffix(")") or name, pair))
        if not found:
            for host, address in (("ControlMachine", "ControlAddr"), ("BackupController", "BackupAddr")):
                if old := self.document.pair(host):
                    found.append(Controller(old.value, self.get(address, old.value), old))
        return found

    @cached_property
    def out_of_service(self) -> dict[str, tuple[str, str]]:
        """The state and reason of each node that the files declare to be DOWN, DRAIN, FAIL or FUTURE."""
        found = {}
        typed: list[tuple[list[str], Line | Record, str]] = [
            (line.names, line, "") for line in self.node_lines
        ]
        typed += [(self.select(each.head).nodes, each, "DOWN") for each in self.document.of_kind("DownNodes")]
        for names, line, default in typed:
            state = _OUT_OF_SERVICE.match(line.get("State", default).upper())
            if state and self.spend(len(names), (line.record if isinstance(line, Line) else line).head):
                found.update(dict.fromkeys(names, (state[0], line.get("Reason"))))
        return found

    def expand(self, pair: Pair, expr: str | None = None) -> list[str]:
        """The names in a pair's value. If it is no hostlist: none, and a new entry in `problems`."""
        if self._left is None:
            return []
        try:
            names = hostlist.expand(pair.value if expr is None else expr)
        except hostlist.HostlistTooLarge as error:
            self._too_large(f"{pair.key}: {error}.", pair)
            return []
        except hostlist.HostlistError as error:
            fix = "Write names and ranges like n[1-4,7],login."
            self.problems.append(
                Problem("hostlist-invalid", f"{pair.key}: {error}.", fix, pair.file, pair.line)
            )
            return []
        self.spend(len(names), pair)
        return names

    def spend(self, names: int, pair: Pair) -> bool:
        """Count work that is about to be done. Past the limit it must be left, and `problems` says so."""
        if self._left is not None:
            self._left -= names
            if self._left + _MENTIONS_A_LINE * len(self.document.statements) < 0:
                self._give_up(f"The lists and sets up to here stand for over {MAX_MENTIONS:,} names.", pair)
        return self._left is not None

    def _give_up(self, message: str, pair: Pair) -> None:
        if self._left is not None:
            self._too_large(message, pair)
        self._left = None

    def _write_out(self, record: Record, pairs: dict[str, Pair], times: int) -> None:
        self._characters += times * sum([len(pairs[key].value) for key in pairs if key not in _NOT_REPEATED])
        if self._characters > MAX_CHARACTERS:
            message = f"With a line for each node, and its defaults, this is over {MAX_CHARACTERS >> 20} MiB."
            self._give_up(message, record.head)

    def select(self, pair: Pair) -> Selection:
        """The nodes that a value like a partition's Nodes stands for."""
        if pair.value not in self._selections:
            names = self._resolve(pair)
            known = list(filter(self.nodes.__contains__, names))
            unknown = [name for name in names if name not in self.nodes] if len(known) < len(names) else []
            self.spend(UNDEFINED_WEIGHT * len(unknown), pair)
            self._selections[pair.value] = Selection(known, unknown)
        return self._selections[pair.value]

    def _resolve(self, pair: Pair) -> Collection[str]:
        if pair.value.upper() == "ALL":
            return self.nodes
        names = dict.fromkeys(self.expand(pair))
        order = self._set_order
        ahead = sorted((order[name], name) for name in names.keys() & order.keys())
        # Slurm replaces sets in the order of their lines, so a set may name a later set but no earlier one.
        while ahead:
            position, name = heappop(ahead)
            del names[name]
            members = dict.fromkeys(self.members(self.nodesets[name]))
            for inner in members.keys() & order.keys():
                if order[inner] > position and inner not in names:
                    heappush(ahead, (order[inner], inner))
            names.update(members)
        if "{" not in pair.value and not self._sets_have_functions:
            return names
        found: dict[str, None] = {}
        for name in names:
            function = _FUNCTION.fullmatch(name)
            if not function:
                found[name] = None
            elif function[1] == "feature":
                found.update(dict.fromkeys(self._with_feature(function[2], pair)))
        return found

    @cached_property
    def _sets_have_functions(self) -> bool:
        return any("{" in each.get("Nodes") for each in self.nodesets.values())

    def members(self, nodeset: Record) -> list[str]:
        """The names that a NodeSet stands for, defined as nodes or not."""
        pair = nodeset.pairs.get("Nodes")
        if pair and pair.value.upper() == "ALL":
            return list(self.nodes) if self.spend(len(self.nodes), pair) else []
        names = self._with_feature(nodeset.get("Feature"), nodeset.head) if "Feature" in nodeset.pairs else []
        return names + self.expand(pair) if pair else names

    def _with_feature(self, feature: str, pair: Pair) -> list[str]:
        groups = self.features.get(feature, ())
        return list(chain(*groups)) if self.spend(sum(map(len, groups)), pair) else []

    @cached_property
    def features(self) -> dict[str, list[list[str]]]:
        """The nodes that have each feature, in groups that share a value of Features."""
        groups: dict[str, list[str]] = {}
        for line in self.node_lines:
            groups.setdefault(line.get("Features"), []).extend(line.names)
        found: dict[str, list[list[str]]] = {}
        for text, names in groups.items():
            for feature in dict.fromkeys(values.items(text)):
                found.setdefault(feature, []).append(names)
        return found

    @cached_property
    def listed_in_partitions(self) -> set[str]:
        """The entries of the partitions' Nodes as typed, which shows the NodeSets that they use."""
        lists = {each.get("Nodes") for each in self.partition_lines}
        return {item for each in lists for item in values.items(each)}

    @cached_property
    def _set_order(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.nodesets)}

    def _too_large(self, message: str, pair: Pair) -> None:
        fix = "That is past the limit of what is read. Look for a mistyped range."
        self.problems.append(Problem("limit-exceeded", message, fix, pair.file, pair.line))

    def _add_nodes(self, record: Record, pairs: dict[str, Pair]) -> None:
        names = self.expand(record.head)
        if len(self.nodes) + len(names) > MAX_NODES:
            self._give_up(f"With this line there are over {MAX_NODES:,} nodes.", record.head)
        self._write_out(record, pairs, len(names))
        if self._left is None:
            return
        lists = {
            key: self.expand(pairs[key], _as_hostlist(key, pairs)) for key in PER_NODE_KEYS if key in pairs
        }
        line = NodeLine(record, pairs, names, lists)
        self.node_lines.append(line)
        for position, name in enumerate(names):
            self.nodes.setdefault(name, Node(name, line, position))

    def _add_partition(self, record: Record, pairs: dict[str, Pair]) -> None:
        self._write_out(record, pairs, 1)
        selection = self.select(pairs["Nodes"]) if "Nodes" in pairs else Selection([], [])
        partition = Partition(record, pairs, record.name, *selection)
        self.partition_lines.append(partition)
        self.partitions.setdefault(record.name, partition)


def read(files: Mapping[str, str], name: str = "slurm.conf") -> SlurmConf:
    """Read `files[name]` as a slurm.conf, as far as it can be read. Never raises on what the files hold."""
    return interpret(load(files, name, "slurm.conf"))


def interpret(document: Document) -> SlurmConf:
    conf = SlurmConf(document)
    for record, pairs in _with_defaults(document, "NodeName"):
        conf._add_nodes(record, pairs)
    for record in document.of_kind("NodeSet"):
        conf.nodesets.setdefault(record.name, record)
    for record, pairs in _with_defaults(document, "PartitionName"):
        conf._add_partition(record, pairs)
    for record in document.of_kind("DownNodes"):
        conf.spend(UNDEFINED_WEIGHT * max(hostlist.weight(record.name) - len(conf.nodes), 0), record.head)
    return conf


def is_default(record: Record) -> bool:
    return record.kind in NOT_INHERITED and record.name.upper() == "DEFAULT"


def _with_defaults(document: Document, kind: str) -> Iterator[tuple[Record, dict[str, Pair]]]:
    aliases = {key.name: key.canonical for key in keys.section("slurm.conf", kind).values()}
    aliases = {old: new for old, new in aliases.items() if old != new}
    defaults: dict[str, Pair] = {}
    for record in document.of_kind(kind):
        if is_default(record):
            inherited = (key for key in record.pairs if keys.lookup("slurm.conf", kind, key))
            defaults.update({key: record.pairs[key] for key in inherited if key not in NOT_INHERITED[kind]})
            continue
        pairs = {**defaults, **record.pairs}
        for old in [old for old in aliases if old in pairs]:
            new, pair = aliases[old], pairs.pop(old)
            # The new name wins even from a DEFAULT line; only for features does the nearer line win.
            nearer = old == "Feature" and (old in record.pairs or new not in record.pairs)
            if nearer or new not in pairs:
                pairs[new] = pair
        yield record, pairs


def _as_hostlist(key: str, pairs: Mapping[str, Pair]) -> str:
    value = pairs[key].value
    bare_ports = key == "Port" and not value.startswith("[") and ("-" in value or "," in value)
    return f"[{value}]" if bare_ports else value
