"""How Slurm reads numbers, booleans and times. Each reader raises ValueError where Slurm refuses."""

from __future__ import annotations

import math
import re
from functools import lru_cache

UNLIMITED = math.inf
"""What `seconds` and `minutes` return for a time without limit."""

LOG_LEVELS = "quiet fatal error info verbose debug debug2 debug3 debug4 debug5"

NO_LIMIT = ("unlimited", "infinite")
_UNSIGNED = re.compile(
    r"\s*([+-]?)(?:0[xX]([0-9a-fA-F]{1,99})|(0[0-7]{0,99})|([1-9][0-9]{0,99}))([kK]?)", re.A
)
_LEADING = re.compile(r"\s*([+-]?[0-9]{1,99})", re.ASCII)
_FLOAT = re.compile(
    r"\s*[+-]?(?:(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:e[+-]?[0-9]+)?|inf(?:inity)?|nan)", re.I | re.A
)
_TIME = re.compile(r"(?:([0-9]{1,99})-)?([0-9]{1,99})(?::([0-9]{1,99}))?(?::([0-9]{1,99}))?")
_HALF_TIME = re.compile(r"([0-9]{1,99})-")
_BOOLEANS = {
    **dict.fromkeys(("yes", "true", "up", "1"), True),
    **dict.fromkeys(("no", "false", "down", "0"), False),
}


@lru_cache(maxsize=1024)  # The lines of many nodes hold few different numbers.
def integer(text: str, bits: int = 64) -> int:
    """An unsigned number as C reads it, so 010 is 8. Above 16 bits, k multiplies by 1024.

    UNLIMITED and INFINITE are the largest value.
    """
    largest = (1 << bits) - 1
    if not text or (bits > 16 and text in ("k", "K")):
        return 0
    if text.lower() in NO_LIMIT:
        return largest
    match = _UNSIGNED.fullmatch(text)
    if not match or (match[5] and bits == 16):
        raise ValueError("is not a whole number")
    sign, hexadecimal, octal, decimal, kilo = match.groups()
    if sign == "-":
        raise ValueError("is negative")
    number = int(decimal) if decimal else int(octal, 8) if octal else int(hexadecimal, 16)
    number *= 1024 if kilo else 1
    if number > largest:
        raise ValueError(f"is above the largest value, {largest}")
    return number


def leading_integer(text: str) -> int:
    """The decimal number that a text starts with, or 0: Slurm's reading where it checks nothing."""
    match = _LEADING.match(text)
    return int(match[1]) if match else 0


def real(text: str) -> float:
    if text.lower() in NO_LIMIT:
        return math.inf
    if text and not _FLOAT.fullmatch(text):
        raise ValueError("is not a number")
    return float(text or 0)


def boolean(text: str) -> bool:
    try:
        return _BOOLEANS[text.lower()]
    except KeyError:
        raise ValueError("is neither yes nor no") from None


def is_on(text: str) -> bool:
    return _BOOLEANS.get(text.lower(), False)


def seconds(text: str) -> float:
    """A time written as M, M:S, H:M:S, D-H, D-H:M or D-H:M:S, in whole seconds, or UNLIMITED."""
    if text == "-1" or text.lower() in NO_LIMIT:
        return UNLIMITED
    match = _TIME.fullmatch(f"{text}0" if _HALF_TIME.fullmatch(text) else text)
    if not match:
        raise ValueError("is not a time")
    days, first, second, third = (int(part or 0) for part in match.groups())
    if match[1] or match[4]:
        return ((days * 24 + first) * 60 + second) * 60 + third
    return first * 60 + second


def minutes(text: str) -> float:
    """A time limit as Slurm keeps it: rounded up to whole minutes, or UNLIMITED."""
    total = seconds(text)
    return total if total == UNLIMITED else -(-total // 60)


def items(text: str) -> list[str]:
    """The entries of a comma list. Slurm skips empty ones."""
    return [item for item in text.split(",") if item]


def options(text: str) -> dict[str, str]:
    """A comma list such as `bf_continue,bf_window=60`, by lower-case name; a bare flag has the value ""."""
    return {name.lower(): value for name, _, value in (item.partition("=") for item in items(text))}


def number_set(text: str, limit: int) -> set[int] | None:
    """The numbers in `0-3,8`, unless it is no such list or one of them reaches the limit."""
    found: set[int] = set()
    for item in items(text.strip("[]")):
        match = re.fullmatch("([0-9]{1,9})(?:-([0-9]{1,9})(?::([1-9][0-9]{0,8}))?)?", item)
        if not match or not int(match[1]) <= int(match[2] or match[1]) < limit:
            return None
        found.update(range(int(match[1]), int(match[2] or match[1]) + 1, int(match[3] or 1)))
    return found
