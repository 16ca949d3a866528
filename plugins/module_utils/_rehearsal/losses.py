"""The jobs, reservations and node states that one cluster has and another lacks."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .._config import values
from .._config.hostlist import expand, fold_sorted
from .._config.slurm_conf import SlurmConf
from .._slurm.live import Job, Live, Reservation
from .outcome import Outcome

_TELLING = re.compile(
    r"Aborting|Killing|Invalid|[Hh]olding|MaxJobCount|Removing failed|Purging|failed job|due to failure|"
    r"missing from|[Ss]cript for .* lost"
)
_JOB = re.compile(r"\b(?:JobId=|[Jj]ob )(?:\d+[_+][\d*]+\()?(\d+)\)?")


def telling_lines(log: str) -> Iterator[str]:
    """Those of slurmctld's log that say why it has ended, held or dropped something."""
    return filter(_TELLING.search, log.splitlines())


def causes(log: str) -> dict[str, str]:
    """The first telling line about each job, with no number that would set equal causes apart."""
    found: dict[str, str] = {}
    for line in telling_lines(log):
        for job in _JOB.findall(line):
            found.setdefault(job, _JOB.sub("the job", line).rpartition("error: ")[2])
    return found


def suspected(live: Live, after: Live) -> bool:
    return bool(of_jobs(live, after) or of_reservations(live, after) or of_nodes(live, after))


def note(outcome: Outcome, live: Live, saved: Live, after: Live, log: str) -> None:
    """`saved` is the same state as `after`, under the old files."""
    present = {job.id for job in saved.jobs}
    outcome.unseen = [job.id for job in live.jobs if job.active and job.id not in present]
    active, why = {job.id for job in live.jobs if job.active}, causes(log)
    full = "MaxJobCount" in log or after.records == values.leading_integer(after.settings["MaxJobCount"])
    for job, fate in of_jobs(saved, after).items():
        cause = f"Slurm logs: {why[job]}" if job in why else ""
        if fate == "be deleted" and full:
            cause = f"Slurm holds {saved.records} jobs, ended ones included, and MaxJobCount would allow "
            cause += after.settings["MaxJobCount"]
        if job in active:
            outcome.lost[job] = f"{fate}. {cause}".rstrip(". ")
    lost = of_reservations(saved, after)
    outcome.reservations = {name: fate for name, fate in lost.items() if name in live.reservations}
    outcome.lifted = of_nodes(live, after)


def of_jobs(before: Live, after: Live) -> dict[str, str]:
    """What would become of each job that comes to harm, as words that follow "would"."""
    then = {job.id: job for job in after.jobs}
    fates = {job.id: _fate(job, then.get(job.id)) for job in before.jobs if job.active}
    return {job: fate for job, fate in fates.items() if fate}


def _fate(job: Job, then: Job | None) -> str:
    if not then:
        return "be deleted"
    if job.on_nodes and then.waiting:
        return "be requeued"
    if not then.active:
        return "be killed" if job.on_nodes else f"end as {then.state}"
    if job.on_nodes and job.nodes != then.nodes:
        return f"lose {fold_sorted(set(expand(job.nodes)).difference(expand(then.nodes)))}"
    if job.waiting and job.reservation and not then.reservation:
        return f"lose the reservation {job.reservation}"
    return "be held" if job.waiting and then.held and not job.held else ""


def of_reservations(before: Live, after: Live) -> dict[str, str]:
    fates = {name: _loss(each, after.reservations.get(name)) for name, each in before.reservations.items()}
    return {name: fate for name, fate in fates.items() if fate}


def _loss(reservation: Reservation, then: Reservation | None) -> str:
    if not then:
        return "be deleted"
    had, has = set(expand(reservation.nodes)), set(expand(then.nodes))
    if len(has) < len(had) and not (has and reservation.has("ALL_NODES", "PART_NODES")):
        return f"lose {fold_sorted(had - has)}"
    return f"lose its licences {reservation.licenses}" if reservation.licenses and not then.licenses else ""


def never_woken(conf: SlurmConf) -> set[str]:
    """The partitions that power a node down after its job, although power saving is off."""
    times = [conf.get("SuspendTime"), *(each.get("SuspendTime") for each in conf.partition_lines)]
    timed = any(each.lower() not in ("", "none", "-1", *values.NO_LIMIT) for each in times)
    if conf.document.of_kind("PowerAction") or (
        timed and conf.get("SuspendProgram") and conf.get("ResumeProgram")
    ):
        return set()
    return {name for name, own in conf.partitions.items() if values.boolean(own.get("PowerDownOnIdle", "NO"))}


def of_nodes(before: Live, after: Live) -> list[str]:
    return [
        name
        for name, node in before.nodes.items()
        if name in after.nodes and not node.decided <= after.nodes[name].flags
    ]
