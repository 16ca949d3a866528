"""What administrators do to a running cluster with scontrol."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from .workload import Job, Workload, job_id

LIVE_PARTITION = "urgent"
REASON = "new fans"


@dataclass(frozen=True)
class Action:
    steps: tuple[str | Job, ...]
    """The arguments of scontrol, and the jobs that are submitted between its calls."""
    edit: tuple[str, str, str] | None = None
    """The kind, name and key of a value that is to go back to that of the files."""

    def __str__(self) -> str:
        last = [step for step in self.steps if isinstance(step, str)][-1]
        return re.sub(r"\$\(cat \S*/(\S+)\.id\)", r"\1", last)


def _close_partition(random: Random) -> Action:
    name = random.choice(("debug", "debug", "debug", "batch", "gpu"))
    state = random.choice(("DOWN", "DOWN", "DRAIN", "INACTIVE"))
    # On an idle node this job starts as soon as the partition opens, however briefly.
    eager = Job("in-closed-partition", "bob", f"-p {name} -t 5 --mem 100")
    update = f"update PartitionName={name} State="
    return Action((f"{update}DOWN", eager, f"{update}{state}"))


def _create_partition(random: Random) -> Action:
    nodes = random.choice(("n4", "n1,n2"))
    jobs = [Job("in-live-partition", "carol", f"-p {LIVE_PARTITION} -t 5 --mem 100")] * random.randint(0, 1)
    return Action((f"create PartitionName={LIVE_PARTITION} Nodes={nodes}", *jobs))


def _close_node(random: Random) -> Action:
    name, state = random.choice(
        (("n4", "DRAIN"), ("n4", "DOWN"), ("n4", "FAIL"), ("n1", "DRAIN"), ("n3", "DRAIN"))
    )
    eager = Job(
        "on-closed-node", "alice", f"-p {'debug' if name == 'n4' else 'batch'} -w {name} -t 5 --mem 100"
    )
    return Action((f"update NodeName={name} State={state} Reason='{REASON}'", eager))


def _ask_for_reboot(random: Random) -> Action:
    how = random.choice(("", "ASAP ", "ASAP nextstate=RESUME "))
    return Action((f"reboot {how}reason=kernel n2",))


def _raise_time_limit(random: Random) -> Action:
    jobs = [Job("needs-raised-limit", "bob", "-p gpu -t 3-0 --mem 100")] * random.randint(0, 1)
    return Action(("update PartitionName=gpu MaxTime=4-0", *jobs), ("partition", "gpu", "MaxTime"))


def _edit_partition(random: Random) -> Action:
    name = random.choice(("batch", "batch", "long"))
    edits = """MaxTime=12:00:00 MaxNodes=1 DefaultTime=00:15:00 PriorityTier=5 AllowGroups=alice Hidden=YES
        MaxMemPerNode=2000 MaxCPUsPerNode=1 Nodes=n1,n2,n3,n4 OverSubscribe=EXCLUSIVE GraceTime=60"""
    edit = random.choice(edits.split())
    return Action((f"update PartitionName={name} {edit}",), ("partition", name, edit.partition("=")[0]))


def _edit_weight(random: Random) -> Action:
    name = random.choice(("n1", "n3", "n4"))
    return Action((f"update NodeName={name} Weight=77",), ("node", name, "Weight"))


def _edit_features(random: Random) -> Action:
    jobs = [Job("needs-live-feature", "alice", "-p batch -C tested -t 5 --mem 100")] * random.randint(0, 1)
    update = "update NodeName=n3 AvailableFeatures=big,tested ActiveFeatures=big,tested"
    return Action((update, *jobs), ("node", "n3", "AvailableFeatures"))


def _handle_job(random: Random) -> Action:
    if random.random() < 0.5:
        return Action((f"suspend {job_id('third')}",))
    job = Job("handled", "carol", "-p batch -t 3:00:00 --mem 100")
    how = random.choice(("hold {}", "update JobId={} Priority=999999", "update JobId={} TimeLimit=3-0"))
    return Action((job, how.format(job_id(job.name))))


_KINDS = {
    _close_partition: 5,
    _create_partition: 1,
    _close_node: 4,
    _ask_for_reboot: 2,
    _raise_time_limit: 2,
    _edit_partition: 3,
    _edit_weight: 1,
    _edit_features: 2,
    _handle_job: 2,
}


def draw_actions(random: Random) -> tuple[Action, ...]:
    """Return up to three actions, each of another kind."""
    kinds = random.choices(list(_KINDS), list(_KINDS.values()), k=random.randint(0, 3))
    return tuple(kind(random) for kind in dict.fromkeys(kinds))


def submitted(workload: Workload, actions: Sequence[Action]) -> list[Job]:
    """Return every job of a case."""
    own = [step for action in actions for step in action.steps if isinstance(step, Job)]
    return [*workload.running, *workload.waiting, *own]
