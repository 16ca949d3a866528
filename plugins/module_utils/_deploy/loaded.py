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


def stale(store: Store, paths: Iterable[str]) -> list[str]:
    """The daemons that someone has started on files which have changed since."""
    folder, read_once = f"{here.config_dir}/", (".conf", ".yaml")
    own = (path for path in paths if path.startswith(folder) and path != folder + DATABASE_CONF)
    places = [here.place(path) for path in own if path.endswith(read_once)]
    with suppress(OSError):
        if places:
            verified = (store.folder / "state.json").stat().st_mtime
            if (changed := max(place.stat().st_ctime for place in places)) > verified:
                return [
                    name for name, each in processes.daemons().items() if verified < each.started < changed
                ]
    return []
