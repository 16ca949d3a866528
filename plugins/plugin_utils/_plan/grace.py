"""Running jobs that count on OverTimeLimit or ResvOverRun.

slurmctld enforces these every 30 s, which is later than a rehearsal or a verification looks.
"""

from __future__ import annotations

import math
from collections.abc import Iterator

from ...module_utils._config.slurm_conf import SlurmConf
from ...module_utils._config.values import NO_LIMIT, leading_integer
from ...module_utils._slurm.live import Job, Live
from .stakes import minutes


def withdrawn(live: Live, new: SlurmConf) -> Iterator[tuple[Job, str]]:
    """A job that is still within its time limit has no claim to more."""
    had, has = (_grace("", each, "ResvOverRun") for each in (live, new))
    for job in (job for job in live.jobs if job.on_nodes and job.active):
        used = minutes(job.time_used)
        left = minutes(job.time_limit) - (used if used < math.inf else 0)
        own, reserved = new.partitions.get(job.partitions), live.reservations.get(job.reservation)
        was = _grace(live.partitions.get(job.partitions, {}).get("OverTimeLimit", ""), live, "OverTimeLimit")
        will = _grace(own.get("OverTimeLimit") if own else "", new, "OverTimeLimit")
        if left < 0 and will < was:
            yield job, "be ended early: the time limit has passed, and OverTimeLimit would be shorter"
        elif reserved and not reserved.has("FLEX") and has < had and reserved.left / 60 + has < left:
            yield job, "be ended before the time limit: ResvOverRun would be shorter"


def _grace(own: str, cluster: Live | SlurmConf, key: str) -> float:
    """In minutes. A partition's own value wins over the cluster's."""
    general = cluster.settings.get(key, "") if isinstance(cluster, Live) else cluster.get(key)
    text = general if own in ("", "NONE") else own
    return math.inf if text.lower() in (*NO_LIMIT, "-1", "65535") else leading_integer(text)
