"""Passwords in the configuration folder: the tightest mode that Slurm allows, or a refusal."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Mapping

from ...module_utils._config import keys, values
from ...module_utils._config.keys import Key
from ...module_utils._config.slurm_conf import SlurmConf
from ...module_utils._findings import Finding, Rule
from ...module_utils._store.files import DATABASE_CONF, HOOKS, SERVED, File

SECRET_READABLE = Rule(
    "secret-readable",
    "error",
    "A password would be in a file that every user must be able to read.",
    "Commands and jobs read slurm.conf, task prologs and the like as the user, and slurmd stores what it "
    "fetches from the controller for all to read. A file that only daemons read is closed to others instead.",
)

_WORD = r"(?:(?<!by)pass(?:wd|word|phrase)?|secret|token|(?:api|access|secret)[_.-]?key)"
_ASSIGNED = re.compile(rf"{_WORD}[\"']?[ \t]*[=:][ \t]*[\"']?[^\s$\"']", re.IGNORECASE)
_IN_URL = re.compile(r"://[^/:@\s]*:[^/\s]*@")
_IN_COMMAND = re.compile(
    r"\b(?:mysql|mariadb)\b.{0,300}? -p[\"']?\w|\bcurl\b.{0,300}? (?:-u|--user) *[\"']?[\w.@-]+:\w"
    r"|\bBearer +[\w.-]{16}|hooks\.slack\.com/services/\w"
)
_COUNTS = re.compile(r"Licenses|Gres|TRES|Feature")
_SOCKET = re.compile(r"(socket=)?/.*")
# Narrower than _ASSIGNED, for where a mistake would refuse a run or close a file that users need.
_SURELY_ASSIGNED = re.compile(
    r"(?:(?<=[A-Za-z])(?<!By)Pass|(?i:influxdbpass|passw(?:or)?d|passphrase|secret|(?:api|access)_?(?:key|token)))"
    r"[\"']?[ \t]*=[ \t]*[\"']?[^\s$\"'`/=][^\s(]*(?:\s|$)"
)
_COMMENT = re.compile(r"^[ \t]*(?:#|--).*", re.MULTILINE)
_FOR_USERS = re.compile(
    r"(slurm|cgroup|gres|helpers|job_container|mpi|oci|plugstack|topology)\.(conf|yaml)|namespace\.yaml"
    rf"|plugstack\.conf\.d/.*|(cli_filter|scrun)\.lua|{HOOKS}/task_.*"
)
_RUN_BY_USERS = ("SrunProlog", "SrunEpilog", "TaskProlog", "TaskEpilog", "PlugStackConfig")
_RUN_BY_SLURMD = re.compile(rf"{HOOKS}/(pro|epi)log\.d/.*")
_FOR_DAEMONS = re.compile(r"acct_gather\.conf|burst_buffer\.conf|(burst_buffer|job_submit|jobcomp)\.lua")


def holds_secret(text: str) -> bool:
    return bool(_ASSIGNED.search(text) or _IN_URL.search(text) or _IN_COMMAND.search(text))


def is_secret(key: Key | None, name: str, text: str) -> bool:
    if name == "AccountingStoragePass" and _SOCKET.fullmatch(text):
        return False  # With slurmdbd this names the socket of a second munged.
    if key and _COUNTS.search(name):
        return False  # Such as Licenses=solver_token:20.
    return bool(key and key.secret) or holds_secret(f"{name}={text}")


def _surely_holds_secret(text: str) -> bool:
    text = _COMMENT.sub("", text)
    return bool(_SURELY_ASSIGNED.search(text) or _IN_URL.search(text) or _IN_COMMAND.search(text))


def as_files(config: Mapping[str, str], settings: Mapping[str, str]) -> dict[str, File]:
    """The folder's files with their modes and owners. `settings` are the global ones of slurm.conf."""
    files = {}
    for name, text in config.items():
        mode, owner = 0o755 if text.startswith("#!") else 0o644, "root"
        if name != "slurm.conf" and not _FOR_USERS.fullmatch(name):
            by_slurmd = _RUN_BY_SLURMD.fullmatch(name)
            known = by_slurmd or _FOR_DAEMONS.fullmatch(name) or _is_named(name, *settings.values())
            secret = (known and holds_secret(text)) or _surely_holds_secret(text)
            if secret and not _users_read(name, config, settings):
                # slurmctld runs as SlurmUser, and slurmd can read that account's files too.
                mode, owner = mode & 0o700, settings.get("SlurmdUser" if by_slurmd else "SlurmUser") or "root"
        files[name] = File(text.encode(), mode, owner)
    return files


def settings_of(conf: SlurmConf) -> dict[str, str]:
    return {key: "\n".join(each) for key, each in conf.settings.items()}


def _is_named(name: str, *texts: str) -> bool:
    pattern = re.compile(rf"(?<![\w.-]){re.escape(posixpath.basename(name))}(?![\w.-])")
    return any(map(pattern.search, texts))


def _users_read(name: str, config: Mapping[str, str], settings: Mapping[str, str]) -> bool:
    if _FOR_USERS.fullmatch(name):
        return True
    if _RUN_BY_SLURMD.fullmatch(name):
        return False
    daemons = ("root", settings.get("SlurmUser"))
    if name == "acct_gather.conf" and (settings.get("SlurmdUser") or "root") not in daemons:
        return True  # No single owner would serve both daemons.
    programs = [settings.get(key, "") for key in _RUN_BY_USERS]
    theirs = (
        text
        for other, text in config.items()
        if other not in (name, "slurm.conf") and (_FOR_USERS.fullmatch(other) or _is_named(other, *programs))
    )
    return _is_named(name, *programs, *theirs)


def check_secrets(
    config: Mapping[str, str], settings: Mapping[str, str], *, boot_script: bool = False
) -> Iterator[Finding]:
    """`boot_script` tells that the prologs and epilogs go into cloud machines' user data."""
    otherwise = f"If all users may know it, add {SECRET_READABLE.name} to slurm_ignore_rules."
    for name, value in settings.items():
        if is_secret(keys.lookup("slurm.conf", keys.GLOBAL, name), name, value):
            fix = {
                "AccountingStoragePass": "It names munge's socket; the database's password belongs in "
                "slurm_database_password.",
                "JobCompPass": "Use JobCompPassScript (from Slurm 25.11), or a login that needs no password.",
            }.get(name, "Let the server admit the controller without it.")
            message = f"slurm_conf.{name} holds a password, and every user must be able to read slurm.conf."
            yield SECRET_READABLE.finding(message, f"{fix} {otherwise}")
    serves = "enable_configless" in values.options(settings.get("SlurmctldParameters", ""))
    bare = [each for key in ("Prolog", "Epilog") for each in settings.get(key, "").split("\n")]
    repeating = [SERVED] * boot_script  # It holds only scripts that are named themselves.
    for name, text in config.items():
        if name in ("slurm.conf", DATABASE_CONF, *repeating) or not _surely_holds_secret(text):
            continue
        fix = "Keep the password in a file that you install yourself, closed to others."
        if _users_read(name, config, settings):
            why = "every user must be able to read it"
        elif serves and name in ("acct_gather.conf", *bare):
            why = "nodes that fetch it from the controller store it for every user to read"
            fix = "Do without the password, or without configless, cloud and dynamic nodes."
        elif boot_script and name.startswith(f"{HOOKS}/"):
            why = "every user can read the boot script that carries it to cloud and dynamic nodes"
        else:
            continue
        yield SECRET_READABLE.finding(f"{name} holds a password, and {why}.", f"{fix} {otherwise}")
