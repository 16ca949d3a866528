"""Sending a run's steps, and what every failure of one means."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from enum import IntEnum, auto
from typing import Any, TypeVar

from ...module_utils._findings import Finding, describe_fault
from ...module_utils._steps.step import Context, Failure, Step
from .._describe.faults import Faults, hostlist
from .._engine.flow import Diff, Flow, Note, Replies, ask, meet
from .._run.run import HOST_FAILED, Ending, Run

_T = TypeVar("_T")
_FEW, _MOST_IN_TURN, _SKIPS_A_TASK = 3, 32, 16
Excuse = Callable[[Failure], bool]


class Stopped(Exception):
    """The run does not go on as planned. Its findings say why."""


class LockLost(Stopped):
    """Another run may be at work, so not even a restore is this one's to make."""


class Phase(IntEnum):
    """Where the clusters of one run wait for each other."""

    CHOSEN = auto()
    READ = auto()
    APPROVED = auto()
    PLANNED = auto()
    PREPARED = auto()
    STAGED = auto()
    HELD = auto()
    SWITCHED = auto()
    CHANGED = auto()
    SETTLED = auto()


def context_of(run: Run, patience: float = 0) -> Context:
    locked, change = [] if run.dry else run.locked, run.change
    awaited = [host for host in locked if change.disturbed and host not in change.silent]
    installation = run.cluster.installation()
    return Context(
        run.id, run.dry, run["slurm_timeout"], installation, locked, change.disturbed, awaited, patience
    )


def each(run: Run, steps: Mapping[str, Step[_T]], excuse: Excuse | None = None) -> Flow[Replies[_T]]:
    """On all these hosts at once."""
    replies = yield from ask(steps, context_of(run))
    return (yield from weigh(run, steps, replies, excuse))


def in_turn(
    run: Run, steps: Mapping[str, Step[_T]], excuse: Excuse | None = None, patience: float = 0
) -> Flow[Replies[_T]]:
    """On controllers, one after another, and even if --limit leaves them out."""
    replies = yield from ask(steps, context_of(run, patience), in_turn=True)
    return (yield from weigh(run, steps, replies, excuse))


def sparing(run: Run, steps: Mapping[str, Step[_T]], excuse: Excuse | None = None) -> Flow[Replies[_T]]:
    """For a step that most hosts of the play do not take, since even skipping a task costs Ansible time."""
    few = len(steps) <= min(max(len(run.taking_part) // _SKIPS_A_TASK, _FEW), _MOST_IN_TURN)
    return (yield from (in_turn if few else each)(run, steps, excuse))


def on(run: Run, host: str, step: Step[_T], patience: float = 0) -> Flow[_T]:
    """One step on one host, without which the run cannot go on."""
    replies = yield from in_turn(run, {host: step}, patience=patience)
    if replies.failed:
        raise Stopped
    return replies.ok[host]


def weigh(
    run: Run, steps: Mapping[str, Step[_T]], replies: Replies[_T], excuse: Excuse | None = None
) -> Flow[Replies[_T]]:
    """Make findings of the failures that have no excuse."""
    run.change.hear(replies.answers)
    failed = {
        host: one for host, one in replies.failed.items() if one.lock_lost or not (excuse and excuse(one))
    }
    if failed:
        doing = steps[next(iter(failed))].doing
        blame(run, "restoring" if run.change.restoring else doing, failed)
        yield from say(run, f"{doing} has failed on {hostlist(failed)}; the cause is reported at the end")
    if any(one.lock_lost for one in failed.values()):
        run.ending = Ending.LOCK_LOST
        raise LockLost
    return replies


def blame(run: Run, doing: str, failed: Mapping[str, Failure]) -> None:
    faults = Faults()
    for host, failure in failed.items():
        cause = f"{'it could not be reached: ' * failure.unreachable}{failure.cause.rstrip('.')}"
        faults.add(
            HOST_FAILED.finding(f"While {doing}, {cause}.", "Remove the cause, and run the playbook again."),
            host,
        )
    run.note(faults.findings())


def folded(findings: Mapping[str, Iterable[Finding]]) -> list[Finding]:
    """Hosts' own findings, of which equal ones become one."""
    faults = Faults()
    for host, own in findings.items():
        for finding in own:
            faults.add(replace(finding, host=None), host)
    return faults.findings()


def stop_if_failed(run: Run) -> None:
    if run.failed:
        raise Stopped


def give_up(run: Run, failure: Exception) -> None:
    """Whatever has gone wrong, even in our own code, the run still puts things back and unlocks."""
    run.given_up = True
    if not isinstance(failure, Stopped):
        message = f"The collection has a fault on the control node: {describe_fault(failure)}."
        run.note([HOST_FAILED.finding(message, "Report it, and run the playbook again.")])
        run.ending = Ending.BROKEN_OFF if run.change.disturbed else run.ending


def nothing(runs: list[Run]) -> Flow[None]:
    yield from ()


def keep_in_step(run: Run, phase: Phase, work: Callable[[list[Run]], Flow[Any]] = nothing) -> Flow[None]:
    """Clusters that share a database of ours go on only if all of them are fit to."""
    yield from meet(phase, run, work)
    if run.accounting and run.accounting.unfit and not run.change.restoring:
        run.ending = Ending.HALTED
        raise Stopped


def say(run: Run, *lines: str, diff: Sequence[Diff] = ()) -> Flow[None]:
    yield Note([f"{run.cluster.name}: {line}" for line in lines], diff=diff)
