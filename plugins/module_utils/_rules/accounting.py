"""What needs slurmdbd, and the trackable resources (TRES) that weights refer to."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .._config import values
from .._config.syntax import Pair
from .._findings import Example, Finding, Rule, Severity
from .context import Context
from .formats import INVALID_VALUE, MISREAD_VALUE
from .secrets import quote
from .settings import ACCOUNTING_FIX, IGNORED_SETTING, NEEDS_ACCOUNTING

UNTRACKED_TRES = Rule(
    "untracked-tres",
    "error",
    "A weight is given to a resource that is not tracked.",
    "TRESBillingWeights and PriorityWeightTRES may name CPU, Mem, Node, Energy and the other built-in "
    "resources, and whatever AccountingStorageTRES adds. With slurmdbd this is a warning, since the database "
    "may know the resource from an earlier configuration.",
    Example(
        "PartitionName=batch Nodes=ALL Default=YES TRESBillingWeights=Memory=1G",
        "PartitionName=batch Nodes=ALL Default=YES TRESBillingWeights=Mem=1G",
    ),
    ("is not a configured TRES", "TRES weight"),
)

_BUILT_IN = ("cpu", "mem", "energy", "node", "billing", "fs/disk", "vmem", "pages")
_NAMED = ("bb/", "fs/", "gres/", "ic/", "license/")
_WEIGHT = re.compile(r"(?:[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[+-]?[0-9]+)?)?(.*)", re.DOTALL)


def check_accounting(context: Context) -> Iterator[Finding]:
    yield from _tracked(context)
    weights = context.pair("PriorityWeightTRES")
    if weights:
        yield from _weights(context, weights, "error" if context.multifactor else "warning")
    for partition in context.conf.partition_lines:
        if weights := partition.pairs.get("TRESBillingWeights"):
            yield from _weights(context, weights, "error")
    for weights in dict.fromkeys(line.pairs.get("TRESWeights") for line in context.conf.node_lines):
        yield from _weights(context, weights, "error") if weights else ()
    if context.lacks_accounting:
        yield from _without_database(context)
    elif context.trusts("AccountingStorageType", "AccountingStorageEnforce"):
        yield from _unenforced(context)


def _unenforced(context: Context) -> Iterator[Finding]:
    if context.conf.options("AccountingStorageEnforce").keys().isdisjoint(("limits", "safe", "all", "2")):
        for pair in filter(None, (each.pairs.get("QOS") for each in context.conf.partition_lines)):
            message = "Slurm would not enforce the limits of a partition's QOS."
            yield context.report(IGNORED_SETTING, pair, message, "Add limits to AccountingStorageEnforce.")
            return


def _tracked(context: Context) -> Iterator[Finding]:
    pair = context.pair("AccountingStorageTRES")
    for item in values.items(context.conf.get("AccountingStorageTRES")):
        name = item.lower().strip("'\" ")
        if name in _BUILT_IN:
            continue
        if not name.startswith(_NAMED):
            message = f"`{quote(item)}` is no kind of TRES, so slurmctld would not start."
            fix = "Write gres/NAME, license/NAME, bb/NAME, fs/NAME or ic/NAME."
            yield context.report(INVALID_VALUE, pair, message, fix)
        elif context.lacks_accounting:
            message = "Only slurmdbd can track more than the built-in TRES, so slurmctld would not start."
            yield context.report(NEEDS_ACCOUNTING, pair, message, ACCOUNTING_FIX, severity="error")


def _weights(context: Context, pair: Pair, severity: Severity) -> Iterator[Finding]:
    tracked = {*_BUILT_IN, *context.conf.options("AccountingStorageTRES")}
    if "gres/gpu" in tracked:
        tracked |= {"gres/gpumem", "gres/gpuutil"}
    effect = "slurmctld would not start" if severity == "error" else "it could not be used"
    for item in values.items(pair.value):
        name, _, weight = item.lower().partition("=")
        unit = _WEIGHT.findall(weight)[0]
        if not weight or unit[:1] not in "kmgtp":
            message = f"`{quote(item)}` in {pair.key} is no weight, so {effect}."
            yield context.report(
                INVALID_VALUE, pair, message, "Write as in CPU=1.0,Mem=0.25G.", severity=severity
            )
        elif name not in tracked and context.trusts("AccountingStorageTRES", "AccountingStorageType"):
            message = f"{pair.key} weighs {quote(name)}, which is not tracked, so {effect}."
            guess = context.closest(name, tracked, "TRES")
            fix = (
                f"Did you mean {guess}?"
                if guess
                else "Add it to AccountingStorageTRES, or remove the weight."
            )
            if not context.lacks_accounting and name.startswith(_NAMED):
                message = f"{message[:-1]} unless the database already knows it."
                yield context.report(UNTRACKED_TRES, pair, message, fix, severity="warning")
            else:
                yield context.report(UNTRACKED_TRES, pair, message, fix, severity=severity)
        elif unit == weight or unit[1:] not in ("", "b", "ib"):
            message = f"Slurm would not read all of the weight `{quote(item)}`."
            yield context.report(MISREAD_VALUE, pair, message, "Write as in CPU=1.0,Mem=0.25G.")


def _without_database(context: Context) -> Iterator[Finding]:
    enforce = context.pair("AccountingStorageEnforce")
    if enforce and enforce.value and context.accepted(enforce):
        message = "Slurm would enforce nothing of AccountingStorageEnforce without slurmdbd."
        yield context.report(NEEDS_ACCOUNTING, enforce, message, ACCOUNTING_FIX)
    if context.pair("AccountingStorageHost") and not context.pair("AccountingStorageType"):
        message = (
            "Slurm would store nothing on AccountingStorageHost, since AccountingStorageType is not set."
        )
        yield context.report(NEEDS_ACCOUNTING, context.pair("AccountingStorageHost"), message, ACCOUNTING_FIX)
    classic = context.mentions("PriorityFlags", "NO_FAIR_TREE") or context.mentions(
        "PriorityFlags", "DEPTH_OBLIVIOUS"
    )
    if classic and context.multifactor and context.release == (24, 11):
        message = "Without slurmdbd, slurmctld 24.11 would crash on any fair-share algorithm but Fair Tree."
        yield context.report(
            NEEDS_ACCOUNTING, context.pair("PriorityFlags"), message, ACCOUNTING_FIX, severity="error"
        )
    if context.conf.get("PreemptType") == "preempt/qos":
        message = "preempt/qos would never preempt a job, since there are no QOS without slurmdbd."
        yield context.report(NEEDS_ACCOUNTING, context.pair("PreemptType"), message, ACCOUNTING_FIX)
    for partition in context.conf.partition_lines:
        for key in ("QOS", "AllowQos", "DenyQos", "AllowAccounts", "DenyAccounts"):
            pair = partition.pairs.get(key)
            if pair and (key in ("QOS", "DenyQos") or pair.value.upper() not in ("", "ALL")):
                allowed = partition.get("AllowQos", "ALL").upper()
                overruled = key == "DenyQos" and (allowed != "ALL" or pair.value.upper() in ("", "ALL"))
                fatal = "qos" in key.lower() and context.release >= (25, 11) and not overruled
                effect = "slurmctld would not start" if fatal else "Slurm could not enforce it"
                message = f"{key} refers to the accounting database, and there is none, so {effect}."
                severity: Severity = "error" if fatal else "warning"
                yield context.report(NEEDS_ACCOUNTING, pair, message, ACCOUNTING_FIX, severity=severity)
