"""From the target and what is deployed to a decision: refuse, do nothing, prepare hosts, or stage."""

from __future__ import annotations

from dataclasses import replace

from ...module_utils._config import releases, slurm_conf
from ...module_utils._findings import Finding, Rule
from ...module_utils._rehearsal.outcome import Outcome
from ...module_utils._store.files import DATABASE_CONF
from .._change import effects
from .._change.effects import Effect
from .._change.hazards import Hazard, Scope
from .._change.plan import Plan, compare
from .._checks import fitness, state_guards, takeover, versions
from .._checks.files import check_nodes
from .._database import connection, declarations, membership, peers
from .._describe.faults import Faults, hostlist
from .._describe.render import ignored_rules
from .._describe.slurmdbd import conf_in
from .._run.run import Orders, Replies, Run
from .._workflows import applying, controllers, health, report
from . import partial, preparation, rehearsing
from .packaging import Packaging
from .targets import choose_target, files_of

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


def plan(run: Run) -> Orders:
    choose_target(run)
    if run.failed or not run.target:
        return run.finish()
    baselines = run.deployed.baselines()
    run.plan = _compare(run, baselines)
    if partial.catch_up_instead(run):
        run.plan = _compare(run, baselines)
    deployed = (
        slurm_conf.read(baselines[0]) if baselines and baselines[0] != files_of(run, run.aim.bundle) else None
    )
    findings, short = check_nodes(
        run.cluster,
        run.aim.bundle,
        run.aim.conf,
        run.version,
        deployed or (run.aim.conf if baselines else None),
    )
    unfit, damaged = fitness.check(run)
    run.ailing = health.ailing(run, short) | damaged | _short_of_gpus(run)
    connection.extend_plan(run)
    run.verdicts += [*connection.check(run), *declarations.check(run), *versions.check_order(run)]
    run.verdicts += [*findings, *unfit, *_of_hosts(run, bool(baselines)), *preparation.check(run)]
    run.verdicts += [*takeover.check(run), *membership.check(run)]
    run.verdicts += state_guards.check(run)
    if run.failed:
        run.verdicts += _refusals(run)
        return run.finish()

    run.taking_part = [host for host in run.reached if _takes_part(run, host)]
    run.reloads = bool(baselines) and controllers.reloads(run)
    files = files_of(run, run.aim.bundle)
    trial = bool(run.deployed.version or run.prepared) and files != run.tried
    trial = trial and (files not in baselines[:1] or not run.acting or run.mode == "preflight")
    script = rehearsing.script(run) if trial or (baselines and files != run.tried) else None
    if (
        (trial or script)
        and run.source in run.reached
        and Packaging(run).packages(run.cluster.hosts[run.source])
    ):
        # The files may name a plugin in those packages. They are tried once it is there.
        waits = Outcome(skipped=f"{run.source} has yet to get its new packages")
        trial, script, run.rehearsal = False, None, waits if script and run.dry else None
    probe = partial.nodes_to_probe(run)
    others = peers.to_probe(run)
    if not (trial or script or probe or others):
        return decide(run)
    if probe:
        run.news.append(
            f"waits to hear whether slurmd answers on {hostlist(probe)}, which this run leaves out"
        )
    request = {
        "files": files if trial else None,
        "absent": sorted(run.deployed.managed - files.keys()),
        "expected": [extra.path for extra in run.aim.bundle.extras],
        "renaming": any(hazard.key == "ClusterName" for hazard in run.plan.hazards),
        "script": script,
        "answers": run.deployed.live is not None,
        "ignored": sorted(ignored_rules(run.cluster)),
        "probe": probe,
        "peers": others,
    }
    return Orders("examine", {run.source: request})


def _short_of_gpus(run: Run) -> set[str]:
    hosts, measured = run.cluster.hosts, run.aim.bundle.measured
    return {
        host
        for host in run.reached
        if host in measured and len(hosts[host].facts["slurm_gpus"]) < len(measured[host].gpus or ())
    }


def after_examine(run: Run, replies: Replies) -> Orders:
    run.note_findings(replies)
    if run.note_failures("examine", replies) or run.failed:
        run.verdicts += _refusals(run)
        return run.finish()
    reply = replies[run.source]
    run.alive = set(reply["alive"])
    run.findings += peers.judge(run, reply.get("peers", {}), reply["connected"])
    if reply.get("rehearsal"):
        run.rehearsal = Outcome.of(reply["rehearsal"])
    if reply["tried"]:
        run.tried = files_of(run, run.aim.bundle)
    return decide(run)


