"""The daemons of a host, as systemd sees them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from .shell import attempt, run, wait_for


@dataclass(frozen=True)
class Unit:
    state: str
    enabled: bool
    pid: int

    @property
    def running(self) -> bool:
        return self.state in ("active", "activating", "reloading")


def units(names: Sequence[str]) -> dict[str, Unit]:
    """Ask about several services in one call. One that is not installed is simply not running."""
    properties = "--property=ActiveState,UnitFileState,MainPID"
    blocks = run(["systemctl", "show", properties, *(f"{name}.service" for name in names)]).split("\n\n")
    found = {}
    for name, block in zip(names, blocks):
        values = dict(line.split("=", 1) for line in block.splitlines())
        enabled = values.get("UnitFileState") == "enabled"
        found[name] = Unit(values["ActiveState"], enabled, int(values.get("MainPID", 0)))
    return found


def unit(name: str) -> Unit:
    return units([name])[name]


def systemctl(*arguments: str, timeout: float = 120) -> None:
    run(["systemctl", *arguments], timeout=timeout)


def start_without_waiting(name: str) -> None:
    attempt(["systemctl", "reset-failed", name])
    systemctl("start", "--no-block", name)
    wait_for(lambda: unit(name).state != "inactive", 10)


def journal(name: str, since: float) -> str:
    """What a service has logged since a time, given in seconds since the epoch."""
    return run(["journalctl", f"--unit={name}", f"--since=@{since:.3f}", "--lines=300", "--output=cat"])
