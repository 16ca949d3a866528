"""Bringing the controller's reservations to what is declared, and reading them again to see that they are."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from .._findings import Finding, errors
from .._host.shell import HostError
from .._slurm.live import Client
from . import checks
from .changes import Change, as_made, changes, could_return, is_partial, window_of
from .declaring import SIZES, UNLIMITED, Declared, Settings, flags_of
from .found import Existing, Found, Memory, read
from .windows import Window

_TIMES = ("StartTime", "EndTime", "Duration")


@dataclass
class Outcome:
    changes: list[Change] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    """With an error among them, nothing was changed."""
    failure: str = ""
    """What Slurm refused. The other changes were made."""


def plan(declared: Declared, found: Found, now: float) -> Outcome:
    planned = changes(declared, found, now)
    findings = list(checks.check(declared, planned, found, now))
    return Outcome([each for each in planned if not checks.in_use(each, found)], findings)


def reconcile(client: Client, declared: Declared, *, dry: bool, checked: bool = False) -> Outcome:
    """With `checked`, the errors have been judged before, and Slurm has the last word."""
    memory, now = Memory(client.settings()), time.time()
    if not memory.is_here and (
        names := [name for name, own in declared.items() if own and could_return(own)]
    ):
        raise HostError(f"Only a controller can remember that {names[0]} has ended. Run this as root on one")
    found = Found(read(client), memory.read())
    found.jobs = client.jobs() if changes(declared, found, now) else []
    outcome = plan(declared, found, now)
    if dry or (errors(outcome.findings) and not checked):
        return outcome
    outcome.findings = [each for each in outcome.findings if each.severity != "error"]
    remembered, said, left = dict(found.made), {}, outcome.changes
    postponed = {each.name for each in changes(declared, found, now) if checks.in_use(each, found)}
    for _ in range(2):  # One change may make room for another.
        said = {
            each.name: refusal for each in left if (refusal := _perform(client, each, declared, found, now))
        }
        _remember(declared, found, now, {*said, *postponed})
        found.existing = read(client) if left else found.existing
        left = [each for each in changes(declared, found, time.time()) if each.name not in postponed]
    if found.made != remembered and memory.is_here:
        memory.write(found.made)
    outcome.changes = [each for each in outcome.changes if each.name not in said]
    outcome.failure = " ".join(
        f"Slurm did not do this: {each}. It said: {said.get(each.name, 'nothing')}." for each in left
    )
    return outcome


def _remember(declared: Declared, found: Found, now: float, undone: set[str]) -> None:
    for name, settings in declared.items():
        if name in undone:
            continue
        if settings and (could_return(settings) or is_partial(settings)):
            made = as_made(name, settings, found, now)
            if name not in found.made or found.made[name].settings != settings:
                found.made[name] = made
        else:
            found.made.pop(name, None)


def _perform(client: Client, change: Change, declared: Declared, found: Found, now: float) -> str:
    """Returns Slurm's refusal, if there is one."""
    named, settings, deleted = f"ReservationName={change.name}", declared[change.name], False
    try:
        if change.action in ("deletes", "replaces"):
            client.scontrol("delete", named)
            deleted = True
        if settings:
            window = window_of(change.name, settings, found, now)
            if change.action == "changes":
                client.scontrol("update", named, *_updates(change, window))
            else:
                client.scontrol("create", "reservation", named, *_creation(settings, window))
    except HostError as error:
        refusal = " ".join(str(error).partition(" failed: ")[2].split()).rstrip(".")
        if deleted and not client.answers(
            "create", "reservation", named, *_again(found.existing[change.name])
        ):
            return f"{refusal}. The old one is gone, and could not be made again"
        return refusal
    return ""


def _when(window: Window) -> dict[str, str]:
    """In seconds since the epoch, which no time zone or clock change makes ambiguous."""
    start = "now" if window.start <= time.time() else f"uts{window.start:.0f}"
    end = f"Duration={UNLIMITED}" if math.isinf(window.end) else f"EndTime=uts{window.end:.0f}"
    return {"StartTime": f"StartTime={start}", "EndTime": end}


def _creation(settings: Settings, window: Window) -> list[str]:
    when = _when(window)
    if "TIME_FLOAT" in flags_of(settings) and "Duration" in settings:
        when = {key: f"{key}={settings[key]}" for key in ("StartTime", "Duration")}
    elif time.time() - window.start < 300:  # Slurm takes such a start, and one that repeats must keep it.
        when["StartTime"] = f"StartTime=uts{window.start:.0f}"
    return [*when.values(), *(f"{key}={value}" for key, value in settings.items() if key not in _TIMES)]


def _again(existing: Existing) -> list[str]:
    """The one that was deleted, as far as Slurm has shown it."""
    settings = {key: value for key, value in existing.settings.items() if value and key not in SIZES}
    size = "CoreCnt" if existing.has_cores else "Nodes" if "Nodes" in existing.settings else "NodeCnt"
    for key in {size, "Nodes"} & existing.settings.keys() if existing.nodes else ():
        settings[key] = existing.settings[key]
    return _creation(settings, existing.window)


def _updates(change: Change, window: Window) -> Iterator[str]:
    when = _when(window)
    if not change.new.keys().isdisjoint(_TIMES):
        yield from (when[key] for key in when if key in change.new or key == "EndTime")
    for key, value in change.new.items():
        if key == "Flags":
            dropped = sorted(flags_of(change.old) - flags_of(change.new))
            yield f"Flags={','.join([*filter(None, [value]), *(f'-{each}' for each in dropped)])}"
        elif key not in _TIMES:
            yield f"{key}={value or ('0' if key == 'MaxStartDelay' else '')}"
