"""The verdict of the real slurmctld on a set of files, or of all daemons and a job.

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
from typing import Any, Literal, Self

from . import images
from .system import LabError

_INSTALLED = ("munge", "slurm-client", "slurmctld")
_SETUP = "install -d -o slurm -g slurm /var/spool/slurmctld"
_SITE_INSTALLED = (
    *_INSTALLED,
    *("mariadb-server", "slurmd", "slurmdbd"),
    *(f"slurm-wlm-{name}-plugin" for name in ("hdf5", "influxdb", "jwt", "mysql")),
)
_SITE_SETUP = f"""{_SETUP}
for package in {images.REPOSITORY_MOUNT}/slurm-client_*.deb {images.REPOSITORY_MOUNT}/slurmdbd_*.deb; do
    dpkg-deb --fsys-tarfile "$package" | tar -x -C / ./usr/share/man/man5
done
"""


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


@dataclass(frozen=True)
class SiteVerdict:
    outcome: Literal["runs", "fails", "dies"]
    """A daemon dies or hangs; or all start, but a node does not register or a job does not run."""
    judge: str
    """Who objected: slurmdbd, slurmctld, slurmd or job."""
    log: str
    """What that one said. If none objects, all logs and what each command printed."""


class _Worker:
    def __init__(self, suite: str, module: str, image: Path) -> None:
        self.release = images.RELEASES[suite]
        isolation = ("--mount", "--net", "--uts", "--ipc", "--pid", "--kill-child", "--mount-proc")
        self._worker = subprocess.Popen(
            ["unshare", *isolation, sys.executable, "-m", module, image],
            cwd=Path(__file__).parent.parent,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def _ask(self, *question: object) -> Any:
        assert self._worker.stdin
        assert self._worker.stdout
        print(json.dumps(question), file=self._worker.stdin, flush=True)
        answer = self._worker.stdout.readline()
        if not answer:
            raise LabError("The judge's worker died. Its reason is on standard error.")
        return json.loads(answer)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """End the worker. Its namespaces, and all that is in them, end with it."""
        self._worker.kill()
        self._worker.communicate()


class Judge(_Worker):
    def __init__(self, suite: str) -> None:
        def build(folder: Path) -> None:
            images.install(suite, folder / "root", images.repository(suite), _INSTALLED, _SETUP)

        image = images.cached(suite, "judge", (str(images.image(suite)), _INSTALLED, _SETUP), build)
        super().__init__(suite, "lab.judge_worker", image / "root")

    def __call__(self, files: Mapping[str, str], commands: Sequence[str] = ()) -> Verdict:
        """Start slurmctld on files named relative to /etc/slurm. A file that starts with #! is executable."""
        return Verdict(*self._ask(dict(files), list(commands)))


class SiteJudge(_Worker):
    """slurmdbd if there is a slurmdbd.conf, slurmctld, slurmd on n1 to n4, and a job in each partition.

    The nodes are at 10.77.0.21 to 24, have /dev/nvidia0 to 7, and have no cgroups.
    """

    def __init__(self, suite: str) -> None:
        super().__init__(suite, "lab.judge_site", site_image(suite))

    def __call__(
        self, files: Mapping[str, str], nodes: Sequence[str] = (), commands: Sequence[str] = ()
    ) -> SiteVerdict:
        """slurmd is started on `nodes`. Without any, no job is submitted."""
        return SiteVerdict(*self._ask(dict(files), list(nodes), list(commands)))


def site_image(suite: str) -> Path:
    """Return a root folder with all of Slurm's daemons, MariaDB, and Slurm's manual pages."""

    def build(folder: Path) -> None:
        source = images.download(suite, "site-packages", _SITE_INSTALLED)
        images.install(suite, folder / "root", source, _SITE_INSTALLED, _SITE_SETUP)

    recipe = (str(images.image(suite)), _SITE_INSTALLED, _SITE_SETUP)
    return images.cached(suite, "site-judge", recipe, build) / "root"
