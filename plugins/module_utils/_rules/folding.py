"""Makes many findings few: the same fault on many nodes is one finding with a hostlist."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from .._config import hostlist
from .._findings import Finding

MAX_PER_RULE = 50
"""Findings of one rule and severity in one file. The rest are summed up in one more."""


def fold_findings(findings: Iterable[Finding]) -> list[Finding]:
    """Each finding once. Those that differ only in host and line become one, at the first such line."""
    alike: dict[object, list[Finding]] = {}
    for each in dict.fromkeys(findings):
        identity = (each.rule, each.severity, each.file, each.message, each.fix) if each.host else each
        alike.setdefault(identity, []).append(each)
    by_rule: dict[object, list[Finding]] = {}
    for first, *others in alike.values():
        folded = replace(first, host=_hosts([first, *others])) if others else first
        by_rule.setdefault((first.rule, first.severity, first.file), []).append(folded)
    result = []
    for group in by_rule.values():
        result += group[:MAX_PER_RULE]
        if rest := group[MAX_PER_RULE:]:
            message = f"{rest[0].message} This rule has {len(rest) - 1:,} more findings in this file."
            result.append(replace(rest[0], message=message, host=_hosts(rest)) if rest[1:] else rest[0])
    return result


def _hosts(findings: list[Finding]) -> str | None:
    expressions = ",".join(dict.fromkeys(each.host for each in findings if each.host))
    try:
        return hostlist.fold_sorted(hostlist.expand(expressions)) or None
    except hostlist.HostlistError:
        return findings[0].host
