"""The real slurmctld's verdict on a set of files.

    with Judge("trixie") as judge:
        verdict = judge({"slurm.conf": text}, commands=["scontrol show topology"])

Each case gets a fresh copy of the image on a host named ctl1, where no other name resolves.
Debian's 26.05 retries each such name for 10 s, so give nodes a numeric NodeAddr.
A judge hears one case at a time; any number of judges can run side by side.
"""

from __future__ import annotations

import json
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from . import images
from .system import LabError

_INSTALLED = ("munge", "slurm-client", "slurmctld")
_SETUP = "install -d -o slurm -g slurm /var/spool/slurmctld"


@dataclass(frozen=True)
class Verdict:
    outcome: Literal["starts", "dies", "hangs"]
    log: str
    outputs: list[str]
    """What each command printed, errors included. Empty unless slurmctld starts."""
    cpu_seconds: float
    """What slurmctld spent on starting; 0 unless it starts."""

    @property
    def complaints(self) -> list[str]:
        """The log's warnings, errors and fatal lines."""
        marks = ("fatal:", "error:", "warning:")
        return [line for line in self.log.splitlines() if any(mark in line.lower() for mark in marks)]


class Judge:
    def __init__(self, suite: str) -> None:
        self.release = images.RELEASES[suite]
        isolation = ("--mount", "--net", "--uts", "--ipc", "--pid", "--kill-child", "--mount-proc")
        self._worker = subprocess.Popen(
            ["unshare", *isolation, sys.executable, "-m", "lab.judge_worker", _installed_image(suite)],
            cwd=Path(__file__).parent.parent,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def __call__(self, files: Mapping[str, str], commands: Sequence[str] = ()) -> Verdict:
        """Start slurmctld on files named relative to /etc/slurm. A file that starts with #! is executable."""
        assert self._worker.stdin
        assert self._worker.stdout
        print(json.dumps([dict(files), list(commands)]), file=self._worker.stdin, flush=True)
        answer = self._worker.stdout.readline()
        if not answer:
            raise LabError("The judge's worker died. Its reason is on standard error.")
        return Verdict(*json.loads(answer))

    def __enter__(self) -> Judge:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """End the worker. Its namespaces, and all that is in them, end with it."""
        self._worker.kill()
        self._worker.communicate()


def _installed_image(suite: str) -> Path:
    def build(folder: Path) -> None:
        images.install(suite, folder / "root", images.repository(suite), _INSTALLED, _SETUP)

    return images.cached(suite, "judge", (str(images.image(suite)), _INSTALLED, _SETUP), build) / "root"
