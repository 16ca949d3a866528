"""A configuration against the host that is to run slurmd with it."""

from __future__ import annotations

import os
import socket
from collections.abc import Iterator, Mapping
from dataclasses import replace

from .._config import keys, slurm_conf
from .._config.document import load
from .._config.hostlist import HostlistError, expand, fold_sorted
from .._config.slurm_conf import Node, SlurmConf
from .._findings import Finding, Rule
from .._host.cpu import cpu_facts
from .._host.memory import memory_facts
from .._host.node import tmp_disk_facts
from .._host.programs import check_programs, node_programs
from .gres_records import files_of
from .hardware import check_hardware, node_path

HOST_NOT_A_NODE = Rule(
    "host-not-a-node",
    "error",
    "No node of slurm.conf has this host's name.",
    "Unless started with -N, slurmd looks for the node whose NodeHostname, which defaults to its NodeName, "
    "is the host's short name or one of its aliases. If there is none, it exits.",
)
DEVICE_MISSING = Rule(
    "gres-device-missing",
    "error",
    "gres.conf names a device file that the host does not have.",
    "slurmd waits 20 seconds for each File of gres.conf and then exits. The usual causes are a driver that "
    "is not loaded and a failed GPU.",
)


def validate_node(
    files: Mapping[str, str], name: str | None, release: str
) -> tuple[str | None, list[Finding]]:
    """The node that this host is, and what stands against it. Raises ValueError if `files` can't be read."""
    conf = slurm_conf.read(files)
    if problems := [*conf.document.problems, *conf.problems]:
        raise ValueError(str(problems[0]))
    hostname = socket.gethostname()
    node = conf.nodes.get(name) if name else own_node(conf, hostname)
    if not node:
        return None, [_not_a_node(conf, name, hostname.partition(".")[0])]
    facts = {
        "slurm_memory": memory_facts(0),
        "slurm_cpu": cpu_facts(),
        "slurm_tmp_disk": tmp_disk_facts(node_path(conf.get("TmpFS", "/tmp"), node)),
    }
    findings = [
        *check_hardware(conf, {node.name: facts}, release),
        *check_devices(files, node.name),
        *check_programs(node_programs(conf.document), conf.get("SlurmdUser", "root")),
    ]
    return node.name, [replace(finding, host=node.name) for finding in findings]


def own_node(conf: SlurmConf, hostname: str) -> Node | None:
    """The node that slurmd takes for its own, as far as that shows without resolving a name."""
    by_hostname = {node.hostname: node for node in reversed(conf.nodes.values())}
    names = (hostname.partition(".")[0], hostname, "localhost")
    return next((by_hostname[name] for name in names if name in by_hostname), None)


def check_devices(files: Mapping[str, str], node: str) -> Iterator[Finding]:
    if "gres.conf" not in files:
        return
    for record in load(files, "gres.conf").records:
        pair = files_of(record)
        try:
            if not pair or (record.kind == "NodeName" and node not in expand(record.name)):
                continue
            missing = [path for path in expand(pair.value) if not os.path.exists(path)]
        except HostlistError:
            continue  # The static rules report it.
        if missing:
            yield DEVICE_MISSING.finding(
                f"{fold_sorted(missing)} does not exist, so slurmd would not start.",
                "Load the device's driver, or correct gres.conf and the node's Gres.",
                file=pair.file,
                line=pair.line,
            )


def _not_a_node(conf: SlurmConf, name: str | None, hostname: str) -> Finding:
    if name:
        message, fix = f"There is no node named {name}.", "Add a NodeName line for it."
    else:
        message = f"No node has the host name {hostname}, so slurmd would exit."
        fix = f"Add a NodeName line for it, or give its node NodeHostname={hostname}."
    if close := keys.closest(name or hostname, list(conf.nodes)[:5000]):
        fix += f" Did you mean {close}?"
    return HOST_NOT_A_NODE.finding(message, fix, file="slurm.conf", host=name or hostname)
