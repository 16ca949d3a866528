"""From a live fabric to inventory: what the discover playbook asks of each host, and concludes."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from ...module_utils._config.folder import read_text
from ...module_utils._config.releases import NEWEST
from ...module_utils._config.writer import RenderError, did_you_mean
from ...module_utils._fabric.model import Fabric, FabricError, Node
from ...module_utils._findings import errors, without
from ...module_utils._host.shell import HostError
from ...module_utils._steps.cabling import ReadCabling
from ...module_utils._steps.step import Context
from ...module_utils._store.files import File, put_files
from ...module_utils._topology.model import Topology, first_tree
from ...module_utils._topology.reading import read_files
from .._describe.cluster import COMPUTE, Cluster
from .._describe.faults import Faults
from .._describe.render import ignored_rules
from .._engine.flow import Flow, Focus, Note, Replies, Report, ask
from .._fabric import ibnetdiscover, lldp
from .._fabric.discovery import Discovery, as_inventory, discover
from .._picture.formats import as_text
from .._plan.wording import diff_files
from .._topology.describe import topology_files

Groups = Mapping[str, list[str]]
Results = Replies[Mapping[str, Any]]

_SOURCES = ("infiniband", "lldp")
_HEADER = "# Discovered by slurmwright.cluster. Review it, then put it beside the cluster's inventory.\n"


def discover_all(
    clusters: Sequence[Cluster], groups: Groups, limit: Collection[str], dry: bool
) -> Flow[Report]:
    faults, steps, files, lines = Faults(), {}, {}, []
    diff: list[dict[str, str]] = []
    for cluster in clusters:
        with faults.caught():
            steps.update({host: step for host, step in _steps(cluster, groups).items() if host in limit})
    if not faults.findings():
        yield Focus(list(steps))
        results = yield from ask(steps, Context())
        for cluster in clusters:
            with faults.caught():
                found = _conclude(cluster, groups, results)
                faults.extend(kept := without(found.findings, ignored_rules(cluster)))
                if not errors(kept):
                    path, changes = _write(cluster, found, dry=dry)
                    files[cluster.name], diff = str(path), diff + changes
                    lines += [as_text([found.topology], found.findings), f"{cluster.name}: {path}"]
    yield Note(diff=diff)
    return Report(faults.findings(), lines, {"files": files}, bool(diff))


def _steps(cluster: Cluster, groups: Groups) -> dict[str, ReadCabling]:
    variables = cluster.variables
    if _uses_lldp(cluster):
        return {
            host: ReadCabling(lldp=True) for host in (*cluster.role(COMPUTE), *_switches(cluster, groups))
        }
    asked = dict.fromkeys(cluster.role(COMPUTE), ReadCabling())
    if not variables["slurm_discover_file"]:
        try:
            command = shlex.split(variables["slurm_discover_command"]) or ["ibnetdiscover"]
        except ValueError as error:
            raise RenderError("slurm_discover_command", f"{error}.", "Quote it as for a shell.") from None
        asked[_surveyor(cluster, groups)] = ReadCabling(ibnetdiscover=command)
    return asked


def _conclude(cluster: Cluster, groups: Groups, results: Results) -> Discovery:
    nodes = {host: _node(cluster, host, results.ok.get(host, {})) for host in cluster.role(COMPUTE)}
    try:
        if _uses_lldp(cluster):
            fabric = _from_lldp(cluster, groups, nodes, results)
        else:
            fabric = _from_ibnetdiscover(cluster, groups, results)
    except FabricError as error:
        raise RenderError("slurm_discover_from", str(error), "Then run the playbook again.") from None
    return discover(
        fabric,
        nodes,
        declared=_declared(cluster),
        devices=cluster.variables["slurm_discover_adapters"],
        all_rails=cluster.variables["slurm_discover_all_rails"],
    )


def _write(cluster: Cluster, discovery: Discovery, *, dry: bool) -> tuple[Path, list[dict[str, str]]]:
    """Save the inventory, and return where and what changed."""
    text = _HEADER + as_inventory(discovery, "slurm_cabling_" + re.sub(r"\W", "_", cluster.name))
    path = Path(cluster.variables["slurm_discover_dir"], f"{cluster.name}.yml").expanduser().absolute()
    try:
        old = {path.name: read_text(str(path))} if path.exists() else {}
        if old and not old[path.name].startswith(_HEADER):
            raise OSError("it exists, and was not written by this playbook")
        if not dry and old != {path.name: text}:
            put_files(path.parent, {path.name: File(text.encode(), 0o644, str(os.geteuid()))}, ())
    except (OSError, HostError) as error:
        message = f"Cannot write {path}: {getattr(error, 'strerror', None) or error}."
        raise RenderError("slurm_discover_dir", message, "Name another folder.") from None
    return path, diff_files(old, {path.name: text}, str(path.parent))


def _uses_lldp(cluster: Cluster) -> bool:
    source = cluster.variables["slurm_discover_from"]
    if source.lower() not in _SOURCES:
        fix = did_you_mean(source, _SOURCES, "Write infiniband or lldp.")
        raise RenderError("slurm_discover_from", f"{source} is no way to discover a fabric.", fix)
    return bool(source.lower() == "lldp")


def _switches(cluster: Cluster, groups: Groups) -> list[str]:
    group = cluster.variables["slurm_discover_switches"]
    if group and group not in groups:
        fix = did_you_mean(group, groups, "Name a group of switches that run lldpd.")
        raise RenderError("slurm_discover_switches", f"The inventory has no group {group}.", fix)
    return groups[group] if group else []


def _surveyor(cluster: Cluster, groups: Groups) -> str:
    host = cluster.variables["slurm_discover_host"] or next(iter(cluster.role(COMPUTE)), "")
    if host not in groups["all"]:
        fix = did_you_mean(host, groups["all"], "Name a host that is on the fabric.")
        raise RenderError("slurm_discover_host", f"The inventory has no host {host}.", fix)
    return str(host)


def _node(cluster: Cluster, host: str, facts: Mapping[str, Any]) -> Node:
    declared = cluster.hosts[host].variables["slurm_node"]
    names = [str(value) for key, value in declared.items() if key.lower() in ("nodename", "nodehostname")]
    devices = {
        int(guid, 16): device for device, guids in facts.get("infiniband", {}).items() for guid in guids
    }
    return Node((*names, facts.get("hostname", host)), devices)


def _from_ibnetdiscover(cluster: Cluster, groups: Groups, results: Results) -> Fabric:
    if path := cluster.variables["slurm_discover_file"]:
        try:
            return ibnetdiscover.read(read_text(path), path)
        except OSError as error:
            message = f"Cannot read {path}: {error.strerror or error}."
            raise RenderError("slurm_discover_file", message, "Name a file on the control node.") from None
    host = _surveyor(cluster, groups)
    if not results.ok.get(host):
        raise RenderError("slurm_discover_host", _failure(host, results), "Or choose another host.")
    return ibnetdiscover.read(results.ok[host]["ibnetdiscover"], f"The dump from {host}")


def _from_lldp(cluster: Cluster, groups: Groups, nodes: Mapping[str, Node], results: Results) -> Fabric:
    switches = _switches(cluster, groups)
    # A node that is down only goes missing, but without a switch the whole tree would be wrong.
    silent = [host for host in switches if not results.ok.get(host)]
    if silent or not any(results.ok.get(host) for host in (*nodes, *switches)):
        raise FabricError(_failure(next(iter(silent or nodes), "no host"), results))
    reports = {host: results.ok[host]["lldp"] for host in nodes if results.ok.get(host)}
    reports.update({results.ok[host]["hostname"]: results.ok[host]["lldp"] for host in switches})
    hosts = [each for name, node in nodes.items() for each in (name, *node.names)]
    return lldp.read(reports, hosts, [results.ok[host]["hostname"] for host in switches])


def _failure(host: str, results: Results) -> str:
    cause = (
        results.failed[host].cause
        if host in results.failed
        else "It was not asked, as --limit leaves it out."
    )
    return f"{host}: {cause[:400]}"


def _declared(cluster: Cluster) -> Topology | None:
    """By inventory names, as the discovered one is. One that can't be rendered is not compared."""
    hosts = {host: cluster.hosts[host].variables for host in cluster.role(COMPUTE)}
    try:
        files, _ = topology_files(cluster.variables, hosts, NEWEST)
    except ValueError:
        return None
    return first_tree(read_files(files, NEWEST).topologies)
