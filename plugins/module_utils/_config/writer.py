"""Data becomes text that Slurm reads as what was typed, or a RenderError that names the value."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

from . import keys, values
from .amounts import parse_mib
from .hostlist import ONE_NAME, HostlistError, expand, fold, has_suffix
from .keys import GLOBAL, Key, Kind

Settings = dict[str, str]
"""Values as Slurm should read them, by canonical key. A key that is to repeat has a line for each value."""

_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_PLAIN = re.compile(r'[^\s"#\\\x00-\x1f\x7f-\x9f\ud800-\udfff]+')
_BLANK = re.compile(r"[ \t]")
_KEY_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]*")
_DECIMAL = re.compile(r"[+-]?[0-9]{1,30}")
_MEMORY = re.compile(r"RealMemory|MemSpecLimit|TmpDisk|MinRAMSpace|(Def|Max)MemPer\w+")
_OPTION_LIST = re.compile(r".*(Param|Params|Parameters|Weights|WeightTRES|Frequency)|AuthInfo")
_COUNTED_LIST = ("Gres", "Licenses")
_OFF = ("PreemptMode", "AutoDetect", "CpuBind")


class RenderError(ValueError):
    """A value that cannot be written so that it means what was typed."""

    def __init__(self, path: str, message: str, fix: str = "") -> None:
        super().__init__(path, message, fix)
        self.path, self.message, self.fix = path, message, fix

    def __str__(self) -> str:
        return f"{self.path}: {self.message} {self.fix}".rstrip()


def did_you_mean(word: object, choices: Iterable[str], otherwise: str) -> str:
    guess = keys.closest(str(word), choices)
    return f"Did you mean {guess}?" if guess else otherwise


def mapping(data: object, path: str) -> Mapping[str, object]:
    """A mapping with text keys. Null stands for an empty one, as YAML reads `name:` with nothing below."""
    if data is None:
        return {}
    if not isinstance(data, Mapping):
        raise RenderError(path, f"This must be a mapping, not {describe(data)}.", "Write `Key: value` pairs.")
    for name in data:
        if not isinstance(name, str) and (isinstance(name, bool) or not isinstance(name, int)):
            raise RenderError(f"{path}.{name}", f"YAML read this name as {describe(name)}.", "Quote it.")
    return {str(name): value for name, value in data.items()}


def describe(value: object) -> str:
    kinds = {bool: "a boolean", int: "a number", float: "a decimal number", str: "text", dict: "a mapping"}
    return "null" if value is None else kinds.get(type(value), f"a {type(value).__name__}")


def read_keys(
    file: str, record: str, data: object, path: str, *, lenient: bool = False
) -> dict[str, str | None]:
    """Check a mapping of Slurm's keys as typed. None marks a key that is to be left out.

    With `lenient`, for a release that we don't know, an unknown key is written as text.
    """
    found: dict[str, str | None] = {}
    for typed, value in mapping(data, path).items():
        place = f"{path}.{typed}" if path else typed
        known = _sound_key(file, record, typed, value) if isinstance(value, (str, int)) else None
        name, text = known or _read_key(file, record, typed, value, place, lenient)
        if name in found:
            raise RenderError(place, f"{name} is given twice, in two spellings.", "Keep one.")
        found[name] = text
    return found


def _read_key(
    file: str, record: str, typed: str, value: object, path: str, lenient: bool
) -> tuple[str, str | None]:
    key = _key(file, record, typed, path, lenient)
    return key.canonical, format_value(key, value, path)


@lru_cache(maxsize=1024, typed=True)
def _sound_key(file: str, record: str, typed: str, value: str | int) -> tuple[str, str | None] | None:
    """Thousands of hosts give the same few numbers and words. None if there is more to say."""
    try:
        return _read_key(file, record, typed, value, "", lenient=False)
    except RenderError:
        return None


def present(settings: Mapping[str, str | None]) -> Settings:
    return {key: value for key, value in settings.items() if value is not None}


def line(settings: Mapping[str, str]) -> str:
    """Checked values side by side."""
    return " ".join(f"{key}={_quote(value)}" for key, value in settings.items())


def lines(settings: Mapping[str, str]) -> list[str]:
    """Checked global values, each on a line of its own."""
    return [line({key: each}) for key, value in settings.items() for each in value.split("\n")]


def format_value(key: Key, value: object, path: str) -> str | None:
    if value is None:
        return None
    if key.repeatable() and isinstance(value, (list, tuple)):
        return "\n".join(_scalar(key, each, f"{path}[{index}]") for index, each in enumerate(value)) or None
    if key.kind is Kind.HOSTLIST:
        return hostlist_value(value, path) or _empty(key, path)
    if key.kind in (Kind.LIST, Kind.SEQUENCE) and not isinstance(value, bool):
        joined = ",".join(_items(key, value, path))
        return text_value(joined, path) if joined else _empty(key, path)
    return _scalar(key, value, path)


def text_value(value: object, path: str) -> str:
    """One word or phrase that a Slurm file can hold."""
    if isinstance(value, bool) or not isinstance(value, (str, int)):
        fix = "Give a single value." if isinstance(value, (list, tuple, Mapping)) else "Put it in quotes."
        raise RenderError(path, f"This must be text, not {describe(value)}.", fix)
    text = str(value)
    if _PLAIN.fullmatch(text):
        return text
    if not text.strip():
        raise RenderError(path, "This is empty.", "Give a value, or null to leave the key out.")
    if _CONTROL.search(text):
        message = "This holds a line break or control character, which would start a new record."
        raise RenderError(path, message, "Remove it; a YAML block needs `>-`, not `|` or `>`.")
    if '"' in text and (text[0] == '"' or _BLANK.search(text)):
        message = "Slurm cannot read a value that starts with a double quote, or has one as well as blanks."
        raise RenderError(path, message, "Remove the quotes: they are added where Slurm needs them.")
    return text


def hostlist_value(value: object, path: str) -> str:
    """An expression that every release reads, from one as typed or from a list of them."""
    if isinstance(value, str) and ONE_NAME.fullmatch(value):
        return value
    names = host_names(value, path)
    if isinstance(value, str) and _PLAIN.fullmatch(value) and not has_suffix(value):
        return value
    try:
        return fold(names)
    except HostlistError as error:
        raise RenderError(path, f"{error}.", "Correct the name.") from None


def host_names(value: object, path: str) -> list[str]:
    if isinstance(value, (list, tuple)):
        parts = [text_value(each, f"{path}[{index}]") for index, each in enumerate(value)]
    else:
        parts = [] if value == "" else [text_value(value, path)]
    try:
        for part in parts if len(parts) > 1 else ():
            if part.count("[") != part.count("]"):
                raise RenderError(path, f"{part!r} has an unmatched bracket.", "Quote the whole expression.")
        names = expand(",".join(parts))
    except HostlistError as error:
        raise RenderError(path, f"{error}.", "Write ranges as Slurm does: n[01-16,20].") from None
    if any('"' in part for part in parts):
        raise RenderError(path, "A host name cannot hold a double quote.", "Remove it.")
    return names


def _key(file: str, record: str, typed: str, path: str, lenient: bool) -> Key:
    key = keys.lookup(file, record, typed)
    if key and key.kind is not Kind.RECORD:
        return key
    if key:
        raise RenderError(path, f"{key.name} starts a record, so it is no setting.", "Describe it as one.")
    if lenient and _KEY_NAME.fullmatch(typed):
        return Key(file, record, typed, Kind.SEQUENCE, "string", ())
    where = file if record == GLOBAL else f"a {record} line of {file}"
    if homes := keys.homes(typed):
        home = homes[0].file if homes[0].record == GLOBAL else f"{homes[0].record} lines of {homes[0].file}"
        fix = f"It belongs in {home}."
    else:
        fix = did_you_mean(typed, (each.name for each in keys.section(file, record).values()), "Remove it.")
    raise RenderError(path, f"{typed} is not a key of {where}.", fix)


def _empty(key: Key, path: str) -> str | None:
    if key.name.startswith("Allow") or key.name == "AllocNodes":
        message = f"An empty {key.name} does not shut everyone out."
        raise RenderError(path, message, "List who is allowed, or use null to allow all.")
    return "" if (key.record, key.name) == ("PartitionName", "Nodes") else None


def _items(key: Key, value: object, path: str) -> list[str]:
    if isinstance(value, str):
        text = text_value(value, path) if value else ""
        return [item.strip() for item in text.split(",") if item.strip()]
    if isinstance(value, Mapping) and (key.name in _COUNTED_LIST or _OPTION_LIST.fullmatch(key.name)):
        sign = ":" if key.name in _COUNTED_LIST else "="
        return [
            _item(name, path) + ("" if each is True else sign + _item(_plain_float(each), f"{path}.{name}"))
            for name, each in mapping(value, path).items()
            if each is not None and each is not False
        ]
    if isinstance(value, (list, tuple)):
        return [_item(each, f"{path}[{index}]") for index, each in enumerate(value)]
    if isinstance(value, Mapping):
        raise RenderError(path, f"{key.name} is a list, not a mapping.", "Write [first, second].")
    return [text_value(value, path)]


def _plain_float(value: object) -> object:
    return repr(value) if isinstance(value, float) and math.isfinite(value) else value


def _item(value: object, path: str) -> str:
    text = text_value(value, path).strip()
    if "," in re.sub(r"\[[^\[\]]*\]", "", text):
        raise RenderError(path, "Slurm would read this entry as several, at each comma.", "Split it.")
    return text


def _scalar(key: Key, value: object, path: str) -> str:
    if isinstance(value, bool):
        return _boolean(key, value, path)
    if key.kind is Kind.TIME:
        return _time(key, value, path)
    if isinstance(value, float) and key.kind in (Kind.INTEGER, Kind.FLOAT):
        value = int(value) if value.is_integer() else repr(value)
    text = text_value(value, path)
    try:
        if key.kind is Kind.BOOLEAN or (key.kind is Kind.SWITCH and text.strip().isalpha()):
            return _boolean(key, values.boolean(text.strip()), path)
        if key.kind in (Kind.INTEGER, Kind.SWITCH):
            return _integer(key, text.strip(), path)
        if key.kind is Kind.FLOAT:
            values.real(text.strip())
            return text.strip()
    except ValueError as error:
        if isinstance(error, RenderError):
            raise
        fix = "Write true or false." if key.booleans else "Write a plain number."
        raise RenderError(path, f"{text!r} {error}.", fix) from None
    return text


def _boolean(key: Key, value: bool, path: str) -> str:
    if key.booleans:
        return key.booleans[value]
    if key.name in _OFF and not value:
        return "OFF" if key.name == "PreemptMode" else "off"
    fix = "YAML reads yes, no, on and off as booleans: put the word in quotes, or use null for no value."
    raise RenderError(path, f"{key.name} does not take a boolean.", fix)


def _integer(key: Key, text: str, path: str) -> str:
    if _DECIMAL.fullmatch(text):
        text = str(int(text))  # Slurm would read 010 as octal.
    elif _MEMORY.fullmatch(key.name) and text[0].isdigit():
        try:
            text = str(parse_mib(text))
        except ValueError as error:
            raise RenderError(path, str(error)) from None
    if key.bits or text.lower() not in ("-1", "none"):
        values.integer(text, key.bits or 32)
    return text


def _time(key: Key, value: object, path: str) -> str:
    if isinstance(value, int) and value >= 60:
        hours, seconds = divmod(value, 3600)
        typed = f"{hours}:{seconds // 60:02}:{seconds % 60:02}" if hours else f"{value // 60}:{value % 60:02}"
        message = f"{value} is ambiguous: YAML reads an unquoted {typed} so, and Slurm takes it for minutes."
        raise RenderError(path, message, f'Quote it: "{typed}", or "{value}" if you do mean minutes.')
    text = text_value(value, path).strip()
    if text.upper() == "NONE" and key.name == "DefaultTime":
        raise RenderError(path, "Slurm does not read NONE here.", "Use null to leave DefaultTime out.")
    try:
        values.seconds(text)
    except ValueError:
        fix = 'Write minutes ("90"), "hours:minutes:seconds", "days-hours" or UNLIMITED.'
        raise RenderError(path, f"{text!r} is not a time that Slurm reads.", fix) from None
    return text


def _quote(text: str) -> str:
    if _PLAIN.fullmatch(text):
        return text
    escaped = text.replace("\\", "\\\\").replace("#", "\\#")
    return f'"{escaped}"' if not text or _BLANK.search(text) else escaped
