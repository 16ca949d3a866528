"""Users and groups as the host's name service gives them, be it from files, LDAP or elsewhere."""

from __future__ import annotations

import grp
import pwd
import re
import threading
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from .._config.keys import closest

_LOCAL_SOURCES = {"files", "systemd", "compat", "altfiles", "mymachines"}
_MOST_GUESSES = 20


@dataclass
class Directory:
    members: dict[str, list[str]] = field(default_factory=dict)
    """Of each group that was found, with those whose primary group it is."""
    unknown: dict[str, str] = field(default_factory=dict)
    """The users that were not found, each with the likeliest name that was meant, if any."""
    trouble: str = ""
    """Why a user who was not found may exist all the same."""


def look_up(groups: Collection[str], users: Collection[str], seconds: float) -> Directory:
    """The C library cannot tell a missing name from a source that is down, and may wait for one for ever."""
    answers = [Directory(trouble=f"it has not answered in {seconds:g} s")]
    worker = threading.Thread(target=_ask, args=(groups, users, answers), daemon=True)
    worker.start()
    worker.join(seconds)
    return answers[-1]


def _ask(groups: Collection[str], users: Collection[str], answers: list[Directory]) -> None:
    """Adds ever fuller answers. Listing all users comes last, since a large directory is slow at it."""
    found = {}
    for name in groups:
        with suppress(KeyError):
            found[name] = grp.getgrnam(name)
    listed = (name for group in found.values() for name in group.gr_mem)
    # Slurm keeps names in lower case, and some directories take them in any.
    asked = {*users, *(each for name in listed for each in (name, name.lower()))}
    local = {name: int(gid) for name, gid in re.findall(r"(?m)^([^:+\n]+):[^:]*:\d+:(\d+):", _read("passwd"))}
    primary = dict(local)
    for name in asked - local.keys():
        with suppress(KeyError, ValueError):
            primary[name] = pwd.getpwnam(name).pw_gid

    def answer() -> Directory:
        by_gid: dict[int, list[str]] = {}
        for name, gid in primary.items():
            by_gid.setdefault(gid, []).append(name)
        members = {name: sorted({*each.gr_mem, *by_gid.get(each.gr_gid, ())}) for name, each in found.items()}
        silent = _remote_sources() if primary.keys() == local.keys() else []
        trouble = f"{' and '.join(silent)} has answered with no user" if silent else ""
        return Directory(members, dict.fromkeys(sorted(asked - primary.keys()), ""), trouble)

    answers.append(answer())
    if found or answers[-1].unknown:
        primary.update({each.pw_name: each.pw_gid for each in pwd.getpwall()})
        full = answer()
        doubtful = [name for name in users if name in full.unknown][:_MOST_GUESSES]
        guesses = {name: closest(name, primary) or "" for name in doubtful}
        answers.append(replace(full, unknown={**full.unknown, **guesses}))


def _remote_sources() -> list[str]:
    line = re.search(r"(?m)^\s*passwd:([^#\n]*)", _read("nsswitch.conf"))
    return [
        each
        for each in re.sub(r"\[.*?\]", " ", line[1] if line else "").split()
        if each not in _LOCAL_SOURCES
    ]


def _read(name: str) -> str:
    with suppress(OSError):
        return Path("/etc", name).read_text(encoding="utf-8", errors="replace")
    return ""
