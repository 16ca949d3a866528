"""One cluster's way through a run: what has been found, what is planned, and how far the change has got."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, Literal, NamedTuple

from ...module_utils._config import releases
from ...module_utils._config.slurm_conf import SlurmConf
from ...module_utils._findings import Finding, Rule, errors, not_none, without
from ...module_utils._rehearsal.outcome import Outcome
from ...module_utils._reservations.changes import Change as ReservationChange
from ...module_utils._slurm.configured import Difference
from ...module_utils._steps.preparation import Prepare
from ...module_utils._steps.survey import Status
from .._change.plan import Plan
from .._describe.bundle import Bundle
from .._describe.cluster import CONTROLLER, Cluster
from .._describe.render import ignored_rules
from .accounting import Accounting
from .assignment import Assignment
from .author import Author
from .backups import Recovery
from .deployed import Deployed
from .plan_file import Proposal
from .progress import Progress

HOST_FAILED = Rule(
    "host-failed",
    "error",
    "A step failed on a host.",
    "The finding gives the host's own words, and for a daemon the decisive lines of its log. This rule "
    "cannot be ignored.",
)
_UNIGNORABLE = frozenset(
    (
        "host-failed",
        "backup-impossible",
        "backup-unusable",
        "restore-impossible",
        "cluster-locked",
        "controller-unreachable",
        "generation-missing",
        "maintenance-failed",
        "maintenance-impossible",
        "retired-host-serves",
        "source-unusable",
        "upgrade-impossible",
        "upgrade-undone",
        "upgrade-unfinished",
        "package-would-upgrade",
        "plan-not-approved",
    )
)

FINISH = "Run `install` to finish."
Mode = Literal[
    "install", "preflight", "drift", "history", "rollback", "backup", "restore", "upgrade", "maintain"
]


class Ending(Enum):
    """What became of a change, with the sentence that the report ends on."""

    VERIFIED = "Done and verified."
    RESTORED = "The previous files are back in place and verified."
    RESTORED_WITH_LOSSES = "The previous files are back in place, but that does not bring back what was lost."
    RESTORED_UNSOUND = f"The previous files were put back, but the cluster is NOT sound again. {FINISH}"
    ROTATION_UNFINISHED = f"The change is in place, but the key's rotation has stopped half-way. {FINISH}"
    NO_WAY_BACK = "The new files stay in place, as there are no others to go back to."
    LOCK_UNCONFIRMED = (
        "Nothing was restored, as no controller confirms the lock. Run `install` once one answers."
    )
    CONTROLLER_STUCK = f"Nothing was restored, as the controller cannot go back. {FINISH}"
    NOT_SWITCHED = "Nothing was switched."
    NOT_BUILT = "Only the packages for building were installed."
    BROKEN_OFF = f"The run could not go on. {FINISH}"
    ACCOUNTS_FAILED = "The files are in place and were verified, but declaring the accounts has failed."
    RESERVATIONS_FAILED = (
        "The files and the accounts are in place, but declaring the reservations has failed."
    )
    HALTED = "Nothing was {what}, as {unfit} shares its database, and has an error."
    RECOVERY_UNFINISHED = "The backup is restored only in part. Run `restore` again to finish."
    RECOVERED_WITH_LOSSES = "The cluster runs again, but jobs that had started after the backup were killed."
    LOCK_LOST = "The run has lost its lock, and {done}. The next `install` takes over from there."


@dataclass
class Target:
    """A bundle on its way to the hosts."""

    bundle: Bundle
    conf: SlurmConf
    origin: str
    assignments: dict[str, Assignment]


class WantedKey(NamedTuple):
    key: bytes
    label: str


@dataclass
class RunPlan(Plan):
    """The changes to the files, and what the hosts and the live cluster add to them."""

    version: str = ""
    target: Target | None = None
    wanted_key: WantedKey | None = field(default=None, repr=False)
    """The target's own or, during a rotation, the one that it leads to."""
    generation: int | None = None
    """The one that a rollback returns to."""
    findings: list[Finding] = field(default_factory=list)
    """These concern the files and the plan. Planning again replaces them."""
    already_down: set[str] = field(default_factory=set)
    """Hosts that were in trouble before the run. Their failure does not undo the change for the others."""
    differing: dict[str, list[str]] = field(default_factory=dict)
    """For the hosts that are taken over: their files that say something else than the controller's."""
    reloads: bool = False
    """Whether the controller in charge is to load its files anew."""
    tried: Mapping[str, str] | None = None
    """The files that passed the trial start."""
    rehearsal: Outcome | None = None
    alive: Collection[str] = ()
    """Absent hosts whose slurmd answers."""
    peers_tried: bool = False
    guessed: bool = False
    """Whether no host can tell yet which release it will get."""
    unprepared: Mapping[str, Prepare] = field(default_factory=dict)
    prepared: Mapping[str, Prepare] = field(default_factory=dict)
    renamed: str = ""
    """The hosts whose /etc/hosts changes."""
    reservations: list[ReservationChange] = field(default_factory=list)
    reservations_unknown: bool = False
    """Whether they can be compared only once slurmctld runs."""
    retiring: list[str] = field(default_factory=list)
    """The retired hosts that still have something of the cluster's."""
    retired: str = ""
    """Those from which this run has taken it."""
    edits: list[str] = field(default_factory=list)
    """What becomes of what operators have set at run time."""
    remarks: list[str] = field(default_factory=list)
    """The rest of what the user was told of it."""
    astray: Sequence[Difference] = ()
    """What was changed in the running slurmctld, if that had to be looked for."""
    edits_unknown: str = ""
    """Why it could not be."""
    others_loaded: bool = False
    """Whether slurmctld has loaded another slurm.conf than it has."""
    expected: int = 0
    """The number of expectations that were tried."""

    @property
    def release(self) -> releases.Release:
        return releases.resolve(self.version)[0]


