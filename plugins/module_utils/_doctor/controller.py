"""What a running slurmctld says of itself and its nodes."""

from __future__ import annotations

import re
import time
from dataclasses import dataclass, field
from typing import NamedTuple

from .._accounting.sacctmgr import Sacctmgr
from .._host.shell import HostError
from .._slurm.live import Client, NodeStatus, parse_nodes

_DETAIL = re.compile(r"^ {3}(?:NodeAddr|Partitions)=.*", re.MULTILINE)
_STAMP = r"^\[(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)"
_PAIR = re.compile(r"(\w+)=(\S+)")


class LiveNode(NamedTuple):
    status: NodeStatus
    address: str
    hostname: str
    port: int | None
    version: str | None
    partitions: list[str]


@dataclass
class ControllerState:
    problem: str = ""
    """Why slurmctld gave no answer."""
    version: str = ""
    file_is_loaded: bool = True
    nodes: list[LiveNode] = field(default_factory=list)
    partitions: dict[str, str] = field(default_factory=dict)
    registered: list[str] | None = None
    """The clusters whose controllers slurmdbd knows, if there is one and it answers."""
    database_problem: str = ""


def live_state(conf_path: str | None) -> ControllerState:
    client = Client(conf_path)
    try:
        settings = client.settings()
        nodes, partitions = parse_node_details(client.scontrol("--all", "show", "nodes")), client.partitions()
    except HostError as error:
        return ControllerState(str(error).replace("\n", " | ")[-400:])
    loaded = not settings.get("HASH_VAL", "").startswith("Different")
    state = ControllerState("", settings.get("SLURM_VERSION", ""), loaded, nodes, partitions)
    try:
        if settings.get("AccountingStorageType", "").endswith("slurmdbd"):
            state.registered = list(Sacctmgr(conf_path).registered())
    except HostError as error:
        state.database_problem = str(error).splitlines()[-1][-300:]
    return state


def last_reconfigure(log: str) -> float | None:
    """The latest time at which slurmctld may have had the nodes reload, going by the end of its log."""
    stamps = re.findall(rf"{_STAMP}.*(?:Processing Reconfiguration|Reconfigure signal)", log, re.MULTILINE)
    stamps = stamps[-1:] or re.findall(_STAMP, log, re.MULTILINE)[:1]
    return time.mktime(time.strptime(stamps[0], "%Y-%m-%dT%H:%M:%S")) + 1 if stamps else None


def parse_node_details(text: str) -> list[LiveNode]:
    """Read `scontrol show nodes`, with the addresses that the controller has learnt."""
    nodes = []
    for block in re.split(r"^(?=NodeName=)", text, flags=re.MULTILINE)[1:]:
        details = dict(_PAIR.findall(" ".join(_DETAIL.findall(block))))
        (status,) = parse_nodes(block)
        names = (details.get(key, status.name) for key in ("NodeAddr", "NodeHostName"))
        port = int(details["Port"]) if "Port" in details else None
        partitions = details["Partitions"].split(",") if "Partitions" in details else []
        nodes.append(LiveNode(status, next(names), next(names), port, details.get("Version"), partitions))
    return nodes
