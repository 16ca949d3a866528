"""Partitions and NodeSets, whose members may be given as inventory groups, and the rarer records."""

from __future__ import annotations

from collections.abc import Mapping

from ...module_utils._config.hostlist import expand, fold_sorted
from ...module_utils._config.keys import closest
from ...module_utils._config.writer import RenderError, Settings, mapping, present, read_keys, text_value
from ...module_utils._findings import Rule
from .._conversion.compose import DEFAULT
from .._conversion.data import read_records, record_name
from .model import Model

NO_MEMBERS = Rule(
    "group-without-nodes",
    "warning",
    "A partition or NodeSet names a group that holds no node of its cluster.",
    "Only hosts that are also in slurm_compute are nodes. The group adds nothing, so jobs sent there may "
    "never start.",
)


def add_partitions(model: Model) -> None:
    model.records["NodeSet"] = _records(model, "NodeSet", "slurm_nodesets")
    partitions = model.records["PartitionName"] = _records(model, "PartitionName", "slurm_partitions")
    inherited = partitions.get(DEFAULT, {})
    real = [settings for name, settings in partitions.items() if name != DEFAULT]
    for settings in real:
        if "Nodes" not in inherited:
            settings.setdefault("Nodes", "ALL")
    _open_to_all(real, inherited)
    if len(real) == 1:
        real[0].setdefault("Default", "YES")
    for kind, variable in (("DownNodes", "slurm_down_nodes"), ("PowerAction", "slurm_power_actions")):
        with model.faults.caught():
            given = model.cluster.variables[variable]
            model.records[kind] = read_records(kind, given, variable, lenient=model.lenient)


def _open_to_all(real: list[Settings], inherited: Settings) -> None:
    """On a partition's own line Slurm takes AllocNodes=ALL for a host's name, and then lets no one submit."""
    if any(each.get("AllocNodes", "").upper() == "ALL" for each in real):
        common = inherited.pop("AllocNodes", "ALL")
        for settings in real:
            if settings.setdefault("AllocNodes", common).upper() == "ALL":
                del settings["AllocNodes"]


def _records(model: Model, kind: str, variable: str) -> dict[str, Settings]:
    records = {}
    for typed, data in model.cluster.variables[variable].items():
        path = f"{variable}.{typed}"
        with model.faults.caught():
            records[record_name(kind, typed, path)] = _settings(model, kind, mapping(data, path), path)
    return records


def _settings(model: Model, kind: str, data: Mapping[str, object], path: str) -> Settings:
    ours = [key for key in data if key.lower() == "groups"]
    for key in data:
        if key not in ours and closest(key, ["groups"], 0.8):
            raise RenderError(f"{path}.{key}", f"{key} is not a key here.", "Did you mean groups?")
    theirs = {key: value for key, value in data.items() if key not in ours}
    settings = present(read_keys("slurm.conf", kind, theirs, path, lenient=model.lenient))
    if ours and settings.get("Nodes", "").upper() != "ALL":
        members = _members(model, data[ours[0]], f"{path}.{ours[0]}")
        settings["Nodes"] = fold_sorted([*members, *expand(settings.get("Nodes", ""))])
    return settings


def _members(model: Model, groups: object, path: str) -> list[str]:
    node_of = model.bundle.node_of
    nodes = []
    for group in groups if isinstance(groups, list) else text_value(groups, path).split(","):
        name = text_value(group, path).strip()
        own = [node_of[host] for host in model.cluster.members(name, path) if host in node_of]
        if not own and len(node_of) == len(model.cluster.role("slurm_compute")):
            message = f"{path}: The group {name} has no compute host in the cluster {model.cluster.name}."
            model.faults.add(NO_MEMBERS.finding(message, "Put its hosts in slurm_compute too."))
        nodes += own
    return nodes
