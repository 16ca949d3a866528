"""What a host was given when a run last visited it, in digests."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from ...module_utils._store.visits import Visits


class Visit(NamedTuple):
    files: str
    hooks: str
    """Its prologs and epilogs. They do no harm where they are left over."""
    needs: str
    """What the inventory asks of it besides files, such as packages."""
    missed: bool = False
    """Whether its slurmd has missed a change since."""

    def covers(self, wanted: Visit, with_needs: bool) -> bool:
        needs = self.needs == wanted.needs or not with_needs
        return needs and self.files == wanted.files and wanted.hooks in ("", self.hooks)


UNKNOWN = Visit("", "", "")


def pack(visits: Mapping[str, Visit] | None) -> Visits | None:
    groups: dict[str, list[str]] = {}
    for host, visit in (visits or {}).items():
        groups.setdefault(":".join((*visit[:3], "missed" * visit.missed)), []).append(host)
    return None if visits is None else groups


def agreed(records: Iterable[Visits]) -> dict[str, Visit]:
    """Of the controllers that have a record. One that was away has an old one."""
    found: dict[str, Visit] = {}
    for text, hosts in (group for record in records for group in record.items()):
        files, hooks, needs, missed = [*text.split(":"), "", "", ""][:4]
        visit = Visit(files, hooks, needs, bool(missed))
        found.update({host: visit if found.get(host, visit) == visit else UNKNOWN for host in hosts})
    return found
