"""The jobs and reservations that make a cluster busy."""

from __future__ import annotations

from dataclasses import dataclass
from random import Random

from .site import SHARED

JOB_SCRIPT = f"""#!/bin/sh
echo "$SLURM_JOB_NAME" >>{SHARED}/launched
read -r nothing 2>/dev/null <{SHARED}/gate
case $1 in
step)
    # A node that has just been resumed takes no step until it has answered.
    for attempt in 1 2 3 4; do
        timeout -s KILL 20 srun --immediate=2 true && exit 0
        sleep 1
    done 2>>{SHARED}/errors
    exit 1 ;;
gpu) test -n "$SLURM_JOB_GPUS" ;;
*) exit 0 ;;
esac
"""
"""Every job waits at a named pipe until the judge removes it, and then ends at once."""


@dataclass(frozen=True)
class Job:
    name: str
    user: str
    options: str
    check: str = ""
    """With `step` the job ends by launching a step, and with `gpu` it fails unless it has a GPU."""
    interactive: bool = False

    def submission(self) -> str:
        user = f"setpriv --reuid {self.user} --regid {self.user} --init-groups"
        options = self.options.replace(" : ", f" : -J {self.name} ")
        common = f"-J {self.name} -D / -o /dev/null {options} {SHARED}/job {self.check}"
        if self.interactive:
            return f"setsid {user} srun {common} </dev/null >/dev/null 2>&1 &"
        return f"{user} sbatch --parsable {common} >{SHARED}/{self.name}.id"


@dataclass(frozen=True)
class Workload:
    reservations: tuple[str, ...]
    running: tuple[Job, ...]
    waiting: tuple[Job, ...]


def job_id(name: str) -> str:
    """Return the shell's expression for the ID of a batch job."""
    return f"$(cat {SHARED}/{name}.id)"


_WAITING = (
    Job("plain", "carol", "-p batch"),
    Job("default-partition", "bob", "-t 10 --mem 100"),
    Job("hours", "alice", "-p batch -t 10:00:00 --mem 100"),
    Job("day-and-a-half", "carol", "-p batch -t 36:00:00 --mem 100"),
    Job("days", "bob", "-p long -t 5-0 --mem 100"),
    Job("either-partition", "alice", "-p batch,long -t 30:00:00 --mem 100"),
    Job("flexible-time", "bob", "-p batch -t 40:00:00 --time-min 10 --mem 100"),
    Job("two-nodes", "bob", "-p batch -N 2 -t 10 --mem 100"),
    Job("three-nodes", "carol", "-p batch -N 3 -t 10 --mem 100"),
    Job("some-nodes", "alice", "-p batch -N 1-3 -t 10 --mem 100"),
    Job("two-cpus", "carol", "-p batch -c 2 -t 10"),
    Job("two-tasks", "alice", "-p batch -N 1 --ntasks-per-node 2 -t 10 --mem 100"),
    Job("exclusive", "bob", "-p batch --exclusive -t 10"),
    Job("much-memory", "alice", "-p batch -t 10 --mem 6000"),
    Job("memory-per-cpu", "bob", "-p long -t 10 --mem-per-cpu 3000"),
    Job("disk", "carol", "-p batch -t 10 --mem 100 --tmp 50"),
    Job("named-node", "carol", "-p batch -w n1 -t 10 --mem 100"),
    Job("excluding", "bob", "-p batch -x n1,n2 -t 10 --mem 100"),
    Job("feature-ssd", "alice", "-p batch -C ssd -t 10 --mem 100"),
    Job("feature-ib", "bob", "-p long -C ib -t 10 --mem 100"),
    Job("either-feature", "carol", "-p batch -C 'ssd|big' -t 10 --mem 100"),
    Job("one-gpu", "alice", "-p gpu --gres gpu:1 -t 10", "gpu"),
    Job("two-gpus", "carol", "-p gpu --gpus a100:2 -t 10 --mem 100", "gpu"),
    Job("licence", "bob", "-p batch -L matlab:2 -t 10 --mem 100"),
    Job("other-licence", "carol", "-p batch -L ansys:2 -t 10 --mem 100"),
    Job("held", "alice", "-p batch -H -t 20:00:00 --mem 3000"),
    Job("held-on-idle-node", "carol", "-p debug -H -C old -t 30 --mem 100"),
    Job("tomorrow", "bob", "-p debug --begin now+1day -t 30 --mem 100"),
    Job("array", "alice", "-p batch -a 3-5 -t 8:00:00 --mem 100"),
    Job("after-running", "alice", f"-p debug -d afterany:{job_id('first')} -t 45 --mem 100"),
    # Slurm places the components in turn. The other way round, the first may take the node of the second.
    Job("heterogeneous", "bob", "-p gpu -t 10 --mem 100 : -p batch -t 10 --mem 100"),
    Job("of-root", "root", "-p batch -t 10 --mem 100"),
    Job("line-break", "carol", "-p batch -t 10 --mem 100 --comment 'one\ntwo|three' --wckey 'a\nb'"),
)
_RESERVE = "scontrol create reservation Duration=30-0 Users=alice,bob"


def draw_workload(random: Random) -> Workload:
    reservations, waiting = [], random.sample(_WAITING, random.randint(4, 7))
    size = random.choice(("-c 2 -t 3:00:00 --mem 1000", "-c 2 -t 30:00:00 --mem 3000", "-c 2"))
    licence = random.choice(("", "", "-L matlab:1"))
    running = [Job("first", "alice", f"-p batch -w n1 {size} {licence}", "step")]
    second = random.choice(("reserved", "interactive", "batch", "two nodes", "heterogeneous"))
    if second == "reserved":
        reservations.append(f"{_RESERVE} ReservationName=course StartTime=now Nodes=n2")
        running.append(Job("second", "bob", f"-p batch --reservation course {size}"))
        waiting.append(Job("in-course", "alice", "-p batch --reservation course -t 10 --mem 100"))
    elif second == "two nodes":
        running = [Job("first", "alice", f"-p long -N 2 {size} {licence}", "step")]
    elif second == "heterogeneous":
        running = [Job("first", "alice", f"-p batch -w n1 {size} : -p long -w n2 {size}", "step")]
    else:
        running.append(Job("second", "bob", f"-p long -w n2 {size}", interactive=second == "interactive"))
    gpu = random.choice(("", "--gres gpu:1"))
    running.append(Job("third", "carol", f"-p gpu -c 2 -t 600 {gpu}", "gpu" if gpu else ""))
    if random.random() < 0.25:
        reservations.append(
            f"{_RESERVE} ReservationName=tools StartTime=now Licenses=matlab:2 Flags=ANY_NODES"
        )
        waiting.append(Job("with-tools", "bob", "-p batch --reservation tools -L matlab:2 -t 10 --mem 100"))
    if random.random() < 0.35:
        what = random.choice(
            ("Nodes=n4", "Nodes=n3,n4", "PartitionName=spare NodeCnt=1", "PartitionName=spare Nodes=ALL")
        )
        reservations.append(f"{_RESERVE} ReservationName=later StartTime=now+40days {what}")
    if random.random() < 0.2:
        waiting.append(
            Job("after-waiting", "bob", f"-p long -d afterok:{job_id(waiting[0].name)} -t 10 --mem 100")
        )
    return Workload(tuple(reservations), tuple(running), tuple(waiting))
