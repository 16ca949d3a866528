"""From the target and what is deployed to a plan, and to the reasons for refusing it."""

from __future__ import annotations

from dataclasses import replace

from ...module_utils._config import slurm_conf
from ...module_utils._findings import Finding, Rule
from ...module_utils._host.auth import MUNGE, uses_munge
from ...module_utils._rehearsal.outcome import Outcome
from ...module_utils._steps.trying import Tried, TryFiles
from ...module_utils._store.files import DATABASE_CONF
from .._change import effects
from .._change.effects import Effect
from .._change.hazards import Hazard, Scope
from .._change.plan import compare
from .._checks import fitness, state_guards, takeover, versions
from .._checks.files import check_nodes
from .._database import connection, declarations, membership, peers
from .._describe.faults import Faults, hostlist
from .._describe.render import ignored_rules
from .._describe.slurmdbd import conf_in
from .._run.run import Run
from . import controllers, health, partial, preparation, rehearsing
from .packaging import Packaging

EDITED = Rule(
    "edited-by-hand",
    "warning",
    "A managed file was changed on a host since the last run.",
    "The run replaces it, after keeping the host's files as a generation under /var/lib/slurmwright.",
)
NO_HISTORY = Rule(
    "controller-replaced",
    "error",
    "Nodes run Slurm, but the controller has no configuration.",
    "A new controller without the old one's saved state starts with an empty queue, and kills every job "
    "that its nodes report. Restore StateSaveLocation first, or add the host as a backup on shared state.",
)
KEY_MISSES_NODES = Rule(
    "key-misses-nodes",
    "error",
    "The munge key is to be replaced while jobs run on cloud or dynamic nodes.",
    "No run visits those nodes, so they keep the old key until they get a new machine. With "
    "slurm_drain_timeout the run drains them and waits.",
)


def draft(run: Run) -> None:
    """All that can be known without asking a host anything more."""
    plan, baselines = run.plan, run.deployed.baselines()
    _compare(run, baselines)
    if partial.catch_up_instead(run):
        _compare(run, baselines)
    bundle, conf = run.target.bundle, run.target.conf
    deployed = (
        slurm_conf.read(baselines[0])
        if baselines and baselines[0] != run.deployed.after(bundle.config)
        else None
    )
    findings, short = check_nodes(
        run.cluster, bundle, conf, plan.version, deployed or (conf if baselines else None)
    )
    unfit, damaged = fitness.check(run)
    plan.already_down = health.already_down(run, short) | damaged | _short_of_gpus(run)
    connection.extend_plan(run)
    plan.findings += [*connection.check(run), *declarations.check(run), *versions.check_order(run)]
    plan.findings += [*findings, *unfit, *_of_hosts(run, bool(baselines)), *preparation.check(run)]
    plan.findings += [*takeover.check(run), *membership.check(run), *state_guards.check(run)]
    if not run.failed:
        run.taking_part = [host for host in run.reached if _takes_part(run, host)]
        plan.reloads = bool(baselines) and controllers.reloads(run)


def trial(run: Run) -> TryFiles | None:
    """What the controller is to try, if anything."""
    plan, deployed, baselines = run.plan, run.deployed, run.deployed.baselines()
    files, source = run.deployed.after(run.target.bundle.config), run.deployed.source
    starts = bool(deployed.version or plan.prepared) and files != plan.tried
    starts = starts and (files not in baselines[:1] or not deployed.acting or run.mode == "preflight")
    script = rehearsing.script(run) if starts or (baselines and files != plan.tried) else None
    if (starts or script) and source in run.reached and Packaging(run).packages(run.cluster.hosts[source]):
        # The files may name a plugin in those packages. They are tried once it is there.
        waits = Outcome(skipped=f"{source} has yet to get its new packages")
        starts, script, plan.rehearsal = False, None, waits if script and run.dry else None
    step = TryFiles(
        files=files if starts else None,
        absent=sorted(deployed.managed - files.keys()),
        expected=[extra.path for extra in run.target.bundle.extras],
        renaming=any(hazard.key == "ClusterName" for hazard in plan.hazards),
        script=script,
        answers=deployed.live is not None,
        ignored=ignored_rules(run.cluster),
        nodes=partial.nodes_to_probe(run),
        peers=peers.to_probe(run),
    )
    return step if starts or script or step.nodes or step.peers else None


