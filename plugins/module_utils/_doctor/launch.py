"""Launching a real step as an ordinary user, through the fan-out that large jobs use."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._config.hostlist import fold
from .._host.commands import Runner, run

_SECONDS = 90


def launch(request: Mapping[str, Any], runner: Runner = run) -> dict[str, Any]:
    """Returns the nodes on which no task ran, and what srun said."""
    nodes, name = request["nodes"], request["job_name"]
    # A login shell, so that the user's own limits, account and path to Slurm apply.
    as_user = ["runuser", "--login", "--shell=/bin/sh", "--command", 'exec "$@"', "--", request["user"], "sh"]
    srun = [
        "srun",
        f"--job-name={name}",
        f"--partition={request['partition']}",
        f"--nodelist={fold(nodes)}",
        f"--nodes={len(nodes)}",
        "--ntasks-per-node=1",
        "--time=2",
        "--immediate=20",
        "--chdir=/",
        *request["options"],
    ]
    task = ["/usr/bin/printenv", "SLURMD_NODENAME"]
    done = runner([*as_user, "timeout", "--kill-after=5", str(_SECONDS), *srun, *task], timeout=_SECONDS + 20)
    if done.status:
        runner([*as_user, "scancel", f"--name={name}", f"--user={request['user']}"])
    answered = set(done.stdout.split())
    said = [
        line.removeprefix("srun: ") for line in done.stderr.splitlines() if not line.startswith("runuser: w")
    ]
    return {
        "failed": bool(done.status),
        "missing": [node for node in nodes if node not in answered],
        "said": [line[:300] for line in dict.fromkeys(said)][:100],
    }
