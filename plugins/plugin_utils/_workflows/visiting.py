"""A run that leaves hosts to Slurm: whom it measures, and how it reaches the other nodes without SSH."""

from __future__ import annotations

import base64
import io
import zipfile
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import TypeVar

from ...module_utils._canary.canary import LAUNCH, Baseline, Faults
from ...module_utils._config.slurm_conf import SlurmConf
from ...module_utils._steps.relaying import Errand, Relay
from ...module_utils._steps.staging import Staged
from ...module_utils._steps.step import Step
from .._describe import hooks
from .._describe.cluster import DATABASE
from .._describe.faults import hostlist
from .._engine.flow import Flow, Focus, Replies, meet
from .._plan import canaries, orders, visiting
from .._run.run import Run
from .asking import Phase, blame, each, in_turn, say
from .opening import measure

_T = TypeVar("_T")
_LATE_VISITS = 32
_NOT_ON_NODES = ("_accounting", "_fabric", "_rehearsal", "_upgrade")


def measure_first(run: Run) -> Flow[None]:
    """Everyone, unless the controllers may know better."""
    if visiting.is_sparing(run) and run.limit >= run.cluster.hosts.keys():
        servers = dict.fromkeys((*run.controllers, *run.cluster.role(DATABASE)))
        yield from measure(run, servers, few=True)
        if any("slurmctld" in run.status[host].running for host in run.controllers if host in run.status):
            return
    yield from _measure_rest(run)


def measure_others(run: Run) -> Flow[None]:
    run.carried = visiting.candidates(run)
    yield from meet(Phase.CHOSEN, run, _focus)
    yield from _measure_rest(run)
    for host in visiting.only_missed(run) if visiting.is_sparing(run) else ():
        del run.unreachable[host]
        run.carried.add(host)


def _focus(runs: list[Run]) -> Flow[None]:
    if any(run.carried for run in runs):
        yield Focus([host for run in runs for host in run.limit - run.carried], early=True)


def measure_due(run: Run) -> Flow[bool]:
    """Whether the drafted plan has shown hosts to need a visit, so that it must be drafted again."""
    due = visiting.due(run, run.carried)
    run.carried -= due
    yield from _measure_rest(run)
    return bool(due)


def _measure_rest(run: Run) -> Flow[None]:
    yield from measure(run, (host for host in run.cluster.hosts if host not in run.carried))


@cache
def _code() -> str:
    folder, packed = Path(__file__).parents[2] / "module_utils", io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(f"{folder.name}/__init__.py", "")
        for file in folder.rglob("*.py"):
            if file.parent.name not in _NOT_ON_NODES:
                archive.writestr(str(file.relative_to(folder.parent)), file.read_bytes())
    return base64.b64encode(packed.getvalue()).decode()


def _relay(run: Run, groups: Sequence[Mapping[str, Step[_T]]], via: str) -> Flow[Replies[_T]]:
    """One host of each group takes its step: the first that Slurm can reach."""
    if not (groups := [group for group in groups if group]):
        return Replies()
    node_of, disturbed = run.target.bundle.node_of, run.change.disturbed
    conf, files = (run.target.conf, run.target.bundle.config) if disturbed else _present(run)
    epilogs = [] if hooks.spares_relays(conf, files) else conf.settings.get("Epilog", ())
    errands = [[Errand(node_of[host], step) for host, step in group.items()] for group in groups]
    step = Relay(errands, _code(), list(filter(None, epilogs)), canaries.user(run))
    by_node = (yield from in_turn(run, {via: step})).ok.get(via, {})
    answers = {host: by_node[node_of[host]] for group in groups for host in group if node_of[host] in by_node}
    replies: Replies[_T] = Replies.of(answers)
    if failed := {host: one for host, one in replies.failed.items() if not one.unreachable}:
        blame(run, next(iter(groups[0].values())).doing, failed)
    return replies


def _present(run: Run) -> tuple[SlurmConf, Mapping[str, str]]:
    return run.deployed.confs[0], run.deployed.loaded()


def try_staged(run: Run) -> Flow[Mapping[str, Staged]]:
    """On one node of each kind that is left to Slurm."""
    kinds = run.change.kinds = canaries.kinds_left_to_slurm(run)
    if not kinds or (run.dry and not hooks.spares_relays(*_present(run))):  # The site's prolog would run.
        return {}
    groups = [orders.trials(run, kind[: canaries.TRIES]) for kind in kinds]
    replies = yield from _relay(run, groups, run.deployed.acting)
    tried = dict(replies.ok)
    for kind in (kind for kind in kinds if replies.ok.keys().isdisjoint(kind) and kind[0] in replies.failed):
        cause = replies.failed[kind[0]].cause
        tried[kind[0]] = Staged(list(canaries.untried(run, kind[0], cause)), Baseline({LAUNCH: cause}, {}))
    return tried


def catch_up(run: Run, lagging: Mapping[str, bool], via: str) -> Flow[None]:
    """`lagging` are the hosts that have not loaded the files, each with whether its slurmd answers."""
    steps = {host: orders.reloading(run, host) for host in list(lagging)[:_LATE_VISITS]}
    if lagging:
        yield from say(run, f"{hostlist(lagging)} has not loaded the files that the controller sent")
    own = {host: step for host, step in steps.items() if host in run.limit}
    done = set((yield from each(run, own, lambda failure: True)).ok)
    alive = [{host: step} for host, step in steps.items() if host not in done and lagging[host]]
    done.update((yield from _relay(run, alive, via)).ok)
    run.change.missed |= lagging.keys() - done


def launch(run: Run, via: str) -> Flow[dict[str, Faults]]:
    """A canary on one node of each kind that has loaded the files."""
    change, groups = run.change, []
    for kind in change.kinds:
        loaded = (host for host in kind if host not in change.missed)
        hosts = sorted(loaded, key=lambda host: host not in change.tried_scripts)[: canaries.TRIES]
        groups.append({host: orders.launching(run, host) for host in hosts})
    replies = yield from _relay(run, groups, via)
    results = dict(replies.ok)
    for kind, group in zip(change.kinds, groups):
        if results.keys().isdisjoint(kind):
            host = next(iter(group), kind[0])
            failure = replies.failed.get(host)
            results[host] = {LAUNCH: failure.cause if failure else "finds no such node with the files"}
    return results
