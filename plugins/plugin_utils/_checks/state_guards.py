"""No controller starts without the cluster's saved state, and none reloads while it cannot save."""

from __future__ import annotations

from collections.abc import Iterator

from ...module_utils._findings import Finding, Rule
from ...module_utils._slurm.live import name_jobs
from .._describe.faults import hostlist
from .._run.run import Run

STATE_MISSING = Rule(
    "state-missing",
    "error",
    "The run would start slurmctld without the state that the cluster has saved.",
    "It would begin with an empty queue, kill every job that its nodes report, and forget drains and "
    "reservations. The usual cause is a file system that is not mounted. Ignore this rule for one run to "
    "begin afresh.",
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
    "The inventory gives the cluster a primary controller that is none of its present ones.",
    "The new one has neither the queue nor the drains and reservations, and running jobs go on calling the "
    "old one. Add the host as a backup on a shared StateSaveLocation first, and then put it first.",
)
OF_A_START = (STATE_MISSING, CONTROLLER_MOVED)
"""To ignore one of these is to allow a start on an empty state."""

_CHECKPOINT = 360
"""Seconds within which a running slurmctld has saved, however quiet the cluster is."""
_NAMED_JOBS = 20
_FIX = f"Mount or restore the state. To begin without it, add {STATE_MISSING.name} to slurm_ignore_rules."


def has_history(run: Run) -> bool:
    """Whether there has been a queue that a start could lose."""
    busy = any(status.jobs for status in run.status.values())
    return busy or bool(run.deployed.history) or run.deployed.live is not None


def check(run: Run) -> Iterator[Finding]:
    primary = run.controllers[0]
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
            fix = "Keep the present controller first in slurm_controller, and add this one as its backup."
            yield CONTROLLER_MOVED.finding(message, fix, host=primary)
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
        known = {job.id for job in outcome.saved.jobs}
        running = {job for status in run.status.values() for job in status.jobs if job.isdigit()}
        if unknown := sorted(running - known, key=int):
            jobs = ", ".join(unknown[:_NAMED_JOBS]) + " and more" * (len(unknown) > _NAMED_JOBS)
            message = (
                f"The saved state is older than the running jobs {jobs}. Starting slurmctld would kill them."
            )
            yield STATE_MISSING.finding(message, _FIX, host=run.deployed.source)
