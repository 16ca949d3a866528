"""A fabric's topology, with an account of what was left out and of what differs from the declared one."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from ...module_utils._config.hostlist import natural_key
from ...module_utils._fabric.model import Fabric, Node
from ...module_utils._findings import Finding, Rule, at_most
from ...module_utils._topology.model import Topology
from ...module_utils._topology.report import hostlist, listed
from ...module_utils._topology.tree import Tree
from .cabling import Cabling, match
from .hierarchy import Hierarchy, derive

NO_NODES = Rule(
    "fabric-no-nodes",
    "error",
    "No node was found on the fabric.",
    "No adapter could be matched to a node by GUID or by name, so there is no topology to derive.",
)
NODE_MISSING = Rule(
    "fabric-node-missing",
    "warning",
    "A node was not found on the fabric.",
    "It is off, its link is down, or its adapter announces no name and its GUIDs are not known. It is left "
    "out of the discovered topology.",
)
NAMELESS = Rule(
    "fabric-adapter-unmatched",
    "warning",
    "Adapters could not be matched to a host.",
    "Until a host's rdma-ndd names them, adapters announce factory text or localhost. They are matched by "
    "GUID where the node can be asked, and otherwise left out. Aggregation nodes are part of a switch, and "
    "not counted.",
)
LEFT_OUT = Rule(
    "fabric-left-out",
    "warning",
    "Hosts or switches of the fabric are not in the topology.",
    "Storage and management hosts are not nodes. A switch is left out if it serves only them or another "
    "rail, or if it joins nothing that the switches below it don't.",
)
RAILS_DIFFER = Rule(
    "fabric-rails-differ",
    "warning",
    "A node is not on the same leaf switches as its neighbours.",
    "Nodes with several adapters normally share all their leaves. One that differs has a cable in the wrong "
    "switch, a link that is down or an adapter without a name.",
)
SWITCH_ADDED = Rule(
    "fabric-switch-added",
    "warning",
    "The discovered topology has a switch that the fabric lacks.",
    "Slurm's tree has no nodes on inner switches and no links within a level, so a logical switch stands for "
    "either. Parts with no cable between them are never joined.",
)
PARTS = Rule(
    "fabric-disconnected",
    "warning",
    "No link was found between parts of the fabric.",
    "Jobs cannot span the parts. With LLDP, links between switches are seen only by asking the switches.",
)
MISCABLED = Rule(
    "fabric-node-miscabled",
    "warning",
    "A node is cabled to another leaf switch than the declared one.",
    "A declared leaf is the real switch of that name, or else the one that most of its nodes are cabled to. "
    "Slurm places this node's jobs as if it were there too.",
)
LINK_MISSING = Rule(
    "fabric-link-missing",
    "warning",
    "A declared link between two switches is not on the fabric.",
    "This is checked where both switches are declared under the names that they have on the fabric.",
)

_MAX_EXAMPLES = 5


class Discovery(NamedTuple):
    topology: Topology
    homes: dict[str, list[str]]
    findings: list[Finding]


def discover(
    fabric: Fabric,
    nodes: Mapping[str, Node],
    *,
    only_known: bool = True,
    declared: Topology | None = None,
    devices: str | None = None,
    all_rails: bool = False,
) -> Discovery:
    """Without `only_known`, a named host is a node even if `nodes` lacks it."""
    cabling = match(fabric, nodes, only_known=only_known, devices=devices)
    hierarchy = derive(cabling, all_rails=all_rails)
    findings = [*_account(cabling, hierarchy, nodes, devices), *_odd_rails(cabling)]
    if declared:
        findings += [*_miscabled(cabling, declared), *_missing_links(cabling, declared)]
    return Discovery(hierarchy.topology, hierarchy.homes, findings)


def as_inventory(discovery: Discovery, group: str) -> str:
    """A YAML inventory to put beside the cluster's own. Names from a fabric hold no template syntax."""
    inner = [unit for unit in reversed(discovery.topology.units) if unit.children]
    lines = ["---", f"{group}:", "  vars:", "    slurm_switches:" + ("" if inner else " {}")]
    lines += [f"      {json.dumps(unit.name)}: {json.dumps(unit.children)}" for unit in inner]
    lines.append("  hosts:")
    for node, leaves in discovery.homes.items():
        home = leaves[0] if len(leaves) == 1 else leaves
        lines.append(f"    {json.dumps(node)}: {{slurm_switch: {json.dumps(home)}}}")
    return "\n".join(lines) + "\n"


