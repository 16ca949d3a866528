"""Accounts and QOS as the files on which slurmctld runs while slurmdbd is away.

With these, a sandbox enforces records that no database holds yet. Slurm reads the files of the two or three
releases before its own, so two layouts serve them all.
"""

from __future__ import annotations

import struct
from collections.abc import Collection, Iterable, Mapping, Sequence

from .._config import values
from . import fields
from .records import BUILT_IN_TRES, ROOT, Settings, Subject

_UNSET, _UNLIMITED = 0xFFFFFFFE, 0xFFFFFFFF
_USERS, _QOS, _ASSOCIATIONS = 1406, 1447, 1404
_FIRST_FURTHER_TRES = 1001
_OLD_LAYOUT = 38
_QOS_FLAGS = """PartitionMinNodes PartitionMaxNodes PartitionTimeLimit EnforceUsageThreshold NoReserve
    RequiresReservation DenyOnLimit OverPartQOS NoDecay UsageFactorSafe Relative"""
"""In the order of their bits."""
_LEVELS = ("", "None", "Operator", "Administrator")
_OF_GROUPS = "GrpTRESMins GrpTRESRunMins GrpTRES GrpJobs GrpJobsAccrue GrpSubmitJobs GrpWall"
_OF_QOS = """MaxTRESMinsPerJob MaxTRESRunMinsPerAccount MaxTRESRunMinsPerUser MaxTRESPerAccount MaxTRESPerJob
    MaxTRESPerNode MaxTRESPerUser MaxJobsPerAccount MaxJobsPerUser MaxJobsAccruePerAccount
    MaxJobsAccruePerUser MinPrioThresh MaxSubmitJobsPerAccount MaxSubmitJobsPerUser MaxWall MinTRESPerJob"""
_INHERITED = """MaxTRESMinsPerJob MaxTRESRunMins MaxTRESPerJob MaxTRESPerNode MaxJobs MaxJobsAccrue
    MinPrioThresh MaxSubmitJobs MaxWall"""

Records = Mapping[Subject, Settings]


def files(
    records: Records, cluster: str, tres: Collection[str], release: tuple[int, int]
) -> dict[str, bytes]:
    """By name in StateSaveLocation. `tres` are the resources that are tracked."""
    protocol = _OLD_LAYOUT if release < (24, 5) else 41 if release < (24, 11) else 42 + (release >= (25, 5))
    cache, header = _Cache(records, cluster, tres, protocol), struct.pack(">HQ", protocol << 8, 0)
    lists = {_USERS: cache.users(), _QOS: cache.qos(), _ASSOCIATIONS: cache.associations()}
    return {
        "clustername": f"{cluster}{'|1' * (release >= (24, 11))}\n".encode(),
        "last_tres": header + _message(cache.resources()),
        "assoc_mgr_state": header + b"".join(_short(kind) + _message(each) for kind, each in lists.items()),
    }


