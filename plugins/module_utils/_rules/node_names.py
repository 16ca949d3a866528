"""Nodes as findings name them, and names that are no nodes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from .._config.slurm_conf import UNDEFINED_WEIGHT
from .._config.syntax import Pair
from .._findings import Example, Finding, Rule, Severity
from .._topology.report import hostlist
from .context import Context
from .secrets import quote

UNKNOWN_NODE = Rule(
    "unknown-node",
    "error",
    "A name is used that no NodeName or NodeSet defines.",
    "slurmctld exits if a partition holds such a name, and ignores it elsewhere. Letter case and zero "
    "padding count: n01 is not n1.",
    Example("PartitionName=batch Nodes=n[01-04] Default=YES", "PartitionName=batch Nodes=n[1-4] Default=YES"),
    ("Invalid node names in partition", "lookup failure for"),
)

_MOST_NAMED = 2000


def some(names: Iterable[str]) -> str:
    """Names for a message."""
    return quote(hostlist(names))


def unknown_nodes(context: Context, pair: Pair, names: list[str], severity: Severity) -> Iterator[Finding]:
    if not names or not context.knows_nodes or not context.accepted(pair):
        return
    if not context.conf.spend(UNDEFINED_WEIGHT * min(len(names), _MOST_NAMED), pair):
        return
    conf, more = context.conf, f" and {len(names) - _MOST_NAMED:,} more" if names[_MOST_NAMED:] else ""
    effect = "slurmctld would not start" if severity == "error" else "Slurm would pass over that"
    named = some(names[:_MOST_NAMED]) + more
    message = f"{pair.key} names {named}, which no NodeName or NodeSet defines, so {effect}."
    fix = context.suggest(names[0], conf.nodesets, "NodeSet", "Define the nodes, or correct the list.")
    fix = f"Did you mean {quote(twin)}?" if (twin := context.twin(names[0])) else fix
    yield context.report(UNKNOWN_NODE, pair, message, fix, severity=severity)


def foreign_nodes(context: Context, pair: Pair, names: list[str]) -> Iterator[Finding]:
    """Of the nodes that a line in another file is for, those that neither exist nor may join later."""
    unknown = [name for name in names if name not in context.conf.nodes]
    return unknown_nodes(context, pair, [] if context.pair("MaxNodeCount") else unknown, "warning")
