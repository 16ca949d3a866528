"""The workflow `maintain`. The controller steers the roll-out, and this visits the nodes that are due."""

from __future__ import annotations

import time
from collections.abc import Collection, Mapping, Sequence
from typing import TypeVar

from ...module_utils._findings import not_none
from ...module_utils._maintenance.record import Out, Work
from ...module_utils._maintenance.steering import Visit
from ...module_utils._steps.maintaining import NoteRun, Opened, OpenRollout, Steer, Steered
from ...module_utils._steps.patching import Patch
from ...module_utils._steps.step import Failure, Step
from .._describe.faults import hostlist
from .._engine.flow import Flow, Replies, Report, together
from .._maintenance.checks import Checks
from .._maintenance.report import IMPOSSIBLE, Maintenance, findings, report
from .._maintenance.request import check_names, chosen, hosts_by_node, read_requests, wish_of
from .._plan import canaries
from .._run.run import Run
from .asking import Stopped, each, give_up, in_turn, on, say
from .opening import read_deployment
from .report import entry_of

_T = TypeVar("_T")
_SHARED_WAIT = 20
"""The seconds for which one cluster's waiting may hold up the others."""
_SKIPS_PER_VISIT = 200
"""A task that this many hosts skip costs about as much as a visit to one."""


def maintain(own: Maintenance, *, alone: bool) -> Flow[None]:
    run, primary = own.run, own.run.controllers[0]
    deadline, first = time.monotonic() + run["slurm_maintenance_wait"], True
    visits: dict[str, Visit] = {}
    try:
        opened = yield from open_rollout(own)
        while opened.work and not run.dry:
            left = max(deadline - time.monotonic(), 0)
            step = Steer(wish_of(run, own.request), visits, leaving=not (left or first))
            steered = yield from on(run, primary, step, left if alone else min(left, _SHARED_WAIT))
            yield from note_standing(own, steered)
            if step.leaving or not (steered.due or (steered.waiting_for and time.monotonic() < deadline)):
                if steered.silence:
                    message = f"Slurm cannot be asked: {steered.silence}."
                    raise _impossible(run, message, "Run `doctor` for the cause.")
                break
            if steered.due and steered.generation != not_none(run.deployed.current).number:
                yield from read_cluster(run)  # `install` has been at work.
            hosts = hosts_by_node(run)
            due = {name: not_none(steered.standing).out[name] for name in steered.due if name in hosts}
            visits = {} if steered.standing else visits  # They are kept until the controller has noted them.
            visits.update((yield from patch(own, due, opened)))
            visits.update((yield from examine(own, due, opened.work)))
            first = False
    except Exception as failure:
        give_up(run, failure)
    if own.standing:
        run.note(findings(own, own.standing))
    if own.changed and not run.dry and (entry := entry_of(run, own.did or ["goes on with a roll-out"])):
        yield from in_turn(run, {primary: NoteRun(entry)}, lambda failure: True)


def read_cluster(run: Run) -> Flow[None]:
    yield from read_deployment(run, run.controllers[:1])
    if not (run.deployed.current and run.deployed.conf):
        raise _impossible(run, f"{run.controllers[0]} has no record of this cluster.", "Run `install` first.")


def open_rollout(own: Maintenance) -> Flow[Opened]:
    run, work = own.run, own.request.work
    if work and work.reboot and not not_none(run.deployed.conf).get("RebootProgram"):
        fix = "Run `install` first. With slurm_defaults off, set it and ResumeTimeout in slurm_conf."
        raise _impossible(run, "slurm.conf has no RebootProgram, so Slurm can reboot no node.", fix)
    opened = yield from on(run, run.controllers[0], OpenRollout(work, wish_of(run, own.request)))
    if opened.differs:
        old = not_none(opened.standing)
        message = (
            f"A roll-out with another {opened.differs} is unfinished, with {len(old.done)} of its nodes done "
            f"and {len(old.out)} out."
        )
        fix = "Give the value that it began with, or end it with -e slurm_maintenance_cancel=true."
        raise _impossible(run, message, fix)
    own.standing, own.ending = opened.standing, "" if opened.work else "There is no roll-out to cancel."
    own.known = set(opened.done)
    if opened.standing:
        own.changed = bool(opened.standing.out or opened.standing.waiting)
    return opened


