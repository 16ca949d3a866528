"""What a run takes from a pipeline and leaves for it: the approved plan, the plan file and the facts."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ...module_utils._findings import Finding, errors
from .._checks import versions
from .._describe.faults import Faults, hostlist
from .._engine.flow import Flow, meet
from .._plan import approval, wording
from .._run import facts_file, plan_file
from .._run.plan_file import Proposal
from .._run.run import Approved, Run
from .asking import Phase, Stopped, nothing, stop_if_failed
from .preparing import settle_plan


def read_approved(runs: Sequence[Run]) -> list[Finding]:
    """Before any host is contacted."""
    faults, plans = Faults(), dict[str, Approved]()
    for run in (each for each in runs if each.mode == "install" and each["slurm_approved_plan"] is not None):
        with faults.caught():
            if (file := run["slurm_approved_plan"]) not in plans:
                plans[file] = Approved(file, plan_file.read(file), [])
            run.approved = plans[file]
            run.approved.runs.append(run)
    return faults.findings()


def check_approval(run: Run) -> Flow[None]:
    """The clusters of one plan go on only if it holds for them all."""
    if not (approved := run.approved):
        return
    settle_plan(run)
    run.note(approval.check(run, approved.plans.get(run.cluster.name), approved.file))
    stop_if_failed(run)
    yield from meet(Phase.APPROVED, run, nothing)
    if others := [each.cluster.name for each in approved.runs if each.failed]:
        message = f"The approved plan is also for {hostlist(others)}, whose run has failed."
        run.note([approval.NOT_APPROVED.finding(message, "Correct that, and run `preflight` again.")])
        raise Stopped


def write_files(runs: Sequence[Run]) -> list[Finding]:
    faults = Faults()
    for file, own in _by_file(runs, "slurm_plan_file", ("preflight",)):
        plans = {run.cluster.name: _proposal(run) for run in own}
        diffs = {
            run.cluster.name: wording.as_text(wording.diff(run, private=False))
            for run in own
            if run.plan.target
        }
        with faults.caught():
            plan_file.write(file, plans, diffs, own[0].author)
    measuring = [
        run for run in runs if run.plan.target and (run.mode == "preflight" or not (run.dry or run.failed))
    ]
    for file, own in _by_file(measuring, "slurm_facts_file", ("preflight", "install")):
        saved = (facts_file.of(run.cluster, _known_version(run), run.target.bundle.measured) for run in own)
        with faults.caught():
            facts_file.write(file, dict(zip((run.cluster.name for run in own), saved)))
    return faults.findings()


def _known_version(run: Run) -> str:
    """Bare hosts may not know yet which release they will get."""
    return versions.choose(run.cluster, Faults(), run.deployed.version) or ""


def _proposal(run: Run) -> Proposal:
    if run.failed:
        return Proposal(list(map(str, errors(run.all_findings))), changes=run.plan.sentences)
    return approval.proposal(run)


def _by_file(runs: Sequence[Run], variable: str, modes: Sequence[str]) -> Iterator[tuple[str, list[Run]]]:
    files: dict[str, list[Run]] = {}
    for run in (each for each in runs if each[variable] and each.mode in modes):
        files.setdefault(run[variable], []).append(run)
    return iter(files.items())
