"""The live state of a cluster, read and changed through Slurm's own clients."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from .._config.hostlist import expand, fold_sorted
from .._config.values import leading_integer
from .._findings import at_most
from .._host import systemd
from .._host.shell import HostError, run

DRAIN_REASON = "slurmwright: configuration change"
"""Marks the drains that a run may undo."""
MAINTENANCE_REASON = "slurmwright: maintenance"
MAINTENANCE_FAILED = f"{MAINTENANCE_REASON} failed"
NO_SCHEDULING = "sched_interval=-1,bf_interval=-1"
"""As SchedulerParameters."""
FENCE = "slurmwright_"
"""Begins the names of the reservations by which a run keeps jobs from starting while slurmctld reloads."""

_NODE_FIELD = re.compile(r"^ {3}(?:BootTime=\S+ )?(State|SlurmdStartTime|Port)=(\S+)", re.MULTILINE)
_VERSION = re.compile(r"^ {3}NodeAddr=.* Version=(\d[\d.]+\d)", re.MULTILINE)
_REASON = re.compile(r"^ {3}Reason=(.*?)(?: \[([^\]@]+)@([^\]]*)\])?$", re.MULTILINE)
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
_WAITING = frozenset({"PENDING", "REQUEUED", "REQUEUE_HOLD", "REQUEUE_FED", "RESV_DEL_HOLD", "SPECIAL_EXIT"})
_DECIDED = frozenset({"DOWN", "DRAIN", "FAIL", "REBOOT_REQUESTED"})
_SETTING = re.compile(r"^(\w+(?:\[\d+\])?) += (.*)$", re.MULTILINE)
_BUSY = re.compile(
    "timed out|no answer within|Zero Bytes|temporarily unavailable|Unexpected m|Connection reset|"
    "(send|receive) failure"
)
_PAIR = re.compile(r"(\w+)=(\S*)")


@dataclass(frozen=True)
class NodeStatus:
    name: str
    state: str
    """The base state and its flags, as in IDLE+DRAIN."""
    registered: bool
    reason: str = ""
    reason_by: str = ""
    reason_time: str = ""
    version: str = ""
    started: str = ""
    """When its slurmd started, or last began anew."""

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

    @property
    def decided(self) -> frozenset[str]:
        """The flags that someone has set, and that Slurm would not set again by itself."""
        silent = self.reason.startswith("Not responding") or "REBOOT_ISSUED" in self.flags
        return self.flags & _DECIDED - ({"DOWN"} if silent else set())

    @property
    def in_maintenance(self) -> bool:
        """A roll-out has it, and nothing has gone wrong. Slurm may have added to the reason."""
        return "DRAIN" in self.flags and self.reason.partition(" : ")[0] == MAINTENANCE_REASON

    def put_out_by_slurm(self, slurm_user: str) -> bool:
        """Out of service for a reason that a configuration can cause, and not by anyone's decision."""
        by_slurm = self.reason_by in (slurm_user, "root") and bool(_FROM_CONFIGURATION.match(self.reason))
        return "INVALID_REG" in self.flags or (by_slurm and not self.healthy)

    def __str__(self) -> str:
        return f"{self.state} ({self.reason})" if self.reason else self.state


class Job(NamedTuple):
    id: str
    user: str
    state: str
    partitions: str
    nodes: str
    required_nodes: str = ""
    account: str = ""
    qos: str = ""
    reservation: str = ""
    time_limit: str = ""
    time_min: str = ""
    tres: str = ""
    gres: str = ""
    """What it asks for on each node."""
    shared_gres: str = ""
    """What it asks for in all, for each task and for each socket."""
    licenses: str = ""
    submitted_on: str = ""
    batch: bool = True
    held: bool = False
    priority: int = 0
    time_used: str = ""

    @property
    def on_nodes(self) -> bool:
        return self.state in _ON_NODES

    @property
    def active(self) -> bool:
        """Whether it has yet to end."""
        return self.state != "COMPLETING" and (self.on_nodes or self.state in _WAITING)

    @property
    def waiting(self) -> bool:
        return self.state in _WAITING

    def touches(self, nodes: frozenset[str]) -> bool:
        """Whether the job runs on, or has asked for, one of these nodes."""
        names = self.nodes if self.on_nodes else self.required_nodes
        return bool(names) and not nodes.isdisjoint(expand(names))

    def __str__(self) -> str:
        return f"{self.id} ({self.user}, {self.state.lower()})"


