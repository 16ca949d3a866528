"""Takes each cluster from one step to the next.

The playbooks list the steps in a fixed order. After each, `advance` reads the hosts' replies and posts the
orders for the step that follows for that cluster, and the playbook passes over steps without orders.
"""

from __future__ import annotations

import secrets
from collections.abc import Callable, Collection, Sequence
from typing import Any

from .._describe.cluster import Cluster
from .._describe.faults import hostlist
from .._plan import planning, preparation
from .._run.database import Books, open_books
from .._run.run import Mode, Orders, Replies, Run
from . import accounting, aftermath, applying, opening
from .mailbox import Mailbox

_AFTER: dict[str, Callable[[Run, Replies], Orders | None]] = {
    "lock": opening.after_lock,
    "survey": opening.after_survey,
    "read": opening.after_read,
    "consult": opening.after_consult,
    "examine": planning.after_examine,
    "foresee": planning.after_foresee,
    "build": preparation.after_build,
    "prepare": opening.after_prepare,
    "stage": applying.after_stage,
    "hold": applying.after_hold,
    "stop": applying.after_stop,
    "switch": applying.after_switch,
    "serve": applying.after_serve,
    "start": applying.after_start,
    "reload": applying.after_reload,
    "verify": applying.after_verify,
    "release": applying.after_release,
    "settle": applying.after_settle,
    "declare": accounting.after_declare,
    "unlock": lambda run, replies: None,
}
_BEFORE_SWITCH = ("read", "consult", "examine", "foresee", "build", "prepare", "stage", "hold")
_CLOSING = (None, "release", "settle", "declare", "unlock")


def begin(
    mailbox: Mailbox, clusters: Sequence[Cluster], limit: Collection[str], mode: Mode, dry: bool, pid: int
) -> list[Run]:
    """`pid` is ansible-playbook's, by which a later run can tell that this one is dead."""
    run_id = f"run-{secrets.token_hex(4)}"
    runs = open_books(
        [
            Run(cluster, mode, dry, run_id, frozenset(host for host in cluster.hosts if host in limit))
            for cluster in clusters
        ]
    )
    for run in runs:
        _post(mailbox, run, opening.begin(run, pid))
    return runs


def advance(mailbox: Mailbox, runs: Sequence[Run], step: str) -> None:
    replies = mailbox.collect(step)
    waiting = [run for run in runs if run.awaiting == step]
    if step in accounting.JOINT:
        for books in (each for each in _books_of(waiting) if each.ordered == step):
            _after_joint(mailbox, books, step, {books.clerk: replies[books.clerk]})
    else:
        _follow(mailbox, step, [(run, _next(run, step, _own(run, replies))) for run in waiting])
    for books in _books_of(runs):
        _post_joint(mailbox, books)


def _next(run: Run, step: str, replies: Replies) -> Orders | None:
    """Whatever goes wrong in deciding, the run still puts back what it has changed, and unlocks."""
    try:
        aftermath.note(run, replies)
        if any(reply.get("lock_lost") for reply in replies.values()):
            return aftermath.lose_lock(run, step, replies)
        return _AFTER[step](run, replies)
    except Exception as error:
        return aftermath.recover(run, step, error)


def _own(run: Run, replies: Replies) -> Replies:
    return {host: reply for host, reply in replies.items() if host in run.cluster.hosts}


def _books_of(runs: Sequence[Run]) -> list[Books]:
    return list(dict.fromkeys(run.books for run in runs if run.books))


def _follow(mailbox: Mailbox, step: str, decided: list[tuple[Run, Orders | None]]) -> None:
    """Clusters that share a database of ours switch only if all of them are fit to."""
    for run, orders in decided:
        run.awaiting = orders.step if orders else None
    for run, orders in decided:
        together = run.books.runs if run.books and run.books.database.host else ()
        unfit = [each.cluster.name for each in together if each.failed and each.awaiting in _CLOSING]
        if unfit and step in _BEFORE_SWITCH and run.awaiting not in _CLOSING and not run.restoring:
            run.halted = f"{hostlist(unfit)} shares its database, and has an error"
            _post(mailbox, run, applying.abandon(run) if step in ("stage", "hold") else run.finish())
        else:
            _post(mailbox, run, orders)


def _post(mailbox: Mailbox, run: Run, orders: Orders | None) -> None:
    while orders and not orders.requests and not (run.books and orders.step in accounting.JOINT):
        orders = _next(run, orders.step, {})
    run.awaiting = orders.step if orders else None
    if orders and orders.requests:
        mailbox.post(orders.step, orders.requests, _common(run))


def _common(run: Run) -> dict[str, Any]:
    common = {"run": run.id, "dry": run.dry, "timeout": run["slurm_timeout"]}
    if run.locked and not run.dry:
        common["locked"] = run.locked
    if run.disturbed:
        common.update(disturbed=True, awaited_hosts=[host for host in run.locked if host not in run.silent])
    return {**common, "installation": run.cluster.installation()}


def _post_joint(mailbox: Mailbox, books: Books) -> None:
    """One order serves all the clusters of a database. Accounts wait until none has more to do."""
    for step in accounting.JOINT:
        waiting = [run for run in books.runs if run.awaiting == step]
        busy = step == "declare" and any(run.awaiting not in (None, step, "unlock") for run in books.runs)
        if not waiting or busy or books.ordered:
            continue
        if request := accounting.order(books, step):
            books.ordered = step
            mailbox.post(step, {books.clerk: request}, _common(waiting[0]))
        else:
            _after_joint(mailbox, books, step, {})


def _after_joint(mailbox: Mailbox, books: Books, step: str, replies: Replies) -> None:
    books.ordered = ""
    if step == "consult":
        books.note(replies[books.clerk])
    waiting = [run for run in books.runs if run.awaiting == step]
    _follow(mailbox, step, [(run, _next(run, step, replies)) for run in waiting])
