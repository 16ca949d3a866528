"""Processes that keep watch beside ansible-playbook: one renews the lock, and one clears up after a kill."""

from __future__ import annotations

import os
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

_LONGEST_PAUSE = 60
_GLANCE = 0.2
_ENDED = ("", "Z", "X")


def keep_renewing(renew: Callable[[], bool], playbook_pid: int, lease: float) -> None:
    """Call `renew` again and again, until it returns False or the playbook has ended."""
    _detach(lambda: _beat(renew, playbook_pid, min(lease / 4, _LONGEST_PAUSE)))


def remove_afterwards(folder: str, playbook_pid: int) -> None:
    """Without pipelining, Ansible writes each module's arguments to its temporary folder for a moment."""

    def watch() -> None:
        while _state(playbook_pid) not in _ENDED:
            time.sleep(_GLANCE)
        shutil.rmtree(folder, ignore_errors=True)

    _detach(watch)


def _detach(work: Callable[[], None]) -> None:
    if child := os.fork():
        os.waitpid(child, 0)
        return
    try:
        os.setsid()
        if not os.fork():
            _let_go_of_files()
            work()
    finally:
        os._exit(0)


def _beat(renew: Callable[[], bool], pid: int, pause: float) -> None:
    due = time.monotonic() + pause
    while (state := _state(pid)) not in _ENDED:
        # A playbook that is suspended gives no sign of life.
        if time.monotonic() >= due and state != "T":
            due = time.monotonic() + pause
            if not renew():
                return
        time.sleep(_GLANCE)


def _state(pid: int) -> str:
    try:
        os.kill(pid, 0)
    except OSError:
        return ""
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[0].decode()
    return "R"


def _let_go_of_files() -> None:
    """Whoever reads the playbook's output must see it end, and Ansible's pipes are not ours."""
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in map(int, os.listdir("/dev/fd")):
        with suppress(OSError):
            os.dup2(nowhere, descriptor)
