"""A run's expectations: the step that tries them, and the findings from how their jobs fared."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Sequence

from ...module_utils._accounting import checks
from ...module_utils._accounting.records import Found, Settings, Subject
from ...module_utils._config.meaning import duration
from ...module_utils._findings import Finding, Rule
from ...module_utils._rehearsal.expectations import Candidate, Fate, Submission
from ...module_utils._steps.expecting import Expect
from .._database.connection import is_on_accounting
from .._database.service import uses_slurmdbd
from .._describe import expectations
from .._describe.expectations import Expectation
from .._describe.faults import Faults
from .._run.run import Run
from .stakes import or_ignore

FAILED = Rule(
    "expectation-failed",
    "error",
    "A job of slurm_expect does not fare as the inventory says.",
    "It was submitted to the real slurmctld in a sandbox, with the new files, job_submit.lua and the "
    "accounts as they will be. It counts as accepted only if it started on the sandbox's idle nodes.",
)
UNTRIED = Rule(
    "expectation-untried",
    "error",
    "The jobs of slurm_expect could not be tried.",
    "They need a sandbox on the controller and, with accounting, the database's records. While the "
    "controller lacks its packages this is a warning: `install` tries them before it writes any file.",
)


_NOUNS = {"time_limit": "time limit", "qos": "QOS"}


def step(run: Run) -> Expect | None:
    """Adds a finding if they cannot be tried."""
    wanted, deployed = expectations.read(run.cluster, Faults()), run.deployed
    if not wanted or run.mode not in ("install", "preflight"):
        return None
    if (needs := run.plan.unprepared.get(deployed.source)) and not needs.only_holds:
        message = f"slurm_expect was not tried, since {deployed.source} has yet to get its packages."
        run.plan.findings += [UNTRIED.finding(message, "Run `install`.", severity="warning")] * run.dry
        return None
    if (records := _records(run)) is None:
        run.plan.findings.append(_untried("the accounting database cannot be read"))
        return None
    files = deployed.after(run.target.bundle.config)
    coming = [extra.path for extra in run.target.bundle.extras]
    release = (run.plan.release[0], run.plan.release[1])
    return Expect(
        Candidate(files, sorted(deployed.managed - files.keys()), coming, release, records),
        [Submission(each.user, each.options) for each in wanted],
    )


def _records(run: Run) -> dict[Subject, Settings] | None:
    """This cluster's, as they will be."""
    if not uses_slurmdbd(run.target.conf):
        return {}
    if not (accounting := run.accounting) or (not accounting.found and is_on_accounting(run)):
        return None
    found = accounting.found if accounting.found and not accounting.afresh else Found.new()
    records = checks.outcome(accounting.wanted(accounting.declaring), found).items()
    return {subject: own for subject, own in records if subject.cluster in ("", run.cluster.name.lower())}


def _untried(why: str) -> Finding:
    return UNTRIED.finding(f"slurm_expect was not tried: {why}.", or_ignore("Remove the cause.", UNTRIED))


def judge(run: Run, reply: Sequence[Fate] | str) -> Iterator[Finding]:
    if isinstance(reply, str):
        yield _untried(reply)
        return
    run.plan.expected = len(reply)
    for each, fate in zip(expectations.read(run.cluster, Faults()), reply):
        if trouble := _trouble(each, fate):
            job = f"`{shlex.join(['sbatch', *each.options])}` by {each.user}"
            fix = (
                "Correct it." if fate.kind == "unjudged" else "Correct the policy, or else this expectation."
            )
            yield FAILED.finding(f"{each.path}: {job} {trouble.rstrip('.')}.", fix)


def _trouble(expected: Expectation, fate: Fate) -> str:
    if fate.kind == "unjudged":
        return f"cannot be judged: {fate.said}"
    if fate.kind != "starts":
        how = "is refused" if fate.kind == "refused" else "would wait for ever"
        if expected.accepted:
            return f"should be accepted, but {how}. Slurm says: {fate.said}"
        if not expected.reason and "invalid partition" in fate.said.lower():
            return "tests no policy, as there is no such partition. Give a `reason` if that is meant"
        if expected.reason.lower() not in fate.said.lower():
            return f"is not refused for the reason {expected.reason!r}. Slurm says: {fate.said}"
        return ""
    if not expected.accepted:
        return f"should be refused, but starts in {fate.got['partition']}"
    got = {key: expectations.canonical(key, fate.got[key]) for key in expected.gets}
    return " and ".join(
        f"gets the {_NOUNS.get(key, key)} {_shown(key, got[key])}, not {_shown(key, value)}"
        for key, value in expected.gets.items()
        if got[key] != value
    )


def _shown(key: str, value: str) -> str:
    if key == "time_limit":
        return duration(float(value) * 60)
    return f"{value} MiB" if key == "memory" else value or "(none)"
