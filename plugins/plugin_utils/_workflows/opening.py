"""The start and the end of a run: the lock, the hosts' measurements and what is deployed."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from ...module_utils._findings import Rule
from ...module_utils._steps.locking import ReleaseLock, TakeLock
from ...module_utils._steps.reading import ReadDeployment
from ...module_utils._steps.step import Step
from ...module_utils._steps.survey import Measured
from ...module_utils._store.lock import Owner
from .._describe.faults import hostlist
from .._engine.flow import Flow, ask
from .._plan import visiting
from .._run import surveying
from .._run.deployed import Deployed
from .._run.run import Run
from .._run.visits import pack
from .asking import Stopped, context_of, each, in_turn, say, stop_if_failed
from .report import entry_of

LOCKED = Rule(
    "cluster-locked",
    "error",
    "Another run is changing the cluster.",
    "A run holds a lock on the controllers. That of a killed run is taken over at once from the same machine "
    "and account, and from elsewhere after slurm_lock_timeout or with slurm_break_lock. This rule cannot be "
    "ignored.",
)
NO_CONTROLLER = Rule(
    "controller-unreachable",
    "error",
    "No controller can be reached.",
    "A controller holds the lock and the record of what is deployed, so every run reads one, even with "
    "--limit. This rule cannot be ignored.",
)


def take_lock(run: Run, playbook_pid: int, hosts: Sequence[str] = ()) -> Flow[None]:
    """By `playbook_pid` a later run can tell that this one is dead. Without `hosts`, on the controllers."""
    machine, processes = _this_machine()
    who = f"{run.author.account} on {run.author.control_node}"
    owner = Owner(run.id, who, machine, processes.get(playbook_pid, ""), run["slurm_lock_timeout"])
    step = TakeLock(owner, list(processes.values()), run["slurm_break_lock"])
    replies = yield from in_turn(
        run, dict.fromkeys(hosts or run.controllers, step), lambda one: one.unreachable
    )
    run.locked = [*replies.ok, *run.locked]
    away = {host: failure.cause for host, failure in replies.failed.items() if failure.unreachable}
    run.unreachable.update(away)
    if rival := next(filter(None, replies.ok.values()), None):
        message = f"The run {rival.owner.run} of {rival.owner.who} is changing this cluster."
        fix = (
            f"Wait for it. If it is dead, its lock expires in {rival.seconds_left} s, "
            f"or take over now with -e slurm_break_lock={rival.owner.run}."
        )
        run.note([LOCKED.finding(message, fix, severity="warning" if run.dry else None)])
    if len(away) == len(hosts or run.controllers):
        message = f"No controller can be reached: {next(iter(away.values())).rstrip('.')}."
        run.note(
            [NO_CONTROLLER.finding(message, "Check that `ansible -m ping` reaches one.", host=hostlist(away))]
        )
    stop_if_failed(run)


def release_lock(run: Run, did: Sequence[str] = ()) -> Flow[None]:
    """A lock that stays behind is stale as soon as the playbook has ended. `did` is for the history."""
    if not run.dry:
        kept_out = any(each.rule == LOCKED.name for each in run.findings)
        step = ReleaseLock(None if kept_out else entry_of(run, did), pack(visiting.after_run(run)))
        yield from ask(dict.fromkeys(run.locked, step), context_of(run), in_turn=True)


def _this_machine() -> tuple[str, dict[int, str]]:
    """A name for this boot, PID namespace and account, and its living processes. Nothing without /proc."""
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        machine = f"{boot} {os.readlink('/proc/self/ns/pid')} {os.getuid()}"
    except OSError:
        return "", {}
    processes = {}
    for place in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            fields = (place / "stat").read_bytes().rpartition(b")")[2].split()
            if fields[0] != b"Z":
                processes[int(place.name)] = f"{place.name}@{int(fields[19])}"
    return machine, processes


def measure(run: Run, hosts: Iterable[str], *, few: bool = False) -> Flow[None]:
    """Those of them that the run may touch, and has not tried yet."""
    new = (
        host for host in hosts if host in run.limit and not (host in run.status or host in run.unreachable)
    )
    if steps := surveying.surveys(run.cluster, new):
        yield from take_measure(run, steps, few=few)


def take_measure(run: Run, steps: Mapping[str, Step[Measured]], *, few: bool = False) -> Flow[None]:
    replies = yield from (in_turn if few else each)(run, steps, lambda one: one.unreachable)
    for host, reply in replies.ok.items():
        run.cluster.hosts[host].facts, run.cluster.hosts[host].survey = reply.facts, reply.surroundings
        run.status[host] = reply.status
    for host, failure in replies.failed.items():
        if failure.unreachable:
            run.unreachable[host] = failure.cause
            run.status.pop(host, None)
    if run.unreachable and (replies.failed or len(run.status) == len(replies.ok)):
        yield from say(run, f"cannot reach {hostlist(run.unreachable)}")
    stop_if_failed(run)


def read_deployment(run: Run, hosts: Sequence[str] = ()) -> Flow[None]:
    """Without `hosts`, from the controllers that are locked."""
    undo = run.mode == "rollback" and not run.rotating_to
    folder = surveying.typed_path(run.cluster, "StateSaveLocation")
    step = ReadDeployment(
        surveying.file_names(run.cluster), folder, undo, run["slurm_rollback_to"] if undo else None
    )
    replies = yield from in_turn(run, dict.fromkeys(hosts or run.locked, step))
    if replies.failed:
        raise Stopped
    run.deployed = Deployed.of(replies.ok)
