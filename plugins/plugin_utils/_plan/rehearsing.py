"""A run's rehearsal: when there is one, and what follows from it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ...module_utils._accounting import checks
from ...module_utils._config import slurm_conf, values
from ...module_utils._deploy.keeping import Keep
from ...module_utils._findings import Finding
from ...module_utils._rehearsal.outcome import Outcome
from ...module_utils._rehearsal.rehearsal import Script
from ...module_utils._slurm.live import Job, Live
from .._change import effects
from .._change.hazards import Hazard
from .._checks import state_guards
from .._describe.render import ignored_rules
from .._run.run import Run
from . import grace, keeping, policy, preemption, stakes


def script(run: Run) -> Script | None:
    """What the controller is to rehearse, if it is about to load its files."""
    live = run.deployed.live
    suspected = live is not None and any(_by_policy(run, live, None))
    if run.deployed.baselines() and not (run.plan.reloads or suspected):
        return None
    files, found = (
        run.deployed.after(run.target.bundle.config),
        run.accounting.found if run.accounting else None,
    )
    qos = (each for each in found.records.items() if each[0].kind == "qos") if found else ()
    return Script(
        old=run.deployed.loaded() if run.deployed.baselines() and (live or run.deployed.has_state) else {},
        new=files,
        absent=sorted(run.deployed.managed - files.keys()),
        coming=[extra.path for extra in run.target.bundle.extras],
        usage=suspected,
        qos_flags={subject.name: values.items(own.get("Flags", "")) for subject, own in qos},
    )


def last_seen(run: Run) -> Live | None:
    """The cluster before the run or, if no controller answers, as it was saved."""
    return run.deployed.live or (run.plan.rehearsal.saved if run.plan.rehearsal else None)


def hazards(run: Run) -> list[Hazard]:
    return [hazard for hazard in run.plan.hazards if hazard.rule not in ignored_rules(run.cluster)]


def refusals(run: Run, live: Live | None, *, may_wait: bool = False) -> list[Finding]:
    seen = live or last_seen(run)
    unlisted = (
        stakes.of_live_partitions(seen, [run.target.conf, *run.deployed.confs])
        if seen and run.plan.reloads
        else []
    )
    findings = stakes.of_hazards(
        [each for each in hazards(run) if each not in unlisted], live, may_wait=may_wait
    )
    if not seen:
        return [*findings, *_of_rehearsal(run, Live({}, []))]
    run.plan.hazards += [each for each in unlisted if each not in run.plan.hazards]
    findings += [stakes.live_partition_refusal(each, seen) for each in unlisted]
    known = run.plan.rehearsal.stranded if run.plan.rehearsal else {}
    barred, ended = _by_policy(run, seen, run.plan.rehearsal)
    ended.update(grace.withdrawn(seen, run.target.conf) if run.plan.reloads else ())
    findings += [*stakes.lost(ended), *_of_rehearsal(run, seen), *_of_preemption(run, seen)]
    return [*findings, *stakes.stranded({job: why for job, why in barred.items() if job.id not in known})]


def _of_rehearsal(run: Run, live: Live) -> list[Finding]:
    if not run.plan.rehearsal or not run.plan.reloads:
        return list(stakes.of_plain_jobs(run.plan.rehearsal or Outcome()))
    stakes.stand_in(run.plan.rehearsal, live, run.target.conf)
    findings = stakes.judge(run.plan.rehearsal, live, run.target.conf, run.plan.hazards)
    return [*findings, *state_guards.of_saving(run)]


def _records(run: Run) -> tuple[preemption.Records | None, preemption.Records | None]:
    """The database's, as they are and as they will be."""
    accounting = run.accounting
    if not accounting or not accounting.found or accounting.afresh:
        return None, None
    return accounting.found.records, checks.outcome(accounting.wanted(accounting.declaring), accounting.found)


def _of_preemption(run: Run, live: Live) -> Iterator[Finding]:
    if live.jobs and run.target.conf.get("PreemptType"):
        found, coming = _records(run)
        rules = preemption.Rules
        after = rules.typed(run.target.conf, coming) if run.plan.reloads else rules.live(live, coming)
        yield from preemption.refusals(live.jobs, rules.live(live, found), after)


def _by_policy(run: Run, live: Live, rehearsal: Outcome | None) -> tuple[dict[Job, str], dict[Job, str]]:
    """The jobs that accounts, QOS or limits would keep from starting, and those that they would end."""
    found, coming = _records(run) if live.jobs else (None, None)
    if not live.jobs or not (run.plan.reloads or found) or not run.deployed.confs:
        return {}, {}
    old, inherits = run.deployed.confs[0], run.plan.release >= (23, 2)
    before = policy.Policy.of(old, found, inherits, live.partitions)
    after = (
        policy.Policy.of(run.target.conf, coming, inherits)
        if run.plan.reloads
        else policy.Policy.of(old, coming, inherits, live.partitions)
    )
    rehearsal = rehearsal or Outcome()
    before, after = (replace(each, usage=rehearsal.usage) for each in (before, after))
    barred = policy.stranded(live.jobs, before, after, frozenset(rehearsal.open_ended))
    return barred, policy.cut_short(live.jobs, before, after)


def extend_plan(run: Run) -> list[str]:
    """Add what the live cluster makes necessary, and say what becomes of the operators' doings."""
    live = last_seen(run)
    if not run.plan.reloads or not run.deployed.confs:
        return []
    if keeping.overrides_files(run.target.conf, live, run.plan.rehearsal):
        run.plan.effects |= effects.CONTROLLER
    started = [] if run.deployed.acting else ["starts slurmctld, which is not running"]
    if not live:
        return started
    keep = keeping.going_forward(run.deployed.confs, run.target.conf, live, ())
    lines = [
        *started,
        *stakes.edit_lines(run.plan.rehearsal or Outcome()),
        *keeping.edit_lines(keep, live, run.deployed.confs[0]),
    ]
    ours = run.deployed.journal.get("held", {})
    for name, state in live.closed.items():
        if keep.typed.get(name, state) != state and name not in (*keep.forced, *ours):
            lines.append(f"keeps the partition {name} {state}, as it was set at run time")
    return lines


def keep(run: Run) -> Keep | None:
    """Say what the steps that reload the controller must preserve."""
    if not run.deployed.confs:
        return None
    lifted = run.plan.rehearsal.lifted if run.plan.rehearsal else ()
    if run.change.restoring:
        return keeping.going_back(
            slurm_conf.read(run.change.attempted), run.target.conf, last_seen(run), lifted
        )
    return keeping.going_forward(
        run.deployed.confs, run.target.conf, run.change.before or last_seen(run), lifted
    )
