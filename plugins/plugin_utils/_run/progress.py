"""How far a change has got, from the staging of its files to the end of any restore."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from ...module_utils._slurm.live import Live
from ...module_utils._steps.step import Answer, Left
from .assignment import Assignment


@dataclass
class Progress:
    meant: Mapping[str, Assignment] = field(default_factory=dict)
    """What the change was to give each host."""
    staged: list[str] = field(default_factory=list)
    tokens: dict[str, str] = field(default_factory=dict)
    """The marks that controllers leave in StateSaveLocation."""
    canaries: list[str] = field(default_factory=list)
    worked: dict[str, Mapping[str, str]] = field(default_factory=dict)
    """For each canary, how each part of a job's path failed before the change, or nothing."""
    tried_scripts: dict[str, dict[str, str]] = field(default_factory=dict)
    """Likewise for the staged scripts."""

    kinds: list[list[str]] = field(default_factory=list)
    """The nodes that are left to Slurm and could be a canary, by kind, the idle ones first."""
    before: Live | None = None
    """The cluster just before the switch."""
    held_at: float = 0
    undo_since: float = 0
    """By the controller's clock, since when files have been in force that the run takes back."""
    database_answered: bool = False

    disturbed: bool = False
    """Whether a daemon has been told to stop, or a host to switch."""
    bystanders: list[str] = field(default_factory=list)
    """While some nodes go first: the other hosts, which have only staged."""
    ahead: set[str] = field(default_factory=set)
    """The nodes that have switched before slurmctld was stopped."""
    recorded: set[str] = field(default_factory=set)
    """The hosts that have recorded the change as they switched."""
    watched: dict[str, str] = field(default_factory=dict)
    """By host, the nodes for which the controller tells whether they have loaded the files."""
    missed: set[str] = field(default_factory=set)
    """The hosts that were left to Slurm, and have not."""
    stopped: list[str] = field(default_factory=list)
    """The controllers that the run has stopped."""
    moved: bool = False
    """Whether a new controller has been given the former one's state."""
    left: dict[str, Left] = field(default_factory=dict)
    silent: set[str] = field(default_factory=set)
    """Hosts that could not be reached for their latest step."""

    restoring: bool = False
    attempted: Mapping[str, str] = field(default_factory=dict)
    """The files that failed."""
    harmed: set[str] = field(default_factory=set)
    """Hosts on which restoring failed."""

    released: bool = False
    settled: bool = False
    generation: int | None = None

    def hear(self, answers: Mapping[str, Answer]) -> None:
        for host, answer in answers.items() if self.disturbed else ():
            if answer.left:
                self.left[host] = answer.left
            if answer.failure and answer.failure.unreachable:
                self.silent.add(host)
            else:
                self.silent.discard(host)
