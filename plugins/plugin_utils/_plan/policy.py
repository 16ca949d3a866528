"""Whether accounts, QOS and their limits let a waiting job start, and a running one go on.

A rehearsal cannot tell: its sandbox has no database, and the run may be about to change the database too.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from ...module_utils._accounting import fields
from ...module_utils._accounting.records import ROOT, Settings, Subject
from ...module_utils._accounting.usage import WALL, Usage, name_of
from ...module_utils._config import values
from ...module_utils._config.hostlist import expand
from ...module_utils._config.meaning import duration
from ...module_utils._config.slurm_conf import SlurmConf
from ...module_utils._slurm.live import Job
from .stakes import minutes

_KEYS = ("AllocNodes", "AllowAccounts", "AllowQos", "DenyAccounts", "DenyQos", "QOS")
_AT_ONCE = (
    "MaxTRESPerJob",
    "MaxTRESPerUser",
    "MaxTRESPerAccount",
    "GrpTRES",
    "MaxTRESPerNode",
    "MinTRESPerJob",
)
_BOOKED = ("MaxTRESRunMinsPerUser", "MaxTRESRunMinsPerAccount", "GrpTRESRunMins")
_COUNTS = ("MaxJobs", "MaxJobsPerUser", "MaxJobsPerAccount", "GrpJobs")
_SPENT = ("MaxTRESMinsPerJob", "GrpTRESMins", "GrpWall")
"""Slurm ends a running job that reaches one of these, unless it enforces them with `safe`."""
_DEEPEST_ACCOUNT = 100


@dataclass(frozen=True)
class Policy:
    cluster: str
    partitions: Mapping[str, Mapping[str, str]]
    accounted: bool
    enforced: frozenset[str]
    records: Mapping[Subject, Settings] | None
    """The database's, if they are known."""
    inherits: bool
    """Whether a partition's accounts include those below them, as from Slurm 23.02."""
    usage: Usage | None = None
    """What each QOS and association has spent. Where that is unknown, any budget counts as used up."""

    @classmethod
    def of(
        cls,
        conf: SlurmConf,
        records: Mapping[Subject, Settings] | None,
        inherits: bool,
        live: Mapping[str, Mapping[str, str]] | None = None,
    ) -> Policy:
        """`live` are the partitions as a controller reports them, which then win over the files."""
        typed = live or {name: each.values for name, each in conf.partitions.items()}
        partitions = {name: dict(_restrictions(own)) for name, own in typed.items()}
        for name, each in () if live else conf.partitions.items():
            if hosts := each.record.get("AllocNodes"):  # Only on a DEFAULT line is ALL no host's name.
                partitions[name]["AllocNodes"] = hosts
        words = set(conf.options("AccountingStorageEnforce"))
        enforced = {"limits"} if words & {"limits", "safe", "all", "2"} else set()
        enforced |= {"qos"} if words & {"qos", "all"} else set()
        enforced |= {"safe"} if words & {"safe", "all"} else set()
        accounted = conf.get("AccountingStorageType").endswith("slurmdbd")
        name = conf.get("ClusterName").lower()
        return cls(name, partitions, accounted, frozenset(enforced), records if accounted else None, inherits)

    def obstacle(self, job: Job, open_ended: bool) -> str:
        """Why the job could start in none of its partitions, or nothing."""
        ways = [
            next(self._obstacles(job, partition, qos, open_ended), "")
            for partition in job.partitions.split(",")
            if partition in self.partitions
            for qos in job.qos.split(",")
        ]
        return ways[0] if ways and all(ways) else ""

    def _obstacles(self, job: Job, partition: str, qos: str, open_ended: bool) -> Iterator[str]:
        own = self.partitions[partition]
        if "AllocNodes" in own and job.submitted_on not in expand(own["AllocNodes"]):
            yield f"{partition} would take no jobs from {job.submitted_on}"
        if not self.accounted:
            return
        chain = self._associations(job, partition)
        if qos and _bars(own, "Qos", [qos]):
            yield f"{partition} would not allow the QOS {qos}"
        accounts = [each.name for each in chain if self.inherits] or [job.account]
        if job.account and (chain or not self.inherits) and _bars(own, "Accounts", accounts):
            yield f"{partition} would not allow the account {job.account}"
        if self.records is None or not qos:
            return
        if Subject("qos", qos) not in self.records:
            yield f"there would be no QOS {qos}"
        elif "qos" in self.enforced and chain and qos not in self._qos_of(chain):
            yield f"the account {job.account} would not give its user the QOS {qos}"
        elif "limits" in self.enforced:
            yield from self._limits(job, partition, qos, open_ended)

    def cut_short(self, job: Job) -> str:
        """The limit at which Slurm would end a running job before its time, or nothing."""
        if self.enforced & {"limits", "safe"} != {"limits"} or job.partitions not in self.partitions:
            return ""
        holders = self._holders(job, job.partitions, job.qos)
        return next(self._exceeded(_SPENT, holders, _asked(job), minutes(job.time_limit)), "")

    def _holders(self, job: Job, partition: str, qos: str) -> list[Subject]:
        """Those whose limits hold for the job, the strongest first."""
        holders = [
            Subject("qos", name) for name in (self.partitions[partition].get("QOS", "").lower(), qos) if name
        ]
        if "OverPartQOS" in (self.records or {}).get(Subject("qos", qos), {}).get("Flags", ""):
            holders.reverse()
        return [*holders, *self._associations(job, partition)]

    def _associations(self, job: Job, partition: str) -> list[Subject]:
        """The user's own, and each account's from there up."""
        records, shared = self.records or {}, Subject("association", job.account.lower(), self.cluster)
        own = (
            shared._replace(user=user, partition=each)
            for each in (partition.lower(), "")
            for user in (job.user, job.user.lower())
        )
        chain = [each for each in own if each in records][:1]
        while chain and shared in records and len(chain) < _DEEPEST_ACCOUNT:
            chain.append(shared)
            if shared.name == ROOT:
                break
            shared = shared._replace(name=records[shared].get("Parent") or ROOT)
        return chain

    def _qos_of(self, chain: list[Subject]) -> set[str]:
        names: set[str] = set()
        for subject in reversed(chain):
            entries = values.items((self.records or {})[subject].get("QOS", ""))
            if any(each[0] not in "+-" for each in entries):
                names.clear()
            names.update(each.lstrip("+") for each in entries if each[0] != "-")
            names.difference_update(each[1:] for each in entries if each[0] == "-")
        return names

    def _limits(self, job: Job, partition: str, qos: str, open_ended: bool) -> Iterator[str]:
        records, holders = self.records or {}, self._holders(job, partition, qos)
        time = 1 if open_ended else minutes(job.time_min or job.time_limit)
        walls = [(each, wall) for each in holders if (wall := records.get(each, {}).get("MaxWall"))]
        if walls and not open_ended and time > minutes(walls[0][1]):
            yield f"the {walls[0][0]} would allow a time limit of {duration(minutes(walls[0][1]) * 60)}"
        yield from self._exceeded((*_AT_ONCE, *_COUNTS, *_BOOKED, *_SPENT), holders, _asked(job), time)

    def _exceeded(
        self, keys: Iterable[str], holders: list[Subject], asked: Mapping[str, int], time: float
    ) -> Iterator[str]:
        """The first holder that sets a limit decides it, but every account's group limits hold."""
        for key in keys:
            decided: set[str] = set()
            for holder in holders:
                text = (self.records or {}).get(holder, {}).get(key, "")
                limits = _limits_in(key, text)
                for kind in sorted(limits.keys() - decided):
                    amount = self._amount(key, kind, holder, asked, time)
                    if amount < limits[kind] if key == "MinTRESPerJob" else amount > limits[kind]:
                        limit = f"{kind}={limits[kind]:.0f}" if "TRES" in key else text
                        yield f"the {holder} would have {key} {limit}"
                if not key.startswith("Grp") or holder.kind == "qos":
                    decided.update(limits)

    def _amount(self, key: str, kind: str, holder: Subject, asked: Mapping[str, int], time: float) -> float:
        amount = asked.get(kind, 0) if "TRES" in key else 1
        if key == "MaxTRESPerNode":
            return amount / max(asked.get("node", 1), 1)
        if not amount or key not in (*_BOOKED, *_SPENT):
            return amount
        if key not in ("GrpTRESMins", "GrpWall"):
            return amount * time
        spent = math.inf if self.usage is None else self.usage.get(name_of(holder), {}).get(kind, 0)
        return spent + amount * time


