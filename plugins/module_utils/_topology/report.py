"""What the topology rules share in making their findings."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from heapq import nsmallest

from .._config.hostlist import HostlistError, expand, fold_sorted
from .._config.slurm_conf import Partition, SlurmConf
from .._findings import Finding, Rule, Severity
from .model import Place, Topology, default_of

_MAX_SHOWN = 200
_MOST_FOLDED = 20_000


def at(
    rule: Rule,
    place: Place,
    message: str,
    fix: str,
    *,
    nodes: Collection[str] = (),
    severity: Severity | None = None,
) -> Finding:
    host = hostlist(nodes) or None
    return rule.finding(message, fix, file=place.file, line=place.line, host=host, severity=severity)


def hostlist(names: Iterable[str]) -> str:
    """Names folded, or one by one if some are not fit for a hostlist."""
    distinct = set(names)
    try:
        return fold_sorted(distinct)
    except HostlistError:
        return ", ".join(sorted(distinct))


def hosts_of(finding: Finding) -> list[str]:
    try:
        return expand(finding.host or "")
    except HostlistError:
        return []


def listed(names: Iterable[str], width: int = _MAX_SHOWN) -> str:
    """Names folded for a person to read: cut short, with their number, if they don't fit."""
    distinct = set(names)
    text = hostlist(distinct if len(distinct) <= _MOST_FOLDED else nsmallest(_MOST_FOLDED, distinct))
    count = f" ({len(distinct):,} in all)" if len(distinct) > 1 else ""
    return text if len(text) <= width and len(distinct) <= _MOST_FOLDED else f"{text[: width - 3]}...{count}"


def partitions_using(conf: SlurmConf, topology: Topology, topologies: list[Topology]) -> list[Partition]:
    chosen = (topology.name, "") if topology is default_of(topologies) else (topology.name or None,)
    return [partition for partition in conf.partitions.values() if partition.get("Topology") in chosen]
