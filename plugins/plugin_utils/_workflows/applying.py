"""The transaction: stage, hold, switch, start, reload, verify. On failure, again with the old files."""

from __future__ import annotations

import posixpath
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from ...module_utils._config.hostlist import fold_sorted
from ...module_utils._findings import Finding, Rule, errors, without
from ...module_utils._host.programs import node_programs
from ...module_utils._rehearsal.outcome import Outcome
from ...module_utils._slurm.live import Live
from .._change.effects import BOTH, Effect
from .._change.hazards import Scope
from .._describe.faults import hostlist
from .._describe.render import ignored_rules
from .._plan import proof, rehearsing
from .._plan.targets import fallback
from .._run.assignment import Assignment
from .._run.run import Orders, Replies, Run, same
from . import canaries, controllers, health

STATE_NOT_SHARED = Rule(
    "state-not-shared",
    "error",
    "The controllers do not see the same StateSaveLocation.",
    "A backup that takes over from a folder of its own starts with an empty queue and kills all running "
    "jobs. Each controller leaves a mark there while staging, and the others must see it.",
)


def _for_each(run: Run, build: Callable[[Assignment], Mapping[str, Any]]) -> dict[str, Mapping[str, Any]]:
    assignments = run.aim.assignments
    built = {each: build(each) for each in {assignments[host] for host in run.taking_part}}
    return {host: built[assignments[host]] for host in run.taking_part}


def _tokens(run: Run) -> dict[str, str]:
    folder, hosts = run.aim.conf.get("StateSaveLocation", "/var/spool"), controllers.taking_part(run)
    if len(hosts) < 2 or run.restoring:
        return {}
    return {
        host: posixpath.join(folder, f".slurmwright-{run.id}-{index}") for index, host in enumerate(hosts)
    }


def stage(run: Run) -> Orders:
    packed: dict[int, dict[str, Any]] = {}
    known = {pair.value for conf in run.deployed.confs[:1] for pair in node_programs(conf.document)}
    newly_named = {pair.value for each in {*run.aim.assignments.values()} for pair in each.programs} - known

    def request(each: Assignment) -> dict[str, Any]:
        if id(each.files) not in packed:
            packed[id(each.files)] = {
                path: each.files[path].pack() for path in (each.scripts if run.dry else each.files)
            }
        return {
            "files": packed[id(each.files)],
            "expected": list(each.files),
            "programs": [] if run.restoring else each.programs,
            "scripts": [] if run.restoring else each.scripts,
            "foreign_scripts": []
            if run.restoring
            else sorted({pair.value for pair in each.programs} & newly_named - each.files.keys()),
            "remove": each.remove,
            "folders": each.folders,
            "origin": run.aim.origin,
            "reserve": "slurmctld" in each.services and not run.restoring,
            "meta": {**each.meta, "serial": run.deployed.serial + 1},
        }

    requests = _for_each(run, request)
    if run.dry:
        return Orders(
            "stage", {host: each for host, each in requests.items() if each["programs"] or each["scripts"]}
        )
    if not run.restoring:
        run.meant = {
            host: (each["meta"]["identity"], run.aim.assignments[host].fetch)
            for host, each in requests.items()
        }
        run.canaries = canaries.choose(run)
        for host, order in canaries.orders(run, switched=False):
            requests[host] = {**requests[host], "canary": order}
    tokens = _tokens(run)
    run.tokens.update(tokens)
    requests.update({host: {**requests[host], "token": token} for host, token in tokens.items()})
    return Orders("stage", requests)


def _survives(run: Run, step: str, replies: Replies) -> bool:
    """Go on without hosts that were ailing anyway. While restoring, go on with whoever can."""
    failed = set(run.note_failures(step, replies))
    if not run.restoring and not failed <= run.ailing:
        return False
    run.taking_part = [host for host in run.taking_part if host not in failed]
    run.harmed |= failed if run.restoring else set()
    return True


def after_stage(run: Run, replies: Replies) -> Orders:
    known = len(run.findings)
    run.note_findings(replies)
    if not errors(without(run.findings[known:], ignored_rules(run.cluster))):
        run.findings += canaries.judge_staged(run, replies)
    refused = errors(without(run.findings[known:], ignored_rules(run.cluster)))
    if run.dry:
        run.note_failures("stage", replies)
        return run.finish()
    run.staged = [host for host, reply in replies.items() if "error" not in reply]
    if kept := {host: reply["kept"] for host, reply in replies.items() if "kept" in reply}:
        run.news.append(f"keeps the files that it found on {hostlist(kept)} as a generation")
    if not _survives(run, "stage", replies) or (refused and not run.restoring):
        return abandon(run)
    if not run.restoring:
        return _hold(run)
    # Going back takes the lock as much as going forward does.
    return Orders(
        "hold", same({"record": False, "acting": False, "tokens": [], "going_back": True}, run.locked)
    )


