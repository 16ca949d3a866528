"""The steps that the database host takes, or a controller in place of someone else's."""

from __future__ import annotations

import base64
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress

from .._accounting import sql
from .._accounting.reconcile import reconcile
from .._accounting.records import Wanted
from .._accounting.sacctmgr import Sacctmgr
from .._config import order, releases
from .._config.document import Document, load
from .._config.folder import read_folder
from .._config.writer import lines
from .._findings import errors
from .._host import systemd
from .._host.installation import current as here
from .._host.installed import installed_facts, is_mysql
from .._host.node import node_facts
from .._host.shell import HostError, wait_for
from .._store.files import DATABASE_CONF, JWT_KEY, MUNGE_KEY
from .._store.store import Store
from .daemons import Daemon
from .node_steps import Reply, Request, restart, staged_store

_SHARED_KEYS = ("AuthType", "AuthInfo", "PluginDir", "CommunicationParameters", "TLSType", "TLSParameters")
_AFTERMATH = 2


def consult(request: Request) -> Reply:
    """What the database holds and, on its own host, how it is set up. The reply holds secrets."""
    reply: Reply = {"found": None, "trouble": "slurmdbd is not running"}
    if request["own"]:
        reply.update(_set_up(request))
    if reply.get("running", True):
        try:
            with _client(request) as client:
                reply["found"] = client.read().pack()
        except HostError as error:
            reply["trouble"] = str(error).strip().splitlines()[-1]
    return reply


def _set_up(request: Request) -> Reply:
    store, conf = Store(), _conf()
    paths = {"key": MUNGE_KEY, "jwt_key": f"{here.config_dir}/{JWT_KEY}"}
    on_disk = store.on_disk(*paths.values())
    units = systemd.units(("slurmdbd", "mariadb"))
    try:
        facts = node_facts(request["network"], None, "/tmp")
    except ValueError as error:
        raise HostError(f"slurm_network: {error}") from None
    schema = None
    if conf and not units["slurmdbd"].running:
        with suppress(HostError):  # If the server is down too, `serve` looks before it starts slurmdbd.
            schema = sql.Server(conf).schema()
    return {
        **{
            name: base64.b64encode(on_disk[path].content).decode()
            for name, path in paths.items()
            if path in on_disk
        },
        "address": facts["slurm_address"]["address"],
        "installed": facts["slurm_installed"],
        "files": _files(),
        "ours": f"{here.config_dir}/{DATABASE_CONF}" in store.recorded(store.state.current),
        "running": units["slurmdbd"].running,
        "enabled": units["slurmdbd"].enabled,
        "mariadb": units["mariadb"].running and units["mariadb"].enabled,
        "mysql": is_mysql(facts["slurm_installed"]["programs"]),
        "schema": schema,
    }


def _files() -> dict[str, str]:
    """slurmdbd.conf and what it includes."""
    with suppress(FileNotFoundError):
        if DATABASE_CONF in (folder := read_folder(here.config_dir)):
            return {name: folder[name] for name in load(folder, DATABASE_CONF).files}
    return {}


def _conf() -> Document | None:
    return load(files, DATABASE_CONF) if (files := _files()) else None


@contextmanager
def _client(request: Request) -> Iterator[Sacctmgr]:
    """With a slurm.conf of its own, since the host's may not name slurmdbd yet, or not any more."""
    settings: Mapping[str, str] = request["settings"]
    if request["own"] and (conf := _conf()):
        bound = "noinaddrany" in conf.get("CommunicationParameters").lower()
        settings = {
            **{key: conf.get(key) for key in _SHARED_KEYS},
            "AccountingStorageHost": (conf.get("DbdAddr") or conf.get("DbdHost")) if bound else "localhost",
            "AccountingStoragePort": conf.get("DbdPort"),
            "SlurmUser": conf.get("SlurmUser"),
        }
    fixed = {
        "ClusterName": "none",
        "SlurmctldHost": "localhost",
        "AccountingStorageType": "accounting_storage/slurmdbd",
    }
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".conf") as file:
        file.writelines(
            f"{line}\n" for line in lines({key: text for key, text in {**settings, **fixed}.items() if text})
        )
        file.flush()
        yield Sacctmgr(file.name)


def serve(request: Request) -> Reply:
    """Have MariaDB and slurmdbd run on the new files, and hold what controllers need in order to start."""
    started, empty = _start(request) if request["start"] else (False, False)
    declared = bool(request["wanted"]) and _reconcile(request, early=True)["changed"]
    return {"changed": started or declared, "empty": empty}


def _start(request: Request) -> tuple[bool, bool]:
    """Whether slurmdbd was started, and whether on a database that had never been used."""
    store, conf, how = staged_store(request), _conf(), request["start"]
    if not conf or not systemd.unit("slurmdbd").enabled:
        return False, False  # These files are from before there was accounting.
    server, marks = sql.Server(conf), store.state.marks
    with _client(request) as client:
        slurmdbd = Daemon("slurmdbd", client.answers, marks, request["timeout"])
        mariadb = Daemon("mariadb", server.answers_root, marks, request["timeout"])
        retuned = how["mariadb"] and ("mariadb" in store.state.owed or not mariadb.running)
        if how["mariadb"] and not systemd.unit("mariadb").enabled:
            systemd.systemctl("enable", "mariadb")
        if not (retuned or how["restart"]) and slurmdbd.running:
            slurmdbd.wait_until_ready()
            return False, False
        if retuned:
            # Controllers keep their records while slurmdbd is away, but it may lose some without MariaDB.
            systemd.systemctl("stop", "slurmdbd", timeout=request["timeout"] + 90)
            restart(store, mariadb)
        if how["mariadb"]:
            server.make_login()
        empty = not conf.get("StoragePassScript") and _make_ready(server, may_convert=how["may_convert"])
        restart(store, slurmdbd)
    return True, empty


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


def declare(request: Request) -> Reply:
    """Bring the database to what is declared, once the controllers have registered."""
    with _client(request) as client:
        missing = set(request["registering"])

        def registered() -> bool:
            missing.difference_update(client.registered() if missing else ())
            return not missing

        wait_for(registered, request["timeout"])
        running = set(client.registered())
        reply = _reconcile(request, early=False)
        # slurmdbd passes each change on to the controllers, and forgets the address of one that dies of it.
        lost = reply["changed"] and wait_for(lambda: not running <= set(client.registered()), _AFTERMATH)
        gone = running - set(client.registered()) if lost else set()
    return {**reply, "unregistered": sorted(missing), "lost": sorted(gone)}


def _reconcile(request: Request, *, early: bool) -> Reply:
    with _client(request) as client:
        outcome = reconcile(client, Wanted.unpack(request["wanted"]), early=early)
    if early and (failure := " ".join(map(str, errors(outcome.findings))) or outcome.failure):
        raise HostError(failure)
    return {
        "changed": bool(outcome.changes),
        "findings": [finding.as_dict() for finding in outcome.findings],
        "failure": outcome.failure,
    }


STEPS: dict[str, Callable[[Request], Reply]] = {"consult": consult, "serve": serve, "declare": declare}
