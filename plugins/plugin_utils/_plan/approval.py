"""A run's plan as data that can be approved, and how a later run's differs from it."""

from __future__ import annotations

import base64
import hashlib
import hmac
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from ...module_utils._accounting.checks import POSTPONED
from ...module_utils._config.hostlist import expand, fold_sorted
from ...module_utils._findings import Finding, Rule, at_most
from ...module_utils._reservations.checks import POSTPONED as IN_USE
from ...module_utils._slurm.live import Live
from ...module_utils._store.files import File
from .._change import effects
from .._describe import hosts_file
from .._describe.faults import hostlist
from .._describe.render import ignored_rules
from .._describe.variables import VARIABLES
from .._run.plan_file import Consequence, Proposal
from .._run.run import Run
from . import expecting, partial, planning, rehearsing, stakes, wording

NOT_APPROVED = Rule(
    "plan-not-approved",
    "error",
    "The run would do something else than slurm_approved_plan says.",
    "The inventory or the cluster has changed since `preflight` wrote that plan, or the change now has a "
    "further consequence. Jobs that merely came and went do not count. This rule cannot be ignored.",
)
_CONSEQUENT = (
    stakes.REHEARSAL_SKIPPED.name,
    POSTPONED.name,
    IN_USE.name,
    partial.BEHIND.name,
    planning.EDITED.name,
    expecting.UNTRIED.name,
)
"""Warnings that a reviewer has to have seen."""
_UNCOMPARED = "makes the reservations as declared, which cannot be compared before slurmctld runs"


def proposal(run: Run, key: bytes | None = None) -> Proposal:
    """Digests are keyed with the cluster's key, so that no password can be guessed from them."""
    current, plan = run.deployed.current, run.plan
    key = (current.bundle.key if current else b"") if key is None else key
    return Proposal(
        key=_digest(key, b"key"),
        generation=current.number if current else None,
        action=effects.said(plan.effects) if run.deployed.baselines() else "install",
        changes=[*plan.sentences, *wording.remarks(run)],
        edits=list(plan.edits),
        accounting=list(run.accounting.changes) if run.accounting and run in run.accounting.declaring else [],
        reservations=[*map(str, plan.reservations), *[_UNCOMPARED] * plan.reservations_unknown],
        hosts=fold_sorted(run.taking_part),
        packages=_by_hosts({host: ", ".join(step.packages) for host, step in plan.unprepared.items()}),
        files=dict(_files(run, key)),
        found=_found(run, key),
        consequences=consequences(run, run.deployed.live),
        errors=[],
        expectations=plan.expected,
    )


def _digest(key: bytes, content: bytes) -> str:
    return hmac.new(key, content, hashlib.sha256).hexdigest()[:32]


def _by_hosts(values: Mapping[str, str]) -> dict[str, str]:
    groups: dict[str, list[str]] = {}
    for host, value in values.items():
        groups.setdefault(value, []).extend([host] if value else [])
    return {fold_sorted(hosts): value for value, hosts in groups.items() if hosts}


def _files(run: Run, key: bytes) -> Iterator[tuple[str, str]]:
    """Keys and passwords that a run makes up are new each time, so only the given ones count."""
    bundle, database = run.target.bundle, run.cluster.database
    made = (bundle.key, run.cluster.jwt_key, ((database and database.new_password) or "").encode())

    def of(file: File, *more: object) -> str:
        content = file.content
        for secret in filter(None, made):
            content = content.replace(secret, b"").replace(base64.b64encode(secret), b"")
        if not key:
            content = wording.without_secrets(content.decode(errors="replace")).encode()
        return _digest(key, content + repr((file.mode, file.owner, *more)).encode())

    for name, text in bundle.config.items():
        yield f"{run.cluster.config_dir}/{name}", of(File(text.encode(errors="surrogateescape")))
    for extra in bundle.extras:
        yield f"{extra.path} on {fold_sorted(extra.hosts)}", of(extra.file)
    for name, hosts in (*bundle.services.items(), ("configless", bundle.configless)):
        yield f"the hosts with {name}", _digest(key, " ".join(sorted(hosts)).encode())
    for name in (name for name, each in VARIABLES.items() if each.secret and run.cluster.variables.get(name)):
        yield name, _digest(key, str(run[name]).encode() if key else b"")
    if run["slurm_hosts_file"] is not None:
        entries = run["slurm_hosts_file"] and hosts_file.entries(run.cluster, bundle, run.target.conf)
        yield "/etc/hosts", _digest(key, repr(entries).encode())


def _found(run: Run, key: bytes) -> dict[str, str]:
    """For each group of alike hosts, a digest of the files that they have."""
    digests: dict[int, str] = {}
    for status in run.status.values():
        own = status.files if key else {}  # Without a cluster, they have only their packages' files.
        if id(status.files) not in digests:
            digests[id(status.files)] = _digest(key, json.dumps(own, sort_keys=True).encode())
    return _by_hosts({host: digests[id(run.status[host].files)] for host in run.reached})


