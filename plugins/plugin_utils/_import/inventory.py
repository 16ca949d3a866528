"""The whole inventory of a site, as data."""

from __future__ import annotations

import os
import re

from ...module_utils._accounting.records import Found
from ...module_utils._host.auth import SLURM, SLURM_KEYS, uses_slurm
from ...module_utils._rules.secrets import quote
from .._describe.cluster import COMPUTE, CONTROLLER, DATABASE, LOGIN
from .accounts import read_accounts
from .database import read_database
from .hosts import Hosts, cloud_nodes, compute_group, is_absent, name_groups, read_hosts
from .installation import installation
from .records import read_records
from .settings import CONTROLLER_KEYS, slurm_settings
from .side_files import cgroup_conf, gres_lines, report_unread, whole_files
from .site import Data, Site
from .text import Comment
from .topology import read_topology


def describe_site(site: Site, assumed: str, accounts: Found | None = None) -> Data:
    """`assumed` says why this Slurm version, if the user did not choose it."""
    report_unread(site, site.conf.document)
    settings = slurm_settings(site)
    hosted = {name for name, node in site.conf.nodes.items() if not is_absent(node.line)}
    gres_of, other_gres = gres_lines(site, hosted)
    hosts = read_hosts(site, gres_of)
    controllers = _controllers(site, hosts, settings)
    database_hosts, database = read_database(site, hosts)
    if accounts and not database_hosts:  # An inventory declares accounts only where it names a slurmdbd.
        settings.setdefault("AccountingStorageHost", "localhost")
    name_groups(hosts)
    topology, topology_file = read_topology(site)
    if topology_file == "topology.conf":
        settings.pop("TopologyPlugin", None)
    records = read_records(site, hosts)
    partitions = records.pop("slurm_partitions")
    before: Data = {
        "slurm_conf": settings,
        "slurm_cgroup_conf": cgroup_conf(site),
        "slurm_gres_conf": other_gres,
        "slurm_node_groups": {kind.group: kind.keys for kind in hosts.kinds if kind.group},
        "slurm_cloud_nodes": cloud_nodes(site),
    }
    described = ("slurm.conf", "cgroup.conf", "gres.conf", "slurmdbd.conf", topology_file or "")
    files = whole_files(site, described)
    variables: Data = {
        "slurm_cluster_name": _cluster_name(site),
        **({Comment(f"This version is {assumed}."): None} if assumed else {}),
        "slurm_version": site.version,
        **installation(site),
        Comment(
            "The files get only what is said here: no default of the collection, and nothing measured."
        ): None,
        "slurm_defaults": False,
        **({"slurm_auth": SLURM} if _has_one_slurm_key(site) else {}),
        **{name: value for name, value in before.items() if value},
        **records,
        "slurm_partitions": partitions,
        **topology,
        **database,
        **(read_accounts(site, accounts) if accounts else {}),
        **({"slurm_files": files} if files else {}),
    }
    return {
        "all": {"vars": variables},
        CONTROLLER: {"hosts": controllers},
        **({DATABASE: {"hosts": database_hosts}} if database_hosts else {}),
        Comment("Slurm's files do not say where people log in. Add those hosts here."): None,
        LOGIN: {"hosts": None},
        COMPUTE: compute_group(site, hosts) or {"hosts": None},
    }


def _cluster_name(site: Site) -> str:
    pair = site.conf.document.pair("ClusterName")
    name = re.sub(r"^[^A-Za-z0-9_]|[^A-Za-z0-9_.-]", "_", pair.value if pair else "") or "cluster"
    if pair and name != pair.value:
        message = f"The ClusterName {quote(pair.value)} cannot name a folder, so the inventory has {name}."
        site.lose(
            pair,
            message,
            "slurmctld would refuse its state under another name: don't install.",
            "ClusterName",
        )
    return name


def _has_one_slurm_key(site: Site) -> bool:
    """A site with a slurm.jwks of its own goes on keeping its keys by itself."""
    plugins = (site.conf.get(key) for key in ("AuthType", "CredType"))
    return all(map(uses_slurm, plugins)) and not os.path.lexists(os.path.join(site.files.root, SLURM_KEYS))


def _controllers(site: Site, hosts: Hosts, settings: Data) -> Data:
    """The group's hosts. Where they alone would give other lines, `settings` gets SlurmctldHost."""
    node_of = {host: site.conf.nodes[node] for node, host in hosts.host_of.items()}
    found: Data = {}
    lines, implied = [], []
    for names, address, _ in site.conf.controllers:
        lines.append(names if address == names else f"{names}({address})")
        for name in filter(None, names.split(",")):
            host = hosts.server(name)
            if node := node_of.get(host):
                found[host] = None
                implied.append(
                    node.hostname if node.address == node.hostname else f"{node.hostname}({node.address})"
                )
                continue
            own: Data = (
                {"NodeName": name} if host != name or not re.fullmatch(r"\w*[^\W\d][\w-]*", name) else {}
            )
            if address != names and re.fullmatch(r"[\w.:-]+", address):
                own["NodeAddr"] = address
            found[host] = {"slurm_node": own} if own else None
            implied.append(f"{name}({address})" if "NodeAddr" in own else name)
    document = site.conf.document
    for key in CONTROLLER_KEYS[1:] if document.pair("SlurmctldHost") else ():
        if pair := document.pair(key):
            site.lose(
                pair,
                f"{key} is left out: beside SlurmctldHost, Slurm ignores it.",
                "Nothing, unless that host was meant to be a controller.",
            )
    if lines != implied or len(found) != len(lines):
        settings["SlurmctldHost"] = lines
    return found
