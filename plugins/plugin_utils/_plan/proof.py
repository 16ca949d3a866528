"""Whether a change has lost nothing and applied everything, going by the cluster before and after it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence

from ...module_utils._config.hostlist import expand
from ...module_utils._config.values import leading_integer
from ...module_utils._findings import Finding, Rule, at_most
from ...module_utils._rehearsal import losses
from ...module_utils._rehearsal.outcome import Outcome
from ...module_utils._slurm.live import Job, Live, name_jobs
from .._change.hazards import Hazard

JOB_LOST = Rule(
    "job-lost",
    "error",
    "A job from before a change has failed with its node, or Slurm has requeued, held or forgotten it.",
    "The change is undone. Jobs that ended or were requeued by themselves or their owners, were preempted, "
    "or ran on a host that is down do not count.",
)
RESERVATION_LOST = Rule(
    "reservation-lost",
    "error",
    "A reservation from before a change is gone, or has lost nodes or licences.",
    "The change is undone, but the reservation has to be made again. One that has ended does not count.",
)
NOT_APPLIED = Rule(
    "change-not-applied",
    "error",
    "After a change, slurmctld reports other values than the files have.",
    "The values are compared with those that the same slurmctld read from these files in the rehearsal. The "
    "controller has been restarted once already, and the change is undone.",
)
LOSSES = (JOB_LOST.name, RESERVATION_LOST.name)

_FIRST_FEDERATED_ID = 2**26


def lost(
    before: Live,
    after: Live,
    causes: Mapping[str, str],
    seconds: float,
    foreseen: Outcome,
    hazards: Sequence[Hazard],
    doubtful: frozenset[str] = frozenset(),
) -> Iterator[Finding]:
    """`seconds` lie between the two. What was foreseen was let through, and `doubtful` nodes were down."""
    ages = [leading_integer(each.settings.get("MinJobAge", "")) for each in (before, after)]
    jobs = [
        job
        for job in _jobs(before, after, causes, seconds < min(filter(None, ages), default=float("inf")))
        if job.id not in foreseen.lost and job.id not in foreseen.stranded
        if not job.touches(doubtful) and not any(hazard.threatens(job) for hazard in hazards)
    ]
    if jobs:
        said = next((f" Slurm logs: {causes[job.id]}." for job in jobs if job.id in causes), "")
        message = f"The change has cost {name_jobs(jobs)}.{said}"
        yield JOB_LOST.finding(message, "Look in slurmctld's log for why, and tell their owners.")
    for name in losses.of_reservations(before, after):
        was = before.reservations[name]
        if name not in foreseen.reservations and was.left > seconds and not was.has("PURGE_COMP"):
            what = "has lost nodes or licences" if name in after.reservations else "is gone"
            fix = "Look in slurmctld's log for why, and make it again."
            yield RESERVATION_LOST.finding(f"The reservation {was} {what}.", fix)


def _jobs(before: Live, after: Live, causes: Mapping[str, str], remembers: bool) -> Iterator[Job]:
    """Jobs end, are requeued and are held all the time, so those count only where Slurm shows its own hand.

    `causes` are from its log. With `remembers`, no job that has ended since `before` is forgotten yet.
    """
    then = {job.id: job for job in after.jobs}
    standing = {name for name, node in after.nodes.items() if "DOWN" not in node.flags}

    def is_lost(job: Job, now: Job | None) -> bool:
        if now is None:  # A federated job's copy goes at once when a sibling starts it.
            return remembers and leading_integer(job.id) < _FIRST_FEDERATED_ID
        if now.state in ("NODE_FAIL", "RESV_DEL_HOLD") or (job.id in causes and now.state != "PREEMPTED"):
            return True
        return job.on_nodes and now.active and not standing.issuperset(expand(job.nodes))

    harmed = losses.of_jobs(before, after)
    return (job for job in before.jobs if job.id in harmed and is_lost(job, then.get(job.id)))


def not_applied(unmet: Iterable[Sequence[str]]) -> Iterator[Finding]:
    said = [
        f"{subject} {key} is {has or 'unset'}, not {typed or 'unset'}" if key else f"{subject} is missing"
        for subject, key, has, typed in unmet
    ]
    if said:
        message = f"slurmctld has not taken the files' values: {at_most(10, said, '; ')}."
        yield NOT_APPLIED.finding(message, "Look in slurmctld's log for what overrules them.")
