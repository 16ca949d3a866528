"""One cluster's way through a run: what is known so far, and which step it waits for."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

from ...module_utils._config.slurm_conf import SlurmConf
from ...module_utils._findings import Finding, Rule, errors, without
from ...module_utils._rehearsal.outcome import Outcome
from ...module_utils._slurm.live import Live
from .._change.plan import Plan
from .._describe.bundle import Bundle
from .._describe.cluster import CONTROLLER, Cluster
from .._describe.faults import Faults, hostlist
from .._describe.render import ignored_rules
from .assignment import Assignment
from .database import Books
from .deployed import Deployed

HOST_FAILED = Rule(
    "host-failed",
    "error",
    "A step failed on a host.",
    "The finding gives the host's own words, and for a daemon the decisive lines of its log. This rule "
    "cannot be ignored.",
)

Mode = Literal["install", "preflight", "rollback"]
Replies = Mapping[str, Mapping[str, Any]]


class Orders(NamedTuple):
    step: str
    requests: Mapping[str, Mapping[str, Any]]
    """By host, in the order in which controllers are to take the step."""


@dataclass(frozen=True)
class Status:
    """What a host said that it has."""

    files: Mapping[str, str]
    edited: list[str]
    identity: str
    settled: bool
    running: list[str]
    enabled: list[str]
    fetched: Mapping[str, str]
    jobs: Sequence[str] = ()


class Left(NamedTuple):
    """What a host had when it was last heard from."""

    identity: str
    running: Sequence[str]
    fetched: Mapping[str, str]


@dataclass
class Target:
    """A bundle on its way to the hosts."""

    bundle: Bundle
    conf: SlurmConf
    origin: str
    assignments: dict[str, Assignment]


@dataclass(eq=False)
class Run:
    cluster: Cluster
    mode: Mode
    dry: bool
    id: str
    limit: frozenset[str]
    """The cluster's hosts that the run may touch."""
    awaiting: str | None = None
    findings: list[Finding] = field(default_factory=list)
    """Of the hosts and of what happened."""
    verdicts: list[Finding] = field(default_factory=list)
    """Of the files and the plan. Planning again replaces them."""
    news: list[str] = field(default_factory=list)
    """What to tell the user before the next step."""

    locked: list[str] = field(default_factory=list)
    """The controllers that could be reached, the primary first."""
    status: dict[str, Status] = field(default_factory=dict)
    unreachable: dict[str, str] = field(default_factory=dict)
    source: str = ""
    """The controller that says what is deployed."""
    acting: str = ""
    """The controller whose slurmctld is in charge."""
    deployed: Deployed = field(default_factory=Deployed)
    saved: dict[str, Mapping[str, float | None]] = field(default_factory=dict)
    """For each controller, the age of the saved state in each folder that might hold it."""
    books: Books | None = None
    """Of its accounting database."""

    version: str = ""
    target: Target | None = None
    plan: Plan = field(default_factory=Plan)
    ailing: set[str] = field(default_factory=set)
    """Hosts that were in trouble before the run. Their failure does not undo the change for the others."""
    tried: Mapping[str, str] | None = None
    """The files that passed the trial start."""
    reloads: bool = False
    """Whether the controller in charge is to load its files anew."""
    rehearsal: Outcome | None = None
    edits: list[str] = field(default_factory=list)
    """What becomes of what operators have set at run time, as it was planned."""
    alive: set[str] = field(default_factory=set)
    """Absent hosts whose slurmd answers."""
    found_differing: dict[str, list[str]] = field(default_factory=dict)
    """For the hosts that are taken over: their files that say something else than the controller's."""
    peers_tried: bool = False
    foreseen: bool = False
    """Whether hosts have been asked what their new packages would do."""
    prepared: list[str] = field(default_factory=list)
    taking_part: list[str] = field(default_factory=list)
    diff: list[dict[str, str]] = field(default_factory=list)

    staged: list[str] = field(default_factory=list)
    before: Live | None = None
    """The cluster just before the switch."""
    held_at: float = 0
    undo_since: float = 0
    """By the controller's clock, since when files have been in force that the run takes back."""
    canaries: list[str] = field(default_factory=list)
    worked: dict[str, Mapping[str, str]] = field(default_factory=dict)
    """For each canary, how each part of a job's path failed before the change, or nothing."""
    tried_scripts: dict[str, Mapping[str, str]] = field(default_factory=dict)
    """Likewise for the staged scripts."""
    database_answered: bool = False
    tokens: dict[str, str] = field(default_factory=dict)
    """The marks that controllers leave in StateSaveLocation."""
    disturbed: bool = False
    """Whether a daemon has been told to stop, or a host to switch."""
    stopped: list[str] = field(default_factory=list)
    """The controllers that the run has stopped."""
    left: dict[str, Left] = field(default_factory=dict)
    silent: set[str] = field(default_factory=set)
    """Hosts that could not be reached for their latest step."""
    meant: dict[str, tuple[str, Mapping[str, str]]] = field(default_factory=dict)
    """The identity of each host's new files, and the digests of those that it is to fetch."""
    restoring: bool = False
    attempted: Mapping[str, str] = field(default_factory=dict)
    """The files that failed."""
    harmed: set[str] = field(default_factory=set)
    """Hosts on which restoring failed."""
    halted: str = ""
    """Why it did not go ahead, although nothing is wrong with it."""
    outcome: str = ""
    """What became of the change, as a sentence."""
    generation: int | None = None

    def __getitem__(self, variable: str) -> Any:
        return self.cluster.variables[variable]

    @property
    def aim(self) -> Target:
        assert self.target is not None
        return self.target

    @property
    def controllers(self) -> list[str]:
        return self.cluster.role(CONTROLLER)

    @property
    def reached(self) -> list[str]:
        return [host for host in self.cluster.hosts if host in self.status and host in self.limit]

    @property
    def absent(self) -> list[str]:
        return [host for host in self.cluster.hosts if host not in self.status or host not in self.limit]

    @property
    def all_findings(self) -> list[Finding]:
        ignored = ignored_rules(self.cluster) - UNIGNORABLE
        return without(dict.fromkeys([*self.verdicts, *self.findings]), ignored)

    @property
    def failed(self) -> bool:
        return bool(errors(self.all_findings))

    def note_failures(self, step: str, replies: Replies) -> list[str]:
        """Make findings of the hosts that failed a step, and return those hosts."""
        faults = Faults()
        failed = [host for host, reply in replies.items() if "error" in reply]
        for host in failed:
            reply = replies[host]
            doing = f"While {'restoring' if self.restoring else _DOING[step]}"
            cause = "it could not be reached: " if reply.get("unreachable") else ""
            message = f"{doing}, {cause}{reply['error'].rstrip('.')}."
            faults.add(HOST_FAILED.finding(message, "Remove the cause, and run the playbook again."), host)
        if failed:
            self.news.append(
                f"{_DOING[step]} has failed on {hostlist(failed)}; the cause is reported at the end"
            )
        self.findings += faults.findings()
        return failed

    def note_findings(self, replies: Replies) -> None:
        faults = Faults()
        for host, reply in replies.items():
            for finding in reply.get("findings", ()):
                faults.add(replace(Finding(**finding), host=None), host)
        self.findings += faults.findings()

    def finish(self) -> Orders:
        sound = not (self.dry or self.failed or self.halted or self.restoring)
        return Orders("declare", {}) if self.books and sound else self.unlock()

    def unlock(self) -> Orders:
        return Orders("unlock", {} if self.dry else same({}, self.locked))


def same(request: Mapping[str, Any], hosts: Iterable[str]) -> dict[str, Mapping[str, Any]]:
    return dict.fromkeys(hosts, request)


UNIGNORABLE = frozenset(
    (
        "host-failed",
        "cluster-locked",
        "controller-unreachable",
        "generation-missing",
        "source-unusable",
        "package-would-upgrade",
    )
)
_DOING = {
    "lock": "taking the lock",
    "survey": "measuring",
    "read": "reading what is deployed",
    "examine": "trying the new files",
    "foresee": "looking at its packages",
    "build": "building Slurm",
    "prepare": "installing packages",
    "stage": "staging the new files",
    "hold": "looking at the queue",
    "stop": "stopping the controller",
    "switch": "switching to the new files",
    "serve": "starting the accounting database",
    "start": "starting the controller",
    "reload": "loading the new files",
    "verify": "verifying",
    "release": "reopening nodes and partitions",
    "declare": "declaring the accounts",
    "settle": "recording the change",
}
