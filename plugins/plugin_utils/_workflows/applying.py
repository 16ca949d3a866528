"""The steps of a change, from staging to recording it. A restore takes the same, with the previous files."""

from __future__ import annotations

import posixpath
import time
from collections.abc import Iterable, Mapping
from dataclasses import replace

from ...module_utils._canary.canary import SUBMISSION
from ...module_utils._config.hostlist import fold_sorted
from ...module_utils._findings import Finding, Rule, at_most, errors
from ...module_utils._steps.controller import Care, Started, StillController
from ...module_utils._steps.database import Served
from ...module_utils._steps.holding import ConfirmLock, Release
from ...module_utils._steps.switching import Settle
from ...module_utils._steps.verifying import Verify
from .._describe.faults import hostlist
from .._engine.flow import Flow, Focus, meet
from .._plan import approval, canaries, controllers, health, orders, proof, pushing, rehearsing
from .._plan.targets import fallback
from .._run.run import Ending, Run
from . import visiting
from .asking import (
    LockLost,
    Phase,
    Stopped,
    each,
    folded,
    give_up,
    in_turn,
    keep_in_step,
    nothing,
    on,
    say,
    sparing,
)
from .report import entry_of

STATE_NOT_SHARED = Rule(
    "state-not-shared",
    "error",
    "The controllers do not see the same StateSaveLocation.",
    "A backup that takes over from a folder of its own starts with an empty queue and kills all running "
    "jobs. Each controller leaves a mark there while staging, and the others must see it.",
)


def stage(run: Run) -> Flow[None]:
    yield from keep_in_step(run, Phase.PREPARED, _focus)
    change, steps = run.change, orders.stagings(run, run.taking_part)
    change.recorded = set()
    if not change.restoring:
        change.meant = {host: run.target.assignments[host] for host in steps}
        change.canaries = canaries.choose(run)
        steps.update(
            {host: replace(steps[host], canary=one) for host, one in canaries.orders(run, switched=False)}
        )
        for host in controllers.taking_part(run):
            steps[host] = replace(steps[host], entry=entry_of(run, finished=False))
        folder, hosts = run.target.conf.get("StateSaveLocation", "/var/spool"), controllers.taking_part(run)
        for index, host in enumerate(hosts if hosts[1:] else ()):
            change.tokens[host] = posixpath.join(folder, f".slurmwright-{run.id}-{index}")
            steps[host] = replace(steps[host], token=change.tokens[host])
    began = time.monotonic()
    replies = yield from each(run, steps)
    change.staged, known = list(replies.ok), len(run.findings)
    run.note(controllers.outlasting_timeout(run, time.monotonic() - began))
    staged = {**replies.ok, **({} if change.restoring else (yield from visiting.try_staged(run)))}.items()
    if not run.note(folded({host: reply.findings for host, reply in staged})):
        run.note(canaries.judge_staged(run, {host: reply.canary for host, reply in staged if reply.canary}))
    if kept := [host for host, reply in staged if reply.kept]:
        yield from say(run, f"keeps the files that it found on {hostlist(kept)} as a generation")
    _go_on_without(run, replies.failed)
    if run.failed_since(known) and not change.restoring:
        raise Stopped


def _focus(runs: list[Run]) -> Flow[None]:
    if not any(run.change.restoring or run.rotating_to for run in runs):
        yield Focus([host for run in runs for host in run.taking_part])


def _go_on_without(run: Run, hosts: Iterable[str]) -> None:
    """Only without hosts that were down anyway. While restoring, with whoever can."""
    failed = set(hosts)
    if not run.change.restoring and not failed <= run.plan.already_down:
        raise Stopped
    run.taking_part = [host for host in run.taking_part if host not in failed]
    run.change.harmed |= failed if run.change.restoring else set()


def hold(run: Run) -> Flow[None]:
    if run.change.restoring:
        yield from _confirm_way_back(run)
        return
    yield from keep_in_step(run, Phase.STAGED)
    plan, change = run.plan, run.change
    replies = yield from in_turn(run, orders.holds(run), patience=run["slurm_drain_timeout"])
    if replies.failed:
        raise Stopped
    findings = []
    if blind := [host for host, reply in replies.ok.items() if not reply.sees_tokens]:
        message = f"{run.target.conf.get('StateSaveLocation')} is not one folder shared by all controllers."
        fix = "Set StateSaveLocation in slurm_conf to a folder on a file system that they all mount."
        findings.append(STATE_NOT_SHARED.finding(message, fix, host=hostlist(blind)))
    if held := next((reply for reply in replies.ok.values() if reply.live), None):
        change.before, change.held_at = held.live, time.time()
        change.undo_since, change.database_answered = held.now, held.database_answers
        plan.rehearsal = held.rehearsal or plan.rehearsal
        findings += rehearsing.refusals(run, held.live)
    announced, plan.edits = plan.edits, rehearsing.extend_plan(run)
    if run.approved and held:
        now = approval.consequences(run, held.live)
        findings += approval.check_queue(run.approved.plans[run.cluster.name], now, plan.edits)
    if run.note(findings):
        raise Stopped
    yield from say(run, *(line for line in plan.edits if line not in announced))
    yield from keep_in_step(run, Phase.HELD)


