"""Two sets of files compared by meaning: what changes, what that takes, and what it puts at risk."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from ...module_utils._config import slurm_conf, values
from ...module_utils._config.hostlist import fold_sorted
from ...module_utils._config.keys import GLOBAL
from ...module_utils._config.meaning import Difference, differences
from ...module_utils._config.releases import Release
from ...module_utils._config.slurm_conf import Node, NodeLine, Partition, SlurmConf
from . import builtin, effects, running
from .effects import EVERYWHERE, GENTLE, LAYOUT_KEYS, Change, Effect, Effects
from .hazards import (
    AUTH_CHANGED,
    NODE_REMOVED,
    NODE_RESHAPED,
    PARTITION_REMOVED,
    SETTING_RULES,
    Hazard,
    Scope,
)
from .other_files import other_changes, record_changes

UNREADABLE = "?"
"""Stands for the key of lines that Slurm cannot read."""
_FILE = "slurm.conf"
_OLD_CONTROLLER_KEYS = ("ControlMachine", "ControlAddr", "BackupController", "BackupAddr")
_VARIANTS_SHOWN = 5


@dataclass
class Plan:
    changes: list[Change] = field(default_factory=list)
    effects: set[Effect] = field(default_factory=set)
    hazards: list[Hazard] = field(default_factory=list)

    @property
    def action(self) -> str:
        return effects.action(self.effects)

    @property
    def sentences(self) -> list[str]:
        return [each.text for each in self.changes]

    def add(self, text: str, takes: Iterable[Effect], file: str = "", key: str = "") -> None:
        self.extend([Change(text, frozenset(takes), file, key)])

    def extend(self, changes: Iterable[Change]) -> None:
        for change in changes:
            self.changes.append(change)
            self.effects |= change.takes

    def touches(self, file: str) -> bool:
        return any(each.file == file for each in self.changes)

    def __str__(self) -> str:
        return "; ".join([*self.sentences, effects.said(self.effects)]) if self.changes else "no change"


def compare(
    old: Mapping[str, str], new: Mapping[str, str], release: Release, confs: Sequence[SlurmConf] = ()
) -> Plan:
    """Both are texts by name, with slurm.conf among them. `confs` are the two, if read already."""
    plan = Plan()
    if old == new:
        return plan
    before, after = confs or (slurm_conf.read(old), slurm_conf.read(new))
    _nodes(plan, before, after, release)
    _partitions(plan, before, after)
    _settings(plan, before, after, release)
    for kind in ("NodeSet", "DownNodes", "FrontendName", "PowerAction"):
        for change in record_changes(before.document, after.document, kind):
            plan.add(change, GENTLE)
    plan.extend(other_changes(old, new, (before, after), release))
    plan.hazards += running.hazards(old, new, before, after)
    unread = [[(each.pairs[1:], each.rest) for each in conf.document.unread()] for conf in (before, after)]
    if not plan.changes and unread[0] != unread[1]:
        plan.add("changes lines that Slurm cannot read", GENTLE, _FILE, UNREADABLE)
    return plan


def _global_values(conf: SlurmConf, release: Release) -> dict[str, str]:
    found = {
        key: "\n".join(pair.value for pair in pairs)
        for key, pairs in conf.document.in_effect(release)
        if key not in _OLD_CONTROLLER_KEYS
    }
    found["SlurmctldHost"] = "\n".join(
        name if address == name else f"{name}({address})" for name, address, _ in conf.controllers
    )
    return found


def _settings(plan: Plan, before: SlurmConf, after: SlurmConf, release: Release) -> None:
    sides = (_global_values(before, release), _global_values(after, release))
    for change in differences(_FILE, GLOBAL, *sides, builtin.global_defaults(release)):
        plan.add(change.text, effects.of_setting(change, release), _FILE, change.key)
        if change.key == "AuthType":
            harm, nodes = "Running jobs could no longer talk to the daemons.", frozenset(before.nodes)
            plan.hazards.append(
                Hazard(AUTH_CHANGED.name, change.text, harm, Scope.CALLING, nodes, "", change.key, change.new)
            )
        elif change.key in SETTING_RULES:
            rule, consequence = SETTING_RULES[change.key]
            plan.hazards.append(Hazard(rule.name, change.text, consequence, key=change.key, value=change.new))


def _nodes(plan: Plan, before: SlurmConf, after: SlurmConf, release: Release) -> None:
    if added := after.nodes.keys() - before.nodes.keys():
        plan.add(f"adds {fold_sorted(added)}", effects.of_membership(release) | EVERYWHERE)
    if removed := frozenset(before.nodes.keys() - after.nodes.keys()):
        plan.add(f"removes {fold_sorted(removed)}", effects.of_membership(release), _FILE, "NodeName")
        text = f"This removes {fold_sorted(removed)}"
        plan.hazards.append(Hazard(NODE_REMOVED.name, text, "Their jobs would fail.", Scope.WANTING, removed))

    changed: dict[str, dict[Difference, list[str]]] = {}
    for name, change in _node_differences(before, after):
        changed.setdefault(change.key, {}).setdefault(change, []).append(name)
    reshaped: dict[Scope, set[str]] = {}
    for key, variants in changed.items():
        takes: Effects = effects.of_node_key(key, release)
        if len(variants) > _VARIANTS_SHOWN:
            plan.add(
                f"{fold_sorted(name for each in variants.values() for name in each)} {key} changes",
                takes,
                _FILE,
                "NodeName",
            )
        for change, names in variants.items():
            if len(variants) <= _VARIANTS_SHOWN:
                plan.add(f"{fold_sorted(names)} {change.text}", takes, _FILE, "NodeName")
            if key in ("Sockets", "CoresPerSocket") or (key == "Gres" and _loses_gres(change)):
                reshaped.setdefault(Scope.WITH_GRES if key == "Gres" else Scope.RUNNING, set()).update(names)
    for scope, where in reshaped.items():
        what = "sockets or cores" if scope is Scope.RUNNING else "GRES"
        text = f"This changes the {what} of {fold_sorted(where)}"
        plan.hazards.append(
            Hazard(NODE_RESHAPED.name, text, "Their jobs would be aborted.", scope, frozenset(where))
        )


def _loses_gres(change: Difference) -> bool:
    return not set(values.items(change.old)) <= set(values.items(change.new))


def _node_differences(before: SlurmConf, after: SlurmConf) -> Iterator[tuple[str, Difference]]:
    of_lines: dict[tuple[int, int], list[Difference]] = {}
    # A file with a line for each node has few kinds of line.
    of_kinds: dict[object, list[Difference]] = {}
    for name, new in after.nodes.items():
        old = before.nodes.get(name)
        if old is None:
            continue
        pair = (id(old.line), id(new.line))
        if pair not in of_lines:
            kinds = (_kind(old.line), _kind(new.line))
            if kinds not in of_kinds:
                sides = (_shared_values(old.line), _shared_values(new.line))
                of_kinds[kinds] = list(differences(_FILE, "NodeName", *sides, builtin.NODE))
            of_lines[pair] = of_kinds[kinds]
        for change in of_lines[pair]:
            yield name, change
        own = (_own_values(old), _own_values(new))
        for change in differences(_FILE, "NodeName", *own, {}) if own[0] != own[1] else ():
            yield name, change


def _kind(line: NodeLine) -> tuple[tuple[str, str], ...]:
    return tuple((key, pair.value) for key, pair in line.pairs.items() if key not in slurm_conf.PER_NODE_KEYS)


def _shared_values(line: NodeLine) -> dict[str, str]:
    found = dict(_kind(line))
    try:
        found.update(zip(LAYOUT_KEYS, map(str, line.layout)))
    except ValueError:
        return found
    found.pop("SocketsPerBoard", None)
    return found


def _own_values(node: Node) -> dict[str, str]:
    return {
        "NodeHostname": node.hostname,
        "NodeAddr": node.address,
        "BcastAddr": node.get("BcastAddr"),
        "Port": node.get("Port"),
    }


def _partitions(plan: Plan, before: SlurmConf, after: SlurmConf) -> None:
    lasting = before.nodes.keys() & after.nodes.keys()
    moves: dict[tuple[str, str], list[str]] = {}
    defaults = (_default(before), _default(after))
    for name, new in after.partitions.items():
        old = before.partitions.get(name)
        if old is None:
            plan.add(f"adds partition {name}", GENTLE)
            continue
        if (lists := (old.get("Nodes"), new.get("Nodes"))) not in moves:
            differing = (old.nodes, new.nodes) if old.nodes != new.nodes else ((), ())
            had, has = map(lasting.intersection, differing)
            both = (("gains", has - had), ("loses", had - has))
            moves[lists] = [f"{verb} {fold_sorted(names)}" for verb, names in both if names]
        for move in moves[lists]:
            plan.add(f"{name} {move}", GENTLE)
        if before.get("MaxNodeCount") and (open_to := _open_to(after, new)) != _open_to(before, old):
            plan.add(f"{name} takes in {open_to}", GENTLE)
        sides = (_partition_values(old, defaults[0]), _partition_values(new, defaults[1]))
        for change in differences(_FILE, "PartitionName", *sides, builtin.PARTITION):
            plan.add(f"{name} {change.text}", GENTLE)
    for name in before.partitions:
        if name not in after.partitions:
            plan.add(f"removes partition {name}", GENTLE)
            consequence = "Its running and pending jobs would fail."
            change_text = f"This removes the partition {name}"
            plan.hazards.append(
                Hazard(PARTITION_REMOVED.name, change_text, consequence, Scope.PARTITION, partition=name)
            )


def _open_to(conf: SlurmConf, partition: Partition) -> str:
    """The dynamic nodes that would join it, which no list of its present members shows."""
    listed = partition.get("Nodes")
    sets = [conf.nodesets[name] for name in listed.replace(",", " ").split() if name in conf.nodesets]
    if "ALL" in (listed.upper(), *(each.get("Nodes").upper() for each in sets)):
        return "all dynamic nodes"
    features = sorted({each.get("Feature") for each in sets} - {""})
    return f"dynamic nodes with the feature {' or '.join(features)}" if features else "no dynamic nodes"


def _default(conf: SlurmConf) -> str | None:
    """Of several that say Default=YES, Slurm takes the last."""
    chosen = (each.name for each in reversed(conf.partitions.values()) if values.is_on(each.get("Default")))
    return next(chosen, None)


def _partition_values(partition: Partition, default: str | None) -> dict[str, str]:
    found = {key: pair.value for key, pair in partition.in_effect.items()}
    found["Nodes"] = ",".join(partition.unknown)
    found["Default"] = "YES" if partition.name == default else "NO"
    return found
