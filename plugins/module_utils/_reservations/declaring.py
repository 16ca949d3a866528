"""Reservations as they are typed become scontrol's keys, each in the one form in which it is compared."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime
from typing import Optional

from .._accounting import fields
from .._config.hostlist import fold_sorted
from .._config.writer import RenderError, did_you_mean, host_names, mapping, text_value
from .._slurm.live import FENCE

Settings = dict[str, str]
Declared = dict[str, Optional[Settings]]
"""By name. None for one that is to be deleted."""

ALL = "ALL"
UNLIMITED = "UNLIMITED"
REPEATS = ("HOURLY", "DAILY", "WEEKDAY", "WEEKEND", "WEEKLY")
FLAGS = (
    *REPEATS,
    *("ANY_NODES", "FLEX", "IGNORE_JOBS", "MAGNETIC", "MAINT", "NO_HOLD_JOBS_AFTER_END", "OVERLAP"),
    *("PART_NODES", "PURGE_COMP", "REPLACE", "REPLACE_DOWN", "STATIC", "TIME_FLOAT", "USER_DELETE"),
)
ALIASES = {
    "Partition": "PartitionName",
    "NodeCount": "NodeCnt",
    "CoreCount": "CoreCnt",
    "User": "Users",
    "Account": "Accounts",
    "Feature": "Features",
}
SIZES = ("Nodes", "NodeCnt", "CoreCnt", "TRES", "TRESPerNode")
_FLAG_ALIASES = {"MAINTENANCE": "MAINT", "STATIC_ALLOC": "STATIC", "LICENSE_ONLY": "ANY_NODES"}
_UNITS = {"second": 1, "minute": 60, "hour": 3600, "day": 86400, "week": 604800}
_RELATIVE = re.compile(rf"now(?:\s*\+\s*([0-9]{{1,8}})\s*(?:({'|'.join(_UNITS)})s?)?)?", re.IGNORECASE)
_ABSOLUTE = re.compile(r"(20\d\d-\d\d-\d\d)(?:[Tt ]\s*(\d\d?)(:\d\d)(:\d\d)?\s*([Zz]|[+-]\d\d:\d\d)?)?")
_MOST = 1000


def declare(data: object, path: str) -> Declared:
    given = mapping(data, path)
    if len(given) > _MOST:
        raise RenderError(path, f"This is over the limit of {_MOST:,} reservations.", "Declare fewer.")
    return {_name(name, f"{path}.{name}"): _one(own, f"{path}.{name}") for name, own in given.items()}


def flags_of(settings: Settings) -> set[str]:
    return {each.partition("=")[0] for each in settings.get("Flags", "").split(",")} - {""}


def _name(name: str, path: str) -> str:
    if not fields.is_name(name) or name.startswith(FENCE):
        fix = f"Use letters, digits and the signs _ . @ + -, and do not begin with {FENCE}."
        raise RenderError(path, f"{name[:80]!r} is no name for a reservation.", fix)
    return name


def _one(data: object, path: str) -> Settings | None:
    spellings = {**{key.lower(): key for key in KEYS}, **{old.lower(): new for old, new in ALIASES.items()}}
    settings: Settings = {}
    absent = False
    for typed, value in mapping(data, path).items():
        place, key = f"{path}.{typed}", spellings.get(typed.lower())
        if typed.lower() == "state":
            absent = str(value).lower() == "absent"
            if not absent and str(value).lower() not in ("present", "none"):
                raise RenderError(place, f"{value!r} is not a state.", "Write present or absent.")
        elif not key:
            fix = did_you_mean(typed, (*KEYS, "state"), f"Use one of: {', '.join(KEYS)}.")
            raise RenderError(place, f"{typed} is not a key of a reservation.", fix)
        elif key in settings:
            raise RenderError(place, f"{key} is given twice, in two spellings.", "Keep one.")
        elif value not in (None, "") and (text := KEYS[key](value, place)):
            settings[key] = text
    if absent:
        return None
    _complete(settings)
    _check(settings, path)
    return {key: settings[key] for key in KEYS if key in settings}


def _complete(settings: Settings) -> None:
    """What scontrol would add by itself, or would refuse to go without."""
    added = []
    if settings.keys().isdisjoint(SIZES):
        if not settings.keys().isdisjoint(("Licenses", "BurstBuffer")):
            added.append("ANY_NODES")
        elif "PartitionName" in settings:
            settings["Nodes"] = ALL
    if settings.get("Nodes") == ALL and "PartitionName" in settings:
        added.append("PART_NODES")
    if added:
        settings["Flags"] = ",".join(sorted({*settings.get("Flags", "").split(","), *added} - {""}))


def _check(settings: Settings, path: str) -> None:
    flags, start, end = flags_of(settings), settings.get("StartTime", ""), settings.get("EndTime", "")
    repeats, floats = flags.intersection(REPEATS), "TIME_FLOAT" in flags
    comparable = end and not start.startswith("now") and len(start) == len(end) and start[19:] == end[19:]
    faults = (
        (not start, "It has no StartTime.", 'Give one such as "2030-01-07T09:00", or now.'),
        (
            bool(end) == ("Duration" in settings),
            "It needs one of Duration and EndTime.",
            "Give one, not both.",
        ),
        (end.startswith("now"), "An EndTime from now would move with each run.", "Give a Duration instead."),
        (comparable and end <= start, "It ends before it starts.", "Correct StartTime or EndTime."),
        (
            settings.keys().isdisjoint(("Users", "Groups", "Accounts", "QOS", "AllowedPartitions")),
            "It is for nobody.",
            "Give Users, Groups or Accounts. For maintenance, give Users: [root].",
        ),
        ({"Users", "Groups"} <= settings.keys(), "Slurm takes Users or Groups, not both.", "Keep one."),
        (
            settings.keys().isdisjoint((*SIZES, "Licenses", "BurstBuffer")),
            "It reserves nothing.",
            "Give Nodes, NodeCnt, CoreCnt, TRES, Licenses or a PartitionName.",
        ),
        (len(repeats) + floats > 1, "It can repeat in one way, or float.", "Keep one of those flags."),
        (
            repeats and settings.get("Duration") == UNLIMITED,
            "It repeats, but never ends.",
            "Give a Duration.",
        ),
        (
            floats and (end or not start.startswith("now")),
            "A floating reservation keeps its distance from the present.",
            "Give a StartTime such as now+1hour, and a Duration.",
        ),
        (
            "PART_NODES" in flags and (settings.get("Nodes") != ALL or "PartitionName" not in settings),
            "PART_NODES stands for all nodes of a partition.",
            "Give a PartitionName, and no Nodes.",
        ),
        (
            flags & {"REPLACE", "REPLACE_DOWN"}
            and (flags & {"MAINT", "STATIC"} or settings.keys() & {"Nodes", "CoreCnt"}),
            "Slurm replaces nodes only where it has chosen them, and not under MAINT or STATIC.",
            "Give NodeCnt, or remove the flag.",
        ),
    )
    for broken, message, fix in faults:
        if broken:
            raise RenderError(path, message, fix)


def _moment(value: object, path: str) -> str:
    """now+SECONDS, or a time in ISO's form. Without a zone it is the controller's."""
    text = value.isoformat() if isinstance(value, date) else text_value(value, path).strip()
    if match := _RELATIVE.fullmatch(text):
        return f"now+{int(match[1] or 0) * _UNITS[(match[2] or 'second').lower()]}".removesuffix("+0")
    if match := _ABSOLUTE.fullmatch(text):
        day, hour, minute, second, zone = match.groups("")
        whole = f"{day}T{hour:0>2}{minute or ':00'}{second or ':00'}{zone.upper().replace('Z', '+00:00')}"
        with suppress(ValueError):
            return datetime.fromisoformat(whole).isoformat()
    fix = 'Write "2030-01-07T09:00", now, or a time such as now+2hours.'
    raise RenderError(path, f"{text[:80]!r} is not a date and time.", fix)


def _span(value: object, path: str, unit: str = "time") -> str:
    return fields.typed(fields.Field(path.rpartition(".")[2], unit), value, path)


def _duration(value: object, path: str) -> str:
    if (text := _span(value, path, "minutes")) == "00:00:00":
        raise RenderError(path, "This is no time at all.", "Give at least a minute.")
    return text or UNLIMITED


def _nodes(value: object, path: str) -> str:
    names = host_names(value, path)
    return ALL if [each.upper() for each in names] == [ALL] else fold_sorted(names)


def _count(value: object, path: str) -> str:
    if (text := fields.typed(fields.Field("", "count"), value, path)) in ("", "0"):
        raise RenderError(path, "This must be at least 1.", "Give a number, or remove the key.")
    return text


def _owners(value: object, path: str) -> str:
    """With a minus before each, they are those who may not use it."""
    names = fields.entries(value, path)
    if len({each.startswith("-") for each in names}) > 1 or any(map(re.compile(r"^\+|[,=]").search, names)):
        raise RenderError(
            path, "Slurm cannot read this list.", "Give names, with a minus before all or none."
        )
    return ",".join(sorted(set(names)))


def _licenses(value: object, path: str) -> str:
    pairs = mapping(value, path).items() if isinstance(value, dict) else ()
    given = [f"{name}:{count}" for name, count in pairs] or fields.entries(value or None, path)
    return ",".join(sorted(text_value(each if ":" in each else f"{each}:1", path) for each in given))


def _resources(value: object, path: str) -> str:
    return fields.typed(fields.Field("", "tres"), value, path)


def _flags(value: object, path: str) -> str:
    found = {}
    for each in fields.entries(value, path):
        typed, _, time = each.upper().partition("=")
        if (flag := _FLAG_ALIASES.get(typed, typed)) not in FLAGS or (time and flag != "PURGE_COMP"):
            fix = did_you_mean(flag, FLAGS, f"Use some of: {', '.join(sorted(FLAGS))}.")
            raise RenderError(path, f"{each[:80]!r} is not a flag of a reservation.", fix)
        found[flag] = f"={_span(time or '5', path)}" if flag == "PURGE_COMP" else ""
    return ",".join(f"{flag}{found[flag]}" for flag in sorted(found))


def _text(value: object, path: str) -> str:
    return text_value(value, path).strip()


KEYS: dict[str, Callable[[object, str], str]] = {
    "StartTime": _moment,
    "EndTime": _moment,
    "Duration": _duration,
    "Nodes": _nodes,
    "NodeCnt": _count,
    "CoreCnt": _count,
    "TRES": _resources,
    "TRESPerNode": _resources,
    "PartitionName": _text,
    "Features": lambda value, path: "&".join(fields.entries(value, path)),
    "Licenses": _licenses,
    "BurstBuffer": _text,
    "Users": _owners,
    "Groups": _owners,
    "Accounts": lambda value, path: _owners(value, path).lower(),
    "QOS": lambda value, path: _owners(value, path).lower(),
    "AllowedPartitions": _owners,
    "Flags": _flags,
    "MaxStartDelay": lambda value, path: "" if (text := _span(value, path)) == "00:00:00" else text,
    "Comment": _text,
}
"""How each key is read."""
