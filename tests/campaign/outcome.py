"""Weighing what the collection said against what happened."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from .actions import LIVE_PARTITION
from .harm import Harm
from .readings import JobReading

_PRECAUTION = re.compile(
    r".*-changed|controller-moved|heterogeneous-job-at-risk|job-could-be-preempted|node-reshaped"
    r"|plain-job-cannot-start"
)


@dataclass
class Outcome:
    refusals: list[tuple[str, str]] = field(default_factory=list)
    named: list[str] = field(default_factory=list)
    rejected_by: str = ""
    """Who did not accept the files, if anyone: `check`, `the trial start` or `Slurm`."""
    rejection: str = ""
    complaints: list[str] = field(default_factory=list)
    """What the collection's own verification found after the change."""
    harm: list[Harm] = field(default_factory=list)
    faults: list[Harm] = field(default_factory=list)
    """Breaches that no refusal excuses, such as a crash."""
    queue: list[JobReading] = field(default_factory=list)
    """The jobs before the change."""
    logged: list[str] = field(default_factory=list)
    repeated: bool = False
    """Whether a first attempt was given up, because Slurm lost the launch of a job."""
    seconds: float = 0

    @property
    def breaches(self) -> list[Harm]:
        if self._crashed:
            return self.faults
        if self.refusals:
            unfounded = [] if self.harm or self.rejected_by else self._grave_refusals
            return self.faults + [Harm("false alarm", f"{message} [{rule}]") for rule, message in unfounded]
        if self.complaints and not self.harm and not self.rejected_by:
            return self.faults + [Harm("false alarm", f"verification: {each}") for each in self.complaints]
        if self.complaints or self.rejected_by:
            # The previous files would be restored, which mends the rest.
            return self.faults + [each for each in self.harm if each.kind in ("lost", "reopened")]
        return self.faults + self.harm

    @property
    def result(self) -> str:
        if self._crashed:
            return "crashed"
        if self.refusals:
            return "refused" if self._grave_refusals or self.harm else "refused as a precaution"
        if self.rejected_by:
            return f"rejected by {self.rejected_by}"
        return "failed verification" if self.complaints else "applied"

    @property
    def _crashed(self) -> bool:
        return any(each.kind == "crash" for each in self.faults)

    @property
    def _grave_refusals(self) -> list[tuple[str, str]]:
        return [
            (rule, message)
            for rule, message in self.refusals
            if not _PRECAUTION.fullmatch(rule) and not re.search(rf"\b{LIVE_PARTITION}\b", message)
        ]

    def describe(self, name: str, changes: Sequence[str], background: Sequence[str], verbose: bool) -> str:
        kinds = ", ".join(dict.fromkeys(each.kind for each in self.breaches))
        rules = ", ".join(dict.fromkeys(rule for rule, _ in self.refusals))
        line = (
            f"{name}: {f'BREACH ({kinds}), ' if kinds else ''}{self.result}{f' [{rules}]' if rules else ''}"
        )
        line += f": {'; '.join(changes)} ({self.seconds:.0f} s{', second attempt' * self.repeated})"
        if not kinds and not verbose:
            return f"{line} {' '.join(self.rejection.split())[-160:]}".strip()
        details = [
            *background,
            f"queue: {', '.join(job.summary for job in self.queue)}",
            *(f"refused: {message} [{rule}]" for rule, message in self.refusals),
            *(f"named: {each}" for each in self.named),
            *[f"rejected: {self.rejection}"] * bool(self.rejection),
            *(f"verification: {each}" for each in self.complaints),
            *(f"{kind}: {text}" for kind, text in self.faults + self.harm),
            *(f"logged: {line}" for line in self.logged[-60:]),
        ]
        return "\n    ".join([line, *details])


def tally(title: str, outcomes: Sequence[Outcome], redrawn: int) -> str:
    results = Counter(outcome.result for outcome in outcomes)
    kinds = Counter(kind for outcome in outcomes for kind in {each.kind for each in outcome.breaches})
    breached = sum(bool(outcome.breaches) for outcome in outcomes)

    def listed(counts: Counter[str]) -> str:
        return ", ".join(f"{count} {name}" for name, count in sorted(counts.items()))

    return (
        f"{title}: {len(outcomes)} cases: {listed(results)}. "
        f"{redrawn} more were rejected by check and redrawn. "
        f"{breached} breaches{f': {listed(kinds)}' if kinds else ''}."
    )
