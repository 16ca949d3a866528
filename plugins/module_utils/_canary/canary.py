"""Taking the whole path of a job on one host, without an allocation, so also where every CPU is busy.

`Faults` say, for each part of the path that was tried, how it failed, or nothing.
"""

from __future__ import annotations

import random
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from .._host.auth import SLURM, key_environment, key_path
from .._host.commands import find_program
from .._host.installation import current as here
from .._host.shell import attempt
from .._store.files import HOOKS, File
from .process import account, last_words, run_as
from .scripts import CONTEXTS, HEALTH, UNALLOCATED_IDS, Job, Programs, try_scripts
from .submission import client_environment, is_filtered, try_submission

SUBMISSION, LAUNCH = "submission", "launch"
Faults = dict[str, str]

_RETRIES = 3
_TRANSIENT = re.compile("timed out|Connection re|Zero Bytes|Communication connection")
_SIGN = "slurmwright-canary"
_CONFIGURATION = (".conf", ".yaml", ".lua", ".key", ".jwks")


class Baseline(NamedTuple):
    before: Faults
    staged: Faults
    """These are the results of the staged scripts."""


@dataclass(frozen=True)
class Canary:
    node: str
    """Empty on a host without slurmd."""
    whole: bool
    """If not, only the health check is tried."""
    running: bool
    old: Programs
    new: Programs
    tried: Faults | None
    """The new scripts' results from before the switch, which need not be had again."""
    user: str
    slurm_user: str
    environment: Mapping[str, str]

    def before_switch(self, staged: Mapping[str, File], changed: Collection[str], seconds: float) -> Baseline:
        """What works now, and whether the staged scripts would. `changed` are the scripts that differ."""
        present = self._whole_path(self.old, seconds) if self.running else {}
        if not (self.node and (changed or self.old != self.new or not self.running)):
            return Baseline(present, {key: present[key] for key in present if key in CONTEXTS})
        named = {path for paths in self.new.values() for path in paths}
        readable = {
            path: file
            for path, file in staged.items()
            if path in named or (path.startswith(f"{here.config_dir}/") and not path.endswith(_CONFIGURATION))
        }
        coming = try_scripts(self.new, self._job(), readable, seconds) if self.running else {}
        # Where the present scripts fail too, only the new ones among them can tell anything.
        for key in (key for key in coming if present.get(key) and key != HEALTH):
            folder = f"/{key.lower().replace('task', 'task_')}.d/"
            own = [path for path in self.new[key] if path not in self.old.get(key, ())]
            own = [path for path in own if f"/{HOOKS}/" not in path] + [
                path for path in changed if folder in path
            ]
            fault = try_scripts({key: own}, self._job(), readable, seconds).get(key)
            coming[key] = fault or (present[key] if coming[key] else "")
        return Baseline(present, coming)

    def after_switch(self, seconds: float) -> Faults:
        return self._whole_path(self.new, seconds)

    def _whole_path(self, programs: Programs, seconds: float) -> Faults:
        faults: Faults = {}
        if self.whole and (submission := try_submission(seconds)) is not None:
            faults[SUBMISSION] = submission
        if not self.node:
            return faults
        job = self._job()
        faults.update(self.tried or (try_scripts(programs, job, {}, seconds) if programs else {}))
        # slurmd would drain the node over a prolog that fails.
        if self.whole and ("Prolog" not in programs or faults.get("Prolog") == ""):
            faults.update(_patiently(lambda: _launch(job, programs, self.slurm_user, seconds)))
        return faults

    def _job(self) -> Job:
        return Job(random.randrange(*UNALLOCATED_IDS), account(self.user), self.node, self.environment)


def _patiently(launch: Callable[[], Faults]) -> Faults:
    """A node that is very busy, or has only just reloaded, may miss a message."""
    for _ in range(_RETRIES):
        if not _TRANSIENT.search((faults := launch()).get(LAUNCH, "")):
            return faults
    return launch()


def _launch(job: Job, programs: Programs, slurm_user: str, seconds: float) -> Faults:
    """Only SlurmUser may launch without an allocation. slurmd then runs the prolog, but no epilog."""
    # A slurmd launches nothing until its registration is accepted, and verification says why it is not.
    if (
        not (srun := find_program("srun"))
        or "INVALID_REG" in attempt(["scontrol", "show", "node", job.node]).stdout
    ):
        return {}
    told = {name: value for name, value in job.environment("TaskProlog").items() if "JOB" in name}
    exported = ",".join(f"{name}={value}" for name, value in told.items())
    argv = [srun, "--no-allocate", "--verbose", f"--nodelist={job.node}", f"--export=ALL,{exported}"]
    env = client_environment()
    # Without an allocation, srun signs the launch itself.
    if not here.place(here.slurm_conf).exists() and here.place(key_path(SLURM, here.config_dir)).exists():
        env = {**env, **key_environment(here.config_dir)}
    done = run_as(account(slurm_user), [*argv, "/bin/echo", _SIGN], env, seconds)
    if is_filtered(done):
        return {}
    errors = (line for line in done.stderr.splitlines() if re.search("error|fatal", line))
    worked = not done.status and _SIGN in done.stderr.splitlines()
    faults = {LAUNCH: "" if worked else last_words(replace(done, stderr="\n".join(errors)))}
    if (launched := re.search(r"launching (?:StepId=)?(\d+)\.", done.stderr)) and "Epilog" in programs:
        faults.update(
            try_scripts({"Epilog": programs["Epilog"]}, replace(job, id=int(launched[1])), {}, seconds)
        )
    return faults
