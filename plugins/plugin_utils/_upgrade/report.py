"""An upgrade's plan and its end, as sentences and as data."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from ...module_utils._host.services import DAEMONS
from ...module_utils._steps.upgrade_trials import Standing
from .._describe.faults import hostlist
from .._engine.flow import Report
from .checks import moved_defaults, present_version
from .plan import Outcome, Part, Upgrade

_BATCHES_NAMED = 4


def plan_lines(up: Upgrade, part: Part) -> Iterator[str]:
    def what(host: str) -> str:
        own = part.standing[host]
        old = own.record.old if own.record.under_way else own.version
        new = f"{part.version_for(host) or part.goal.to}{f' in {part.goal.prefix}' * bool(part.goal.prefix)}"
        munge = own.offer.packages.get("munge")
        slurm = f"takes Slurm from {old} to {new}" if old != new else f"restarts Slurm {old}"
        return f"{slurm}{f', with munge {munge},' * bool(munge)} on"

    yield from (f"{words} {hosts}" for words, hosts in _grouped(part.due, what))
    if any(own.record.under_way for own in part.standing.values()):
        yield "goes on with an upgrade that was interrupted"
    order = [f"slurmdbd on {up.database}"] * (bool(up.database) and part is up.home)
    order += [f"slurmctld on {hostlist(part.run.controllers)}"] * (part in up.moving)
    batches = list(map(hostlist, part.batches(up.others(part))))
    if order := [*order, *batches[:_BATCHES_NAMED], *["the rest"] * (len(batches) > _BATCHES_NAMED)]:
        yield f"in this order: {'; '.join(order)}"
    if up.database_stops_controller and part is up.home and part in up.moving:
        yield f"no job can be submitted during the conversion, as {up.database} runs other daemons too"
    for key, (was, will) in moved_defaults(part).items():
        yield f"the default of {key} moves from {was} to {will}"


def _grouped(hosts: Iterable[str], words: Callable[[str], str]) -> list[tuple[str, str]]:
    groups: dict[str, list[str]] = {}
    for host in hosts:
        groups.setdefault(words(host), []).append(host)
    return [(each, hostlist(own)) for each, own in groups.items()]


def report(upgrades: Sequence[Upgrade]) -> Report:
    parts = [(up, part) for up in upgrades for part in up.parts]
    return Report(
        list(dict.fromkeys(finding for _, part in parts for finding in part.run.all_findings)),
        [f"{part.run.cluster.name}: {line}" for up, part in parts for line in _closing(up, part)],
        {"clusters": {part.run.cluster.name: _summary(up, part) for up, part in parts}},
        any(up.outcome is Outcome.REHEARSED for up in upgrades),
    )


def _closing(up: Upgrade, part: Part) -> Iterator[str]:
    if part.lines:
        yield from ("The plan:", *(f"  {line}" for line in part.lines))
    if part.backup:
        yield f"The backup from before is in {part.backup}"
    yield from part.results
    yield from (f"{hosts} {words}." for words, hosts in _grouped(part.left, lambda host: _left(part, host)))
    yield up.outcome.value


def _left(part: Part, host: str) -> str:
    if not (now := part.left[host]):
        return "does not answer"
    ran = {*part.standing[host].running, *part.standing[host].record.daemons, *now.running}
    daemons = "".join(f", {name} {_state(now, name)}" for name in DAEMONS if name in ran)
    return f"left with {f'Slurm {now.version}' if now.version else 'no working Slurm'}{daemons}"


def _state(now: Standing, daemon: str) -> str:
    return (
        "STOPPED"
        if daemon not in now.running
        else "running UNREACHABLY"
        if daemon in now.closed
        else "running"
    )


def _summary(up: Upgrade, part: Part) -> dict[str, Any]:
    upgraded = set(part.upgraded)
    return {
        "from": present_version(part) if part.primary in part.standing else None,
        "to": part.goal.to,
        "plan": part.lines,
        "upgraded": part.upgraded,
        "behind": [*(host for host in part.due if host not in upgraded), *part.run.absent],
        "backup": part.backup or None,
        "failed": any(run.failed for run in up.runs),
        "went_back": up.outcome is Outcome.WENT_BACK,
        **part.figures,
    }
