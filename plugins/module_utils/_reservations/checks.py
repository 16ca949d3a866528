"""What Slurm would refuse of the planned reservations, judged before any is changed."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from .._config import values
from .._config.hostlist import expand, fold_sorted
from .._findings import Finding, Rule
from .._host.directory import look_up
from .._slurm.live import Job, name_jobs
from .changes import Change, is_partial, window_of
from .declaring import ALL, Declared, Settings, flags_of
from .found import Found
from .windows import Window, shown

IMPOSSIBLE = Rule(
    "reservation-impossible",
    "error",
    "Slurm would refuse a declared reservation.",
    "It names a node, a partition, a licence, a user or a group that does not exist, or its nodes belong to "
    "another reservation or to a running job at that time. The flags OVERLAP and IGNORE_JOBS allow the "
    "last two.",
)
POSTPONED = Rule(
    "reservation-in-use",
    "warning",
    "A reservation is to be deleted or made anew, but jobs use it.",
    "Slurm refuses that under running jobs, and would hold the waiting ones. So it stays as it is until a "
    "run finds them ended, and all other changes are made. The module makes those too, and then fails.",
)
OUTLASTS = Rule(
    "reservation-outlasts",
    "warning",
    "A reservation has ended by the inventory, but goes on in Slurm.",
    "Someone has extended it, or has made another of its name, so it is left alone.",
)
_PATIENCE = 60
_MAY_OVERLAP = {"OVERLAP", "MAINT"}


def in_use(change: Change, found: Found) -> list[Job]:
    loses = change.action in ("deletes", "replaces")
    return [job for job in found.jobs if loses and change.name in job.reservation.split(",")]


def check(declared: Declared, planned: Sequence[Change], found: Found, now: float) -> Iterator[Finding]:
    windows = {name: window_of(name, own, found, now) for name, own in declared.items() if own}
    for name in (name for name, window in windows.items() if window.end <= now and name in found.existing):
        if (end := found.existing[name].window.end) > now:
            message = f"The reservation {name} has ended by its declaration, but goes on until {shown(end)}."
            yield OUTLASTS.finding(message, "Give it a later end, or `state: absent` to delete it.")
    # What each will hold, once the changes are made.
    holding = {
        name: (each.window, {"Nodes": each.nodes, "Flags": each.settings["Flags"]})
        for name, each in found.existing.items()
        if not each.has_cores
    }
    for change in planned:
        if jobs := in_use(change, found):
            message = f"The reservation {change.name} stays as it is for now, because of {name_jobs(jobs)}."
            yield POSTPONED.finding(message, "Cancel them or let them end, and run this again.")
        elif settings := declared[change.name]:
            holding[change.name] = windows[change.name], settings
        else:
            holding.pop(change.name, None)
    held = {name: (window, nodes) for name, (window, own) in holding.items() if (nodes := _exclusive(own))}
    for change in planned:
        if (settings := declared[change.name]) and not in_use(change, found):
            yield from _of_owners(change)
            yield from _of_jobs(change.name, settings, windows[change.name], found, now)
            window, nodes = held.pop(change.name, (windows[change.name], set()))
            for other, (then, theirs) in held.items():
                if window.overlaps(then) and (both := nodes & theirs):
                    message = (
                        f"The reservations {change.name} and {other} would both have {fold_sorted(both)}."
                    )
                    yield IMPOSSIBLE.finding(message, "Choose other nodes or times, or add the flag OVERLAP.")


def _named_nodes(settings: Settings) -> set[str]:
    nodes = settings.get("Nodes", "")
    return set() if nodes == ALL or is_partial(settings) else set(expand(nodes))


def _exclusive(settings: Settings) -> set[str]:
    return set() if flags_of(settings) & _MAY_OVERLAP else _named_nodes(settings)


def _of_owners(change: Change) -> Iterator[Finding]:
    users, groups = (
        [name for each in values.items(change.new.get(key, "")) if not (name := each.lstrip("-")).isdigit()]
        for key in ("Users", "Groups")
    )
    directory = look_up(groups, users, _PATIENCE)
    unknown = [f"the user {name}" for name in users if name in directory.unknown]
    unknown += [f"the group {name}" for name in groups if name not in directory.members]
    if unknown:
        guess = next(filter(None, map(directory.unknown.get, users)), "")
        message = f"The reservation {change.name} is for {' and '.join(unknown[:5])}, which does not exist."
        yield IMPOSSIBLE.finding(message, f"Did you mean {guess}?" if guess else "Correct the name.")


def _of_jobs(name: str, settings: Settings, window: Window, found: Found, now: float) -> Iterator[Finding]:
    everything, nodes = (
        settings.get("Nodes") == ALL and "PartitionName" not in settings,
        frozenset(_named_nodes(settings)),
    )
    if "IGNORE_JOBS" in flags_of(settings) or is_partial(settings):
        return
    jobs = [
        job
        for job in found.jobs
        if job.state == "RUNNING"
        and job.reservation != name
        and (everything or job.touches(nodes))
        and now + _left(job) > window.start
    ]
    if jobs:
        message = f"The reservation {name} would begin while its nodes may still have {name_jobs(jobs)}."
        yield IMPOSSIBLE.finding(message, "Let it begin later, or add the flag IGNORE_JOBS.")


def _left(job: Job) -> float:
    """Slurm reckons with a year for a job without a limit."""
    try:
        limit = values.seconds(job.time_limit)
        return (365 * 86400 if math.isinf(limit) else limit) - values.seconds(job.time_used)
    except ValueError:
        return 0
