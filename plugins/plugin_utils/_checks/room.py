"""Whether a backup fits where it is to go."""

from __future__ import annotations

from collections.abc import Iterator

from ...module_utils._findings import Finding, Rule

NO_ROOM = Rule(
    "backup-lacks-room",
    "error",
    "A file system may be too small for a backup, or for restoring one.",
    "A full disk would keep slurmctld from saving its state. A dump is reckoned at half of what the server "
    "gives as the size of its tables, and is usually much smaller.",
)
_SPARE = 64 * 2**20


def lacks_room(host: str, path: str, free: int, needed: int) -> Iterator[Finding]:
    """Without a host, the path is on the control node."""
    if free < needed + _SPARE:
        where = path if host else f"{path} on the control node"
        message = f"{where} has {free >> 20} MiB free, and {(needed + _SPARE) >> 20} may be needed."
        yield NO_ROOM.finding(message, "Make room there.", host=host or None)
