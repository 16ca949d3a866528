"""Slurm's hostlist expressions, such as `n[01-16],login`: expanded as Slurm does it, and folded back."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain, groupby, product
from math import prod
from typing import Any, NamedTuple

MAX_HOSTS = 1_000_000
"""Our limit on the names in one expression."""
MAX_NAME_LENGTH = 1024
"""Our limit on the characters in one name."""
ONE_NAME = re.compile(r"[A-Za-z0-9_.-]{1,19}")
"""The usual expression, which stands for itself."""
_LONG_NAME = 64
_BLOCK = 1024

# Slurm's own limits.
_MAX_RANGE = 65_536
_MAX_RANGES = 262_144
_MAX_NUMBER = 2**64 - 2

_DIGITS = "0123456789"
_TERM = re.compile(r"(?:[^\[\], \t\n]|\[[^\[\]]*\])+|[\[\]]")
_BRACKET = re.compile(r"\[([^\]]*)\]")
_RANGE = re.compile(r"(\s*\+?([0-9]+)\s*(?=-)|\s*\+?([0-9]+))(?:-(?:\s*\+?([0-9]+))?)?", re.ASCII)
_NOT_IN_A_NAME = re.compile(r"[\[\], \t\n\0]")
_NEEDS_PARSING = re.compile(r"[\[\]\s]|[0-9]{20}")
_NUMBER = re.compile(r"([0-9]+)")


class HostlistError(ValueError):
    """An expression that Slurm would refuse or garble, or a name that no expression can hold."""


class HostlistTooLarge(HostlistError):
    """An expression beyond our limits, whatever Slurm would make of it."""


class _Range(NamedTuple):
    low: int
    high: int
    width: int


class _Term(NamedTuple):
    """One comma-separated part of an expression: texts with a bracket between each two."""

    texts: list[str]
    brackets: list[list[_Range]]


def expand(expr: str) -> list[str]:
    """The names in an expression, in Slurm's order and with duplicates kept."""
    if ONE_NAME.fullmatch(expr):
        return [expr]
    if expr and not _NEEDS_PARSING.search(expr):
        names = expr.split(",")
        if len(names) <= MAX_HOSTS and all(names) and max(map(len, names)) <= MAX_NAME_LENGTH:
            return names
    terms = _parse(expr)
    if sum(map(_weight, terms)) > MAX_HOSTS:
        total = min(sum(map(_size, terms)), 10**18)
        hosts = "hosts" if total > MAX_HOSTS else "hosts with long names"
        raise HostlistTooLarge(f"{_show(expr)} names {total:,} {hosts}; the limit is {MAX_HOSTS:,}")
    return list(chain.from_iterable(map(_names, terms)))


def weight(expr: str) -> int:
    """How many names an expression would make, with a long one counted as several. 0 if it is no hostlist."""
    try:
        return sum(map(_weight, _parse(expr)))
    except HostlistError:
        return 0


def as_read(expr: str) -> list[str]:
    """The names in the order in which people read them: the first bracket turns slowest."""
    return [name for term in _parse(expr) for name in _names(term, in_slurms_order=False)]


def has_suffix(expr: str) -> bool:
    """Whether text follows a name's last bracket, as in `n[1-4]-ib`, which Slurm reads only from 23.11."""
    try:
        return "]" in expr and any(term.brackets and term.texts[-1] for term in _parse(expr))
    except HostlistError:
        return False


def is_garbled(text: str, release: tuple[int, int]) -> bool:
    """Slurm takes a stray bracket for part of a name. From 23.02 it refuses one that is left open."""
    return text.count("[") != text.count("]") and (release < (23, 2) or text.rfind("[") < text.rfind("]"))


def fold(names: Iterable[str]) -> str:
    """An expression that every release expands to exactly these names, in this order."""
    terms = []
    for (prefix, numbered), run in groupby(map(_split, names), lambda pair: (pair[0], bool(pair[1]))):
        numbers = [number for _, number in run]
        if not numbered or len(numbers) == 1:
            terms += [prefix + number for number in numbers]
            continue
        ranges = list(_ranges(numbers))
        for start in range(0, len(ranges), _MAX_RANGES):
            terms.append(f"{prefix}[{','.join(ranges[start : start + _MAX_RANGES])}]")
    return ",".join(terms)


def fold_sorted(names: Iterable[str]) -> str:
    """An expression for the set of these names: each once, in natural order."""
    return fold(sorted(set(names), key=natural_key))


def natural_key(name: str) -> tuple[tuple[str | int, ...], str]:
    """A sort key that puts n2 before n10."""
    parts: list[Any] = _NUMBER.split(name[:MAX_NAME_LENGTH])
    parts[1::2] = map(int, parts[1::2])
    return tuple(parts), name


def _show(text: str) -> str:
    return repr(text if len(text) <= 80 else f"{text[:77]}...")


