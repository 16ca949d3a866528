"""GresTypes, and each node's Gres."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from .._config import values
from .._config.slurm_conf import NodeLine
from .._config.syntax import Pair
from .._findings import Example, Finding, Rule, Severity
from .context import Context
from .node_names import some
from .plugin_files import FILE_MISSING
from .secrets import quote, show
from .settings import IGNORED_SETTING, conflict

TWO_GPUS = "GresTypes=gpu\nNodeName=n[1-4] Gres=gpu:2\n# gres.conf\nName=gpu File=@"
GRES_UNDECLARED = Rule(
    "gres-undeclared",
    "warning",
    "A generic resource is not listed in GresTypes.",
    "Slurm drops it, so the node has none of it. Letter case counts.",
    Example("NodeName=n[1-4] Gres=scratch:100", "GresTypes=scratch\nNodeName=n[1-4] Gres=scratch:100"),
    ("Ignoring gres.conf record, invalid name",),
)
GRES_MALFORMED = Rule(
    "gres-malformed",
    "warning",
    "A node's Gres is not name[:type][:no_consume]:count.",
    "Slurm reads what it can, and ends up with other types or counts. A resource that is given both with and "
    "without a type makes slurmd exit.",
    Example.within("GresTypes=scratch\nNodeName=n[1-4] Gres=@", "scratch:100x", "scratch:100"),
    ("SHARED specified without any SHARING found",),
)
GRES_MISMATCH = Rule(
    "gres-mismatch",
    "warning",
    "gres.conf and a node's Gres disagree.",
    "Slurm ignores devices beyond the node's Gres, and drains a node that has fewer. A GPU counts only "
    "with a File, unless AutoDetect finds it.",
    Example.within(TWO_GPUS, "/dev/nvidia0", "/dev/nvidia[0-1]"),
    ("count reported lower than configured", "reported but not configured"),
)

SHARED = ("mps", "shard")
RESTRICTED = "RestrictedCoresPerGPU"
_COUNT = re.compile(r"([0-9]{0,18})(?:([kmgtp])(i?b)?)?", re.IGNORECASE)
STEPS = 30
"""Comparing a line with a node takes about as long as looking at this many names."""


class Reported(NamedTuple):
    """What has been said of the nodes, so that it is not said again of gres.conf."""

    values: set[str]
    """Of Gres."""
    messages: set[str]


def check_node_gres(context: Context, reported: Reported) -> Iterator[Finding]:
    types = values.items(context.conf.get("GresTypes"))
    if (given := context.pair("GresTypes")) and context.accepted(given):
        shared = [name for name in types if name in SHARED]
        if shared and "gpu" not in types:
            yield conflict(
                context, "GresTypes", f"{shared[0]} shares GPUs, but gpu is not listed", "Add gpu."
            )
        elif shared and context.trusts("SelectType") and "cons_tres" not in context.select_type:
            yield conflict(
                context, "GresTypes", f"{shared[0]} lacks cons_tres", "Set SelectType=select/cons_tres."
            )
        for name in (name for name, times in Counter(types).items() if times > 1):
            message = f"GresTypes lists {quote(name)} twice, and Slurm would log an error."
            yield context.report(IGNORED_SETTING, "GresTypes", message, "Remove one.")
    sound: set[str] = set()
    faulty, said = reported
    for line in context.conf.node_lines:
        pair = line.pairs.get("Gres")
        if restricts(context, line) and "gpu" not in line.get("Gres") and context.trusts("GresTypes"):
            effect = "Slurm would drain them" if "gpu" in types else "slurmctld would crash as they register"
            message = f"These nodes have RestrictedCoresPerGPU and no GPU, so {effect}."
            severity: Severity = "warning" if "gpu" in types else "error"
            yield context.report(
                GRES_MISMATCH, line.pairs[RESTRICTED], message, "Remove it.", severity=severity
            )
        if pair and pair.value not in sound and context.accepted(pair):
            if not context.conf.spend(STEPS * pair.value.count(",") + len(types), pair):
                return
            found = list(_check_value(context, pair, types, "slurmctld" if line.cloud else "slurmd"))
            (faulty if found else sound).add(pair.value)
            said.update(finding.message for finding in found)
            yield from found
    if "gpu" in types and context.absent("gres.conf"):
        with_gpus = {text for text in sound if any(each[0] == "gpu" and each[2] for each in entries(text))}
        lines = [each for each in context.conf.node_lines if each.get("Gres") in with_gpus]
        if lines := [each for each in lines if "GresConf" not in each.pairs]:
            message = "These nodes have GPUs and there is no gres.conf, so Slurm would drain them."
            fix = "Give the GPUs' files or AutoDetect in gres.conf, or in an inventory in slurm_gres_conf."
            host = some(name for line in lines for name in line.names)
            yield context.report(FILE_MISSING, lines[0].pairs["Gres"], message, fix, host=host)


def count(text: str) -> int | None:
    match = _COUNT.fullmatch(text)
    if not match:
        return None
    base = 1000 if (match[3] or "").lower() == "b" else 1024
    return int(int(match[1] or 0) * base ** " kmgtp".index((match[2] or " ").lower()))


def restricts(context: Context, line: NodeLine) -> bool:
    return RESTRICTED in line.pairs and context.intact(line) and values.integer(line.get(RESTRICTED)) > 0


def undeclared(context: Context, pair: Pair, name: str, types: list[str]) -> Finding:
    fix = context.suggest(name, types, "GresTypes", f"Add {quote(name)} to GresTypes.")
    return context.fault(
        GRES_UNDECLARED, pair, f"{quote(name)} is not in GresTypes", fix, "Slurm would drop it"
    )


def entries(text: str) -> Iterator[tuple[str, list[str], int | None]]:
    """Each entry's name, types and count. The count is None if it can't be read."""
    for item in values.items(re.sub(r"\(S:[0-9,-]*\)", "", text)):
        name, *fields = item.split(":")
        amount = count(fields.pop()) if fields and fields[-1][:1].isdigit() else 1
        yield name, [field for field in fields if field != "no_consume"], amount


def total(line: NodeLine, name: str) -> int:
    return sum(amount or 0 for each, _, amount in entries(line.get("Gres")) if each == name)


def _check_value(context: Context, pair: Pair, types: list[str], reader: str) -> Iterator[Finding]:
    known = set(types)
    typed: set[str] = set()
    untyped: set[str] = set()
    for name, kinds, amount in entries(pair.value):
        if name not in known:
            if context.trusts("GresTypes"):
                yield undeclared(context, pair, name, types)
        elif amount is None or len(kinds) > 1 or any(not re.match(r"\w", kind) for kind in kinds):
            message = f"Slurm would read {show(pair)} with other types or counts than it means."
            yield context.report(GRES_MALFORMED, pair, message, "Write name:type:count, as in gpu:a100:4.")
        elif amount:
            (typed if kinds else untyped).add(name)
    shared = sorted((typed | untyped).intersection(SHARED))
    if shared and "gpu" in types and "gpu" not in typed | untyped and "gpu" not in pair.value.lower():
        message = f"{show(pair)} has {shared[0]} but no GPU to share, so slurmd would not start."
        yield context.report(GRES_MALFORMED, pair, message, "Add the GPUs.", severity="error")
    for name in sorted(typed & untyped):
        message = f"{show(pair)} has {quote(name)} with and without a type, so {reader} would not start."
        yield context.report(GRES_MALFORMED, pair, message, "Give each entry a type.", severity="error")
