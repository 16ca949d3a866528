"""Ending a run that has lost its lock or met a fault of our own, and saying what each host was left as."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress

from ...module_utils._deploy.serving import describe_fault
from .._describe.faults import hostlist
from .._run.run import HOST_FAILED, Left, Orders, Replies, Run
from . import applying

_BEFORE_VERIFIED = ("hold", "stop", "switch", "serve", "start", "reload", "verify")
_DAEMONS = ("slurmdbd", "slurmctld", "slurmd", "sackd", "slurmrestd")


def note(run: Run, replies: Replies) -> None:
    for host, reply in replies.items() if run.disturbed else ():
        if "left" in reply:
            run.left[host] = Left(
                reply["left"]["identity"], reply["left"]["running"], reply["left"].get("fetched", {})
            )
        if reply.get("unreachable"):
            run.silent.add(host)
        else:
            run.silent.discard(host)


def lose_lock(run: Run, step: str, replies: Replies) -> Orders:
    """Another run may be at work, so not even a restore is this one's to make."""
    run.note_failures(step, replies)
    done = "has stopped where it was" if run.disturbed else "has switched nothing"
    run.outcome = f"The run has lost its lock, and {done}. The next `install` takes over from there."
    return run.unlock()


def recover(run: Run, step: str, error: Exception) -> Orders | None:
    message = f"The collection has a fault on the control node: {describe_fault(error)}."
    run.findings.append(HOST_FAILED.finding(message, "Report it, and run the playbook again."))
    if step == "unlock":
        return None
    if run.disturbed:
        run.outcome = "The run could not go on. Run `install` to finish."
    with suppress(Exception):
        if run.disturbed and step in _BEFORE_VERIFIED and not run.restoring:
            return applying.restore(run)
        if not run.disturbed and step in ("stage", "hold") and not run.dry:
            return applying.abandon(run)
    return run.unlock()


def require_end(run: Run) -> None:
    if run.awaiting:
        message = f"The playbook has ended while the run was waiting for its step `{run.awaiting}`."
        run.findings.append(HOST_FAILED.finding(message, "Run the playbook again, without skipping tasks."))
        run.outcome = "The run is unfinished."


def lines(run: Run) -> list[str]:
    """For a run that has failed after it began to change things: each host's files and daemons."""
    if not (run.disturbed and run.failed):
        return []
    groups: dict[str, list[str]] = {}
    for host in run.meant:
        groups.setdefault(_left_as(run, host), []).append(host)
    return [f"{hostlist(hosts)} {words}." for words, hosts in groups.items()]


def _left_as(run: Run, host: str) -> str:
    status = run.status[host]
    left = run.left.get(host, Left(status.identity, status.running, status.fetched))
    wanted = run.aim.assignments[host]

    def has(identity: str, fetch: Mapping[str, str]) -> bool:
        return left.identity == identity and fetch.items() <= left.fetched.items()

    restored = run.restoring and has(wanted.meta["identity"], wanted.fetch)
    if has(*run.meant[host]) and not restored:
        files = "the new files"
    elif restored or host not in run.left or left.identity == status.identity:
        files = "the previous files"
    else:
        files = "files that are neither the new nor the previous ones"
    names = [name for name in _DAEMONS if name in (*wanted.services, *status.running, *left.running)]
    daemons = "".join(f", {name} {'running' if name in left.running else 'STOPPED'}" for name in names)
    return f"{'unreachable, last seen' if host in run.silent else 'left'} with {files}{daemons}"
