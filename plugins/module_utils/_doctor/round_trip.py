"""A workflow engine's commands, as an ordinary user with only SLURM_CLUSTERS to choose the cluster."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from .._host.commands import Result, Runner, run
from .._host.shell import wait_for
from .launch import User, said, user_shell

_RECORDED_SECONDS = 15


class Trip(NamedTuple):
    failed: str
    """The command that did, if any."""
    said: Sequence[str] = ()
    job: str = ""
    recorded: bool = False
    in_sacct: bool = False


def round_trip(user: User, cluster: str, runner: Runner = run) -> Trip:
    shell, name = user_shell(user), user.job_name

    def call(*argv: str) -> Result:
        return runner([*shell, "env", f"SLURM_CLUSTERS={cluster}", *argv], timeout=user.seconds)

    def shown(*argv: str) -> bool:
        """A job's number means nothing without its cluster, so it is told by its name."""
        done = call(*argv)
        return name in done.stdout or (argv[0] == "squeue" and bool(done.status))

    # Held, it takes no node and waits for none.
    options = ("--hold", "--time=1", "--chdir=/", "--output=/dev/null", *user.options)
    done = call("sbatch", "--parsable", f"--job-name={name}", *options, "--wrap=true")
    if done.status or not done.stdout.split():
        return Trip("sbatch", said(done))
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
        call("scancel", f"--clusters={where or cluster}", f"--name={name}", f"--user={user.name}")
        return Trip(failed, (), job)
    record = ("sacct", "--noheader", "--parsable2", "--allocations", "--format=JobName", f"--jobs={job}")
    recorded = wait_for(lambda: shown(*record, f"--clusters={cluster}"), _RECORDED_SECONDS)
    return Trip("", (), job, recorded, recorded and shown(*record))
