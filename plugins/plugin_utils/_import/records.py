"""Partitions, NodeSets and the rarer lines of slurm.conf, each kind in the order of the file."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping

from ...module_utils._config.data import record_name
from ...module_utils._config.document import Record
from ...module_utils._config.hostlist import expand
from ...module_utils._config.slurm_conf import Partition
from ...module_utils._config.syntax import Pair
from ...module_utils._config.writer import RenderError
from ...module_utils._rules.secrets import quote
from .hosts import Hosts
from .settings import record_keys
from .site import Data, Site

_VARIABLES = {
    "NodeSet": "slurm_nodesets",
    "DownNodes": "slurm_down_nodes",
    "PowerAction": "slurm_power_actions",
}
_MOST_GROUPS = 8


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
        keys = _add(site, found, partition.record, partition.pairs)
        if keys is None:
            continue
        if "Priority" in keys:
            priority = keys.pop("Priority")
            keys = {**keys, **{key: keys.get(key, priority) for key in ("PriorityJobFactor", "PriorityTier")}}
        # Left to itself, a partition would get all nodes, and a single one would be the default.
        nodes = keys.pop("Nodes", "")
        if nodes not in members:
            members[nodes] = _members(partition, nodes, hosts)
        found[partition.name] = {**members[nodes], **keys}
    if len(found) == 1:
        next(iter(found.values())).setdefault("Default", False)
    return found


def _members(partition: Partition, text: str, hosts: Hosts) -> Data:
    """Groups, if the line lists the nodes of a few of them, so that a host that joins one joins this too."""
    kinds = [hosts.kind_of.get(node) for node in partition.nodes]
    counts = Counter(kind.group if kind else "" for kind in kinds)
    whole = all(kind and counts[kind.group] == len(kind.nodes) for kind in kinds) and "" not in counts
    if whole and 0 < len(counts) <= _MOST_GROUPS and set(expand(text)) == set(partition.nodes):
        return {"groups": list(counts)}
    return {"Nodes": text}
