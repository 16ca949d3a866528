"""Declared reservations: planned with a change, and made once the cluster and its accounts stand."""

from __future__ import annotations

from ...module_utils._reservations import changes
from ...module_utils._steps.reserving import CompareReservations, DeclareReservations
from .._engine.flow import Flow
from .._run.run import HOST_FAILED, Ending, Run
from .asking import on


def _declares(run: Run) -> bool:
    return bool(run.cluster.reservations) and run.declares


def _can_compare(run: Run) -> bool:
    return bool(run.deployed.live) or not run.deployed.has_state


def read_reservations(run: Run) -> Flow[None]:
    if _declares(run) and not _can_compare(run):
        run.plan.reservations_unknown = True
    elif _declares(run):
        step = CompareReservations(run.cluster.reservations, bool(run.deployed.live))
        outcome = yield from on(run, run.deployed.acting or run.deployed.source, step)
        run.plan.reservations = outcome.changes
        run.note(outcome.findings)


def plan_reservations(run: Run) -> tuple[list[str], list[dict[str, str]]]:
    """The lines and the diff of what will change."""
    if run.plan.reservations_unknown:
        return ["reservations: are compared with the inventory once slurmctld runs"], []
    planned = run.plan.reservations
    return list(map(str, planned)), [changes.diff(planned)] if planned else []


def declare_reservations(run: Run) -> Flow[None]:
    """Also after any change to the cluster, which may have cost a reservation its nodes."""
    if (
        run.failed
        or run.change.restoring
        or not _declares(run)
        or not (run.plan.reservations or run.taking_part)
    ):
        return
    before, run.ending = run.ending, Ending.RESERVATIONS_FAILED
    host = next(each for each in run.locked if each in run.controllers)
    outcome = yield from on(run, host, DeclareReservations(run.cluster.reservations))
    run.note(outcome.findings)
    if outcome.failure:
        run.note([HOST_FAILED.finding(outcome.failure, "Correct slurm_reservations, and run this again.")])
    else:
        run.ending = Ending.VERIFIED if outcome.changes else before
