"""Running a new slurmdbd on a copy of the database, in the sandbox and with an SQL server of its own."""

from __future__ import annotations

import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from .._accounting import dumps
from .._accounting.sql import Server, quoted_name, quoted_text
from .._config.document import Document, load
from .._config.values import leading_integer
from .._host.auth import MUNGE, SLURM, SLURM_KEY
from .._host.commands import find_program
from .._host.installation import current as here
from .._host.installed import find_programs, is_mysql
from .._host.logs import decisive_lines, tail
from .._host.shell import HostError, run, wait_for
from .._host.sizes import free_memory, room
from .._store.files import DATABASE_CONF
from .._trial import daemon, sandbox
from .._trial.candidate import WORK_DIR
from .._trial.software import Software

_WEEK = 7 * 86400
_KEPT = ("Parameters", "TrackWCKey", "CommitDelay")
"""Of the site's keys. No other may lead the copy to purge, to archive or to the real server."""
_TUNING = ("innodb_buffer_pool_size", "innodb_log_file_size", "innodb_flush_log_at_trx_commit")
_OWN = """DbdHost=localhost
SlurmUser=root
PidFile=/run/slurmdbd.pid
ArchiveDir=/run
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
StorageUser=root
StorageLoc=rehearsal
"""
_PORT = 6819


class Conversion(NamedTuple):
    skipped: str = ""
    """Why it was not tried."""
    fatal: str = ""
    """What slurmdbd logged as it died."""
    seconds: float = 0
    before: int = 0
    after: int = 0
    """Like `before`, the number of job records."""


def rehearse(conf: Document, software: Software, folder: Path) -> Conversion:
    """The real server is only read. `folder` gets the dump and the copy."""
    programs = find_programs()
    if "mariadbd" not in programs or is_mysql(programs):
        return Conversion("this host has no MariaDB server to hold the copy")
    real = Server(conf)
    if room(folder) < (needed := dumps.size(real) * 3 + 2**29):
        return Conversion(f"the copy may take {needed >> 20} MiB, which {folder.parent} lacks")
    tuning = dict(zip(_TUNING, map(int, real.ask(f"SELECT @@{', @@'.join(_TUNING)}").split())))
    tuning[_TUNING[0]] = min(tuning[_TUNING[0]], free_memory() // 4)
    tuning[_TUNING[1]] = min(tuning[_TUNING[1]], 2**28)
    dumps.dump(real, folder / "dump")
    text = _OWN + "".join(f"{key}={conf.get(key)}\n" for key in _KEPT if conf.get(key))
    options = [f"--{name}={value}" for name, value in tuning.items()]
    try:
        result: Conversion = sandbox.run_isolated(
            partial(_convert, [programs["mariadbd"], "--no-defaults", *options], text, software, folder),
            _WEEK,
        )
    except sandbox.SandboxError as error:
        return Conversion(f"no copy can be served in a sandbox ({error})")
    return result


def _convert(mariadbd: Sequence[str], conf: str, software: Software, folder: Path) -> Conversion:
    os.nice(10)
    sandbox.make_writable(folder)
    tempfile.tempdir = str(folder)
    server = Server(load({DATABASE_CONF: conf}, DATABASE_CONF))
    _serve(mariadbd, server, folder)
    dumps.load(server, folder / "dump")
    before = _job_records(server)

    software.enter()
    os.makedirs(WORK_DIR)
    if here.auth != SLURM:
        daemon.start_munged(find_program(MUNGE.program) or MUNGE.program, time.monotonic() + 60)
    for name, text in (
        (DATABASE_CONF, f"AuthType=auth/{here.auth}\n{conf}"),
        (SLURM_KEY, os.urandom(64).hex()),
    ):
        (folder / name).write_text(text)
        (folder / name).chmod(0o600)
    began, log = time.monotonic(), folder / "slurmdbd.log"
    slurmdbd = _spawn([find_program("slurmdbd") or "slurmdbd", "-D"], log)
    wait_for(lambda: slurmdbd.poll() is not None or _listens(_PORT), _WEEK, longest_pause=0.2)
    if slurmdbd.poll() is not None:
        return Conversion(fatal=" | ".join(decisive_lines(tail(str(log), 2**18, 0))) or "nothing")
    return Conversion("", "", time.monotonic() - began, before, _job_records(server))


def _serve(mariadbd: Sequence[str], server: Server, folder: Path) -> None:
    places = ("--user=root", f"--datadir={folder}/data", f"--tmpdir={folder}")
    making = find_program("mariadb-install-db") or "mysql_install_db"
    run([making, "--no-defaults", *places, "--force", "--skip-test-db"], timeout=600)
    options = (
        "--skip-grant-tables",
        "--socket=/run/sql",
        "--max-allowed-packet=1G",
        "--lock-wait-timeout=900",
    )
    process = _spawn([*mariadbd, *places, *options, "--skip-name-resolve"], folder / "sql.log")
    wait_for(lambda: process.poll() is not None or _listens(3306), 600)
    if process.poll() is not None:
        raise HostError(f"MariaDB has logged: {tail(str(folder / 'sql.log'), 300, 0).strip()}")
    server.ask("SELECT 1")


def _spawn(argv: Sequence[str], log: Path) -> subprocess.Popen[bytes]:
    env = {**os.environ, "LC_ALL": "C", "SLURM_CONF": str(log.with_name("slurm.conf"))}
    with log.open("wb") as sink:
        return subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=sink, stderr=sink, env=env, cwd="/run")


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return not probe.connect_ex(("127.0.0.1", port))


def _job_records(server: Server) -> int:
    where = f"table_schema = {quoted_text(server.database)} AND RIGHT(table_name, 10) = '_job_table'"
    tables = server.ask(f"SELECT table_name FROM information_schema.tables WHERE {where}").splitlines()
    counts = (f"SELECT COUNT(*) FROM {quoted_name(server.database)}.{quoted_name(each)}" for each in tables)
    return sum(leading_integer(server.ask(each, _WEEK)) for each in counts)
