"""Whether a host's daemons still have what a run has had them load. Every run can afford to ask."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable
from contextlib import suppress

from .._host import processes
from .._host.installation import current as here
from .._host.shell import HostError
from .._store.files import DATABASE_CONF, private, replace_file
from .._store.formats import Format
from .._store.store import Store

_FILE, _FORMAT = "loaded.json", Format("Remove it")


def remember(store: Store, values: object) -> None:
    """`values` are what slurmctld reports, just after it has loaded its files."""
    replace_file(store.folder / _FILE, private(_FORMAT.dump({"values": _digest(values)})))


def is_remembered(store: Store, values: object) -> bool:
    with suppress(HostError):
        return bool(_FORMAT.read(store.folder / _FILE)["values"] == _digest(values))
    return False


def _digest(values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


def recorded(store: Store) -> float:
    """When a run has last recorded anything here."""
    with suppress(OSError):
        return (store.folder / "state.json").stat().st_mtime
    return 0


def stale(store: Store, paths: Iterable[str]) -> dict[str, float]:
    """The daemons that were started since then, on files which have changed again, and when."""
    folder, read_once = f"{here.config_dir}/", (".conf", ".yaml")
    own = (path for path in paths if path.startswith(folder) and path != folder + DATABASE_CONF)
    places = [here.place(path) for path in own if path.endswith(read_once)]
    with suppress(OSError):
        since, changed = recorded(store), max((each.stat().st_ctime for each in places), default=0)
        if 0 < since < changed:
            starts = {name: each.started for name, each in processes.daemons().items()}
            return {name: started for name, started in starts.items() if since < started < changed}
    return {}
