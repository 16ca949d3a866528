"""The workflow `history`: the runs and generations that a controller remembers."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict

from ...module_utils._config import releases
from ...module_utils._findings import Finding
from ...module_utils._steps.history import Past, ReadHistory
from ...module_utils._steps.reading import Stored
from ...module_utils._store.history import Entry
from .._change.plan import compare
from .._describe.faults import VALUE_INVALID, hostlist
from .._engine.flow import Flow, Report, together
from .._plan import wording
from .._plan.targets import GENERATION_MISSING
from .._run.deployed import generation_of
from .._run.run import Run
from .asking import blame, in_turn

_ORIGINS = {
    "edited": "files that were edited by hand, as the next run found them",
    "found": "the files that were there before the first run",
}


def history_all(runs: Sequence[Run]) -> Flow[Report]:
    results = yield from together(map(_history, runs))
    return Report(
        [finding for run in runs for finding in run.all_findings],
        [line for lines, _ in results for line in lines],
        {"clusters": {run.cluster.name: {"history": entries} for run, (_, entries) in zip(runs, results)}},
    )


def _history(run: Run) -> Flow[tuple[list[str], list[dict[str, object]]]]:
    typed = [str(each).strip() for each in run["slurm_history_diff"]]
    if len(typed) > 2 or not all(re.fullmatch("[0-9]{1,9}", each) for each in typed):
        fix = "Give two generations, such as 3,5. One alone is compared with the one in force."
        run.note([VALUE_INVALID.finding("slurm_history_diff: These are not two numbers.", fix)])
        return [], []
    step = ReadHistory(list(map(int, typed)))
    replies = yield from in_turn(run, dict.fromkeys(run.controllers, step), lambda one: one.unreachable)
    if not replies.ok:
        blame(run, step.doing, {host: one for host, one in replies.failed.items() if one.unreachable})
        return [], []
    source = max(replies.ok, key=lambda host: replies.ok[host].serial)  # As for a rollback.
    past, entries = replies.ok[source], _entries(replies.ok[source])
    numbers = [*step.numbers, *list(past.kept)[-1:]][:2] if step.numbers else []
    run.note(_missing(source, past, each) for each in numbers if each not in past.files)
    lines = [line for entry in entries for line in _told(entry, past)]
    lines.append(_summary(source, past))
    lines = [f"{run.cluster.name}: {line}" for line in lines]
    if numbers and not run.failed:
        old, new = (past.files[each] for each in numbers)
        lines.append(f"{run.cluster.name}: From generation {numbers[0]} to {numbers[1]}:")
        lines += [f"{run.cluster.name}:   {each}" for each in _changes(old, new) or ["no change in meaning"]]
        before, after = (
            wording.texts(generation_of(0, each).bundle, run.cluster.config_dir) for each in (old, new)
        )
        lines += wording.as_text(wording.diff_files(before, after, ""))
    return lines, [{**asdict(each), "kept": bool(_kept_as(past, each.generation))} for each in entries]


def _entries(past: Past) -> list[Entry]:
    """With one for each generation that an earlier release has stored, or that no run has made."""
    found, told, before = (
        list(past.entries),
        {each.generation for each in past.entries if each.outcome == "done"},
        0,
    )
    for number, kept in past.kept.items():
        if told.isdisjoint((number, *kept.also)):
            changes = _changes(past.changes[before], past.changes[number]) if before else []
            first = min((number, *kept.also))
            # They are stored as the run that replaces them begins to stage.
            later = (
                each.time for each in past.entries if each.time <= kept.created and kept.origin in _ORIGINS
            )
            time = max(later, default=kept.created)
            found.insert(0, Entry("", time, kept.origin, "", "", "", changes, "done", generation=first))
        before = number
    # The rounds of a key's rotation all have the time at which their run began.
    return sorted(found, key=lambda each: (each.time, bool(each.run), each.generation or 0))


def _changes(old: Stored, new: Stored) -> list[str]:
    before, after = (generation_of(0, each).bundle for each in (old, new))
    changes = (
        compare(before.config, after.config, releases.NEWEST).sentences
        if before.config and after.config
        else []
    )
    had, has = ({(each.path, each.file.fingerprint) for each in side.extras} for side in (before, after))
    changes += [f"changes {path}" for path in sorted({path for path, _ in had ^ has})]
    return changes + [f"replaces the {after.auth} key"] * (before.key != after.key)


def _kept_as(past: Past, number: int | None) -> int | None:
    return next((own for own, kept in past.kept.items() if number in (own, *kept.also)), None)


def _told(entry: Entry, past: Past) -> Iterator[str]:
    when = entry.time.replace("T", " ").replace("Z", " UTC")
    what = f"{entry.playbook} by {entry.account} on {entry.control_node}" if entry.run else entry.playbook
    if entry.commit:
        what += f", commit {entry.commit[:12]}{' with local changes' * entry.commit.endswith('+')}"
    outcome = {"restored": "FAILED and restored", "failed": "FAILED", "unfinished": "UNFINISHED"}
    parts = [outcome.get(entry.outcome, "done")] if entry.run else []
    if entry.generation and entry.outcome != "failed":
        parts.append(
            f"generation {entry.generation}{'' if _kept_as(past, entry.generation) else ' (no longer kept)'}"
        )
    yield f"{when}  {_ORIGINS.get(what, what)}: {', '.join(parts)}"
    yield from (f"    {line}" for line in (*entry.changes, *(entry.said if entry.outcome != "done" else ())))


def _numbers(past: Past) -> str:
    return ", ".join(map(str, sorted(each for own, kept in past.kept.items() for each in (own, *kept.also))))


def _summary(source: str, past: Past) -> str:
    if not past.kept:
        return f"{hostlist([source])} keeps no generation."
    now = f"Generation {past.current} is in force." if past.current else "A change is unfinished."
    return f"{now} slurm_rollback_to can be: {_numbers(past)}."


def _missing(source: str, past: Past, number: int) -> Finding:
    message = f"{source} has no generation {number}. It keeps: {_numbers(past) or 'none'}."
    return GENERATION_MISSING.finding(message, "Correct slurm_history_diff.")
