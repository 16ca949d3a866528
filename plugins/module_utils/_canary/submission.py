"""Whether a job could be submitted from this host, whatever the site's policy would then say to it."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping

from .._host.commands import Result, find_program
from .._host.installation import current as here
from .process import account, last_words, run_as

_ANSWERED = re.compile(
    r"to start at|allocation failure: (?!.*(Unable to contact|timed out|[Aa]uthenticat|Zero B))"
)
_ATTEMPTS = 3
_FILTER_BROKEN = re.compile(r"\.lua\b|initiali[sz]e|annot (create|find)")
_LUA_ERROR = re.compile(r"error: .*job_submit\.lua: (.*)")


def client_environment() -> Mapping[str, str]:
    libraries = {name: os.environ[name] for name in ("LD_LIBRARY_PATH",) if name in os.environ}
    return {"PATH": os.defpath, "LC_ALL": "C", **libraries, **here.environment()}


def try_submission(seconds: float) -> str | None:
    """How it fails, or nothing. None if the host has no sbatch. No job is queued."""
    if not (sbatch := find_program("sbatch")):
        return None
    argv = [sbatch, "--test-only", "--job-name=slurmwright", f"--output={os.devnull}", "--wrap=true"]
    for _ in range(_ATTEMPTS):
        done = run_as(account("nobody"), argv, client_environment(), seconds)
        if not done.status or _ANSWERED.search(done.stderr) or is_filtered(done):
            return ""
        if "timed out" not in done.stderr:
            break
    return last_words(done)


def is_filtered(done: Result) -> bool:
    """Whether a working cli_filter has turned the job away."""
    return "cli_filter plugin terminated" in done.stderr and not _FILTER_BROKEN.search(done.stderr)


def lua_error(log: str) -> str:
    """What job_submit.lua has last thrown, by slurmctld's log. Slurm then accepts the job."""
    return next(reversed(_LUA_ERROR.findall(log)), "")[:300]