def name_jobs(jobs: Iterable[Job]) -> str:
    ordered = sorted(jobs, key=lambda job: (not job.on_nodes, len(job.id), job.id))
    return f"job{'s' if ordered[1:] else ''} {at_most(20, ordered)}"


class Reservation(NamedTuple):
    name: str
    nodes: str = ""
    partition: str = ""
    licenses: str = ""
    flags: str = ""
    users: str = ""
    groups: str = ""
    accounts: str = ""
    left: float = 0
    """Seconds until it ends."""
    ahead: float = 0
    """Seconds until it begins."""

    def has(self, *flags: str) -> bool:
        return any(each.partition("=")[0] in flags for each in self.flags.split(","))

    def __str__(self) -> str:
        owners = ",".join(filter(None, (self.users, self.groups, self.accounts)))
        return f"{self.name} ({owners})" if owners else self.name


@dataclass
class Live:
    """A cluster at one moment."""

    nodes: dict[str, NodeStatus]
    jobs: list[Job]
    settings: Mapping[str, str] = field(default_factory=dict)
    partitions: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    reservations: dict[str, Reservation] = field(default_factory=dict)
    records: int = 0
    """The jobs that count towards MaxJobCount, ended ones too."""

    @property
    def closed(self) -> dict[str, str]:
        """The states of the partitions that are not open."""
        return {name: each["State"] for name, each in self.partitions.items() if each["State"] != "UP"}


def parse_nodes(text: str) -> list[NodeStatus]:
    """Read `scontrol show nodes`."""
    nodes = []
    for block in re.split(r"^NodeName=", text, flags=re.MULTILINE)[1:]:
        fields = dict(_NODE_FIELD.findall(block))
        reason, started = _REASON.search(block), fields.get("SlurmdStartTime", "None").replace("None", "")
        nodes.append(
            NodeStatus(
                name=block.split(None, 1)[0],
                state=fields.get("State", "UNKNOWN").replace("*", "+NOT_RESPONDING"),
                registered=bool(started),
                reason=reason[1] if reason else "",
                reason_by=(reason[2] or "") if reason else "",
                reason_time=(reason[3] or "") if reason else "",
                version=version[1] if (version := _VERSION.search(block)) else "",
                started=started,
            )
        )
    return nodes


def parse_rows(text: str, names: Sequence[str], separator: str) -> list[dict[str, str]]:
    """Read squeue's fields, each of which ends in `separator`. Users' text may hold any other sign."""
    cells = ["" if each in ("(null)", "N/A") else each for each in text.split(separator)[:-1]]
    rows = (cells[start : start + len(names)] for start in range(0, len(cells), len(names)))
    return [dict(zip(names, (row[0].strip(), *row[1:]))) for row in rows]


def parse_reservations(text: str) -> list[Reservation]:
    """Read `scontrol --oneliner show reservations`, with times in seconds since the epoch."""
    found = []
    for name, rest in re.findall(r"^ReservationName=(.*?) (StartTime=.*)$", text, re.MULTILINE):
        pairs = {key: value.replace("(null)", "") for key, value in reversed(_PAIR.findall(rest))}
        keys = ("Nodes", "PartitionName", "Licenses", "Flags", "Users", "Groups", "Accounts")
        nodes, partition, licenses, flags, users, groups, accounts = (pairs.get(key, "") for key in keys)
        times = (pairs[key] for key in ("EndTime", "StartTime"))
        left, ahead = (int(each) - time.time() if each.isdigit() else 0 for each in times)
        found.append(
            Reservation(name, nodes, partition, licenses, flags, users, groups, accounts, left, ahead)
        )
    return found


_JOB_FIELDS = """JobID UserName State Partition NodeList ReqNodes Account QOS Reservation TimeLimit MinTime
    tres-alloc tres-per-node tres-per-job tres-per-task tres-per-socket Licenses AllocNodes BatchFlag
    PriorityLong TimeUsed"""


def _job(row: Mapping[str, str]) -> Job:
    shared = (each for key in ("job", "task", "socket") for each in row[f"tres-per-{key}"].split(","))
    return Job(
        id=row["JobID"],
        user=row["UserName"],
        state=row["State"],
        partitions=row["Partition"],
        nodes=row["NodeList"],
        required_nodes=row["ReqNodes"],
        account=row["Account"],
        qos=row["QOS"],
        reservation=row["Reservation"],
        time_limit=row["TimeLimit"],
        time_min="" if row["MinTime"] == "0:00" else row["MinTime"],
        tres=row["tres-alloc"],
        gres=row["tres-per-node"],
        shared_gres=",".join(each for each in shared if each.startswith("gres")),
        licenses=row["Licenses"],
        submitted_on=row["AllocNodes"],
        batch=row["BatchFlag"] != "0",
        held=row["PriorityLong"] == "0",
        priority=leading_integer(row["PriorityLong"]),
        time_used=row["TimeUsed"],
    )


