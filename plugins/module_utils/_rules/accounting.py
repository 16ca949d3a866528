"""What needs slurmdbd, and the trackable resources (TRES) that weights refer to."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .._config import values
from .._config.syntax import Pair
from .._findings import Example, Finding, Rule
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
    Example.within("PartitionName=batch Nodes=ALL Default=YES TRESBillingWeights=@=1G", "Memory", "Mem"),
    ("is not a configured TRES", "TRES weight"),
)

_BUILT_IN = ("cpu", "mem", "energy", "node", "billing", "fs/disk", "vmem", "pages")
_NAMED = ("bb/", "fs/", "gres/", "ic/", "license/")
_WEIGHT = re.compile(r"(?:[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[+-]?[0-9]+)?)?(.*)", re.DOTALL)


def check_accounting(context: Context) -> Iterator[Finding]:
    yield from _tracked(context)
    if weights := context.pair("PriorityWeightTRES"):
        yield from _weights(context, weights, None if context.multifactor else "it could not be used")
    billing = (each.pairs.get("TRESBillingWeights") for each in context.conf.partition_lines)
    of_nodes = dict.fromkeys(line.pairs.get("TRESWeights") for line in context.conf.node_lines)
    for weights in filter(None, (*billing, *of_nodes)):
        yield from _weights(context, weights, None)
    if context.lacks_accounting:
        yield from _without_database(context)
    elif context.trusts("AccountingStorageType", "AccountingStorageEnforce"):
        yield from _unenforced(context)


def _unenforced(context: Context) -> Iterator[Finding]:
    enforced, partitions = context.conf.options("AccountingStorageEnforce"), context.conf.partition_lines
    for pair in filter(None, (each.pairs.get("QOS") for each in partitions)):
        if "," in pair.value and context.release >= (25, 11):
            what, fix = "A partition has one QOS, not a list", "List those that jobs may use in AllowQos."
            yield context.fault(INVALID_VALUE, pair, what, fix, daemon="slurmctld")
    qos = next((each.pairs["QOS"] for each in partitions if "QOS" in each.pairs), None)
    if qos and enforced.keys().isdisjoint(("limits", "safe", "all", "2")):
        message = "Slurm would not enforce the limits of a partition's QOS."
        yield context.report(IGNORED_SETTING, qos, message, "Add limits to AccountingStorageEnforce.")
    lists = (each.pairs.get(key) for each in partitions for key in ("AllowAccounts", "DenyAccounts"))
    accounts = next((pair for pair in lists if pair and pair.value.upper() not in ("", "ALL")), None)
    if accounts and enforced.keys() <= {"nojobs", "nosteps"} and context.release >= (24, 11):
        message = f"Slurm would admit every account in spite of {accounts.key}."
        fix = "Add associations to AccountingStorageEnforce."
        yield context.report(IGNORED_SETTING, accounts, message, fix)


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


def _weights(context: Context, pair: Pair, effect: str | None) -> Iterator[Finding]:
    tracked = {*_BUILT_IN, *context.conf.options("AccountingStorageTRES")}
    if "gres/gpu" in tracked:
        tracked |= {"gres/gpumem", "gres/gpuutil"}
    for item in values.items(pair.value):
        name, _, weight = item.lower().partition("=")
        unit = _WEIGHT.findall(weight)[0]
        if not weight or unit[:1] not in "kmgtp":
            what = f"`{quote(item)}` in {pair.key} is no weight"
            yield context.fault(
                INVALID_VALUE, pair, what, "Write as in CPU=1.0,Mem=0.25G.", effect, "slurmctld"
            )
        elif name not in tracked and context.trusts("AccountingStorageTRES", "AccountingStorageType"):
            what = f"{pair.key} weighs {quote(name)}, which is not tracked"
            fix = context.suggest(
                name, tracked, "TRES", "Add it to AccountingStorageTRES, or remove the weight."
            )
            unsure = not context.lacks_accounting and name.startswith(_NAMED)
            hedged = f"{effect or 'slurmctld would not start'} unless the database already knows it"
            yield context.fault(UNTRACKED_TRES, pair, what, fix, hedged if unsure else effect, "slurmctld")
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
        yield context.report(NEEDS_ACCOUNTING, "AccountingStorageHost", message, ACCOUNTING_FIX)
    classic = any(context.mentions("PriorityFlags", flag) for flag in ("NO_FAIR_TREE", "DEPTH_OBLIVIOUS"))
    if classic and context.multifactor and context.release == (24, 11):
        message = "Without slurmdbd, slurmctld 24.11 would crash on any fair-share algorithm but Fair Tree."
        yield context.report(NEEDS_ACCOUNTING, "PriorityFlags", message, ACCOUNTING_FIX, severity="error")
    if context.conf.get("PreemptType") == "preempt/qos":
        message = "preempt/qos would never preempt a job, since there are no QOS without slurmdbd."
        yield context.report(NEEDS_ACCOUNTING, "PreemptType", message, ACCOUNTING_FIX)
    for partition in context.conf.partition_lines:
        for key in ("QOS", "AllowQos", "DenyQos", "AllowAccounts", "DenyAccounts"):
            pair = partition.pairs.get(key)
            if pair and (key in ("QOS", "DenyQos") or pair.value.upper() not in ("", "ALL")):
                allowed = partition.get("AllowQos", "ALL").upper()
                overruled = key == "DenyQos" and (allowed != "ALL" or pair.value.upper() in ("", "ALL"))
                fatal = "qos" in key.lower() and context.release >= (25, 11) and not overruled
                what = f"{key} refers to the accounting database, and there is none"
                effect = None if fatal else "Slurm could not enforce it"
                yield context.fault(NEEDS_ACCOUNTING, pair, what, ACCOUNTING_FIX, effect, "slurmctld")
