"""The CPU layout that Slurm derives from a node's keys, when some are missing or they disagree."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from .values import integer

LAYOUT_KEYS = ("CPUs", "Boards", "Sockets", "SocketsPerBoard", "CoresPerSocket", "ThreadsPerCore")


class Layout(NamedTuple):
    cpus: int
    boards: int
    sockets: int
    """On all boards together."""
    cores_per_socket: int
    threads_per_core: int

    @property
    def cores(self) -> int:
        return self.sockets * self.cores_per_socket

    @property
    def threads(self) -> int:
        return self.cores * self.threads_per_core


def derive(values: Mapping[str, str]) -> Layout:
    """The layout that slurmctld ends up with. Raises ValueError if one of the keys holds no number."""
    cpus, boards, sockets, per_board, cores, threads = (
        max(integer(values[key], 16), 1) if key in values else 0 for key in LAYOUT_KEYS
    )
    boards, cores, threads = boards or 1, cores or 1, threads or 1
    if per_board:
        sockets = boards * per_board
    elif not sockets:
        sockets = cpus // (cores * threads) if cpus and cpus % (cores * threads) == 0 else boards
    if cpus not in (sockets, sockets * cores):
        cpus = sockets * cores * threads
    return Layout(cpus, boards if boards <= sockets else 1, sockets, cores, threads)
