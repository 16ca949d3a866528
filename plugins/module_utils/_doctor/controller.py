"""What a running slurmctld says of itself and its nodes."""

from __future__ import annotations

import re
import time
from dataclasses import asdict
from typing import Any

from .._accounting.sacctmgr import Sacctmgr
from .._host.shell import HostError
from .._slurm.live import Client, parse_nodes

_DETAIL = re.compile(r"^ {3}(?:NodeAddr|Partitions)=.*", re.MULTILINE)
_STAMP = r"^\[(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)"
_PAIR = re.compile(r"(\w+)=(\S+)")


def live_state(conf_path: str | None) -> dict[str, Any]:
    client = Client(conf_path)
    try:
        config = client.scontrol("show", "config", timeout=30)
        nodes = client.scontrol("--all", "show", "nodes")
        partitions = client.partitions()
    except HostError as error:
        return {"problem": str(error).replace("\n", " | ")[-400:]}
    state = {**parse_config(config), "nodes": parse_node_details(nodes), "partitions": partitions}
    accounted = re.search(r"^AccountingStorageType += \S*slurmdbd", config, re.MULTILINE)
    return {**state, "accounting": _accounting(conf_path)} if accounted else state


def _accounting(conf_path: str | None) -> dict[str, Any]:
    """The clusters whose controllers slurmdbd knows, or why it cannot be asked."""
    try:
        return {"registered": Sacctmgr(conf_path).registered()}
    except HostError as error:
        return {"problem": str(error).splitlines()[-1][-300:]}


def parse_config(text: str) -> dict[str, Any]:
    settings = dict(re.findall(r"^(HASH_VAL|SLURM_VERSION) += (.*)$", text, re.MULTILINE))
    return {
        "version": settings.get("SLURM_VERSION"),
        "file_is_loaded": not settings.get("HASH_VAL", "").startswith("Different"),
    }


def last_reconfigure(log: str) -> float | None:
    """The latest time at which slurmctld may have had the nodes reload, going by the end of its log."""
    stamps = re.findall(rf"{_STAMP}.*(?:Processing Reconfiguration|Reconfigure signal)", log, re.MULTILINE)
    stamps = stamps[-1:] or re.findall(_STAMP, log, re.MULTILINE)[:1]
    return time.mktime(time.strptime(stamps[0], "%Y-%m-%dT%H:%M:%S")) + 1 if stamps else None


def parse_node_details(text: str) -> list[dict[str, Any]]:
    """Read `scontrol show nodes`, with the addresses that the controller has learnt."""
    nodes = []
    for block in re.split(r"^(?=NodeName=)", text, flags=re.MULTILINE)[1:]:
        details = dict(_PAIR.findall(" ".join(_DETAIL.findall(block))))
        (status,) = parse_nodes(block)
        nodes.append(
            {
                "status": asdict(status),
                "address": details.get("NodeAddr", status.name),
                "hostname": details.get("NodeHostName", status.name),
                "port": int(details["Port"]) if "Port" in details else None,
                "version": details.get("Version"),
                "partitions": details["Partitions"].split(",") if "Partitions" in details else [],
            }
        )
    return nodes