def _checked(name: str) -> str:
    if len(name) > MAX_NAME_LENGTH:
        raise HostlistTooLarge(f"{_show(name)} is longer than the limit of {MAX_NAME_LENGTH} characters")
    if name[-20:].isdigit() and int(name[len(name.rstrip(_DIGITS)) :] or 0) > _MAX_NUMBER:
        raise HostlistError(f"{_show(name)} ends in a number too large for Slurm, which would change it")
    return name


def _parse(expr: str) -> list[_Term]:
    terms = []
    for text in _TERM.findall(expr):
        if text in ("[", "]"):
            raise HostlistError(f"{_show(expr)} has nested or unmatched brackets")
        parts = _BRACKET.split(text)
        term = _Term(parts[::2], [_parse_bracket(part, expr) for part in parts[1::2]])
        if not term.brackets:
            terms.append(_Term([_checked(text)], []))
            continue
        widths = (max(each.width for each in bracket) for bracket in term.brackets)
        if sum(map(len, term.texts)) + sum(widths) > MAX_NAME_LENGTH:
            raise HostlistTooLarge(f"{_show(expr)} makes names of over {MAX_NAME_LENGTH} characters")
        if any(_length(bracket) > _MAX_RANGE for bracket in term.brackets[:-1]):
            raise HostlistError(f"{_show(expr)} has over {_MAX_RANGE:,} numbers in a leading bracket")
        terms.append(term)
    return terms


def _parse_bracket(content: str, expr: str) -> list[_Range]:
    ranges = []
    for text in content.split(","):
        match = _RANGE.fullmatch(text) if len(text) <= MAX_NAME_LENGTH else None
        if not match:
            raise HostlistError(f"{_show(expr)} holds {_show(text)}, which is no number or range like 1-4")
        low = int(match[2] or match[3])
        high = int(match[4] or low)
        if low > high:
            raise HostlistError(f"{_show(expr)} has the range {_show(text)}, which runs backwards")
        if high > _MAX_NUMBER:
            raise HostlistError(f"{_show(expr)} has a number too large for Slurm, which would change it")
        if high - low >= _MAX_RANGE:
            raise HostlistError(f"{_show(expr)} has a range of over {_MAX_RANGE:,} hosts, Slurm's limit")
        # Slurm pads to the length of whatever stands before the dash, blanks included.
        ranges.append(_Range(low, high, len(match[1])))
    if len(ranges) > _MAX_RANGES:
        raise HostlistError(f"{_show(expr)} has over {_MAX_RANGES:,} ranges in a bracket, Slurm's limit")
    return ranges


def _length(bracket: list[_Range]) -> int:
    return sum(high - low + 1 for low, high, _ in bracket)


def _size(term: _Term) -> int:
    return prod(map(_length, term.brackets))


def _weight(term: _Term) -> int:
    length = sum(map(len, term.texts)) + sum(bracket[-1].width for bracket in term.brackets)
    return _size(term) * (1 + length // _LONG_NAME)


def _names(term: _Term, in_slurms_order: bool = True) -> list[str]:
    if not term.brackets:
        return term.texts
    if len(term.brackets) == 1:
        prefix, suffix = term.texts
        return list(chain.from_iterable(_numbered(prefix, suffix, *each) for each in term.brackets[0]))
    *leading, last = (
        [str(number).zfill(width) + text for low, high, width in bracket for number in range(low, high + 1)]
        for bracket, text in zip(term.brackets, term.texts[1:])
    )
    # The last bracket turns fastest, then the first, the second and so on.
    step = -1 if in_slurms_order else 1
    prefixes = (term.texts[0] + "".join(parts[::step]) for parts in product(*leading[::step]))
    return [prefix + ending for prefix in prefixes for ending in last]


def _numbered(prefix: str, suffix: str, low: int, high: int, width: int) -> list[str]:
    """Long ranges overlap, as those of partitions do, so their names are made once and shared."""
    if high - low < _BLOCK:
        return [f"{prefix}{number:0{width}}{suffix}" for number in range(low, high + 1)]
    names: list[str] = []
    for start in range(low - low % _BLOCK, high + 1, _BLOCK):
        names += _block(prefix, suffix, start, width if len(str(low)) < width else 1)[
            max(low - start, 0) : high + 1 - start
        ]
    return names


@lru_cache(maxsize=128)
def _block(prefix: str, suffix: str, start: int, width: int) -> list[str]:
    return _numbered(prefix, suffix, start, start + _BLOCK - 1, width)


def _split(name: str) -> tuple[str, str]:
    if not name or _NOT_IN_A_NAME.search(name):
        raise HostlistError(f"{_show(name)} is no host name: it is empty or has a blank, comma or bracket")
    prefix = _checked(name).rstrip(_DIGITS)
    return prefix, name[len(prefix) :]


def _ranges(numbers: list[str]) -> Iterator[str]:
    first = last = numbers[0]
    for number in (*numbers[1:], ""):
        following = int(last) + 1
        if number == str(following).zfill(len(first)) and following - int(first) < _MAX_RANGE:
            last = number
        else:
            yield first if first == last else f"{first}-{last}"
            first = last = number
