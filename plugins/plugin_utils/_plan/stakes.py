"""What a change would cost the live cluster, as refusals that name the jobs, their owners and the cause."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence

from ...module_utils._config import values
from ...module_utils._config.hostlist import expand
from ...module_utils._config.meaning import duration
from ...module_utils._config.slurm_conf import SlurmConf
from ...module_utils._findings import Finding, Rule
from ...module_utils._rehearsal.outcome import Outcome, Stranded
from ...module_utils._slurm.configured import NODE, PARTITION, SETTINGS, Difference
from ...module_utils._slurm.live import Job, Live, name_jobs
from .._change.hazards import PARTITION_REMOVED, Hazard, Scope
from .._describe.faults import hostlist

JOB_LOST = Rule(
    "job-would-be-lost",
    "error",
    "A change would kill, requeue, hold or delete jobs.",
    "The real slurmctld has done so in a rehearsal, on the new files and a copy of the saved state. Or a new "
    "limit on minutes, or a shorter OverTimeLimit or ResvOverRun, would end a running job before its time.",
)
JOB_STRANDED = Rule(
    "job-would-be-stranded",
    "error",
    "After a change, waiting jobs could never start, or would start without their licence.",
    "Each kind of waiting job, held ones too, is submitted to the rehearsal's slurmctld, and held against "
    "the accounts and limits as they will be. Only jobs that could start before the change count. A closed "
    "partition or a drained node strands no job.",
)
JOB_AT_RISK = Rule(
    "heterogeneous-job-at-risk",
    "error",
    "After a change, one component of a waiting heterogeneous job could take the nodes that another needs.",
    "Slurm plans the components in turn, by tier and priority, and never takes a choice back. The job can "
    "then wait for ever on an idle cluster, and block the jobs behind it. Whether it does depends on what "
    "else runs, so no rehearsal can rule it out. A job for which this was so before does not count.",
)
RESERVATION_LOST = Rule(
    "reservation-would-be-lost",
    "error",
    "A change would delete a reservation, or take nodes or licences from it.",
    "Slurm drops a reservation whose nodes, partition or licence are gone, and no rollback brings it back.",
)
PARTITION_UNUSABLE = Rule(
    "plain-job-cannot-start",
    "error",
    "A job that asks for nothing could never start in a partition.",
    "Its default memory or CPUs are more than any of the partition's nodes has for jobs. The "
    "rehearsal's slurmctld is asked. Or the partition has PowerDownOnIdle while power saving is off, so that "
    "a node never returns from its first job. A partition in which this was so before does not count.",
)
REHEARSAL_FAILED = Rule(
    "rehearsal-failed",
    "error",
    "slurmctld starts on the new files, but not together with the cluster's saved state.",
    "It does start on that state with the present files, so the change would leave the cluster without a "
    "controller.",
)
REHEARSAL_SKIPPED = Rule(
    "rehearsal-skipped",
    "warning",
    "A change could not be rehearsed, or not with every job.",
    "A rehearsal needs what a trial start needs, some memory, and a saved state that can be read. Without "
    "it, only these guards hold: removed nodes, partitions and licences, nodes set down, MaxJobCount, "
    "MaxTime, accounts and limits, and the keys that no running job survives.",
)

_MOST_EXAMPLES = 3
_MOST_FINDINGS = 12


def of_hazards(hazards: Iterable[Hazard], live: Live | None, *, may_wait: bool = False) -> list[Finding]:
    """`may_wait` passes over the jobs that a drain would see out."""
    findings = []
    for hazard in hazards:
        jobs = [job for job in live.jobs if hazard.threatens(job)] if live else None
        if jobs and may_wait and hazard.nodes and all(job.on_nodes for job in jobs):
            continue
        if jobs is None or jobs:
            findings.append(hazard.refusal(jobs))
    return findings


def of_live_partitions(live: Live, confs: Iterable[SlurmConf]) -> list[Hazard]:
    """A reload removes the partitions that no files have, whatever else it is for."""
    typed = {name for conf in confs for name in conf.partitions}
    return [
        Hazard(
            PARTITION_REMOVED.name,
            f"The partition {name} exists only in the running slurmctld, so this removes it",
            "Its running and pending jobs would fail.",
            Scope.PARTITION,
            partition=name,
        )
        for name in live.partitions
        if name not in typed
    ]


def live_partition_refusal(hazard: Hazard, live: Live) -> Finding:
    name, jobs = hazard.partition, [job for job in live.jobs if hazard.threatens(job)]
    stake = f" {hazard.consequence} At stake: {name_jobs(jobs)}." if jobs else ""
    nodes = live.partitions[name]["Nodes"].replace("(null)", "")
    fix = (
        f'Add `{name}: {{Nodes: "{nodes}"}}` with its limits to slurm_partitions, or delete it with scontrol.'
    )
    return PARTITION_REMOVED.finding(
        f"{hazard.change}.{stake}", or_ignore(fix, PARTITION_REMOVED), severity="error", jobs=jobs
    )


def judge(outcome: Outcome, live: Live, new: SlurmConf, hazards: Sequence[Hazard]) -> list[Finding]:
    """Jobs that a hazard of nodes or a partition accounts for are left to that hazard's rule."""
    local = [each for each in hazards if each.scope not in (Scope.ALL, Scope.STARTED, Scope.CALLING)]
    jobs = {job.id: job for job in live.jobs if not any(each.threatens(job) for each in local)}
    findings = [
        *lost({jobs[job]: fate for job, fate in outcome.lost.items() if job in jobs}),
        *stranded(_said({jobs[job]: each for job, each in outcome.stranded.items() if job in jobs}, new)),
    ]
    if contested := [jobs[job] for job in outcome.contested if job in jobs and job not in outcome.stranded]:
        message = (
            "A component of a heterogeneous job could take the nodes that a later one needs, and then "
            f"neither starts. At stake: {name_jobs(contested)}."
        )
        fix = "Wait until those jobs have started."
        findings.append(JOB_AT_RISK.finding(message, or_ignore(fix, JOB_AT_RISK), jobs=contested))
    for name, fate in outcome.reservations.items():
        message = f"The reservation {live.reservations.get(name, name)} would {fate}."
        fix = or_ignore("Move or delete it with scontrol first.", RESERVATION_LOST)
        findings.append(RESERVATION_LOST.finding(message, fix))
    findings += of_plain_jobs(outcome)
    if outcome.fatal:
        message = f"slurmctld does not start on these files with the saved state. It logged: {outcome.fatal}."
        findings.append(REHEARSAL_FAILED.finding(message, "Correct what it names.", file="slurm.conf"))
    if outcome.skipped or outcome.unseen:
        because = outcome.skipped or f"the saved state lacks {len(outcome.unseen)} of the queue's jobs"
        message = f"The change was not {'' if outcome.skipped else 'wholly '}rehearsed, because {because}."
        findings.append(
            REHEARSAL_SKIPPED.finding(message, "Remove the cause, for fewer guards hold without it.")
        )
    return findings


