"""Whether one value is of its key's type and within its range."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from .._config import hostlist, values
from .._config.keys import Key, Kind
from .._config.syntax import Pair
from .._findings import Example, Finding, Rule
from .context import Context
from .formats import FORMATS, INVALID_VALUE, MISREAD_VALUE, refuse
from .options import check_words
from .programs import check_program
from .secrets import show

OUT_OF_RANGE = Rule(
    "out-of-range",
    "error",
    "A number is outside what its key allows.",
    "Slurm exits on some such numbers. Others it replaces, or accepts to no good effect: those are warnings.",
    Example("MaxJobCount=0", "MaxJobCount=10000"),
    ("No jobs permitted",),
)
HOSTLIST_SUFFIX = Rule(
    "hostlist-suffix",
    "error",
    "A hostlist has text after its last bracket, which this release can't read.",
    "Slurm reads n[1-4]-ib and n[1-4].example.org from 23.11. Earlier releases need each name written out.",
    Example("NodeName=n[1-2] NodeAddr=n[1-2]-ib", "NodeName=n[1-2] NodeAddr=n1-ib,n2-ib", "23.02"),
)


class _Range(NamedTuple):
    low: float
    high: float
    effect: str | None = None
    """What Slurm would do outside the range; None if it would exit."""
    since: tuple[int, int] = (0, 0)


_ANY = values.UNLIMITED
_RESET = _Range(1, _ANY, "use 1")
_PORT = _Range(1, 65535, "use another port")
_PERCENT = _Range(0, 100, "compute limits that make no sense")
_RANGES = {
    "FirstJobId": _Range(1, _ANY),
    "MaxDBDMsgs": _Range(10_000, _ANY),
    "MaxJobCount": _Range(1, _ANY),
    "MaxNodeCount": _Range(0, 65_536, since=(24, 11)),
    "MaxStepCount": _Range(1, _ANY),
    "PropagatePrioProcess": _Range(0, 2),
    "EpilogMsgTime": _Range(0, 1_000_000, "use its default", (25, 11)),
    "HealthCheckTimeout": _Range(1, _ANY, "use its default"),
    "MaxArraySize": _Range(0, 4_000_001, "log an error"),
    "MaxJobId": _Range(0, 67_108_863, "lower it"),
    "MaxTasksPerNode": _Range(1, _ANY, "launch no task"),
    "MemorySwappiness": _Range(0, 100, "use 100"),
    "MessageTimeout": _Range(1, 100, "not notice failures in time, or give up at once"),
    "MinJobAge": _Range(2, _ANY, "use 2"),
    "PriorityJobFactor": _Range(0, 65_533, "take it for a special value"),
    "PriorityTier": _Range(0, 65_533, "take it for a special value"),
    "RealMemory": _Range(1, _ANY, "have no memory to give to jobs"),
    "ReturnToService": _Range(0, 2, "never return a node to service"),
    "SchedulerTimeSlice": _Range(5, _ANY, "use its default"),
    "TreeWidth": _Range(1, _ANY, "use its default"),
    **dict.fromkeys(("SlurmdPort", "JobCompPort"), _PORT),
    **dict.fromkeys(("MaxRAMPercent", "MaxSwapPercent"), _PERCENT),
    **dict.fromkeys(("AllowedRAMSpace", "AllowedSwapSpace"), _PERCENT._replace(high=_ANY)),
    **dict.fromkeys(("Boards", "CoresPerSocket", "CPUs", "Procs"), _RESET),
    **dict.fromkeys(("Sockets", "SocketsPerBoard", "ThreadsPerCore"), _RESET),
}
_EARLIER_RANGES = {"MaxNodeCount": _Range(0, 2**31 - 1)}
_SMALLEST_PERCENTAGE = {
    **dict.fromkeys(("AllowedRAMSpace", "MaxRAMPercent", "VSizeFactor"), 2.5),
    **dict.fromkeys(("AllowedSwapSpace", "MaxSwapPercent"), 1),
}
"""Below these, a factor was meant."""
_SWITCH = _Range(0, 1, "take it for 1")
_MEBIBYTES = {"m": 1, "g": 1024, "t": 1024**2}
_NAMES_HOSTS = ("NodeName", "DownNodes")


def check_value(context: Context, key: Key, pair: Pair) -> Iterator[Finding]:
    if key.bits:
        yield from _check_integer(context, key, pair, key.bits)
    elif key.kind is Kind.FLOAT:
        try:
            yield from _check_range(context, key, pair, values.real(pair.value))
        except ValueError as error:
            yield refuse(context, pair, str(error), "Write a number such as 97.5, with a point and no unit.")
    elif key.kind is Kind.BOOLEAN:
        try:
            values.boolean(pair.value)
        except ValueError as error:
            yield refuse(context, pair, str(error), "Write YES or NO.")
    elif key.kind is Kind.TIME:
        yield from _check_time(context, key, pair)
    else:
        if key.kind is Kind.HOSTLIST or key.name in _NAMES_HOSTS:
            yield from _check_hostlist(context, key, pair)
        yield from check_words(context, key, pair)
        if check := FORMATS.get(key.name):
            yield from check(context, key, pair)
        yield from check_program(context, key, pair)


def _check_integer(context: Context, key: Key, pair: Pair, bits: int) -> Iterator[Finding]:
    text = pair.value
    try:
        number = values.integer(text, bits)
    except ValueError as error:
        yield refuse(context, pair, str(error), _integer_advice(key, text))
        return
    if found := list(_check_range(context, key, pair, number)):
        yield from found
    elif not text:
        yield context.report(MISREAD_VALUE, pair, f"Slurm would read {show(pair)} as 0.", "Give it a number.")
    elif re.fullmatch("0[0-7]+", text) and number != int(text):
        message = f"Slurm would read {show(pair)} as octal, which is {number}."
        yield context.report(MISREAD_VALUE, pair, message, "Remove the leading zero.")


def _integer_advice(key: Key, text: str) -> str:
    size = re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]+)?)([mgt])(?:i?b)?", text.lower())
    if size and ("Mem" in key.name or key.name in ("TmpDisk", "MinRAMSpace")):
        return f"Write it in MiB, with no unit: {key.name}={int(float(size[1]) * _MEBIBYTES[size[2]])}."
    if re.fullmatch("0[0-9]+", text):
        return "Remove the leading zero, which makes a number octal."
    if key.kind is Kind.SWITCH:
        return "Write 0 or 1."
    return f"Write a whole number from 0 to {2 ** (key.bits or 0) - 1}, with no unit, or UNLIMITED."


def _check_range(context: Context, key: Key, pair: Pair, number: float) -> Iterator[Finding]:
    allowed = _SWITCH if key.kind is Kind.SWITCH else _RANGES.get(key.name)
    if allowed and context.release < allowed.since:
        allowed = _EARLIER_RANGES.get(key.name)
    if allowed and not allowed.low <= number <= allowed.high:
        bound = f"at least {allowed.low}" if number < allowed.low else f"at most {allowed.high}"
        message = f"{show(pair)} is out of range, so Slurm would {allowed.effect or 'not start'}."
        severity = context.if_unknown if allowed.effect is None else "warning"
        yield context.report(OUT_OF_RANGE, pair, message, f"Make it {bound}.", severity=severity)
    elif 0 < number < _SMALLEST_PERCENTAGE.get(key.name, 0):
        message = f"{key.name} is a percentage, so Slurm would read {show(pair)} as {number:g}%."
        yield context.report(MISREAD_VALUE, pair, message, f"For {number * 100:g}%, write {number * 100:g}.")


def _check_time(context: Context, key: Key, pair: Pair) -> Iterator[Finding]:
    fix = "Write minutes, or hours:minutes:seconds, or days-hours:minutes:seconds, or UNLIMITED."
    try:
        seconds = values.seconds(pair.value)
    except ValueError as error:
        # Slurm reads -5 as a time below zero, which it refuses for every key but this one.
        negative = key.name == "PreemptExemptTime" and bool(re.fullmatch("-[0-9]*", pair.value))
        if key.file == "slurm.conf" and not negative:
            yield refuse(context, pair, str(error), fix)
        else:
            yield context.report(MISREAD_VALUE, pair, f"{show(pair)} {error}, so it would set no limit.", fix)
        return
    if key.name == "PriorityCalcPeriod" and seconds in (0, values.UNLIMITED):
        yield refuse(context, pair, "is no period", "Write a time of a minute or more.")
    elif seconds != values.UNLIMITED and seconds >= 2**31:
        message = f"{show(pair)} is over 68 years, which overflows in Slurm."
        negative = seconds % 2**32 >= 2**31 and key.name != "PreemptExemptTime"
        rule = INVALID_VALUE if negative else MISREAD_VALUE
        yield context.report(rule, pair, message, "Write a shorter time, or UNLIMITED.")
    elif key.record == "PartitionName" and re.fullmatch("[0-9]+:[0-9]+", pair.value) and seconds % 300:
        # 30:00 is surely meant as minutes, and 48:00 as hours.
        message = f"Slurm would read {show(pair)} as minutes and seconds, not as hours and minutes."
        fix = f"Write {pair.value}:00 for hours, or 00:{pair.value} for minutes."
        yield context.report(MISREAD_VALUE, pair, message, fix)


def _check_hostlist(context: Context, key: Key, pair: Pair) -> Iterator[Finding]:
    text = pair.value
    if context.release < (23, 11) and re.search(r"\][^, \t]", text) and hostlist.has_suffix(text):
        message = f"Slurm {context.release} can't read text after the last bracket in {show(pair)}."
        harmless = key.name in ("AllocNodes", "DownNodes") or key.record == "NodeSet"
        harmless = harmless or (key.name == "NodeName" and key.file != "slurm.conf")
        fix = "Write each name out, or upgrade to 23.11."
        yield context.report(HOSTLIST_SUFFIX, pair, message, fix, severity="warning" if harmless else None)
    elif pair.quoted and key.name != "Nodes" and re.search(r"\[[0-9,+-]*\s", text):
        message = f"Slurm would take a blank inside the brackets of {show(pair)} for zero padding."
        yield context.report(MISREAD_VALUE, pair, message, "Remove the blank.")
