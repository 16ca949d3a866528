"""What a run prints itself, whichever callback is in use."""

from __future__ import annotations

from collections.abc import Iterable

from ansible import constants
from ansible.utils.display import Display

from ...module_utils._findings import errors
from .flow import Note, Report

display = Display()


def show_notes(notes: Iterable[Note]) -> None:
    for note in notes:
        for warning in note.warnings:
            display.warning(warning)
        for line in note.lines:
            display.display(line, color=constants.COLOR_HIGHLIGHT)


def show_report(report: Report) -> str:
    """Returns the text, less the warnings."""
    findings = () if report.worded else report.findings
    for finding in findings:
        if finding.severity == "warning":
            display.warning(finding.without_severity())
    faults = list(map(str, errors(findings)))
    for line in faults:
        display.display(line, color=constants.COLOR_ERROR)
    if report.lines:
        display.display("\n".join(report.lines))
    return "\n".join([*faults, *report.lines])
