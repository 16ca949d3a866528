"""What Slurm's own commands say about a cluster. Nothing here comes from the collection."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field

Shell = Callable[[str], str]
"""Runs a script as root on the controller, and returns all that it printed."""
Place = tuple[str, str, str]
"""The kind, name and key of a value, such as ("partition", "batch", "MaxTime")."""

_JOB_FIELDS = "Name JobArrayID State PriorityLong RestartCnt Partition NodeList Reason Reservation"
_SQUEUE = "squeue -ahr -t all -O " + ",".join(f"'{name}:;'" for name in _JOB_FIELDS.split())
_KINDS = {
    "PartitionName": "partition",
    "NodeName": "node",
    "ReservationName": "reservation",
    "LicenseName": "licence",
}
_CLOSING_FLAGS = frozenset(("DOWN", "DRAIN", "FAIL", "FUTURE", "REBOOT_REQUESTED"))
_NODE_KEYS = """AvailableFeatures Boards CoresPerSocket CoreSpecCount CpuBind CPUTot Gres MemSpecLimit
    NodeAddr Port RealMemory Sockets State ThreadsPerCore TmpDisk Weight"""
_PASSING_SETTINGS = ("BOOT_TIME", "HASH_VAL", "NEXT_JOB_ID")
_DERIVED_PARTITION_KEYS = ("TRES", "TotalCPUs", "TotalNodes")


class NoAnswer(Exception):
    """The controller did not answer."""


@dataclass(frozen=True)
class JobReading:
    name: str
    id: str
    state: str
    priority: str
    restarts: str
    partition: str
    nodes: str
    reason: str
    reservation: str

    @property
    def pending(self) -> bool:
        return self.state == "PENDING"

    @property
    def on_nodes(self) -> bool:
        return self.state in ("RUNNING", "SUSPENDED", "CONFIGURING", "COMPLETING")

    @property
    def held(self) -> bool:
        return self.pending and self.priority == "0"

    @property
    def summary(self) -> str:
        detail = {"RUNNING": f"on {self.nodes}", "PENDING": self.reason.split()[0].rstrip(",")}
        return f"{self.id} {self.name} {detail.get(self.state, self.state)}"

    def __str__(self) -> str:
        return f"job {self.id} ({self.name})"


@dataclass
class Reading:
    records: dict[tuple[str, str], dict[str, str]] = field(default_factory=dict)
    """The fields of each partition, node, reservation and licence, and those of the configuration."""
    jobs: dict[str, JobReading] = field(default_factory=dict)

    def all(self, kind: str) -> dict[str, dict[str, str]]:
        return {name: fields for (each, name), fields in self.records.items() if each == kind}

    def get(self, place: Place) -> str | None:
        kind, name, key = place
        if (kind, key) == ("node", "State") and (kind, name) in self.records:
            return ",".join(sorted(self.flags(name) & _CLOSING_FLAGS))
        value = self.records.get((kind, name), {}).get(key)
        return value and _comparable(key, value)

    def flags(self, node: str) -> set[str]:
        """A reboot that has begun counts as one that is still asked for."""
        state = self.records["node", node]["State"].replace("REBOOT_ISSUED", "REBOOT_REQUESTED")
        return set(state.replace("*", "+NOT_RESPONDING").split("+"))

    def configured(self) -> dict[Place, str | None]:
        """Return each value that the files decide."""
        places = [("setting", "", key) for key in self.records["setting", ""] if key not in _PASSING_SETTINGS]
        for name, fields in self.all("partition").items():
            places += [("partition", name, key) for key in fields if key not in _DERIVED_PARTITION_KEYS]
        places += [("node", name, key) for name in self.all("node") for key in _NODE_KEYS.split()]
        places += [("licence", name, "Total") for name in self.all("licence")]
        return {place: self.get(place) for place in places}


def read(shell: Shell, *kinds: str, jobs: bool = False, since: int = 0) -> Reading:
    """Show some of config, partition, node, reservation and licenses, and the jobs from an ID on."""
    commands = [f"scontrol -a {'' if kind == 'config' else '-o'} show {kind}" for kind in kinds]
    output = shell(" && ".join([*commands, *[_SQUEUE] * jobs, "echo answered"]))
    if not output.endswith("answered\n"):
        raise NoAnswer(output.strip()[-300:])
    reading = Reading()
    for line in output.splitlines():
        if kind := _KINDS.get(line.partition("=")[0]):
            (_, name), *fields = re.findall(r"(?:^| )(\w+)=(.*?)(?= +[\w/]+=| *$)", line)
            reading.records[kind, name] = dict(fields)
        elif setting := re.fullmatch(r"([\w\[\]]+) *= ?(.*)", line):
            reading.records.setdefault(("setting", ""), {})[setting[1]] = setting[2]
        elif line.count(";") == len(_JOB_FIELDS.split()):
            job = JobReading(*line.split(";")[:-1])
            if int(re.split("[_+]", job.id)[0]) >= since:
                reading.jobs[job.name + re.sub(r"^\d+", "", job.id)] = job
    return reading


def read_everything(shell: Shell, since: int = 0) -> Reading:
    return read(shell, "config", "partition", "node", "reservation", "licenses", jobs=True, since=since)


def hosts(text: str) -> list[str]:
    """Expand lists such as n[1-2,4], which is all that these clusters need."""

    def expanded(match: re.Match[str]) -> str:
        spans = [[int(end) for end in span.split("-")] for span in match[1].split(",")]
        return ",".join(f"n{number}" for span in spans for number in range(span[0], span[-1] + 1))

    return re.findall(r"\bn\d+\b", re.sub(r"n\[([\d,-]+)\]", expanded, text))


def _comparable(key: str, value: str) -> str:
    if key == "Nodes":
        return ",".join(sorted(hosts(value)))
    if key == "Gres":
        return re.sub(r"\(S:.*?\)", "", value)
    return ",".join(sorted(value.split(","))) if key == "AvailableFeatures" else value.removesuffix(" sec")
