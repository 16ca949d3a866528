"""Submitting a site's own test jobs to a sandbox that has its policy, and seeing whether each one starts.

The sandbox's nodes are powered-down cloud nodes. So slurmctld really allocates them, and no slurmd is needed.
"""

from __future__ import annotations

import grp
import os
import pwd
import re
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Literal, NamedTuple

from .._accounting import cache
from .._canary.process import last_words, run_as
from .._canary.submission import client_environment, is_filtered, lua_error
from .._config import values
from .._config.amounts import parse_mib
from .._config.slurm_conf import SlurmConf
from .._host.commands import find_program
from .._host.shell import HostError, attempt, wait_for
from .._slurm.live import Client
from .._trial import daemon
from .._trial.candidate import CONF_DIR, HARMLESS_PROGRAM
from .stage import People, Stage

_OF_POLICY = (
    "AccountingStorageType",
    "AllowAccounts",
    "CliFilterPlugins",
    "DenyAccounts",
    "JobSubmitPlugins",
)
_WAKING = {
    **dict.fromkeys(("AllocNodes", "SuspendExcNodes", "SuspendExcParts", "ResumeFailProgram")),
    **dict.fromkeys(("SuspendProgram", "ResumeProgram"), HARMLESS_PROGRAM),
    **dict.fromkeys(("SuspendTime", "ResumeTimeout"), "60000"),
}
_AT_ONCE = {"batch_sched_delay": "0", "sched_min_interval": "0", "sched_interval": "1", "bf_interval": "1"}
_USUAL_STATE = re.compile(r'(?i)(?<!\S)State\s*=\s*"?(UNKNOWN|IDLE)"?(?!\S)')
_REFUSAL = re.compile(r"submission failed: |Invalid (generic resource|Trackable RESource)")
_NO_ANSWER = re.compile(r"Unable to contact|timed out|[Aa]uthenticat")
_FIELDS = (
    "State",
    "Reason",
    "Partition",
    "TimeLimit",
    "tres-alloc",
    "QOS",
    "Account",
    "NumNodes",
    "ArrayJobID",
)
_STARTED = ("CONFIGURING", "RUNNING")
_SCHEDULER_SECONDS, _PATIENCE = 2.5, 120
"""A reason for waiting counts only after the first, within which the scheduler has run twice."""


class Submission(NamedTuple):
    user: str
    options: Sequence[str]


class Fate(NamedTuple):
    kind: Literal["starts", "refused", "waits", "unjudged"]
    said: str = ""
    got: Mapping[str, str] = {}
    """Of a job that starts: its `partition`, `time_limit`, `qos`, `account` and `memory` on a node in MiB."""


@dataclass(frozen=True)
class Candidate:
    files: Mapping[str, str]
    absent: Sequence[str]
    coming: Sequence[str]
    release: tuple[int, int]
    records: cache.Records = field(default_factory=dict)
    """The accounting database's, as they will be."""


def fates(candidate: Candidate, conf_dir: str, submissions: Sequence[Submission]) -> list[Fate]:
    """Raises Unavailable."""
    files = {name: _USUAL_STATE.sub("State=CLOUD", text) for name, text in candidate.files.items()}
    files.update({name: text for name, text in candidate.files.items() if name.endswith(".lua")})
    files["slurm.conf"] = f"NodeName=DEFAULT State=CLOUD\n{files['slurm.conf']}"
    stage, users = Stage(files, conf_dir, candidate.absent, candidate.coming), {}
    for name in {each.user for each in submissions}:
        with suppress(KeyError):
            users[name] = pwd.getpwnam(name)
    stage.people, conf = _people(users, stage.conf), stage.conf
    enforced = ",".join(conf.options("AccountingStorageEnforce"))
    enforced = enforced.replace("all", "safe,qos").replace("wckeys", "associations")
    scheduling = {**values.options(conf.get("SchedulerParameters")), **_AT_ONCE}
    instead = {
        **_WAKING,
        "AccountingStorageEnforce": enforced or None,
        "SchedulerParameters": ",".join(
            f"{key}={value}".rstrip("=") for key, value in scheduling.items() if not key.startswith("defer")
        ),
    }
    tracked = {*conf.options("AccountingStorageTRES"), "gres/gpumem", "gres/gpuutil"}
    state = cache.files(candidate.records, conf.get("ClusterName").lower(), tracked, candidate.release)
    found: list[Fate] = stage.ask(
        partial(_submit_all, submissions, users), state if stage.has_database else {}, instead, _OF_POLICY
    )
    return found


