"""Configless mode: hosts fetch their configuration from the controller."""

from __future__ import annotations

import re

from ...module_utils._config.writer import RenderError
from .cluster import COMPUTE, CONTROLLER, DATABASE, LOGIN
from .model import Model
from .variable import Variable

VARIABLES = (
    Variable("slurm_configless", "cluster", "bool", False).means(
        "Compute hosts, and from Slurm 23.11 login hosts, fetch their configuration from the controller."
    ),
)
_CONTROLLER = re.compile(r"([^(]+)(?:\((.*)\))?")


def conf_server(model: Model) -> str:
    """The value of --conf-server. Before 23.11 it names the primary and one backup."""
    port = model.setting("SlurmctldPort").partition("-")[0] or "6817"
    entries = [_CONTROLLER.fullmatch(each) for each in model.setting("SlurmctldHost").split("\n")]
    addresses = [entry[2] or entry[1] for entry in entries if entry]
    if not addresses or not all(re.fullmatch(r"[\w.:-]+", each) for each in (*addresses, port)):
        raise RenderError(
            "slurm_configless", "It needs a plain SlurmctldHost and port.", "Correct slurm_conf."
        )
    return ",".join(f"[{each}]:{port}" if ":" in each else f"{each}:{port}" for each in addresses)


def contribute(model: Model) -> None:
    cluster, bundle = model.cluster, model.bundle
    if not cluster.variables["slurm_configless"]:
        return
    model.need("SlurmctldParameters", "enable_configless", "slurm_configless")
    servers = {*cluster.role(CONTROLLER), *cluster.role(DATABASE)}
    nodes = frozenset(cluster.role(COMPUTE)) - servers
    logins = frozenset(cluster.role(LOGIN) if model.release >= (23, 11) else ()) - servers - nodes
    bundle.configless = nodes | logins
    bundle.services["sackd"] = logins
    for service, hosts in (("slurmd", nodes), ("sackd", logins)):
        # Some units insist on a local slurm.conf. And a host may boot while its controller is away.
        text = (
            "[Unit]\nConditionPathExists=\n\n[Service]\n"
            f'Environment="{service.upper()}_OPTIONS=--conf-server {conf_server(model)}"\n'
            "Restart=on-failure\nRestartSec=30\n"
        )
        model.add_drop_in(service, "configless", text, hosts)
