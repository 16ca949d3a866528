"""slurmrestd, and the key that signs its users' tokens."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ...module_utils._config import values
from ...module_utils._config.writer import RenderError, Settings
from ...module_utils._findings import Rule
from ...module_utils._host.address import is_loopback
from ...module_utils._store.files import JWT_KEY
from .cluster import CONTROLLER, LOGIN, Cluster, Host
from .given_keys import read_key
from .model import Model
from .variable import Variable

VARIABLES = (
    Variable("slurm_restd", "host", "bool", False).means(
        "Runs slurmrestd on the host, for users with a token."
    ),
    Variable("slurm_restd_listen", "host", "str", "127.0.0.1:6820").means(
        "The address and port on which it listens. It speaks plain HTTP."
    ),
    Variable("slurm_jwt_key", "cluster", "str", None, secret=True).means(
        "The key that signs tokens, in base64, best from a vault. Without it one is made, and kept."
    ),
)
EXPOSED = Rule(
    "restd-exposed",
    "warning",
    "slurmrestd listens beyond the loopback address.",
    "Tokens cross the network unencrypted, and whoever reads one can act as its user until it expires.",
)
_CONTROLLER_PLUGINS: dict[tuple[int, int], str] = {(22, 5): "v0.0.38", (23, 2): "v0.0.39"}
_LISTEN = re.compile(r"(?:([A-Za-z0-9][A-Za-z0-9.-]*|\[[0-9A-Fa-f:.]+\]):)?([0-9]{1,5})")


def hosts_of(cluster: Cluster) -> list[Host]:
    return [host for host in cluster.hosts.values() if host.variables["slurm_restd"]]


def listens_on(host: Host) -> tuple[str, int]:
    match = _LISTEN.fullmatch(host.variables["slurm_restd_listen"])
    if not match or not 1024 <= int(match[2]) <= 65535:
        fix = "Write one such as 127.0.0.1:6820, with a port from 1024."
        raise RenderError(
            "slurm_restd_listen", "This is no address and port for an unprivileged daemon.", fix
        )
    return match[1] or "127.0.0.1", int(match[2])


def contribute(model: Model) -> None:
    cluster, hosts = model.cluster, hosts_of(model.cluster)
    if not hosts:
        return
    for key, value in trust_tokens(model, cluster.role(CONTROLLER)).items():
        model.need(key, value, "slurm_restd")
    names = frozenset(host.name for host in hosts)
    model.bundle.services["slurmrestd"] = names
    model.bundle.packages["jwt"] |= names.union(cluster.role(LOGIN))
    by_place: dict[tuple[str, int], list[str]] = {}
    for host in hosts:
        with model.faults.caught(host.name):
            by_place.setdefault(listens_on(host), []).append(host.name)
    for (address, port), chosen in by_place.items():
        if not is_loopback(address):
            fix = f"Put a proxy with TLS before it, or add {EXPOSED.name} to slurm_ignore_rules."
            model.faults.report(EXPOSED, f"slurmrestd takes tokens in the clear on {address}.", fix, *chosen)
        # The packages' units run it as root, which it refuses, and on every address. SchedMD's asks for
        # that in SLURMRESTD_LISTEN, which adds to the command line.
        text = (
            "[Unit]\nConditionPathExists=\n\n[Service]\nUser=slurmrestd\nGroup=\nDynamicUser=yes\n"
            "Environment=SLURM_JWT=daemon\nUnsetEnvironment=SLURMRESTD_LISTEN\nExecStart=\n"
            f"ExecStart={cluster.folder_of('scontrol').removesuffix('/bin')}/sbin/slurmrestd "
            f"-a rest_auth/jwt{_plugins(model)} $SLURMRESTD_OPTIONS {address}:{port}\n"
        )
        model.add_drop_in("slurmrestd", "listen", text, chosen)


def _plugins(model: Model) -> str:
    """It loads all by default, and dies of the one for slurmdbd where there is none."""
    if model.setting("AccountingStorageType").endswith("slurmdbd"):
        return ""
    return f" -s {_CONTROLLER_PLUGINS.get(model.release, 'slurmctld')}"


def trust_tokens(model: Model, hosts: Iterable[str]) -> Settings:
    """Give some hosts the key, unless the site has placed its own. Returns the settings that use it."""
    cluster, chosen = model.cluster, frozenset(hosts)
    model.bundle.packages["jwt"] = model.bundle.packages.get("jwt", frozenset()) | chosen
    own = model.typed.get("AuthAltParameters") or ""
    if {"jwt_key", "jwks"} & values.options(own).keys():
        has_file = chosen <= set(cluster.role(CONTROLLER))
        return {"AuthAltTypes": "auth/jwt", "AuthAltParameters": own} if has_file else {}
    path = f"{cluster.config_dir}/{JWT_KEY}"
    holders = chosen - {host for extra in model.bundle.extras if extra.path == path for host in extra.hosts}
    given = cluster.variables["slurm_jwt_key"]
    key = cluster.jwt_key if given is None else read_key("slurm_jwt_key", given, 32)
    model.add_file(path, key, holders, 0o600, model.slurm_user)
    return {"AuthAltTypes": "auth/jwt", "AuthAltParameters": f"jwt_key={path}"}
