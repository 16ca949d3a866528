"""Slurm's daemons and the host's listening ports, from /proc, however the daemons were started."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from .services import DAEMONS

_LISTEN = "0A"


@dataclass(frozen=True)
class Process:
    started: float
    """From 23.11 a reconfigure starts a new process, so this is also when it read its files."""
    arguments: Sequence[str]
    slurm_conf: str | None = None
    """SLURM_CONF in its environment."""
    program: str = ""

    def option(self, name: str) -> str | None:
        """The value of an option such as -N or --conf-server, joined to it or not."""
        for index, argument in enumerate(self.arguments):
            if argument == name:
                return next(iter(self.arguments[index + 1 :]), None)
            if argument.startswith(f"{name}=" if name.startswith("--") else name):
                return argument[len(name) :].removeprefix("=")
        return None


def daemons(proc: Path = Path("/proc")) -> dict[str, Process]:
    """The newest process of each daemon in this host's own namespace, so not a container's or a trial's."""
    booted = time.time() - time.clock_gettime(time.CLOCK_BOOTTIME)
    found: list[tuple[str, Process]] = []
    for folder in proc.glob("[0-9]*"):
        with suppress(OSError):
            arguments = (folder / "cmdline").read_text(errors="replace").rstrip("\0").split("\0")
            name = os.path.basename(arguments[0]).removesuffix("-wlm")
            if not (name in DAEMONS and DAEMONS[name].reads_conf) or "slurmscriptd" in arguments:
                continue
            if os.readlink(folder / "ns/pid") != os.readlink(proc / "self/ns/pid"):
                continue
            ticks = int((folder / "stat").read_bytes().rpartition(b")")[2].split()[19])
            conf = re.search(r"(?:^|\0)SLURM_CONF=([^\0]+)", (folder / "environ").read_text(errors="replace"))
            started = booted + ticks / os.sysconf("SC_CLK_TCK")
            program = os.path.realpath(folder / "exe").removesuffix(" (deleted)")
            found.append((name, Process(started, arguments[1:], conf[1] if conf else None, program)))
    return dict(sorted(found, key=lambda each: each[1].started))


def jobs(proc: Path = Path("/proc")) -> dict[str, bool | None]:
    """The jobs that have a step on this host, by the titles of their slurmstepd.

    With each, whether a step still has a process, or None if there is only the extern one. A slurmstepd whose
    work is done stays for as long as no controller takes its report.
    """
    steps, parents = {}, set()
    for folder in proc.glob("[0-9]*"):
        with suppress(OSError):
            text = (folder / "cmdline").read_text(errors="replace")
            if (title := re.match(r"slurmstepd\S*: \[(\w+)\.(\w*)", text)) and (
                os.readlink(folder / "ns/pid") == os.readlink(proc / "self/ns/pid")
            ):
                steps[folder.name] = title.groups()
            parents.update((folder / "stat").read_text(errors="replace").rpartition(")")[2].split()[1:2])
    found: dict[str, bool | None] = dict.fromkeys(sorted(job for job, _ in steps.values()))
    for pid, (job, step) in steps.items():
        if step != "extern":
            found[job] = found[job] or pid in parents
    return found


def waiting_sruns(proc: Path = Path("/proc")) -> list[str]:
    """The process IDs of those that have no step yet. One that has forks a second srun to watch it."""
    parents = {}
    for folder in proc.glob("[0-9]*"):
        with suppress(OSError):
            name, _, rest = (folder / "stat").read_text(errors="replace").rpartition(")")
            state, parent = rest.split()[:2]
            own = name.endswith("(srun") and state != "Z"
            if own and os.readlink(folder / "ns/pid") == os.readlink(proc / "self/ns/pid"):
                parents[folder.name] = parent
    forked = set(parents.values())
    return sorted(pid for pid, parent in parents.items() if parent not in parents and pid not in forked)


def listening_ports(proc: Path = Path("/proc")) -> set[int]:
    ports = set()
    for table in ("net/tcp", "net/tcp6"):
        with suppress(OSError), (proc / table).open() as rows:
            for row in map(str.split, rows):
                if row[3] == _LISTEN:
                    ports.add(int(row[1].rpartition(":")[2], 16))
    return ports


def ephemeral_ports(proc: Path = Path("/proc")) -> tuple[int, int]:
    """Where srun listens unless SrunPortRange is set."""
    first, last = (proc / "sys/net/ipv4/ip_local_port_range").read_text().split()
    return int(first), int(last)
