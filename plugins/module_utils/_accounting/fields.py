"""sacctmgr's keys: how each is typed, how sacctmgr shows it, and what is sent to set it."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Mapping
from functools import cache
from typing import NamedTuple

from .._config import values
from .._config.keys import Key, Kind
from .._config.writer import RenderError, did_you_mean, format_value, mapping, text_value


class Field(NamedTuple):
    name: str
    type: str
    unset: str | None = ""
    """Its value where nobody has set one. None if it cannot be unset."""
    aliases: tuple[str, ...] = ()


def _table(*fields: Field) -> dict[str, Field]:
    return {each.name: each for each in fields}


def _per(limit: str, kind: str, *of_users: str) -> tuple[Field, Field]:
    return (
        Field(f"{limit}PerUser", kind, aliases=(f"{limit}PU", *of_users)),
        Field(f"{limit}PerAccount", kind, aliases=(f"{limit}PA",)),
    )


_LIMITS = (
    Field("GrpJobs", "count"),
    Field("GrpJobsAccrue", "count"),
    Field("GrpSubmitJobs", "count", aliases=("GrpSubmit",)),
    Field("GrpTRES", "tres"),
    Field("GrpTRESMins", "tres"),
    Field("GrpTRESRunMins", "tres"),
    Field("GrpWall", "minutes"),
    Field("MaxTRESPerJob", "tres", aliases=("MaxTRES", "MaxTRESPJ")),
    Field("MaxTRESPerNode", "tres", aliases=("MaxTRESPN",)),
    Field("MaxTRESMinsPerJob", "tres", aliases=("MaxTRESMins", "MaxTRESMinsPJ")),
    Field("MaxWall", "minutes", aliases=("MaxWallDurationPerJob",)),
    Field("MinPrioThresh", "count", aliases=("MinPrioThreshold",)),
)
ASSOCIATION = _table(
    *_LIMITS,
    Field("DefaultQOS", "name"),
    Field("Fairshare", "share", "1", ("Share", "Shares")),
    Field("MaxJobs", "count"),
    Field("MaxJobsAccrue", "count"),
    Field("MaxSubmitJobs", "count", aliases=("MaxSubmit",)),
    Field("Priority", "count"),
    Field("QOS", "names", aliases=("QosLevel",)),
)
QOS = _table(
    *_LIMITS,
    *_per("MaxJobs", "count", "MaxJobs"),
    *_per("MaxJobsAccrue", "count"),
    *_per("MaxSubmitJobs", "count", "MaxSubmitJobs", "MaxSubmitPU"),
    *_per("MaxTRES", "tres"),
    *_per("MaxTRESRunMins", "tres"),
    Field("Flags", "flags"),
    Field("GraceTime", "seconds", "0"),
    Field("LimitFactor", "factor"),
    Field("MinTRESPerJob", "tres", aliases=("MinTRES",)),
    Field("Preempt", "names"),
    Field("PreemptExemptTime", "time"),
    Field("PreemptMode", "modes", "cluster"),
    Field("Priority", "count", "0"),
    Field("UsageFactor", "factor", "1"),
    Field("UsageThreshold", "factor"),
    Field("Description", "text", None),  # Last, since one that we did not write may hold the separator.
)
ACCOUNT = _table(
    Field("Coordinators", "users"), Field("Organization", "text", None), Field("Description", "text", None)
)
PLACE = _table(Field("Parent", "name", None))
USER = _table(Field("AdminLevel", "level", "None"))
MEMBER = _table(Field("DefaultAccount", "name", None))
CLUSTER = _table(Field("Features", "names"), Field("Federation", "name"), Field("FedState", "state", None))
BY_KIND: dict[str, dict[str, Field]] = {
    "federation": {},
    "cluster": CLUSTER,
    "qos": QOS,
    "account": ACCOUNT,
    "user": USER,
    "member": MEMBER,
    "association": {**ASSOCIATION, **PLACE},
}

_WORDS = {
    "flags": (
        "DenyOnLimit",
        "EnforceUsageThreshold",
        "NoDecay",
        "NoReserve",
        "OverPartQOS",
        "PartitionMaxNodes",
        "PartitionMinNodes",
        "PartitionTimeLimit",
        "Relative",
        "RequiresReservation",
        "UsageFactorSafe",
    ),
    "modes": ("cancel", "cluster", "gang", "requeue", "suspend", "within"),
    "level": ("None", "Operator", "Administrator"),
    "state": ("ACTIVE", "INACTIVE", "DRAIN"),
}
_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.@+-]{0,254}")
_TRES = re.compile(r"cpu|mem|energy|node|billing|vmem|pages|(gres|license|bb|fs|ic)/[\w.@:+-]+", re.ASCII)
_AMOUNT = re.compile(r"([0-9]{1,19})(\.[0-9]{1,9})?(?:([KMGTP])(?:i?B)?)?", re.IGNORECASE)
_NO_LIMIT = ("-1", "unlimited", "infinite")
_LARGEST_COUNT = 2**31 - 2
_LONGEST_TEXT = 1000


def is_name(text: str) -> bool:
    return bool(_NAME.fullmatch(text))


def name(value: object, path: str) -> str:
    """A name as typed. None of its characters means anything to sacctmgr or to SQL."""
    text = text_value(value, path).strip()
    if not is_name(text):
        fix = "Use up to 255 letters, digits and the signs _ . @ + -"
        raise RenderError(path, f"{text[:80]!r} is no name for the accounting database.", fix)
    return text


def entries(value: object, path: str) -> list[str]:
    """Those of a list, or of a text with commas."""
    if isinstance(value, (list, tuple)):
        return [text_value(each, f"{path}[{index}]").strip() for index, each in enumerate(value)]
    text = "" if value in (None, "") else text_value(value, path)
    return [each.strip() for each in text.split(",") if each.strip()]


def lookup(fields: Mapping[str, Field], key: str) -> Field | None:
    return _by_spelling(*fields.values()).get(key.lower())


@cache
def _by_spelling(*fields: Field) -> dict[str, Field]:
    return {alias.lower(): each for each in fields for alias in (each.name, *each.aliases)}


def read(fields: Mapping[str, Field], data: Mapping[str, object], path: str) -> dict[str, str]:
    """Keys as typed become canonical keys and values. Null unsets."""
    found = {}
    for key, value in data.items():
        place = f"{path}.{key}"
        if not (field := lookup(fields, key)):
            fix = did_you_mean(key, fields, f"Use one of: {', '.join(sorted(fields)) or 'state'}.")
            raise RenderError(place, f"{key} is not a key here.", fix)
        if field.name in found:
            raise RenderError(place, f"{field.name} is given twice, in two spellings.", "Keep one.")
        text = typed(field, value, place)
        if text or field.unset is not None:
            found[field.name] = text or field.unset or ""
    return found


def typed(field: Field, value: object, path: str) -> str:
    return "" if value is None else _TYPED[field.type](field, value, path)


def shown(field: Field, text: str) -> str:
    """The canonical value of what sacctmgr has printed."""
    if not text:
        return text
    if field.type == "tres":
        pairs = (each.rpartition("=") for each in text.split(","))
        return _tres_text({kind.lower(): _amount(kind.lower(), count) or 0 for kind, _, count in pairs})
    if field.type in ("minutes", "time"):
        return _clock(values.seconds(text))
    if field.type == "seconds":
        return f"{values.seconds(text):.0f}"
    if field.type == "factor":
        return _decimal(text)
    if field.type in ("names", "users", "flags", "modes"):
        return ",".join(sorted(set(text.split(",")) - {"PartQOS"}))  # Slurm sets that one by itself.
    return _lower(text) if field.type == "text" else text


def sent(field: Field, old: str, new: str) -> str:
    """The value that takes a key from one canonical value to another."""
    if field.type == "tres":
        return ",".join(
            f"{kind}={count}" for kind, count in {**dict.fromkeys(tres(old), -1), **tres(new)}.items()
        )
    if field.name == "QOS" and is_relative(new) and old and not {*old.split(",")} < {*new.split(",")}:
        return ""  # Slurm would merge it with the old list. So that is cleared, and the second pass sets it.
    if new or field.type == "names" or field.name == "Federation":
        return new
    return "-1"


def is_relative(names: str) -> bool:
    """Whether a list of QOS adds to the inherited one or takes from it, instead of replacing it."""
    return names.startswith(("+", "-"))


def tres(text: str) -> dict[str, str]:
    return {kind: count for kind, _, count in (each.rpartition("=") for each in values.items(text))}


def _count(field: Field, value: object, path: str) -> str:
    text = text_value(int(value) if isinstance(value, float) and value.is_integer() else value, path).strip()
    if text.lower() in _NO_LIMIT:
        return ""
    if field.type == "share" and text.lower() == "parent":
        return "parent"
    if not re.fullmatch(r"[0-9]{1,10}", text) or int(text) > _LARGEST_COUNT:
        unit = " of seconds" if field.type == "seconds" else ""
        fix = f"Write one up to {_LARGEST_COUNT}, or null to unset it."
        raise RenderError(path, f"{text!r} is not a whole number{unit}.", fix)
    return str(int(text))


def _factor(field: Field, value: object, path: str) -> str:
    text = repr(value) if isinstance(value, float) else text_value(value, path).strip()
    if text.lower() in _NO_LIMIT:
        return ""
    if not re.fullmatch(r"[0-9]{1,6}(\.[0-9]{0,6})?|\.[0-9]{1,6}", text):
        raise RenderError(path, f"{text!r} is not a factor.", "Write a number such as 1.5.")
    return "" if field.name == "LimitFactor" and not float(text) else _decimal(text)  # Slurm unsets it at 0.


def _decimal(text: str) -> str:
    return f"{float(text):.6f}".rstrip("0").removesuffix(".")


def _time(field: Field, value: object, path: str) -> str:
    text = format_value(Key("", "", field.name, Kind.TIME, "string", ()), value, path) or ""
    return _clock(values.minutes(text) * 60 if field.type == "minutes" else values.seconds(text))


def _clock(seconds: float) -> str:
    if math.isinf(seconds):
        return ""
    days, rest = divmod(int(seconds), 86400)
    return f"{f'{days}-' if days else ''}{rest // 3600:02}:{rest // 60 % 60:02}:{rest % 60:02}"


def _limits(field: Field, value: object, path: str) -> str:
    if isinstance(value, Mapping):
        pairs = [(kind, count) for kind, count in mapping(value, path).items() if count is not None]
    else:
        pairs = [(each.partition("=")[0], each.partition("=")[2] or "?") for each in entries(value, path)]
    found = {}
    for given, count in pairs:
        kind, text = given.strip().lower(), text_value(count, f"{path}.{given}").strip()
        if not _TRES.fullmatch(kind):
            fix = did_you_mean(kind, ("cpu", "mem", "node", "billing", "gres/gpu"), "")
            fix = fix or "Name cpu, mem, node, billing, or a resource such as gres/gpu or license/NAME."
            raise RenderError(f"{path}.{given}", f"{given!r} is no trackable resource.", fix)
        if text.lower() in _NO_LIMIT:
            continue
        if (amount := _amount(kind, text)) is None or kind in found:
            fix = "Give each resource once, with a whole number or a size such as 64G."
            raise RenderError(f"{path}.{given}", f"{text!r} is no amount of {kind}, or a second one.", fix)
        found[kind] = amount
    return _tres_text(found)


def _amount(kind: str, text: str) -> int | None:
    """In Slurm's unit for the resource, which is MiB for memory."""
    if not (match := _AMOUNT.fullmatch(text)):
        return None
    whole, fraction, suffix = match[1], (match[2] or ".")[1:], (match[3] or "").upper()
    base = 2 if kind in ("mem", "gres/gpumem") or kind.startswith("bb/") else 0
    power = " KMGTP".index(suffix) if suffix else base
    amount, rest = divmod(int(whole + fraction) * 1024**power, 10 ** len(fraction) * 1024**base)
    return None if rest or amount >= 2**63 else int(amount)


