"""The workflow `restore`. It brings back what the hosts have lost, and then does as `install` does."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from ...module_utils._findings import Finding
from ...module_utils._host.shell import HostError
from ...module_utils._steps.carrying import Parcel, Send
from ...module_utils._steps.copying import LookAtDatabase, LookAtState
from ...module_utils._steps.job_log import FindJobs
from ...module_utils._steps.restoring import CloseRunaways, Knock, LoadDatabase, PutFiles, PutState
from ...module_utils._store.files import MARIADB_CONF
from ...module_utils._store.store import STORE_DIR, Store
from .._checks.state_guards import name_ids
from .._describe.cluster import Cluster
from .._engine.flow import Flow, Report, together
from .._plan import recovery
from .._plan.targets import choose_target
from .._run.backups import DUMP, STATE, Backup, Recovery
from .._run.run import Ending, Run
from .applying import hold, release, reload, settle, stage, start, stop, switch, turn_back, verify
from .asking import Stopped, each, give_up, on, say, stop_if_failed
from .database import declare_accounts, read_database, start_database
from .moving import discard
from .opening import measure, read_deployment, release_lock, take_lock
from .preparing import announce, keep_hosts_file, plan, prepare
from .report import report


def restore(run: Run, playbook_pid: int) -> Flow[None]:
    try:
        yield from take_lock(run, playbook_pid)
        yield from measure(run, run.cluster.hosts)
        yield from read_deployment(run)
        recovery.adopt(run)
        yield from read_database(run)
        yield from assess(run)
        yield from say(run, *recovery.lines(run))
        stop_if_failed(run)
        yield from plan(run)
        if not run.dry and run.plan.unprepared:
            yield from prepare(run)
            yield from assess(run)  # Only now can a bare host tell its release, or ask an SQL server.
            stop_if_failed(run)
        if not run.dry and (run.plan.prepared or run.recovery.acts):
            yield from put_back(run)
            yield from read_deployment(run)
            recovery.adopt(run)
            run.plan.tried = run.plan.rehearsal = None
            yield from plan(run)
        yield from announce(run)
        run.plan.remarks += recovery.lines(run)
        yield from keep_hosts_file(run)
        if run.dry:
            return
        if run.taking_part:
            yield from put_in_force(run)
        yield from declare_accounts(run)
    except Exception as failure:
        give_up(run, failure)
        if run.recovery.begun and run.ending is not Ending.LOCK_LOST:
            run.ending = Ending.RECOVERY_UNFINISHED
            yield from discard(run, *run.recovery.begun)
    finally:
        yield from release_lock(run)


def assess(run: Run) -> Flow[None]:
    """Decide what comes from the backup. This changes nothing."""
    own, backup, primary = run.recovery, run.recovery.backup, run.controllers[0]
    former = recovery.former_controllers(run) if primary in run.reached else {}
    run.note(recovery.check_hosts(run, (yield from on(run, primary, Knock(former))) if former else ()))
    stop_if_failed(run)
    recovery.keep_password(run)
    choose_target(run)
    if not run.plan.target:
        raise Stopped
    state, database = (yield from on(run, primary, LookAtState(recovery.state_folder(run)))), None
    run.note(recovery.decide_state(run, state))
    if run.accounting and (files := recovery.database_files(run)):
        step = LookAtDatabase(files, backup.cluster.lower(), backup.began, [job.id for job in backup.queue])
        database = yield from on(run, run.accounting.host, step)
        run.note(recovery.decide_database(run, database))
    if own.state:
        logs = {host: one.logs.get("slurmd") for host, one in run.target.assignments.items()}
        steps = {host: FindJobs(log, backup.began) for host, log in logs.items() if log is not None}
        run.note(recovery.decide_jobs(run, (yield from each(run, steps)).ok, state, database))


def put_back(run: Run) -> Flow[None]:
    """All that can be done before the hosts have their files, and so before a daemon could start."""
    own, backup, primary = run.recovery, run.recovery.backup, run.controllers[0]
    for host, part in recovery.parts(run).items():
        files, store = backup.files_of(part), Store(backup.folder / part)
        generations = {
            path: one for path, one in files.items() if path.startswith(f"{STORE_DIR}/generations/")
        }
        theirs = recovery.site_files(run, host, files, store.recorded(store.state.current))
        own.begun.append(host)
        yield from on(run, host, PutFiles(theirs, generations, store.state.history))
    if own.state:
        parcel = yield from _send(run, primary, STATE)
        aside = yield from on(
            run, primary, PutState(recovery.state_folder(run), parcel, own.next_job, own.hold)
        )
        own.notes += [f"the former saved state is in {aside} on {primary}"] * bool(aside)
    if run.accounting and own.database:
        yield from _send(run, run.accounting.host, DUMP)


def _send(run: Run, host: str, name: str) -> Flow[Parcel]:
    run.recovery.begun.append(host)
    yield from on(run, host, Send(str(run.recovery.backup.folder / name), name))
    return run.recovery.backup.parcels[name]


def put_in_force(run: Run) -> Flow[None]:
    try:
        yield from stage(run)
        yield from hold(run)
        yield from stop(run)
        yield from switch(run)
        yield from load_database(run)
        database = yield from start_database(run)
        started = yield from start(run, database)
        yield from reload(run, started)
        recovery.expect_survivors(run)
        yield from verify(run)
    except Exception as failure:
        yield from turn_back(run, failure)  # There is no way back, so it tidies up and raises.
    yield from close_records(run)
    yield from release(run)
    yield from settle(run)


def load_database(run: Run) -> Flow[None]:
    own, backup = run.recovery, run.recovery.backup
    if run.accounting and own.database and backup.database:
        host, ours = run.accounting.host, bool(run.target.bundle.secret(MARIADB_CONF))
        aside = yield from on(
            run, host, LoadDatabase(backup.parcels[DUMP], backup.database, own.forced, ours)
        )
        own.notes += [f"the former database is in {aside} on {host}"] * bool(aside)
        own.notes += ["the database still existed, and was kept"] * (aside is None)


def close_records(run: Run) -> Flow[None]:
    own, backup = run.recovery, run.recovery.backup
    if run.accounting:
        step = CloseRunaways([job.id for job in backup.queue], backup.next_job)
        if jobs := (yield from on(run, run.controllers[0], step)):
            own.notes.append(
                f"the {name_ids(jobs)} never end in the records; see `sacctmgr show runawayjobs`"
            )


def choose(clusters: Sequence[Cluster]) -> tuple[dict[str, Backup], list[Finding]]:
    """By cluster, the backups that are named for it. With -e, all clusters name one that is only one's."""
    named = {each.name: each.variables["slurm_restore_from"] for each in clusters}
    chosen, faults = {}, []
    for path in dict.fromkeys(filter(None, named.values())):
        try:
            backup = Backup.read(Path(path).expanduser().absolute())
        except HostError as error:
            message, _, fix = str(error).rpartition(". ")
            faults.append((f"{message}.", f"{fix}."))
            continue
        if named.get(backup.cluster) == path:
            chosen[backup.cluster] = backup
        else:
            names = " or ".join(name for name in named if named[name] == path)
            faults.append(
                (f"{path} is a backup of {backup.cluster}, not of {names}.", "Name one of its own.")
            )
    if not chosen and not faults:
        faults.append(("No backup is named.", "Give its folder with -e slurm_restore_from=FOLDER."))
    return chosen, [recovery.UNUSABLE.finding(*each) for each in faults]


def restore_all(runs: Sequence[Run], backups: dict[str, Backup], playbook_pid: int) -> Flow[Report]:
    for run in runs:
        run.restoring_from = Recovery(backups[run.cluster.name])
    yield from together(restore(run, playbook_pid) for run in runs)
    for run in runs:
        run.plan.remarks += run.recovery.notes
        if run.cluster.reservations or run.cluster.retired:
            run.plan.remarks.append("leaves declared reservations and hosts to retire to the next `install`")
        if run.ending is Ending.VERIFIED and run.recovery.killed:
            run.ending = Ending.RECOVERED_WITH_LOSSES
    return report(runs)
