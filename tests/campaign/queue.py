"""Filling a cluster's queue, and letting it run out to see which jobs really start."""

from __future__ import annotations

import time
from collections.abc import Collection, Sequence

from .actions import Action
from .readings import JobReading, Reading, Shell, read
from .site import SHARED
from .workload import JOB_SCRIPT, Workload

_PAUSE = 0.7
# The schedulers run every second. Waiting is counted in polls, so it stretches on a busy machine.
_POLLS_TO_START, _QUIET_POLLS, _POLLS_TO_END = 40, 9, 45


def fill(shell: Shell, workload: Workload, actions: Sequence[Action], since: int = 0) -> None:
    """Submit the jobs and do the actions. Whatever Slurm refuses is left out of the case."""
    gate = f"mkdir -p {SHARED}; cd {SHARED}; rm -f gate *.id; mkfifo -m 644 gate"
    notes = "tee errors launched; chmod 666 errors launched"
    script = f"cat >job <<'END'\n{JOB_SCRIPT}END\nchmod 755 job"
    shell(
        "\n".join(
            [gate, notes, script, *workload.reservations, *(job.submission() for job in workload.running)]
        )
    )
    for poll in range(_POLLS_TO_START):
        time.sleep(_PAUSE)
        jobs = read(shell, jobs=True, since=since).jobs.values()
        if len({job.name for job in jobs}) == len(workload.running) and not any(job.pending for job in jobs):
            break
        if poll > 8 and not any(job.reason == "None" and job.pending for job in jobs):
            break
    steps = [*workload.waiting, *(step for action in actions for step in action.steps)]
    shell("\n".join(f"scontrol {step}" if isinstance(step, str) else step.submission() for step in steps))
    time.sleep(2)


def run_out(
    shell: Shell, now: Reading, given_up: Collection[str] = (), since: int = 0
) -> dict[str, JobReading]:
    """Lift all that makes jobs wait for a while, and return the jobs once nothing more happens."""
    shell("\n".join(_lifting(now, given_up)))
    reservations, earlier, quiet = set(now.all("reservation")), None, 0
    while True:
        time.sleep(_PAUSE)
        jobs = read(shell, jobs=True, since=since).jobs
        left = {key: job for key, job in jobs.items() if job.pending or job.on_nodes}
        states = {key: job.state for key, job in left.items()}
        quiet, earlier = quiet + 1 if states == earlier else 0, states
        stuck = quiet >= (_POLLS_TO_END if any(job.on_nodes for job in left.values()) else _QUIET_POLLS)
        if not left or (stuck and not reservations):
            return jobs
        # A job that waits only for a reservation to end is not stranded.
        if over := reservations if stuck else reservations - {job.reservation for job in left.values()}:
            ids = [job.id for job in left.values() if job.reservation in over]
            deletions = [f"scontrol delete ReservationName={name}" for name in sorted(over)]
            shell("\n".join([*(f"scancel {each}" for each in ids), *deletions]))
            reservations, quiet = reservations - over, 0


def all_launched(shell: Shell, now: Reading) -> bool:
    """Whether the script of every running job has begun."""
    running = {job.name for job in now.jobs.values() if job.state == "RUNNING"}
    for _ in range(_QUIET_POLLS):
        if running <= set(shell(f"cat {SHARED}/launched").split()):
            return True
        time.sleep(_PAUSE)
    return False


def errors_of_steps(shell: Shell) -> list[str]:
    return shell(f"sort -u {SHARED}/errors").splitlines()


def empty(shell: Shell) -> None:
    """Cancel all jobs, delete all reservations and reopen all nodes."""
    now = read(shell, "node", "reservation", jobs=True)
    cancellations = [f"scancel {job.id}" for job in now.jobs.values() if job.pending or job.on_nodes]
    shell("\n".join([*cancellations, *_lifting(Reading(now.records), ())]))
    for _ in range(_POLLS_TO_END):
        if not shell("squeue -ah"):
            break
        time.sleep(_PAUSE)
    shell("\n".join(f"scontrol delete ReservationName={name}" for name in now.all("reservation")))


def _lifting(now: Reading, given_up: Collection[str]) -> list[str]:
    # Reboots go first, since a node would begin one as soon as its jobs end.
    commands = [
        f"scontrol cancel_reboot {name}" for name in now.all("node") if "REBOOT_REQUESTED" in now.flags(name)
    ]
    commands.append(f"(exec 3<>{SHARED}/gate; rm -f {SHARED}/gate; sleep 0.1)")
    for name in now.all("node"):
        if now.get(("node", name, "State")):
            commands.append(f"scontrol update NodeName={name} State=RESUME")
    for name, fields in now.all("partition").items():
        if fields["State"] != "UP":
            commands.append(f"scontrol update PartitionName={name} State=UP")
    for key, job in now.jobs.items():
        if key in given_up:
            commands.append(f"scancel {job.id}")
        elif job.state == "SUSPENDED":
            commands.append(f"scontrol resume {job.id}")
        elif job.held:
            commands.append(f"scontrol release {job.id}")
        elif job.pending and job.name == "tomorrow":
            commands.append(f"scontrol update JobId={job.id} StartTime=now")
    return commands
