"""Stored JSON files. Each has a format number, and one of an earlier release is migrated as it is read."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._host.shell import HostError

Migration = Callable[[dict[str, Any]], dict[str, Any]]


@dataclass(frozen=True)
class Format:
    remedy: str
    """The user is told this if a file is damaged."""
    migrations: Sequence[Migration] = ()
    """The first turns format 1 into format 2, and so on. To change a format is to add one."""

    @property
    def number(self) -> int:
        return len(self.migrations) + 1

    def dump(self, data: Mapping[str, Any]) -> bytes:
        return json.dumps({"format": self.number, **data}, sort_keys=True).encode()

    def read(self, place: Path) -> dict[str, Any]:
        """The file stays as it is until it is next written, so a run that only reads changes nothing."""
        try:
            data: dict[str, Any] = json.loads(place.read_bytes())
            if (number := data.pop("format")) > self.number:
                raise HostError(
                    f"{place} has format {number}, from a newer slurmwright. Upgrade the collection"
                )
            if number < 1:
                raise ValueError
            for migrate in self.migrations[number - 1 :]:
                data = migrate(data)
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            raise HostError(f"{place} is missing or damaged. {self.remedy}") from None
        return data
