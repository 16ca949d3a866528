"""Running programs that must succeed, blind to the Slurm settings in the caller's environment."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Callable, Mapping, Sequence

from . import commands

# Slurm's clients take filters, formats and even another cluster from such variables.
_CLIENT_SETTING = re.compile(r"(SLURM|SACCTMGR|SCONTROL|SINFO|SQUEUE)_")


class HostError(Exception):
    """Something on a host went wrong, said in words for its administrator."""


def attempt(
    argv: Sequence[str], *, timeout: float = 60, env: Mapping[str, str] | None = None, stdin: str = ""
) -> commands.Result:
    for name in filter(_CLIENT_SETTING.match, list(os.environ)):
        os.environ.pop(name, None)
    return commands.run(argv, env=env, stdin=stdin, timeout=timeout)


def run(argv: Sequence[str], *, timeout: float = 60, env: Mapping[str, str] | None = None) -> str:
    """Return a program's output, or raise HostError with what it complained of."""
    done = attempt(argv, env=env, timeout=timeout)
    if done.status:
        said = (done.stderr.strip() or done.stdout.strip())[-2000:] or f"its exit status is {done.status}"
        raise HostError(f"`{' '.join(argv[:4])}` failed: {said}")
    return done.stdout


def wait_for(condition: Callable[[], bool], seconds: float, longest_pause: float = 2) -> bool:
    """Poll until the condition holds. False if time runs out first."""
    deadline = time.monotonic() + seconds
    pause = 0.1
    while not condition():
        if time.monotonic() >= deadline:
            return False
        time.sleep(pause)
        pause = min(pause * 1.5, longest_pause)
    return True
