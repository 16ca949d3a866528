"""Values compared by what Slurm makes of them, and said as an administrator would."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from . import keys, values
from .hostlist import expand
from .keys import Key, Kind

_CASE_MATTERS = frozenset(("Features", "Gres", "Licenses", "AllowGroups", "SuspendExcParts", "BcastExclude"))
_UNITS = (("day", 86400), ("hour", 3600), ("minute", 60), ("second", 1))


class Difference(NamedTuple):
    key: str
    old: str
    new: str
    """As written, or empty where the key is absent and has no known default."""
    text: str


def meaning(key: Key | None, text: str) -> object:
    """Equal for two texts exactly if Slurm reads them alike, as far as the key's kind tells."""
    if key is None or not text:
        return text
    try:
        if key.kind in (Kind.INTEGER, Kind.SWITCH):
            # Where Slurm keeps a number as text at first, it reads 010 as ten.
            return values.integer(text, key.bits) if key.bits else values.integer(text.lstrip("0"), 32)
        if key.kind is Kind.FLOAT:
            return values.real(text)
        if key.kind is Kind.BOOLEAN:
            return values.boolean(text)
        if key.kind is Kind.TIME:
            return values.seconds(text) if key.name == "PreemptExemptTime" else values.minutes(text)
        if key.kind is Kind.HOSTLIST:
            return tuple(expand(text)) if key.file == "gres.conf" else frozenset(expand(text))
    except ValueError:
        return text
    if key.kind is Kind.LIST:
        return frozenset(_item(key, item) for item in values.items(text))
    if key.name == "TaskPlugin":
        return tuple(item.removeprefix("task/") for item in values.items(text))
    if key.kind is Kind.SEQUENCE:
        return tuple(values.items(text))
    if "Debug" in key.name and text in tuple("0123456789"):
        return log_level(text)
    if key.name == "CredType":
        return text.replace("crypto/", "cred/")
    if key.kind is Kind.ENUM or key.name == "ClusterName":
        return text.lower()
    return posixpath.normpath(text) if text.startswith("/") else text


def log_level(text: str) -> str:
    return values.LOG_LEVELS.split()[min(int(text), 9)] if text.isdecimal() else text.lower()


def _item(key: Key, item: str) -> str:
    name, sign, value = item.partition("=")
    return item if key.canonical in _CASE_MATTERS else f"{name.lower()}{sign}{value}"


def differences(
    file: str, record: str, old: Mapping[str, str], new: Mapping[str, str], defaults: Mapping[str, str]
) -> Iterator[Difference]:
    for name in sorted({*old, *new}, key=str.lower):
        before, after = (side.get(name, defaults.get(name, "")) for side in (old, new))
        if before != after:
            key = keys.lookup(file, record, name)
            if meaning(key, before) != meaning(key, after):
                blank = "empty" if name in defaults else "unset"
                yield Difference(name, before, after, _said(key, name, before, after, blank))


def _said(key: Key | None, name: str, old: str, new: str, blank: str) -> str:
    if key is None or key.secret or "pass" in f"{old} {new}".lower() or "@" in old + new:
        return f"{name} {'changes' if old and new else 'is set' if new else 'is unset'}"
    if key.kind is Kind.LIST and old and new:
        before, after = ({_item(key, item): item for item in values.items(side)} for side in (old, new))
        gained = ",".join(after[item] for item in after if item not in before)
        lost = ",".join(before[item] for item in before if item not in after)
        if gained and lost:
            return f"{name} {lost} -> {gained}"
        return f"{name} gains {gained}" if gained else f"{name} loses {lost}"
    return f"{name} {_shown(key, old) if old else blank} -> {_shown(key, new) if new else blank}"


def _shown(key: Key, text: str) -> str:
    try:
        return duration(values.seconds(text)) if key.kind is Kind.TIME else text.replace("\n", ", ")
    except ValueError:
        return text


def duration(seconds: float) -> str:
    if seconds == values.UNLIMITED:
        return "unlimited"
    parts, left = [], int(seconds)
    for unit, size in _UNITS:
        count, left = divmod(left, size)
        if count:
            parts.append(f"{count} {unit}{'s' if count > 1 else ''}")
    return " ".join(parts) or "0"
