"""Starting this host's real slurmctld on candidate files, without touching the live one."""

from __future__ import annotations

import grp
import os
import posixpath
import pwd
import socket
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from types import MappingProxyType
from typing import Literal

from .._config import values
from .._config.document import Document, include_names, load_with
from .._config.folder import CONFIG_FILES, read_text
from .._config.slurm_conf import SlurmConf, interpret
from .._findings import Finding
from .._host.address import short_hostname
from .._host.auth import MUNGE
from .._host.commands import find_program
from .._host.logs import decisive_lines
from .._host.programs import access_as, check_programs, controller_programs
from . import candidate, daemon, report
from .rules import FOLDER_UNUSABLE, HOST_NOT_A_CONTROLLER, TRIAL_FAILED, TRIAL_SKIPPED
from .sandbox import SandboxError, run_isolated

Verdict = Literal["started", "failed", "skipped"]

_DEFAULT_SECONDS, _SECONDS_PER_NODE = 60, 0.005
_CLEANUP_SECONDS = 5
_READ_BY_SLURMCTLD = (
    *CONFIG_FILES,
    "acct_gather.conf",
    "burst_buffer.conf",
    "burst_buffer.lua",
    "helpers.conf",
    "job_submit.lua",
    "mpi.conf",
    "resources.yaml",
)


@dataclass(frozen=True)
class Trial:
    verdict: Verdict
    """What slurmctld did. It also starts on files with errors, such as a missing script."""
    findings: list[Finding]
    log: list[str] = field(default_factory=list)
    """The decisive lines, if it failed."""


def trial_start(
    files: Mapping[str, str],
    *,
    timeout: float | None = None,
    conf_dir: str = "/etc/slurm",
    absent: Collection[str] = (),
    expected: Collection[str] = (),
    installing: bool = False,
    renaming: bool = False,
    slurmctld: str | None = None,
) -> Trial:
    """Try `files` (texts by name, with slurm.conf) as if they had been put into `conf_dir`.

    That folder's other files count too, but for those named in `absent`. With `installing`, the caller
    is about to make the state and log folders and any key, so their absence is no fault. Nor is that of
    the programs in `expected`, which it is about to install, nor with `renaming` a state of another name.
    """
    program = find_program(slurmctld or "slurmctld")
    if not program and slurmctld:
        raise ValueError(f"{slurmctld} is not a program on this host. Correct the path of slurmctld.")
    if not program:
        return _skipped("slurmctld is not installed", "Install it, or run the trial on a controller.")
    if os.geteuid():
        return _skipped("it needs root", "Run the task with become: true.")

    files = dict(files)
    conf = read_candidate(files, conf_dir, absent)
    document = conf.document
    # slurmctld would wait a minute over these, or use up the memory that the live one needs.
    if problems := [*document.problems, *(p for p in conf.problems if p.code == "limit-exceeded")]:
        return Trial(
            "failed", [TRIAL_FAILED.finding(p.message, p.fix, file=p.file, line=p.line) for p in problems]
        )

    timeout = timeout or time_to_start(conf)
    user = document.get("SlurmUser", "root")
    programs = controller_programs(document)
    findings = [
        *_check_name(conf),
        *check_programs(programs, user, {*expected, *(posixpath.join(conf_dir, name) for name in files)}),
        *(() if installing else _check_folders(document, user)),
    ]
    name = None if renaming else _cluster_name_file(document)
    setup = replace(
        set_up(program, files, conf, conf_dir, absent, expected, installing=installing),
        state={"clustername": name} if name else {},
        deadline=time.monotonic() + timeout,
    )
    try:
        outcome, log = run_isolated(partial(daemon.start, setup), timeout + _CLEANUP_SECONDS)
    except TimeoutError:
        outcome, log = "hung", ""
    except SandboxError as error:
        skipped = _skipped(f"this host allows no sandbox ({error})", "Allow namespaces, or ignore this rule.")
        return replace(skipped, findings=[*findings, *skipped.findings])

    log = report.readable(log, files, document, conf_dir)
    if outcome == "started":
        return Trial("started", [*findings, *report.complained(log)])
    failure = report.died(log, files) if outcome == "died" else report.hung(log, timeout)
    return Trial("failed", [failure, *findings], decisive_lines(log))


def read_candidate(files: dict[str, str], conf_dir: str, absent: Collection[str]) -> SlurmConf:
    """Adds to `files` what they include from the host."""
    find = partial(_find_include, files, conf_dir, absent)
    return interpret(load_with(find, "slurm.conf", files["slurm.conf"], "slurm.conf"))


def time_to_start(conf: SlurmConf) -> int:
    return round(_DEFAULT_SECONDS + _SECONDS_PER_NODE * len(conf.nodes))


