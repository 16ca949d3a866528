"""The SQL server behind slurmdbd: making its database and login, and telling which release last used it."""

from __future__ import annotations

import hashlib
import re
from typing import NamedTuple

from .._config import values
from .._config.document import Document
from .._host.commands import find_program, run
from .._host.shell import HostError

LOADING = "slurmwright_loading"
"""A database has this table while a dump is being loaded."""
_TLS_OPTIONS = ("ssl_ca", "ssl_capath", "ssl_cert", "ssl_key", "ssl_cipher")


class Schema(NamedTuple):
    number: int
    """What slurmdbd goes by when it converts. 0 for a database from before it kept one."""
    protocol: int
    """The newest that any controller has registered with, or 0."""


class Server:
    """The one that a slurmdbd.conf names."""

    def __init__(self, conf: Document) -> None:
        self._conf = conf
        self.database = conf.get("StorageLoc", "slurm_acct_db")
        self._user = conf.get("StorageUser") or conf.get("SlurmUser", "root")
        self.host = conf.get("StorageHost", "localhost")
        self.env = {"MYSQL_PWD": conf.get("StoragePass")}
        given = values.options(conf.get("StorageParameters"))
        self._tls = [f"--{name.replace('_', '-')}={given[name]}" for name in _TLS_OPTIONS if name in given]

    def answers_root(self) -> bool:
        """Whether the local server is up, if only to refuse."""
        done = run([client(), "--execute=SELECT 1"])
        return not done.status or "Access denied" in done.stderr

    def make_login(self) -> None:
        """As the local server's root. The statement holds the password's hash alone."""
        password = self._conf.get("StoragePass").encode()
        digest = hashlib.sha1(hashlib.sha1(password).digest()).hexdigest().upper()
        login = f"{quoted_text(self._user)}@{quoted_text(self.host)}"
        pattern = re.sub(r"([\\_%])", r"\\\1", self.database)
        statements = (
            f"CREATE USER IF NOT EXISTS {login} IDENTIFIED BY PASSWORD '*{digest}';"
            f"ALTER USER {login} IDENTIFIED BY PASSWORD '*{digest}';"
            f"GRANT ALL ON {quoted_name(pattern)}.* TO {login};"
        )
        if (done := run([client(), "--batch"], stdin=statements)).status:
            raise HostError(
                f"MariaDB did not let root make slurmdbd's login: {complaint(done.stderr)}. Put root's "
                "password in /root/.my.cnf, or make the login and set slurm_database_install to false"
            )

    def tables(self) -> set[str]:
        where = f"information_schema.tables WHERE table_schema = {quoted_text(self.database)}"
        return set(self.ask(f"SELECT table_name FROM {where}").split())

    def schema(self) -> Schema | None:
        """None if slurmdbd has never used the database."""
        if LOADING in (tables := self.tables()):
            raise HostError(
                f"a dump was loaded only in part into {self.database}. Repeat the run that did it"
            )
        if "cluster_table" not in tables:
            return None
        numbers = (
            values.leading_integer(
                self.ask(f"SELECT MAX({column}) FROM {quoted_name(self.database)}.{table}")
            )
            if table in tables
            else 0
            for column, table in (("version", "convert_version_table"), ("rpc_version", "cluster_table"))
        )
        return Schema(*numbers)

    def make_database(self) -> None:
        """With libmariadb 11.8, a slurmdbd that has to make it itself dies on its first query."""
        self.ask(f"CREATE DATABASE IF NOT EXISTS {quoted_name(self.database)}")

    def ask(self, statement: str, seconds: float = 60) -> str:
        options, stdin = ("--batch", "--skip-column-names", "--connect-timeout=10"), f"{statement};"
        done = run([client(), *self.login, *options], env=self.env, stdin=stdin, timeout=seconds)
        if done.status and "TLS/SSL" in done.stderr and not self._tls:
            # From 11.4 MariaDB's client insists on a certificate that it can verify. slurmdbd does not.
            self._tls.append("--skip-ssl")
            return self.ask(statement, seconds)
        if done.status:
            raise HostError(f"{self._user} cannot use the database on {self.host}: {complaint(done.stderr)}")
        return done.stdout

    @property
    def login(self) -> list[str]:
        """The options with which MariaDB's programs log in as slurmdbd does. The password is in `env`."""
        # A port would make the client use TCP even for localhost, which slurmdbd does not.
        port = [] if self.host == "localhost" else [f"--port={self._conf.get('StoragePort', '3306')}"]
        return ["--no-defaults", f"--user={self._user}", f"--host={self.host}", *port, *self._tls]


def client() -> str:
    return find_program("mariadb") or "mysql"


def complaint(stderr: str) -> str:
    """The error alone, without the statement that some clients print before it."""
    lines = stderr.strip().splitlines() or ["no reason was given"]
    return next((line for line in lines if line.startswith("ERROR")), lines[-1])[:300]


def quoted_name(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def quoted_text(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "''") + "'"
