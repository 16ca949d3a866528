"""The first half of an upgrade, which is all of a rehearsal. It stops no daemon."""

from __future__ import annotations

from dataclasses import replace

from ...module_utils._findings import errors, not_none
from ...module_utils._steps.upgrade_trials import LookAtSoftware, TriedController, TrySoftware
from .._engine.flow import Flow, together
from .._plan import preparation, rehearsing, targets
from .._plan.builds import Builds
from .._run.run import Run
from .._upgrade import checks, report, trials
from .._upgrade.plan import Outcome, Part, Upgrade
from .asking import Stopped, each, folded, give_up, say
from .database import read_database
from .opening import measure, read_deployment, take_lock
from .preparing import prepare


def stop_if_any_failed(up: Upgrade) -> None:
    if any(run.failed for run in up.runs):
        raise Stopped


def open_runs(up: Upgrade, playbook_pid: int) -> Flow[None]:
    def read(run: Run) -> Flow[None]:
        try:
            yield from take_lock(run, playbook_pid)
            yield from measure(run, run.cluster.hosts)
            run.cluster.upgrading = True
            yield from read_deployment(run)
            yield from read_database(run)
        except Exception as failure:
            give_up(run, failure)

    if up.accounting:
        up.accounting.runs = [run for run in up.accounting.runs if run in up.runs]
    yield from together(map(read, up.runs))
    stop_if_any_failed(up)
    for part in up.parts:
        part.run.note(checks.of_reach(up, part))
    stop_if_any_failed(up)
    for run in up.runs:  # The files in force stay as they are.
        current = not_none(run.deployed.current)
        run.plan.target = targets.target_of(run, current.bundle, current.origin)


def look(up: Upgrade) -> Flow[None]:
    for part in up.parts:
        database = up.accounting.host if up.accounting and part is up.home else ""
        steps = {host: LookAtSoftware(part.goal_for(host), host == database) for host in part.run.reached}
        found = (yield from each(part.run, steps)).ok
        part.standing = {host: own for host, own in found.items() if own.version or own.record.under_way}
        if bare := [
            host for host in (*part.run.controllers, database) if host in found.keys() - part.standing
        ]:
            part.run.note(
                [checks.IMPOSSIBLE.finding("It has no Slurm.", "Run `install` first.", host=bare[0])]
            )
    stop_if_any_failed(up)


def check(up: Upgrade) -> Flow[None]:
    yield from ()
    for part in up.parts:
        run = part.run
        run.plan.version, run.plan.reloads = checks.present_version(part), part in up.moving
        run.plan.already_down = {
            host for host, name in run.target.bundle.node_of.items() if _is_out(part, host, name)
        }
        if not run.note(checks.of_window(up, part)) and not run.note(checks.of_hosts(up, part)):
            run.note([*checks.of_left_behind(part), *checks.of_sruns(up, part)])
            run.note(checks.of_files(up, part) if part.due else ())
            run.note(preparation.check(run) if part.goal.prefix and part.due else ())
    stop_if_any_failed(up)


def _is_out(part: Part, host: str, name: str) -> bool:
    own, live = part.standing.get(host), part.run.deployed.live
    if own and own.record.under_way:
        return "slurmd" not in own.record.daemons
    return (
        not own
        or "slurmd" not in own.running
        or bool(live and name in live.nodes and not live.nodes[name].healthy)
    )


def provide_prefix(up: Upgrade) -> Flow[None]:
    """A tarball is built and unpacked beside the Slurm that runs."""
    for part in (part for part in up.parts if part.goal.prefix and not part.run.dry):
        if preparation.needs(run := part.run):
            up.outcome, run.cluster.upgrading = Outcome.PREPARED, False
            yield from together([prepare(run)])
            run.cluster.upgrading = True
            run.note([*preparation.check(run), *checks.of_hosts(up, part)])
    stop_if_any_failed(up)


def rehearse(up: Upgrade) -> Flow[None]:
    for part in up.parts:
        run = part.run
        part.lines += report.plan_lines(up, part)
        if any(Builds(run).awaits(run.cluster.hosts[host]) for host in part.due):
            part.lines += preparation.build_lines(run)
            run.note(
                [trials.skipped("The new Slurm", "a rehearsal does not build the tarball", part.primary)]
            )
            continue
        untouched = [host for host in part.due if not part.standing[host].record.under_way]
        clients = part.canaries(untouched)
        script = rehearsing.script(run) if part in up.moving and not up.resumes else None
        database = up.database if run.dry and part is up.home and up.database in untouched else ""
        steps = {
            host: TrySoftware(
                part.goal_for(host),
                host in clients,
                script if host == part.primary else None,
                host == database,
            )
            for host in filter(None, (*clients, part.primary if script else "", database))
        }
        tried = (yield from each(run, steps)).ok
        run.note(trials.of_clients(part, {host: one.clients for host, one in tried.items() if one.clients}))
        for host, one in tried.items():
            if one.controller:
                _judge_controller(part, one.controller)
            if one.database:
                run.note(trials.of_database(part, host, one.database))
    stop_if_any_failed(up)


def _judge_controller(part: Part, reply: TriedController) -> None:
    run, live = part.run, part.run.deployed.live
    run.note(folded({part.primary: errors(reply.findings)}))
    # Two releases print many values differently, so the files' own are not compared afterwards.
    run.plan.rehearsal = reply.rehearsal and replace(reply.rehearsal, expected={})
    if live and run.plan.rehearsal and not run.note(rehearsing.refusals(run, live)):
        part.lines += rehearsing.extend_plan(run)
        outcome = run.plan.rehearsal
        if not (outcome.skipped or outcome.unseen or outcome.lost or outcome.stranded):
            running, waiting = (sum(job.on_nodes is each for job in live.jobs) for each in (True, False))
            part.lines.append(
                f"the new slurmctld has started on a copy of the state, and all {running} running and "
                f"{waiting} waiting jobs came through"
            )


def announce(up: Upgrade) -> Flow[None]:
    for part in up.parts:
        changes, findings = checks.of_inventory(part)
        part.run.note(findings)
        part.lines += [f"leaves to the next `install`: {'; '.join(changes)}"] * bool(changes)
        yield from say(part.run, *(() if part.run.dry else part.lines))
