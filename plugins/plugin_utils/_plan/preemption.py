"""Running jobs that a change would let a waiting job cancel or requeue.

A rehearsal cannot tell: it schedules nothing, and whether Slurm preempts depends on what else is free.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ...module_utils._accounting.records import Settings, Subject
from ...module_utils._config import values
from ...module_utils._config.hostlist import expand
from ...module_utils._config.slurm_conf import SlurmConf
from ...module_utils._findings import Finding, Rule
from ...module_utils._slurm.live import Job, Live, name_jobs
from .stakes import or_ignore

JOB_EXPOSED = Rule(
    "job-could-be-preempted",
    "error",
    "After a change, a waiting job could have a running job cancelled or requeued.",
    "That comes of a new PreemptType, PreemptMode, PriorityTier, partition member, or Preempt of a QOS. "
    "Whether Slurm does it depends on what else is free, so no rehearsal can rule it out. Held jobs, "
    "suspension, and a job that the same waiting jobs could preempt before do not count.",
)
Records = Mapping[Subject, Settings]
_ENDING = {"cancel", "requeue"}


class _Partition(NamedTuple):
    tier: int
    mode: str
    nodes: frozenset[str]


@dataclass(frozen=True)
class Rules:
    """Who may preempt whom."""

    plugin: str
    mode: str
    partitions: Mapping[str, _Partition]
    records: Records

    @classmethod
    def live(cls, live: Live, records: Records | None) -> Rules:
        partitions = {
            name: _partition(own, expand(own.get("Nodes", "").replace("(null)", "")))
            for name, own in live.partitions.items()
        }
        plugin, mode = (live.settings.get(key, "") for key in ("PreemptType", "PreemptMode"))
        return cls(plugin, mode, partitions, records or {})

    @classmethod
    def typed(cls, conf: SlurmConf, records: Records | None) -> Rules:
        partitions = {
            name: _partition({key: pair.value for key, pair in own.in_effect.items()}, own.nodes)
            for name, own in conf.partitions.items()
        }
        return cls(conf.get("PreemptType"), conf.get("PreemptMode"), partitions, records or {})

    def ends(self, job: Job, partition: str, qos: str, priority: int) -> bool:
        """Whether a job that waits with that partition, QOS and priority may end the running one."""
        own, other = self.partitions.get(job.partitions), self.partitions.get(partition)
        if not own or not other:
            return False
        if self.plugin.endswith("partition_prio"):
            stronger, mode = other.tier > own.tier, own.mode
        elif self.plugin.endswith("qos"):
            weak, strong = (self.records.get(Subject("qos", name), {}) for name in (job.qos, qos))
            mode = weak.get("PreemptMode", "")
            within = qos == job.qos and "within" in values.options(f"{mode},{self.mode}")
            stronger = (
                priority > job.priority if within else job.qos in values.items(strong.get("Preempt", ""))
            )
        else:
            return False
        modes = values.options(mode).keys() - {"cluster", "gang", "within"} or values.options(self.mode)
        return stronger and not _ENDING.isdisjoint(modes) and job.touches(other.nodes)


def _partition(own: Mapping[str, str], nodes: Sequence[str]) -> _Partition:
    return _Partition(
        values.integer(own.get("PriorityTier", "1")), own.get("PreemptMode", ""), frozenset(nodes)
    )


def refusals(jobs: Sequence[Job], before: Rules, after: Rules) -> Iterator[Finding]:
    waiting = sorted((job.priority, job.partitions, job.qos) for job in jobs if job.waiting and not job.held)
    kinds = {
        (partition, qos): priority
        for priority, partitions, names in waiting
        for partition in partitions.split(",")
        for qos in names.split(",")
    }
    exposed = [
        job
        for job in jobs
        if job.on_nodes and job.active
        if any(
            after.ends(job, *kind, top) and not before.ends(job, *kind, top) for kind, top in kinds.items()
        )
    ]
    if exposed:
        message = (
            f"Waiting jobs could have running ones cancelled or requeued. At stake: {name_jobs(exposed)}."
        )
        fix = "Wait until those jobs have ended, or hold the waiting ones until then."
        yield JOB_EXPOSED.finding(message, or_ignore(fix, JOB_EXPOSED), jobs=exposed)