def _tres_text(amounts: Mapping[str, int]) -> str:
    return ",".join(f"{kind}={amounts[kind]}" for kind in sorted(amounts))


def _names(field: Field, value: object, path: str) -> str:
    given = entries(value, path)
    relative = field.name == "QOS" and any(map(is_relative, given))
    if relative and not all(map(is_relative, given)):
        raise RenderError(
            path, "Some of these QOS have a sign, and some have none.", "Give + or - to all or none."
        )
    names = {each[0] + name(each[1:], path) if relative else name(each, path) for each in given}
    if field.type == "name" and len(names) > 1:
        raise RenderError(path, f"{field.name} takes one name.", "Keep one.")
    return ",".join(sorted(names if field.type == "users" else {each.lower() for each in names}))


def _words(field: Field, value: object, path: str) -> str:
    choices = {word.lower(): word for word in _WORDS[field.type]}
    if field.type == "level":
        choices["admin"] = "Administrator"
    words = entries(value, path)
    if field.type in ("level", "state") and len(words) > 1:
        raise RenderError(path, f"{field.name} takes one word.", "Keep one.")
    for word in words:
        if word.lower() not in choices:
            fix = did_you_mean(word, choices.values(), f"Use {', '.join(_WORDS[field.type])}.")
            raise RenderError(path, f"{word!r} is not a value of {field.name}.", fix)
    return ",".join(sorted({choices[word.lower()] for word in words}))


def _text(field: Field, value: object, path: str) -> str:
    if isinstance(value, str) and (sign := re.search(r"""["'`|\\]""", value)):
        raise RenderError(path, f"sacctmgr cannot store the sign {sign[0]} as it is.", "Leave it out.")
    text = " ".join(text_value(value, path).split())
    if len(text.encode()) > _LONGEST_TEXT:
        raise RenderError(path, f"This is over the limit of {_LONGEST_TEXT} bytes.", "Shorten it.")
    return _lower(text)


def _lower(text: str) -> str:
    """Slurm changes the case of ASCII letters alone."""
    return text.encode().lower().decode()


_TYPED: dict[str, Callable[[Field, object, str], str]] = {
    **dict.fromkeys(("count", "share", "seconds"), _count),
    **dict.fromkeys(("minutes", "time"), _time),
    **dict.fromkeys(("name", "names", "users"), _names),
    **dict.fromkeys(_WORDS, _words),
    "factor": _factor,
    "text": _text,
    "tres": _limits,
}
