"""Taking the whole path of a job on one host, without an allocation, so also where every CPU is busy.

Each function returns, for each part of the path that it has tried, how that failed, or nothing.
"""

from __future__ import annotations

import random
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import Any

from .._host.commands import find_program
from .._host.installation import current as here
from .._host.shell import attempt
from .._store.files import HOOKS, File
from .process import account, last_words, run_as
from .scripts import CONTEXTS, HEALTH, Job, Programs, try_scripts
from .submission import client_environment, is_filtered, try_submission

SUBMISSION, LAUNCH = "submission", "launch"
Order = Mapping[str, Any]
Faults = dict[str, str]

_UNALLOCATED_IDS = (0xFFFF0000, 0xFFFFFFF0)
_RETRIES = 3
_TRANSIENT = re.compile("timed out|Connection re|Zero Bytes|Communication connection")
_SIGN = "slurmwright-canary"
_CONFIGURATION = (".conf", ".yaml", ".lua", ".key")


def before_switch(
    order: Order, staged: Mapping[str, File], changed: Collection[str], seconds: float
) -> dict[str, Faults]:
    """What works now, and whether the staged scripts would. `changed` are the scripts that differ."""
    present = _whole_path(order, order["old"], seconds) if order["running"] else {}
    if not (order["node"] and (changed or order["old"] != order["new"] or not order["running"])):
        return {"before": present, "staged": {key: present[key] for key in present if key in CONTEXTS}}
    named = {path for paths in order["new"].values() for path in paths}
    readable = {
        path: file
        for path, file in staged.items()
        if path in named or (path.startswith(f"{here.config_dir}/") and not path.endswith(_CONFIGURATION))
    }
    coming = try_scripts(order["new"], _job(order), readable, seconds) if order["running"] else {}
    # Where the present scripts fail too, only the new ones among them can tell anything.
    for key in (key for key in coming if present.get(key) and key != HEALTH):
        folder = f"/{key.lower().replace('task', 'task_')}.d/"
        own = [path for path in order["new"][key] if path not in order["old"].get(key, ())]
        own = [path for path in own if f"/{HOOKS}/" not in path] + [
            path for path in changed if folder in path
        ]
        fault = try_scripts({key: own}, _job(order), readable, seconds).get(key)
        coming[key] = fault or (present[key] if coming[key] else "")
    return {"before": present, "staged": coming}


def after_switch(order: Order, seconds: float) -> Faults:
    return _whole_path(order, order["new"], seconds)


def _whole_path(order: Order, programs: Programs, seconds: float) -> Faults:
    faults: Faults = {}
    if order["whole"] and (submission := try_submission(seconds)) is not None:
        faults[SUBMISSION] = submission
    if not order["node"]:
        return faults
    job = _job(order)
    faults.update(order["tried"] or (try_scripts(programs, job, {}, seconds) if programs else {}))
    # slurmd would drain the node over a prolog that fails.
    if order["whole"] and ("Prolog" not in programs or faults.get("Prolog") == ""):
        faults.update(_patiently(lambda: _launch(job, programs, order["slurm_user"], seconds)))
    return faults


def _patiently(launch: Callable[[], Faults]) -> Faults:
    """A node that is very busy, or has only just reloaded, may miss a message."""
    for _ in range(_RETRIES):
        if not _TRANSIENT.search((faults := launch()).get(LAUNCH, "")):
            return faults
    return launch()


def _job(order: Order) -> Job:
    return Job(
        random.randrange(*_UNALLOCATED_IDS), account(order["user"]), order["node"], order["environment"]
    )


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
    done = run_as(account(slurm_user), [*argv, "/bin/echo", _SIGN], client_environment(), seconds)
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
