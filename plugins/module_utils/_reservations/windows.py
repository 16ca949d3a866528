"""When a declared reservation runs, by the clock and the time zone of the host that asks."""

from __future__ import annotations

import math
from datetime import datetime, timedelta
from typing import NamedTuple

from .._config import values
from .declaring import REPEATS, UNLIMITED, Settings, flags_of

_DAYS = {"WEEKDAY": range(5), "WEEKEND": range(5, 7)}


class Window(NamedTuple):
    """In seconds since the epoch."""

    start: float
    end: float

    def overlaps(self, other: Window) -> bool:
        return self.start < other.end and other.start < self.end


def is_relative(settings: Settings) -> bool:
    return settings["StartTime"].startswith("now")


def first_window(settings: Settings, now: float) -> Window:
    """`now` is what a StartTime of now stands for."""
    typed = settings["StartTime"]
    start = int(now) + int(typed[4:] or 0) if is_relative(settings) else _epoch(typed)
    if "EndTime" in settings:
        return Window(start, _epoch(settings["EndTime"]))
    duration = settings["Duration"]
    return Window(start, math.inf if duration == UNLIMITED else start + values.seconds(duration))


def repeat_of(settings: Settings) -> str:
    return next(iter(flags_of(settings).intersection(REPEATS)), "")


def next_after(moment: float, repeat: str, after: float) -> float:
    """The first repetition of a moment after another. Days keep their time across a clock change."""
    if moment > after:
        return moment
    if repeat == "HOURLY":
        return moment + ((after - moment) // 3600 + 1) * 3600
    step = timedelta(days=7 if repeat == "WEEKLY" else 1)
    local = datetime.fromtimestamp(moment)
    local += max((datetime.fromtimestamp(after) - local) // step - 1, 0) * step
    while local.timestamp() <= after or local.weekday() not in _DAYS.get(repeat, range(7)):
        local += step
    return local.timestamp()


def shown(moment: float) -> str:
    return UNLIMITED if math.isinf(moment) else datetime.fromtimestamp(moment).isoformat(timespec="seconds")


def _epoch(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()
