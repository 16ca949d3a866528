"""Changes that destroy work, and the jobs that they would destroy."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from ...module_utils._findings import RULES, Finding, Rule
from ...module_utils._slurm.live import Job, name_jobs

_LIVE = "`install` refuses it while there are such jobs, unless slurm_ignore_rules names this rule."
NODE_REMOVED = Rule(
    "node-removed",
    "warning",
    "A change removes nodes.",
    f"Jobs that run on them end as NODE_FAIL, and those that ask for them never start. {_LIVE} With "
    "slurm_drain_timeout it drains the nodes and waits.",
)
NODE_RESHAPED = Rule(
    "node-reshaped",
    "warning",
    "A change gives nodes other sockets or cores, or takes GRES from them.",
    f"slurmctld aborts the jobs that run on them, whose allocations no longer fit. {_LIVE} With "
    "slurm_drain_timeout it drains the nodes and waits.",
)
NODE_SET_DOWN = Rule(
    "node-set-down",
    "warning",
    "A change declares nodes to be DOWN.",
    f"Jobs that run on them are killed or requeued; State=DRAIN lets them finish. {_LIVE} With "
    "slurm_drain_timeout it drains the nodes and waits.",
)
PARTITION_REMOVED = Rule(
    "partition-removed",
    "warning",
    "A change removes or renames a partition.",
    f"Its running and its pending jobs end as NODE_FAIL. {_LIVE} A partition that was made with scontrol "
    "does not outlast a reconfigure, so every change is refused until the inventory has it or it is deleted.",
)
PORT_CHANGED = Rule(
    "controller-port-changed",
    "warning",
    "A change takes away a port on which slurmctld listens.",
    "An srun or salloc goes on calling the port that it started with, so its allocation never ends. Before "
    f"Slurm 23.11 the same holds for batch jobs. {_LIVE} With slurm_drain_timeout it drains the nodes and "
    "waits.",
)
CONTAINER_CHANGED = Rule(
    "job-container-changed",
    "warning",
    "A change switches jobs' private /tmp on or off, or moves it.",
    f"The next srun of a job that is running fails, or no longer finds the job's files. {_LIVE} With "
    "slurm_drain_timeout it drains the nodes and waits.",
)
AUTH_CHANGED = Rule(
    "auth-type-changed",
    "error",
    "A change sets a new AuthType, as slurm_auth does.",
    "Running jobs, and an srun or salloc that waits, can no longer talk to the daemons. Waiting batch jobs "
    f"stay. {_LIVE} With slurm_drain_timeout it drains the nodes and waits.",
)
PROLOG_CHANGED = Rule(
    "prolog-flags-changed",
    "warning",
    "A change turns on Alloc in PrologFlags, or a flag that implies it, as slurm_pam_adopt does.",
    "A node on which a running job has had no step yet waits in vain for the job's prolog. The step fails, "
    f"the node is drained, and the job is requeued and held. {_LIVE} With slurm_drain_timeout it drains the "
    "nodes and waits.",
)


def _setting_rule(name: str, key: str, consequence: str) -> tuple[str, tuple[Rule, str]]:
    explanation = (
        f"{consequence} `install` refuses it unless the queue is empty or slurm_ignore_rules names this rule."
    )
    return key, (Rule(name, "error", f"A change sets a new {key}.", explanation), consequence)


SETTING_RULES = dict(
    (
        _setting_rule(
            "cluster-name-changed",
            "ClusterName",
            "slurmctld refuses its saved state under another name, and accounting starts a new history.",
        ),
        _setting_rule(
            "state-location-changed",
            "StateSaveLocation",
            "Without its saved state, slurmctld forgets the queue and kills running jobs.",
        ),
        _setting_rule(
            "spool-dir-changed", "SlurmdSpoolDir", "slurmd loses touch with the jobs that run on its node."
        ),
        _setting_rule(
            "select-type-changed", "SelectType", "The new plugin may be unable to read the jobs' saved state."
        ),
        _setting_rule(
            "switch-type-changed", "SwitchType", "The new plugin may be unable to read the jobs' saved state."
        ),
    )
)
CONTAINER_KEYS = ("JobContainerType", "NamespaceType")


class Scope(Enum):
    """Which jobs a hazard threatens."""

    ALL = auto()
    PARTITION = auto()
    RUNNING = auto()
    """Those on its nodes."""
    WITH_GRES = auto()
    """Those on its nodes that hold some GRES."""
    WANTING = auto()
    """Those on its nodes, and those that ask for one."""
    STARTED = auto()
    """Those on any node."""
    CALLING = auto()
    """Those on any node, and those for which an srun or salloc waits."""
    INTERACTIVE = auto()
    """Those that an srun or salloc has asked for."""


@dataclass(frozen=True)
class Hazard:
    """Harm that the files alone foretell. Much of it comes later, where no rehearsal shows it."""

    rule: str
    change: str
    consequence: str
    scope: Scope = Scope.ALL
    nodes: frozenset[str] = frozenset()
    """Draining these sees the threatened jobs out."""
    partition: str = ""
    key: str = ""
    value: str = ""
    """The new value of `key`."""

    def threatens(self, job: Job) -> bool:
        if self.scope in (Scope.ALL, Scope.PARTITION):
            return not self.partition or self.partition in job.partitions.split(",")
        if self.scope in (Scope.STARTED, Scope.CALLING):
            return job.on_nodes or (self.scope is Scope.CALLING and not job.batch)
        if self.scope is Scope.INTERACTIVE:
            return not job.batch
        if self.scope is Scope.WITH_GRES and not (job.gres or job.shared_gres):
            return False
        return job.touches(self.nodes) and (job.on_nodes or self.scope is Scope.WANTING)

    def is_in_force(self, settings: Mapping[str, str]) -> bool:
        """Whether the controller that reports these settings has the new value already."""

        def plain(value: str) -> str:
            plugin = value.lower().removeprefix("job_container/").removeprefix("namespace/")
            return "" if plugin.rpartition("/")[2] in ("none", "(null)") else plugin

        names = (self.key, *(CONTAINER_KEYS if self.key in CONTAINER_KEYS else ()))
        return any(plain(settings[name]) == plain(self.value) for name in names if name in settings)

    def offline(self) -> Finding:
        if self.nodes:
            fix = "Drain the nodes first, and wait for their jobs."
        else:
            fix = f"Apply it only while {'that partition' if self.partition else 'the queue'} is empty."
        return RULES[self.rule].finding(f"{self.change}. {self.consequence}", fix, file="slurm.conf")

    def refusal(self, jobs: Sequence[Job] | None) -> Finding:
        """`jobs` is None if the controller could not be asked."""
        if jobs is None:
            stake, fix = "No controller answers, so the jobs at stake are unknown.", "Start slurmctld"
        else:
            stake, fix = f"At stake: {name_jobs(jobs)}.", "Wait until those jobs have ended"
        if self.nodes and jobs:
            fix += ", or set or raise slurm_drain_timeout, the seconds for which a run drains and waits"
        fix += f". To go ahead regardless, add {self.rule} to slurm_ignore_rules."
        message = f"{self.change}. {self.consequence} {stake}"
        return RULES[self.rule].finding(message, fix, file="slurm.conf", severity="error", jobs=jobs)
