"""Configless mode: hosts fetch their configuration from the controller."""

from __future__ import annotations

import re

from ...module_utils._config.writer import RenderError
from ...module_utils._host.auth import SLURM, key_environment
from .cluster import COMPUTE, CONTROLLER, DATABASE, LOGIN
from .model import Model
from .variable import Variable

VARIABLES = (
    Variable("slurm_configless", "cluster", "bool", False).means(
        "Compute hosts, and from Slurm 23.11 login hosts, fetch their configuration from the controller."
    ),
    Variable("slurm_visit", "cluster", "str", "all", choices=("all", "needed")).means(
        "With `needed`, a run on a configless cluster contacts only the controllers, the database host and "
        "the hosts that need what Slurm cannot bring them."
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
    # By itself a daemon remembers only the file that it started on, and a reload would miss a rotation.
    keys = key_environment(cluster.config_dir) if cluster.auth == SLURM else {}
    rest = "".join(f'Environment="{name}={path}"\n' for name, path in keys.items())
    rest += "Restart=on-failure\nRestartSec=30\n"
    for service, hosts in (("slurmd", nodes), ("sackd", logins)):
        with_own = {host for host in hosts if bundle.measured[host].own_options}
        options = f"--conf-server {conf_server(model)}"
        for chosen, lines in (
            (hosts - with_own, f'Environment="{service.upper()}_OPTIONS={options}"\n'),
            (with_own, f'Environment="OUR_OPTIONS={options}"\n{joining_options(service)}'),
        ):
            # Some units insist on a local slurm.conf. And a host may boot while its controller is away.
            text = f"[Unit]\nConditionPathExists=\n\n[Service]\n{lines}{rest}"
            model.add_drop_in(service, "configless", text, chosen)


def joining_options(service: str) -> str:
    """A unit's lines by which the daemon gets the site's options and then OUR_OPTIONS, at each start.

    Only a later file wins over the site's, and systemd reads the files anew for each command.
    """
    name, file = f"{service.upper()}_OPTIONS", f"/run/slurmwright-{service}.options"
    return (
        f"EnvironmentFile=-{file}\nExecStartPre=+/bin/rm -f {file}\n"
        f"""ExecStartPre=+/bin/sh -c 'echo "{name}=${name} $OUR_OPTIONS" >{file}'\n"""
    )
