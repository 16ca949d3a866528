"""What the lab needs from the machine: commands, locks and one kind of error."""

from __future__ import annotations

import fcntl
import shlex
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class LabError(Exception):
    """A failure whose message is enough for the user."""


def run(*command: str | Path, stdin: str = "", cwd: Path | None = None) -> str:
    """Return a command's output, or raise LabError with the end of it."""
    words = [str(word) for word in command]
    try:
        done = subprocess.run(words, input=stdin, cwd=cwd, capture_output=True, text=True, check=False)
    except FileNotFoundError:
        raise LabError(f"{words[0]} is not installed. docs/lab.md says what the lab needs.") from None
    if done.returncode:
        tail = "\n".join((done.stdout + done.stderr).splitlines()[-25:])
        raise LabError(f"{shlex.join(words)} exited {done.returncode}:\n{tail}")
    return done.stdout


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold the lock of a folder. The kernel releases it when its holder dies."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / ".lock").open("w") as handle:
        fcntl.flock(handle, fcntl.LOCK_EX)
        yield


def write_files(root: Path, files: dict[str, str]) -> None:
    """Write text files below a root, with their folders."""
    for name, text in files.items():
        path = root / name.lstrip("/")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
