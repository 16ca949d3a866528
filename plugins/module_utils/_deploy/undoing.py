"""Returning to service what a bad script has hit, once the script is gone."""

from __future__ import annotations

import re
import time

from .._slurm.live import Client

_BY_A_SCRIPT = re.compile(
    r"(Prolog|Epilog|Prolog/Epilog) (error|failure)|batch job complete failure|slurmwright health"
)
_LAUNCH_FAILED = re.compile(r"launch.failed.requeued.held", re.IGNORECASE)


def undo_harm(client: Client, since: float) -> list[str]:
    """Resume the nodes that were drained, and release the jobs that were held, from that time on.

    Returns their names.
    """
    moment = time.strftime("%Y-%m-%dT%H:%M:%S", time.localtime(since))
    nodes = [
        node
        for node in client.nodes()
        if "DRAIN" in node.flags and _BY_A_SCRIPT.match(node.reason) and node.reason_time >= moment
    ]
    client.resume(nodes)
    undone = [node.name for node in nodes]
    # A job that is requeued counts as submitted anew.
    for job in client.queue(("JobID", "Reason", "SubmitTime")):
        if _LAUNCH_FAILED.match(job["Reason"]) and job["SubmitTime"] >= moment:
            client.answers("release", job["JobID"])
            undone.append(f"job {job['JobID']}")
    return undone
