"""The end of a run, as sentences and as data: the plan, what each host was left as, and the outcome."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ...module_utils._findings import Finding, errors
from ...module_utils._host.services import DAEMONS
from ...module_utils._steps.preparation import HOSTS_FILE
from ...module_utils._steps.step import Left
from ...module_utils._store.history import Entry
from .._change import effects
from .._describe.faults import hostlist
from .._engine.flow import Report
from .._plan import drift, pushing, visiting
from .._run.assignment import Assignment
from .._run.run import FINISH, Ending, Run

_MOST_REMEMBERED = 200
_TIDIED_UP = (
    Ending.VERIFIED,
    Ending.RESTORED,
    Ending.RESTORED_WITH_LOSSES,
    Ending.NOT_SWITCHED,
    Ending.HALTED,
)


def report(runs: Sequence[Run], more: Sequence[Finding] = ()) -> Report:
    more = [*(finding for run in runs for finding in run.heeded(pushing.of_missed(run))), *more]
    findings = [*dict.fromkeys(finding for run in runs for finding in run.all_findings), *more]
    lines = [f"{run.cluster.name}: {line}" for run in runs for line in closing_lines(run)]
    checking = (run for run in runs if run.dry and run.mode != "preflight")
    would_change = any(
        run.taking_part or run.plan.unprepared or run.plan.retiring or _declares_more(run) for run in checking
    )
    clusters = {run.cluster.name: _summary(run) for run in runs}
    return Report(
        findings, lines, {"clusters": clusters}, would_change and not any(run.failed for run in runs)
    )


def closing_lines(run: Run) -> list[str]:
    plan, generation = run.plan, _generation(run)
    items = [f"  {line}" for line in (*plan.sentences, *plan.edits, *plan.remarks)]
    takes = f" ({effects.said(plan.effects)})" if plan.changes and run.deployed.baselines() else ""
    in_force = f" Generation {generation} is in force." if generation else ""
    lines = [*([f"The plan{takes}:", *items] if items else ()), *_left(run), *visiting.lines(run)]
    if run.failed and plan.retiring and not (run.dry or plan.retired):
        lines.append(f"Not retired yet, and so still with the key: {hostlist(plan.retiring)}.")
    if (
        run.mode == "preflight"
        and not run.given_up
        and run.deployed.baselines()
        and (found := drift.findings(run))
    ):
        pending = any(each.rule == drift.INVENTORY.name for each in found)
        beside = (
            each
            for each in found
            if each.rule != drift.INVENTORY.name
            and each.message != drift.UNVISITED
            and not (pending and each.rule == drift.FILE.name)
        )
        lines += [f"Drift: {f'{each.host}: ' * bool(each.host)}{each.message}" for each in beside]
        return [*lines, f"Nothing was changed.{in_force} {drift.verdict(found)}"]
    return [*lines, f"{_outcome(run)}{in_force}"]


def entry_of(run: Run, did: Sequence[str] = (), *, finished: bool = True) -> Entry | None:
    """For the controllers' history. None for a run that had nothing to do."""
    plan, author = run.plan, run.author
    changes = [*did, *plan.sentences, *plan.edits, *plan.remarks]
    if run.mode == "backup" or not (
        run.failed or did or run.ending or run.taking_part or plan.prepared or plan.renamed or plan.retired
    ):
        return None
    restored = run.ending in (Ending.RESTORED, Ending.RESTORED_WITH_LOSSES)
    said = [f"{f'{each.host}: ' * bool(each.host)}{each.message}" for each in errors(run.all_findings)]
    return Entry(
        run.id,
        author.began,
        run.mode,
        author.account,
        author.control_node,
        author.commit,
        changes[:_MOST_REMEMBERED],
        "unfinished" if not finished else "restored" if restored else "failed" if run.failed else "done",
        [*said[:_MOST_REMEMBERED], _outcome(run)] if finished and not did else said,
    )


def _outcome(run: Run) -> str:
    change, plan = run.change, run.plan
    early = ["accounts and packages"] * bool(plan.prepared) + [HOSTS_FILE] * bool(
        plan.renamed and not run.dry
    )
    early += [f"retiring {plan.retired}"] * bool(plan.retired)
    if run.ending:
        said = run.ending.value.format(
            done="has stopped where it was" if change.disturbed else "has switched nothing",
            what="switched" if change.staged or early else "changed",
            unfit=hostlist(run.accounting.unfit if run.accounting else ()),
        )
    elif early:
        said = f"Nothing was changed beyond {' and '.join(early)}."
    else:
        meant = run.failed or run.taking_part or plan.unprepared or plan.renamed or _declares_more(run)
        said = "Nothing was changed." if meant or plan.retiring else "Nothing to do."
    if run.ending not in _TIDIED_UP or not change.meant or change.settled:
        return said
    rest = (
        "Not every host has recorded that."
        if change.released
        else "What the run drained or closed is still so."
    )
    return f"{'The new files are in place.' if run.ending is Ending.VERIFIED else said} {rest} {FINISH}"


def _generation(run: Run) -> int | None:
    """The controller's, unless a change is half done."""
    change, current = run.change, run.deployed.current
    if (change.disturbed or (run.restoring_from and run.recovery.rebuilt)) and not change.settled:
        return None
    return change.generation or (current.number if current and run.deployed.settled else None)


def _accounting_changes(run: Run) -> list[str]:
    """Those planned for its database, which may be other clusters' too."""
    return run.accounting.changes if run.accounting and run in run.accounting.declaring else []


def _declares_more(run: Run) -> bool:
    return bool(_accounting_changes(run) or run.plan.reservations)


def _summary(run: Run) -> dict[str, Any]:
    return {
        "action": run.plan.action,
        "changes": run.plan.sentences,
        "edits": run.plan.edits,
        "accounting": _accounting_changes(run),
        "reservations": list(map(str, run.plan.reservations)),
        "hosts": run.taking_part,
        "behind": _behind(run),
        "unvisited": sorted(run.carried),
        "generation": (run.dry and run.plan.generation) or _generation(run),
        "failed": run.failed,
        "restored": run.change.restoring,
        "left": _left(run),
    }


def _behind(run: Run) -> list[str]:
    hosts = {*run.unreachable, *run.change.missed, *(run.left_out if run.plan.changes else ())}
    return [host for host in run.cluster.hosts if host in hosts]


def _left(run: Run) -> list[str]:
    """For a run that has failed after it began to change things: each host's files and daemons."""
    groups: dict[str, list[str]] = {}
    for host in run.change.meant if run.change.disturbed and run.failed else ():
        groups.setdefault(_left_as(run, host), []).append(host)
    return [f"{hostlist(hosts)} {words}." for words, hosts in groups.items()]


def _left_as(run: Run, host: str) -> str:
    change, status, wanted = run.change, run.status[host], run.target.assignments[host]
    left = change.left.get(host, Left(status.identity, status.running, status.fetched))

    def has(own: Assignment) -> bool:
        return left.identity == own.meta["identity"] and own.fetch.items() <= left.fetched.items()

    restored = change.restoring and has(wanted)
    if has(change.meant[host]) and not restored:
        files = "the new files"
    elif restored or host not in change.left or left.identity == status.identity:
        files = "the previous files"
    else:
        files = "files that are neither the new nor the previous ones"
    names = [name for name in DAEMONS if name in (*wanted.services, *status.running, *left.running)]
    daemons = "".join(f", {name} {'running' if name in left.running else 'STOPPED'}" for name in names)
    return f"{'unreachable, last seen' if host in change.silent else 'left'} with {files}{daemons}"
