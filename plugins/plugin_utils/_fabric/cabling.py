"""Which of a fabric's adapters belong to which node, and what its switches are called."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from ...module_utils._config.hostlist import natural_key
from ...module_utils._fabric.model import Adapter, Fabric, Node
from .ibnetdiscover import is_part_of_switch
from .lldp import short

_MAX_NAME = 64
_ROOM_FOR_SUFFIXES = 26


@dataclass
class Cabling:
    """A fabric in Slurm's terms: switches by their names, and adapters by their nodes."""

    neighbours: dict[str, set[str]]
    surveyed: set[str]
    adapters: dict[str, list[Adapter]] = field(default_factory=dict)
    nameless: list[Adapter] = field(default_factory=list)
    foreign: set[str] = field(default_factory=set)
    """Hosts on the fabric that are not nodes."""

    def leaves_of(self, node: str) -> frozenset[str]:
        return frozenset(adapter.switch for adapter in self.adapters.get(node, ()))


def match(
    fabric: Fabric, nodes: Mapping[str, Node], *, only_known: bool, devices: str | None = None
) -> Cabling:
    """Without `only_known`, every host that announces a name is a node. `devices` is a shell pattern."""
    names = switch_names(fabric.switches)
    cabling = Cabling({name: set() for name in names.values()}, {names[each] for each in fabric.surveyed})
    for one, other in fabric.links:
        cabling.neighbours[names[one]].add(names[other])
        cabling.neighbours[names[other]].add(names[one])
    for adapter, node in _owners(fabric, nodes, only_known):
        adapter = adapter._replace(switch=names[adapter.switch])
        if node and (not devices or fnmatchcase(adapter.device, devices)):
            cabling.adapters.setdefault(node, []).append(adapter)
        elif not node and adapter.host:
            cabling.foreign.add(adapter.host)
        elif not node:
            cabling.nameless.append(adapter)
    return cabling


def switch_names(announced: Mapping[str, str]) -> dict[str, str]:
    """A switch's own name where it has one to itself, else with its identity. Order plays no part."""
    plain = {
        key: _plain(name)[: _MAX_NAME - _ROOM_FOR_SUFFIXES].strip("-") for key, name in announced.items()
    }
    uses = Counter(name.lower() for name in plain.values())
    return {
        key: name
        if name and uses[name.lower()] == 1
        else f"{name or 'sw'}-{_plain(key.replace(':', ''))[-16:]}"
        for key, name in plain.items()
    }


def _plain(text: str) -> str:
    """Fit for a hostlist, which holds no blanks and no number of 20 digits."""
    return re.sub(r"([0-9]{18})(?=[0-9])", r"\1-", re.sub(r"[^A-Za-z0-9_.]+", "-", text).strip("-"))


def _owners(
    fabric: Fabric, nodes: Mapping[str, Node], only_known: bool
) -> Iterator[tuple[Adapter, str | None]]:
    """A GUID decides, then the announced name, then a named adapter on the same card."""
    by_guid = {guid: name for name, node in nodes.items() for guid in node.devices}
    by_name = _by_name(nodes)
    found: list[tuple[Adapter, str | None]] = []
    for adapter in fabric.adapters:
        if guid := next((guid for guid in adapter.guids if guid in by_guid), None):
            device = nodes[by_guid[guid]].devices[guid] or adapter.device
            found.append((adapter._replace(device=device), by_guid[guid]))
        elif not is_part_of_switch(adapter):
            owner = by_name.get(adapter.host.lower()) or by_name.get(short(adapter.host))
            if owner and adapter.guids and _lists_its_devices(nodes[owner]):
                # The node knows its own adapters, so this one only carries its name, as a cloned image does.
                adapter, owner = adapter._replace(host=""), None
            elif not owner and not only_known and re.fullmatch(r"[\w.-]{1,253}", adapter.host, re.ASCII):
                owner = _plain(adapter.host[: len(short(adapter.host))])
            found.append((adapter, owner or None))
    cards: dict[int, set[str]] = {}
    for adapter, owner in found:
        if owner and adapter.system:
            cards.setdefault(adapter.system, set()).add(owner)
    for adapter, owner in sorted(found, key=lambda each: natural_key(f"{each[0].device} {each[0].label}")):
        siblings = cards.get(adapter.system, set())
        yield adapter, owner or (min(siblings) if len(siblings) == 1 and not adapter.host else None)


def _lists_its_devices(node: Node) -> bool:
    """GUIDs that came with their devices were read on the node itself, and are all that it has."""
    return bool(node.devices) and all(node.devices.values())


def _by_name(nodes: Mapping[str, Node]) -> dict[str, str]:
    """Nodes by each of their names that no other node has. A node's own name always counts."""
    claims: dict[str, set[str]] = {}
    for name, node in nodes.items():
        for each in (name, *node.names):
            for form in (each.lower(), short(each)):
                claims.setdefault(form, set()).add(name)
    unique = {form: min(owners) for form, owners in claims.items() if form and len(owners) == 1}
    return {**unique, **{name.lower(): name for name in nodes}}