def note_trial(run: Run, step: TryFiles, reply: Tried) -> None:
    plan = run.plan
    run.note(peers.judge(run, reply.peers, reply.connected))
    plan.alive, plan.peers_tried = reply.alive, True
    plan.rehearsal, plan.tried = reply.rehearsal or plan.rehearsal, step.files or plan.tried


def refuse(run: Run) -> None:
    """Add the findings that the queue gives."""
    sound = not run.failed
    run.plan.findings += rehearsing.refusals(
        run, run.deployed.live, may_wait=bool(run["slurm_drain_timeout"])
    )
    run.plan.findings += partial.check(run) if sound else []


def _short_of_gpus(run: Run) -> set[str]:
    hosts, measured = run.cluster.hosts, run.target.bundle.measured
    return {
        host
        for host in run.reached
        if host in measured and len(hosts[host].facts["slurm_gpus"]) < len(measured[host].gpus or ())
    }


def _compare(run: Run, baselines: list[dict[str, str]]) -> None:
    deployed, bundle = run.deployed, run.target.bundle
    plan = run.plan
    plan.changes, plan.effects, plan.hazards = [], set(), []
    if not baselines:
        nodes = run.target.conf.nodes
        plan.add(f"installs a new cluster{f' of {hostlist(nodes)}' if nodes else ''}", effects.BOTH)
        return
    for baseline in baselines:
        other = compare(baseline, run.deployed.after(bundle.config), plan.release)
        plan.changes = plan.changes or other.changes
        plan.effects |= other.effects
        plan.hazards += [each for each in other.hazards if each not in plan.hazards and _is_real(run, each)]

    takeover.add_to_plan(run, plan)
    earlier = deployed.current.bundle if deployed.current else None
    key = earlier.key if earlier else deployed.key
    if bundle.key != key and (key or uses_munge(run.target.conf.get("AuthType"))):
        plan.add("replaces the munge key", effects.COLD | effects.EVERYWHERE, MUNGE.key)
        if unvisited := deployed.unvisited_nodes(run.target.conf):
            change = f"The new munge key does not reach {hostlist(unvisited)}"
            harm = "They and their jobs would be cut off from the controller."
            plan.hazards.append(Hazard(KEY_MISSES_NODES.name, change, harm, Scope.RUNNING, unvisited))
    old, new = (
        {(extra.path, extra.file.fingerprint) for extra in each.extras}
        for each in (earlier or replace(bundle, extras=[]), bundle)
    )
    database = f"{run.cluster.config_dir}/{DATABASE_CONF}" if conf_in(bundle) else ""  # Compared by meaning.
    for path in sorted({path for path, _ in old ^ new} - {database}):
        plan.add(
            f"{'writes' if any(path == each for each, _ in new) else 'removes'} {path}",
            effects.of_path(path),
            path,
        )
    if not deployed.settled:
        plan.add("finishes an interrupted run", map(Effect, deployed.journal.get("effects", ())))


def _is_real(run: Run, hazard: Hazard) -> bool:
    """An edit that no daemon has loaded endangers nothing, nor does mending a cluster that never ran."""
    deployed = run.deployed
    if deployed.live:
        return not hazard.is_in_force(deployed.live.settings)
    never_ran = deployed.current is not None and not deployed.history
    return not never_ran and hazard.change not in deployed.journal.get("cleared", ())


def _of_hosts(run: Run, deployed: bool) -> list[Finding]:
    faults = Faults()
    for host in run.reached:
        if edited := run.status[host].edited:
            message = f"{', '.join(edited)} changed by hand since the last run."
            fix = "Put the change into the inventory if it is to stay. A copy is kept in a generation."
            faults.report(EDITED, message, fix, host)
        if not deployed and "slurmd" in run.status[host].running and run.status[host].identity:
            source = run.deployed.source
            message = f"slurmd runs here, but {source} has no slurm.conf. Starting it would kill all jobs."
            fix = f"Restore the controller's state, then add {NO_HISTORY.name} to slurm_ignore_rules once."
            faults.report(NO_HISTORY, message, fix, host)
    return faults.findings()


def _takes_part(run: Run, host: str) -> bool:
    status, wanted = run.status[host], run.target.assignments[host]
    return connection.needs_starting(run, host) or not (
        status.settled
        and not (run.plan.effects & effects.BOTH and len(wanted.services) > 1)
        and (status.identity, status.files) == (wanted.meta["identity"], wanted.fingerprints)
        and set(wanted.services) <= set(status.running) & set(status.enabled)
        and wanted.fetch.items() <= status.fetched.items()
    )
