"""The steps that the database host takes, or a controller in place of someone else's."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .._accounting import sql
from .._accounting.reconcile import reconcile
from .._accounting.records import Found, Wanted
from .._accounting.sacctmgr import Sacctmgr
from .._config import order, releases
from .._config.document import Document, load
from .._config.folder import read_folder
from .._config.writer import lines
from .._deploy.daemons import Daemon, restart
from .._findings import Finding, errors
from .._host import systemd
from .._host.auth import own_key_path
from .._host.directory import Directory, look_up
from .._host.installation import current as here
from .._host.installed import installed_facts, is_mysql
from .._host.shell import HostError, wait_for
from .._store.files import DATABASE_CONF, JWT_KEY, File
from .._store.store import Store, staged_by
from .step import Context, Step
from .survey import measure

_SHARED_KEYS = ("AuthType", "AuthInfo", "PluginDir", "CommunicationParameters", "TLSType", "TLSParameters")
_SECONDS_TO_DIE = 2


@dataclass(frozen=True)
class Access:
    """How sacctmgr reaches slurmdbd."""

    own: bool
    """Whether this is its host. If not, `settings` say where it is."""
    settings: Mapping[str, str]

    @contextmanager
    def client(self) -> Iterator[Sacctmgr]:
        """With a slurm.conf of its own, since the host's may not name slurmdbd yet, or not any more."""
        settings = self.settings
        if self.own and (conf := own_conf()):
            bound = "noinaddrany" in conf.get("CommunicationParameters").lower()
            settings = {
                **{key: conf.get(key) for key in _SHARED_KEYS},
                "AccountingStorageHost": (conf.get("DbdAddr") or conf.get("DbdHost"))
                if bound
                else "localhost",
                "AccountingStoragePort": conf.get("DbdPort"),
                "SlurmUser": conf.get("SlurmUser"),
            }
        fixed = {
            "ClusterName": "none",
            "SlurmctldHost": "localhost",
            "AccountingStorageType": "accounting_storage/slurmdbd",
        }
        given = {key: text for key, text in {**settings, **fixed}.items() if text}
        with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".conf") as file:
            file.writelines(f"{line}\n" for line in lines(given))
            file.flush()
            yield Sacctmgr(file.name)


@dataclass(frozen=True)
class Setup:
    """How the database's host is set up."""

    address: str
    installed: Mapping[str, Any]
    files: Mapping[str, str]
    """slurmdbd.conf and what it includes."""
    ours: bool
    running: bool
    enabled: bool
    mariadb_runs: bool
    mysql: bool = False
    schema: tuple[int, int] | None = None
    key: bytes = field(default=b"", repr=False)
    jwt_key: bytes = field(default=b"", repr=False)
    half_loaded: bool = False


@dataclass
class Consulted:
    setup: Setup | None = None
    found: Found | None = None
    trouble: str = "slurmdbd is not running"
    """Why nothing was found."""


@dataclass(frozen=True)
class ReadDatabase(Step[Consulted]):
    title, doing = "Read the accounting database", "reading the accounting database"
    module, reads_only, secret = "_controller_step", True, True

    access: Access
    network: str | None

    def run(self, context: Context) -> Consulted:
        reply = Consulted(self._setup() if self.access.own else None)
        if not reply.setup or reply.setup.running:
            try:
                with self.access.client() as client:
                    reply.found = client.read()
            except HostError as error:
                reply.trouble = str(error).strip().splitlines()[-1]
        return reply

    def _setup(self) -> Setup:
        store, conf, facts = Store(), own_conf(), measure(self.network)
        paths = (own_key_path(), f"{here.config_dir}/{JWT_KEY}")
        key, jwt_key = (store.on_disk(path).get(path, File(b"")).content for path in paths)
        slurmdbd, mariadb = systemd.units(("slurmdbd", "mariadb")).values()
        schema, half_loaded = None, False
        if conf and not slurmdbd.running:
            # If the server is down too, StartDatabase looks before slurmdbd starts.
            with suppress(HostError):
                half_loaded = sql.LOADING in sql.Server(conf).tables()
                schema = sql.Server(conf).schema()
        return Setup(
            address=facts["slurm_address"]["address"],
            installed=facts["slurm_installed"],
            files=_files(),
            ours=f"{here.config_dir}/{DATABASE_CONF}" in store.recorded(store.state.current),
            running=slurmdbd.running,
            enabled=slurmdbd.enabled,
            mariadb_runs=mariadb.running and mariadb.enabled,
            mysql=is_mysql(facts["slurm_installed"]["programs"]),
            schema=schema,
            key=key,
            jwt_key=jwt_key,
            half_loaded=half_loaded,
        )


