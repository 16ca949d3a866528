"""Launching real jobs as an ordinary user: a step through the fan-out and, on request, MPI programs."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from .._config.hostlist import fold
from .._host.commands import TIMED_OUT, Result, Runner, run

NO_MPI = "slurmwright: no MPI"
NO_MPIRUN = "slurmwright: no mpirun"

_KILLED = 137
_MOST_MPI_NODES = 4
_SUM = re.compile(r"slurmwright ranks=(\d+) sum=(\d+)")
# Each rank builds its own program, so that no shared file system is needed.
_RANK = rf"""
if python3 -c 'import mpi4py' 2>/dev/null; then
    exec python3 -c '
from mpi4py import MPI
world = MPI.COMM_WORLD
total = world.allreduce(world.rank + 1)
if world.rank == 0:
    print("slurmwright ranks=%d sum=%d" % (world.size, total))'
fi
command -v mpicc >/dev/null || {{ echo '{NO_MPI}' >&2; exit 1; }}
folder=$(mktemp -d) || exit
trap 'rm -rf "$folder"' EXIT
cat >"$folder/sum.c" <<'END'
#include <mpi.h>
#include <stdio.h>
int main(int argc, char **argv) {{
    int rank, size, own, total;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    own = rank + 1;
    MPI_Allreduce(&own, &total, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0) printf("slurmwright ranks=%d sum=%d\n", size, total);
    return MPI_Finalize();
}}
END
mpicc -o "$folder/sum" "$folder/sum.c" && "$folder/sum"
"""
_MPIRUN = f"""
command -v mpirun >/dev/null || {{ echo '{NO_MPIRUN}' >&2; exit 1; }}
export OMPI_MCA_hwloc_base_binding_policy=none PRTE_MCA_hwloc_default_binding_policy=none
exec mpirun -n "$1" sh -c "$2"
"""


class User(NamedTuple):
    """The doctor's jobs run as this user, with these options."""

    name: str
    options: Sequence[str]
    seconds: int
    setup: str | None
    job_name: str


class Launch(NamedTuple):
    user: User
    partition: str
    nodes: Sequence[str]
    mpi: bool


class MpiRun(NamedTuple):
    nodes: Sequence[str]
    ranks: int
    failed: bool
    timed_out: bool
    sums: Sequence[tuple[int, int]]
    said: Sequence[str]


class Launched(NamedTuple):
    failed: bool
    missing: Sequence[str]
    """The nodes on which no task ran."""
    said: Sequence[str]
    mpi: Mapping[str, MpiRun]


def launch(request: Launch, runner: Runner = run) -> Launched:
    nodes = request.nodes
    task = ["/usr/bin/printenv", "SLURMD_NODENAME"]
    done = _as_user(request, ["srun", *_allocation(request, nodes, 1), "--mpi=none", *task], runner)
    answered = set(done.stdout.split())
    missing = [node for node in nodes if node not in answered]
    failed = bool(done.status or missing)
    mpi = _launch_mpi(request, runner) if request.mpi and not failed else {}
    return Launched(failed, missing, said(done), mpi)


def _launch_mpi(request: Launch, runner: Runner) -> dict[str, MpiRun]:
    nodes = request.nodes[:: math.ceil(len(request.nodes) / _MOST_MPI_NODES)]
    per_node = 1 if nodes[1:] else 2
    ranks, allocation = len(nodes) * per_node, _allocation(request, nodes, per_node)
    # mpirun belongs on the job's first node, as in a batch script; the submit host may have no MPI.
    on_first_node = ["srun", "--interactive", "--preserve-env", "--mpi=none"]
    mpirun = ["sh", "-c", _MPIRUN, "sh", str(ranks), _RANK]
    commands = {
        "srun": ["srun", *allocation, "--mpi=pmix", "sh", "-c", _RANK],
        "mpirun": ["salloc", "--quiet", *allocation, *on_first_node, *mpirun],
    }
    outcomes = {}
    for launcher, argv in commands.items():
        done = _as_user(request, argv, runner)
        sums = [(int(size), int(total)) for size, total in _SUM.findall(done.stdout)]
        failed = bool(done.status) or sums != [(ranks, ranks * (ranks + 1) // 2)]
        outcomes[launcher] = MpiRun(
            nodes, ranks, failed, done.status in (TIMED_OUT, _KILLED), sums, said(done)
        )
    return outcomes


def _allocation(request: Launch, nodes: Sequence[str], per_node: int) -> list[str]:
    return [
        f"--job-name={request.user.job_name}",
        f"--partition={request.partition}",
        f"--nodelist={fold(nodes)}",
        f"--nodes={len(nodes)}",
        f"--ntasks-per-node={per_node}",
        *(["--overcommit"] if per_node > 1 else []),
        f"--time={math.ceil(request.user.seconds / 60)}",
        f"--immediate={min(request.user.seconds, 30)}",
        "--chdir=/",
        *request.user.options,
    ]


def user_shell(user: User) -> list[str]:
    """A login shell, so that the user's own limits, modules and path to Slurm apply, but no other cluster."""
    script = f'{user.setup or ":"}\nunset SLURM_CLUSTERS\nexec "$@"'
    return ["runuser", "--login", "--shell=/bin/bash", "--command", script, "--", user.name, "bash"]


def _as_user(request: Launch, argv: Sequence[str], runner: Runner) -> Result:
    user, seconds, shell = request.user.name, request.user.seconds, user_shell(request.user)
    done = runner([*shell, "timeout", "--kill-after=5", str(seconds), *argv], timeout=seconds + 30)
    if done.status:
        runner([*shell, "scancel", f"--name={request.user.job_name}", f"--user={user}"])
    return done


def said(done: Result) -> list[str]:
    lines = (line.strip().removeprefix("srun: ") for line in done.stderr.splitlines())
    telling = (line[:300] for line in lines if line.strip("-") and not line.startswith("runuser: warning"))
    return list(dict.fromkeys(telling))[:100]