def _confirm_way_back(run: Run) -> Flow[None]:
    change, primary = run.change, run.controllers[0]
    replies = yield from in_turn(run, dict.fromkeys(run.locked, ConfirmLock()))
    if not replies.ok:
        run.ending = Ending.LOCK_UNCONFIRMED
        raise Stopped
    if change.before and (live := next(filter(None, replies.ok.values()), None)):
        known = {job.id for job in change.before.jobs}
        change.before.jobs += [job for job in live.jobs if job.id not in known]
    # The others' old files might not work with the new ones that the controller in charge is stuck with.
    left = change.left.get(primary) if primary in change.harmed - change.silent else None
    if left and left.identity == change.meant[primary].meta["identity"]:
        run.ending, run.taking_part = Ending.CONTROLLER_STUCK, []
        yield from in_turn(run, controllers.starts(run, False))
        raise Stopped


def go_first(run: Run) -> Flow[None]:
    """One node of each kind, which afterwards takes the same steps again with the others."""
    if hosts := canaries.going_first(run):
        run.change.disturbed = True
        others = [host for host in run.taking_part if host not in hosts]
        # After an interrupted run, a restore must reach them all.
        run.change.bystanders = others if all(run.status[host].settled for host in others) else []
        yield from say(run, f"{hostlist(hosts)} loads the change before any other host has it")
        _go_on_without(run, (yield from in_turn(run, orders.switches(run, hosts))).failed)
        reloads = orders.reloads(run, requested=False)
        replies = yield from in_turn(run, {host: reloads[host] for host in hosts})
        if replies.failed or run.note(errors(canaries.judge(run, replies.ok))):
            raise Stopped
        run.change.bystanders = []


def stop(run: Run) -> Flow[None]:
    run.change.disturbed, run.change.ahead = True, set(ahead := controllers.switching_ahead(run))
    if ahead:
        run.change.stopped.append(run.deployed.acting)
        yield from on(run, run.deployed.acting, StillController(controllers.care(run)))
        _go_on_without(run, (yield from each(run, orders.switches(run, ahead))).failed)
    for host, step in controllers.stops(run).items():  # A backup that has not stopped would take over.
        run.change.stopped += [host] * (host not in run.change.stopped)
        _go_on_without(run, (yield from in_turn(run, {host: step})).failed)


def switch(run: Run) -> Flow[None]:
    # Some host must at all times have a controller's record of the cluster.
    first = controllers.taking_part(run)[:1] if run.former else []
    _go_on_without(run, (yield from in_turn(run, orders.switches(run, first))).failed)
    others = (host for host in run.taking_part if host not in first and host not in run.change.ahead)
    steps, keep = orders.switches(run, others), orders.generations(run)
    steps.update(
        {host: replace(step, keep=keep) for host, step in steps.items() if pushing.may_record(run, host)}
    )
    replies = yield from (sparing if run.change.ahead else each)(run, steps)
    run.change.recorded = {host for host, recorded in replies.ok.items() if recorded}
    _go_on_without(run, replies.failed)
    pushing.choose(run)


def start(run: Run, database: Served) -> Flow[Mapping[str, Started]]:
    replies = yield from in_turn(run, controllers.starts(run, database.empty))
    _go_on_without(run, replies.failed)
    if run.change.restoring and not run.taking_part:
        run.ending = Ending.RESTORED_UNSOUND
        raise Stopped
    for host, reply in replies.ok.items():
        if reply.stale or reply.hung:
            why = "hung when asked to reconfigure" if reply.hung else "kept old values after a reconfigure"
            yield from say(run, f"restarted slurmctld on {host}, which {why}")
    return replies.ok


def reload(run: Run, started: Mapping[str, Started]) -> Flow[None]:
    change, late = run.change, {name: node for one in started.values() for name, node in one.lagging.items()}
    lagging = {host: late[name].heard_from for host, name in change.watched.items() if name in late}
    steps = orders.reloads(run, requested=any(one.reconfigured for one in started.values()), lagging=lagging)
    replies = yield from (sparing if change.recorded else each)(run, steps)
    _go_on_without(run, replies.failed)
    results, known = replies.ok, len(run.findings)
    if run.carried:
        left = {host: answers for host, answers in lagging.items() if host in run.carried}
        yield from visiting.catch_up(run, left, orders.verifier(run))
        results = {**results, **(yield from visiting.launch(run, orders.verifier(run)))}
    yield from say(run, *canaries.launch_lines(results))
    _judge(run, [*canaries.judge(run, results), *pushing.judge(run)])
    if run.failed_since(known):
        if not run.change.restoring:
            raise Stopped
        run.change.harmed.update(host for host, faults in results.items() if any(faults.values()))
        run.change.harmed |= change.missed & change.watched.keys()


