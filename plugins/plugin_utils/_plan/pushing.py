"""Which nodes the controller sees to load a change, so that no task need ask them, and what a miss means."""

from __future__ import annotations

from collections.abc import Iterator

from ...module_utils._findings import Finding
from ...module_utils._host.services import DAEMONS
from ...module_utils._slurm.live import Live
from .._change.effects import BOTH, EVERYWHERE, GENTLE, Effect
from .._describe.faults import hostlist
from .._run.run import Run
from .._run.visits import UNKNOWN
from . import controllers, keys
from .health import NODE_HARMED
from .partial import BEHIND

_FEW, _SHARE = 2, 0.02
"""So many nodes may well have gone down before Slurm has noticed. More are the change's doing."""


def may_record(run: Run, host: str) -> bool:
    """Whether the host has done its part once it has switched."""
    plan, deployed, own, status = run.plan, run.deployed, run.target.assignments[host], run.status[host]
    daemons = DAEMONS.keys() & own.services
    if run.change.restoring or plan.effects - GENTLE - EVERYWHERE - {Effect.RESTART_DATABASE}:
        return False
    if not (deployed.live and status.identity and daemons <= {"slurmd"} and host not in run.every_controller):
        return False
    # A node that had missed a round of a key's rotation would be cut off by the next.
    if host in plan.already_down or controllers.is_behind(run, host) or keys.changes_key(run):
        return False
    if not (daemons and plan.effects & BOTH):
        return own.fetch.items() <= status.fetched.items()
    told = controllers.lead(run) == deployed.acting and controllers.reexecutes(run, host)
    return told and _answers(run, deployed.live, host)


def _answers(run: Run, live: Live | None, host: str) -> bool:
    node = live.nodes.get(run.target.bundle.node_of.get(host, "")) if live else None
    return node is not None and node.heard_from and not node.asleep


def choose(run: Run) -> None:
    """Once the hosts have switched."""
    change, node_of, live = run.change, run.target.bundle.node_of, run.change.before or run.deployed.live
    change.watched, change.missed = {}, set()
    if controllers.reloads(run) and live:
        recorded = change.recorded if run.plan.effects & BOTH else ()
        hosts = [host for host in (*recorded, *run.carried) if node_of.get(host) in live.nodes]
        change.watched = {
            host: node_of[host] for host in hosts if host in recorded or _answers(run, live, host)
        }
        silent = (host for host in hosts if host not in change.watched)
        change.missed = {host for host in silent if not live.nodes[node_of[host]].asleep}


def judge(run: Run) -> Iterator[Finding]:
    change = run.change
    lost = (change.missed & change.watched.keys()) - run.plan.already_down
    if len(lost) > max(_FEW, _SHARE * len(change.watched)) or (lost and len(lost) == len(change.watched)):
        message = "Its slurmd answered before, but has not loaded the files, and it cannot be asked why."
        yield NODE_HARMED.finding(message, "Look in slurmd's log there.", host=hostlist(lost))


def of_missed(run: Run) -> Iterator[Finding]:
    earlier = {host for host in run.carried if run.deployed.visits.get(host, UNKNOWN).missed}
    if missed := run.change.missed | (earlier - run.change.watched.keys()):
        message = "Its slurmd has missed a change, and the host could not be visited."
        yield BEHIND.finding(message, "Run `install` again once it is back.", host=hostlist(missed))
