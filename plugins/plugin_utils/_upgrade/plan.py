"""The upgrade of the clusters that share a database: where each host stands, and in which order they go."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import Any

from ...module_utils._config.writer import RenderError
from ...module_utils._findings import Finding
from ...module_utils._steps.upgrade_exchange import Parts
from ...module_utils._steps.upgrade_trials import Standing
from ...module_utils._upgrade.replacing import Goal
from .._describe.cluster import Cluster
from .._describe.faults import Faults
from .._plan import canaries
from .._run.accounting import Accounting
from .._run.run import Run
from .._run.surveying import packages_of

_VERSION = re.compile(r"(\d\d)\.(\d\d?)(\.\d+)?")
_GROWTH = 4


class Outcome(Enum):
    UNTOUCHED = "Nothing was changed."
    REHEARSED = "The rehearsal has passed. Nothing was changed."
    NOTHING_TO_DO = "Nothing to do."
    PREPARED = "No daemon was stopped, and no package replaced."
    DONE = "Done and verified."
    WENT_BACK = "The old Slurm is back in place and verified."
    STOPPED = "The upgrade has stopped there. Remove the cause, and run `upgrade` again to go on."


def goal_of(cluster: Cluster) -> Goal | None:
    given = cluster.variables["slurm_upgrade_to"]
    if given is None:
        return None
    text = f"{given:.2f}" if isinstance(given, float) else str(given).strip()
    if not (match := _VERSION.fullmatch(text)):
        fix = 'Write a release such as "26.05", or a version such as "26.05.3".'
        raise RenderError("slurm_upgrade_to", f"{text!r} is no version of Slurm.", fix)
    return Goal(f"{match[1]}.{match[2]:0>2}{match[3] or ''}", cluster.prefix)


def check_goals(clusters: Sequence[Cluster]) -> list[Finding]:
    faults = Faults()
    with faults.caught():
        if clusters and not any(list(map(goal_of, clusters))):
            raise RenderError(
                "slurm_upgrade_to", "It is not set.", 'Name the release to go to, such as "26.05".'
            )
    return faults.findings()


@dataclass(eq=False)
class Part:
    """One cluster's."""

    run: Run
    goal: Goal
    standing: dict[str, Standing] = field(default_factory=dict)
    """As the run has found it, for the hosts that have Slurm."""
    lines: list[str] = field(default_factory=list)
    """The plan, and what the rehearsal has shown."""
    results: list[str] = field(default_factory=list)
    backup: str = ""
    upgraded: list[str] = field(default_factory=list)
    left: Mapping[str, Standing | None] = field(default_factory=dict)
    """After a failure, where the hosts stand. None for one that does not answer."""
    figures: dict[str, Any] = field(default_factory=dict)

    @property
    def primary(self) -> str:
        return self.run.controllers[0]

    def goal_for(self, host: str) -> Goal:
        own = self.run.cluster.hosts[host]
        return replace(
            self.goal, adding=[each for each in packages_of(own) if each not in own.survey.packages]
        )

    def version_for(self, host: str) -> str:
        """Empty if it is unknown, as for a tarball that is yet to be built."""
        own = self.standing[host]
        if own.record.under_way:
            return own.record.new
        return (
            str(self.run.cluster.hosts[host].installed["version"] or "")
            if self.goal.prefix
            else own.offer.version
        )

    def is_due(self, host: str) -> bool:
        own = self.standing.get(host)
        if not own:
            return False
        return bool(own.record.under_way or own.offer.packages or own.stale) or own.prefix != self.goal.prefix

    @property
    def due(self) -> list[str]:
        return list(filter(self.is_due, self.standing))

    @property
    def is_open(self) -> bool:
        """Whether its controller has been upgraded already, and may have started jobs."""
        own = self.standing[self.primary]
        return not self.is_due(self.primary) or (
            own.record.phase == "opened" and "slurmctld" not in own.closed
        )

    def batches(self, hosts: Sequence[str]) -> Iterator[list[str]]:
        """One node of each kind, then ever more nodes, and then the hosts without slurmd."""
        nodes = [host for host in hosts if "slurmd" in self.run.target.assignments[host].services]
        batch = self.canaries(nodes)
        while nodes:
            batch = batch or nodes[:1]
            yield batch
            nodes = _without(nodes, batch)
            batch = nodes[: len(batch) * _GROWTH]
        if rest := [host for host in hosts if "slurmd" not in self.run.target.assignments[host].services]:
            yield rest

    def canaries(self, hosts: Sequence[str]) -> list[str]:
        return canaries.one_of_each_kind(self.run, hosts)


@dataclass(eq=False)
class Upgrade:
    parts: list[Part]
    """That of the database's own cluster comes first."""
    accounting: Accounting | None
    outcome: Outcome = Outcome.UNTOUCHED
    can_go_back: bool = False

    @property
    def runs(self) -> list[Run]:
        return [part.run for part in self.parts]

    @property
    def home(self) -> Part | None:
        """The cluster whose upgrade takes slurmdbd along."""
        first, database = self.parts[0], self.accounting.database if self.accounting else None
        ours = database and database.host and database.home is first.run.cluster
        return (
            first
            if ours and self.accounting and self.accounting.setup and self.accounting.setup.files
            else None
        )

    @property
    def database(self) -> str:
        """The host whose slurmdbd is to be upgraded, if there is one."""
        return (
            self.accounting.host
            if self.accounting and self.home and self.home.is_due(self.accounting.host)
            else ""
        )

    @property
    def database_stops_controller(self) -> bool:
        """Its packages move together, and a slurmd may be neither away for long nor ahead of slurmctld."""
        home = self.parts[0].run
        return bool(self.database) and (
            self.database in home.controllers or self.database in home.target.bundle.node_of
        )

    @property
    def moving(self) -> list[Part]:
        """The clusters whose controllers are to be stopped."""
        done = bool(self.database) and self.parts[0].standing[self.database].record.phase == "opened"
        forced = self.parts[0] if self.database_stops_controller and not done else None
        return [part for part in self.parts if not part.is_open or part is forced]

    @property
    def shared_with_others(self) -> bool:
        """Whether clusters that keep running would write to slurmdbd as soon as they can reach it."""
        users = len(self.accounting.database.clusters) if self.accounting else 0
        return bool(
            self.database and self.accounting and (self.accounting.other_clusters or users > len(self.moving))
        )

    def heads(self, part: Part) -> list[str]:
        """The hosts that go before the nodes: the database's, and the controllers."""
        controllers = part.run.controllers if part in self.moving else []
        unfinished = (
            host for host in part.run.controllers if part.standing[host].closed or _opened(part, host)
        )
        database = [self.database] if self.database and part is self.home else []
        return list(dict.fromkeys([*database, *controllers, *unfinished]))

    def others(self, part: Part) -> list[str]:
        return _without(part.due, self.heads(part))

    def kept_on(self, part: Part, host: str) -> Parts:
        return Parts(database=host == self.database, state=host == part.primary)

    def records(self) -> list[Standing]:
        return [part.standing[host] for part in self.parts for host in self.heads(part)]

    @property
    def resumes(self) -> bool:
        return any(each.record.under_way for each in self.records())

    @property
    def was_going_back(self) -> bool:
        phases = ((each.record.phase, each.record.installed) for each in self.records())
        return any(
            phase == "returning" or (phase == "opened" and not installed) for phase, installed in phases
        )


def _opened(part: Part, host: str) -> bool:
    return part.standing[host].record.phase == "opened"


def _without(hosts: Sequence[str], others: Sequence[str]) -> list[str]:
    left_out = set(others)
    return [host for host in hosts if host not in left_out]
