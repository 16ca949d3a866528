"""helpers.conf, oci.conf and burst_buffer.conf, beyond their keys."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .._config import values
from .._config.document import Document
from .._findings import Example, Finding, Rule
from .context import Context
from .formats import INVALID_VALUE, refuse
from .node_names import foreign_nodes
from .plugin_files import FILE_UNUSED, is_read
from .secrets import quote
from .settings import CONFLICTING_SETTINGS, IGNORED_SETTING, MISSING_SETTING

_RUN = '# oci.conf\nRunTimeRun="crun run --bundle %b %n.%j.%s.%t"'
OCI_INCOMPLETE = Rule(
    "oci-runtime-incomplete",
    "warning",
    "oci.conf does not have the commands to run a container.",
    "It needs RunTimeKill and RunTimeDelete, and either RunTimeRun, or RunTimeCreate with RunTimeStart and "
    "RunTimeQuery. Otherwise each job with --container fails. Other jobs run, so all findings in this file "
    "are warnings.",
    Example(
        _RUN, f'{_RUN}\nRunTimeKill="crun kill %n.%j.%s.%t"\nRunTimeDelete="crun delete %n.%j.%s.%t"', "26.05"
    ),
    ("oci.conf present but missing required options", "RunTimeRun and RunCreate/RunTimeStart are mutually"),
)

_ONE = " Slurm 22.05 takes one feature on each line."
_FEATURE = re.compile(r"[A-Za-z_=][\w.=]*", re.ASCII)


def check_plugin_settings(context: Context) -> Iterator[Finding]:
    if (document := context.document("helpers.conf")) and is_read(context, "helpers.conf"):
        yield from _helpers(context, document)
    if document := context.document("oci.conf"):
        yield from _oci(context, document)
    if document := context.document("burst_buffer.conf"):
        yield from _burst_buffer(context, document)


def _helpers(context: Context, document: Document) -> Iterator[Finding]:
    old = context.release < (23, 2)
    if old and not document.records and context.is_whole(document):
        message = "No Feature is defined, so slurmctld would not start."
        yield context.report(MISSING_SETTING, None, message, "Add Feature and Helper.", file=document.name)
    seen: dict[str, list[tuple[str, str]]] = {}
    for record in filter(context.intact, document.records):
        pair = record.head if record.kind == "Feature" else record.pairs.get("Feature")
        nodes = record.name if record.kind == "NodeName" else ""
        if nodes:
            yield from foreign_nodes(context, record.head, context.conf.expand(record.head))
        if not pair:
            message = "This line has no Feature, so slurmctld would not start."
            yield context.report(MISSING_SETTING, record, message, "Add Feature and Helper.")
            continue
        features = [pair.value] if old else values.items(pair.value)
        if not all(map(_FEATURE.fullmatch, features)):
            fix = "Start a name with a letter, and use only letters, digits, underscores and dots."
            yield refuse(
                context, pair, "holds no name that a helper's feature may have", f"{fix}{old * _ONE}"
            )
        elif not record.get("Helper"):
            message = "This line has no Helper, so no node could report or change its features."
            yield context.report(MISSING_SETTING, record, message, "Add Helper.", severity="warning")
        for feature in features:
            earlier = seen.setdefault(feature, [])
            meets = (helper for where, helper in earlier[:100] if not where or not nodes or where == nodes)
            if any(old or helper != record.get("Helper") for helper in meets):
                daemon = "slurmctld" if old else "slurmd"
                message = f"The feature {quote(feature)} has a helper already, so {daemon} would not start."
                yield context.report(CONFLICTING_SETTINGS, record, message, "Give each feature one helper.")
            earlier.append((nodes, record.get("Helper")))


def _oci(context: Context, document: Document) -> Iterator[Finding]:
    for pair in filter(None, map(document.pair, ("EnvExclude", "RunTimeEnvExclude"))):
        plain = re.sub(r"\\.|\[[^\]]{1,99}\]", "", pair.value)
        if plain.count("(") > plain.count(")"):
            message = f"{pair.key} is no regular expression, so each job with a container would fail."
            yield context.report(INVALID_VALUE, pair, message, "Close each bracket.", severity="warning")
    if not context.is_whole(document) or values.is_on(document.get("IgnoreFileConfigJson")):
        return
    given = {name.removeprefix("RunTime") for name in document.settings}
    needed = {"Kill", "Delete", *(("Run",) if "Run" in given else ("Create", "Start", "Query"))}
    needed |= {"Query"} if context.release < (23, 2) else set()
    if "Run" in given and given & {"Create", "Start"}:
        what, fix = "RunTimeRun stands beside RunTimeCreate or RunTimeStart", "Keep one of the two ways."
    elif needed - given:
        what = f"oci.conf lacks {', '.join(f'RunTime{name}' for name in sorted(needed - given))}"
        fix = "Copy the lines for your runtime from `man oci.conf`."
    else:
        return
    message = f"{what}, so each job with a container would fail."
    yield context.report(OCI_INCOMPLETE, None, message, fix, file=document.name)


def _burst_buffer(context: Context, document: Document) -> Iterator[Finding]:
    if not is_read(context, "burst_buffer.conf"):
        if document.statements:
            message = "Slurm would not read this file, since BurstBufferType is not set."
            yield FILE_UNUSED.finding(message, "Set it, or remove the file.", file=document.name)
        return
    unused = ("GetSysState", "GetSysStatus", "DefaultPool") if context.loads("BurstBufferType", "lua") else ()
    for pair in filter(None, map(document.pair, unused)):
        yield context.report(
            IGNORED_SETTING, pair, f"burst_buffer/lua would ignore {pair.key}.", "Remove it."
        )
    if document.pair("AllowUsers") and (denied := document.pair("DenyUsers")):
        message = "AllowUsers and DenyUsers are meant to be used one at a time."
        yield context.report(IGNORED_SETTING, denied, message, "Remove one of the two.")
