"""What a rehearsal has shown, as it travels from the controller to the control node."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from .._slurm.configured import Difference, Values
from .._slurm.live import Live

if TYPE_CHECKING:
    from .requests import Request


class Stranded(NamedTuple):
    objection: str
    """Slurm's own."""
    partition: str
    minutes: float
    asks: str
    """The rest of the request, as options of sbatch."""

    @classmethod
    def of(cls, request: Request, objection: str) -> Stranded:
        memory = [f"--{request.memory_option}={request.memory}M"] if request.memory_option else []
        unsaid = ("--partition", "--uid", "--gid", "--exclude", "--account")
        asks = (each for each in (*request.options, *memory) if each.partition("=")[0] not in unsaid)
        return cls(objection, request.options[0].partition("=")[2], request.minutes, " ".join(asks))


@dataclass
class Outcome:
    skipped: str = ""
    """Why the rehearsal did not get to its end."""
    fatal: str = ""
    """What slurmctld logged, if it starts on the saved state with the old files and not with the new."""
    unsavable: str = ""
    """Why the live controller could not save its state."""
    lost: dict[str, str] = field(default_factory=dict)
    """By job, what would become of it."""
    stranded: dict[str, Stranded] = field(default_factory=dict)
    contested: list[str] = field(default_factory=list)
    """The components of heterogeneous jobs in which one could come to take the nodes of another."""
    unusable: dict[str, str] = field(default_factory=dict)
    """By partition, why a job that asks for nothing could no longer start there."""
    never_woken: list[str] = field(default_factory=list)
    """The partitions in which a node would run one job, and then wait for ever to be powered down."""
    reservations: dict[str, str] = field(default_factory=dict)
    """By name, what would become of it."""
    lifted: list[str] = field(default_factory=list)
    """The nodes whose drain, down state or pending reboot Slurm would forget."""
    unseen: list[str] = field(default_factory=list)
    """The live jobs that the saved state lacks."""
    open_ended: list[str] = field(default_factory=list)
    """The waiting jobs that have no time limit of their own."""
    usage: Mapping[str, Mapping[str, float]] | None = None
    """What accounts and QOS have spent, if that was asked for."""
    edits: list[Difference] = field(default_factory=list)
    """What was changed at run time, and would go back to the files."""
    expected: Values = field(default_factory=dict)
    """What the controller must report afterwards, as far as it reports otherwise now."""
    saved: Live | None = None
    """The cluster as it was saved, if no controller answers."""
    fingerprint: str = ""
