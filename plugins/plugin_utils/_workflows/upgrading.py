"""The second half of an upgrade: slurmdbd, the controllers, the nodes and the clients, or the way back."""

from __future__ import annotations

import math
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace

from ...module_utils._canary.canary import Canary
from ...module_utils._config.hostlist import fold_sorted
from ...module_utils._findings import Rule
from ...module_utils._rehearsal.outcome import Outcome as Rehearsed
from ...module_utils._steps.controller import Care
from ...module_utils._steps.renewing import FetchSoftware, Renew
from ...module_utils._steps.step import Failure
from ...module_utils._steps.upgrade_exchange import CloseController, GoBack, Replace
from ...module_utils._steps.upgrade_starts import Convert, OpenController, OpenDatabase, StartAlone
from ...module_utils._steps.upgrade_trials import LookAtSoftware
from ...module_utils._steps.verifying import Verify
from .._describe.faults import hostlist
from .._engine.flow import Flow, ask
from .._plan import canaries, controllers, health, proof
from .._upgrade.checks import spares_sruns
from .._upgrade.plan import Outcome, Part, Upgrade
from .asking import LockLost, Stopped, blame, context_of, each, give_up, in_turn, on, say, stop_if_failed
from .backup import back_up
from .upgrade_planning import stop_if_any_failed

UNDONE = Rule(
    "upgrade-undone",
    "error",
    "An earlier upgrade had failed, and was interrupted while it went back.",
    "This run has finished going back, and has not tried the new Slurm again.",
)


def take_backups(up: Upgrade) -> Flow[None]:
    """A run that goes on with another's work has that one's backup."""
    for part in () if up.resumes else up.parts:
        if up.heads(part):
            part.backup = yield from back_up(part.run)
    stop_if_any_failed(up)


def fetch(up: Upgrade) -> Flow[None]:
    """Every host has both releases at hand before any daemon stops."""
    up.outcome = Outcome.PREPARED
    for part in up.parts:
        run, heads = part.run, up.heads(part)
        tries = {
            host: one
            for batch in (heads, *part.batches(up.others(part)))
            for host, one in _canaries(part, batch).items()
        }
        steps = {
            host: FetchSoftware(part.goal_for(host), part.version_for(host), tries.get(host))
            for host in dict.fromkeys((*heads, *part.due))
            if not part.standing[host].record.under_way
        }
        run.change.worked.update((yield from each(run, steps)).ok)
    stop_if_any_failed(up)
    up.outcome = Outcome.STOPPED
    up.can_go_back = not any(each.record.phase == "opened" for each in up.records())
    for run in up.runs:
        run.change.disturbed = True


def _canaries(part: Part, hosts: Sequence[str]) -> dict[str, Canary]:
    run = part.run
    run.taking_part, run.change.canaries = list(hosts), part.canaries(hosts)
    return {host: one for host, one in canaries.orders(run, switched=True) if one.whole}


def convert_database(up: Upgrade) -> Flow[None]:
    home, host = up.parts[0], up.database
    if up.was_going_back:
        up.can_go_back = True
        home.run.note(
            [UNDONE.finding("An earlier upgrade had failed.", "Remove its cause, and run this again.")]
        )
        raise Stopped
    if not host or home.standing[host].record.phase == "opened":
        return
    if up.database_stops_controller:
        yield from close_controllers(up, [home])
    yield from on(home.run, host, Replace(up.kept_on(home, host)))
    reply = yield from on(home.run, host, Convert(), patience=math.inf)
    home.figures["conversion_seconds"] = round(reply.seconds, 1)
    yield from say(home.run, f"slurmdbd has converted the database in {reply.seconds:.0f} s")


def close_controllers(up: Upgrade, parts: Iterable[Part]) -> Flow[None]:
    for part in (part for part in parts if not part.run.change.stopped):
        known = list(part.run.deployed.live.partitions) if part.run.deployed.live else []
        for host in reversed(part.run.controllers):  # A backup that has not stopped would take over.
            part.run.change.stopped.append(host)
            yield from on(part.run, host, CloseController(_care(part, host), known, spares_sruns(part)))


def _care(part: Part, host: str) -> Care:
    return controllers.care(part.run) if host == part.primary else Care()


def replace_controllers(up: Upgrade) -> Flow[None]:
    for part in up.moving:
        hosts = [host for host in part.run.controllers if host != up.database]
        yield from each(part.run, {host: Replace(up.kept_on(part, host)) for host in hosts})
        stop_if_failed(part.run)


def start_alone(up: Upgrade) -> Flow[None]:
    for part in up.moving:
        run = part.run
        before, after, causes = yield from on(run, part.primary, StartAlone())
        foreseen = run.plan.rehearsal or Rehearsed()
        if run.note(proof.lost(before, after, causes, 0, foreseen, run.plan.hazards)):
            raise Stopped
        run.change.before, run.change.held_at = after, time.time()


