"""The reservations that a controller has, and what Slurm does not remember of those that we have made."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from .._config.writer import RenderError
from .._host.shell import HostError, run
from .._slurm.live import Client, Job
from .._slurm.saved_state import SavedState
from .._store.formats import Format
from .declaring import ALL, KEYS, Settings
from .windows import Window

_FILE = "slurmwright_reservations"
"""Without a dot before it, the file is backed up and moved with the saved state."""
_FORMAT = Format("Remove it. A reservation that began `now` and has ended is then made once more.")
_PAIR = re.compile(r"(?:^| +)([A-Z][A-Za-z]+)=")
_AS_TYPED = ("Users", "Groups", "Accounts", "QOS", "AllowedPartitions", "Licenses", "MaxStartDelay", "Nodes")
_SET_BY_SLURM = ("SPEC_NODES", "ALL_NODES", "FORCE_START")
_YEAR = 364 * 86400
"""Slurm gives an unlimited reservation a year."""


class Existing(NamedTuple):
    window: Window
    settings: Settings
    nodes: str
    """By name, also where `settings` say ALL or give a number."""
    has_cores: bool = False
    """Whether it has only some cores of its nodes."""


class Made(NamedTuple):
    now: float
    """What a StartTime of now has stood for."""
    settings: Settings


@dataclass
class Found:
    existing: dict[str, Existing] = field(default_factory=dict)
    made: dict[str, Made] = field(default_factory=dict)
    jobs: list[Job] = field(default_factory=list)


def read(client: Client) -> dict[str, Existing]:
    argv = ["scontrol", "--local", "--oneliner", "show", "reservations"]
    return parse(run(argv, env={**client.env, "SLURM_TIME_FORMAT": "%s"}, timeout=120))


def parse(text: str) -> dict[str, Existing]:
    found = {}
    for name, rest in re.findall(r"(?m)^ReservationName=(.*?) (StartTime=\d+ EndTime=\d+ .*)$", text):
        rest, _, comment = rest.partition(" Comment=")
        parts = _PAIR.split(rest)
        shown = {key: value.strip() for key, value in zip(parts[1::2], parts[2::2]) if value != "(null)"}
        found[name] = _existing({**shown, "Comment": comment.strip()})
    return found


def _existing(shown: Mapping[str, str]) -> Existing:
    settings = {
        key: shown[key] for key in KEYS if shown.get(key) and key not in ("StartTime", "EndTime", "Duration")
    }
    for key in settings.keys() & _AS_TYPED:
        with suppress(RenderError):
            settings[key] = KEYS[key](settings[key], key)
    nodes, flags = settings.get("Nodes", ""), shown.get("Flags", "").split(",")
    settings["Flags"] = ",".join(sorted(set(flags).difference(_SET_BY_SLURM, [""])))
    if "ALL_NODES" in flags or "PART_NODES" in flags:
        settings["Nodes"] = ALL
    elif "SPEC_NODES" not in flags:
        settings.pop("Nodes", None)
    return Existing(
        Window(int(shown["StartTime"]), int(shown["EndTime"])), settings, nodes, "CoreIDs" in shown
    )


def is_unlimited(existing: Window, wanted_start: float) -> bool:
    return existing.end - min(existing.start, wanted_start) >= _YEAR


class Memory:
    """Kept in StateSaveLocation, which all controllers share."""

    def __init__(self, settings: Mapping[str, str]) -> None:
        user = settings.get("SlurmUser", "root").partition("(")[0]
        self._state = SavedState(Path(settings["StateSaveLocation"]), user)
        self._place = self._state.folder / _FILE

    @property
    def is_here(self) -> bool:
        return self._state.age() is not None

    def read(self) -> dict[str, Made]:
        with self._state.as_owner():
            stored = _FORMAT.read(self._place)["made"] if os.path.exists(self._place) else {}
        return {name: Made(*each) for name, each in stored.items()}

    def write(self, made: Mapping[str, Made]) -> None:
        draft = self._place.with_suffix(".new")
        try:
            with self._state.as_owner():
                draft.write_bytes(_FORMAT.dump({"made": made}))
                draft.replace(self._place)
        except OSError as error:
            raise HostError(f"{self._place} cannot be written: {error.strerror}") from None
