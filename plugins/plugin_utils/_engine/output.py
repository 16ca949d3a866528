"""What a run prints itself, whichever callback is in use."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from ansible import constants
from ansible.utils.display import Display

from ...module_utils._findings import errors
from .flow import Note, Report

_FIRST_REMINDER = 30
display = Display()
summarise: Callable[[], None] | None = None
"""Set by the callback `summary`. It prints what is known of the task before, and shows progress itself."""


def show_notes(notes: Iterable[Note]) -> None:
    for note in notes:
        if summarise and note.lines:
            summarise()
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


@contextmanager
def reminding(what: str) -> Iterator[None]:
    """Among thousands of hosts, Ansible does not show which are still busy."""
    done = threading.Event()

    def remind() -> None:
        waited = 0
        while not summarise and not done.wait(pause := max(waited, _FIRST_REMINDER)):
            waited += pause
            display.display(f"Still waiting after {waited} s for {what}")

    thread = threading.Thread(target=remind, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
