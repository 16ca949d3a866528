"""The later rounds of a key's rotation. Each is a run of its own, and the first run reports on them all."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from .._engine.flow import Flow, together
from .._plan import keys
from .._run.accounting import share_databases
from .._run.run import Ending, Run

_MOST_ROUNDS = 4
"""An interrupted round is repeated, and the rotation that it belongs to may be followed by a whole one."""


def finish_rotations(runs: Sequence[Run], install: Callable[[Run], Flow[None]]) -> Flow[None]:
    latest = {run: run for run in runs if not run.dry and run.ending is Ending.VERIFIED and keys.goes_on(run)}
    for number in range(2, 2 + _MOST_ROUNDS):
        rounds = {
            first: _next(last, f"{first.id}-{number}") for first, last in latest.items() if _is_due(last)
        }
        yield from together(map(install, share_databases(list(rounds.values()))))
        for first, last in rounds.items():
            told = {(each.rule, each.host) for each in first.all_findings}
            first.findings += [
                each
                for each in last.all_findings
                if each.severity == "error" or (each.rule, each.host) not in told
            ]
            said = last.plan.sentences if last.ending is Ending.VERIFIED else ()
            first.plan.remarks += [each for each in said if each not in first.plan.sentences]
            first.change.generation = last.change.generation or first.change.generation
        latest.update(rounds)
    for first, last in latest.items():
        if last.failed or keys.goes_on(last):
            first.ending = Ending.ROTATION_UNFINISHED
            first.note([] if first.failed else [keys.unfinished()])


def _is_due(last: Run) -> bool:
    return keys.goes_on(last) and not any(each.failed for each in keys.sharing_key(last))


def _next(last: Run, name: str) -> Run:
    run = Run(last.cluster, last.mode, False, name, last.limit, dict(last.unreachable), author=last.author)
    run.rotating_to = last.plan.wanted_key
    return run