def after_foresee(run: Run, replies: Replies) -> Orders:
    preparation.note_foreseen(run, replies)
    return decide(run)


def _refusals(run: Run) -> list[Finding]:
    return rehearsing.refusals(run, run.deployed.live, may_wait=bool(run["slurm_drain_timeout"]))


def decide(run: Run) -> Orders:
    run.verdicts += [*_refusals(run), *partial.check(run)]
    if run.failed:
        return run.finish()
    needs = preparation.requests(run)
    if needs and run.prepared:
        run.note_failures("prepare", {host: {"error": preparation.unmet(needs[host])} for host in needs})
        return run.finish()
    if needs and not run.foreseen:
        return preparation.foresee(run, needs)
    if needs and not run.dry:
        return preparation.begin(run)
    run.news += preparation.build_lines(run)
    run.edits = rehearsing.extend_plan(run)
    run.news += [*report.plan_lines(run, needs), *run.edits]
    run.diff = report.diff(run)
    declarations.plan_accounts(run)
    if run.dry or not run.taking_part:
        run.findings += health.of_untouched(run)
    if not run.taking_part:
        return run.finish()
    return applying.stage(run)


def _compare(run: Run, baselines: list[dict[str, str]]) -> Plan:
    deployed, bundle = run.deployed, run.aim.bundle
    result = Plan()
    if not baselines:
        nodes = run.aim.conf.nodes
        result.add(f"installs a new cluster{f' of {hostlist(nodes)}' if nodes else ''}", effects.BOTH)
        return result
    release = releases.resolve(run.version)[0]
    for baseline in baselines:
        other = compare(baseline, files_of(run, bundle), release)
        result.changes = result.changes or other.changes
        result.effects |= other.effects
        result.hazards += [
            each for each in other.hazards if each not in result.hazards and _is_real(run, each)
        ]

    takeover.add_to_plan(run, result)
    earlier = deployed.current.bundle if deployed.current else None
    key = earlier.key if earlier else deployed.key
    if bundle.key != key and (key or "munge" in run.aim.conf.get("AuthType", "auth/munge")):
        result.add("replaces the munge key", effects.COLD | effects.EVERYWHERE)
        if unvisited := deployed.unvisited_nodes(run.aim.conf):
            change = f"The new munge key does not reach {hostlist(unvisited)}"
            harm = "They and their jobs would be cut off from the controller."
            result.hazards.append(Hazard(KEY_MISSES_NODES.name, change, harm, Scope.RUNNING, unvisited))
    old, new = (
        {(extra.path, extra.file.fingerprint) for extra in each.extras}
        for each in (earlier or replace(bundle, extras=[]), bundle)
    )
    database = f"{run.cluster.config_dir}/{DATABASE_CONF}" if conf_in(bundle) else ""  # Compared by meaning.
    for path in sorted({path for path, _ in old ^ new} - {database}):
        result.add(
            f"{'writes' if any(path == each for each, _ in new) else 'removes'} {path}", effects.of_path(path)
        )
    if not deployed.settled:
        result.add("finishes an interrupted run", map(Effect, deployed.journal.get("effects", ())))
    return result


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
            faults.add(EDITED.finding(message, fix), host)
        if not deployed and "slurmd" in run.status[host].running and run.status[host].identity:
            message = (
                f"slurmd runs here, but {run.source} has no slurm.conf. Starting it would kill all jobs."
            )
            fix = f"Restore the controller's state, then add {NO_HISTORY.name} to slurm_ignore_rules once."
            faults.add(NO_HISTORY.finding(message, fix), host)
    return faults.findings()


def _takes_part(run: Run, host: str) -> bool:
    status, wanted = run.status[host], run.aim.assignments[host]
    return connection.needs_starting(run, host) or not (
        status.settled
        and not (run.plan.effects & effects.BOTH and len(wanted.services) > 1)
        and (status.identity, status.files) == (wanted.meta["identity"], wanted.fingerprints)
        and set(wanted.services) <= set(status.running) & set(status.enabled)
        and wanted.fetch.items() <= status.fetched.items()
    )
