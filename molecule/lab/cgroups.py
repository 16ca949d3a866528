"""Control groups: the one sure way to find and end every process of a host."""

from __future__ import annotations

import os
import time
from pathlib import Path

from .system import LabError

_PATIENCE_SECONDS = 60


def root() -> Path:
    """Return where cgroup2 is mounted, in a unified or a hybrid layout."""
    for candidate in (Path("/sys/fs/cgroup"), Path("/sys/fs/cgroup/unified")):
        if (candidate / "cgroup.controllers").exists():
            return candidate
    raise LabError("The lab needs cgroup2, mounted on /sys/fs/cgroup or /sys/fs/cgroup/unified.")


def is_populated(cgroup: Path) -> bool:
    return cgroup.exists() and "populated 1" in (cgroup / "cgroup.events").read_text()


def remove(cgroup: Path) -> None:
    """Kill the processes of a group and of the groups below it, and remove them all."""
    if not cgroup.exists():
        return
    (cgroup / "cgroup.kill").write_text("1")
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while is_populated(cgroup):
        if time.monotonic() > deadline:
            raise LabError(f"Processes in {cgroup} outlived SIGKILL for {_PATIENCE_SECONDS} s.")
        time.sleep(0.02)
    for folder, _, _ in os.walk(cgroup, topdown=False):
        os.rmdir(folder)
