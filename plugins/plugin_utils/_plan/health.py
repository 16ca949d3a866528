"""Judging nodes and jobs after a change, against what they were before it."""

from __future__ import annotations

import time
from collections.abc import Collection

from ...module_utils._config.hostlist import expand, fold_sorted
from ...module_utils._findings import Finding, Rule
from ...module_utils._rehearsal.outcome import Outcome
from ...module_utils._slurm.live import DRAIN_REASON, NodeStatus
from ...module_utils._steps.holding import OLD_KEY
from ...module_utils._steps.verifying import Verified
from .._change.hazards import NODE_RESHAPED
from .._describe.faults import Faults, hostlist
from .._plan import proof
from .._run.run import Run

NODE_HARMED = Rule(
    "node-not-in-service",
    "error",
    "A node that was healthy, or is new, is out of service after a change.",
    "The change is undone, and nodes that it made Slurm drain are resumed. If the node is a lost cause, "
    "leave it out with --limit.",
)
NODE_UNHEALTHY = Rule(
    "node-unhealthy",
    "warning",
    "A node is down, drained or invalid, and not because of this run.",
    "It is left as it is: a node that someone or something else took out of service is never resumed.",
)
KEY_MISSES_NODES = Rule(
    "key-misses-nodes",
    "error",
    "The cluster's key is to be replaced while jobs run on cloud or dynamic nodes.",
    "No run visits those nodes, so they keep the old key until they get a new machine. With "
    "slurm_drain_timeout the run drains them and waits. Idle ones are powered down, or else stay drained.",
)


def already_down(run: Run, short_of_hardware: Collection[str]) -> set[str]:
    """Compute hosts whose node is already out of service, without a daemon, or damaged."""
    live, was_healthy = run.deployed.live, set(run.deployed.journal.get("healthy", ()))
    found = set()
    for host, name in run.target.bundle.node_of.items():
        node = live.nodes.get(name) if live else None
        if host in run.controllers or name in was_healthy:
            continue
        stopped = host in run.status and "slurmd" not in run.status[host].running
        if name in short_of_hardware or (node and run.deployed.history and (stopped or not node.healthy)):
            found.add(host)
    return found


def healthy_before(run: Run) -> set[str]:
    """Also those that this run has drained, and an interrupted run's list, since it may have harmed them."""
    live = run.change.before or run.deployed.live
    nodes = live.nodes.values() if live else ()
    now = (node.name for node in nodes if node.healthy or node.reason == DRAIN_REASON)
    return {*now, *run.deployed.journal.get("healthy", ())}


def with_old_key(run: Run) -> str:
    """The cloud and dynamic nodes that were up when this run, or an interrupted one, replaced the key."""
    return fold_sorted(
        {*_endangered(run, KEY_MISSES_NODES), *expand(run.deployed.journal.get("old_key", ""))}
    )


def reshaped(run: Run) -> set[str]:
    nodes = set() if run.change.restoring else _endangered(run, NODE_RESHAPED)
    return {host for host, name in run.target.bundle.node_of.items() if name in nodes}


def _endangered(run: Run, rule: Rule) -> set[str]:
    return {name for hazard in run.plan.hazards if hazard.rule == rule.name for name in hazard.nodes}


def awaited(run: Run) -> set[str]:
    """The nodes that must register."""
    node_of, conf = run.target.bundle.node_of, run.target.conf
    hosts = {*run.taking_part, *run.change.watched} - run.change.missed - run.plan.already_down
    names = map(node_of.get, hosts)
    return {
        name for name in names if name in conf.nodes and conf.nodes[name].get("State").upper() != "FUTURE"
    }


def revived(run: Run) -> set[str]:
    """Down nodes whose slurmd the run has started. They are waited for, but need not register."""
    started = (host for host in run.taking_part if "slurmd" not in run.status[host].running)
    return {run.target.bundle.node_of[host] for host in run.plan.already_down.intersection(started)}


def to_mend(run: Run) -> set[str]:
    """Nodes to resume if Slurm has drained them: those that a failed or killed run may have harmed."""
    if not run.change.restoring and run.deployed.settled:
        return set()
    return awaited(run) & healthy_before(run) if run.deployed.history else awaited(run)


def slurm_user(run: Run) -> str:
    return run.target.conf.get("SlurmUser", "root")


def judge(run: Run, reply: Verified) -> list[Finding]:
    faults, after = Faults(), reply.live
    must, healthy, user = awaited(run), healthy_before(run), slurm_user(run)
    excused = {run.target.bundle.node_of.get(host) for host in run.plan.already_down}
    for name, node in after.nodes.items():
        if node.asleep:
            continue
        unheard = name in must and not node.heard_from
        ours = (name in must or name in healthy) and name not in excused
        # A node that was off before Slurm noticed is not the change's doing.
        silent = name not in must and not node.heard_from
        if unheard or (ours and not silent and node.put_out_by_slurm(user)):
            what = (
                f"Has not registered in {run['slurm_timeout']} s"
                if unheard
                else "Slurm has taken it out of service"
            )
            fix = "Run `doctor` for the cause." if unheard else "Correct what the reason names."
            faults.report(NODE_HARMED, f"{what}: it is {node}.", fix, name)
        elif _worth_a_warning(node) and not _is_just_resumed(run, node):
            faults.add(_unhealthy(node), name)
    if unknown := must - after.nodes.keys():
        message = "The controller does not know this node, so it has not loaded the new files."
        faults.add(NODE_HARMED.finding(message, "Look at slurmctld's log.", host=hostlist(unknown)))
    return [*faults.findings(), *proof.not_applied(reply.unmet)]


def losses(run: Run, reply: Verified) -> list[Finding]:
    if not run.change.before:
        return []
    node_of = run.target.bundle.node_of
    doubtful = frozenset(
        node_of[host]
        for host in (*run.unreachable, *run.plan.already_down, *run.change.missed)
        if host in node_of
    )
    rehearsed, seconds = run.plan.rehearsal or Outcome(), time.time() - run.change.held_at
    after, causes = reply.live, reply.causes
    return list(proof.lost(run.change.before, after, causes, seconds, rehearsed, run.plan.hazards, doubtful))


def of_untouched(run: Run) -> list[Finding]:
    faults = Faults()
    for name, node in run.deployed.live.nodes.items() if run.deployed.live else ():
        if _worth_a_warning(node):
            faults.add(_unhealthy(node), name)
    return faults.findings()


def _worth_a_warning(node: NodeStatus) -> bool:
    return not node.healthy and not node.asleep and node.reason != DRAIN_REASON and not node.in_maintenance


def _is_just_resumed(run: Run, node: NodeStatus) -> bool:
    """Slurm takes such a node to be silent until its next answer."""
    was = run.change.before.nodes.get(node.name) if run.change.before else None
    return was is not None and bool(was.decided) and was.heard_from and not node.decided and node.registered


def _unhealthy(node: NodeStatus) -> Finding:
    fix = "When it is fit for jobs, run: scontrol update NodeName=NAME State=RESUME"
    if node.reason == OLD_KEY:
        fix = f"Slurm cannot reach it, so give it the new key or boot it by other means. {fix}"
    elif not node.flags & {"DOWN", "DRAIN", "FAIL", "INVALID_REG"}:
        fix = "See that it is up, and that its slurmd runs."
    return NODE_UNHEALTHY.finding(f"Is {node}, and is left so.", fix)
