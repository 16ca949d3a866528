"""Picking, from a Slurm or munge daemon's log or journal, the lines that say why it failed."""

from __future__ import annotations

import os
import re
from contextlib import suppress

_LIMIT = 8
_LONGEST_LINE = 400
_FALLBACK = 5

_PREFIXES = re.compile(
    r"""
    (?: \[\d{4}-\d\d-\d\dT[^\]]*\]                                 # Slurm's log file
      | \d{4}-\d\d-\d\d\ [\d:]{8}\ [+-]\d{4}                       # munged's log file
      | (?:[A-Z][a-z]{2}\ [\ \d]\d|\d{4}-\d\d-\d\dT)\ ?[\d:.+-]+\ \S+\ [^\s:]+:   # journal and syslog
      | (?:slurmctld|slurmd|slurmdbd|slurmstepd|sackd|munged)(?:-\S+)?:         # standard error
    )\s*
    """,
    re.VERBOSE,
)
_START = re.compile(
    r"(?:slurmctld|slurmd|slurmdbd) version \S+ started|Starting (?:\S+\.service|Slurm|MUNGE)", re.IGNORECASE
)
_FAULT = re.compile(r"(?:fatal|error)\b\s*:", re.IGNORECASE)
_FATAL = re.compile(r"fatal\b", re.IGNORECASE)
_SYSTEMD_FAULT = re.compile(
    r"Failed (?:at step|to (?:execute|locate|determine))|code=(?:killed|dumped)|timed out|"
    r"unmet condition|Condition check resulted|OOM killer|Dependency failed|repeated too quickly"
)
# Logged as errors by daemons that go on to run well.
_HARMLESS = re.compile(
    r"Could not open \w+(?: \w+)? state file|NOTE: Trying backup state|No \w+(?: \w+)? state file|"
    r"(?:Information|Reservations|Triggers|Jobs) may be lost|Configured MailProg is invalid|"
    r"chdir\(|can not load PMIx library|Couldn't load specified plugin name for mpi/pmix|"
    r"MPI: Cannot create context for mpi/pmix|Couldn't find the specified plugin name for mpi/pmix|"
    r"Node configuration differs from hardware|Unable to open pidfile|"
    r"from plugstack.conf will be skipped|failed in file \S*plugstack.conf",
    re.IGNORECASE,
)


def tail(path: str, most: int, since: int = 0) -> str:
    """Read the last bytes of a log, but none before the offset `since` unless it has been rotated."""
    with suppress(OSError), open(path, "rb") as log:
        size = os.path.getsize(path)
        log.seek(max(since if since <= size else 0, size - most))
        return log.read().decode(errors="replace")
    return ""


def messages(text: str) -> list[str]:
    """The lines without time stamps and program names."""
    found = []
    for line in text.splitlines():
        line = line.strip()
        while prefix := _PREFIXES.match(line):
            line = line[prefix.end() :]
        if line and not line.startswith("-- "):
            found.append(line)
    return found


def complaints(text: str) -> list[str]:
    """Each distinct error and fatal error, in order, but for those that healthy daemons log too."""
    return _faults(messages(text))


def decisive_lines(text: str) -> list[str]:
    """A few lines that explain the latest failure: the first errors, which are causes, and the last ones."""
    lines = _latest_attempt(messages(text))
    faults = _faults(lines) or list(dict.fromkeys(filter(_SYSTEMD_FAULT.search, lines)))
    if len(faults) > _LIMIT:
        faults = faults[: _LIMIT // 2] + faults[-_LIMIT // 2 :]
    return [
        line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]}..."
        for line in faults or [line for line in lines if not _HARMLESS.search(line)][-_FALLBACK:]
    ]


def _faults(lines: list[str]) -> list[str]:
    faults = (line for line in lines if _FAULT.match(line))
    return list(dict.fromkeys(line for line in faults if _FATAL.match(line) or not _HARMLESS.search(line)))


def _latest_attempt(lines: list[str]) -> list[str]:
    """Drop earlier runs. Slurm announces itself only after reading its configuration, so errors
    that come just before the announcement belong to the run too."""
    fatal = [index for index, line in enumerate(lines) if _FATAL.match(line)]
    start = max((index for index, line in enumerate(lines) if _START.match(line)), default=0)
    announced = bool(start) and not lines[start].startswith("Starting")
    while announced and start and _FAULT.match(lines[start - 1]) and not _FATAL.match(lines[start - 1]):
        start -= 1
    # A daemon that dies over its configuration never announces itself: the fatal error before ends a run.
    if len(fatal) > 1 and fatal[-2] >= start and lines[fatal[-2]] != lines[fatal[-1]]:
        start = fatal[-2] + 1
    return lines[start:]
