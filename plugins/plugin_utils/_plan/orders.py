"""What each host is told in the steps of a change."""

from __future__ import annotations

from collections.abc import Container, Iterable, Sequence
from dataclasses import replace

from ...module_utils._canary.canary import Faults
from ...module_utils._config.hostlist import fold_sorted
from ...module_utils._host.programs import node_programs
from ...module_utils._host.services import DAEMONS
from ...module_utils._steps.holding import Hold
from ...module_utils._steps.staging import Stage
from ...module_utils._steps.step import Step
from ...module_utils._steps.switching import Launch, Reload, Switch
from .._change.effects import BOTH, Effect
from .._change.hazards import Scope
from .._run.run import Run
from .._run.visits import pack
from . import canaries, controllers, health, rehearsing
from .visiting import before_change


def stagings(run: Run, hosts: Sequence[str], *, only_trying: bool = False) -> dict[str, Stage]:
    known = {pair.value for conf in run.deployed.confs[:1] for pair in node_programs(conf.document)}
    assignments, steps = run.target.assignments, {}
    for own in {assignments[host] for host in hosts}:
        files = {path: own.files[path] for path in own.scripts} if run.dry or only_trying else own.files
        meta = {**own.meta, "serial": run.deployed.serial + 1}
        meta.update({"continues": True} if run.rotating_to else {})
        steps[own] = Stage(files, list(own.files), own.remove, own.folders, run.target.origin, meta)
        if not run.change.restoring:
            steps[own] = replace(
                steps[own],
                programs=own.programs,
                scripts=own.scripts,
                foreign_scripts=sorted({pair.value for pair in own.programs} - known - own.files.keys()),
                reserve="slurmctld" in own.services,
                served=own.served,
                only_tries=only_trying,
            )
    return {host: steps[assignments[host]] for host in hosts}


def trials(run: Run, hosts: Sequence[str]) -> dict[str, Stage]:
    steps = stagings(run, hosts, only_trying=True).items()
    return {host: replace(step, canary=canaries.order(run, host, switched=False)) for host, step in steps}


def holds(run: Run) -> dict[str, Hold]:
    plan, hazards = run.plan, rehearsing.hazards(run)
    rehearsal = plan.rehearsal if plan.reloads and plan.rehearsal and not plan.rehearsal.skipped else None
    step = Hold(
        journal={
            "effects": sorted(effect.value for effect in plan.effects),
            "cleared": [hazard.change for hazard in plan.hazards],
            "healthy": sorted(health.healthy_before(run)),
            "old_key": health.with_old_key(run),
            "returning_to": plan.generation,
        },
        acting=False,
        tokens=list(run.change.tokens.values()),
        drain=fold_sorted(name for hazard in hazards for name in hazard.nodes),
        close=[hazard.partition for hazard in hazards if hazard.partition],
        close_all=any(hazard.scope is Scope.ALL for hazard in hazards),
        database=canaries.needs_database(run),
        script=rehearsing.script(run) if rehearsal else None,
        rehearsed=rehearsal.fingerprint if rehearsal else "",
        visits=pack(before_change(run) or None),
    )
    return {
        host: replace(
            step, acting=host == acting(run), journal=step.journal if host in run.taking_part else None
        )
        for host in run.every_controller
        if host in run.taking_part or host == acting(run)
    }


def acting(run: Run) -> str:
    return run.deployed.acting if run.deployed.live else ""


def generations(run: Run) -> int:
    return int(max(run["slurm_generations"], 2))


def switches(run: Run, hosts: Iterable[str]) -> dict[str, Switch]:
    early = Effect.STOP_FIRST in run.plan.effects and bool(controllers.taking_part(run))
    undo, assignments = run.change.restoring or run.mode == "rollback", run.target.assignments
    owns, reshaped = ((host, assignments[host]) for host in hosts), health.reshaped(run)
    return {
        host: Switch(own.remove, own.logs, early, undo, bool(own.fetch), host in reshaped)
        for host, own in owns
    }


def reloads(run: Run, *, requested: bool, lagging: Container[str] = ()) -> dict[str, Step[Faults]]:
    effects, steps = run.plan.effects, dict[str, Reload]()
    for host in run.taking_part:
        own = run.target.assignments[host]
        if host in run.change.recorded:
            steps.update({host: reloading(run, host)} if host in lagging else {})
        elif any(DAEMONS[name].follows_controller for name in DAEMONS.keys() & own.services):
            steps[host] = Reload(
                restart=Effect.RESTART_NODES in effects or controllers.is_behind(run, host),
                reload=bool(effects & BOTH),
                requested=requested,
                reexecutes=controllers.reexecutes(run, host),
                fetch=own.fetch,
            )
    launches = {}
    for host, canary in canaries.orders(run, switched=True):
        if host in run.change.recorded and host not in steps:
            launches[host] = launching(run, host)
        elif host in steps or host != verifier(run):
            steps[host] = replace(steps.get(host, Reload()), canary=canary)
    return {**steps, **launches}


def verifier(run: Run) -> str:
    return next(iter(controllers.taking_part(run)), run.deployed.acting or run.deployed.source)


def reloading(run: Run, host: str) -> Reload:
    """For a node that has missed the reconfigure, and has no change of its own under way."""
    own = run.target.assignments[host]
    return Reload(reload=True, reexecutes=True, fetch=own.fetch, logs=own.logs)


def launching(run: Run, host: str) -> Launch:
    return Launch(canaries.order(run, host, switched=True), run.target.assignments[host].fetch)