def note_standing(own: Maintenance, steered: Steered) -> Flow[None]:
    run, now = own.run, steered.standing
    own.changed |= steered.acted
    if now:
        if new := [name for name in now.done if name not in own.known]:
            own.known.update(new)
            own.finished += new
            own.changed = True
            yield from say(run, f"{hostlist(new)} has passed its checks, and returns to service")
        own.standing = now
    own.ending = (
        "" if now else f"The roll-out waits for {steered.waiting_for}. Run `maintain` again to go on."
    )
    if steered.successor:
        own.ending = f"The run {steered.successor} has taken the roll-out over."


def patch(own: Maintenance, due: Mapping[str, Out], opened: Opened) -> Flow[dict[str, Visit]]:
    hosts, script = hosts_by_node(own.run), not_none(opened.work).script
    due = {name: out for name, out in due.items() if out.phase == "patching"}
    steps = {
        hosts[name]: Patch(name, "" if out.boot else script, opened.token, out.attempt)
        for name, out in due.items()
    }
    replies, visits = (yield from _visit(own.run, steps)), {}
    for name, out in due.items():
        if not (reply := replies.ok.get(hosts[name])):
            visits[name] = _troubled(out, replies.failed[hosts[name]])
        elif reply.running or reply.fault:
            visits[name] = Visit(out.visits, "busy" if reply.running else "failed", reply.fault)
        else:
            visits[name] = Visit(out.visits, "passed", "", reply.boot, reply.mounts)
        own.changed |= bool(reply and reply.started)
    return visits


def examine(own: Maintenance, due: Mapping[str, Out], work: Work) -> Flow[dict[str, Visit]]:
    run, hosts = own.run, hosts_by_node(own.run)
    if not (due := {name: out for name, out in due.items() if out.phase == "checking"}):
        return {}
    checks = Checks(run, {hosts[name]: out for name, out in due.items()})
    replies, visits, passed = (yield from _visit(run, checks.steps())), {}, {}
    for name, out in due.items():
        if not (reply := replies.ok.get(hosts[name])):
            visits[name] = _troubled(out, replies.failed[hosts[name]])
        elif fault := checks.fault(hosts[name], reply, rebooted=work.reboot):
            visits[name] = Visit(out.visits, "troubled", fault)
        else:
            visits[name], passed[name] = Visit(out.visits, "passed"), reply.canary
    yield from say(run, *canaries.launch_lines(passed))
    return visits


def _visit(run: Run, steps: Mapping[str, Step[_T]]) -> Flow[Replies[_T]]:
    ask = in_turn if len(steps) <= max(len(run.limit) // _SKIPS_PER_VISIT, 1) else each
    return (yield from ask(run, steps, lambda failure: True))


def _troubled(out: Out, failure: Failure) -> Visit:
    cause = f"{'it cannot be reached: ' * failure.unreachable}{failure.cause.rstrip('.')}"
    return Visit(out.visits, "troubled", cause)


def _impossible(run: Run, message: str, fix: str) -> Stopped:
    run.note([IMPOSSIBLE.finding(message, fix)])
    return Stopped()


def _read(run: Run) -> Flow[None]:
    try:
        yield from read_cluster(run)
    except Exception as failure:
        give_up(run, failure)


def maintain_all(runs: Sequence[Run], hosts: Collection[str]) -> Flow[Report]:
    """`hosts` are the compute hosts of all clusters, since one hostlist may name nodes of several."""
    requests, faults = read_requests([run.cluster for run in runs])
    if faults:
        return Report(faults, ["Nothing was changed."])
    every = [Maintenance(run, requests[run.cluster.name]) for run in runs]
    yield from together(map(_read, runs))
    if not any(run.failed for run in runs):
        for own in every:
            others = (name for run in runs if run is not own.run for name in hosts_by_node(run))
            elsewhere = {*others, *(host for host in hosts if host not in own.run.cluster.hosts)}
            own.run.note(check_names(own.run, own.request, elsewhere))
    if not any(run.failed for run in runs):
        busy = [own for own in every if any(chosen(own.run, own.request)) or not own.request.work]
        yield from together(maintain(own, alone=not busy[1:]) for own in busy)
    return report(every)
