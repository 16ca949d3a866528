"""Checks of a tree of switches."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from .._config import values
from .._config.slurm_conf import Partition
from .._findings import Example, Finding, Rule, errors
from .._topology.model import YAML_FILE, Topology, Unit
from .._topology.report import at, listed, partitions_using
from .._topology.tree import Tree
from .context import Context

TREE_FILE = "TopologyPlugin=topology/tree\n# topology.conf"
LEAVES = f"{TREE_FILE}\nSwitchName=a Nodes=n[1-2]\nSwitchName=b Nodes=n[3-4]"
_CHAIN = ("SwitchName=s0 Nodes=n[1-4]", *(f"SwitchName=s{n + 1} Switches=s{n}" for n in range(22)))
MIXED_SWITCH = Rule(
    "topology-switch-mixed",
    "error",
    "A switch has both nodes and child switches.",
    "A switch is either a leaf with nodes or an inner switch with children. Slurm refuses a topology.conf "
    "with both; in topology.yaml it drops the children, which is a warning.",
    Example.within(f"{LEAVES}\nSwitchName=top Switches=a,b@", ' Nodes=""', ""),
    ("has both child switches and nodes",),
)
CHILDLESS = Rule(
    "topology-switch-childless",
    "error",
    "A switch has neither nodes nor child switches.",
    "Slurm exits on it up to 24.11. Later it is an empty leaf that nodes can join. An empty list of children "
    "crashes slurmctld in every release.",
    Example.within(f"{TREE_FILE}\nSwitchName=leaf Nodes=n[1-4]\nSwitchName=top@", "", " Switches=leaf"),
    ("has neither child switches nor nodes",),
)
UNDEFINED_CHILD = Rule(
    "topology-undefined-child",
    "error",
    "A switch names a child that is not defined.",
    "Every child needs a definition of its own, in the same letter case and with the same zero padding.",
    Example.within(f"{LEAVES}\nSwitchName=top Switches=a,b@", ",c", ""),
    ("has invalid child",),
)
CYCLE = Rule(
    "topology-cycle",
    "error",
    "A switch is its own child or descendant.",
    "Links are listed from the upper switch only. Slurm exits on a cycle without saying where it is.",
    Example.within(f"{LEAVES}\nSwitchName=top Switches=a,b@", ",top", ""),
    ("Switch configuration is not a tree",),
)
TOO_DEEP = Rule(
    "topology-order-too-deep",
    "error",
    "A deep tree is written from the top down.",
    "Slurm finds levels in at most 21 passes over the file, and needs one more wherever a child follows its "
    "parent. It then reports that the switches are not a tree. Written from the leaves up, any depth works.",
    Example("\n".join((TREE_FILE, *reversed(_CHAIN))), "\n".join((TREE_FILE, *_CHAIN))),
    ("Switch configuration is not a tree",),
)
DISCONNECTED = Rule(
    "topology-disconnected",
    "warning",
    "No switch reaches all nodes of a partition.",
    "A job runs only on nodes below one switch, so a job that needs more than the largest part waits for "
    "ever. Fabrics are taken to be separate on purpose where each has switches above its leaves, nodes of a "
    "kind of its own or a partition of its own, and with TopologyParam=TopoOptional.",
    Example.within(f"{LEAVES}@", "", "\nSwitchName=top Switches=a,b"),
    ("no switch can reach all nodes through its descendants",),
)

_MAX_PASSES = 21
_MAX_PATH = 12


def check_tree(context: Context, topology: Topology, topologies: list[Topology]) -> Iterator[Finding]:
    tree = Tree(topology)
    found = [
        finding for switch in topology.units for finding in _check_switch(context, topology, tree, switch)
    ]
    for path in tree.cycles():
        shown = path if len(path) <= _MAX_PATH else [*path[: _MAX_PATH - 2], "...", *path[-2:]]
        message = (
            f"The switch {path[0]} is below itself ({' -> '.join(shown)}), so slurmctld would not start."
        )
        fix = f"Remove {path[0]} from the children of {path[-2]}, or another link of this path."
        found.append(at(CYCLE, tree.switches[path[-2]].place, message, fix))
    passes = tree.passes()
    if late := next((name for name in tree.switches if passes.get(name, 0) > _MAX_PASSES), None):
        message = f"Slurm would give up on the level of {late} after {_MAX_PASSES} passes, and not start."
        found.append(
            at(TOO_DEEP, tree.switches[late].place, message, "Write each switch after its children.")
        )
    yield from found
    if topology.complete and not errors(found):
        yield from _check_reach(context, topology, topologies, tree)


def _check_switch(context: Context, topology: Topology, tree: Tree, switch: Unit) -> Iterator[Finding]:
    name, place = switch.name, switch.place
    if switch.nodes is not None and switch.children is not None:
        in_yaml = topology.place.file == YAML_FILE
        effect = "Slurm would ignore its children" if in_yaml else "Slurm would refuse the file"
        message = f"The switch {name} has both nodes and child switches, so {effect}."
        fix = f"Put its nodes on a leaf of their own, and make that a child of {name}."
        yield at(MIXED_SWITCH, place, message, fix, severity="warning" if in_yaml else None)
    elif switch.nodes is None and not switch.children:
        if topology.complete and (switch.children is not None or context.release < (25, 5)):
            message = f"The switch {name} has neither nodes nor child switches, so slurmctld would not start."
            yield at(CHILDLESS, place, message, "Give it one of the two, or remove it.")
    elif topology.complete and (
        lacking := [each for each in switch.children or () if each not in tree.switches]
    ):
        orphans = (root for root in tree.roots[:1000] if root != name)
        fix = context.suggest(lacking[0], orphans, name, "Define it, or take it out of the list.")
        if lacking[0] in context.conf.nodes:
            fix = f"{lacking[0]} is a node: list it among the nodes of a leaf switch."
        message = (
            f"The switch {name} has the undefined child {listed(lacking)}, so slurmctld would not start."
        )
        yield at(UNDEFINED_CHILD, place, message, fix)


def _check_reach(
    context: Context, topology: Topology, topologies: list[Topology], tree: Tree
) -> Iterator[Finding]:
    if len(tree.roots) < 2:
        return
    above = tree.roots_above()
    roots_of: dict[str, int] = {}
    for name, switch in tree.switches.items():
        for node in switch.nodes or ():
            roots_of[node] = roots_of[node] | above[name] if node in roots_of else above[name]
    partitions = {each.get("Nodes"): each for each in partitions_using(context.conf, topology, topologies)}
    spans = {
        nodes: Counter(roots_of[node] for node in each.nodes if node in roots_of)
        for nodes, each in partitions.items()
    }
    confined = {mask for parts in spans.values() if len(parts) == 1 for mask in parts}
    for nodes, partition in partitions.items():
        parts = spans[nodes]
        common = -1
        for mask in parts:
            common &= mask
        if common or partition.get("MaxNodes") == "1":
            continue
        tops = [tree.roots[mask.bit_length() - 1] for mask in parts]
        fits = values.leading_integer(partition.get("MinNodes")) <= max(parts.values())
        if fits and _apart_on_purpose(context, tree, partition, roots_of, tops, confined):
            continue
        message = (
            f"No switch reaches all nodes of the partition {partition.name}: they lie below {listed(tops)}. "
            "A job could not span these parts."
        )
        fix = "If the parts are linked, add the switch above them. If not, give each part its own partition."
        yield at(DISCONNECTED, tree.switches[tops[-1]].place, message, fix)


def _apart_on_purpose(
    context: Context,
    tree: Tree,
    partition: Partition,
    roots_of: dict[str, int],
    tops: list[str],
    confined: set[int],
) -> bool:
    """`confined` are the parts that have a partition of their own."""
    kinds: dict[tuple[str, ...], set[int]] = {}
    for name in filter(roots_of.__contains__, partition.nodes):
        line = context.conf.nodes[name].line
        kind = (name.rstrip("0123456789"), line.get("Features"), line.get("Gres"), line.get("RealMemory"))
        kinds.setdefault(kind, set()).add(roots_of[name])
    masks = set().union(*kinds.values())
    if any(mask & (mask - 1) for mask in masks):
        return False  # Parts that share a switch are one fabric.
    return (
        context.mentions("TopologyParam", "TopoOptional")
        or masks <= confined
        or all(len(parts) == 1 for parts in kinds.values())
        or not any(tree.switches[top].is_leaf for top in tops)
    )