def _asked(job: Job) -> dict[str, int]:
    return {
        kind: int(count) for kind, count in fields.tres(fields.shown(fields.QOS["GrpTRES"], job.tres)).items()
    }


def _limits_in(key: str, text: str) -> dict[str, float]:
    if "TRES" in key or not text:
        return {kind: int(count) for kind, count in fields.tres(text).items()}
    return {WALL: minutes(text)} if key == "GrpWall" else {"jobs": int(text)}


def cut_short(jobs: Iterable[Job], before: Policy, after: Policy) -> dict[Job, str]:
    found = {}
    for job in (job for job in jobs if job.on_nodes and job.active) if before != after else ():
        if (limit := after.cut_short(job)) and not _as_before(before).cut_short(job):
            found[job] = f"be ended before the time limit: {limit}"
    return found


def _as_before(policy: Policy) -> Policy:
    """An unknown usage must not make a job look lost already."""
    return replace(policy, usage=policy.usage or {})


def stranded(
    jobs: Iterable[Job], before: Policy, after: Policy, open_ended: Collection[str]
) -> dict[Job, str]:
    """`open_ended` are the jobs without a time limit of their own, which get whatever is allowed."""
    found: dict[Job, str] = {}
    kinds: dict[object, str] = {}
    for job in (job for job in jobs if job.waiting) if before != after else ():
        free = job.id in open_ended
        kind = (job._replace(id="", held=False), free)
        if kind not in kinds:
            obstacle = after.obstacle(job, free)
            kinds[kind] = "" if obstacle and _as_before(before).obstacle(job, free) else obstacle
        if kinds[kind]:
            found[job] = f"never start: {kinds[kind]}"
    return found


def _restrictions(own: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    for key in _KEYS:
        value = own.get(key) or own.get(key.replace("QOS", "QoS"), "")
        if value.upper() not in ("", "ALL", "N/A", "(NULL)"):
            yield key, value


def _bars(partition: Mapping[str, str], kind: str, names: Collection[str]) -> bool:
    def lists(key: str) -> bool:
        return not {name.lower() for name in names}.isdisjoint(values.items(partition[key].lower()))

    if f"Allow{kind}" in partition:
        return not lists(f"Allow{kind}")
    return f"Deny{kind}" in partition and lists(f"Deny{kind}")
