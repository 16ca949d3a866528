"""The live state of a cluster, read and changed through Slurm's own clients."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass

from .._config.hostlist import expand, fold_sorted
from .commands import HostError, run

DRAIN_REASON = "slurmwright: configuration change"
"""Marks the drains that a run may undo."""

_NODE_FIELD = re.compile(r"^ {3}(?:BootTime=\S+ )?(State|SlurmdStartTime|Port)=(\S+)", re.MULTILINE)
_REASON = re.compile(r"^ {3}Reason=(.*?)(?: \[([^\]@]+)@[^\]]*\])?$", re.MULTILINE)
_OUT_OF_SERVICE = frozenset({"DOWN", "DRAIN", "FAIL", "INVALID_REG", "NOT_RESPONDING", "ERROR", "UNKNOWN"})
_NOT_EXPECTED = frozenset(
    {"FUTURE", "POWERED_DOWN", "POWERING_DOWN", "POWER_DOWN", "POWERING_UP", "REBOOT_ISSUED"}
)
# Slurm's exact words, since some releases record root as their author, just as for an administrator's.
_FROM_CONFIGURATION = re.compile(
    r"(Low (CPUs|TmpDisk|RealMemory|socket\*core\*thread count)|CoreSpec differ|Not responding|"
    r"(Prolog|Epilog) error|Prolog/Epilog failure|batch job complete failure|SlurmdSpoolDir is full)"
    r"($|, | \(reported:)|gres/\S+ (count|type|GRES) "
)
_ON_NODES = frozenset({"RUNNING", "SUSPENDED", "STOPPED", "CONFIGURING", "COMPLETING", "SIGNALING"})


@dataclass(frozen=True)
class NodeStatus:
    name: str
    state: str
    """The base state and its flags, as in IDLE+DRAIN."""
    registered: bool
    reason: str = ""
    reason_by: str = ""

    @property
    def flags(self) -> frozenset[str]:
        return frozenset(self.state.split("+"))

    @property
    def asleep(self) -> bool:
        """Slurm itself does not expect this node to answer now."""
        return not self.flags.isdisjoint(_NOT_EXPECTED)

    @property
    def healthy(self) -> bool:
        return not self.asleep and self.flags.isdisjoint(_OUT_OF_SERVICE)

    @property
    def heard_from(self) -> bool:
        """It has registered since the controller last started, validly or not."""
        return "INVALID_REG" in self.flags or (self.registered and "NOT_RESPONDING" not in self.flags)

    def put_out_by_slurm(self, slurm_user: str) -> bool:
        """Out of service for a reason that a configuration can cause, and not by anyone's decision."""
        by_slurm = self.reason_by in (slurm_user, "root") and bool(_FROM_CONFIGURATION.match(self.reason))
        return "INVALID_REG" in self.flags or (by_slurm and not self.healthy)

    def __str__(self) -> str:
        return f"{self.state} ({self.reason})" if self.reason else self.state


@dataclass(frozen=True)
class Job:
    id: str
    user: str
    state: str
    partitions: str
    nodes: str
    required_nodes: str = ""
    account: str = ""

    @property
    def on_nodes(self) -> bool:
        return self.state in _ON_NODES

    def touches(self, nodes: frozenset[str]) -> bool:
        """Whether the job runs on, or has asked for, one of these nodes."""
        names = self.nodes if self.on_nodes else self.required_nodes
        return bool(names) and not nodes.isdisjoint(expand(names))

    def __str__(self) -> str:
        return f"{self.id} ({self.user}, {self.state.lower()})"


def parse_nodes(text: str) -> list[NodeStatus]:
    """Read `scontrol show nodes`."""
    nodes = []
    for block in re.split(r"^NodeName=", text, flags=re.MULTILINE)[1:]:
        fields = dict(_NODE_FIELD.findall(block))
        reason = _REASON.search(block)
        nodes.append(
            NodeStatus(
                name=block.split(None, 1)[0],
                state=fields.get("State", "UNKNOWN").replace("*", "+NOT_RESPONDING"),
                registered=fields.get("SlurmdStartTime", "None") != "None",
                reason=reason[1] if reason else "",
                reason_by=(reason[2] or "") if reason else "",
            )
        )
    return nodes


def parse_jobs(text: str) -> list[Job]:
    """Read the lines that Client.jobs asks squeue for."""
    return [Job(*line.replace("(null)", "").split("|", 6)) for line in text.splitlines()]


class Client:
    """Slurm's clients, pointed at one slurm.conf, or at the host's own."""

    def __init__(self, conf: str | None = None) -> None:
        self._env = {"SLURM_CONF": conf} if conf else {}

    def scontrol(self, *arguments: str, timeout: float = 120) -> str:
        # With fed_display, it would otherwise show the whole federation's nodes as this cluster's.
        return run(["scontrol", "--local", *arguments], env=self._env, timeout=timeout)

    def answers(self, *question: str) -> bool:
        try:
            self.scontrol(*question, timeout=30)
        except HostError:
            return False
        return True

    def controllers_up(self) -> list[bool]:
        """Whether each controller answers, the primary first."""
        try:
            text = self.scontrol("ping", timeout=60)
        except HostError as error:  # Newer releases exit 1 when none is up.
            text = str(error)
        return [word == "UP" for word in re.findall(r"Slurmctld\(\w+\) at \S+ is (\w+)", text)]

    def settings(self) -> dict[str, str]:
        return dict(re.findall(r"^(\w+) += (.*)$", self.scontrol("show", "config"), re.MULTILINE))

    def nodes(self) -> list[NodeStatus]:
        return parse_nodes(self.scontrol("--all", "show", "nodes"))

    def partitions(self) -> dict[str, str]:
        """Each partition's state."""
        text = self.scontrol("--all", "--oneliner", "show", "partitions")
        return dict(re.findall(r"^PartitionName=(\S+) .*? State=(\w+)", text, re.MULTILINE))

    def jobs(self, *, ended: bool = False) -> list[Job]:
        """The queue; with `ended`, also the jobs that the controller still remembers."""
        argv = ["squeue", "--all", "--local", "--noheader", "--format=%A|%u|%T|%P|%N|%n|%a"]
        return parse_jobs(run([*argv, *(["--states=all"] if ended else [])], env=self._env, timeout=120))

    def update_nodes(self, names: Iterable[str], *settings: str) -> None:
        ordered = sorted(names)
        for start in range(0, len(ordered), 1000):  # An argument may not exceed 128 KiB.
            self.scontrol("update", f"NodeName={fold_sorted(ordered[start : start + 1000])}", *settings)