def _judge(run: Run, findings: Iterable[Finding]) -> bool:
    """Whether there is an error among them."""
    prefix = "After restoring: " * run.change.restoring
    return run.note(replace(finding, message=f"{prefix}{finding.message}") for finding in findings)


def verify(run: Run) -> Flow[None]:
    change, host, current = run.change, orders.verifier(run), run.deployed.current
    care = controllers.care(run) if controllers.lead(run) else Care()
    rolled_back = current.created if current and run.mode == "rollback" and run.plan.changes else 0
    step = Verify(
        awaited=fold_sorted(health.awaited(run) | health.revived(run)),
        mend=fold_sorted(health.to_mend(run)),
        slurm_user=health.slurm_user(run),
        keep=care.keep,
        expected=care.expected,
        submit=host in change.canaries,
        database=change.database_answered,
        undo_since=change.undo_since if change.restoring else rolled_back,
        reloaded=bool(controllers.lead(run)) and (run.plan.reloads or not run.deployed.baselines()),
    )
    unsound = lossy = True
    if reply := (yield from in_turn(run, {host: step}, patience=run["slurm_timeout"])).ok.get(host):
        submitted = {} if reply.submission is None else {host: {SUBMISSION: reply.submission}}
        findings = [
            *health.judge(run, reply),
            *canaries.judge(run, submitted),
            *canaries.judge_controller(run, reply),
        ]
        if hit := list(dict.fromkeys(reply.undone)):
            run.plan.remarks.append(f"resumes or releases what a script has hit: {at_most(20, hit)}")
        unsound, lossy = _judge(run, findings), run.note(health.losses(run, reply))
    if not change.restoring:
        if unsound or lossy:
            raise Stopped
        run.ending = Ending.VERIFIED
    elif unsound or change.harmed:
        run.ending = Ending.RESTORED_UNSOUND
        raise Stopped
    else:
        lost = any(finding.rule in proof.LOSSES for finding in run.all_findings)
        run.ending = Ending.RESTORED_WITH_LOSSES if lost else Ending.RESTORED


def turn_back(run: Run, failure: Exception) -> Flow[None]:
    """Make the previous files the target. If there is nothing to restore, tidy up and raise."""
    give_up(run, failure)
    change = run.change
    if isinstance(failure, LockLost) or change.restoring or not change.meant:
        raise Stopped
    if not change.disturbed:
        run.ending = run.ending or Ending.NOT_SWITCHED
        yield from release(run)
        # Hosts that an interrupted run left half done must stay marked so.
        run.taking_part = [host for host in change.staged if run.status[host].settled]
        yield from settle(run)
        raise Stopped
    if not (previous := fallback(run) if run.plan.changes else None):
        run.ending = Ending.NO_WAY_BACK
        raise Stopped
    yield from say(run, "the change has failed; restoring the previous files")
    # A database that is restored must not go away while another cluster is being verified.
    yield from meet(Phase.CHANGED, run, nothing)
    change.attempted, change.restoring = run.deployed.beside(run.target.bundle.config), True
    bystanders = set(change.bystanders)
    run.plan.target, run.taking_part = previous, [host for host in run.taking_part if host not in bystanders]


def release(run: Run) -> Flow[None]:
    change = run.change
    acting = orders.verifier(run) if change.disturbed else orders.acting(run)
    hosts = (
        host for host in run.every_controller if host == acting or (change.tokens and host in change.staged)
    )
    old_key = health.with_old_key(run) if run.ending is Ending.VERIFIED else ""
    steps = {host: Release(host == acting, list(change.tokens.values()), old_key) for host in hosts}
    if (yield from in_turn(run, steps)).failed:
        raise Stopped
    change.released = True


def settle(run: Run) -> Flow[None]:
    hosts = [host for host in (*run.taking_part, *run.change.bystanders) if host not in run.change.recorded]
    steps = dict.fromkeys(hosts, Settle(orders.generations(run)))
    replies = yield from (sparing if run.change.recorded else each)(run, steps)
    run.change.settled = not replies.failed
    recording = controllers.taking_part(run) if run.former and run.change.disturbed else run.locked
    run.change.generation = next((replies.ok[host] for host in recording if host in replies.ok), None)
