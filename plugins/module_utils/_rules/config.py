"""All static checks of a set of Slurm files: the one entry point."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from itertools import chain

from .._config import releases
from .._config.plugin_files import NAMESPACES, SCRIPTS
from .._config.slurm_conf import SlurmConf
from .._findings import Finding, Rule, errors, without
from .accounting import check_accounting
from .acct_gather import check_acct_gather
from .context import Context
from .database import check_database
from .document import LIMIT_EXCEEDED, UNREADABLE_FILE, check_document, report_problem
from .folding import fold_findings
from .gres import check_gres
from .halves import check_halves
from .jobs import check_jobs
from .nodes import check_nodes
from .other_files import check_other_files
from .partitions import check_partitions
from .plugin_files import check_plugin_files, is_read
from .plugin_settings import check_plugin_settings
from .plugins import check_plugins
from .plugstack import check_plugstack
from .power import check_power
from .reachability import check_reachability
from .scheduling import check_scheduling
from .secrets import PRIVATE_FILES
from .settings import check_settings

UNKNOWN_RELEASE = Rule(
    "unknown-release",
    "warning",
    "The checker does not know this Slurm release.",
    "The files are checked as for the nearest known release. Keys, options and plugins that this one lacks "
    "are then only warnings, and a trial start has the last word.",
)
HOPELESS = ("binary-file", "limit-exceeded")
"""Rules after which too little has been read to go on."""


def check_config(
    files: Mapping[str, str],
    version: str | float | None,
    ignore: Collection[str] = (),
    *,
    partial: bool = False,
    conf: SlurmConf | None = None,
    passed: bool = False,
) -> list[Finding]:
    """Check files given by name, such as slurm.conf and whatever it includes, in the order of their lines.

    No version means the newest. With `partial`, a file that is not given may still exist.
    `conf` saves reading slurm.conf again, and `passed` checking it again.
    Raises ValueError if the version is none.
    """
    release, exact = (releases.NEWEST, True) if version is None else releases.resolve(version)
    context = Context(files, release, exact=exact, partial=partial, conf=conf)
    found = list(beyond_limits(context)) or list(_findings(context, passed))
    found = [each for each in found if each.rule == LIMIT_EXCEEDED.name] or found
    if version is not None and releases.parse(version) != release:
        message = f"Slurm {releases.parse(version)} is not known, so the files were checked as for {release}."
        found.append(UNKNOWN_RELEASE.finding(message, "Confirm the result with a trial start."))
    order = [name for document in context.documents.values() for name in document.files]
    rank = {name: index for index, name in enumerate(dict.fromkeys((None, *order)))}
    kept = [each for each in without(found, ignore) if each not in context.superseded]
    kept.sort(key=lambda each: each.line or 0)
    return sorted(fold_findings(kept), key=lambda each: (rank.get(each.file, len(rank)), each.line or 0))


def best_release(
    files: Mapping[str, str], ignore: Collection[str], conf: SlurmConf
) -> tuple[str, list[Finding]]:
    """The newest release with the fewest errors, and its findings."""
    tried: dict[str, list[Finding]] = {}
    for release in map(str, reversed(releases.RELEASES)):
        tried[release] = check_config(files, release, ignore, conf=conf)
        if not errors(tried[release]) or any(fault.rule in HOPELESS for fault in tried[release]):
            break
    return min(tried.items(), key=lambda item: len(errors(item[1])))


def beyond_limits(context: Context) -> Iterator[Finding]:
    """Why the files are too large to be read, if they are."""
    read = (each.problems for each in context.documents.values())
    for problem in chain(*read, context.conf.problems):
        if problem.code == LIMIT_EXCEEDED.name:
            yield from report_problem(context, problem)


def _findings(context: Context, passed: bool) -> Iterator[Finding]:
    """Lines first: each later stage stays silent on what an earlier one has refused."""
    for name, reason in context.unreadable.items():
        closed = name in (*PRIVATE_FILES, *SCRIPTS, "burst_buffer.conf") and "denied" in reason
        message, fix = (
            f"{reason}, so the file was not checked.",
            "Run the check as a user who can read the file.",
        )
        fix = fix if "denied" in reason else "Put a text file of ordinary size in its place."
        yield UNREADABLE_FILE.finding(message, fix, file=name, severity="warning" if closed else None)
    for kind, document in context.documents.items():
        if kind != "topology.conf" and not (passed and kind == "slurm.conf"):
            yield from _weighed(context, kind, check_document(context, document))
    if context.document("slurm.conf") and not passed:
        yield from check_settings(context)
        yield from check_plugins(context)
        yield from check_halves(context)
        yield from check_nodes(context)
        yield from check_partitions(context)
        yield from check_jobs(context)
        yield from check_scheduling(context)
        yield from check_accounting(context)
        yield from check_power(context)
        yield from check_reachability(context)
    yield from check_gres(context)
    yield from check_other_files(context)
    yield from check_database(context)
    yield from check_plugin_files(context)
    yield from check_acct_gather(context)
    yield from check_plugin_settings(context)
    yield from check_plugstack(context)
    if NAMESPACES in context.files and is_read(context, NAMESPACES):
        from .namespaces import check_namespaces  # As for the topology, below.

        yield from check_namespaces(context)
    if _has_topology(context):
        from .topology import check_topology  # A fifth of the start-up, which most clusters can spare.

        yield from check_topology(context)
    for problem in context.conf.problems:
        yield from report_problem(context, problem)


def _has_topology(context: Context) -> bool:
    files = any(name.startswith("topology.") for name in context.files)
    named = any("Topology" in record.pairs for record in context.conf.document.records)
    return files or named or context.pair("TopologyPlugin") is not None


def _weighed(context: Context, kind: str, findings: Iterator[Finding]) -> Iterator[Finding]:
    """No daemon dies of a file that none reads, nor of oci.conf, which is read for each container."""
    for finding in findings:
        if finding.severity == "warning" or finding.rule in HOPELESS:
            yield finding
        elif kind == "oci.conf":
            message = re.sub(
                r"would (not start|refuse the file)", "would fail each job with a container", finding.message
            )
            yield replace(finding, severity="warning", message=message)
        else:
            yield finding if is_read(context, kind) else replace(finding, severity="warning")
