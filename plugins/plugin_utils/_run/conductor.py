"""Takes each cluster from one step to the next.

The playbooks list the steps in a fixed order. After each, `advance` reads the hosts' replies and posts the
orders for the step that follows for that cluster, and the playbook passes over steps without orders.
"""

from __future__ import annotations

import secrets
from collections.abc import Callable, Collection, Sequence

from .._describe.cluster import Cluster
from . import applying, opening, planning, preparation
from .mailbox import Mailbox
from .state import Mode, Orders, Replies, Run

_AFTER: dict[str, Callable[[Run, Replies], Orders | None]] = {
    "lock": opening.after_lock,
    "survey": opening.after_survey,
    "read": opening.after_read,
    "examine": planning.after_examine,
    "foresee": planning.after_foresee,
    "build": preparation.after_build,
    "prepare": opening.after_prepare,
    "stage": applying.after_stage,
    "hold": applying.after_hold,
    "stop": applying.after_stop,
    "switch": applying.after_switch,
    "start": applying.after_start,
    "reload": applying.after_reload,
    "verify": applying.after_verify,
    "release": applying.after_release,
    "settle": applying.after_settle,
    "unlock": lambda run, replies: None,
}


def begin(
    mailbox: Mailbox, clusters: Sequence[Cluster], limit: Collection[str], mode: Mode, dry: bool, pid: int
) -> list[Run]:
    """`pid` is ansible-playbook's, by which a later run can tell that this one is dead."""
    run_id = f"run-{secrets.token_hex(4)}"
    runs = [
        Run(cluster, mode, dry, run_id, frozenset(host for host in cluster.hosts if host in limit))
        for cluster in clusters
    ]
    for run in runs:
        _post(mailbox, run, opening.begin(run, pid))
    return runs


def advance(mailbox: Mailbox, runs: Sequence[Run], step: str) -> None:
    replies = mailbox.collect(step)
    for run in [run for run in runs if run.awaiting == step]:
        own = {host: reply for host, reply in replies.items() if host in run.cluster.hosts}
        _post(mailbox, run, _AFTER[step](run, own))


def _post(mailbox: Mailbox, run: Run, orders: Orders | None) -> None:
    while orders and not orders.requests:
        orders = _AFTER[orders.step](run, {})
    run.awaiting = orders.step if orders else None
    if orders:
        common = {"run": run.id, "dry": run.dry, "timeout": run["slurm_timeout"]}
        mailbox.post(orders.step, orders.requests, {**common, "installation": run.cluster.installation()})
