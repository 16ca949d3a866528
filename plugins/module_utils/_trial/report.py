"""What a trial's log means for the real start."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from functools import partial

from .._config import keys
from .._config.document import Document
from .._findings import Finding
from .._host.logs import complaints, decisive_lines, messages
from .._rules.secrets import excerpt
from .candidate import CONF_DIR, STATE_DIR, staged_path
from .rules import TRIAL_COMPLAINED, TRIAL_FAILED, TRIAL_TIMED_OUT

_MOST_COMPLAINTS = 10
_PLACE = re.compile(r"(?:file|in) (\S+?)[ ,:]+line (\d+)")
_ECHO = re.compile(r'(Parse error in file (\S+) line (\d+)): ".*"')
# Caused by having no network, no database and no state, or by the trial's end, and not by the files.
_FROM_SANDBOX = re.compile(
    r"Network is unreachable|Connection refused|_shutdown_bu_thread|High latency|"
    r"AccountingStorageEnforce set for|gathered, but not stored|for it not to be stored|"
    r"only be used with SlurmDBD|"
    r"not running a supported accounting_storage|state file|_state\b.*No such file|lock_slurmctld|"
    r"slurmscriptd|_slurmctld_listener_thread"
)
_ADVICE = (
    (
        r"plugin name for|cannot (?:find|create) \S+ (?:plugin|context)",
        "Install that plugin, or correct its name.",
    ),
    (r"Invalid user for", "Create that account on this host, or correct its name."),
    (
        r"CLUSTER (?:NAME|ID) MISMATCH",
        "Keep the ClusterName under which the state in StateSaveLocation was saved.",
    ),
    (r"\.lua", "Put a Lua script that loads beside slurm.conf, or remove the plugin that needs it."),
    (r"stat\w* file", "Supply that file, or remove the setting that needs it."),
    (r"(?i)munge", "Install munge on this host."),
)


def readable(log: str, files: Mapping[str, str], document: Document, conf_dir: str) -> str:
    """The log with the user's own file names, and without secrets or what the sandbox caused."""
    for name in sorted(files, key=len, reverse=True):
        log = log.replace(staged_path(name), name)
    log = log.replace(CONF_DIR, conf_dir).replace(STATE_DIR, document.get("StateSaveLocation", "/var/spool"))
    kept = (line for line in messages(log) if line.startswith("fatal") or not _FROM_SANDBOX.search(line))
    log = _ECHO.sub(partial(_safe_echo, files), "\n".join(kept))
    for name, pairs in document.settings.items():
        if (key := keys.lookup("slurm.conf", keys.GLOBAL, name)) and key.secret:
            for pair in filter(lambda pair: pair.value, pairs):
                log = re.sub(rf"(?<!\w){re.escape(pair.value)}(?!\w)", "***", log)
    return log


def _safe_echo(files: Mapping[str, str], match: re.Match[str]) -> str:
    """Slurm repeats the rest of a line that it can't read, which may be part of a password."""
    shown = excerpt(files.get(match[2], "").split("\n"), int(match[3]), holds_password=False)
    return f'{match[1]}: "{shown}"' if shown else match[1]


def died(log: str, names: Collection[str]) -> Finding:
    lines = decisive_lines(log)
    text = "\n".join(lines)
    fix = next(
        (fix for cause, fix in _ADVICE if re.search(cause, text)), "Correct what the first error names."
    )
    place = next((match for match in _PLACE.finditer(text) if match[1] in names), None)
    return TRIAL_FAILED.finding(
        f"slurmctld did not start on these files. {_quote(lines)}",
        fix,
        file=place[1] if place else "slurm.conf",
        line=int(place[2]) if place else None,
    )


def hung(log: str, seconds: float) -> Finding:
    return TRIAL_TIMED_OUT.finding(
        f"slurmctld had not finished starting after {seconds:g} s. {_quote(decisive_lines(log))}",
        "Look for what it waits on, or allow more time.",
        file="slurm.conf",
    )


def complained(log: str) -> list[Finding]:
    lines = complaints(log)
    if not lines:
        return []
    more = f" ({len(lines) - _MOST_COMPLAINTS} more)" if len(lines) > _MOST_COMPLAINTS else ""
    shown = [line[:400] for line in lines[:_MOST_COMPLAINTS]]
    return [
        TRIAL_COMPLAINED.finding(
            f"slurmctld started, but not quietly. {_quote(shown)}{more}",
            "Correct what it names; Slurm is ignoring or overriding it.",
            file="slurm.conf",
        )
    ]


def _quote(lines: Sequence[str]) -> str:
    return f"It logged: {' | '.join(lines).rstrip('.')}." if lines else "It logged nothing."