class _Cache:
    def __init__(self, records: Records, cluster: str, tres: Collection[str], protocol: int) -> None:
        self._records, self._cluster, self._old = records, cluster, protocol == _OLD_LAYOUT
        further = sorted(set(tres) - set(BUILT_IN_TRES))
        self._tres = {**_numbered(BUILT_IN_TRES), **_numbered(further, _FIRST_FURTHER_TRES)}
        self._qos = _numbered(each.name for each in records if each.kind == "qos")

    def resources(self) -> list[bytes]:
        return [
            struct.pack(">QQI", 0, 0, number) + _text(name.partition("/")[2]) + _text(name.partition("/")[0])
            for name, number in self._tres.items()
        ]

    def users(self) -> list[bytes]:
        found = []
        for user, account in self._defaults().items():
            level = self._records.get(Subject("user", user), {}).get("AdminLevel", "None")
            head = _short(_LEVELS.index(level) if level in _LEVELS else 1) + _long(_UNSET, _UNSET)
            names = _text(account) + _text("") + _long(0) + _text(user) + _text("")
            found.append(head + names + _long(_UNSET, _UNSET))
        return found

    def qos(self) -> list[bytes]:
        found = []
        for name, number in self._qos.items():
            own = self._records[Subject("qos", name)]
            typed = values.items(own.get("Flags", ""))
            flags = sum(1 << bit for bit, flag in enumerate(_QOS_FLAGS.split()) if flag in typed)
            factors = (own.get("UsageFactor") or 1, _UNLIMITED, own.get("LimitFactor") or _UNLIMITED)
            parts = (
                _text(name) + _long(number, flags, 0),
                self._limits(own, f"{_OF_GROUPS} {_OF_QOS}"),
                _text(name) + _long(_UNSET, _UNSET) + _short(0),
                _long(_UNLIMITED, int(own.get("Priority") or 0)),
                *(struct.pack(">d", float(each) * 1e6) for each in factors),
            )
            found.append(b"".join(parts))
        return found

    def associations(self) -> list[bytes]:
        """Each after the one above it, and with what it inherits, as slurmdbd sends them."""
        below: dict[Subject, list[Subject]] = {}
        root, defaults = Subject("association", ROOT, self._cluster), self._defaults()
        for each in self._own() - {root}:
            parent = each.name if each.user else self._records[each].get("Parent", ROOT)
            below.setdefault(root._replace(name=parent), []).append(each)
        found: list[bytes] = []
        ahead: list[tuple[Subject, int, str, Settings]] = [(root, 0, "/", {})]
        while ahead:
            subject, above, path, inherited = ahead.pop()
            own, number = _with_inherited(self._records.get(subject, {}), inherited), len(found) + 1
            path += f"0-{subject.user}/" if subject.user else f"{subject.name}/" * bool(above)
            parts = (
                _long(_UNSET) + _text(subject.name) + _text(self._cluster) + _text("") * (not self._old),
                _long(self._qos.get(own.get("DefaultQOS", ""), 0)) + (_short(0) if self._old else _long(0)),
                _long(1) + self._limits(own, _OF_GROUPS),
                _long(number) + _short(defaults.get(subject.user) == subject.name),
                _long(number) if self._old else _text(path),
                self._limits(own, _INHERITED),
                _text("" if subject.user or not above else own.get("Parent", ROOT)) + _long(above),
                _text(subject.partition) + _long(int(own.get("Priority") or _UNLIMITED)),
                _list(
                    [_text(str(self._qos[name])) for name in values.items(own["QOS"]) if name in self._qos]
                ),
                _long(number) * self._old + _long(_UNSET) + _text(subject.user),
            )
            found.append(b"".join(parts))
            ahead += [(each, number, path, own) for each in sorted(below.get(subject, ()), reverse=True)]
        return found

    def _own(self) -> set[Subject]:
        return {
            each for each in self._records if each.kind == "association" and each.cluster == self._cluster
        }

    def _defaults(self) -> dict[str, str]:
        """By user, the default account. That of a new user is the first."""
        own, found = self._own(), dict[str, str]()
        for each in (each for each in self._records if each.user and each in own):
            member = self._records.get(Subject("member", each.user, self._cluster), {})
            default = member.get("DefaultAccount") == each.name
            found[each.user] = each.name if default else found.get(each.user, each.name)
        return found

    def _limits(self, own: Settings, keys: str) -> bytes:
        parts = []
        for key in keys.split():
            if "TRES" in key:
                limits = fields.tres(own.get(key, "")).items()
                parts.append(_text(",".join(f"{self._tres[k]}={n}" for k, n in limits if k in self._tres)))
            elif text := own.get(key):
                parts.append(_long(int(values.minutes(text) if key.endswith("Wall") else text)))
            else:
                parts.append(_long(_UNLIMITED))
        return b"".join(parts)


def _with_inherited(own: Settings, above: Settings) -> Settings:
    found = dict(own)
    for key in (*_INHERITED.split(), "DefaultQOS", "Priority"):
        if "TRES" in key:
            limits = {**fields.tres(above.get(key, "")), **fields.tres(own.get(key, ""))}
            found[key] = ",".join(map("=".join, limits.items()))
        else:
            found[key] = own.get(key) or above.get(key, "")
    typed = values.items(own.get("QOS", ""))
    names = {name for name in typed if name[0] not in "+-"} or set(values.items(above.get("QOS", "")))
    names |= {name[1:] for name in typed if name[0] == "+"}
    return {**found, "QOS": ",".join(sorted(name for name in names if f"-{name}" not in typed))}


def _numbered(names: Iterable[str], first: int = 1) -> dict[str, int]:
    return {name: number for number, name in enumerate(names, first)}


def _short(number: int) -> bytes:
    return struct.pack(">H", number)


def _long(*numbers: int) -> bytes:
    return struct.pack(f">{len(numbers)}I", *numbers)


def _text(text: str) -> bytes:
    return _long(len(encoded := text.encode() + b"\0" * bool(text))) + encoded


def _list(entries: Sequence[bytes]) -> bytes:
    return _long(len(entries)) + b"".join(entries)


def _message(entries: Sequence[bytes]) -> bytes:
    return _list(entries) + _long(0)
