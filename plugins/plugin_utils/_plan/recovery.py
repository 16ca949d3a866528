"""What a restore brings back, what it keeps because it is newer, and what that costs."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from ...module_utils._config import document, order, releases, slurm_conf, values
from ...module_utils._config.hostlist import expand
from ...module_utils._findings import Finding, Rule, not_none
from ...module_utils._host.auth import key_path
from ...module_utils._slurm.live import Job, Live
from ...module_utils._steps.carrying import TRANSIT
from ...module_utils._steps.copying import DatabaseSeen, Queued, StateSeen
from ...module_utils._steps.reading import Deployment, stored
from ...module_utils._steps.trying import Place
from ...module_utils._store.files import DATABASE_CONF, File
from ...module_utils._store.store import STORE_DIR, State, Store
from .._checks import versions
from .._checks.room import lacks_room
from .._checks.state_guards import (
    CONTROLLER_MOVED,
    STATE_MISSING,
    at_work,
    name_ids,
    of_new_address,
    on_nodes,
)
from .._database.connection import WOULD_CONVERT
from .._describe.faults import hostlist
from .._describe.render import ignored_rules
from .._run import surveying
from .._run.backups import DUMP, OF_CONTROLLER, OF_DATABASE, STATE
from .._run.deployed import Deployed
from .._run.run import Run
from . import rehearsing

UNUSABLE = Rule(
    "backup-unusable",
    "error",
    "slurm_restore_from names no backup that this cluster can be restored from.",
    "It is unfinished, damaged, another cluster's, from a newer release of the collection, or from a Slurm "
    "that the hosts' cannot read. This rule cannot be ignored.",
)
IMPOSSIBLE = Rule(
    "restore-impossible",
    "error",
    "The cluster is not in a condition to be restored.",
    "A restore needs the primary controller and the database's host, asks every node for its jobs, and "
    "replaces no state under a running slurmctld. This rule cannot be ignored.",
)
STATE_NEWER = Rule(
    "state-is-newer",
    "warning",
    "The controller still has a saved state that is newer than the backup's, so a restore keeps it.",
    "Ignore this rule for one run to set that state aside and take the backup's.",
)
DATABASE_NEWER = Rule(
    "database-is-newer",
    "warning",
    "The database still exists, so a restore keeps it.",
    "Ignore this rule for one run to set it aside and load the backup's. It is an error if the database was "
    "begun anew, and holds a cluster that the backup lacks.",
)
_ID_GAP = 1_000_000
_LOCAL_IDS = 2**26
"""Above these, an ID also names a member of a federation."""


def adopt(run: Run) -> None:
    """Where no controller knows the cluster, take what was deployed from the backup."""
    own, deployed, backup = run.recovery, run.deployed, run.recovery.backup
    own.rebuilt = not (deployed.current.bundle.services if deployed.current else deployed.conf)
    if not own.rebuilt:
        return
    store, files = Store(backup.folder / OF_CONTROLLER), backup.files_of(OF_CONTROLLER)
    state, source = store.state, run.controllers[0]
    numbers = filter(None, (state.current, *state.history[-1:]))
    reply = Deployment(
        config=backup.config,
        key=files.get(key_path(run.cluster.auth, backup.config_dir), File(b"")).content,
        state=State(state.current, history=state.history),
        generations={number: stored(store, number, backup.config_dir) for number in numbers},
        serial=max(store.meta(state.current).get("serial", 0), deployed.serial),
        digest=File(backup.config["slurm.conf"].encode()).digest,
        version=deployed.version,
        accounts=backup.accounts,
    )
    run.deployed = replace(Deployed.of({source: reply}), saved=deployed.saved)


def state_folder(run: Run) -> str:
    if run.deployed.conf and not run.recovery.rebuilt:
        return run.deployed.conf.get("StateSaveLocation", "/var/spool")
    return surveying.typed_path(run.cluster, "StateSaveLocation")


def former_controllers(run: Run) -> dict[str, Place]:
    """Those of the backup that are none now, unless a present one knows the cluster."""
    conf = slurm_conf.read(run.recovery.backup.config)
    names = {run.cluster.hosts[host].network.get("hostname", host) for host in run.controllers}
    port = values.leading_integer(conf.get("SlurmctldPort", "6817"))
    gone = (each for each in conf.controllers if each.name.partition(".")[0] not in names)
    return {each.name: (each.address, port) for each in gone if run.recovery.rebuilt}


def database_files(run: Run) -> Mapping[str, str]:
    """The slurmdbd.conf by which to look for the database, if the run is in a position to restore that."""
    accounting, backup = run.accounting, run.recovery.backup
    if not (backup.database and accounting and accounting.home is run and accounting.setup):
        return {}
    return accounting.setup.files if accounting.setup.ours else backup.database_files


def keep_password(run: Run) -> None:
    """An SQL server on another host still expects the one that the wiped host had."""
    if run.accounting and (files := database_files(run)):
        kept = document.load(files, DATABASE_CONF).get("StoragePass")
        run.accounting.database.password = run.accounting.database.password or kept or None


def check_hosts(run: Run, answering: Iterable[str]) -> Iterator[Finding]:
    """`answering` are former controllers."""
    backup, accounting = run.recovery.backup, run.accounting
    database = accounting.host if accounting and accounting.home is run else ""
    if left_out := run.left_out:
        yield IMPOSSIBLE.finding("Is outside --limit.", "Run without it.", host=hostlist(left_out))
    if away := run.unreachable.keys() & {run.controllers[0], database}:
        fix = "Bring it up, or name another host in the inventory."
        yield IMPOSSIBLE.finding("Cannot be reached.", fix, host=hostlist(away))
    if backup.config_dir != run.cluster.config_dir:
        message = f"The backup has its files in {backup.config_dir}, not in {run.cluster.config_dir}."
        yield UNUSABLE.finding(message, "Correct slurm_config_dir or slurm_prefix.")
    running = (host for host in run.reached if "slurmctld" in run.status[host].running)
    if rivals := {*answering, *running} - {*run.controllers}:
        message = (
            f"slurmctld still runs on {hostlist(rivals)}, and two controllers would fight over the nodes."
        )
        yield CONTROLLER_MOVED.finding(message, "Move it with `install`, which loses nothing, or stop it.")


def decide_state(run: Run, seen: StateSeen) -> Iterator[Finding]:
    own, backup, host = run.recovery, run.recovery.backup, run.controllers[0]
    header = seen.header if seen.cluster in ("", backup.cluster.lower()) else None
    later = header is not None and header.saved >= backup.saved and header.next_job >= backup.next_job
    own.state = not later or STATE_NEWER.name in ignored_rules(run.cluster)
    own.sets_aside = own.state and seen.size > 0
    if not own.state:
        if header and header.saved > backup.saved:
            message = f"The saved state of {_time(header.saved)} is newer than the backup's, and is kept."
            fix = f"To replace it, stop slurmctld and add {STATE_NEWER.name} to slurm_ignore_rules."
            yield STATE_NEWER.finding(message, fix, host=host)
        return
    if running := [
        each for each in run.controllers if each in run.status and "slurmctld" in run.status[each].running
    ]:
        message = "slurmctld runs, and its saved state would be replaced by the backup's."
        yield IMPOSSIBLE.finding(message, "Stop it first.", host=hostlist(running))
    yield from _readable(run, host, "slurmctld", backup.version)
    yield from lacks_room(host, state_folder(run), seen.room, 2 * backup.state_size)
    yield from lacks_room(host, TRANSIT, seen.room_in_transit, backup.parcels[STATE].size)


def decide_database(run: Run, seen: DatabaseSeen) -> Iterator[Finding]:
    own, backup, found = run.recovery, run.recovery.backup, seen.contents
    accounting, saved = not_none(run.accounting), not_none(backup.database)
    host, own.forced = accounting.host, DATABASE_NEWER.name in ignored_rules(run.cluster)
    same = found is not None and found.born == saved.born
    own.database, own.unasked = own.forced or not same, bool(seen.trouble)
    own.records_aside = seen.since.ended if found and own.database else None
    fix = f"To replace it, add {DATABASE_NEWER.name} to slurm_ignore_rules."
    if not own.database:
        yield DATABASE_NEWER.finding("The database still exists, and is kept.", fix, host=host)
        return
    if found and (others := set(found.clusters) - set(saved.clusters)):
        message = f"The database was begun anew, and holds {hostlist(others)}, which the backup lacks."
        yield DATABASE_NEWER.finding(message, fix, host=host, severity="error")
    accounting.afresh, accounting.found = True, None
    yield from _readable(run, host, "slurmdbd", backup.database_version)
    needed = backup.parcels[DUMP].size + seen.size // 2
    yield from lacks_room(host, TRANSIT, seen.room_in_transit, needed)
    if seen.room is not None:
        yield from lacks_room(host, "MariaDB's folder", seen.room + seen.size, needed + backup.database_size)


def _readable(run: Run, host: str, daemon: str, written_by: str) -> Iterator[Finding]:
    if not (version := versions.of_host(run.cluster.hosts[host].installed)):
        return  # A bare host may not know yet. It is asked again once it has its packages.
    own, other = releases.parse(version), releases.parse(written_by)
    if not order.can_talk(own, other):
        message = f"It has, or would get, {daemon} {own}, which cannot read what {other} has written."
        yield UNUSABLE.finding(message, f"Give it Slurm {other}.", host=host)
    elif own > other and daemon == "slurmdbd":
        message = f"slurmdbd {own} would convert the backup's database, which is from {other}."
        fix = f"Give it Slurm {other}, or add {WOULD_CONVERT.name} to slurm_ignore_rules once."
        yield WOULD_CONVERT.finding(message, fix, host=host)


def decide_jobs(
    run: Run, logged: Mapping[str, list[str] | None], state: StateSeen, database: DatabaseSeen | None
) -> Iterator[Finding]:
    """For a state that is to be replaced. `logged` are the jobs that each node has seen since the backup."""
    own, backup = run.recovery, run.recovery.backup
    queue, running = {job.id: job for job in backup.queue}, on_nodes(run)
    ran = {job for each in logged.values() for job in each or ()} | running
    ran.update(database.since.started if database else ())
    asked = {run.target.bundle.node_of[host] for host in logged}
    own.killed = sorted(job for job in at_work(run) if job not in queue or not _as_job(queue[job]).on_nodes)
    own.forgotten = len(ran - queue.keys() - at_work(run))
    own.untold = sorted(
        {host for host, each in logged.items() if each is None}
        | run.target.bundle.node_of.keys() - logged.keys()
    )
    own.hold = {}
    for job in backup.queue:
        if job.state in ("RUNNING", "SUSPENDED"):
            if job.script and job.id not in running and asked.issuperset(expand(job.nodes)):
                own.hold[job.id] = "requeuehold"
        # The tasks of an array get their IDs as they start, so any unknown job may have been one.
        elif job.state != "COMPLETING" and (job.id in ran or (job.array and not ran <= queue.keys())):
            own.hold[job.id] = "uhold"

    seen = [backup.next_job, *(int(job) % _LOCAL_IDS for job in ran if int(job) < 2**32 - 2**17)]
    seen += [state.header.next_job if state.header else 0, database.since.highest if database else 0]
    first, last = (
        values.leading_integer(run.target.conf.get(key, default))
        for key, default in (("FirstJobId", "1"), ("MaxJobId", "67043328"))
    )
    # Jobs may have come and gone without a trace. The seconds keep two restores of one backup apart.
    gap = min(_ID_GAP + max(int(time.time()) - backup.began, 0), (last - first) // 10)
    own.next_job = min(max(first, *seen) + gap, last)
    if own.killed:
        message = f"slurmctld would kill the running {name_ids(own.killed)}, which started after the backup."
        fix = (
            "Wait for the end, or mount the newer state. To go ahead regardless, add "
            f"{STATE_MISSING.name} to slurm_ignore_rules."
        )
        hosts = (host for host in run.reached if not set(own.killed).isdisjoint(run.status[host].jobs))
        yield STATE_MISSING.finding(message, fix, host=hostlist(hosts))
    conf = run.target.conf
    if any(line.cloud for line in conf.node_lines) or conf.get("MaxNodeCount"):
        message = "Cloud and dynamic nodes cannot be asked. slurmctld would kill their jobs since the backup."
        fix = f"See that they run none, and add {STATE_MISSING.name} to slurm_ignore_rules."
        yield STATE_MISSING.finding(message, fix)


def _as_job(job: Queued) -> Job:
    return Job(job.id, job.user, job.state, "", job.nodes, batch=job.script)


def expect_survivors(run: Run) -> None:
    """Say which jobs must be there afterwards, where no controller could be asked beforehand."""
    if run.change.before:
        return
    own, saved, running = run.recovery, rehearsing.last_seen(run), at_work(run)
    known = saved.jobs if saved else list(map(_as_job, own.backup.queue)) if own.state else []
    jobs = {job: Job(job, "unknown", "RUNNING", "", "") for job in running}
    jobs.update((job.id, job) for job in known if job.waiting or job.id in running)
    if saved:  # The plan has refused these, unless it was told not to.
        own.killed = sorted({*own.killed, *running.difference(job.id for job in known if job.on_nodes)})
    given_up = {*own.hold, *own.killed}
    run.change.before = Live({}, [job for job in jobs.values() if job.id not in given_up])
    run.change.held_at = time.time()


def site_files(run: Run, host: str, files: Mapping[str, File], managed: Iterable[str]) -> dict[str, File]:
    """Those of another host's, or a backup's, that no run would write."""
    theirs = {*managed, *run.target.assignments[host].files, f"{run.cluster.config_dir}/{DATABASE_CONF}"}
    return {
        path: file for path, file in files.items() if path not in theirs and not path.startswith(STORE_DIR)
    }


def parts(run: Run) -> dict[str, str]:
    """By host, which of the backup's folders it gets its files from."""
    accounting, backup = run.accounting, run.recovery.backup
    found = {host: OF_CONTROLLER for host in run.controllers if run.recovery.rebuilt and host in run.reached}
    if accounting and database_files(run) and not run.status[accounting.host].identity:
        found.setdefault(accounting.host, OF_DATABASE if OF_DATABASE in backup.files else OF_CONTROLLER)
    return found