def open_daemons(up: Upgrade, failed: Iterable[str] = ()) -> Flow[None]:
    if up.accounting and up.database and up.database not in failed:
        up.can_go_back &= not up.shared_with_others
        yield from on(up.runs[0], up.database, OpenDatabase(up.accounting.access))
    for part in up.parts:
        run, heads = part.run, up.heads(part)
        for host in (host for host in run.controllers if host in heads and host not in failed):
            could, up.can_go_back = up.can_go_back, False
            reply = yield from on(
                run, host, OpenController(_care(part, host), controllers.position(run, host))
            )
            if reply.trouble:
                up.can_go_back = could
                blame(run, OpenController.doing, {host: Failure(reply.trouble)})
                raise Stopped
            if host == part.primary and reply.away:
                part.figures["outage_seconds"] = round(reply.away, 1)
                part.results.append(f"No job could be submitted for {reply.away:.0f} s.")


def go_back(up: Upgrade, failure: Exception) -> Flow[None]:
    give_up(up.runs[0], failure)
    if isinstance(failure, LockLost) or not up.can_go_back:
        raise Stopped
    yield from say(up.runs[0], "the upgrade has failed; going back to the old Slurm")
    failed: list[str] = []
    for part in up.parts:
        part.run.change.restoring, part.run.change.attempted = True, part.run.deployed.config
        steps = {host: GoBack(up.kept_on(part, host)) for host in up.heads(part)}
        failed += (yield from in_turn(part.run, steps)).failed
        failed += part.run.controllers * (part.primary in failed)  # Its state may be half put back.
    yield from open_daemons(up, failed)
    for part in () if failed else up.parts:
        yield from _renew(up, part, up.heads(part), replaced=True)
    up.outcome = Outcome.STOPPED if failed else Outcome.WENT_BACK
    raise Stopped


def roll_out(up: Upgrade) -> Flow[None]:
    for part in up.parts:  # Their other daemons are waiting.
        yield from _renew(up, part, up.heads(part), replaced=True)
    for part in up.parts:
        for batch in part.batches(up.others(part)):
            yield from _renew(up, part, batch, replaced=False)
        if away := part.figures.get("slurmd_away_seconds"):
            part.results.append(f"No slurmd was away for more than {away:.0f} s, and no node was drained.")


def _renew(up: Upgrade, part: Part, hosts: Sequence[str], *, replaced: bool) -> Flow[None]:
    if not hosts:
        return
    run, tries = part.run, _canaries(part, hosts)
    node_of, worked, restoring = run.target.bundle.node_of, run.change.worked, run.change.restoring
    broken = sorted({name for faults in worked.values() for name, fault in faults.items() if fault})
    steps = {
        host: Renew(
            node="" if host in run.plan.already_down else node_of.get(host, ""),
            replaced=replaced,
            canary=tries.get(host),
            failed_before=broken,
            hold=run["slurm_hold_packages"],
            spares_sruns=spares_sruns(part),
        )
        for host in hosts
    }
    known = len(run.findings)
    replies = (yield from each(run, steps)).ok
    blame(run, Renew.doing, {host: Failure(one.trouble) for host, one in replies.items() if one.trouble})
    run.note(canaries.judge(run, {host: one.faults for host, one in replies.items()}))
    if back := [host for host, one in replies.items() if one.went_back]:
        part.results.append(f"{hostlist(back)} took the old Slurm back.")
    done = [host for host, one in replies.items() if not (one.trouble or one.went_back or restoring)]
    part.upgraded += done
    if away := [replies[host].away for host in done if host in node_of and not replaced]:
        part.figures["slurmd_away_seconds"] = round(max(*away, part.figures.get("slurmd_away_seconds", 0)), 1)
    yield from _verify(part)
    if back or run.failed_since(known):
        raise Stopped
    if done:
        launched = canaries.launch_lines({host: replies[host].faults for host in done})
        yield from say(run, "; ".join([f"upgraded {hostlist(done)}", *launched]))


def _verify(part: Part) -> Flow[None]:
    """Against the cluster as it was after the batch before."""
    run = part.run
    if not run.change.before and run.deployed.live:
        run.change.before, run.change.held_at = run.deployed.live, run.deployed.read_at
    step = Verify(
        awaited=fold_sorted(health.awaited(run)),
        mend="",
        slurm_user=health.slurm_user(run),
        keep=controllers.care(run).keep if part.primary in run.taking_part else None,
        expected={},
        submit=False,
        database=bool(run.accounting and run.accounting.found and canaries.needs_database(run)),
        undo_since=0,
    )
    began = time.time()
    reply = yield from on(run, part.primary, step, patience=run["slurm_timeout"])
    run.note([*health.judge(run, reply), *canaries.judge_controller(run, reply), *health.losses(run, reply)])
    run.change.before, run.change.held_at = reply.live, began


def say_where_things_stand(up: Upgrade) -> Flow[None]:
    for part in up.parts if up.outcome is Outcome.STOPPED else ():
        hosts = dict.fromkeys((*up.heads(part), *part.due), LookAtSoftware(None))
        replies = yield from ask(hosts, replace(context_of(part.run), locked=(), awaited=(), dry=True))
        part.left = {host: replies.ok.get(host) for host in hosts}