def _account(
    cabling: Cabling, hierarchy: Hierarchy, nodes: Collection[str], devices: str | None
) -> Iterator[Finding]:
    if not cabling.adapters:
        named = f" named like {devices}" if devices else ""
        fix = "Check that this is the nodes' fabric, and that adapters announce their hosts' names."
        yield NO_NODES.finding(f"No adapter{named} on the fabric belongs to a node.", fix)
    elif missing := [node for node in nodes if node not in cabling.adapters]:
        fix = "Check its link and its adapter's name, or give it a switch by hand."
        yield NODE_MISSING.finding(
            f"No adapter was found for {listed(missing)}.", fix, host=hostlist(missing)
        )
    if nameless := sorted(cabling.nameless, key=lambda each: natural_key(f"{each.switch} {each.port}")):
        examples = at_most(
            _MAX_EXAMPLES, (f"{each.label} on {each.switch} port {each.port}" for each in nameless), "; "
        )
        fix = "Let the discover playbook match them by GUID, or start rdma-ndd on their hosts."
        yield NAMELESS.finding(f"{len(nameless)} adapter(s) match no host: {examples}.", fix)
    if cabling.foreign:
        message = f"These hosts are on the fabric but are not nodes: {listed(cabling.foreign)}."
        yield LEFT_OUT.finding(message, "Nothing, unless one of them is a node under another name.")
    tree = Tree(hierarchy.topology)
    if cabling.adapters and (unused := cabling.neighbours.keys() - tree.switches.keys()):
        message = f"These switches serve only other rails or hosts, or add no path: {listed(unused)}."
        yield LEFT_OUT.finding(message, "Nothing, unless nodes are missing too.")
    for name, reason in hierarchy.added.items():
        yield SWITCH_ADDED.finding(f"The switch {name} was added, since {reason}.", "Keep it, if that is so.")
    if tree.roots and max(map(tree.node_count, tree.roots)) < len(hierarchy.homes):
        tops = {tree.reach(root): root for root in tree.roots}.values()
        unasked = any(root not in cabling.surveyed for root in tree.roots)
        fix = (
            "Ask the switches too, or add the upper ones by hand."
            if unasked
            else "Give each its own partition."
        )
        yield PARTS.finding(f"No link was found between the parts below {listed(tops)}.", fix)


def _odd_rails(cabling: Cabling) -> Iterator[Finding]:
    by_leaves: dict[frozenset[str], list[str]] = {}
    for node in sorted(cabling.adapters, key=natural_key):
        by_leaves.setdefault(cabling.leaves_of(node), []).append(node)
    usual: dict[str, frozenset[str]] = {}
    for leaves in sorted(by_leaves, key=lambda each: (len(by_leaves[each]), len(each))):
        usual.update(dict.fromkeys(leaves, leaves))
    for leaves, nodes in by_leaves.items():
        expected = max(
            (usual[leaf] for leaf in sorted(leaves)), key=lambda each: (each != leaves, len(each & leaves))
        )
        if expected != leaves and len(by_leaves[expected]) > len(nodes):
            others = f"{listed(by_leaves[expected])} on {listed(expected)}"
            message = f"{listed(nodes)} is on {listed(leaves)}, but {others}."
            yield RAILS_DIFFER.finding(
                message, "Check the cables and links of its adapters.", host=hostlist(nodes)
            )


def _miscabled(cabling: Cabling, declared: Topology) -> Iterator[Finding]:
    homes = declared.homes()
    real = _real_leaves(cabling, homes)
    called = {switch: leaf for leaf, switch in real.items()}
    wrong: dict[tuple[str, str], list[tuple[str, str]]] = {}
    for node in sorted(homes.keys() & cabling.adapters.keys(), key=natural_key):
        if lacking := [leaf for leaf in homes[node] if real.get(leaf) not in cabling.leaves_of(node)]:
            adapter = min(cabling.adapters[node], key=lambda each: each.switch not in called)
            wrong.setdefault((lacking[0], adapter.switch), []).append((node, adapter.port))
    for (leaf, switch), found in wrong.items():
        nodes, ports = [node for node, _ in found], ", ".join(port for _, port in found[:_MAX_EXAMPLES])
        there = called.get(switch, switch)
        alias = "" if there == switch else f", which is declared as {there}"
        message = f"{listed(nodes)} is declared on {leaf}, but cabled to {switch} (port {ports}){alias}."
        yield MISCABLED.finding(
            message, f"Move the cable, or declare the node on {there}.", host=hostlist(nodes)
        )


def _real_leaves(cabling: Cabling, homes: Mapping[str, list[str]]) -> dict[str, str]:
    """The real switch that each declared leaf stands for, one to one."""
    votes = Counter(
        (leaf, switch)
        for node, leaves in homes.items()
        for leaf in leaves
        for switch in cabling.leaves_of(node)
    )
    real = {leaf: leaf for leaves in homes.values() for leaf in leaves if leaf in cabling.neighbours}
    taken = set(real)
    for leaf, switch in sorted(votes, key=lambda pair: (-votes[pair], natural_key(" ".join(pair)))):
        if leaf not in real and switch not in taken:
            real[leaf] = switch
            taken.add(switch)
    return real


def _missing_links(cabling: Cabling, declared: Topology) -> Iterator[Finding]:
    for switch in declared.units:
        real = cabling.neighbours.get(switch.name)
        absent = [
            child
            for child in switch.children or ()
            if real is not None and child in cabling.neighbours and child not in real
            if not cabling.surveyed.isdisjoint((child, switch.name))
        ]
        if absent:
            message = f"{switch.name} is declared above {listed(absent)}, but no cable joins them."
            yield LINK_MISSING.finding(message, "Check the link, or correct the declared topology.")