def lines(run: Run) -> Iterator[str]:
    """What is lost since the backup."""
    own, backup = run.recovery, run.recovery.backup
    age = max(int(time.time()) - backup.began, 0) // 60
    yield f"the backup is of {_time(backup.began)}, {age // 60} h {age % 60} min ago"
    if own.state:
        yield from ["sets the present saved state aside"] * own.sets_aside
        left = [job for job in backup.queue if job.id not in own.hold]
        running = sum(_as_job(job).on_nodes for job in left)
        yield f"brings back {running} running and {len(left) - running} waiting jobs"
        yield "loses the jobs submitted since then, and later cancellations, drains and reservations"
        if own.forgotten:
            yield f"of those jobs, {own.forgotten} have run and ended"
        if own.killed:
            yield f"KILLS the running {name_ids(own.killed)}"
        if own.hold:
            yield f"holds the {name_ids(own.hold)}, which may have run since, for their owners to release"
        if own.untold:
            yield f"cannot tell which jobs have run on {hostlist(own.untold)}; waiting ones may run twice"
        yield f"gives the next job the ID {own.next_job} or a little more"
    for hazard in of_new_address(run) if own.rebuilt else ():
        if jobs := [job.id for job in backup.queue if hazard.threatens(_as_job(job))]:
            yield f"cannot tell the {name_ids(jobs)} the new address; cancel them when they are done"
    if own.database:
        if own.records_aside is not None:
            yield f"sets the present database aside, with {own.records_aside} jobs that have ended since"
        unless = ", unless the database turns out to exist still" * (own.unasked and not own.forced)
        clusters = hostlist(backup.database.clusters if backup.database else ())
        yield f"loses the job records of {clusters} since then, and changes made with sacctmgr{unless}"
    elif backup.database and not database_files(run):
        yield "leaves the backup's database out, as the inventory does not set up slurmdbd for this cluster"


def _time(seconds: int) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(seconds))
