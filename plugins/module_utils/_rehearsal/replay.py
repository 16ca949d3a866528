"""Submitting the queue's kinds of job again, to a sandbox in which nothing runs and no limit is lenient."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache

from .._host.shell import HostError, attempt
from .._slurm.live import Client
from .requests import Request

STRICT = {
    "AllocNodes": None,
    "EnforcePartLimits": "ALL",
    "FirstJobId": None,
    "MaxJobCount": "1000000",
    "MaxJobId": None,
}
"""With these settings slurmctld accepts just the jobs that could start some day."""

Judge = Callable[[Request], str]
"""Gives Slurm's objection to a request, or nothing."""


def objections(requests: Sequence[Request], client: Client) -> list[str]:
    """One for each request, in order. A closed partition or a drained node is no lasting obstacle."""
    for name, own in client.partition_values().items():
        if own["State"] != "UP" or own["AllocNodes"] != "ALL":
            client.scontrol("update", f"PartitionName={name}", "State=UP", "AllocNodes=ALL")

    @cache
    def judge(request: Request) -> str:
        return _submit(request, client)

    return sift(requests, judge)


def sift(requests: Sequence[Request], judge: Judge) -> list[str]:
    """Judge many requests by asking about few."""
    kinds: dict[object, set[Request]] = {}
    for request in requests:
        kinds.setdefault((request.options, request.memory_option), set()).add(request._replace(job=""))
    found: dict[Request, str] = {}
    with ThreadPoolExecutor(min(max((os.cpu_count() or 1) // 2, 2), 8)) as pool:
        for each in pool.map(lambda kind: dict(_bisect(list(kind), judge)), kinds.values()):
            found.update(each)
    return [found[request._replace(job="")] for request in requests]


def _bisect(kind: list[Request], judge: Judge) -> Iterable[tuple[Request, str]]:
    """If the longest time with the most memory is accepted all are, and if the least is refused all are."""
    most, least = (
        kind[0]._replace(minutes=end(each.minutes for each in kind), memory=end(each.memory for each in kind))
        for end in (max, min)
    )
    if not judge(most) or judge(least):
        return ((request, judge(most) and judge(least)) for request in kind)
    by_time = bool(judge(least._replace(minutes=most.minutes)))
    amounts = sorted({each.minutes if by_time else each.memory for each in kind})
    halves: tuple[list[Request], list[Request]] = ([], [])
    for each in kind:
        halves[(each.minutes if by_time else each.memory) >= amounts[len(amounts) // 2]].append(each)
    return [each for half in halves for each in _bisect(half, judge)]


def _submit(request: Request, client: Client) -> str:
    time = "UNLIMITED" if math.isinf(request.minutes) else int(request.minutes)
    memory = [f"--{request.memory_option}={request.memory}"] if request.memory_option else []
    harmless = ("--chdir=/", f"--output={os.devnull}", "--export=NONE", "--wrap=true")
    done = attempt(["sbatch", *request.options, *memory, f"--time={time}", *harmless], env=client.env)
    if not done.status:
        return ""
    said = done.stderr.strip().rpartition("\n")[2].rpartition("error: ")[2].rpartition("failed: ")[2]
    if "Unable to contact" in said or "timed out" in said or "no answer" in said:
        raise HostError(said)
    return said or "It is refused"
