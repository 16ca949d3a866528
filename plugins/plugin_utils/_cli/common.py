"""What the subcommands share: the choice of a Slurm version, and the printing of findings."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ...module_utils._config import releases
from ...module_utils._findings import Finding, errors

FAILED, MISUSE = 1, 2
FORMATS = ("text", "json", "sarif", "junit", "gitlab", "github")


class UsageError(Exception):
    """The command was given something that it can't work with. The message says what, and the fix."""


class Version(NamedTuple):
    text: str
    origin: str
    """Why this one, if the user did not choose it."""
    certain: bool = True

    def __str__(self) -> str:
        return f"Slurm {self.text}{f' ({self.origin})' if self.origin else ''}"


def add_version_argument(parser: argparse.ArgumentParser, otherwise: object = releases.NEWEST) -> None:
    parser.add_argument(
        "--slurm-version",
        metavar="VERSION",
        help=f"such as 24.11; by default the installed Slurm's, else {otherwise}",
    )


def choose_version(given: str | None) -> Version:
    if given is not None:
        try:
            release = releases.parse(given)
        except ValueError as error:
            raise UsageError(f"--slurm-version: {error}.") from None
        coming = release in releases.COMING
        return Version(str(release), "not released: from its source so far, and not run" if coming else "")
    from ...module_utils._host.installed import find_programs, installed_version

    if installed := installed_version(find_programs()):
        return Version(installed, "installed here")
    return Version(str(releases.NEWEST), "the newest known, as none is installed; see --slurm-version", False)


def format_findings(
    findings: Sequence[Finding],
    output: str = "text",
    strict: bool = False,
    excerpt: Callable[[Finding], str | None] = lambda _: None,
) -> str:
    """Findings in one of FORMATS. `excerpt` gives the offending line for the text format."""
    if output == "text":
        return "\n".join(_as_text(finding, excerpt(finding)) for finding in findings)
    from .._reports import as_github, as_gitlab, as_json, as_junit, as_sarif

    return (
        as_junit(findings, strict=strict)
        if output == "junit"
        else {"json": as_json, "sarif": as_sarif, "gitlab": as_gitlab, "github": as_github}[output](findings)
    )


def status(findings: Sequence[Finding], strict: bool = False) -> int:
    return FAILED if (findings if strict else errors(findings)) else 0


def counted(number: int, noun: str) -> str:
    return f"{number or 'no'} {noun}{'s' * (number != 1)}"


def _as_text(finding: Finding, line: str | None) -> str:
    place = ":".join(str(part) for part in (finding.file, finding.line) if part)
    host = f"{finding.host}: " if finding.host else ""
    lines = [f"{place or 'slurmwright'}: {finding.severity}: {host}{finding.message} [{finding.rule}]"]
    if line is not None:
        lines.append(f"{finding.line:>6} | {line}")
    return "\n".join((*lines, f"   fix: {finding.fix}"))
