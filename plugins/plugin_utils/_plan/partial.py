"""Runs that do not reach every host: with --limit, or with hosts that are down."""

from __future__ import annotations

from dataclasses import replace

from ...module_utils._config import values
from ...module_utils._findings import Finding, Rule
from ...module_utils._store.files import HOOKS
from .._change.effects import Effect
from .._describe.faults import hostlist
from .._run import parsed
from .._run.run import Run
from .keys import changes_key
from .targets import target_of

BEHIND = Rule(
    "hosts-behind",
    "warning",
    "Some hosts were not reached, and may have older files than the others.",
    "They keep their definition, and the next run that reaches them brings them up to date.",
)
SPLIT = Rule(
    "partial-run-splits-cluster",
    "error",
    "A change would reach only some of the live hosts.",
    "Hosts with different files disagree on limits, scripts and plugins. They also relay messages by their "
    "own slurm.conf, so one that lacks a new node, address, port or key breaks job launches for the others "
    "too. Hosts that are down do not count. --limit may leave out nodes that are out of service, and "
    "configless ones that only need the new files.",
)
SCRIPT_MISSES_NODES = Rule(
    "script-misses-nodes",
    "error",
    "A new prolog or epilog cannot reach cloud, dynamic or image nodes that are up.",
    "Slurm would drain each at its next job. The controller sends our scripts from Slurm 23.11, unless "
    "SlurmdSpoolDir has %n or %h, and to cloud and dynamic nodes only with job temp. Otherwise a node has "
    "those of its image or boot script.",
)
POSTPONED = Rule(
    "change-postponed",
    "warning",
    "The inventory has a change that a run limited to some nodes does not make.",
    "Such a run gives its hosts what the controller has, so that the cluster stays of one piece.",
)


def _needs_everyone(run: Run) -> bool:
    return bool(run.deployed.baselines()) and not run.plan.effects.isdisjoint(
        (Effect.EVERYWHERE, Effect.STOP_FIRST)
    )


def _changes_shared_files(run: Run) -> bool:
    config = run.target.bundle.config
    differs = any(
        run.deployed.config.get(name) != config.get(name) for name in {*config, *run.deployed.managed}
    )
    return bool(run.plan.changes and run.deployed.baselines()) and differs


def catch_up_instead(run: Run) -> bool:
    """A run without a controller can put no change in force, so give its hosts what the controller has."""
    deployed = run.deployed
    if run.mode == "rollback" or not run.limit.isdisjoint(run.controllers) or not deployed.current:
        return False
    bundle = deployed.current.bundle
    known = all(host in bundle.node_of or host not in run.target.bundle.node_of for host in run.reached)
    if not (
        known
        and deployed.settled
        and not deployed.edited
        and (_changes_shared_files(run) or _needs_everyone(run))
    ):
        return False
    message = f"This run gives its hosts the controller's present files, and leaves out: {run.plan}."
    run.plan.findings.append(POSTPONED.finding(message, "Run `install` without --limit."))
    bundle = replace(bundle, packages=run.target.bundle.packages, job_tmp_base=run.target.bundle.job_tmp_base)
    run.plan.target = target_of(run, bundle, deployed.current.origin)
    return True


def nodes_to_probe(run: Run) -> dict[str, tuple[str, int]]:
    """Where the slurmd of each absent node listens. Slurm takes minutes to notice that one is down."""
    asked = (
        [*run.left_out, *run.unreachable]
        if _needs_everyone(run)
        else run.left_out
        if _changes_shared_files(run)
        else []
    )
    if not asked:
        return {}
    conf = parsed.read(run.deployed.baselines()[0])
    nodes = ((host, conf.nodes.get(run.target.bundle.node_of.get(host, ""))) for host in asked)
    return {
        host: (node.address, values.leading_integer(node.get("Port") or conf.get("SlurmdPort")) or 6818)
        for host, node in nodes
        if node
    }


def check(run: Run) -> list[Finding]:
    findings = []
    left_out = run.left_out
    if run.unreachable:
        cause = next(iter(run.unreachable.values())).rstrip(".")
        message = f"Could not be reached, so is behind any change: {cause}."
        message += " After this one, Slurm will not work there until it has caught up." * _needs_everyone(run)
        findings.append(
            BEHIND.finding(message, "Run `install` again once it is back.", host=hostlist(run.unreachable))
        )
    if left_out and run.plan.changes:
        message = "Is outside --limit, so is behind: it keeps the old files."
        findings.append(BEHIND.finding(message, "Run `install` without --limit.", host=hostlist(left_out)))
    new = {f"{HOOKS}/{kind}" for kind in ("prolog", "epilog", "task_prolog")} - run.deployed.config.keys()
    if run.mode != "rollback" and (names := sorted(new & run.target.bundle.config.keys())):
        findings += _missed(run, names[0])
    if stranded := _stranded(run, left_out):
        message = (
            "Would keep the old files and no longer work with the others, so jobs could not be launched. "
            if _needs_everyone(run)
            else "Would keep the old files, and so disagree with the others. "
        )
        fix = "Run without --limit, or stop slurmd on hosts that cannot be reached."
        findings.append(SPLIT.finding(f"{message}The plan is: {run.plan}.", fix, host=hostlist(stranded)))
    return findings


def _missed(run: Run, script: str) -> list[Finding]:
    nodes = run.deployed.unvisited_nodes(run.target.conf)
    message = f"No run visits it, and Slurm cannot send it the new {script}, so its next job would fail."
    fix = "Drain it, run with this rule in slurm_ignore_rules, and boot it with the new scripts."
    return [SCRIPT_MISSES_NODES.finding(message, fix, host=hostlist(nodes))] if nodes else []


def _stranded(run: Run, left_out: list[str]) -> list[str]:
    bundle = run.target.bundle
    controllers = [host for host in left_out if host in run.controllers]
    if not run.deployed.baselines():
        return controllers if run.controllers[0] in controllers else []
    stopping = Effect.STOP_FIRST in run.plan.effects
    served = frozenset() if stopping or changes_key(run) else bundle.configless
    clients = [host for host in left_out if host not in bundle.node_of]
    if Effect.EVERYWHERE in run.plan.effects:
        return [host for host in (*clients, *run.plan.alive) if host not in served]
    if not _changes_shared_files(run):
        return controllers if stopping else []
    if any(
        name.startswith(f"{HOOKS}/") and run.deployed.config.get(name) != text
        for name, text in bundle.config.items()
    ):
        served = frozenset()
    in_service = (set(run.plan.alive) - run.plan.already_down).intersection(left_out)
    return [host for host in (*clients, *in_service) if host not in served]