def _worth_repeating(argv: Sequence[str], failure: str) -> bool:
    """A slurmctld that runs takes no connection while its backlog is full. The command has not reached it."""
    if "connect failure" in failure or ("config" in argv and " is DOWN" in failure):  # That ends with a ping.
        return systemd.unit("slurmctld").running
    return bool(_BUSY.search(failure)) and not {"squeue", "show", "update"}.isdisjoint(argv)


class Client:
    """Slurm's clients, pointed at one slurm.conf, or at the host's own."""

    def __init__(self, conf: str | None = None, patience: float = 0) -> None:
        """For so many seconds a question is asked again, as slurmctld is slow while all nodes register."""
        self._patience = patience
        self.env = {"SLURM_CONF": conf} if conf else {}

    def scontrol(self, *arguments: str, timeout: float = 120) -> str:
        # With fed_display, it would otherwise show the whole federation's nodes as this cluster's.
        return self._ask(["scontrol", "--local", *arguments], self.env, timeout)

    def _ask(self, argv: Sequence[str], env: Mapping[str, str], timeout: float = 120) -> str:
        deadline = time.monotonic() + self._patience
        while True:
            try:
                return run(argv, env=env, timeout=timeout)
            except HostError as error:
                if time.monotonic() >= deadline or not _worth_repeating(argv, str(error)):
                    raise
                time.sleep(1)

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
        return dict(_SETTING.findall(self.scontrol("show", "config")))

    def nodes(self) -> list[NodeStatus]:
        return parse_nodes(self.scontrol("--all", "show", "nodes"))

    def partition_values(self) -> dict[str, dict[str, str]]:
        text = self.scontrol("--all", "--oneliner", "show", "partitions")
        lines = re.findall(r"^PartitionName=(\S+) (.*)$", text, re.MULTILINE)
        return {name: dict(_PAIR.findall(rest)) for name, rest in lines}

    def partitions(self) -> dict[str, str]:
        """Each partition's state."""
        return {name: each["State"] for name, each in self.partition_values().items()}

    def reservations(self) -> list[Reservation]:
        argv = ["scontrol", "--local", "--oneliner", "show", "reservations"]
        return parse_reservations(self._ask(argv, {**self.env, "SLURM_TIME_FORMAT": "%s"}))

    def queue(self, names: Sequence[str], *options: str) -> list[dict[str, str]]:
        """The fields of `squeue --Format` for each job."""
        separator = f"|{os.urandom(4).hex()}|"
        fields = ",".join(f"{name}:{separator}" for name in names)
        argv = ["squeue", "--all", "--local", "--noheader", f"--Format={fields}", *options]
        return parse_rows(self._ask(argv, self.env), names, separator)

    def jobs(self, *, ended: bool = False) -> list[Job]:
        """The queue; with `ended`, also the jobs that the controller still remembers."""
        return list(map(_job, self.queue(_JOB_FIELDS.split(), *(["--states=all"] if ended else []))))

    def look(self, *, ended: bool = False) -> Live:
        jobs = self.jobs(ended=True)
        return Live(
            {node.name: node for node in self.nodes()},
            [job for job in jobs if ended or job.active or job.on_nodes],
            self.settings(),
            self.partition_values(),
            {each.name: each for each in self.reservations() if not each.name.startswith(FENCE)},
            len(jobs),
        )

    def resume(self, nodes: Iterable[NodeStatus], *, if_down: bool = False) -> None:
        """RESUME has a node scheduled again at once, but also revives it and cancels a pending reboot."""
        ways: dict[str, list[str]] = {"RESUME": [], "UNDRAIN": []}
        for node in nodes:
            down = "DOWN" in node.flags
            gently = not if_down if down else {"REBOOT_REQUESTED", "DRAIN"} <= node.flags
            ways["UNDRAIN" if gently else "RESUME"].append(node.name)
        for way, names in ways.items():
            self.update_nodes(names, f"State={way}")

    def update_nodes(self, names: Iterable[str], *settings: str) -> None:
        ordered = sorted(names)
        for start in range(0, len(ordered), 1000):  # An argument may not exceed 128 KiB.
            self.scontrol("update", f"NodeName={fold_sorted(ordered[start : start + 1000])}", *settings)
