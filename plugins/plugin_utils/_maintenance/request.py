"""What the variables ask of `maintain`, and which nodes that means."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from ...module_utils._config.hostlist import fold_sorted
from ...module_utils._config.writer import RenderError, did_you_mean, host_names
from ...module_utils._findings import Finding, Rule, not_none
from ...module_utils._maintenance.order import Wish
from ...module_utils._maintenance.record import Work
from .._describe.cluster import COMPUTE, CONTROLLER, DATABASE, LOGIN, Cluster
from .._describe.faults import VALUE_INVALID, Faults, hostlist
from .._describe.render import ignored_rules
from .._describe.scripts import read_script
from .._run.run import Run

SPARES_RESERVED = Rule(
    "maintenance-spares-reserved",
    "warning",
    "A node is not maintained yet, because of a reservation.",
    "The reservation has begun, or would begin before the node is back. One with the flag MAINT does not "
    "count. To take reserved nodes like any other, ignore this rule.",
)
_NODES, _SCRIPT, _MOST = (f"slurm_maintenance_{name}" for name in ("nodes", "script", "max_out"))
_SHARE = re.compile(r"([0-9]{1,9})|([0-9]{1,3}(?:\.[0-9]{1,9})?) *%")


@dataclass(frozen=True)
class Request:
    names: Sequence[str] | None
    """None stands for all nodes."""
    work: Work | None
    """None cancels the roll-out."""
    count: int = 0
    percent: float = 0


def read_requests(clusters: Sequence[Cluster]) -> tuple[dict[str, Request], list[Finding]]:
    faults, requests = Faults(), {}
    for cluster in clusters:
        with faults.caught():
            requests[cluster.name] = _request(cluster)
    return requests, faults.findings()


def _request(cluster: Cluster) -> Request:
    variables = cluster.variables
    if variables["slurm_maintenance_cancel"]:
        return Request(None, None, 1)
    names = None if variables[_NODES] is None else host_names(variables[_NODES], _NODES)
    if names == []:
        raise RenderError(_NODES, "It names no node.", "Name some, or leave it unset for all.")
    if variables[_SCRIPT] == "":
        raise RenderError(_SCRIPT, "It is empty.", "Give a script or its path, or leave it unset.")
    script = "" if variables[_SCRIPT] is None else read_script(_SCRIPT, variables[_SCRIPT])
    work = Work(script, variables["slurm_maintenance_reboot"], variables["slurm_maintenance_id"])
    if not (work.script or work.reboot):
        raise RenderError(_SCRIPT, "With neither a script nor a reboot there is nothing to do.", "Give one.")
    share = _SHARE.fullmatch(str(variables[_MOST]).strip())
    count, percent = (int(share[1] or 0), float(share[2] or 0)) if share else (0, 0)
    if not (count or 0 < percent <= 100):
        fix = "Write a count such as 4, or a share up to 100% such as 10%."
        raise RenderError(_MOST, f"{str(variables[_MOST])[:40]!r} is no number of nodes.", fix)
    return Request(names, work, count, percent)


def hosts_by_node(run: Run) -> dict[str, str]:
    """The nodes that are deployed, and whose hosts are in the inventory."""
    node_of = not_none(run.deployed.current).bundle.node_of
    return {node_of[host]: host for host in run.cluster.role(COMPUTE) if host in node_of}


def check_names(run: Run, request: Request, elsewhere: Collection[str]) -> list[Finding]:
    """`elsewhere` are the names of the other clusters' nodes and hosts."""
    hosts, conf = hosts_by_node(run), not_none(run.deployed.conf)
    known = {*hosts, *hosts.values(), *elsewhere}
    unknown = [name for name in request.names or () if name not in known]
    defined = conf.nodes.keys() | (run.deployed.live.nodes if run.deployed.live else {})
    if unvisited := [name for name in unknown if name in defined]:
        message = f"No host of the inventory is {hostlist(unvisited)}, so no script or check can run there."
        fix = "Give such nodes a new image, and use `scontrol reboot ASAP`."
    elif unknown:
        message = f"The cluster {run.cluster.name} has no node {hostlist(unknown)}."
        fix = did_you_mean(unknown[0], hosts, "Name nodes that `install` has set up.")
    else:
        return []
    return [VALUE_INVALID.finding(f"{_NODES}: {message}", fix)]


def chosen(run: Run, request: Request) -> tuple[list[str], list[str]]:
    """The nodes to maintain, and those that cannot be since their hosts have another role."""
    names = None if request.names is None else set(request.names)
    serving = {host for role in (CONTROLLER, LOGIN, DATABASE) for host in run.cluster.role(role)}
    spared = serving if request.work and request.work.reboot else set()
    hosts = hosts_by_node(run)
    nodes = [node for node in hosts if names is None or not names.isdisjoint((node, hosts[node]))]
    return [node for node in nodes if hosts[node] not in spared], [
        node for node in nodes if hosts[node] in spared
    ]


def wish_of(run: Run, request: Request) -> Wish:
    hosts, conf, nodes = hosts_by_node(run), not_none(run.deployed.conf), chosen(run, request)[0]
    beyond = (name for name in conf.nodes if hosts.get(name) not in run.limit)
    short = {node.hostname.partition(".")[0]: name for name, node in conf.nodes.items()}
    return Wish(
        nodes=fold_sorted(nodes),
        most=request.count or max(int(len(nodes) * request.percent / 100), 1),
        beyond=fold_sorted(beyond),
        grace=run["slurm_timeout"],
        spares_reserved=SPARES_RESERVED.name not in ignored_rules(run.cluster),
        aliases={host: name for host, name in short.items() if host != name},
    )
