"""The workflow `backup`, which stops no daemon."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from ...module_utils._findings import Rule, not_none
from ...module_utils._host.sizes import room
from ...module_utils._steps.carrying import TRANSIT, Fetch, Parcel
from ...module_utils._steps.copying import (
    LARGEST_FILE,
    CopyFiles,
    DumpDatabase,
    LookAtDatabase,
    LookAtState,
    PackState,
)
from .._checks.room import lacks_room
from .._database.service import uses_slurmdbd
from .._engine.flow import Flow, Report, together
from .._run.backups import DUMP, OF_CONTROLLER, OF_DATABASE, STATE, Backup, unfinished
from .._run.run import Run
from .asking import Stopped, give_up, on, say, stop_if_failed
from .database import read_database
from .moving import discard
from .opening import read_deployment, release_lock, take_lock

IMPOSSIBLE = Rule(
    "backup-impossible",
    "error",
    "No whole backup can be taken.",
    "It takes a controller that answers, a database server that does, and a slurm_backup_dir that can be "
    "written. This rule cannot be ignored.",
)
LEAVES_OUT = Rule(
    "backup-leaves-out",
    "warning",
    "A backup lacks something that belongs to the cluster.",
    "A database is dumped with the cluster that has its host in the inventory. Files beside slurm.conf that "
    f"Slurm does not read are copied up to {LARGEST_FILE >> 20} MiB each.",
)


def backup(run: Run, playbook_pid: int) -> Flow[str]:
    try:
        yield from take_lock(run, playbook_pid)
        yield from read_deployment(run)
        yield from read_database(run)
        return (yield from back_up(run))
    except Exception as failure:
        give_up(run, failure)
        return ""
    finally:
        yield from release_lock(run)


def back_up(run: Run) -> Flow[str]:
    """Returns the backup's folder or, in a dry run, the one in which that would be made. Raises Stopped."""
    deployed, host = run.deployed, run.deployed.source
    if not deployed.live or not deployed.conf:
        raise _impossible(run, "No slurmctld answers, so the queue is unknown.", "Start it.")
    parent = Path(run["slurm_backup_dir"], run.cluster.name).expanduser().absolute()
    folder = deployed.live.settings["StateSaveLocation"]
    own = Backup(
        parent, run.cluster.name, deployed.version, run.cluster.config_dir, deployed.accounts, deployed.config
    )
    database_host, files = _database(run)

    state = yield from on(run, host, LookAtState(folder))
    own.state_size = state.size
    run.note(lacks_room(host, TRANSIT, state.room_in_transit, state.size))
    if files:
        seen = yield from on(run, database_host, LookAtDatabase(files))
        if not seen.contents:
            message = f"The database cannot be dumped: {(seen.trouble or 'it is not whole').rstrip('.')}."
            raise _impossible(run, message, "Run `doctor` for the cause.")
        own.database, own.database_size, own.database_files = seen.contents, seen.size, files
        run.note(lacks_room(database_host, TRANSIT, seen.room_in_transit, seen.size // 2))
    run.note(lacks_room("", str(parent), room(parent), own.state_size + own.database_size // 2))
    stop_if_failed(run)
    what = "the configuration, the keys, the saved state" + f", the database of {database_host}" * bool(files)
    yield from say(run, f"backs up {what} into {parent}")
    if run.dry:
        return str(parent)

    try:
        with _writing(run, parent), unfinished(parent, run.id) as own.folder:
            yield from _copy_files(run, own, OF_CONTROLLER, host, folder)
            # The state goes first, so that the database knows every job and association in it.
            packed = yield from on(run, host, PackState(folder, running=True))
            own.began, own.queue = packed.began, list(packed.queue)
            own.saved, own.next_job = packed.header
            yield from _fetch(run, own, STATE, host, packed.parcel)
            if files:
                parcel = yield from on(run, database_host, DumpDatabase(files))
                yield from _fetch(run, own, DUMP, database_host, parcel)
                own.database_version = _database_version(run)
            if database_host not in ("", host):
                yield from _copy_files(run, own, OF_DATABASE, database_host, folder)
            return str(own.finish())
    except Exception:
        yield from discard(run, host, database_host)
        raise


def _database(run: Run) -> tuple[str, Mapping[str, str]]:
    """The host and its slurmdbd.conf, if the database is this cluster's to back up."""
    accounting, conf = run.accounting, run.deployed.conf
    if accounting and accounting.database.host and accounting.database.home is run.cluster:
        if not accounting.setup:
            message = f"{accounting.host} cannot be asked: {accounting.trouble.rstrip('.')}."
            raise _impossible(run, message, "See that it is up.")
        if accounting.setup.ours or accounting.setup.running:
            return accounting.host, accounting.setup.files
    home = accounting.database.home if accounting and accounting.database.host else None
    if (
        conf
        and uses_slurmdbd(conf)
        and not (accounting and accounting.runs[0].cluster is home is not run.cluster)
    ):
        fix = f"Back up {home.name} too." if home else "See that whoever runs slurmdbd backs it up."
        run.note([LEAVES_OUT.finding(f"The backup of {run.cluster.name} does not hold its database.", fix)])
    return "", {}


def _database_version(run: Run) -> str:
    accounting = not_none(run.accounting)
    found, setup = accounting.found, accounting.setup
    return found.version if found else str(setup and setup.installed["version"])


def _copy_files(run: Run, own: Backup, part: str, host: str, state_folder: str) -> Flow[None]:
    copied = yield from on(run, host, CopyFiles(state_folder))
    own.add(part, copied.files)
    message, fix = f"is larger than {LARGEST_FILE >> 20} MiB, and is not in the backup.", "Copy it yourself."
    run.note(LEAVES_OUT.finding(f"{path} {message}", fix, host=host) for path in copied.too_large)


def _fetch(run: Run, own: Backup, name: str, host: str, parcel: Parcel) -> Flow[None]:
    yield from on(run, host, Fetch(parcel, str(own.folder / name)))
    own.parcels[name] = parcel._replace(name=name)


def _impossible(run: Run, message: str, fix: str) -> Stopped:
    run.note([IMPOSSIBLE.finding(message, fix)])
    return Stopped()


@contextmanager
def _writing(run: Run, folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        message = f"{error.filename or folder} on the control node cannot be written: {error.strerror}."
        raise _impossible(run, message, "Remove the cause, or set another slurm_backup_dir.") from None


def backup_all(runs: Sequence[Run], playbook_pid: int) -> Flow[Report]:
    folders = dict(zip(runs, (yield from together(backup(run, playbook_pid) for run in runs))))
    made = {run.cluster.name: folder for run, folder in folders.items() if folder and not run.dry}
    lines = [
        f"{name}: The backup is whole, in {made[name]}" if name in made else f"{name}: No backup was made."
        for name in (run.cluster.name for run in runs)
    ]
    findings = [finding for run in runs for finding in run.all_findings]
    return Report(findings, lines, {"backups": made}, any(folders.values()))
