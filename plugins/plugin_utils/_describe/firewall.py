"""The ports that each host's firewall is to let through, as a file that is switched with the others."""

from __future__ import annotations

import ipaddress
import json
import re
from collections.abc import Iterator

from ...module_utils._config.writer import RenderError
from ...module_utils._deploy.ports import FORMAT
from ...module_utils._host.address import is_loopback
from ...module_utils._store.files import PORTS_FILE
from . import restd
from .cluster import COMPUTE, CONTROLLER, LOGIN, Host
from .model import Model
from .variable import Variable

VARIABLES = (
    Variable("slurm_firewall", "cluster", "bool", False).means(
        "Open Slurm's ports on the hosts where firewalld or ufw is active."
    ),
    Variable("slurm_firewall_sources", "host", "list", []).means(
        "The networks that may use those ports. Without any, all may."
    ),
)
_SRUN_PORTS = "60001-63000"


def contribute(model: Model) -> None:
    cluster = model.cluster
    if not cluster.variables["slurm_firewall"]:
        return
    if model.opinionated:
        model.defaults["SrunPortRange"] = _SRUN_PORTS
    if not model.setting("SrunPortRange"):
        message = "Without it srun listens on any port, so slurm_firewall cannot open them."
        raise RenderError("slurm_conf.SrunPortRange", message, f"Set it, to {_SRUN_PORTS} for example.")
    ports: dict[str, set[str]] = {}
    for key, value, hosts in _listeners(model):
        if not re.fullmatch(r"[0-9]{1,5}(-[0-9]{1,5})?", value):
            raise RenderError(key, f"A firewall cannot open {value!r}.", "Write a port, or FIRST-LAST.")
        for name in hosts:
            ports.setdefault(name, set()).add(
                "-".join(dict.fromkeys(str(int(each)) for each in value.split("-")))
            )
    alike: dict[str, list[str]] = {}
    for name, own in ports.items():
        host = cluster.hosts[name]
        with model.faults.caught(name):
            listed = {
                "ports": sorted(own),
                "sources": _sources(host),
                "network": host.variables["slurm_network"],
            }
            alike.setdefault(json.dumps({"format": FORMAT.number, **listed}), []).append(name)
    for text, names in alike.items():
        model.add_file(PORTS_FILE, f"{text}\n", names)


def _listeners(model: Model) -> Iterator[tuple[str, str, list[str]]]:
    cluster, services = model.cluster, model.bundle.services

    def setting(key: str, default: str, hosts: list[str]) -> tuple[str, str, list[str]]:
        return f"slurm_conf.{key}", model.setting(key) or default, hosts

    yield setting("SlurmctldPort", "6817", cluster.role(CONTROLLER))
    yield setting("AccountingStoragePort", "6819", list(services.get("slurmdbd", ())))
    for server in restd.hosts_of(cluster):
        address, port = restd.listens_on(server)
        yield "slurm_restd_listen", str(port), [] if is_loopback(address) else [server.name]
    # A batch script runs srun on its first node.
    yield setting(
        "SrunPortRange", "", [host for role in (CONTROLLER, LOGIN, COMPUTE) for host in cluster.role(role)]
    )
    usual = model.setting("SlurmdPort") or "6818"
    for host, node in model.bundle.node_of.items():
        yield "slurm_conf.SlurmdPort", model.nodes[node].get("Port", usual), [host]


def _sources(host: Host) -> list[str]:
    """Spelt as the firewalls print them, or a rule would never be found again."""
    found = set()
    for each in host.variables["slurm_firewall_sources"]:
        try:
            network = ipaddress.ip_network(str(each).strip(), strict=False)
        except ValueError:
            fix = "Write it as 10.20.0.0/16."
            raise RenderError("slurm_firewall_sources", f"{each!r} is no address or network.", fix) from None
        found.add(str(network.network_address if network.num_addresses == 1 else network))
    return sorted(found)
