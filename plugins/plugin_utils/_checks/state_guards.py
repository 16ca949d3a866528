"""No controller starts without the cluster's saved state, and none reloads while it cannot save."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ...module_utils._config import releases
from ...module_utils._findings import Finding, Rule, at_most
from ...module_utils._slurm.live import name_jobs
from .._change.hazards import Hazard, Scope
from .._describe.faults import hostlist
from .._run.run import Run
from .versions import of_host

STATE_MISSING = Rule(
    "state-missing",
    "error",
    "The run would start slurmctld without the state that the cluster has saved.",
    "It would begin with an empty queue, kill every job that its nodes report, and forget drains and "
    "reservations. The usual cause is a file system that is not mounted. If the state is lost, `restore` "
    "brings back a backup's, and refuses by this rule while jobs run that have started since. Ignore it for "
    "one run to go ahead regardless.",
)
STATE_UNSAVABLE = Rule(
    "state-cannot-be-saved",
    "error",
    "slurmctld cannot write to StateSaveLocation.",
    "A reconfigure or restart would load the last state that it could save. Jobs that have started since "
    "would be killed, and drains lifted.",
)
CONTROLLER_MOVED = Rule(
    "controller-moved",
    "error",
    "slurmctld cannot move to the new primary controller without a loss.",
    "A run takes the saved state along if it reaches the old controller, and both have the same release. An "
    "srun or salloc goes on calling the address that it started with, so its allocation would never end. "
    "Before Slurm 23.11 the same holds for running batch jobs. With slurm_drain_timeout the run drains the "
    "nodes and waits.",
)
OF_A_START = (STATE_MISSING, CONTROLLER_MOVED)
"""To ignore one of these is to allow a start on an empty state."""

_CHECKPOINT = 360
"""Seconds within which a running slurmctld has saved, however quiet the cluster is."""
_FIX = (
    f"Mount the state, or run `restore`. To begin without it, add {STATE_MISSING.name} to slurm_ignore_rules."
)


def has_history(run: Run) -> bool:
    """Whether there has been a queue that a start could lose."""
    busy = any(status.jobs for status in run.status.values())
    return busy or bool(run.deployed.history) or run.deployed.live is not None


def on_nodes(run: Run) -> set[str]:
    return {job for status in run.status.values() for job in status.jobs if job.isdigit()}


def at_work(run: Run) -> set[str]:
    """Less those that only wait to report their end."""
    seen = [each for status in run.status.values() for each in status.jobs.items()]
    done = {job for job, alive in seen if alive is False} - {job for job, alive in seen if alive}
    return on_nodes(run) - done


def check(run: Run) -> Iterator[Finding]:
    primary = run.controllers[0]
    if run.deployed.source in run.former:
        yield from _of_move(run)
        return
    if run.restoring_from and run.recovery.state:
        return
    if primary not in run.reached or primary == run.deployed.acting or not has_history(run):
        return
    ages = [age for age in run.deployed.saved.get(primary, {}).values() if age is not None]
    folder = run.target.conf.get("StateSaveLocation", "/var/spool")
    live = run.deployed.live
    if live and not run.deployed.acting and not _was_controller(run, primary):
        # The old one is stopped at the switch, if the run reaches it.
        reached = any("slurmctld" in run.status[host].running for host in run.reached)
        if live.jobs or not reached or min(ages, default=_CHECKPOINT) >= _CHECKPOINT:
            stake = f" At stake: {name_jobs(live.jobs)}." if live.jobs else ""
            message = f"{primary} would become the primary controller without the present one's state.{stake}"
            fix = "Keep the present controller in the inventory for this run, as in slurm_login."
            yield CONTROLLER_MOVED.finding(message, fix, host=primary, jobs=live.jobs)
    elif (
        primary in run.deployed.saved
        and not ages
        and not (run.deployed.acting and not _was_controller(run, primary))
    ):
        busy = [host for host, status in run.status.items() if status.jobs]
        harm = (
            f"kill the jobs that run on {hostlist(busy)}"
            if busy
            else "forget the queue, drains and reservations"
        )
        message = f"{folder} holds no saved state, although the cluster has run. A start would {harm}."
        yield STATE_MISSING.finding(message, _FIX, host=primary)


def _of_move(run: Run) -> Iterator[Finding]:
    old, new = run.deployed.source, run.controllers[0]
    if new not in run.reached:
        yield CONTROLLER_MOVED.finding("This run does not reach it.", "See that it is up.", host=new)
    elif (version := of_host(run.cluster.hosts[new].installed)) and run.deployed.version:
        own, other = releases.parse(version), releases.parse(run.deployed.version)
        if own != other:
            message = f"It has, or would get, Slurm {own}, and {old} has {other}. There would be no way back."
            yield CONTROLLER_MOVED.finding(message, f"Give it {other}, and upgrade afterwards.", host=new)
    if has_history(run) and not run.deployed.has_state:
        yield STATE_MISSING.finding(f"It has no saved state to give to {new}.", _FIX, host=old)


def of_new_address(run: Run) -> Iterator[Hazard]:
    """A slurmd of 23.11 or later tells its jobs when it starts, but nobody tells an srun."""
    before, after = run.deployed.confs[0], run.target.conf
    old, new = (
        {conf.get("SlurmctldAddr")} - {""} or {each.address for each in conf.controllers}
        for conf in (before, after)
    )
    if old.isdisjoint(new):
        scope = Scope.INTERACTIVE if run.plan.release >= (23, 11) else Scope.CALLING
        change, harm = f"slurmctld moves to {run.controllers[0]}", "Jobs that call the old address never end."
        yield Hazard(CONTROLLER_MOVED.name, change, harm, scope, frozenset(before.nodes))


def name_ids(jobs: Iterable[str]) -> str:
    ordered = sorted(jobs, key=int)
    return f"job{'s' * (len(ordered) > 1)} {at_most(20, ordered)}"


def _was_controller(run: Run, host: str) -> bool:
    own = run.cluster.hosts[host].network["hostname"]
    return any(each.name.partition(".")[0] == own for conf in run.deployed.confs for each in conf.controllers)


def of_saving(run: Run) -> Iterator[Finding]:
    """What the rehearsal has found out about the state."""
    outcome = run.plan.rehearsal
    if outcome and outcome.unsavable and run.deployed.live:
        message = f"slurmctld cannot save its state, so a reload would lose jobs: {outcome.unsavable}."
        yield STATE_UNSAVABLE.finding(
            message, "Make room there, or let SlurmUser write.", host=run.deployed.source
        )
    if outcome and outcome.saved and not run.deployed.acting:
        known = {job.id for job in outcome.saved.jobs if job.on_nodes}
        if unknown := at_work(run) - known:
            message = (
                f"The saved state is older than the running {name_ids(unknown)}, which a start would kill."
            )
            yield STATE_MISSING.finding(message, _FIX, host=run.deployed.source)
