"""The database host: slurmdbd.conf, and MariaDB's settings."""

from __future__ import annotations

import re
from collections.abc import Mapping

from ...module_utils._config.keys import GLOBAL
from ...module_utils._config.writer import (
    RenderError,
    Settings,
    describe,
    lines,
    present,
    read_keys,
    text_value,
)
from ...module_utils._findings import not_none
from ...module_utils._host.platforms import PLATFORMS
from ...module_utils._store.files import DATABASE_CONF, MARIADB_CONF
from .._conversion.compose import in_order
from . import restd
from .bundle import Bundle
from .cluster import Database
from .model import HEADER, Model
from .variable import Variable

VARIABLES = (
    Variable("slurm_dbd_conf", "cluster", "dict", {}).means(
        "Any key of slurmdbd.conf but the password; null removes a default."
    ),
    Variable("slurm_database_password", "cluster", "raw", None, secret=True).means(
        "slurmdbd's password for its database, best from a vault. Without it the host's is kept, or one is "
        "made."
    ),
    Variable("slurm_database_install", "cluster", "bool", None).means(
        "Whether MariaDB is installed and tuned on the database host, and slurmdbd's login made in it. "
        "Without it, that is so unless StorageHost names another host."
    ),
    Variable("slurm_mariadb_conf", "cluster", "dict", {}).means(
        "Server settings for that MariaDB, such as `innodb_buffer_pool_size: 16G`; null removes a default."
    ),
)

_LOCAL = ("localhost", "127.0.0.1", "::1")
_FOLLOWING = ("AuthType", "AuthInfo", "PluginDir", "SlurmUser")
_SQL_NAMES = {"StorageLoc": r"[A-Za-z0-9_-]{1,64}", "StorageUser": r"[A-Za-z0-9_.@-]{1,80}"}
_LONGEST_PASSWORD = 256


def conf_in(bundle: Bundle) -> dict[str, str]:
    """slurmdbd.conf by its name, or nothing. The text holds the password."""
    found = bundle.secret(DATABASE_CONF)
    return {DATABASE_CONF: found.decode()} if found else {}


def contribute(model: Model) -> None:
    cluster, database = model.cluster, model.cluster.database
    if not database or not database.host or database.home is not cluster or database.left_alone:
        return
    host = frozenset([database.host.name])
    settings = _settings(model, database)
    install = installs_mariadb(database)
    for key, pattern in _SQL_NAMES.items():
        if not re.fullmatch(pattern, settings.get(key, "slurm")):
            fix = "Use letters, digits, dashes and underscores."
            raise RenderError(f"slurm_dbd_conf.{key}", "slurmdbd cannot use this name in SQL.", fix)
    if install and settings.get("StorageUser", "root") == "root":
        fix = "Name another StorageUser, or set slurm_database_install to false."
        raise RenderError(
            "slurm_dbd_conf.StorageUser", "This would replace the password of MariaDB's root.", fix
        )
    password = _password(cluster.variables["slurm_database_password"]) or database.password
    if password := password or (database.new_password if install else None):
        settings["StoragePass"] = password
    text = HEADER + "".join(f"{each}\n" for each in lines(in_order(settings)))
    model.add_file(
        f"{cluster.config_dir}/{DATABASE_CONF}", text, host, 0o600, settings.get("SlurmUser", "root")
    )
    model.bundle.services["slurmdbd"] = host
    model.bundle.packages["mariadb" if install else "sql"] = host
    if install:
        platform = PLATFORMS.get(database.os_family, PLATFORMS["Debian"])
        model.add_file(f"{platform.mariadb_drop_ins}/{MARIADB_CONF}", _mariadb(model, database), host)
    elif cluster.variables["slurm_mariadb_conf"]:
        fix = "Remove it, or set slurm_database_install to true."
        raise RenderError("slurm_mariadb_conf", "It has no effect on a database that we don't install.", fix)


