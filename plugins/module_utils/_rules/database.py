"""slurmdbd.conf, and how slurm.conf reaches slurmdbd: names, ports and passwords."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .._config import values
from .._config.document import Document
from .._config.syntax import Pair
from .._findings import Example, Finding, Rule
from .context import Context
from .reachability import LOOPBACK, MALFORMED_ADDRESS
from .secrets import quote, show
from .settings import MISSING_SETTING

_USED = "AccountingStorageType=accounting_storage/slurmdbd"
_FILE = "# slurmdbd.conf\nDbdHost=ctl1\nStorageType=accounting_storage/mysql"
ACCOUNTING_MISMATCH = Rule(
    "accounting-mismatch",
    "warning",
    "slurm.conf and slurmdbd.conf disagree, or slurmdbd is taken for the SQL server.",
    "slurmctld calls slurmdbd at AccountingStorageHost and AccountingStoragePort, which are DbdHost and "
    "DbdPort. Only slurmdbd calls the SQL server, at StorageHost and StoragePort. Both daemons need the same "
    "AuthType and SlurmUser. Where the files show that a daemon would wait for ever, this is an error.",
    Example(f"{_USED}\nAccountingStoragePort=3306\n{_FILE}", f"{_USED}\n{_FILE}\nStoragePort=3306"),
    ("Sending PersistInit msg", "failed to open persistent connection", "mysql_real_connect failed"),
)
DATABASE_NAME = Rule(
    "database-name-invalid",
    "error",
    "slurmdbd can't make its database, or a cluster's tables, under that name.",
    "slurmdbd does not quote StorageLoc when it creates the database, so only letters, digits and "
    "underscores work. If you have created the database yourself, ignore this rule; `install` does create "
    "it. A cluster's name starts the names of its tables, which leaves it 40 characters. With a longer one "
    "slurmctld runs but is never registered, which is a warning.",
    Example(f"{_FILE}\nStorageLoc=slurm-acct", f"{_FILE}\nStorageLoc=slurm_acct"),
    ("mysql_query failed: 1064", "1103 Incorrect table name", "Incorrect database name"),
)
PASSWORD_MISPLACED = Rule(
    "password-misplaced",
    "error",
    "A key that names munge's socket holds something else, most likely the database's password.",
    "AccountingStoragePass and AuthInfo name the socket of a munged. With anything else the daemons can't "
    "authenticate, and they log the value. The database's password is StoragePass in slurmdbd.conf.",
    Example(f"{_USED}\nAccountingStoragePass=example\n{_FILE}", f"{_USED}\n{_FILE}\nStoragePass=example"),
    ("Munge encode failed: Failed to access",),
)
ARCHIVING = Rule(
    "archiving-ineffective",
    "warning",
    "Archiving is set up in part, so records are not kept as meant.",
    "slurmdbd archives records only as it purges them, so ArchiveJobs needs PurgeJobAfter, and so on. It "
    "writes the archives to /tmp unless ArchiveDir or ArchiveScript is set.",
    Example(
        f"{_FILE}\nArchiveDir=/srv/archive\nArchiveJobs=yes",
        f"{_FILE}\nArchiveDir=/srv/archive\nArchiveJobs=yes\nPurgeJobAfter=12months",
    ),
)

_SQL_PORT = 3306
_DBD_PORT = 6819
_LONGEST_CLUSTER_NAME = 40
_OURS = "# Written by slurmwright"
_PURGED = {
    **{f"Archive{what}s": what for what in ("Event", "Job", "Resv", "Step")},
    **{f"Archive{what}": what for what in ("Suspend", "TXN", "Usage", "JobEnv", "JobScript")},
}


def check_database(context: Context) -> Iterator[Finding]:
    document = context.document("slurmdbd.conf")
    whole = document if document and context.is_whole(document) else None
    yield from _socket(context, context.conf.document, "AuthInfo")
    if whole:
        yield from _required(context, whole)
        yield from _storage(context, whole)
        yield from _socket(context, whole, "AuthInfo")
        yield from _archives(context, whole)
    if context.mentions("AccountingStorageType", "slurmdbd") and context.trusts("AccountingStorageType"):
        yield from _client(context, document)
        yield from _agreement(context, whole) if whole else ()


def _required(context: Context, document: Document) -> Iterator[Finding]:
    if not document.pair("StorageType"):
        message = "StorageType is not set, so slurmdbd would not start."
        fix = "Add StorageType=accounting_storage/mysql."
        yield context.report(MISSING_SETTING, None, message, fix, file=document.name)
    if not document.pair("DbdHost"):
        message = "DbdHost is not set, so slurmdbd would log an error and use localhost."
        yield context.report(
            MISSING_SETTING, None, message, "Add DbdHost.", severity="warning", file=document.name
        )


def _port(document: Document, key: str, default: int) -> int:
    return values.integer(document.get(key)) or default


def _is_local(host: str, *names: str) -> bool:
    return host in names or LOOPBACK.fullmatch(host) is not None


def _storage(context: Context, document: Document) -> Iterator[Finding]:
    pair = document.pair("StorageLoc")
    made_beforehand = context.files[document.name].startswith(_OURS)
    if pair and re.search("[./]", pair.value):
        message = f"{show(pair)} is no database's name, so slurmdbd would use slurm_acct_db."
        yield context.report(DATABASE_NAME, pair, message, "Write a name, not a path.", severity="warning")
    elif pair and not made_beforehand and not re.fullmatch(r"(?![0-9]+$)[\w$\x80-\uffff]{1,64}", pair.value):
        message = (
            f"slurmdbd can't create a database named {quote(pair.value)}, and would exit unless it exists."
        )
        fix = "Use up to 64 letters, digits and underscores."
        yield context.report(DATABASE_NAME, pair, message, fix)
    for key in ("DbdHost", "StorageHost"):
        yield from _host(context, document.pair(key), key.replace("Host", "Port"), "slurmdbd")
    port = _port(document, "DbdPort", _DBD_PORT)
    together = _is_local(document.get("StorageHost", "localhost"), document.get("DbdHost"))
    # A client of the SQL server takes localhost for the socket, and does not look at the port.
    by_socket = document.get("StorageHost", "localhost") == "localhost" and port != _SQL_PORT
    if together and port == _port(document, "StoragePort", _SQL_PORT):
        effect = "it would work only as long as the server's socket is used" if by_socket else None
        what = f"slurmdbd and the SQL server are both given port {port}"
        place = document.pair("DbdPort" if port == _SQL_PORT else "StoragePort")
        fix = f"DbdPort is slurmdbd's own, by default {_DBD_PORT}, and StoragePort the server's, {_SQL_PORT}."
        yield context.fault(ACCOUNTING_MISMATCH, place, what, fix, effect, "slurmdbd")


def _host(context: Context, pair: Pair | None, port_key: str, daemon: str) -> Iterator[Finding]:
    if pair and context.accepted(pair) and re.fullmatch(r"[\w.-]+:[0-9]+|\w+://.*", pair.value):
        message = f"{show(pair)} is no host's name, so {daemon} would not start."
        fix = f"Write the name alone, and the port in {port_key}."
        yield context.report(MALFORMED_ADDRESS, pair, message, fix, severity="error")


def _socket(context: Context, document: Document, key: str) -> Iterator[Finding]:
    pair = document.pair(key)
    if not pair or re.search("^$|^/|=", pair.value) or not context.accepted(pair):
        return
    fix = "Remove it. The database's password is StoragePass in slurmdbd.conf."
    if document.get("AuthType", "munge").endswith("munge"):
        message = f"Slurm would take {pair.key} for the path of munge's socket, and fail to authenticate."
        yield PASSWORD_MISPLACED.finding(message, fix, file=pair.file, line=pair.line)
    elif pair.key.lower() == "accountingstoragepass":
        message = "Slurm has no use for AccountingStoragePass here, and every user can read it."
        yield PASSWORD_MISPLACED.finding(message, fix, file=pair.file, line=pair.line, severity="warning")


def _client(context: Context, document: Document | None) -> Iterator[Finding]:
    yield from _socket(context, context.conf.document, "AccountingStoragePass")
    yield from _host(context, context.pair("AccountingStorageHost"), "AccountingStoragePort", "slurmctld")
    name = context.pair("ClusterName")
    if name and len(name.value) > _LONGEST_CLUSTER_NAME and context.trusts("ClusterName"):
        message = f"ClusterName has {len(name.value)} characters, so slurmdbd could not make its tables."
        fix = f"Use up to {_LONGEST_CLUSTER_NAME}."
        yield context.report(DATABASE_NAME, name, message, fix, severity="warning")
    key = "AccountingStoragePort"
    if context.number(key, 0) == _SQL_PORT and not (document and document.get("DbdPort") == str(_SQL_PORT)):
        message = f"{key}={_SQL_PORT} is the SQL server's port, so slurmctld would wait for slurmdbd in vain."
        fix = f"Give slurmdbd's port, by default {_DBD_PORT}."
        yield context.report(ACCOUNTING_MISMATCH, key, message, fix, severity="error")


def _agreement(context: Context, document: Document) -> Iterator[Finding]:
    conf = context.conf
    called, own = conf.get("AccountingStorageHost", "localhost"), document.get("DbdHost", "localhost")
    controllers = [each.name for each in conf.controllers]
    same = called == own or (_is_local(called, *controllers[:1]) and own in controllers[:1])
    named = not _is_local(called) and not _is_local(own) and called.partition(".")[0] != own.partition(".")[0]
    if named and called == document.get("StorageHost") != document.get("DbdAddr"):
        message = f"AccountingStorageHost names the SQL server, while slurmdbd is on {quote(own)}."
        fix = "Name slurmdbd's host."
        yield context.report(ACCOUNTING_MISMATCH, "AccountingStorageHost", message, fix)
    ports = context.number("AccountingStoragePort", _DBD_PORT), _port(document, "DbdPort", _DBD_PORT)
    auth = [each.get("AuthType", "munge").removeprefix("auth/") for each in (conf.document, document)]
    users = [each.get("SlurmUser", "root") for each in (conf.document, document)]
    # slurmctld hashes with the first of its plugins. slurmdbd reads K12, and whatever else it lists.
    hashed = conf.get("HashPlugin").partition(",")[0].removeprefix("hash/")
    read = document.get("HashPlugin", "k12")
    for ours, theirs, (here, there) in (
        ("HashPlugin", "HashPlugin", (hashed, hashed if hashed in f"k12,{read}" else read)),
        ("AccountingStoragePort", "DbdPort", map(str, ports)),
        ("AuthType", "AuthType", auth),
        ("SlurmUser", "SlurmUser", users),
    ):
        # slurmdbd trusts root, whichever user it runs as.
        if here != there and here != "root" and context.trusts(ours):
            fatal = same and ours != "SlurmUser" and here not in document.get("AuthAltTypes")
            what = f"{theirs} is {quote(there)} but slurm.conf's {ours} is {quote(here)}"
            place, effect = document.pair(theirs) or ours, None if fatal else "accounting would fail"
            yield context.fault(ACCOUNTING_MISMATCH, place, what, "Make them equal.", effect, "slurmctld")


def _archives(context: Context, document: Document) -> Iterator[Finding]:
    purged = [
        key
        for key, what in _PURGED.items()
        if any(
            values.leading_integer(document.get(name))
            for name in (f"Purge{what}After", f"Purge{what}Months", f"{what}Purge")
        )
    ]
    archived = [key for key in _PURGED if values.is_on(document.get(key))]
    target = document.pair("ArchiveDir") or document.pair("ArchiveScript")
    if idle := [key for key in archived if key not in purged]:
        message = f"{', '.join(idle)} would archive nothing, since those records are never purged."
        fix = f"Set {', '.join(f'Purge{_PURGED[key]}After' for key in idle)}."
        yield context.report(ARCHIVING, document.pair(idle[0]), message, fix)
    elif archived and not target:
        message = "Without ArchiveDir, the only copy of purged records would be in /tmp."
        yield context.report(ARCHIVING, document.pair(archived[0]), message, "Set ArchiveDir.")
    elif purged and document.pair("ArchiveDir") and not any(map(document.pair, (*_PURGED, "ArchiveScript"))):
        message = "Purged records would be deleted, and not written to ArchiveDir, since no kind is archived."
        yield context.report(ARCHIVING, target, message, f"Set {purged[0]}=yes, and the like.")
