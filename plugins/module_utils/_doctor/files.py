"""Which slurm.conf a daemon or a client of this host reads, and what is in it."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterable
from typing import NamedTuple

from .._config import slurm_conf
from .._config.document import load
from .._config.folder import Folder, read_folder
from .._config.hostlist import fold_sorted
from .._host import installation
from .._host.processes import Process

_FETCHED = f"{installation.CONFIGLESS_CACHE}/slurm.conf"
_USUAL_PLACES = (
    "/etc/slurm/slurm.conf",
    "/etc/slurm-llnl/slurm.conf",
    "/usr/local/etc/slurm.conf",
    "/opt/slurm/etc/slurm.conf",
    _FETCHED,
)
# The files that must be the same everywhere. gres.conf and cgroup.conf may differ from node to node.
_COMMON_FILES = ("slurm.conf", "topology.conf")


class Summary(NamedTuple):
    """Enough to compare a host's files with the controller's, without sending them."""

    path: str
    fetched: bool
    text: str
    meaning: str
    changed: float
    nodes: str


def clients_path() -> str | None:
    places = (*installation.current.environment().values(), os.environ.get("SLURM_CONF"), *_USUAL_PLACES)
    return next((path for path in places if path and os.path.isfile(path)), None)


def daemons_path(process: Process, of_clients: str | None) -> str | None:
    if process.option("--conf-server"):
        return _FETCHED
    return process.option("-f") or process.slurm_conf or of_clients


def read(path: str | None) -> Folder | None:
    try:
        folder = read_folder(path) if path else None
    except OSError:
        return None
    return folder if folder and "slurm.conf" in folder else None


def summarise(folder: Folder) -> Summary:
    documents = [load(folder, name) for name in _COMMON_FILES if name in folder]
    names = [name for document in documents for name in document.files]
    pairs = [
        [(pair.key.lower(), pair.value) for pair in statement.pairs] + [statement.rest]
        for document in documents
        for statement in document.statements
    ]
    path = folder.paths["slurm.conf"]
    return Summary(
        path=path,
        fetched=os.path.realpath(path) == os.path.realpath(_FETCHED),
        text=digest(folder[name] for name in documents[0].files),
        meaning=digest([json.dumps(pairs)]),
        changed=max(os.stat(folder.paths[name]).st_ctime for name in names),
        nodes=fold_sorted(slurm_conf.interpret(documents[0]).nodes),
    )


def digest(texts: Iterable[str]) -> str:
    return hashlib.sha256("\0".join(texts).encode()).hexdigest()
