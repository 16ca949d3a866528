"""What a controller remembers of the runs that changed its cluster, or tried to."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Literal

from .files import private, replace_file
from .formats import Format
from .store import Store

_FORMAT = Format("Remove it, which forgets only that run")
_KEPT = 1000


@dataclass(frozen=True)
class Entry:
    run: str
    time: str
    """When the run began, in UTC."""
    playbook: str
    account: str
    control_node: str
    commit: str
    """Of the inventory, with `+` if files had changes that were not committed."""
    changes: Sequence[str]
    outcome: Literal["done", "failed", "restored", "unfinished"]
    said: Sequence[str] = ()
    """The run's errors and its last sentence."""
    generation: int | None = None
    """The one in force afterwards, by this controller's count."""


def write(store: Store, entry: Entry) -> None:
    """A run's second entry replaces its first."""
    folder, state = store.folder / "history", store.state
    settled = state.settled and entry.outcome != "unfinished"
    record = asdict(replace(entry, generation=state.current if settled else None))
    replace_file(folder / f"{entry.time.replace(':', '')}-{entry.run}.json", private(_FORMAT.dump(record)))
    for place in sorted(folder.glob("*.json"))[:-_KEPT]:
        place.unlink()


def read(store: Store) -> list[Entry]:
    """The oldest first. A name has the time only to the second."""
    places = sorted(store.folder.glob("history/*.json"), key=lambda place: place.stat().st_mtime)
    return sorted((Entry(**_FORMAT.read(place)) for place in places), key=lambda entry: entry.time)
