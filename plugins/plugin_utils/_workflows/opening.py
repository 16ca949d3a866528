"""The start of a run: take the lock, measure the hosts and read what is deployed."""

from __future__ import annotations

import getpass
import os
import secrets
import socket
from contextlib import suppress
from pathlib import Path

from ...module_utils._findings import Rule
from ...module_utils._store.files import JWT_KEY
from .._database import membership
from .._describe.faults import hostlist
from .._plan import planning
from .._run import surveying
from .._run.deployed import Deployed
from .._run.run import Orders, Replies, Run, Status, same

LOCKED = Rule(
    "cluster-locked",
    "error",
    "Another run is changing the cluster.",
    "A run holds a lock on the controllers. That of a killed run is taken over at once from the same machine "
    "and account, and from elsewhere after slurm_lock_timeout or with slurm_break_lock. This rule cannot be "
    "ignored.",
)
NO_CONTROLLER = Rule(
    "controller-unreachable",
    "error",
    "No controller can be reached.",
    "A controller holds the lock and the record of what is deployed, so every run reads one, even with "
    "--limit. This rule cannot be ignored.",
)


def begin(run: Run, playbook_pid: int) -> Orders:
    machine, processes = _this_machine()
    owner = {
        "run": run.id,
        "who": f"{getpass.getuser()} on {socket.gethostname()}",
        "machine": machine,
        "process": processes.get(playbook_pid, ""),
        "lease": run["slurm_lock_timeout"],
    }
    request = {"owner": owner, "living": list(processes.values()), "overrule": run["slurm_break_lock"]}
    return Orders("lock", same(request, run.controllers))


def _this_machine() -> tuple[str, dict[int, str]]:
    """A name for this boot, PID namespace and account, and its living processes. Nothing without /proc."""
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        machine = f"{boot} {os.readlink('/proc/self/ns/pid')} {os.getuid()}"
    except OSError:
        return "", {}
    processes = {}
    for place in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            fields = (place / "stat").read_bytes().rpartition(b")")[2].split()
            if fields[0] != b"Z":
                processes[int(place.name)] = f"{place.name}@{int(fields[19])}"
    return machine, processes


def after_lock(run: Run, replies: Replies) -> Orders:
    run.unreachable = {host: reply["error"] for host, reply in replies.items() if reply.get("unreachable")}
    answered = {host: reply for host, reply in replies.items() if host not in run.unreachable}
    run.locked = [host for host, reply in answered.items() if "error" not in reply]
    run.note_failures("lock", answered)
    if rival := next((reply["rival"] for reply in answered.values() if reply.get("rival")), None):
        message = f"The run {rival['run']} of {rival['who']} is changing this cluster."
        fix = (
            f"Wait for it. If it is dead, its lock expires in {rival['left']} s, "
            f"or take over now with -e slurm_break_lock={rival['run']}."
        )
        run.findings.append(LOCKED.finding(message, fix, severity="warning" if run.dry else None))
    if not answered:
        message = f"No controller can be reached: {next(iter(run.unreachable.values()))}"
        fix = "Check that `ansible -m ping` reaches one."
        run.findings.append(NO_CONTROLLER.finding(message, fix, host=hostlist(run.unreachable)))
    if run.failed:
        return run.finish()
    wanted = [host for host in run.cluster.hosts if host in run.limit and host not in run.unreachable]
    return Orders("survey", surveying.requests(run.cluster, wanted))


def note_survey(run: Run, step: str, replies: Replies) -> None:
    for host, reply in replies.items():
        if reply.get("unreachable"):
            run.unreachable[host] = reply["error"]
            run.status.pop(host, None)
        elif "error" not in reply:
            run.cluster.hosts[host].facts = reply["facts"]
            run.cluster.hosts[host].survey = reply["survey"]
            run.status[host] = Status(**reply["status"])
    run.note_failures(step, {host: reply for host, reply in replies.items() if host not in run.unreachable})


def after_survey(run: Run, replies: Replies) -> Orders:
    note_survey(run, "survey", replies)
    if run.failed:
        return run.finish()
    undo = run.mode == "rollback"
    request = {
        "generation": run["slurm_rollback_to"] if undo else None,
        "undo": undo,
        "names": surveying.file_names(run.cluster),
        "state_folder": surveying.typed_path(run.cluster, "StateSaveLocation"),
    }
    return Orders("read", same(request, run.locked))


def after_read(run: Run, replies: Replies) -> Orders:
    if run.note_failures("read", replies):
        return run.finish()
    # A controller that was away has missed changes, and a new one has seen none.
    run.source = max(
        replies, key=lambda host: (replies[host]["serial"], "slurm.conf" in replies[host]["config"])
    )
    run.deployed = Deployed.of(replies[run.source])
    run.acting = next((host for host, reply in replies.items() if reply["running"]), "")
    others = (reply for host, reply in replies.items() if host != run.source and reply["running"])
    run.deployed.elsewhere = [reply["config"] for reply in others if "slurm.conf" in reply["config"]]
    run.saved = {host: reply["saved"] for host, reply in replies.items() if "saved" in reply}
    if not run.deployed.live and run.acting:
        run.deployed.live = Deployed.of(replies[run.acting]).live
    return Orders("consult", {})


def after_consult(run: Run, replies: Replies) -> Orders:
    kept = run.books.jwt_key if run.books else run.deployed.secret(JWT_KEY)
    run.cluster.jwt_key = kept or secrets.token_bytes(32)
    run.cluster.stays_federated = membership.stays(run)
    return planning.plan(run)


def after_prepare(run: Run, replies: Replies) -> Orders:
    note_survey(run, "prepare", replies)
    run.prepared = list(replies)
    if run.failed:
        return run.finish()
    return planning.plan(run)
