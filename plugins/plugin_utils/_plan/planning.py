"""From the target and what is deployed to a plan, and to the reasons for refusing it."""

from __future__ import annotations

from dataclasses import replace

from ...module_utils._findings import Finding, Rule
from ...module_utils._rehearsal.outcome import Outcome
from ...module_utils._slurm.configured import Difference
from ...module_utils._steps.inspecting import FindEdits
from ...module_utils._steps.trying import Tried, TryFiles
from ...module_utils._store.files import DATABASE_CONF
from ...module_utils._trial.rules import HOST_NOT_A_CONTROLLER
from .._change import effects
from .._change.effects import Effect
from .._change.hazards import Hazard
from .._change.plan import compare
from .._checks import fitness, state_guards, takeover, versions
from .._checks.files import check_nodes
from .._database import connection, declarations, membership, peers
from .._describe.faults import Faults, hostlist
from .._describe.render import ignored_rules
from .._describe.slurmdbd import conf_in
from .._run import parsed
from .._run.run import Run
from . import controllers, health, keeping, keys, partial, preparation, rehearsing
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
    "that its nodes report. The playbook `restore` rebuilds it from a backup. To move a controller that "
    "still exists, keep the old host in the inventory for that run, as in slurm_login.",
)
UPGRADING = Rule(
    "upgrade-unfinished",
    "error",
    "An upgrade was interrupted while it replaced this host's Slurm.",
    "Only `upgrade` knows whether its daemons may start. Once the controllers and this host are through, "
    "`install` works, whichever release the other hosts have. This rule cannot be ignored.",
)


def draft(run: Run) -> None:
    """All that can be known without asking a host anything more."""
    plan, baselines = run.plan, run.deployed.baselines()
    _compare(run, baselines)
    if partial.catch_up_instead(run):
        _compare(run, baselines)
    bundle, conf = run.target.bundle, run.target.conf
    deployed = (
        parsed.read(baselines[0]) if baselines and baselines[0] != run.deployed.after(bundle.config) else None
    )
    findings, short = check_nodes(
        run.cluster, bundle, conf, plan.version, deployed or (conf if baselines else None), run.carried
    )
    unfit, damaged = fitness.check(run)
    plan.already_down = health.already_down(run, short) | damaged | _short_of_gpus(run)
    connection.extend_plan(run)
    plan.findings += [*connection.check(run), *declarations.check(run), *versions.check_order(run)]
    plan.findings += [*findings, *unfit, *_of_hosts(run, bool(baselines)), *preparation.check(run)]
    plan.findings += [
        *takeover.check(run),
        *membership.check(run),
        *state_guards.check(run),
        *keys.check(run),
    ]
    _choose_hosts(run)


def _choose_hosts(run: Run) -> None:
    if not run.failed:
        run.taking_part = [host for host in run.reached if _takes_part(run, host)]
        run.plan.reloads = bool(run.deployed.baselines()) and controllers.reloads(run)


def search_for_edits(run: Run) -> FindEdits | None:
    """Only if slurmctld's values have moved, and no rehearsal is about to show how."""
    deployed = run.deployed
    if deployed.as_loaded or not (deployed.live and deployed.baselines()):
        return None
    if run.mode != "drift" and (run.plan.reloads or run.mode not in ("install", "preflight")):
        return None
    others = deployed.live.settings.get("HASH_VAL", "Match") != "Match"
    others = others and deployed.settled and not deployed.edited and not takeover.is_hand_kept(run)
    return FindEdits(deployed.loaded(), [extra.path for extra in run.target.bundle.extras], others)


def note_edits(run: Run, step: FindEdits, reply: list[Difference] | str) -> None:
    plan = run.plan
    plan.others_loaded = step.others_loaded
    plan.astray, plan.edits_unknown = ((), reply) if isinstance(reply, str) else (reply, "")


def undo_edits(run: Run) -> None:
    """A run that --limit narrows leaves them, since a reconfigure reaches every node."""
    plan, live, whole = run.plan, run.deployed.live, run.limit >= run.cluster.hosts.keys()
    if plan.reloads or not (live and run.deployed.confs and whole and run.mode in ("install", "preflight")):
        return
    if plan.astray or plan.others_loaded or keeping.opened(run.deployed.confs[0], live):
        plan.extend([effects.RELOAD])
        _choose_hosts(run)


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
        ignored={*ignored_rules(run.cluster), *[HOST_NOT_A_CONTROLLER.name] * (source in run.former)},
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
        files = run.deployed.after(bundle.config)
        other = compare(baseline, files, plan.release, (parsed.read(baseline), parsed.read(files)))
        plan.changes = plan.changes or other.changes
        plan.effects |= other.effects
        plan.hazards += [each for each in other.hazards if each not in plan.hazards and _is_real(run, each)]

    takeover.add_to_plan(run, plan)
    if run.former:
        moving = f"moves slurmctld and its saved state from {hostlist(run.former)} to {run.controllers[0]}"
        plan.add(moving, effects.COLD | effects.EVERYWHERE)
        plan.hazards += [each for each in state_guards.of_new_address(run) if _is_real(run, each)]
    if run.restoring_from and run.recovery.acts:
        plan.add(f"restores {', '.join(run.recovery.acts)} from {run.recovery.backup.folder}", effects.GENTLE)
    earlier = deployed.current.bundle if deployed.current else None
    keys.add_to_plan(run)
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
        if version := run.status[host].upgrading:
            fix = f"Run `upgrade` with slurm_upgrade_to={version} to finish it."
            faults.report(UPGRADING, f"It is half-way to Slurm {version}.", fix, host)
        if edited := run.status[host].edited:
            message = f"{', '.join(edited)} changed by hand since the last run."
            fix = "Put the change into the inventory if it is to stay. A copy is kept in a generation."
            faults.report(EDITED, message, fix, host)
        if not deployed and "slurmd" in run.status[host].running and run.status[host].identity:
            source = run.deployed.source
            message = f"slurmd runs here, but {source} has no slurm.conf. Starting it would kill all jobs."
            fix = (
                "Run `restore` if the controller is lost. If it is to move, keep the old one in slurm_login."
            )
            faults.report(NO_HISTORY, message, fix, host)
    return faults.findings()


def _takes_part(run: Run, host: str) -> bool:
    status, wanted = run.status[host], run.target.assignments[host]
    return connection.needs_starting(run, host) or not (
        status.settled
        and not run.stale(host)
        and not (run.plan.effects & effects.BOTH and wanted.daemons)
        and (status.identity, status.files) == (wanted.meta["identity"], wanted.fingerprints)
        and set(wanted.services) <= set(status.running) & set(status.enabled)
        and wanted.fetch.items() <= status.fetched.items()
    )
