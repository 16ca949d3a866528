"""Running programs on a host. Readers take a `Runner`, so that tests can feed them literal output."""

from __future__ import annotations

import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from . import installation

NOT_FOUND = 127
TIMED_OUT = 124

# Neither sudo nor a non-interactive shell is sure to have the daemons' folders on its path.
_PROGRAM_FOLDERS = (
    "/usr/local/sbin",
    "/usr/local/bin",
    "/usr/sbin",
    "/usr/bin",
    "/sbin",
    "/bin",
    "/opt/slurm/sbin",
    "/opt/slurm/bin",
)


@dataclass(frozen=True)
class Result:
    status: int
    stdout: str = ""
    stderr: str = ""


class Runner(Protocol):
    def __call__(
        self,
        argv: Sequence[str],
        *,
        env: Mapping[str, str] | None = None,
        stdin: str = "",
        timeout: float = 30,
    ) -> Result: ...


def find_program(name: str) -> str | None:
    folders = installation.current.folders_of(name) or [*os.get_exec_path(), *_PROGRAM_FOLDERS]
    return shutil.which(name, path=os.pathsep.join(folders))


def run(
    argv: Sequence[str], *, env: Mapping[str, str] | None = None, stdin: str = "", timeout: float = 30
) -> Result:
    """Run a program in the C locale, with `env` added. Every failure is a `Result`, never an exception."""
    try:
        done = subprocess.run(
            [find_program(argv[0]) or argv[0], *argv[1:]],
            env={**os.environ, "LC_ALL": "C", **installation.current.environment(), **(env or {})},
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=timeout,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return Result(TIMED_OUT, stderr=f"{argv[0]} gave no answer within {timeout:g} s")
    except OSError as error:
        return Result(NOT_FOUND, stderr=f"cannot run {argv[0]}: {error.strerror}")
    return Result(done.returncode, done.stdout, done.stderr)
