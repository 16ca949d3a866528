"""The one shape in which every check reports, and the rules that checks are named by."""

from __future__ import annotations

import traceback
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeVar

Severity = Literal["error", "warning"]
_T = TypeVar("_T")


@dataclass(frozen=True)
class Finding:
    """What was seen, where, what it would cause, and what to change."""

    rule: str
    severity: Severity
    message: str
    fix: str
    file: str | None = None
    line: int | None = None
    host: str | None = None
    """One host, or several as a hostlist."""
    jobs: tuple[str, ...] | None = field(default=None, compare=False)
    """The IDs of all that are at stake, of which the message may name only some."""

    def __str__(self) -> str:
        position = f"{self.file}:{self.line}" if self.file and self.line else self.file
        place = "".join(f"{part}: " for part in (position, self.host) if part)
        return f"{place}{self.severity}: {self.message} Fix: {self.fix} [{self.rule}]"

    def without_severity(self) -> str:
        return str(self).replace(f"{self.severity}: ", "", 1)

    def as_dict(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "jobs"}


class Example(NamedTuple):
    """Lines that break a rule, and the same lines put right. A test makes whole files of them.

    A line belongs to slurm.conf until one such as `# gres.conf` names another file.
    """

    wrong: str
    right: str
    release: str = "24.11"

    @classmethod
    def within(cls, lines: str, wrong: str, right: str, release: str = "24.11") -> Example:
        """Both have the same lines, and differ where the @ stands."""
        return cls(lines.replace("@", wrong), lines.replace("@", right), release)


RULES: dict[str, Rule] = {}
"""Every rule whose module has been imported, by name."""


@dataclass(frozen=True)
class Rule:
    """A kind of finding. Declare each once, at module level, beside the check that raises it.

    The name is public and never changes. `explanation` is what `slurmwright explain` prints.
    """

    name: str
    severity: Severity
    summary: str
    explanation: str
    example: Example | None = None
    """Every rule on the text of files has one."""
    logged: tuple[str, ...] = ()
    """Parts of what Slurm itself says of the fault, by which `slurmwright explain` finds the rule."""

    def __post_init__(self) -> None:
        if RULES.setdefault(self.name, self) != self:
            raise ValueError(f"two rules are named {self.name}")

    def finding(
        self,
        message: str,
        fix: str,
        *,
        file: str | None = None,
        line: int | None = None,
        host: str | None = None,
        severity: Severity | None = None,
        jobs: Iterable[Any] | None = None,
    ) -> Finding:
        ids = None if jobs is None else tuple(job.id for job in jobs)
        return Finding(self.name, severity or self.severity, message, fix, file, line, host, ids)


def errors(findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.severity == "error"]


def without(findings: Iterable[Finding], ignored: Collection[str]) -> list[Finding]:
    return [finding for finding in findings if finding.rule not in ignored]


def at_most(count: int, items: Iterable[object], between: str = ", ") -> str:
    """The first ones for a message, and how many more there are."""
    every = list(items)
    more = f"{between.strip(', ')} and {len(every) - count} more" * (len(every) > count)
    return between.join(map(str, every[:count])) + more


def not_none(value: _T | None) -> _T:
    """In place of `assert`, which Ansible's conventions forbid because `python -O` drops it."""
    if value is None:
        raise AssertionError
    return value


def describe_fault(error: Exception) -> str:
    """Where it arose and of what kind it is. Its text might hold a secret."""
    frames = traceback.extract_tb(error.__traceback__)
    frame = frames[-2 if frames[-1].name == not_none.__name__ else -1]
    file = frame.filename.rpartition("/")[2]
    return f"{type(error).__name__} in {frame.name}, line {frame.lineno} of {file}"