def of_plain_jobs(outcome: Outcome) -> Iterator[Finding]:
    for name, objection in outcome.unusable.items():
        message = f"A job that asks for nothing could never start in {name}. Slurm says: {objection}."
        fix = "Keep the default memory within RealMemory less MemSpecLimit, and within MaxMemPerNode."
        yield PARTITION_UNUSABLE.finding(message, fix, file="slurm.conf")
    for name in outcome.never_woken:
        message = f"A node would never return from a job of {name}: PowerDownOnIdle is on, power saving off."
        fix = "Remove PowerDownOnIdle, or set SuspendProgram, ResumeProgram and SuspendTime."
        yield PARTITION_UNUSABLE.finding(message, fix, file="slurm.conf")


def stand_in(outcome: Outcome, live: Live, new: SlurmConf) -> None:
    """Add to an outcome what the files foretell, for the jobs that no rehearsal has seen."""
    unseen = set(outcome.unseen)
    jobs = [job for job in live.jobs if outcome.skipped or job.id in unseen]
    most = values.integer(new.get("MaxJobCount", "10000"))
    licences = _licences(new.get("Licenses"))
    for job in jobs:
        if live.records > most:
            cause = (
                f"Slurm holds {live.records} jobs, ended ones included, and MaxJobCount would allow {most}"
            )
            outcome.lost.setdefault(job.id, f"be at risk of deletion. {cause}")
        elif job.waiting and (obstacle := _foretold(job, live, new, licences)):
            outcome.stranded.setdefault(job.id, obstacle)
    for each in live.reservations.values() if outcome.skipped else ():
        static = (
            name
            for name in expand(each.nodes)
            if name in live.nodes and "DYNAMIC" not in live.nodes[name].state
        )
        gone = [name for name in static if name not in new.nodes]
        if each.partition and each.partition not in new.partitions:
            outcome.reservations[each.name] = f"lose its partition {each.partition}"
        elif gone and not each.has("ALL_NODES", "PART_NODES"):
            outcome.reservations[each.name] = f"lose {hostlist(gone)}"
        elif _lacking(each.licenses, licences):
            outcome.reservations[each.name] = f"lose its licences {each.licenses}"


def _foretold(job: Job, live: Live, new: SlurmConf, licences: Mapping[str, int]) -> Stranded | None:
    names = [name for name in job.partitions.split(",") if name in new.partitions and name in live.partitions]
    if not names:
        return None
    if _lacking(job.licenses, licences):
        return Stranded("Invalid license specification", names[0], 0, f"--licenses={job.licenses}")
    asked = minutes(job.time_min or job.time_limit)
    was = max(minutes(live.partitions[name]["MaxTime"]) for name in names)
    will = max(minutes(new.partitions[name].get("MaxTime")) for name in names)
    # A job without a limit of its own is shown with the partition's.
    return Stranded("Requested time limit is invalid", names[0], asked, "") if will < asked < was else None


