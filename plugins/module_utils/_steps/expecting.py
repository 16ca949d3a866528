"""Trying the jobs of slurm_expect on the new files and accounts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from .._host.installation import current as here
from .._rehearsal.expectations import Candidate, Fate, Submission, fates
from .._rehearsal.stage import NotStarted, Unavailable
from .step import Context, Step


@dataclass(frozen=True)
class Expect(Step["list[Fate] | str"]):
    """The reply is each job's fate, or why none could be tried."""

    title, doing = "Try the jobs of slurm_expect", "trying the expectations"
    module, reads_only = "_controller_step", True

    candidate: Candidate
    submissions: Sequence[Submission]

    def run(self, context: Context) -> list[Fate] | str:
        try:
            return fates(self.candidate, here.config_dir, self.submissions)
        except NotStarted as error:
            return f"slurmctld did not start in the sandbox. It logged: {error}"
        except Unavailable as error:
            return str(error)
