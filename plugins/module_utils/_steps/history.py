"""Reading a controller's generations, and the runs that made them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from .._host.installation import current as here
from .._store import history
from .._store.store import Store
from .reading import Stored, stored
from .step import Context, Step


class Kept(NamedTuple):
    origin: str
    created: str
    also: Sequence[int]
    """The numbers that the same files had before."""


@dataclass(frozen=True)
class Past:
    serial: int
    current: int | None
    kept: Mapping[int, Kept]
    entries: Sequence[history.Entry]
    files: Mapping[int, Stored]
    """By the number that was asked for."""
    changes: Mapping[int, Stored]
    """The generations that no entry tells of, each with the one before it."""


@dataclass(frozen=True)
class ReadHistory(Step[Past]):
    title, doing = "Read the history", "reading the history"
    module, reads_only, secret = "_controller_step", True, True

    numbers: Sequence[int]

    def run(self, context: Context) -> Past:
        store = Store()
        state, entries, kept = store.state, history.read(store), {}
        for number in state.history:
            manifest = store.manifest(number)
            kept[number] = Kept(manifest.origin, manifest.created, manifest.meta.get("was", ()))
        told = {each.generation for each in entries if each.outcome == "done"}
        untold = (
            index for index, each in enumerate(state.history) if told.isdisjoint((each, *kept[each].also))
        )
        pairs = {each for index in untold for each in state.history[max(index - 1, 0) : index + 1]}
        asked = (
            {each: store.kept_as(each) for each in (*self.numbers, *state.history[-1:])}
            if self.numbers
            else {}
        )
        return Past(
            store.meta(state.current).get("serial", 0),
            state.current if state.settled else None,
            kept,
            entries,
            {number: stored(store, own, here.config_dir) for number, own in asked.items() if own},
            {number: stored(store, number, here.config_dir) for number in pairs},
        )
