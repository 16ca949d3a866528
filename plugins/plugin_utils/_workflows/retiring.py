"""What `install` does about hosts that leave the cluster, properly or not."""

from __future__ import annotations

from collections.abc import Mapping

from ...module_utils._findings import Rule
from ...module_utils._steps.retiring import LookAtRetired, Retire, Retired
from .._describe.auth import key_variable
from .._describe.cluster import LOGIN, RETIRED
from .._describe.faults import Faults, hostlist
from .._engine.flow import Flow
from .._run.run import Ending, Run
from .asking import in_turn, stop_if_failed

LEFT_WITH_KEY = Rule(
    "host-left-with-key",
    "warning",
    "A host is no longer in the cluster, but may still have its key.",
    "With the key, root on that host can act as any user and as Slurm itself. `install` takes it from a host "
    "in the group slurm_retired. Where that cannot be done, replace the key.",
)
STILL_SERVES = Rule(
    "retired-host-serves",
    "error",
    "A host in slurm_retired is a controller, has the database, or is a member under another name.",
    "Its slurmctld or slurmdbd would run on beside the one that succeeds it, and what that has saved would "
    "not move. This rule cannot be ignored.",
)


def find_leaving(run: Run) -> Flow[None]:
    if run.mode not in ("install", "preflight") or not run.limit >= run.cluster.hosts.keys():
        return
    if run.rotating_to:
        return
    faults, current = Faults(), run.deployed.current
    new_key = f"replace the key with a new {key_variable(run.cluster.auth)}_id"
    if departed := run.target.bundle.departed:
        message = "Has left the inventory without being retired, so it still has the key and its daemons."
        faults.report(LEFT_WITH_KEY, message, f"Put it in {RETIRED} for one run, or {new_key}.", *departed)
    for daemon in ("slurmctld", "slurmdbd"):
        if current and (hosts := current.bundle.services.get(daemon, frozenset()) & {*run.cluster.retired}):
            fix = f"Move it to {LOGIN} for one run, which ends {daemon} there, and retire it then."
            faults.report(STILL_SERVES, f"{daemon} is deployed there.", fix, *hosts)
    run.note(faults.findings())
    stop_if_failed(run)

    step = LookAtRetired(run.cluster.name)
    replies = yield from in_turn(run, dict.fromkeys(run.cluster.retired, step), lambda failure: True)
    faults = Faults()
    for host, failure in replies.failed.items():
        message = f"Cannot be asked whether it still has the key: {failure.cause.rstrip('.')}."
        faults.report(LEFT_WITH_KEY, message, f"If it has and is gone for good, {new_key}.", host)
    members = {
        each.hostname.partition(".")[0]: host
        for host, each in run.target.bundle.measured.items()
        if each.hostname
    }
    for host, reply in replies.ok.items():
        if reply.due or reply.obstacle:  # A node may have jobs until the change has drained it.
            run.plan.retiring.append(host)
            if member := members.get(reply.hostname.partition(".")[0]):
                message = f"It has the host name of {member}, which stays, and may be the same machine."
                faults.report(STILL_SERVES, message, f"Take it out of {RETIRED}.", host)
    run.note(faults.findings())
    stop_if_failed(run)
    _note_keys(run, {host: each for host, each in replies.ok.items() if host not in run.plan.retiring})


def retire(run: Run) -> Flow[None]:
    """Only once the cluster is verified without them."""
    declaring = run.ending in (Ending.ACCOUNTS_FAILED, Ending.RESERVATIONS_FAILED)
    if (run.failed and not declaring) or not run.plan.retiring:
        return
    sessions = _interactive(run)
    kept = {host: Retired(obstacle=f"job {job} is run from there") for host, job in sessions.items()}
    steps = {host: Retire(run.cluster.name) for host in run.plan.retiring if host not in kept}
    replies = yield from in_turn(run, steps)
    run.plan.retired = hostlist([host for host, reply in replies.ok.items() if reply.due])
    _note_keys(run, {**kept, **replies.ok})


def _interactive(run: Run) -> dict[str, str]:
    """By retiring host, a job whose srun or salloc needs its munge."""
    live, current = run.change.before or run.deployed.live, run.deployed.current
    jobs = {job.submitted_on: job.id for job in (live.jobs if live else ()) if not job.batch}
    measured = current.bundle.measured if current else {}
    names = {
        host: (measured[host].hostname if host in measured else None) or host for host in run.plan.retiring
    }
    return {host: job for host, name in names.items() if (job := jobs.get(name.partition(".")[0]))}


def _note_keys(run: Run, replies: Mapping[str, Retired]) -> None:
    faults = Faults()
    for host, reply in replies.items():
        if reply.obstacle:
            message = f"Keeps its key and its daemons for now, as {reply.obstacle}."
            faults.report(LEFT_WITH_KEY, message, "Run `install` again once that has ended.", host)
        if reply.shared_key:
            message = f"{reply.shared_key} stays, as it lies on a network file system."
            faults.report(LEFT_WITH_KEY, message, "See that the host can no longer mount it.", host)
        if reply.cluster and reply.cluster.lower() not in map(str.lower, run.cluster.inventory):
            message = f"Is left as it is, since its slurm.conf is that of the cluster {reply.cluster}."
            faults.report(LEFT_WITH_KEY, message, f"Take it out of {RETIRED}.", host)
    run.note(faults.findings())