def _licences(text: str) -> dict[str, int]:
    entries = (each.partition(":") for each in values.items(text.replace(";", ",")))
    return {name: values.leading_integer(count or "1") for name, _, count in entries}


def _lacking(wanted: str, licences: Mapping[str, int]) -> bool:
    local = (
        (name, count) for name, count in _licences(wanted).items() if "@" not in name and "|" not in wanted
    )
    return any(count > licences.get(name, 0) for name, count in local)


def minutes(text: str) -> float:
    """A time as Slurm's clients print it. What is no time is no limit."""
    try:
        return values.minutes(text)
    except ValueError:
        return math.inf


def lost(fates: Mapping[Job, str]) -> Iterator[Finding]:
    for fate, jobs in _by_cause(fates):
        message = f"{_count(jobs)} would {fate}. At stake: {name_jobs(jobs)}."
        yield JOB_LOST.finding(message, or_ignore("Wait until those jobs have ended.", JOB_LOST), jobs=jobs)


def stranded(causes: Mapping[Job, str]) -> Iterator[Finding]:
    for cause, jobs in _by_cause(causes):
        message = f"{_count(jobs)} would {cause}. At stake: {name_jobs(jobs)}."
        fix = "Wait until those jobs have started, or change them with `scontrol update`."
        yield JOB_STRANDED.finding(message, or_ignore(fix, JOB_STRANDED), jobs=jobs)


def _said(stranding: Mapping[Job, Stranded], new: SlurmConf) -> dict[Job, str]:
    groups: dict[tuple[str, str], list[Job]] = {}
    for job, each in stranding.items():
        groups.setdefault((each.objection, each.partition), []).append(job)
    said = {}
    for (objection, partition), jobs in groups.items():
        they, own = "they ask" if jobs[1:] else "it asks", [stranding[job] for job in jobs]
        asks = sorted({each.asks for each in own} - {""})
        shown = "; ".join(asks[:_MOST_EXAMPLES]) + " and more" * (len(asks) > _MOST_EXAMPLES)
        if "time limit" in objection and partition in new.partitions:
            least, most = (end(each.minutes for each in own) * 60 for end in (min, max))
            time = duration(most) if least == most else f"{duration(least)} to {duration(most)}"
            allowed = duration(minutes(new.partitions[partition].get("MaxTime")) * 60)
            cause = f"never start: {they} for {time}, and {partition} would allow {allowed}"
        elif "license" in objection:
            names = ", ".join(sorted({job.licenses for job in jobs})[:_MOST_EXAMPLES])
            cause = f"never start, or start without a licence: {they} for {names}, which Licenses would lack"
        else:
            wish = f": {they} for {shown}" if asks else ""
            cause = f"never start in {partition}{wish}. Slurm says: {objection}"
        said.update(dict.fromkeys(jobs, cause))
    return said


def _by_cause(causes: Mapping[Job, str]) -> list[tuple[str, list[Job]]]:
    groups: dict[str, list[Job]] = {}
    for job, cause in causes.items():
        groups.setdefault(cause, []).append(job)
    ordered = sorted(groups.items(), key=lambda each: (-len(each[1]), each[0]))
    rest = [job for _, jobs in ordered[_MOST_FINDINGS:] for job in jobs]
    return [*ordered[:_MOST_FINDINGS], *([("fare alike, for further causes", rest)] if rest else [])]


def _count(jobs: Sequence[Job]) -> str:
    users = {job.user for job in jobs}
    owners = f"{len(users)} users" if len(users) > 1 else jobs[0].user
    return f"{len(jobs)} job{'s' if jobs[1:] else ''} of {owners}"


def or_ignore(fix: str, rule: Rule) -> str:
    return f"{fix} To go ahead regardless, add {rule.name} to slurm_ignore_rules."


def edit_lines(outcome: Outcome) -> list[str]:
    """What was changed with scontrol, and goes back to the inventory's value."""
    changes = (
        f"{where} {key} {old} -> {new}" if key else f"{where} is made again"
        for where, key, old, new in folded_edits(outcome.edits)
    )
    return [f"undoes a run-time edit: {change.strip()}" for change in changes]


def folded_edits(edits: Iterable[Difference]) -> Iterator[Difference]:
    """As people read them, with the nodes or partitions that have the same as one subject."""
    groups: dict[tuple[str, str, str, str], list[str]] = {}
    for subject, key, old, new in edits:
        kind = next((each for each in (NODE, PARTITION) if subject.startswith(each)), "")
        groups.setdefault((kind, key, old, new), []).append(subject.removeprefix(kind or SETTINGS))
    for (kind, key, old, new), names in groups.items():
        where = hostlist(names) if kind == NODE else ", ".join(names)
        yield Difference(where, key, _shown(key, old), _shown(key, new))


def _shown(key: str, value: str) -> str:
    if key in ("MaxTime", "DefaultTime") and value != "NONE":
        return duration(minutes(value) * 60)
    return value.replace("(null)", "") or "unset"
