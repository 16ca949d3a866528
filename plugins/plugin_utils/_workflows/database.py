"""The steps that the clusters of one database take together."""

from __future__ import annotations

import secrets
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TypeVar

from ...module_utils._accounting.unix_groups import groups_of, users_to_look_up
from ...module_utils._steps.database import (
    Consulted,
    DeclareAccounts,
    ReadDatabase,
    ReadDirectory,
    Served,
    Start,
    StartDatabase,
)
from ...module_utils._steps.step import Step
from ...module_utils._store.files import DATABASE_CONF, JWT_KEY, MARIADB_CONF
from .._change.effects import Effect
from .._database import membership
from .._database.connection import NOT_REGISTERED, WOULD_CONVERT, is_on_accounting
from .._describe.render import ignored_rules
from .._engine.flow import Flow, Replies, ask, meet, together
from .._plan.keys import has_missed_one
from .._run.accounting import Accounting
from .._run.run import HOST_FAILED, Ending, Run
from .asking import Excuse, Phase, Stopped, context_of, keep_in_step, nothing, on, weigh

_T = TypeVar("_T")


def _once_a_database(
    run: Run,
    phase: Phase,
    step_for: Callable[[Accounting, list[Run]], Step[_T] | None],
    excuse: Excuse | None = None,
) -> Flow[Replies[_T]]:
    """One step serves all the runs of a database that have come so far."""

    def take(accounting: Accounting, runs: list[Run]) -> Flow[tuple[Mapping[str, Step[_T]], Replies[_T]]]:
        steps = {accounting.host: step} if (step := step_for(accounting, runs)) else {}
        context = replace(context_of(runs[0]), installation=accounting.database.home.installation())
        return steps, (yield from ask(steps, context, in_turn=True))

    def take_all(runs: list[Run]) -> Flow[dict[Accounting, tuple[Mapping[str, Step[_T]], Replies[_T]]]]:
        users = {
            each.accounting: [one for one in runs if one.accounting is each.accounting]
            for each in runs
            if each.accounting
        }
        return dict(zip(users, (yield from together(take(*each) for each in users.items()))))

    taken = yield from meet(phase, run, take_all)
    return (yield from weigh(run, *taken[run.accounting], excuse)) if run.accounting else Replies()


def read_database(run: Run) -> Flow[None]:
    yield from keep_in_step(run, Phase.READ)
    replies = yield from _once_a_database(run, Phase.READ, _reading, lambda failure: True)
    if (accounting := run.accounting) and not accounting.jwt_key:  # The first of its runs does so for all.
        failure = replies.failed.get(accounting.host)
        accounting.note(Consulted(trouble=failure.cause) if failure else replies.ok[accounting.host])
    kept = accounting.jwt_key if accounting else run.deployed.secret(JWT_KEY)
    run.cluster.jwt_key, run.cluster.stays_federated = kept or secrets.token_bytes(32), membership.stays(run)
    conf = run.deployed.conf
    run.cluster.enforces_limits = conf is not None and "limits" in conf.options("AccountingStorageEnforce")
    if accounting and run in accounting.declaring and run.mode not in ("backup", "upgrade"):
        yield from _read_directory(run, accounting)
    yield from meet(Phase.READ, run, nothing)  # One cluster plans the accounts of all.


def _read_directory(run: Run, accounting: Accounting) -> Flow[None]:
    declared = run.cluster.declared
    step = ReadDirectory(groups_of(declared), users_to_look_up(declared, accounting.found))
    if step.groups or step.users:
        accounting.directories[run.cluster.name] = yield from on(run, run.deployed.source, step)


def _reading(accounting: Accounting, runs: list[Run]) -> ReadDatabase:
    host = accounting.database.host
    return ReadDatabase(accounting.access, host.variables["slurm_network"] if host else None)


def start_database(run: Run) -> Flow[Served]:
    replies = yield from _once_a_database(run, Phase.SWITCHED, _starting)
    if replies.failed and not run.change.restoring:
        raise Stopped
    run.change.harmed.update(replies.failed)
    return next(iter(replies.ok.values()), Served())


def _starting(accounting: Accounting, runs: list[Run]) -> StartDatabase | None:
    home, start = accounting.home, None
    if home and home in runs and accounting.host in home.taking_part:
        unsure = not home.status[accounting.host].settled or not accounting.found
        unsure = unsure or has_missed_one(home, accounting.host)
        start = Start(
            restart=Effect.RESTART_DATABASE in home.plan.effects or unsure,
            mariadb=bool(home.target.bundle.secret(MARIADB_CONF)),
            may_convert=WOULD_CONVERT.name in ignored_rules(home.cluster) or _has_run(accounting, home),
        )
    # A cluster that already runs on a database that is away needs nothing of it in order to go on.
    declaring = [
        run
        for run in _declaring(accounting, runs)
        if not run.change.restoring
        and (accounting.changes if accounting.found else start or not is_on_accounting(run))
    ]
    wanted = accounting.wanted(declaring) if declaring else None
    return StartDatabase(accounting.access, start, wanted) if start or wanted else None


def _has_run(accounting: Accounting, home: Run) -> bool:
    """Whether the installed slurmdbd is the one that was serving this very database."""
    found, setup = accounting.found, accounting.setup
    keys = (each.key for each in home.plan.changes if each.file == DATABASE_CONF)
    moves = any(key.startswith("Storage") and not key.startswith("StoragePass") for key in keys)
    return bool(found and setup and found.version == setup.installed["version"]) and not moves


def _declaring(accounting: Accounting, runs: list[Run]) -> list[Run]:
    return [run for run in accounting.declaring if run in runs and run.cluster.declared.records]


def declare_accounts(run: Run) -> Flow[None]:
    if not run.accounting or run.failed or run.change.restoring:
        return
    replies, name = (yield from _once_a_database(run, Phase.SETTLED, _accounts)), run.cluster.name
    for reply in replies.ok.values() if run in run.accounting.declaring else ():
        run.note(reply.findings)
        if reply.failure:
            run.note([HOST_FAILED.finding(reply.failure, "Remove the cause, and run this again.")])
        if name.lower() in reply.unregistered:
            message = f"The cluster {name} has not registered in {run['slurm_timeout']} s."
            run.note([NOT_REGISTERED.finding(message, "Look at slurmctld's and slurmdbd's logs.")])
        if name.lower() in reply.lost:
            message = f"The controller of {name} went away while the accounts were changed."
            run.note([HOST_FAILED.finding(message, "Look at its log, and run this again to start it.")])
        run.ending = Ending.VERIFIED if reply.changed else run.ending
    run.ending = Ending.ACCOUNTS_FAILED if run.failed else run.ending


def _accounts(accounting: Accounting, waiting: list[Run]) -> DeclareAccounts | None:
    runs, home, found = _declaring(accounting, waiting), accounting.home, accounting.found
    restarted = [
        run.cluster.name.lower() for run in runs if not set(run.taking_part).isdisjoint(run.controllers)
    ]
    newly_served = (home and accounting.host in home.taking_part) or not all(map(is_on_accounting, runs))
    if runs and ((accounting.changes or restarted) if found else newly_served):
        return DeclareAccounts(accounting.access, accounting.wanted(runs), restarted)
    return None
