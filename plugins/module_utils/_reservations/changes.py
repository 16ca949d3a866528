"""The difference between the declared reservations and the controller's."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

from .declaring import KEYS, SIZES, UNLIMITED, Declared, Settings, flags_of
from .found import Existing, Found, Made, is_unlimited
from .windows import Window, first_window, is_relative, next_after, repeat_of, shown

_TIMES = ("StartTime", "EndTime", "Duration")
_FILLED_IN = (*SIZES, "PartitionName")
"""Slurm shows a value for these even if none was given."""
_FIXED = ("Features", "CoreCnt", "TRES", "TRESPerNode")
_FIXED_FLAGS = {"TIME_FLOAT", "PART_NODES"}
_LASTING_FLAGS = {"OVERLAP", "REPLACE", "REPLACE_DOWN", "NO_HOLD_JOBS_AFTER_END"}
"""An update can add these, but cannot remove them."""
_ENDS_EARLY = {"PURGE_COMP", "USER_DELETE"}
_DRIFT = 120
"""Seconds by which a floating reservation may have moved while it was read."""


class Change(NamedTuple):
    action: Literal["adds", "changes", "replaces", "deletes"]
    """One is replaced where scontrol cannot update it."""
    name: str
    old: Settings
    new: Settings
    """Only the keys that differ."""

    def __str__(self) -> str:
        if self.action == "adds":
            steps = (f"{key}={new}" for key, new in self.new.items())
        else:
            steps = (
                f"{key} {self.old.get(key) or 'unset'} -> {new or 'unset'}" for key, new in self.new.items()
            )
        return f"{self.action} reservation {self.name}: {', '.join(steps)}".removesuffix(": ")


def is_partial(settings: Settings) -> bool:
    """Whether Slurm chooses among the nodes or their cores, and so does not show what it was asked for."""
    return not settings.keys().isdisjoint(SIZES[2:]) or {"Nodes", "NodeCnt"} <= settings.keys()


def could_return(settings: Settings) -> bool:
    """Whether the declaration alone does not tell that it has ended."""
    flags = flags_of(settings)
    from_now = is_relative(settings) and "TIME_FLOAT" not in flags and "EndTime" not in settings
    return (from_now and settings["Duration"] != UNLIMITED) or bool(flags & _ENDS_EARLY)


def as_made(name: str, settings: Settings, found: Found, now: float) -> Made:
    """A StartTime of now keeps the meaning that it had when it was first used."""
    made, existing = found.made.get(name), found.existing.get(name)
    if "TIME_FLOAT" in flags_of(settings) or not is_relative(settings):
        return Made(now, settings)
    if made and made.settings["StartTime"] == settings["StartTime"]:
        return Made(made.now, settings)
    offset = first_window(settings, 0).start
    adopted = existing and not made and (offset or existing.window.start <= now)
    return Made(existing.window.start - offset if existing and adopted else now, settings)


def window_of(name: str, settings: Settings, found: Found, now: float) -> Window:
    """One that repeats begins anew with its next time, since Slurm takes no start in the past."""
    first = first_window(settings, as_made(name, settings, found, now).now)
    if (repeat := repeat_of(settings)) and first.start < now - 60:
        start = next_after(first.start, repeat, now)
        return Window(start, start + first.end - first.start)
    return first


def changes(declared: Declared, found: Found, now: float) -> list[Change]:
    """Deletions come first, since they make room."""
    result = []
    for name, settings in declared.items():
        existing, made = found.existing.get(name), found.made.get(name)
        if settings is None:
            result += [Change("deletes", name, described(existing), {})] if existing else []
        elif (window := window_of(name, settings, found, now)).end <= now:
            continue
        elif existing:
            first = first_window(settings, as_made(name, settings, found, now).now)
            times = _times(settings, first, window, existing.window, now)
            result += filter(None, [_update(name, settings, existing, made, times, now)])
        elif not (made and made.settings == settings and flags_of(settings) & _ENDS_EARLY):
            result.append(Change("adds", name, {}, settings))
    return sorted(result, key=lambda each: ("deletes", "changes", "replaces", "adds").index(each.action))


def described(existing: Existing) -> Settings:
    times = {"StartTime": shown(existing.window.start), "EndTime": shown(existing.window.end)}
    return {**times, **{key: value for key, value in existing.settings.items() if value}}


def _times(settings: Settings, first: Window, wanted: Window, actual: Window, now: float) -> Settings:
    """Slurm moves the start of one that has begun whenever it is updated, so then only its end counts."""
    starts = actual.start == wanted.start or max(actual.start, wanted.start) <= now
    ends = is_unlimited(actual, wanted.start) if math.isinf(wanted.end) else actual.end == wanted.end
    if "TIME_FLOAT" in flags_of(settings):
        starts = abs(actual.start - wanted.start) < _DRIFT
        ends = ends or abs(actual.end - wanted.end) < _DRIFT
    elif (repeat := repeat_of(settings)) and first.start <= now:
        # It may be at any of its times, as after `scontrol update ... Skip`.
        start = next_after(
            first.start, repeat, actual.end - (first.end - first.start) - 3600 * (repeat != "HOURLY") - 1
        )
        in_step = actual.end in (
            start + first.end - first.start,
            next_after(first.end, repeat, actual.end - 1),
        )
        starts = ends = in_step and (actual.start == start or max(actual.start, start) <= now)
    differing = {"StartTime": not starts, "EndTime": not ends}
    return {key: shown(moment) for (key, differs), moment in zip(differing.items(), wanted) if differs}


def _update(
    name: str, settings: Settings, existing: Existing, made: Made | None, times: Settings, now: float
) -> Change | None:
    old = described(existing)
    compared = [key for key in KEYS if key not in _TIMES and (key in settings or key not in _FILLED_IN)]
    if partial := is_partial(settings) or bool(made and is_partial(made.settings)):
        old.update({key: (made.settings if made else settings).get(key, "") for key in SIZES})
        compared += SIZES
    elif "NodeCnt" in settings:
        compared.append("Nodes")
    new = {
        **times,
        **{key: settings.get(key, "") for key in compared if settings.get(key, "") != old.get(key, "")},
    }
    had, has = flags_of(old), flags_of(settings)
    anew = (
        not new.keys().isdisjoint((*_FIXED, *(SIZES if partial else ())))
        or ("Nodes" in new and not new["Nodes"])
        or ("PartitionName" in new and "Nodes" not in new)
        or ("StartTime" in new and existing.window.start <= now)
        or (times and "TIME_FLOAT" in has)
        or (had ^ has) & _FIXED_FLAGS
        or (had - has) & _LASTING_FLAGS
        # In an update, a minus takes a name off the list instead of denying it.
        or any(
            new.get(key, "").startswith("-") or (key in new and old.get(key, "").startswith("-"))
            for key in ("Users", "Groups", "Accounts", "QOS")
        )
    )
    return Change("replaces" if anew else "changes", name, old, new) if new else None


def diff(planned: Sequence[Change]) -> dict[str, str]:
    def lines(name: str, settings: Settings) -> str:
        return "".join((f"{name}:\n", *(f"  {key}={settings[key]}\n" for key in KEYS if settings.get(key))))

    before = (lines(each.name, each.old) for each in planned if each.action != "adds")
    after = (lines(each.name, {**each.old, **each.new}) for each in planned if each.action != "deletes")
    header = "the reservations"
    return {
        "before_header": header,
        "after_header": header,
        "before": "".join(before),
        "after": "".join(after),
    }