@dataclass(frozen=True)
class ReadDirectory(Step[Directory]):
    """Taken by a controller, since its slurmctld is what matches names to users."""

    title, doing = "Look up the users and groups", "looking up the users and groups"
    module, reads_only = "_controller_step", True

    groups: Sequence[str]
    users: Sequence[str]

    def run(self, context: Context) -> Directory:
        return look_up(self.groups, self.users, context.timeout)


class Start(NamedTuple):
    restart: bool
    mariadb: bool
    """Whether the SQL server is ours to set up."""
    may_convert: bool


class Served(NamedTuple):
    changed: bool = False
    empty: bool = False
    """Whether slurmdbd was started on a database that had never been used."""


@dataclass(frozen=True)
class StartDatabase(Step[Served]):
    """Has MariaDB and slurmdbd run on the new files, and hold what controllers need in order to start."""

    title, doing, module = (
        "Start the accounting database",
        "starting the accounting database",
        "_controller_step",
    )

    access: Access
    start: Start | None
    wanted: Wanted | None

    def run(self, context: Context) -> Served:
        reply = self._start(self.start, context) if self.start else Served()
        if not self.wanted:
            return reply
        with self.access.client() as client:
            outcome = reconcile(client, self.wanted, early=True)
        if failure := " ".join(map(str, errors(outcome.findings))) or outcome.failure:
            raise HostError(failure)
        return Served(reply.changed or bool(outcome.changes), reply.empty)

    def changed(self, reply: Served) -> bool:
        return reply.changed

    def _start(self, how: Start, context: Context) -> Served:
        store, conf = staged_by(context.run), own_conf()
        if not conf or not systemd.unit("slurmdbd").enabled:
            return Served()  # These files are from before there was accounting.
        server, marks = sql.Server(conf), store.state.marks
        with self.access.client() as client:
            slurmdbd = Daemon("slurmdbd", client.answers, marks, context.timeout)
            mariadb = Daemon("mariadb", server.answers_root, marks, context.timeout)
            retuned = how.mariadb and ("mariadb" in store.state.owed or not mariadb.running)
            if how.mariadb and not systemd.unit("mariadb").enabled:
                systemd.systemctl("enable", "mariadb")
            if not (retuned or how.restart) and slurmdbd.running:
                slurmdbd.wait_until_ready()
                return Served()
            if retuned:
                # Controllers keep their records while slurmdbd is away, but it may lose some without MariaDB.
                systemd.systemctl("stop", "slurmdbd", timeout=context.timeout + 90)
                restart(store, mariadb)
            if how.mariadb:
                server.make_login()
            empty = not conf.get("StoragePassScript") and _make_ready(server, may_convert=how.may_convert)
            restart(store, slurmdbd)
        return Served(True, empty)


@dataclass(frozen=True)
class Declared:
    changed: bool
    findings: Sequence[Finding] = ()
    failure: str = ""
    unregistered: Sequence[str] = ()
    lost: Sequence[str] = ()
    """The clusters whose controller went away meanwhile."""


@dataclass(frozen=True)
class DeclareAccounts(Step[Declared]):
    """Brings the database to what is declared, once the controllers have registered."""

    title, doing, module = "Declare the accounts", "declaring the accounts", "_controller_step"

    access: Access
    wanted: Wanted
    registering: Sequence[str]

    def run(self, context: Context) -> Declared:
        with self.access.client() as client:
            missing = set(self.registering)

            def registered() -> bool:
                missing.difference_update(client.registered() if missing else ())
                return not missing

            wait_for(registered, context.timeout)
            running = set(client.registered())
            outcome = reconcile(client, self.wanted, early=False)
            # slurmdbd passes each change on to controllers, and forgets the address of one that dies of it.
            lost = outcome.changes and wait_for(
                lambda: not running <= set(client.registered()), _SECONDS_TO_DIE
            )
            gone = running - set(client.registered()) if lost else set()
        return Declared(
            bool(outcome.changes), outcome.findings, outcome.failure, sorted(missing), sorted(gone)
        )

    def changed(self, reply: Declared) -> bool:
        return reply.changed


def _files() -> dict[str, str]:
    with suppress(FileNotFoundError):
        if DATABASE_CONF in (folder := read_folder(here.config_dir)):
            return {name: folder[name] for name in load(folder, DATABASE_CONF).files}
    return {}


def own_conf() -> Document | None:
    return load(files, DATABASE_CONF) if (files := _files()) else None


def _make_ready(server: sql.Server, *, may_convert: bool) -> bool:
    """Returns whether the database is new."""
    version = installed_facts()["version"]
    if not (schema := server.schema()):
        server.make_database()
    elif version and not may_convert and order.would_convert(releases.parse(version), *schema):
        raise HostError(
            f"slurmdbd {version} was not started, since it may convert this older database for good. Back "
            "that up, and start slurmdbd by hand or add database-would-convert to slurm_ignore_rules once"
        )
    return not schema
