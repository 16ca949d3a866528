"""Turning candidate files into ones that are safe to start beside production.

Every line keeps its number, so that Slurm's complaints point into the user's own files.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection, Mapping
from types import MappingProxyType

from .._config import keys
from .._config.document import Document, include_names, load
from .._config.syntax import Pair, Statement

ROOT = "/run/slurmwright-trial"
"""Exists only inside the trial's mount namespace."""
CONF_DIR = f"{ROOT}/conf"
WORK_DIR = f"{ROOT}/work"
STATE_DIR = f"{WORK_DIR}/state"
JWT_KEY = f"{WORK_DIR}/jwt.key"
HARMLESS_PROGRAM = "/bin/true"

_OWN_PATHS = {
    "StateSaveLocation": STATE_DIR,
    "SlurmctldPidFile": f"{WORK_DIR}/slurmctld.pid",
    "SlurmctldLogFile": f"{WORK_DIR}/slurmctld.log",
}
# Without its database, slurmctld exits or waits for ever, and refuses what only a database can hold.
_NEED_DATABASE = (
    "AccountingStorageType",
    "AccountingStorageTRES",
    "AccountingStoreFlags",
    "PriorityWeightTRES",
    "TRESBillingWeights",
    "AllowQos",
    "DenyQos",
    "QOS",
)
_LOG_LEVELS = re.compile(r"quiet|fatal|error|verbose|debug[2-5]?|\d", re.IGNORECASE)


def staged_path(name: str) -> str:
    """Where a file of the candidate lies during the trial, whether its name is relative or not."""
    name = posixpath.normpath(name)
    if name.startswith(("/", "../")):
        return f"{ROOT}/elsewhere/{name.replace('../', 'up/').lstrip('/')}"
    return f"{CONF_DIR}/{name}"


def isolate(
    files: Mapping[str, str],
    document: Document,
    programs: Collection[Pair],
    coming: Collection[str] = (),
    instead: Mapping[str, str | None] = MappingProxyType({}),
    kept: Collection[str] = (),
) -> dict[str, str]:
    """The files to start with, by staged path. `programs` are the pairs whose program must not run.

    `coming` are the paths of files that are yet to be installed. The keys of `instead` are dropped wherever
    they stand, and those with a value are then set at the end. With AccountingStorageType among `kept`, the
    caller provides what stands in for the database.
    """
    lines = {name: text.split("\n") for name, text in files.items()}

    def put(statement: Statement, text: str) -> None:
        span = statement.last_line - statement.line
        lines[statement.file][statement.line - 1 : statement.last_line] = [text] + [""] * span

    others = (load(files, name) for name in files if name in keys.FILES and name != document.name)
    for each in (document, *others):
        for statement in each.includes:
            if not statement.rest and (name := _included(statement, each, files)):
                put(statement, f"Include {staged_path(name)}")

    substitutes = _substitutes(document, has_database(document) and "AccountingStorageType" not in kept)
    tokens = document.get("AuthAltParameters").split(",")
    if own := [each for each in tokens if each.startswith("jwt_key=") and each.partition("=")[2] in coming]:
        substitutes["authaltparameters"] = ",".join(
            f"jwt_key={JWT_KEY}" if each in own else each for each in tokens
        )
    substitutes.update(dict.fromkeys(map(str.lower, instead)))
    stubbed = {(pair.file, pair.line, pair.key.lower()) for pair in programs}
    unread = {(statement.file, statement.line) for statement in document.unread()}
    for statement in document.statements:
        values = [
            HARMLESS_PROGRAM
            if (pair.file, pair.line, pair.key.lower()) in stubbed
            else substitutes.get(pair.key.lower(), pair.value)
            for pair in statement.pairs
        ]
        changed = values != [pair.value for pair in statement.pairs]
        # A line that Slurm can't read stays as it is, so that the trial fails as the real start would.
        if changed and (statement.file, statement.line) not in unread:
            put(statement, " ".join(_write(p, v) for p, v in zip(statement.pairs, values) if v is not None))

    unset = (f"{key}={path}" for key, path in _own_paths(document).items() if not document.pair(key))
    lines[document.name] += ["", *unset, *(f"{key}={value}" for key, value in instead.items() if value), ""]
    return {staged_path(name): "\n".join(text) for name, text in lines.items()}


def has_database(document: Document) -> bool:
    return document.get("AccountingStorageType").endswith("slurmdbd")


def _own_paths(document: Document) -> dict[str, str]:
    if document.get("JobCompType").endswith("filetxt"):
        return {**_OWN_PATHS, "JobCompLoc": f"{WORK_DIR}/completions"}
    return _OWN_PATHS


def _substitutes(document: Document, loses_database: bool) -> dict[str, str | None]:
    """New values by lower-case key. None drops the key."""
    found: dict[str, str | None] = {**_own_paths(document), "SlurmSchedLogFile": f"{WORK_DIR}/sched.log"}
    if _LOG_LEVELS.fullmatch(document.get("SlurmctldDebug")):
        found["SlurmctldDebug"] = "info"
    if loses_database:
        found.update(dict.fromkeys(_NEED_DATABASE))
    if document.get("JobCompType").endswith("mysql"):
        found.update(dict.fromkeys(("JobCompType", "JobCompLoc")))
    if authentication := document.get("AuthInfo"):
        # The trial's own munged listens at the default socket.
        kept = [item for item in authentication.split(",") if not item.startswith(("socket=", "/"))]
        found["AuthInfo"] = ",".join(kept) or None
    return {key.lower(): value for key, value in found.items()}


def _included(statement: Statement, document: Document, files: Mapping[str, str]) -> str | None:
    path = (statement.include or "").replace("%c", document.get("ClusterName").lower())
    names = (name for name in include_names(path) if name in files and name != document.name)
    return next(names, None)


def _write(pair: Pair, value: str) -> str:
    escaped = re.sub(r"([\\#])", r"\\\1", value)
    return f'{pair.key}{pair.sign}"{escaped}"' if pair.quoted else f"{pair.key}{pair.sign}{escaped}"