class Approved(NamedTuple):
    file: str
    plans: Mapping[str, Proposal]
    runs: list[Run]


@dataclass(eq=False)
class Run:
    cluster: Cluster
    mode: Mode
    dry: bool
    id: str
    limit: frozenset[str]
    """The cluster's hosts that the run may touch."""
    unreachable: dict[str, str] = field(default_factory=dict)
    accounting: Accounting | None = None
    locked: list[str] = field(default_factory=list)
    """The controllers that could be reached, the primary first."""
    former: list[str] = field(default_factory=list)
    """The hosts that slurmctld is moving away from. They are locked too, and come first."""
    restoring_from: Recovery | None = None
    status: dict[str, Status] = field(default_factory=dict)
    carried: set[str] = field(default_factory=set)
    """The hosts that are not visited, since Slurm brings them all that changes."""
    deployed: Deployed = field(default_factory=Deployed)
    plan: RunPlan = field(default_factory=RunPlan)
    taking_part: list[str] = field(default_factory=list)
    change: Progress = field(default_factory=Progress)
    findings: list[Finding] = field(default_factory=list)
    """These concern the hosts and what has happened."""
    given_up: bool = False
    ending: Ending | None = None
    author: Author = field(default_factory=Author)
    shows_diff: bool = False
    approved: Approved | None = None
    rotating_to: WantedKey | None = field(default=None, repr=False)
    """Set for a later round of a key's rotation, which changes nothing else."""

    def __getitem__(self, variable: str) -> Any:
        return self.cluster.variables[variable]

    @property
    def target(self) -> Target:
        return not_none(self.plan.target)

    @property
    def controllers(self) -> list[str]:
        return self.cluster.role(CONTROLLER)

    @property
    def declares(self) -> bool:
        """Whether it brings the accounts and the reservations to what the inventory says."""
        return (
            self.mode != "rollback" and not self.rotating_to and not self.limit.isdisjoint(self.controllers)
        )

    @property
    def every_controller(self) -> list[str]:
        return [*self.controllers, *self.former]

    @property
    def recovery(self) -> Recovery:
        return not_none(self.restoring_from)

    @property
    def reached(self) -> list[str]:
        return [host for host in self.cluster.hosts if host in self.status and host in self.limit]

    @property
    def left_out(self) -> list[str]:
        """The hosts that --limit keeps the change from."""
        return [host for host in self.absent if host not in self.unreachable and host not in self.carried]

    @property
    def absent(self) -> list[str]:
        return [host for host in self.cluster.hosts if host not in self.status or host not in self.limit]

    @property
    def all_findings(self) -> list[Finding]:
        return self.heeded(dict.fromkeys([*self.plan.findings, *self.findings]))

    @property
    def failed(self) -> bool:
        return bool(errors(self.all_findings))

    def stale(self, host: str) -> list[str]:
        """A node may record a change before it reloads. The run is over only when a controller records it."""
        if not (starts := self.status[host].stale):
            return []
        ends = [self.status[each].recorded for each in self.controllers if each in self.status]
        return [name for name, started in starts.items() if started > max(ends, default=0)]

    def note(self, findings: Iterable[Finding]) -> bool:
        """Returns whether there is an error among them."""
        self.findings += (new := list(findings))
        return bool(errors(self.heeded(new)))

    def failed_since(self, count: int) -> bool:
        """Whether an error has been noted after so many findings."""
        return bool(errors(self.heeded(self.findings[count:])))

    def heeded(self, findings: Iterable[Finding]) -> list[Finding]:
        return without(findings, ignored_rules(self.cluster) - _UNIGNORABLE)
