"""An inventory becomes clusters. Misspelt names and values of the wrong type are caught here."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, Protocol

from ...module_utils._config.keys import closest
from ...module_utils._config.writer import RenderError, did_you_mean
from ...module_utils._findings import Rule
from ...module_utils._reservations.declaring import declare
from .cluster import COMPUTE, CONTROLLER, LOGIN, RETIRED, ROLES, Cluster, Host
from .faults import Faults
from .sharing import link
from .variables import VARIABLES

VARIABLE_UNKNOWN = Rule(
    "inventory-variable-unknown",
    "error",
    "A variable looks like one of ours, but is not.",
    "Ansible would pass over a misspelt variable, and the cluster would silently get the default. A "
    "`slurm_*` name that resembles none of ours is only a warning, since it may belong to other roles.",
)
GROUP_UNKNOWN = Rule(
    "inventory-group-misspelt",
    "error",
    "A group's name is nearly that of one of the four role groups.",
    "Its hosts would get no part in the cluster. The groups are slurm_controller, slurm_compute, slurm_login "
    "and slurm_database.",
)
GROUP_EMPTY = Rule(
    "inventory-role-missing",
    "error",
    "A cluster has no controller, or no node.",
    "Every cluster needs a host in slurm_controller and something to run jobs on. A host whose "
    "slurm_cluster_name differs from the others' forms a cluster of its own. This rule cannot be ignored.",
)

DEFAULT_CLUSTER = Rule(
    "default-cluster-assumed",
    "warning",
    "A login host serves several clusters, and none is named as its own.",
    "Its slurm_cluster_name decides where jobs go without -M or SLURM_CLUSTERS. Without one that is the "
    "cluster of the inventory's first controller, which changes with the order of hosts.",
)

FACTS = re.compile(r"slurm_(memory|address|cpu|tmp_disk|installed|gpus|cgroup|storage|fabric|infiniband)")
_OF_OTHER_ROLES = frozenset(("slurm_gres_config", "slurm_user", "slurmctl_config_dir"))
"""DeepOps and galaxyproject.slurm have these, and inventories held them before we had a name like them."""
_CLUSTER_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]*")
_DEFAULTS = {
    scope: {name: variable.default for name, variable in VARIABLES.items() if variable.scope == scope}
    for scope in ("cluster", "host")
}


class Source(Protocol):
    """Where variables come from."""

    def raw(self, host: str) -> Mapping[str, Any]:
        """All of a host's variables, not yet templated."""

    def resolve(self, host: str, name: str, raw: Any) -> Any:
        """One of those values as plain data. Raises RenderError."""


def read_inventory(groups: Mapping[str, Sequence[str]], source: Source, faults: Faults) -> list[Cluster]:
    _check_group_names(groups, faults)
    groups_of: dict[str, list[str]] = {host: [] for role in ROLES for host in groups.get(role, ())}
    for member in groups.get(RETIRED, ()):
        groups_of.pop(member, None)
    for group, members in groups.items():
        for member in members:
            if member in groups_of:
                groups_of[member].append(group)

    hosts: dict[str, dict[str, Host]] = {}
    shared: dict[str, dict[str, list[tuple[str, Any]]]] = {}
    for name, own_groups in groups_of.items():
        host, of_cluster = _read_host(name, tuple(own_groups), source, faults)
        cluster = host.variables["slurm_cluster_name"]
        hosts.setdefault(cluster, {})[name] = host
        versions = shared.setdefault(cluster, {})
        for variable, raw in of_cluster.items():
            seen = versions.setdefault(variable, [])
            if not seen or (raw is not seen[0][1] and len(seen) < 8 and _is_new(raw, seen)):
                seen.append((name, raw))

    _adopt_unnamed(hosts, shared, faults)
    clusters = [
        Cluster(
            name,
            members,
            _cluster_variables(shared.get(name, {}), source, faults),
            {group: [host for host in every if host in members] for group, every in groups.items()},
        )
        for name, members in hosts.items()
    ]
    for each in clusters:
        if each.name == VARIABLES["slurm_cluster_name"].default:
            typed = {key.lower(): value for key, value in each.variables["slurm_conf"].items()}
            each.name = str(typed.get("clustername") or each.name)
        _check_cluster(each, len(clusters), faults)
        with faults.caught():
            each.reservations = declare(each.variables["slurm_reservations"], "slurm_reservations")
    members_of = {each.name: each.hosts for each in clusters}
    for each in clusters:
        each.retired, each.inventory = groups.get(RETIRED, ()), members_of
    link(clusters, faults)
    if not clusters and not faults.has(GROUP_UNKNOWN):
        fix = f"Pass one with -i, with hosts in the groups {CONTROLLER} and {COMPUTE}. "
        fix += "If you did, Ansible has said above why it could not read it; a YAML file's name ends in .yml."
        faults.report(GROUP_EMPTY, "The inventory describes no cluster.", fix)
    return clusters


