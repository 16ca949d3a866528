"""Ansible's host ranges, and templates by which the hosts of a range derive a value from their names."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ...module_utils._config.hostlist import natural_key
from .text import Template

_NUMBERED = re.compile(r"(.*?)([0-9]{1,18})([^0-9]*)")
_COUNTER = re.compile(r"((?<![0-9])[0-9]{1,18}(?![0-9])|(?<=[0-9])[a-z]$)")
_RANGE = re.compile(r"(.*)\[(\w+):(\w+)\](.*)")
_WORD = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.:-]*")
_DERIVED = re.compile(r"\{\{ inventory_hostname(?:\[(\d+):(-\d+)?\])?( \| int)?(?: ([+-] \d+))? \}\}")


def host_ranges(names: Iterable[str]) -> list[str]:
    """Patterns such as n[01:16]-ib or r[1:4]n[1:8], each of which Ansible expands to some of these names."""
    parts = [tuple(_COUNTER.split(name)) for name in sorted(names, key=natural_key)]
    for place in range(max(map(len, parts), default=0) - 2, 0, -2):  # Counters stand at the odd places.
        runs: dict[tuple[tuple[str, ...], ...], list[list[str]]] = {}
        for each in parts:
            counter = "".join(each[place : place + 1])
            alike = runs.setdefault((each[:place], each[place + 1 :]), [])
            if alike and counter and counter == _following(*alike[-1]):
                alike[-1][1] = counter
            else:
                alike.append([counter, counter])
        parts = [
            (*head, *[low if low == high else f"[{low}:{high}]"] * bool(low), *tail)
            for (head, tail), found in runs.items()
            for low, high in found
        ]
    return list(map("".join, parts))


def _following(first: str, last: str) -> str:
    """Ansible keeps a padded range to one width."""
    if not last.isdigit():
        return chr(ord(last) + 1) if len(last) == 1 else ""
    number = str(int(last) + 1).zfill(len(first))
    return "" if first[0] == "0" and first != "0" and len(number) > len(first) else number


def expanded(pattern: str) -> list[str]:
    if not (match := _RANGE.fullmatch(pattern)):
        return [pattern]
    head, low, high, tail = match.groups()
    if low.isdigit():
        counters = [f"{number:0{len(low)}}" for number in range(int(low), int(high) + 1)]
    else:
        counters = list(map(chr, range(ord(low), ord(high) + 1)))
    return [f"{start}{counter}{tail}" for start in expanded(head) for counter in counters]


def derived(host: str, value: object) -> object:
    """The value as a template of the host's name, which its neighbours may share; else the value itself."""
    if not isinstance(value, str) or not _WORD.fullmatch(value) or value.isdigit():
        return value
    before, found, after = value.partition(host)
    if found and not after[:1].isdigit():
        return Template(f"{before}{{{{ inventory_hostname }}}}{after}")
    name, other = _NUMBERED.fullmatch(host), _NUMBERED.fullmatch(value)
    if not name or not other:
        return value
    number = f"inventory_hostname[{len(name[1])}:{-len(name[3]) or ''}]"
    if other[2] != name[2] or other[1].endswith("."):  # An address is never padded.
        if other[2] != str(int(other[2])):
            return value
        offset = int(other[2]) - int(name[2])
        number += " | int" + (f" {'+' if offset > 0 else '-'} {abs(offset)}" if offset else "")
    return Template(f"{other[1]}{{{{ {number} }}}}{other[3]}")


def evaluated(host: str, value: object) -> object:
    """What Ansible makes of a result of `derived`."""

    def result(match: re.Match[str]) -> str:
        start, end, as_number, offset = match.groups("")
        text = host[int(start or 0) : int(end) if end else None]
        return str(int(text) + int(offset.replace(" ", "") or 0)) if as_number else text

    return _DERIVED.sub(result, value) if isinstance(value, Template) else value
