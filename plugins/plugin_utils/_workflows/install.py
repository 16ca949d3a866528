"""The workflows `install`, `rollback` and `preflight`, which differ in their target and in being dry."""

from __future__ import annotations

import secrets
from collections.abc import Collection, Sequence

from .._describe.cluster import Cluster
from .._engine.flow import Flow, Report, together
from .._run.accounting import share_databases
from .._run.run import Mode, Run
from .applying import go_first, hold, release, reload, settle, stage, start, stop, switch, turn_back, verify
from .asking import give_up
from .database import declare_accounts, read_database, start_database
from .doctor import diagnose_planned
from .moving import find_former_controllers, move_files, move_state
from .opening import read_deployment, release_lock, take_lock
from .pipeline import check_approval, read_approved, write_files
from .preparing import announce, check_scripts, keep_hosts_file, plan, prepare
from .report import report
from .reserving import declare_reservations, read_reservations
from .retiring import find_leaving, retire
from .rotating import finish_rotations
from .visiting import measure_first, measure_others


def install(run: Run, playbook_pid: int) -> Flow[None]:
    try:
        yield from take_lock(run, playbook_pid)
        yield from measure_first(run)
        yield from find_former_controllers(run, playbook_pid)
        yield from read_deployment(run)
        yield from measure_others(run)
        yield from read_database(run)
        yield from read_reservations(run)
        yield from plan(run)
        yield from find_leaving(run)
        yield from check_approval(run)
        if run.plan.unprepared and not run.dry:
            yield from prepare(run)
            yield from plan(run)
        yield from announce(run)
        yield from keep_hosts_file(run)
        if run.dry:
            yield from check_scripts(run)
            return
        yield from move_files(run)
        while run.taking_part:  # The change and, if that fails, the same steps with the previous files.
            try:
                yield from stage(run)
                yield from hold(run)
                yield from go_first(run)
                yield from stop(run)
                yield from move_state(run)
                yield from switch(run)
                database = yield from start_database(run)
                started = yield from start(run, database)
                yield from reload(run, started)
                yield from verify(run)
            except Exception as failure:
                yield from turn_back(run, failure)  # Raises, unless there are files to restore.
            else:
                yield from release(run)
                yield from settle(run)
                break
        yield from declare_accounts(run)
        yield from declare_reservations(run)
        yield from retire(run)
    except Exception as failure:
        give_up(run, failure)
    finally:
        yield from release_lock(run)


def runs_of(
    clusters: Sequence[Cluster],
    mode: Mode,
    limit: Collection[str],
    check_mode: bool = False,
    gone: Collection[str] = (),
) -> list[Run]:
    """`gone` are the hosts that have dropped out of the play."""
    run_id, dry = f"run-{secrets.token_hex(4)}", check_mode or mode == "preflight"
    runs = []
    for cluster in clusters:
        own = frozenset(host for host in cluster.hosts if host in limit)
        cause = "it has left the play after an earlier task failed or did not reach it"
        runs.append(
            Run(cluster, mode, dry, run_id, own, {host: cause for host in sorted(own) if host in gone})
        )
    return share_databases(runs)


def install_all(runs: Sequence[Run], playbook_pid: int) -> Flow[Report]:
    if faults := read_approved(runs):
        return Report(faults, ["Nothing was changed."])
    yield from together(install(run, playbook_pid) for run in runs)
    yield from finish_rotations(runs, lambda run: install(run, playbook_pid))
    yield from together(diagnose_planned(run) for run in runs if run.mode == "preflight" and run.plan.target)
    return report(runs, write_files(runs))
