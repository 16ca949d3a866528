"""A workflow engine's commands, as an ordinary user with only SLURM_CLUSTERS to choose the cluster."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from .._host.commands import Result, Runner, run
from .._host.shell import wait_for
from .launch import said, user_shell

_RECORDED_SECONDS = 15


def round_trips(request: Mapping[str, Any], runner: Runner = run) -> dict[str, dict[str, Any]]:
    """By cluster: the command that `failed`, if any, and what it said."""
    return {name: _round_trip(request, name, runner) for name in request["clusters"]}


def _round_trip(request: Mapping[str, Any], cluster: str, runner: Runner) -> dict[str, Any]:
    shell, name = user_shell(request), request["job_name"]

    def call(*argv: str) -> Result:
        return runner([*shell, "env", f"SLURM_CLUSTERS={cluster}", *argv], timeout=request["seconds"])

    def shown(*argv: str) -> bool:
        """A job's number means nothing without its cluster, so it is told by its name."""
        done = call(*argv)
        return name in done.stdout or (argv[0] == "squeue" and bool(done.status))

    # Held, it takes no node and waits for none.
    options = ("--hold", "--time=1", "--chdir=/", "--output=/dev/null", *request["options"])
    done = call("sbatch", "--parsable", f"--job-name={name}", *options, "--wrap=true")
    if done.status or not done.stdout.split():
        return {"failed": "sbatch", "said": said(done)}
    job, _, where = done.stdout.split()[-1].partition(";")
    queue = ("squeue", "--noheader", "--format=%j", f"--name={name}")

    def cancelled() -> bool:
        # By name too: an scancel that ignores the variable would end the local job of that number.
        return not call("scancel", f"--name={name}", job).status and wait_for(lambda: not shown(*queue), 10)

    steps: dict[str, Callable[[], bool]] = {
        "elsewhere": lambda: where.lower() == cluster.lower(),
        "squeue": lambda: name in call(*queue).stdout,
        "scancel": cancelled,
    }
    if failed := next((step for step, holds in steps.items() if not holds()), ""):
        call("scancel", f"--clusters={where or cluster}", f"--name={name}", f"--user={request['user']}")
        return {"failed": failed, "said": [], "job": job}
    record = ("sacct", "--noheader", "--parsable2", "--allocations", "--format=JobName", f"--jobs={job}")
    recorded = wait_for(lambda: shown(*record, f"--clusters={cluster}"), _RECORDED_SECONDS)
    return {"failed": "", "job": job, "recorded": recorded, "sacct": recorded and shown(*record)}