def set_up(
    program: str,
    files: Mapping[str, str],
    conf: SlurmConf,
    conf_dir: str,
    absent: Collection[str],
    expected: Collection[str],
    instead: Mapping[str, str | None] = MappingProxyType({}),
    kept: Collection[str] = (),
    *,
    installing: bool,
) -> daemon.Setup:
    """All that a sandbox needs to start on these files, but for its state and its deadline."""
    document = conf.document
    user, users = document.get("SlurmUser", "root"), list(_accounts(document))
    owner = next((entry for entry in users if user in (entry.pw_name, str(entry.pw_uid))), None)
    links = {p.name: str(p) for p in Path(conf_dir).absolute().glob("*") if p.name not in absent}
    return daemon.Setup(
        slurmctld=program,
        munged=find_program(MUNGE.program),
        hostname=primary_name(conf),
        uid=owner.pw_uid if owner else 0,
        gid=owner.pw_gid if owner else 0,
        files=candidate.isolate(files, document, controller_programs(document), expected, instead, kept),
        links=links,
        state={},
        users=list(map(passwd_line, users)),
        groups=list(_groups(conf)),
        make_slurm_key=installing and not {"slurm.key", "slurm.jwks"} & {*links, *files},
        deadline=0,
    )


def passwd_line(entry: pwd.struct_passwd) -> str:
    return f"{entry.pw_name}:x:{entry.pw_uid}:{entry.pw_gid}::/:/bin/false\n"


def whole_folder(files: Mapping[str, str], path: str | None) -> tuple[dict[str, str], set[str]]:
    """If `path` is a folder it is the whole candidate: add its remaining files, and name those it lacks."""
    files = dict(files)
    if not path or not os.path.isdir(path):
        return files, set()
    for name in _READ_BY_SLURMCTLD:
        if name not in files and os.path.isfile(os.path.join(path, name)):
            files[name] = read_text(os.path.join(path, name))
    return files, set(_READ_BY_SLURMCTLD) - set(files)


def _skipped(reason: str, fix: str) -> Trial:
    message = f"The trial start was skipped, because {reason}."
    return Trial("skipped", [TRIAL_SKIPPED.finding(message, fix, host=short_hostname())])


def _find_include(
    files: dict[str, str], conf_dir: str, absent: Collection[str], path: str
) -> tuple[str, str] | None:
    """An Include that only the host has joins `files`, since it may set a path that the trial must change."""
    names = include_names(path)
    for name in names:
        if name in files and (name != "slurm.conf" or name == path):
            return name, files[name]
    on_host = posixpath.join(conf_dir, names[0])
    if posixpath.relpath(on_host, conf_dir) not in absent:
        with suppress(OSError):
            files[names[0]] = read_text(on_host)
            return names[0], files[names[0]]
    return None


def primary_name(conf: SlurmConf) -> str:
    """A backup would only wait for the primary, and never read the nodes and partitions."""
    name = conf.controllers[0].name.partition(",")[0] if conf.controllers else ""
    return name if name != "localhost" and 0 < len(name.encode()) <= 64 else short_hostname()


def _check_name(conf: SlurmConf) -> Iterator[Finding]:
    names = [name for controller in conf.controllers for name in controller.name.split(",")]
    if names and {short_hostname(), socket.gethostname(), "localhost"}.isdisjoint(names):
        pair = conf.controllers[0].pair
        yield HOST_NOT_A_CONTROLLER.finding(
            f"This host is named {short_hostname()}, not {' or '.join(names)}, so slurmctld would exit here.",
            f"Write SlurmctldHost={short_hostname()}, or rename the host.",
            file=pair.file,
            line=pair.line,
        )


def _check_folders(document: Document, user: str) -> Iterator[Finding]:
    state, log = document.pair("StateSaveLocation"), document.pair("SlurmctldLogFile")
    folder = state.value if state else "/var/spool"
    with access_as(user):
        usable = os.path.isdir(folder) and os.access(folder, os.R_OK | os.W_OK | os.X_OK)
        creatable = os.access(os.path.dirname(folder.rstrip("/")), os.W_OK | os.X_OK)
    exists = os.path.exists(folder)
    if not usable and (exists or not creatable):
        trouble = f"is not a folder that {user} may write to" if exists else "does not exist"
        yield FOLDER_UNUSABLE.finding(
            f"The state folder {folder} {trouble}, so slurmctld would exit.",
            f"Set StateSaveLocation to a folder of its own, made with: install -d -o {user} -m 0700 FOLDER",
            file=state.file if state else "slurm.conf",
            line=state.line if state else None,
            severity=None if exists else "warning",
        )
    if log and log.value.startswith("/") and not os.path.isdir(os.path.dirname(log.value)):
        yield FOLDER_UNUSABLE.finding(
            f"The folder of {log.value} does not exist, so slurmctld could not open its log.",
            f"Make it, owned by {user}.",
            file=log.file,
            line=log.line,
            severity="warning",
        )


def _cluster_name_file(document: Document) -> bytes | None:
    try:
        return Path(document.get("StateSaveLocation", "/var/spool"), "clustername").read_bytes()
    except OSError:
        return None


def _accounts(document: Document) -> Iterator[pwd.struct_passwd]:
    for name in {document.get("SlurmUser", "root"), document.get("SlurmdUser", "root")}:
        with suppress(KeyError, ValueError, OverflowError):
            yield pwd.getpwuid(int(name)) if name.isdigit() else pwd.getpwnam(name)


def _groups(conf: SlurmConf) -> Iterator[str]:
    for name in {name for line in conf.partition_lines for name in values.items(line.get("AllowGroups"))}:
        with suppress(KeyError):
            yield f"{name}:x:{grp.getgrnam(name).gr_gid}:\n"
