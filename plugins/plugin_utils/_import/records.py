"""Partitions, NodeSets and the rarer lines of slurm.conf, each kind in the order of the file."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from operator import attrgetter

from ...module_utils._config.document import Record
from ...module_utils._config.hostlist import expand, fold
from ...module_utils._config.slurm_conf import Partition
from ...module_utils._config.syntax import Pair
from ...module_utils._config.writer import RenderError
from ...module_utils._rules.secrets import quote
from .._conversion.data import record_name
from .hosts import Hosts
from .settings import record_keys
from .site import Data, Site

_VARIABLES = {
    "NodeSet": "slurm_nodesets",
    "DownNodes": "slurm_down_nodes",
    "PowerAction": "slurm_power_actions",
}
_MOST_GROUPS = 8
_GROUP = attrgetter("group")


def read_records(site: Site, hosts: Hosts) -> Data:
    found: Data = {}
    for kind, variable in _VARIABLES.items():
        for record in site.conf.document.of_kind(kind):
            _add(site, found.setdefault(variable, {}), record, record.pairs)
    for record in site.conf.document.of_kind("FrontendName"):
        message = "FrontendName is left out: only a Slurm that is built for front ends reads it."
        site.lose(record, message, "Such a cluster cannot be taken over.", "FrontendName")
    found["slurm_partitions"] = _partitions(site, hosts)
    return found


def _add(site: Site, records: Data, record: Record, pairs: Mapping[str, Pair]) -> Data | None:
    what = f"{record.kind}={quote(record.name)} is left out"
    try:
        record_name(record.kind, record.name, "")
    except RenderError as error:
        site.lose(record, f"{what}. {quote(error.message)}", error.fix)
        return None
    if record.name in records:
        site.lose(record, f"{what}, as an earlier line has that name.", "Merge the two lines.")
        return None
    keys = records[record.name] = record_keys(site, "slurm.conf", record.kind, pairs)
    return keys


def _partitions(site: Site, hosts: Hosts) -> Data:
    found: Data = {}
    members: dict[str, Data] = {}
    for partition in site.conf.partition_lines:
        keys = _add(site, found, partition.record, partition.in_effect)
        if keys is None:
            continue
        # Left to itself, a partition would get all nodes, and a single one would be the default.
        nodes = keys.pop("Nodes", "")
        if nodes not in members:
            members[nodes] = _members(partition, nodes, hosts)
        found[partition.name] = {**members[nodes], **keys}
    if len(found) == 1:
        next(iter(found.values())).setdefault("Default", False)
    return found


def _members(partition: Partition, text: str, hosts: Hosts) -> Data:
    """Groups, where the line lists all nodes of a few, so that a host that joins one joins this too."""
    if len(partition.nodes) < 2:
        return {"Nodes": text}  # A group has several nodes.
    kinds = list(filter(None, map(hosts.kind_of.get, partition.nodes)))
    counts, groups = Counter(map(_GROUP, kinds)), dict(zip(map(_GROUP, kinds), kinds))
    whole = {group: None for group, kind in groups.items() if group and counts[group] == len(kind.nodes)}
    if not 0 < len(whole) <= _MOST_GROUPS or set(expand(text)) != set(partition.nodes):
        return {"Nodes": text}
    others = [
        node for node in partition.nodes if not (kind := hosts.kind_of.get(node)) or kind.group not in whole
    ]
    return {"groups": list(whole), **({"Nodes": fold(others)} if others else {})}