def _hold(run: Run) -> Orders:
    hazards = rehearsing.hazards(run)
    rehearsal = run.rehearsal if run.reloads and run.rehearsal and not run.rehearsal.skipped else None
    request = {
        "journal": {
            "effects": sorted(effect.value for effect in run.plan.effects),
            "cleared": [hazard.change for hazard in run.plan.hazards],
            "healthy": sorted(health.healthy_before(run)),
        },
        "tokens": list(run.tokens.values()),
        "drain": fold_sorted(name for hazard in hazards for name in hazard.nodes),
        "close": [hazard.partition for hazard in hazards if hazard.partition],
        "close_all": any(hazard.scope is Scope.ALL for hazard in hazards),
        "database": canaries.needs_database(run),
        "script": rehearsal and rehearsing.script(run),
        "rehearsed": rehearsal and rehearsal.fingerprint,
        "patience": run["slurm_drain_timeout"],
    }
    acting = run.acting if run.deployed.live else ""
    hosts = [host for host in run.controllers if host in run.taking_part or host == acting]
    return Orders(
        "hold",
        {host: {**request, "acting": host == acting, "record": host in run.taking_part} for host in hosts},
    )


def after_hold(run: Run, replies: Replies) -> Orders:
    if run.restoring:
        return _go_back(run, replies)
    if run.note_failures("hold", replies):
        return abandon(run)
    findings = []
    if unshared := [host for host, reply in replies.items() if reply["unshared"]]:
        message = f"{run.aim.conf.get('StateSaveLocation')} is not one folder shared by all controllers."
        fix = "Set StateSaveLocation in slurm_conf to a folder on a file system that they all mount."
        findings.append(STATE_NOT_SHARED.finding(message, fix, host=hostlist(unshared)))
    if looked := next((reply for reply in replies.values() if "jobs" in reply), None):
        run.before, run.held_at = Live.of(looked), time.time()
        run.undo_since, run.database_answered = looked.get("now", 0), looked.get("database") == ""
        if looked.get("rehearsal"):  # The queue has moved on since the first.
            run.rehearsal = Outcome.of(looked["rehearsal"])
        findings += rehearsing.refusals(run, run.before)
    run.findings += findings
    if errors(without(findings, ignored_rules(run.cluster))):
        return abandon(run)
    edits = rehearsing.extend_plan(run)
    run.news += [line for line in edits if line not in run.edits]
    run.edits = edits
    return controllers.stop(run)


def _go_back(run: Run, replies: Replies) -> Orders:
    if len(run.note_failures("hold", replies)) == len(replies):
        run.outcome = (
            "Nothing was restored, as no controller confirms the lock. Run `install` once one answers."
        )
        return run.finish()
    if run.before and (looked := next((reply for reply in replies.values() if "jobs" in reply), None)):
        known = {job.id for job in run.before.jobs}
        run.before.jobs += [job for job in Live.of(looked).jobs if job.id not in known]
    # The others' old files might not work with the new ones that the controller in charge is stuck with.
    stuck = (host for host in run.controllers[:1] if host in run.harmed - run.silent)
    if any(run.left[host].identity == run.meant[host][0] for host in stuck if host in run.left):
        run.outcome = "Nothing was restored, as the controller cannot go back. Run `install` to finish."
        run.taking_part = []
        return controllers.revive(run, {})
    return controllers.stop(run)


def abandon(run: Run) -> Orders:
    """Nothing was switched. Hosts that an interrupted run left half done must stay marked so."""
    run.outcome = "Nothing was switched."
    orders = _release(run, run.acting if run.deployed.live else "")
    run.taking_part = [host for host in run.staged if run.status[host].settled]
    return orders


def after_stop(run: Run, replies: Replies) -> Orders:
    if not _survives(run, "stop", replies):
        return restore(run)
    early = Effect.STOP_FIRST in run.plan.effects and bool(controllers.taking_part(run))
    return Orders(
        "switch",
        _for_each(
            run,
            lambda each: {
                "remove": each.remove,
                "logs": each.logs,
                "early": early,
                "undo": run.restoring or run.mode == "rollback",
                "configless": bool(each.fetch),
            },
        ),
    )


def after_switch(run: Run, replies: Replies) -> Orders:
    return Orders("serve", {}) if _survives(run, "switch", replies) else restore(run)


def after_serve(run: Run, replies: Replies) -> Orders:
    if failed := run.note_failures("serve", replies):
        if not run.restoring:
            return restore(run)
        run.harmed.update(failed)
    return controllers.start(run, any(reply.get("empty") for reply in replies.values()))