def _adopt_unnamed(
    hosts: dict[str, dict[str, Host]], shared: dict[str, dict[str, list[tuple[str, Any]]]], faults: Faults
) -> None:
    """Database and login hosts that name no cluster join the first. What they set is a default for all."""
    unnamed = VARIABLES["slurm_cluster_name"].default
    named, members = [name for name in hosts if name != unnamed], hosts.get(unnamed, {})
    if not named or not members or any({CONTROLLER, COMPUTE} & set(each.groups) for each in members.values()):
        return
    hosts[named[0]].update(hosts.pop(unnamed))
    for name in named:
        shared[name] = {**shared[unnamed], **shared[name]}
    if named[1:] and (logins := [name for name, host in members.items() if LOGIN in host.groups]):
        message = f"It names no cluster, so its commands go to {named[0]} by default."
        faults.report(DEFAULT_CLUSTER, message, "Give it that slurm_cluster_name, or another.", *logins)


def _is_new(raw: Any, seen: list[tuple[str, Any]]) -> bool:
    return all(raw is not other and raw != other for _, other in seen)


def _read_host(
    name: str, groups: tuple[str, ...], source: Source, faults: Faults
) -> tuple[Host, dict[str, Any]]:
    own: dict[str, Any] = {}
    of_cluster: dict[str, Any] = {}
    facts: dict[str, Any] = {}
    raws = source.raw(name)
    for key in filter(_concerns_us, raws):
        raw = raws[key]
        variable = VARIABLES.get(key)
        if variable and variable.scope == "cluster":
            of_cluster[key] = raw
        elif variable:
            with faults.caught(name):
                own[key] = variable.read(source.resolve(name, key, raw))
        elif FACTS.fullmatch(key):
            with faults.caught(name):
                facts[key] = source.resolve(name, key, raw)
        elif guess := _misspelt(key):
            message = f"The variable {key} is not one of ours, so it has no effect."
            faults.report(VARIABLE_UNKNOWN, message, f"Did you mean {guess}?", name)
        elif key.startswith("slurm_"):
            message = f"The variable {key} is not one of ours, so it has no effect here."
            fix = did_you_mean(key, VARIABLES, "Remove it, unless something else reads it.")
            faults.report(VARIABLE_UNKNOWN, message, fix, name, severity="warning")
    for key, raw in raws.get("ansible_facts", {}).items():
        if key not in facts and FACTS.fullmatch(key):
            facts[key] = source.resolve(name, key, raw)
    return Host(name, groups, {**_DEFAULTS["host"], **own}, facts), of_cluster


@cache
def _concerns_us(name: str) -> bool:
    return name.startswith("slurm_") or _misspelt(name) is not None


@cache
def _misspelt(name: str) -> str | None:
    if name in _OF_OTHER_ROLES:
        return None
    if name.lower().startswith("slurm_"):
        guess = closest(name[6:], (each[6:] for each in VARIABLES), 0.8)
        return guess and f"slurm_{guess}"
    return None if name.startswith("ansible_") else closest(name, VARIABLES, 0.9)


def _cluster_variables(
    shared: Mapping[str, list[tuple[str, Any]]], source: Source, faults: Faults
) -> dict[str, Any]:
    variables = dict(_DEFAULTS["cluster"])
    for name, versions in shared.items():
        with faults.caught():
            (first, value), *others = (
                (host, VARIABLES[name].read(source.resolve(host, name, raw))) for host, raw in versions
            )
            if differing := next((host for host, other in others if other != value), None):
                message = (
                    f"It has one value on {first} and another on {differing}, but a cluster has only one."
                )
                raise RenderError(name, message, "Set it once, on a group that holds the whole cluster.")
            variables[name] = value
    return variables


def _check_group_names(groups: Mapping[str, Sequence[str]], faults: Faults) -> None:
    lacking = [role for role in (CONTROLLER, COMPUTE) if not groups.get(role)]
    for group, members in groups.items():
        near = closest(group, (*ROLES, RETIRED), 0.85) or closest(group, lacking, 0.75)
        guess = None if group in (*ROLES, RETIRED) else near
        if guess and not set(members) <= set(groups.get(guess, ())):
            message = f"The group {group} has no meaning here, so its hosts do not get that role."
            faults.report(GROUP_UNKNOWN, message, f"Did you mean {guess}?")


def _check_cluster(cluster: Cluster, count: int, faults: Faults) -> None:
    with faults.caught():
        if not _CLUSTER_NAME.fullmatch(cluster.name):
            fix = "Use letters, digits, dots, dashes and underscores."
            raise RenderError("slurm_cluster_name", f"{cluster.name!r} is no name for a cluster.", fix)
    with faults.caught():
        fetching = "enable_configless" in (cluster.typed("SlurmctldParameters") or "").lower()
        if cluster.variables["slurm_visit"] == "needed" and not (
            cluster.variables["slurm_configless"] or fetching
        ):
            message = "Only a configless cluster can leave hosts to Slurm."
            raise RenderError("slurm_visit", message, "Set slurm_configless to true, or remove this.")
    if not cluster.role(CONTROLLER) and not faults.has(GROUP_UNKNOWN):
        fix = f"Put a host in the group {CONTROLLER}"
        fix += ", or give these hosts the slurm_cluster_name of their cluster." if count > 1 else "."
        faults.report(GROUP_EMPTY, f"The cluster {cluster.name} has no controller.", fix, *cluster.hosts)
