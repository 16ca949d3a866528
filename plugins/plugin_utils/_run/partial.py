"""Runs that do not reach every host: with --limit, or with hosts that are down."""

from __future__ import annotations

from ...module_utils._change.effects import Effect
from ...module_utils._config import slurm_conf, values
from ...module_utils._findings import Finding, Rule
from .._describe.faults import hostlist
from .state import Run

BEHIND = Rule(
    "hosts-behind",
    "warning",
    "Some hosts were not reached, and may have older files than the others.",
    "They keep their definition, and the next run that reaches them brings them up to date.",
)
SPLIT = Rule(
    "partial-run-splits-cluster",
    "error",
    "A change that every live host needs would reach only some of them.",
    "Hosts relay messages by their own slurm.conf. One that lacks a new node, address, port or key breaks "
    "job launches for the others too. Hosts that are down do not count, nor do configless ones that only "
    "need the new files.",
)


def _needs_everyone(run: Run) -> bool:
    return bool(run.deployed.baselines()) and not run.plan.effects.isdisjoint(
        (Effect.EVERYWHERE, Effect.STOP_FIRST)
    )


def nodes_to_probe(run: Run) -> dict[str, tuple[str, int]]:
    """Where the slurmd of each absent node listens. Slurm takes minutes to notice that one is down."""
    if not run.absent or not _needs_everyone(run):
        return {}
    conf = slurm_conf.read(run.deployed.baselines()[0])
    nodes = ((host, conf.nodes.get(run.aim.bundle.node_of.get(host, ""))) for host in run.absent)
    return {
        host: (node.address, values.leading_integer(node.get("Port") or conf.get("SlurmdPort")) or 6818)
        for host, node in nodes
        if node
    }


def check(run: Run) -> list[Finding]:
    findings = []
    left_out = [host for host in run.absent if host not in run.unreachable]
    if run.unreachable:
        message = f"Could not be reached, so is behind any change: {next(iter(run.unreachable.values()))}"
        findings.append(
            BEHIND.finding(message, "Run `install` again once it is back.", host=hostlist(run.unreachable))
        )
    if left_out and run.plan.changes:
        message = "Is outside --limit, so is behind: it keeps the old files."
        findings.append(BEHIND.finding(message, "Run `install` without --limit.", host=hostlist(left_out)))
    if stranded := _stranded(run, left_out):
        message = (
            "Would keep the old files and no longer work with the others, so jobs could not be launched. "
            f"The plan is: {run.plan}."
        )
        fix = "Run without --limit, or stop slurmd on hosts that cannot be reached."
        findings.append(SPLIT.finding(message, fix, host=hostlist(stranded)))
    return findings


def _stranded(run: Run, left_out: list[str]) -> list[str]:
    bundle = run.aim.bundle
    controllers = [host for host in left_out if host in run.controllers]
    if not run.deployed.baselines():
        return controllers if run.controllers[0] in controllers else []
    if not _needs_everyone(run):
        # Configless nodes can only get what their controller has.
        fetching = run.plan.changes and run.source in controllers and bundle.configless & set(run.reached)
        return controllers if fetching else []
    if Effect.EVERYWHERE not in run.plan.effects:
        return controllers
    stopping = Effect.STOP_FIRST in run.plan.effects
    served = frozenset() if stopping else bundle.configless
    clients = [host for host in left_out if host not in bundle.node_of and (stopping or host in controllers)]
    return [host for host in (*clients, *run.alive) if host not in served]
