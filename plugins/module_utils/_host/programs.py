"""Whether the programs that slurm.conf names can be run on this host, by the account that runs them."""

from __future__ import annotations

import glob
import os
import pwd
import stat
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from .._config.document import Document
from .._config.syntax import Pair
from .._findings import Finding, Rule

PROGRAM_UNUSABLE = Rule(
    "program-unusable",
    "error",
    "A program that slurm.conf names is missing from the host that runs it, or may not be run there.",
    "The daemon often starts all the same. A failing Prolog or Epilog then drains the node at its first "
    "job, an unusable ResumeProgram or SuspendProgram switches power saving off, and other programs are "
    "silently skipped. Slurm also refuses power saving programs that others than their owner may write to.",
)

POWER_KEYS = ("ResumeProgram", "ResumeFailProgram", "SuspendProgram")
_CONTROLLER_KEYS = (
    *POWER_KEYS,
    "PrologSlurmctld",
    "EpilogSlurmctld",
    "ResvProlog",
    "ResvEpilog",
    "SlurmctldPrimaryOnProg",
    "SlurmctldPrimaryOffProg",
    "MailProg",
)
_NODE_KEYS = ("Prolog", "Epilog", "TaskProlog", "TaskEpilog", "HealthCheckProgram", "UnkillableStepProgram")
_PATTERN_KEYS = ("Prolog", "Epilog")
_SEVERAL_LINES = ("Prolog", "Epilog", "PrologSlurmctld", "EpilogSlurmctld")


def controller_programs(document: Document) -> list[Pair]:
    """The pairs that name a program for slurmctld, with the key in Slurm's spelling."""
    script = ("JobCompLoc",) if document.get("JobCompType").endswith("script") else ()
    actions = {record.name: record for record in document.of_kind("PowerAction")}
    found = [pair for pair in _pairs(document, (*_CONTROLLER_KEYS, *script)) if pair.value not in actions]
    for record in actions.values():
        pair = record.pairs.get("Program")
        if pair and pair.value.split() and record.get("Location").lower() != "slurmd":
            found.append(pair._replace(key="Program", value=pair.value.split()[0]))
    return found


def node_programs(document: Document) -> list[Pair]:
    """Likewise for slurmd. A bare file name is left out: it lies beside slurm.conf, or is served with it."""
    return [pair for pair in _pairs(document, _NODE_KEYS) if pair.value.startswith("/")]


def check_programs(pairs: list[Pair], user: str, expected: Collection[str] = ()) -> list[Finding]:
    """`expected` are paths that are about to be installed."""
    with access_as(user):
        troubles = [(pair, _trouble(pair, user)) for pair in pairs if pair.value not in expected]
    return [
        PROGRAM_UNUSABLE.finding(
            f"{pair.key}={pair.value} {trouble}.",
            f"Install it there with mode 0755, or correct {pair.key}.",
            file=pair.file,
            line=pair.line,
            severity="warning" if pair.key == "MailProg" or "*" in pair.value else None,
        )
        for pair, trouble in troubles
        if trouble
    ]


@contextmanager
def access_as(user: str) -> Iterator[None]:
    """Let os.access answer for that account, which it does by the real IDs. Only root can ask for others."""
    try:
        entry = pwd.getpwnam(user)
    except KeyError:
        entry = None
    if not entry or os.geteuid():
        yield
        return
    uid, gid, groups = os.getuid(), os.getgid(), os.getgroups()
    try:
        os.setgroups(os.getgrouplist(user, entry.pw_gid))
        os.setresgid(entry.pw_gid, -1, -1)
        os.setresuid(entry.pw_uid, -1, -1)
    except OSError:
        pass  # A user namespace may not map the account; root's answer is the next best.
    try:
        yield
    finally:
        os.setresuid(uid, -1, -1)
        os.setresgid(gid, -1, -1)
        if os.getgroups() != groups:
            os.setgroups(groups)


def _pairs(document: Document, keys: Collection[str]) -> Iterator[Pair]:
    for key in keys:
        pairs = document.settings.get(key, [])
        yield from (p._replace(key=key) for p in (pairs if key in _SEVERAL_LINES else pairs[-1:]) if p.value)


def _trouble(pair: Pair, user: str) -> str | None:
    if not pair.value.startswith("/"):
        return "is not an absolute path"
    paths = glob.glob(pair.value) if pair.key in _PATTERN_KEYS else [pair.value]
    for path in paths or [pair.value]:
        named = "" if path == pair.value else f"matches {path}, which "
        if not os.path.exists(path):
            return f"{named}does not exist on this host"
        if not os.path.isfile(path) or not os.access(path, os.X_OK):
            return f"{named}is not a program that {user} may run"
        if pair.key in POWER_KEYS and os.stat(path).st_mode & (stat.S_IWGRP | stat.S_IWOTH):
            return "is writable by its group or by others, so Slurm would refuse it"
    return None
