"""What a node's log tells of the jobs that it has run."""

from __future__ import annotations

import gzip
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from .step import Context, Step

_LAUNCH = re.compile(r"Launching batch (?:job |JobId=)(\d+)|\] \[(\d+)\.\w+\] ")
_STAMP = re.compile(r"\[\d{4}-\d\d-\d\dT")


@dataclass(frozen=True)
class FindJobs(Step["list[str] | None"]):
    """Those that slurmd has logged since a time. None if there is no log."""

    title, doing, reads_only = "Find the jobs that have run since the backup", "reading slurmd's log", True

    log: str
    since: int

    def run(self, context: Context) -> list[str] | None:
        log, found = Path(self.log), set()
        if not log.is_file():
            return None
        since = time.strftime("[%Y-%m-%dT%H:%M:%S", time.localtime(self.since))
        for place in log.parent.glob(f"{log.name}*"):
            if place.stat().st_mtime >= self.since:
                with suppress(EOFError), (gzip.open if place.suffix == ".gz" else open)(place, "rb") as lines:
                    for line in (each.decode(errors="replace") for each in lines):
                        if (job := _LAUNCH.search(line)) and (line >= since or not _STAMP.match(line)):
                            found.add(job[1] or job[2])
        return sorted(found)
