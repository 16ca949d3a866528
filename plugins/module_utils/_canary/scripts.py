"""Running a node's scripts as slurmd would for a job, but so that a failure costs nobody anything.

They run in a mount namespace of their own, where files that are only staged can stand in their places, and
where `scontrol update` is noted and not carried out.
"""

from __future__ import annotations

import glob
import os
import pwd
import shlex
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from .._host.commands import NOT_FOUND, find_program
from .._host.installation import CONFIGLESS_CACHE
from .._host.installation import current as here
from .._store.files import File
from .._trial import sandbox
from .process import account, last_words, run_as

HEALTH = "HealthCheckProgram"
CONTEXTS = {
    "Prolog": "prolog_slurmd",
    "TaskProlog": "prolog_task",
    "TaskEpilog": "epilog_task",
    "Epilog": "epilog_slurmd",
    HEALTH: "",
}
"""The keys in the order in which they are tried, with Slurm's SLURM_SCRIPT_CONTEXT."""
UNALLOCATED_IDS = (0xFFFF0000, 0xFFFFFFF0)
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

Programs = Mapping[str, Sequence[str]]
"""As slurm.conf names them, by key."""
_SCONTROL = """#!/bin/sh
for word; do case $word in upd* | rebo* | requ*) echo "$*" >>{noted}; exit 0 ;; esac; done
exec {real} "$@"
"""


@dataclass(frozen=True)
class Job:
    """A job that no controller knows. Its ID is from the range that Slurm keeps for such."""

    id: int
    user: pwd.struct_passwd
    node: str
    told: Mapping[str, str]
    """Further variables, such as the cluster's name."""

    def environment(self, key: str) -> dict[str, str]:
        ids = dict.fromkeys(("SLURM_JOB_ID", "SLURM_JOBID"), str(self.id))
        uids = dict.fromkeys(("SLURM_JOB_UID", "SLURM_UID"), str(self.user.pw_uid))
        nodes = dict.fromkeys(("SLURMD_NODENAME", "SLURM_NODELIST", "SLURM_JOB_NODELIST"), self.node)
        of_task = {
            **dict.fromkeys(("SLURM_PROCID", "SLURM_LOCALID", "SLURM_NODEID", "SLURM_STEP_ID"), "0"),
            **dict.fromkeys(
                ("SLURM_NTASKS", "SLURM_NNODES", "SLURM_JOB_NUM_NODES", "SLURM_CPUS_ON_NODE"), "1"
            ),
            **dict.fromkeys(("USER", "LOGNAME"), self.user.pw_name),
            "HOME": self.user.pw_dir,
            "PATH": PATH,
            "SLURM_TASK_PID": "0",
        }
        return {
            **ids,
            **uids,
            **nodes,
            **self.told,
            **here.environment(),
            **(of_task if key.startswith("Task") else {}),
            "SLURM_JOB_GID": str(self.user.pw_gid),
            "SLURM_JOB_USER": self.user.pw_name,
            "SLURM_JOB_WORK_DIR": "/",
            "SLURM_SCRIPT_CONTEXT": CONTEXTS[key],
        }


def try_scripts(programs: Programs, job: Job, staged: Mapping[str, File], seconds: float) -> dict[str, str]:
    """By key, how its program failed, or nothing. Empty if this host allows no namespace."""
    with tempfile.TemporaryDirectory(prefix="slurmwright-", dir="/run") as folder:

        def work() -> dict[str, str]:
            noted = _furnish(Path(folder), staged)
            return {key: _try(key, programs[key], job, seconds, noted) for key in CONTEXTS if key in programs}

        try:
            return dict(sandbox.run_with_own_mounts(work, seconds * sum(map(len, programs.values())) + 60))
        except (sandbox.SandboxError, TimeoutError):
            return {}


def _try(key: str, programs: Sequence[str], job: Job, seconds: float, noted: Path) -> str:
    for path in (path for each in programs for path in _paths(each)):
        noted.write_text("")
        done = run_as(
            job.user if key.startswith("Task") else account("root"), [path], job.environment(key), seconds
        )
        if drain := next((line for line in noted.read_text().splitlines() if "=dr" in line.lower()), ""):
            return f"would drain the node: {drain.partition('eason=')[2] or drain}"
        # Slurm heeds no exit status of these two.
        if done.status in (126, NOT_FOUND) or (done.status and key not in (HEALTH, "TaskEpilog")):
            return last_words(done)
    return ""


def _paths(program: str) -> list[str]:
    if program.startswith("/"):
        return sorted(glob.glob(program), reverse=True) if "*" in program else [program]
    places = [f"{folder}/{program}" for folder in (here.config_dir, CONFIGLESS_CACHE)]
    return [each for each in places if os.path.exists(each)][:1]


def _furnish(scratch: Path, staged: Mapping[str, File]) -> Path:
    """Returns the file in which scontrol's updates are noted."""
    os.umask(0o022)
    sandbox.mount_memory(scratch)
    noted = scratch / "noted"
    noted.touch()
    if scontrol := find_program("scontrol"):
        real, stand_in = scratch / "real" / "scontrol", scratch / "scontrol"
        real.parent.mkdir()
        real.touch()
        sandbox.bind(scontrol, real)
        stand_in.write_text(_SCONTROL.format(noted=shlex.quote(str(noted)), real=shlex.quote(str(real))))
        stand_in.chmod(0o755)
        sandbox.bind(stand_in, scontrol)
    inside = [path for path in staged if path.startswith(f"{here.config_dir}/")]
    folders = {os.path.dirname(path) for path in staged.keys() - inside} | (
        {here.config_dir} if inside else set()
    )
    for number, folder in enumerate(sorted(folders)):
        _cover(Path(folder), scratch / str(number), staged)
    return noted


def _cover(folder: Path, scratch: Path, staged: Mapping[str, File]) -> None:
    """Put a folder of links over this one, with the staged files in place of their links."""
    found, shown = scratch / "found", scratch / "shown"
    for each in (folder, found):
        each.mkdir(parents=True, exist_ok=True)
    sandbox.bind(folder, found, with_mounts_below=True)
    own = {
        Path(path).relative_to(folder): file for path, file in staged.items() if folder in Path(path).parents
    }
    opened = {parent for path in own for parent in path.parents}
    for each in sorted(opened):
        (shown / each).mkdir()
        for entry in (found / each).glob("*"):
            if each / entry.name not in {*own, *opened}:
                target = os.readlink(entry) if entry.is_symlink() else entry
                (shown / each / entry.name).symlink_to(target)
    for path, file in own.items():
        (shown / path).write_bytes(file.content)
        (shown / path).chmod(file.mode)
    sandbox.bind(shown, folder)
