"""Running a program as some account, with the environment that it is given and no other."""

from __future__ import annotations

import os
import pwd
import signal
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress

from .._host.commands import NOT_FOUND, TIMED_OUT, Result

_OUTPUT_KEPT = 64 * 1024


def account(name: str) -> pwd.struct_passwd:
    with suppress(KeyError):
        return pwd.getpwuid(int(name)) if name.isdigit() else pwd.getpwnam(name)
    return pwd.struct_passwd(("nobody", "x", 65534, 65534, "", "/", "/bin/false"))


def run_as(user: pwd.struct_passwd, argv: Sequence[str], env: Mapping[str, str], seconds: float) -> Result:
    """All that it prints is in `stderr`. A file takes it, since a process left behind would hold a pipe."""
    with tempfile.TemporaryFile() as output:
        try:
            process = subprocess.Popen(
                argv,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd="/",
                env=env,
                user=user.pw_uid,
                group=user.pw_gid,
                extra_groups=[],
                start_new_session=True,
            )
        except OSError as error:
            return Result(NOT_FOUND, stderr=str(error.strerror))
        try:
            status = process.wait(seconds)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            status = TIMED_OUT
        output.seek(max(output.seek(0, os.SEEK_END) - _OUTPUT_KEPT, 0))
        return Result(status, stderr=output.read().decode(errors="replace"))


def last_words(done: Result) -> str:
    said = [line.strip()[:200] for line in done.stderr.splitlines() if line.strip()]
    ended = "does not end" if done.status == TIMED_OUT else f"exits with {done.status}"
    return f"{ended}: {' | '.join(said[-3:])}".rstrip(": .")
