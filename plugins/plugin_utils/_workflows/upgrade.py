"""The workflow `upgrade`. The clusters of one database go through it together."""

from __future__ import annotations

from collections.abc import Sequence

from .._engine.flow import Flow, Report, together
from .._run.run import Run
from .._upgrade.plan import Outcome, Part, Upgrade, goal_of
from .._upgrade.report import report
from .asking import give_up
from .opening import release_lock
from .upgrade_planning import announce, check, look, open_runs, provide_prefix, rehearse
from .upgrading import (
    close_controllers,
    convert_database,
    fetch,
    go_back,
    open_daemons,
    replace_controllers,
    roll_out,
    say_where_things_stand,
    start_alone,
    take_backups,
)


def upgrade(up: Upgrade, playbook_pid: int) -> Flow[None]:
    try:
        yield from open_runs(up, playbook_pid)
        yield from look(up)
        yield from check(up)
        if not any(part.due for part in up.parts):
            up.outcome = Outcome.NOTHING_TO_DO
            return
        yield from provide_prefix(up)
        yield from rehearse(up)
        yield from announce(up)
        if up.runs[0].dry:
            up.outcome = Outcome.REHEARSED
            return
        yield from take_backups(up)
        yield from fetch(up)
        try:
            yield from convert_database(up)
            yield from close_controllers(up, up.moving)
            yield from replace_controllers(up)
            yield from start_alone(up)
            yield from open_daemons(up)  # Until a controller answers here, going back loses nothing.
        except Exception as failure:
            yield from go_back(up, failure)  # It ends by raising.
        yield from roll_out(up)
        up.outcome = Outcome.DONE
    except Exception as failure:
        give_up(up.runs[0], failure)
        yield from say_where_things_stand(up)
    finally:
        for part in up.parts:
            yield from release_lock(
                part.run, [f"upgrades Slurm to {part.run['slurm_upgrade_to']}"] * bool(part.due)
            )


def upgrade_all(runs: Sequence[Run], playbook_pid: int) -> Flow[Report]:
    """Clusters without a database of ours in common go one after another."""
    upgrades: dict[object, Upgrade] = {}
    for run in runs:
        if goal := goal_of(run.cluster):
            shared = run.accounting if run.accounting and run.accounting.database.host else run
            upgrades.setdefault(shared, Upgrade([], run.accounting)).parts.append(Part(run, goal))
    for up in upgrades.values():
        yield from together([upgrade(up, playbook_pid)])
    return report(list(upgrades.values()))
