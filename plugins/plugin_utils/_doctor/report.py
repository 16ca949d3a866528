"""The doctor's report, for people and for pipelines."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from ...module_utils._findings import Finding, errors
from .._describe.faults import hostlist
from .._reports import as_json, as_junit
from .clusters import trips_of
from .jobs import LAUNCHERS
from .picture import Picture

_MOST_PER_RULE = 10


def text(picture: Picture, findings: Sequence[Finding]) -> str:
    lines, seen = [], dict.fromkeys((finding.rule for finding in findings), 0)
    for finding in findings:
        seen[finding.rule] += 1
        if seen[finding.rule] <= _MOST_PER_RULE:
            position = f"{finding.file}:{finding.line}" if finding.line else finding.file
            place = " ".join(filter(None, (finding.host, position)))
            lines.append(f"{finding.severity}: {place or picture.cluster.name} [{finding.rule}]")
            lines += [f"  {finding.message}", f"  Fix: {finding.fix}"]
    hidden = {rule: count - _MOST_PER_RULE for rule, count in seen.items() if count > _MOST_PER_RULE}
    lines += [f"{count} more of {rule} are in the JSON report." for rule, count in hidden.items()]
    return "\n".join([*lines, summary(picture, findings)])


def summary(picture: Picture, findings: Sequence[Finding]) -> str:
    faults = len(errors(findings))
    counts = f"{_counted(faults, 'error')} and {_counted(len(findings) - faults, 'warning')}"
    examined = _counted(len(picture.looks), "host")
    _, result = picture.launch_result
    step = f" A step ran on {hostlist(picture.launched)}." if result and not result.failed else ""
    for launcher, outcome in result.mpi.items() if result else ():
        step += "" if outcome.failed else f" MPI ran by {LAUNCHERS[launcher]} on {hostlist(outcome.nodes)}."
    if sound := [name for name, trip in trips_of(picture)[1].items() if not trip.failed]:
        step += f" A job was submitted, listed and cancelled on {', '.join(sound)}."
    return f"{picture.cluster.name}: {counts if findings else 'No findings'} on {examined}.{step}"


def write(folder: str, cluster: str, findings: Sequence[Finding]) -> None:
    """Raises OSError."""
    place = Path(folder).expanduser() / cluster
    place.mkdir(parents=True, exist_ok=True)
    (place / "doctor.json").write_text(f"{as_json(findings)}\n", encoding="utf-8")
    (place / "doctor.xml").write_text(f"{as_junit(findings, f'doctor.{cluster}')}\n", encoding="utf-8")


def _counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
