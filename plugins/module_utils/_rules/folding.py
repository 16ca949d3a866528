"""Makes many findings few: the same fault on many nodes is one finding with a hostlist."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace

from .._config.hostlist import HostlistError, expand
from .._findings import Finding
from .._topology.report import hostlist

MAX_PER_RULE = 50
"""Findings of one rule and severity in one file. The rest are summed up in one more."""
MAX_VARIANTS = 10
"""Findings that differ only in their hosts' own numbers and names. More than these become one."""

_OWN_VALUE = re.compile(r"[^\s=]*[0-9]\S*")


def fold_findings(findings: Iterable[Finding]) -> list[Finding]:
    """Each finding once. Those that differ only in host and line become one, at the first such line."""
    alike: dict[object, list[Finding]] = {}
    for each in dict.fromkeys(findings):
        identity = (each.rule, each.severity, each.file, each.message, each.fix) if each.host else each
        alike.setdefault(identity, []).append(each)
    folded = (replace(same[0], host=_hosts(same)) if same[1:] else same[0] for same in alike.values())
    by_rule: dict[object, list[Finding]] = {}
    for each in fold_variants(folded):
        by_rule.setdefault((each.rule, each.severity, each.file), []).append(each)
    result = []
    for group in by_rule.values():
        result += group[:MAX_PER_RULE]
        if rest := group[MAX_PER_RULE:]:
            message = f"{rest[0].message} This rule has {len(rest) - 1:,} more findings in this file."
            result.append(replace(rest[0], message=message, host=_hosts(rest)) if rest[1:] else rest[0])
    return result


def fold_variants(findings: Iterable[Finding]) -> list[Finding]:
    """One finding for a fault that many hosts have, each with an address or an amount of its own."""
    kinds: dict[object, list[Finding]] = {}
    listed = list(findings)
    for each in listed:
        if each.host:
            wording = _OWN_VALUE.sub("", each.message.replace(each.host, "0"))
            kinds.setdefault((each.rule, each.severity, each.file, wording), []).append(each)
    instead: dict[int, Finding | None] = {}
    for variants in (each for each in kinds.values() if len(each) > MAX_VARIANTS):
        first = variants[0]
        message = f"{first.message} That is on {_names([first])[0]}; the others differ only in their values."
        instead.update(dict.fromkeys(map(id, variants)))
        instead[id(first)] = replace(first, message=message, host=_hosts(variants))
    return [kept for each in listed if (kept := instead.get(id(each), each))]


def _hosts(findings: list[Finding]) -> str | None:
    return hostlist(_names(findings)) or None


def _names(findings: list[Finding]) -> list[str]:
    expressions = list(dict.fromkeys(each.host for each in findings if each.host))
    try:
        return expand(",".join(expressions)) or expressions
    except HostlistError:
        return expressions[:1]
