"""The workflow `doctor`, and its part in `preflight`: look at every host, probe from each, and judge."""

from __future__ import annotations

import secrets
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from ...module_utils._findings import Finding
from ...module_utils._steps.step import Answer, Context, Step
from .._describe.cluster import Cluster
from .._describe.faults import VALUE_INVALID
from .._doctor import diagnosis, report
from .._doctor.picture import Picture
from .._engine.flow import Flow, Focus, Report, ask, together
from .._run.run import Run

_T = TypeVar("_T")


def diagnose(picture: Picture) -> Flow[list[Finding]]:
    context = Context(secrets.token_hex(8), installation=picture.cluster.installation())
    diagnosis.note_looks(picture, (yield from _visit(picture, diagnosis.looks(picture), context)))
    diagnosis.note_probes(
        picture, (yield from _visit(picture, diagnosis.probes(picture, context.run), context))
    )
    return diagnosis.judge(picture)


def _visit(picture: Picture, steps: Mapping[str, Step[_T]], context: Context) -> Flow[dict[str, Answer]]:
    """A controller that --limit leaves out is in no play, and is reached by delegation instead."""
    inside = yield from ask({host: step for host, step in steps.items() if host in picture.limit}, context)
    others = {host: step for host, step in steps.items() if host not in picture.limit}
    answers = {**inside.answers, **(yield from ask(others, context, in_turn=True)).answers}
    return {host: answers[host] for host in steps}


def diagnose_planned(run: Run) -> Flow[None]:
    target, absent = run.target, frozenset(run.unreachable)
    run.note(
        (
            yield from diagnose(
                Picture(
                    run.cluster,
                    run.limit - run.carried,
                    True,
                    target.conf,
                    dict(target.bundle.node_of),
                    absent,
                )
            )
        )
    )


def doctor(clusters: Sequence[Cluster], limit: Collection[str], check_mode: bool) -> Flow[Report]:
    if check_mode:  # A step is a job, and so a change.
        clusters = [
            replace(each, variables={**each.variables, "slurm_doctor_user": None}) for each in clusters
        ]
    pictures = [Picture(each, frozenset(host for host in each.hosts if host in limit)) for each in clusters]
    yield Focus([host for each in clusters for host in each.hosts if host in limit])
    findings, lines = [], []
    for picture, found in zip(pictures, (yield from together(map(diagnose, pictures)))):
        try:
            if folder := picture.cluster.variables["slurm_doctor_dir"]:
                report.write(folder, picture.cluster.name, found)
        except OSError as error:
            message = f"slurm_doctor_dir: Cannot write {error.filename}: {error.strerror}."
            found.append(VALUE_INVALID.finding(message, "Name a folder that you may write to."))
        findings += found
        lines.append(report.text(picture, found))
    return Report(findings, lines, worded=True)