def after_start(run: Run, replies: Replies) -> Orders:
    if not _survives(run, "start", replies):
        return restore(run)
    if run.restoring and not run.taking_part:
        return run.finish()
    if stale := [host for host, reply in replies.items() if reply.get("stale")]:
        run.news.append(
            f"restarted slurmctld on {hostlist(stale)}, which kept old values after a reconfigure"
        )
    if hung := [host for host, reply in replies.items() if reply.get("hung")]:
        run.news.append(f"restarted slurmctld on {hostlist(hung)}, which hung when asked to reconfigure")
    requested = any(reply.get("reconfigured") for reply in replies.values())
    shared: dict[object, Mapping[str, Any]] = {}
    requests = {}
    for host in run.taking_part:
        each = run.aim.assignments[host]
        if {"slurmd", "sackd", "slurmrestd"} & set(each.services):
            restart = Effect.RESTART_NODES in run.plan.effects or controllers.is_behind(run, host)
            request = {
                "restart": restart,
                "reload": bool(run.plan.effects & BOTH),
                "requested": requested,
                "reexecutes": controllers.reexecutes(run, host),
                "fetch": each.fetch,
            }
            requests[host] = shared.setdefault((each, restart, request["reexecutes"]), request)
    for host, order in canaries.orders(run, switched=True):
        if host in requests or host != _verifier(run):
            requests[host] = {**requests.get(host, {"fetch": {}}), "canary": order}
    return Orders("reload", requests)


def _verifier(run: Run) -> str:
    return next(iter(controllers.taking_part(run)), run.acting or run.source)


def after_reload(run: Run, replies: Replies) -> Orders:
    if not _survives(run, "reload", replies):
        return restore(run)
    findings = canaries.judge(run, replies)
    if not _note(run, findings):
        if not run.restoring:
            return restore(run)
        run.harmed.update(host for host, reply in replies.items() if any(reply.get("canary", {}).values()))
    request = {
        "submit": _verifier(run) in run.canaries,
        "database": run.database_answered,
        "undo_since": _undo_since(run),
        **(controllers.of_reload(run) if controllers.lead(run) else {"keep": None, "expected": {}}),
        "awaited": fold_sorted(health.awaited(run) | health.revived(run)),
        "mend": fold_sorted(health.to_mend(run)),
        "slurm_user": health.slurm_user(run),
        "patience": run["slurm_timeout"],
    }
    return Orders("verify", {_verifier(run): request})


def _undo_since(run: Run) -> float:
    if run.restoring:
        return run.undo_since
    current = run.deployed.current
    return current.created if current and run.mode == "rollback" and run.plan.changes else 0


def _note(run: Run, findings: list[Finding]) -> bool:
    """Whether the findings leave the change standing."""
    if run.restoring:
        findings = [replace(each, message=f"After restoring: {each.message}") for each in findings]
    run.findings += findings
    return not errors(without(findings, ignored_rules(run.cluster)))


def after_verify(run: Run, replies: Replies) -> Orders:
    failed = run.note_failures("verify", replies)
    findings = []
    if not failed:
        reply = replies[_verifier(run)]
        findings = [
            *health.judge(run, reply),
            *canaries.judge(run, replies),
            *canaries.judge_controller(run, reply),
        ]
    losses = [] if failed else health.losses(run, replies[_verifier(run)])
    sound = _note(run, findings) and not failed
    if not run.restoring and not (_note(run, losses) and sound):
        return restore(run)
    if run.restoring:
        run.findings += [each for each in losses if each not in run.findings]
    if not sound or run.harmed:
        run.outcome = (
            "The previous files were put back, but the cluster is NOT sound again. Run `install` to finish."
        )
        return run.finish()
    if not run.restoring:
        run.outcome = "Done and verified."
    elif any(each.rule in proof.LOSSES for each in run.all_findings):
        run.outcome = "The previous files are back in place, but that does not bring back what was lost."
    else:
        run.outcome = "The previous files are back in place and verified."
    return _release(run, _verifier(run))


def restore(run: Run) -> Orders:
    previous = fallback(run) if run.plan.changes else None
    if not previous:
        run.outcome = "The new files stay in place, as there are no others to go back to."
        return run.finish()
    run.news.append("the change has failed; restoring the previous files")
    run.attempted, run.target, run.restoring = run.deployed.beside(run.aim.bundle.config), previous, True
    return stage(run)


def _release(run: Run, acting: str) -> Orders:
    request = {"tokens": list(run.tokens.values())}
    hosts = [host for host in run.controllers if host == acting or (run.tokens and host in run.staged)]
    return Orders("release", {host: {**request, "acting": host == acting} for host in hosts})


def _so_far(run: Run) -> str:
    return run.outcome.replace("Done and verified.", "The new files are in place.")


def after_release(run: Run, replies: Replies) -> Orders:
    if run.note_failures("release", replies):
        run.outcome = f"{_so_far(run)} What the run drained or closed is still so. Run `install` to finish."
        return run.finish()
    return Orders("settle", same({"keep": max(run["slurm_generations"], 2)}, run.taking_part))


def after_settle(run: Run, replies: Replies) -> Orders:
    if run.note_failures("settle", replies):
        run.outcome = f"{_so_far(run)} Not every host has recorded that. Run `install` to finish."
    run.generation = next(
        (replies[host].get("generation") for host in run.controllers if host in replies), None
    )
    return run.finish()
