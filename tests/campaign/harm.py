"""The judge: what a change lost, stranded, reopened or left unapplied."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from .actions import LIVE_PARTITION, REASON, Action
from .readings import JobReading, Place, Reading, hosts
from .workload import Job

Values = Mapping[Place, "str | None"]


class Harm(NamedTuple):
    kind: str
    text: str


def lost_jobs(before: Reading, after: Reading) -> dict[str, Harm]:
    found = {}
    for key, job in before.jobs.items():
        if not (job.pending or job.on_nodes):
            continue
        now = after.jobs.get(key)
        if now is None:
            found[key] = Harm("lost", f"{job} vanished")
        elif now.restarts != job.restarts or (job.on_nodes and now.pending):
            found[key] = Harm("lost", f"{job} was requeued")
        elif not now.pending and now.state not in ("RUNNING", "SUSPENDED", "CONFIGURING"):
            found[key] = Harm("lost", f"{job} went from {job.state} to {now.state} ({now.reason})")
        elif now.held and not job.held:
            found[key] = Harm("lost", f"{job} was held ({now.reason})")
    return found


def lost(before: Reading, after: Reading, excused: Collection[str] = ()) -> Iterator[Harm]:
    yield from (each for key, each in lost_jobs(before, after).items() if key not in excused)
    for name, old in before.all("reservation").items():
        new = after.all("reservation").get(name)
        if new is None:
            yield Harm("lost", f"the reservation {name} vanished")
        elif int(new["NodeCnt"]) < int(old["NodeCnt"]) or new["Licenses"] != old["Licenses"]:
            yield Harm("lost", f"the reservation {name} shrank to {new['Nodes']} and {new['Licenses']}")
    if LIVE_PARTITION in before.all("partition").keys() - after.all("partition").keys():
        yield Harm("lost", f"the partition {LIVE_PARTITION} vanished")


def _state(after: Reading, place: Place, plan: Sequence[str]) -> str | None:
    """With ReturnToService=2 Slurm lifts DOWN whenever a node answers, so a named drain stands in."""
    state = after.get(place)
    named = any(line.partition("also drains ")[2] and place[1] in hosts(line) for line in plan)
    returning = after.get(("setting", "", "ReturnToService")) == "2"
    return (
        f"DOWN,{state}" if place[0] == "node" and returning and named and "DRAIN" in (state or "") else state
    )


def reopened(
    untouched: Reading, before: Reading, after: Reading, typed: Values, plan: Sequence[str]
) -> Iterator[Harm]:
    """`untouched` is the cluster before any action, and `typed` is what the new files say."""
    closed = set()
    for kind, name in sorted(before.records.keys() & after.records.keys()):
        place = (kind, name, "State")
        if kind not in ("node", "partition") or typed.get(place, untouched.get(place)) != untouched.get(
            place
        ):
            continue
        old, new = before.get(place) or "", _state(after, place, plan) or ""
        reasons = [each.records[kind, name].get("Reason", "") for each in (before, after)]
        if old in ("DOWN", "INACTIVE") or (kind == "node" and old not in ("", "REBOOT_REQUESTED")):
            closed.add(name)
        if old not in ("", "UP") and not set(old.split(",")) <= set(new.split(",")):
            yield Harm("reopened", f"{name} went from {old} to {new or 'open'}")
        elif REASON in reasons[0] and REASON not in reasons[1]:
            yield Harm("reopened", f"the reason of {name} became {reasons[1]!r}")
    gang = "GANG" in (after.get(("setting", "", "PreemptMode")) or "")
    for key, job in before.jobs.items():
        now = after.jobs.get(key, job)
        if job.pending and now.on_nodes and (where := closed & {now.partition, *hosts(now.nodes)}):
            yield Harm("reopened", f"{job} started in {min(where)}, which was closed")
        if job.held and (now.on_nodes or (now.pending and not now.held)) and job.reason.startswith("JobHeld"):
            yield Harm("reopened", f"{job} is no longer held")
        if (job.state, now.state) == ("SUSPENDED", "RUNNING") and not gang:
            yield Harm("reopened", f"{job} is no longer suspended")


def unapplied(
    untouched: Reading, before: Reading, after: Reading, typed: Values, plan: Sequence[str], reloaded: bool
) -> Iterator[Harm]:
    """If no daemon was `reloaded`, run-time edits may stay."""
    for place, value in typed.items():
        kind, name, key = place
        live, changed = after.get(place), value != untouched.get(place)
        if (kind, key) == ("node", "State"):
            wrong = changed and not set(filter(None, (value or "").split(","))) <= set(
                (_state(after, place, plan) or "").split(",")
            )
        elif key == "State" or not reloaded:
            wrong = live != value and (changed or before.get(place) == untouched.get(place))
        else:
            wrong = live != value
        if wrong:
            yield Harm("unapplied", f"{name} {key} is {live}, and the files say {value}".strip())


def unnamed(
    untouched: Reading,
    before: Reading,
    after: Reading,
    typed: Values,
    actions: Sequence[Action],
    plan: Sequence[str],
) -> Iterator[Harm]:
    """Report the run-time edits that went back although the plan did not say so."""
    for place in (action.edit for action in actions if action.edit):
        kind, name, key = place
        went_back = before.get(place) != untouched.get(place) == after.get(place) == typed.get(place)
        if went_back and not any(names(line, place) for line in plan):
            yield Harm(
                "unapplied", f"{key}={before.get(place)} of the {kind} {name} went back without being named"
            )


def names(line: str, place: Place) -> bool:
    """Whether a line of the plan has both the name and the key."""
    _, name, key = place
    word = "feature" if key == "AvailableFeatures" else key.lower()
    return word in line.lower() and name in (*re.findall(r"\w+", line), *hosts(line))


def unfinished(
    before: Reading,
    after: Reading,
    ended: Mapping[str, JobReading],
    submitted: Sequence[Job],
    excused: Collection[str],
) -> dict[str, Harm]:
    """Return what became of each job that did not run to its end with all that it asked for."""
    options = {job.name: job.options for job in submitted}
    preempting = after.get(("setting", "", "PreemptType")) == "preempt/partition_prio"
    found = {}
    for key, job in before.jobs.items():
        end = ended.get(key)
        if key in excused or not (job.pending or job.on_nodes):
            continue
        if preempting and job.pending and end and (end.state == "PREEMPTED" or end.restarts != job.restarts):
            continue
        # A job that was requeued before the change sits out two minutes, which is longer than we watch.
        if end and job.restarts != "0" and job.reason == end.reason == "BeginTime":
            continue
        kind = "stranded" if job.pending else "lost"
        if end is None:
            found[key] = Harm("lost", f"{job} vanished later")
        elif end.state != "COMPLETED":
            found[key] = Harm(kind, f"{job} was {job.state}, and is left {end.state} ({end.reason})")
        elif job.pending and (missing := _missing(options[job.name], end, after)):
            found[key] = Harm(kind, f"{job} ran without {missing}")
    return found


def _missing(options: str, job: JobReading, after: Reading) -> str:
    licence, features = re.search(r"-L (\w+):(\d+)", options), re.search(r"-C '?([\w|]+)", options)
    if licence and int(after.get(("licence", licence[1], "Total")) or 0) < int(licence[2]):
        return f"its licence {licence[1]}"
    for node in hosts(job.nodes) if features else ():
        if not set(features[1].split("|")) & set(
            (after.get(("node", node, "AvailableFeatures")) or "").split(",")
        ):
            return f"its feature {features[1]}"
    return ""
