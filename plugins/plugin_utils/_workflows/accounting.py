"""The steps that the clusters of one database take together: consult, serve and declare."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...module_utils._findings import Finding, Rule
from ...module_utils._store.files import MARIADB_CONF
from .._change.effects import Effect
from .._database.connection import WOULD_CONVERT, is_on_accounting
from .._describe.render import ignored_rules
from .._run.database import Books
from .._run.run import HOST_FAILED, Orders, Replies, Run

NOT_REGISTERED = Rule(
    "cluster-not-registered",
    "error",
    "A controller runs, but has not registered with slurmdbd.",
    "Its jobs are not recorded, and other clusters cannot find it. Both logs say why; the usual causes are "
    "a firewall, and another key or SlurmUser.",
)
JOINT = ("consult", "serve", "declare")


def order(books: Books, step: str) -> Mapping[str, Any] | None:
    """The one request for all the runs that wait for a step. None if there is nothing to do."""
    waiting = [run for run in books.runs if run.awaiting == step]
    if step == "consult":
        host = books.database.host
        own = {"network": host.variables["slurm_network"]} if host else {}
    elif step == "serve":
        own = _serve(books, waiting)
    else:
        own = _declare(books, waiting)
    return {**books.request(), **own} if own or step == "consult" else None


def _serve(books: Books, waiting: list[Run]) -> dict[str, Any]:
    home, start = books.home, None
    if home and home in waiting and books.clerk in home.taking_part:
        status = home.status[books.clerk]
        start = {
            "restart": Effect.RESTART_DATABASE in home.plan.effects or not status.settled or not books.found,
            "mariadb": bool(home.aim.bundle.secret(MARIADB_CONF)),
            "may_convert": WOULD_CONVERT.name in ignored_rules(home.cluster) or _has_run(books, home),
        }
    # A cluster that already runs on a database that is away needs nothing of it in order to go on.
    declaring = [
        run
        for run in books.declaring
        if run in waiting
        and not run.restoring
        and run.cluster.declared.records
        and (books.changes if books.found else start or not is_on_accounting(run))
    ]
    wanted = books.wanted(declaring).pack() if declaring else None
    return {"start": start, "wanted": wanted} if start or wanted else {}


def _has_run(books: Books, home: Run) -> bool:
    """Whether the installed slurmdbd is the one that was serving this very database."""
    same = books.found and books.found.version == books.seen["installed"]["version"]
    return bool(same) and not any(" Storage" in each and "Pass" not in each for each in home.plan.changes)


def _declare(books: Books, waiting: list[Run]) -> dict[str, Any]:
    runs = [run for run in books.declaring if run in waiting and run.cluster.declared.records]
    restarted = [run for run in runs if not set(run.taking_part).isdisjoint(run.controllers)]
    served = books.home is not None and books.clerk in books.home.taking_part
    joined = any(not is_on_accounting(run) for run in runs)
    if (
        not runs
        or not (books.found or served or joined)
        or not (books.changes or restarted or not books.found)
    ):
        return {}
    return {
        "wanted": books.wanted(runs).pack(),
        "registering": [run.cluster.name.lower() for run in restarted],
    }


def after_declare(run: Run, replies: Replies) -> Orders:
    assert run.books
    run.note_failures("declare", replies)
    for reply in (each for each in replies.values() if "error" not in each and run in run.books.declaring):
        run.findings += [Finding(**each) for each in reply["findings"]]
        if reply["failure"]:
            run.findings.append(
                HOST_FAILED.finding(reply["failure"], "Remove the cause, and run this again.")
            )
        if run.cluster.name.lower() in reply["unregistered"]:
            message = f"The cluster {run.cluster.name} has not registered in {run['slurm_timeout']} s."
            run.findings.append(NOT_REGISTERED.finding(message, "Look at slurmctld's and slurmdbd's logs."))
        if run.cluster.name.lower() in reply["lost"]:
            message = f"The controller of {run.cluster.name} went away while the accounts were changed."
            run.findings.append(
                HOST_FAILED.finding(message, "Look at its log, and run this again to start it.")
            )
        run.outcome = run.outcome or ("Done and verified." if reply["changed"] else "")
    if run.failed:
        run.outcome = "The files are in place and were verified, but declaring the accounts has failed."
    return run.unlock()