def _people(users: Mapping[str, pwd.struct_passwd], conf: SlurmConf) -> People:
    """With all the users' own groups, by which a job_submit.lua may go."""
    allowed = {name for line in conf.partition_lines for name in values.items(line.get("AllowGroups"))}
    people, members = People.named(users, allowed - {"ALL"}), dict[tuple[str, int], list[str]]()
    for name, entry in users.items():
        for gid in set(os.getgrouplist(name, entry.pw_gid)):
            with suppress(KeyError):
                members.setdefault((grp.getgrgid(gid).gr_name, gid), []).append(name)
    own = (f"{group}:x:{gid}:{','.join(names)}\n" for (group, gid), names in members.items())
    return People(people.users, [*people.groups, *own])


def _submit_all(
    submissions: Sequence[Submission], users: Mapping[str, pwd.struct_passwd], client: Client
) -> list[Fate]:
    tempfile.tempdir, found = "/run", []
    for user, options in submissions:
        logged = len(daemon.log())
        fate = _fate(users[user], options, client) if user in users else None
        if thrown := lua_error(daemon.log()[logged:]).removeprefix(f"{CONF_DIR}/"):
            fate = Fate("unjudged", f"job_submit.lua has failed, and Slurm then takes any job: {thrown}")
        found.append(fate or Fate("unjudged", f"the controller knows no user {user}"))
        _empty_queue(client)
    return found


def _fate(user: pwd.struct_passwd, options: Sequence[str], client: Client) -> Fate:
    env = {**client_environment(), **client.env, "HOME": user.pw_dir, "USER": user.pw_name}
    done = run_as(user, [find_program("sbatch") or "sbatch", "--wrap=true", *options], env, _PATIENCE)
    if done.status:
        lines = (re.sub(r"^sbatch: (error: )?", "", line) for line in done.stderr.splitlines())
        said = " | ".join(line.removeprefix("Batch job submission failed: ") for line in lines if line)[:1000]
        if "not permitted with --wrap" in done.stderr:
            return Fate("unjudged", "it names a script, and only options can be tried")
        if _NO_ANSWER.search(done.stderr) or not (_REFUSAL.search(done.stderr) or is_filtered(done)):
            return Fate("unjudged", f"sbatch {last_words(done)}")
        return Fate("refused", said)
    began, rows = time.monotonic(), list[dict[str, str]]()

    def decided() -> bool:
        rows[:] = sorted(client.queue(_FIELDS), key=lambda row: row["State"] not in _STARTED)
        if later := [row["ArrayJobID"] for row in rows if row["Reason"] == "BeginTime"]:
            client.answers("update", f"JobId={later[0]}", "StartTime=now")
            return False
        waits = time.monotonic() - began > _SCHEDULER_SECONDS
        return not rows or rows[0]["State"] in _STARTED or (waits and rows[0]["Reason"] != "None")

    if not wait_for(decided, _PATIENCE, longest_pause=0.1) or not rows:
        return Fate("unjudged", "the scheduler has not looked at the job" if rows else "sbatch queues no job")
    return (
        Fate("starts", got=_got(rows[0]))
        if rows[0]["State"] in _STARTED
        else Fate("waits", rows[0]["Reason"])
    )


def _got(row: Mapping[str, str]) -> dict[str, str]:
    memory = parse_mib(values.options(row["tres-alloc"]).get("mem", "0"))
    return {
        "partition": row["Partition"],
        "time_limit": row["TimeLimit"],
        "memory": str(memory // max(values.leading_integer(row["NumNodes"]), 1)),
        "qos": row["QOS"],
        "account": row["Account"],
    }


def _empty_queue(client: Client) -> None:
    def empty() -> bool:
        if jobs := {row["ArrayJobID"] for row in client.queue(("ArrayJobID",))}:
            attempt(["scancel", *jobs], env=client.env)
        return not jobs

    if not wait_for(empty, _PATIENCE):
        raise HostError("a job in the sandbox does not end")
