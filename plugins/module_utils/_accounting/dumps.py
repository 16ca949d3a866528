"""Copying the accounting database to a compressed file and back, in a stream.

A dump names no database, so it can be loaded under any name. slurmdbd makes its stored procedures anew at
each start, so they are left out.
"""

from __future__ import annotations

import gzip
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple, cast

from .._config.values import leading_integer
from .._host.commands import find_program
from .._host.shell import HostError
from .sql import LOADING, Server, client, complaint, quoted_name, quoted_text

_CHUNK = 2**20
_LONG_ROWS = "--max-allowed-packet=1G"


class Contents(NamedTuple):
    born: int
    """When slurmdbd first used it. A dump keeps that, so it tells a database from one that was begun anew."""
    clusters: Sequence[str]


class Activity(NamedTuple):
    """One cluster's since some time."""

    ended: int = 0
    """The number of jobs."""
    highest: int = 0
    """The highest ID of a job, less a federation's part of it."""
    started: Sequence[str] = ()
    """Of the jobs that were asked about."""


def contents(server: Server) -> Contents | None:
    """None if slurmdbd has never used the database, or a load has broken off."""
    if LOADING in (tables := server.tables()) or not {"tres_table", "cluster_table"} <= tables:
        return None
    name = quoted_name(server.database)
    born = leading_integer(server.ask(f"SELECT MIN(creation_time) FROM {name}.tres_table"))
    return Contents(born, server.ask(f"SELECT name FROM {name}.cluster_table WHERE NOT deleted").split())


def activity(server: Server, cluster: str, since: int, jobs: Sequence[str]) -> Activity:
    table = f"{quoted_name(server.database)}.{quoted_name(f'{cluster}_job_table')}"
    recent = f"FROM {table} WHERE (time_end = 0 OR time_end >= {since:d})"
    numbers = server.ask(f"SELECT SUM(time_end > 0), MAX(id_job & {2**26 - 1}) {recent}").split()
    asked = ", ".join(str(int(each)) for each in ("0", *jobs))
    started = server.ask(f"SELECT DISTINCT id_job {recent} AND time_start > 0 AND id_job IN ({asked})")
    return Activity(leading_integer(numbers[0]), leading_integer(numbers[1]), started.split())


def size(server: Server) -> int:
    """The bytes that the server reckons its tables and indexes to take. A dump is smaller."""
    where = f"information_schema.tables WHERE table_schema = {quoted_text(server.database)}"
    return leading_integer(server.ask(f"SELECT SUM(data_length + index_length) FROM {where}"))


def dump(server: Server, path: Path) -> None:
    """One transaction's view, readable by its owner alone. The file appears only once it is whole."""
    where = f"information_schema.schemata WHERE schema_name = {quoted_text(server.database)}"
    collation = server.ask(f"SELECT default_collation_name FROM {where}").strip()
    options = ("--single-transaction", "--quick", "--hex-blob", "--no-tablespaces", _LONG_ROWS)
    argv = [find_program("mariadb-dump") or "mysqldump", *server.login, *options, "--", server.database]
    partial = path.with_name(f"{path.name}.partial")
    try:
        with open(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
            with gzip.GzipFile("", "wb", 1, file) as packed, _piped(server, argv, "stdout") as source:
                # Tables that slurmdbd adds later must be comparable with these.
                packed.write(f"ALTER DATABASE COLLATE {quoted_text(collation)};\n".encode())
                shutil.copyfileobj(source, packed, _CHUNK)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def load(server: Server, path: Path) -> None:
    """Replace the database by a dump. slurmdbd must not be running."""
    with gzip.open(path, "rb") as packed:
        server.ask("SELECT 1")
        with _piped(server, [client(), *server.login, "--batch", _LONG_ROWS], "stdin") as sink:
            name = quoted_name(server.database)
            sink.write(f"DROP DATABASE IF EXISTS {name}; CREATE DATABASE {name}; USE {name};\n".encode())
            sink.write(f"CREATE TABLE {LOADING} (unused INT PRIMARY KEY);\n".encode())
            shutil.copyfileobj(packed, sink, _CHUNK)
            sink.write(f"\nDROP TABLE {LOADING};\n".encode())


@contextmanager
def _piped(server: Server, argv: Sequence[str], end: str) -> Iterator[IO[bytes]]:
    """One end of a client that runs without a time limit."""
    with tempfile.TemporaryFile() as errors:
        stdin, stdout = (
            subprocess.PIPE if end == each else subprocess.DEVNULL for each in ("stdin", "stdout")
        )
        env = {**os.environ, **server.env}
        process = subprocess.Popen(argv, stdin=stdin, stdout=stdout, stderr=errors, env=env)
        with suppress(BrokenPipeError), process:
            yield cast("IO[bytes]", getattr(process, end))
        if process.wait():
            errors.seek(0)
            said = complaint(errors.read().decode(errors="replace"))
            raise HostError(f"{Path(argv[0]).name} failed on the database {server.database}: {said}")
