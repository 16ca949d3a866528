"""Bringing the database to what is wanted, and reading it again to see that it is."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from .._config.slurm_conf import SlurmConf
from .._findings import Finding, errors
from .._host.commands import Result
from . import checks, fields
from .changes import Change, changes, deletions, summary, with_jobs
from .declaring import settle_departures
from .records import Found, QueuedJob, Wanted
from .sacctmgr import Sacctmgr
from .script import Command, Script, script

_COMPLAINT = re.compile(
    r"error|problem|unknown|invalid|bad |n[o']t |must|JobID =|DefQOS = .* C =", re.IGNORECASE
)
_ACTIVE_JOB = re.compile(r"JobID = (\S+) C = (\S+) A = (.+?) U = (\S+)(?: P = (\S+))?")


@dataclass
class Outcome:
    changes: list[Change] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    """With an error among them, nothing was changed."""
    failure: str = ""
    """What Slurm refused. The other changes were made."""


def reconcile(
    client: Sacctmgr, wanted: Wanted, *, dry: bool = False, early: bool = False, conf: SlurmConf | None = None
) -> Outcome:
    """`early` does only what a controller needs before it starts. The QOS that `conf` names must stay."""
    found = client.read()
    settle_departures(wanted, found)
    if early:
        wanted = _before_controllers(wanted, found)
    findings = [*checks.check(wanted, found), *(checks.still_named(wanted, found, conf) if conf else ())]
    if errors(findings):
        return Outcome(findings=findings)
    clusters = {each.cluster for each in deletions(wanted, found) if each.user}
    running = (name for name in sorted(clusters) if found.cluster(name).get("ControlHost"))
    found.jobs = [job for name in running for job in client.jobs(name)]
    planned = left = changes(wanted, found)
    # A second pass mends what depended on a later command, such as a DefaultQOS on its parent's QOS.
    said: list[str] = []
    passes = [] if dry else [True, False]
    while left and passes:
        said = _perform(client, script(left, wanted, found, load_changes=passes.pop(0)))
        # slurmdbd knows of jobs that no controller has shown us. One refuses a whole command.
        jobs = [*found.jobs, *_refused_for(said)]
        before, found = with_jobs(found.records, found), replace(client.read(), jobs=jobs)
        if with_jobs(found.records, found).keys() - before.keys():
            passes = passes or [False]
        left = changes(wanted, found)
    if not dry:
        planned = [each for each in planned if each.action != "deletes" or each.subject not in found.records]
    outcome = Outcome(planned, [*findings, *checks.leaving(wanted, found)])
    if left and not dry:
        undone = {change.subject for change in left}
        outcome.changes = [change for change in planned if change.subject not in undone]
        words = " | ".join(list(dict.fromkeys(said))[:10]) or "nothing"
        outcome.failure = f"Slurm did not do this: {summary(left)}. sacctmgr said: {words}"
    return outcome


def _refused_for(said: Sequence[str]) -> list[QueuedJob]:
    return [QueuedJob(*match.groups("")) for match in map(_ACTIVE_JOB.search, said) if match]


def _before_controllers(wanted: Wanted, found: Found) -> Wanted:
    """Only a controller can have a resource tracked. And nothing goes, or federates, until it is verified."""
    early = Wanted()
    for subject, settings in wanted.records.items():
        if settings is not None and subject.kind != "federation":
            table = fields.BY_KIND[subject.kind]
            early.records[subject] = {
                key: value
                for key, value in settings.items()
                if subject.kind != "cluster"
                and (table[key].type != "tres" or set(fields.tres(value)) <= set(found.tres))
            }
    return early


def _perform(client: Sacctmgr, steps: Script) -> list[str]:
    """Go on after a refusal, and return what sacctmgr complained of."""
    results = _session(client, steps.founding)
    for text in steps.loads:
        with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".cfg") as file:
            file.write(text)
            file.flush()
            results.append(client.attempt("load", f"file={file.name}"))
    results += _session(client, steps.closing)
    lines = (line for each in results if each.status for line in f"{each.stderr}\n{each.stdout}".splitlines())
    return [" ".join(line.split())[:200] for line in lines if _COMPLAINT.search(line)]


def _session(client: Sacctmgr, commands: Sequence[Command]) -> list[Result]:
    """sacctmgr's line editor would take other characters than ASCII for keys, so those go as arguments."""
    lines = {" ".join(command): command for command in commands}
    typed = "".join(f"{line}\n" for line in lines if line.isascii())
    results = [client.attempt(stdin=typed)] if typed else []
    return [*results, *(client.attempt(*command) for line, command in lines.items() if not line.isascii())]
