"""What a controller remembers of the other hosts, so that a run can tell which it need not visit."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress

from .._host.shell import HostError
from .files import private, replace_file
from .formats import Format
from .store import Store

Visits = Mapping[str, Sequence[str]]
"""The hosts by what they were last given, as a text that only the control node reads."""
_FILE, _FORMAT = "visits.json", Format("Remove it")


def read(store: Store) -> Visits:
    with suppress(HostError):
        return dict(_FORMAT.read(store.folder / _FILE)["hosts"])
    return {}


def write(store: Store, visits: Visits | None) -> None:
    if visits is not None and store.folder.is_dir():
        replace_file(store.folder / _FILE, private(_FORMAT.dump({"hosts": visits})))