def consequences(run: Run, live: Live | None) -> list[Consequence]:
    """What the run would refuse if slurm_ignore_rules did not let it through, and the weighty warnings."""
    ignored = ignored_rules(run.cluster)
    unheeded = [each for each in run.plan.hazards if each.rule in ignored]
    findings = [
        *(
            each
            for each in (*run.plan.findings, *run.findings)
            if each.rule in ignored or each.rule in _CONSEQUENT
        ),
        *stakes.of_hazards(unheeded, live),
        *(each for each in rehearsing.refusals(run, live) if each.rule in (*ignored, *_CONSEQUENT)),
    ]
    weighty = (each for each in findings if each.severity == "error" or each.rule in _CONSEQUENT)
    return [
        Consequence(each.rule, f"{each.host}: " * bool(each.host) + each.message, _subjects(each))
        for each in dict.fromkeys(weighty)
    ]


def _subjects(finding: Finding) -> list[str]:
    if finding.jobs is not None:
        return [f"job {each}" for each in finding.jobs]
    if finding.rule == partial.BEHIND.name:
        return expand(finding.host or "")
    return [""] if finding.rule in _CONSEQUENT else [finding.message]


def check(run: Run, approved: Proposal | None, file: str) -> list[Finding]:
    if not approved:
        return [_void(f"{file} has no plan for the cluster {run.cluster.name}")]
    if approved.errors:
        return [_void(f"The `preflight` that wrote {file} had failed")]
    keys = (b"", *(each.bundle.key for each in run.deployed.generations.values()))
    key = next((each for each in keys if _digest(each, b"key") == approved.key), None)
    now = proposal(run, key)
    if now.files == approved.files and not (now.hosts or now.accounting or now.reservations or now.packages):
        return []  # It has been carried out, and nothing is left to do.
    of_inventory = _differing(approved.files, now.files) if key is not None else []
    causes = [
        *([f"The inventory now gives other files: {_listed(of_inventory)}"] if of_inventory else []),
        *_of_cluster(approved, now),
        *_of_actions(approved, now),
    ]
    return [*map(_void, causes), *check_queue(approved, now.consequences, [])]


def _of_cluster(approved: Proposal, now: Proposal) -> Iterator[str]:
    if now.generation != approved.generation or now.key != approved.key:
        was, has = (
            f"generation {each.generation}" if each.generation else "no files" for each in (approved, now)
        )
        yield f"The cluster had {was}, and has {has if has != was else 'another of that number'} now"
        return
    then, since = (
        {host: one for hosts, one in each.found.items() for host in expand(hosts)} for each in (approved, now)
    )
    if changed := [host for host, digest in since.items() if then.get(host, digest) != digest]:
        yield f"Files have changed on {hostlist(changed)}"


def _of_actions(approved: Proposal, now: Proposal) -> Iterator[str]:
    def lines(each: Proposal) -> list[str]:
        installs = (f"installs {names} on {hosts}" for hosts, names in each.packages.items())
        return [*each.changes, *each.edits, *each.accounting, *each.reservations, *installs]

    old, new = lines(approved), lines(now)
    for words, lines_of, others in (("also", new, set(old)), ("no longer", old, set(new))):
        if own := [line for line in lines_of if line not in others]:
            yield f"The plan {words} has: {_listed(own)}"
    if (now.hosts, now.action) != (approved.hosts, approved.action) and set(old) == set(new):
        will, was = (f"{each.action} on {each.hosts or 'no host'}" for each in (now, approved))
        yield f"It would take {will}, not {was}"


def check_queue(approved: Proposal, now: Iterable[Consequence], edits: Sequence[str]) -> list[Finding]:
    """This is all that can change while the run holds the lock."""
    known = {(each.rule, subject) for each in approved.consequences for subject in each.subjects}
    causes = [f"The plan also has: {line}" for line in edits if line not in approved.edits]
    for each in now:
        if new := [subject for subject in each.subjects if (each.rule, subject) not in known]:
            which = f" New: {_listed(new)}." if new[0].startswith("job ") else ""
            causes.append(f"There is a new consequence: {each.message}{which} It comes under {each.rule}")
    return list(map(_void, causes))


def _differing(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    return sorted(name for name in {*old, *new} if old.get(name) != new.get(name))


def _listed(lines: Sequence[str]) -> str:
    return at_most(8, lines, "; ")


def _void(cause: str) -> Finding:
    message = f"The approved plan does not hold. {cause}."
    return NOT_APPROVED.finding(message, "Run `preflight` again, and have its plan approved.")