def installs_mariadb(database: Database) -> bool:
    local = (database.home.typed("StorageHost", "slurm_dbd_conf") or "localhost") in _LOCAL
    chosen = database.home.variables["slurm_database_install"]
    if chosen and not local:
        fix = "Set StorageHost to localhost, or slurm_database_install to false."
        raise RenderError(
            "slurm_dbd_conf.StorageHost", "slurmdbd would not use the MariaDB on its host.", fix
        )
    return bool(local and database.home.variables["slurm_defaults"] if chosen is None else chosen)


def _settings(model: Model, database: Database) -> Settings:
    server = not_none(database.host)
    given = model.cluster.variables["slurm_dbd_conf"]
    if any(key.lower() == "storagepass" for key in given):
        fix = "Give it as slurm_database_password."
        raise RenderError("slurm_dbd_conf.StoragePass", "The password does not belong here.", fix)
    typed = read_keys(DATABASE_CONF, GLOBAL, given, "slurm_dbd_conf", lenient=model.lenient)
    if not model.opinionated:
        return present(typed)
    measured = model.bundle.measured[server.name]
    defaults = {
        **{key: model.setting(key) or None for key in _FOLLOWING},
        "DbdHost": text_value(measured.hostname or server.name.partition(".")[0], "DbdHost"),
        "LogFile": "/var/log/slurm/slurmdbd.log",
        # From 23.11 the unit starts it as SlurmUser, who can write only below its own runtime folder.
        "PidFile": f"/run/{'slurmdbd/' if model.release >= (23, 11) else ''}slurmdbd.pid",
        "StorageHost": "localhost",
        "StorageLoc": "slurm_acct_db",
        "StorageType": "accounting_storage/mysql",
        "StorageUser": "slurm",
    }
    if "enableipv6" in model.setting("CommunicationParameters").lower():
        defaults["CommunicationParameters"] = "EnableIPv6"
    if any(map(restd.hosts_of, database.clusters)):
        defaults.update(restd.trust_tokens(model, [server.name]))
    return present({**defaults, **typed})


def _password(given: object) -> str | None:
    path = "slurm_database_password"
    if given is None:
        return None
    if not isinstance(given, str):
        raise RenderError(path, f"YAML has read this as {describe(given)}.", "Put it in quotes.")
    given = given.removesuffix("\n")  # As a file or a vault's block ends.
    if len(given.encode(errors="replace")) > _LONGEST_PASSWORD:
        raise RenderError(path, f"This is over the limit of {_LONGEST_PASSWORD} bytes.", "Shorten it.")
    try:
        return text_value(given, path)
    except RenderError:
        message = "slurmdbd.conf cannot hold this password."
        fix = 'It must not be blank, hold a control character, start with ", or hold both " and a blank.'
        raise RenderError(path, message, fix) from None


def _mariadb(model: Model, database: Database) -> str:
    server = not_none(database.host)
    # Slurm asks for 4 GiB, but the host may be a small one, or the controller too.
    total = model.bundle.measured[server.name].total_mb or 16384
    pool = min(max(total // 4 // 128, 1) * 128, 4096)
    settings: dict[str, object] = {
        "innodb_buffer_pool_size": f"{pool}M",
        "innodb_log_file_size": f"{max(pool // 4, 64)}M",
        "innodb_lock_wait_timeout": 900,
        "max_allowed_packet": "16M",
        # From 11.6.2 it is on, and slurmdbd dies of the conflicts. `loose` lets older servers pass over it.
        "loose_innodb_snapshot_isolation": "OFF",
    }
    given: Mapping[str, object] = model.cluster.variables["slurm_mariadb_conf"]
    settings.update({name.lower().replace("-", "_"): value for name, value in given.items()})
    text = f"{HEADER}[mysqld]\n"
    for name, value in settings.items():
        path = f"slurm_mariadb_conf.{name}"
        if value is not None:
            word = ("ON" if value else "OFF") if isinstance(value, bool) else text_value(value, path)
            if not re.fullmatch(r"[a-z][a-z0-9_]*", name) or not re.fullmatch(
                r"[\w.,:/*=+-]+", word, re.ASCII
            ):
                raise RenderError(path, "This is no plain setting of MariaDB.", "Write `name: one_word`.")
            text += f"{name}={word}\n"
    return text
