"""Which Slurm release a cluster's files are written and checked for."""

from __future__ import annotations

from collections.abc import Iterable

from ...module_utils._config import releases
from ...module_utils._config.writer import RenderError
from ...module_utils._findings import Rule
from .._describe.cluster import CONTROLLER, Cluster, Host
from .._describe.faults import Faults

VERSION_DIFFERS = Rule(
    "version-not-as-declared",
    "warning",
    "The controller has another Slurm release than slurm_version says.",
    "Files are written for the installed release, and no package is ever upgraded. `render`, which asks no "
    "host, would write for the declared one.",
)


def installed(hosts: Iterable[Host], fact: str = "version") -> list[str]:
    versions = (host.facts.get("slurm_installed", {}).get(fact) for host in hosts)
    return list(dict.fromkeys(str(version) for version in versions if version))


def choose(cluster: Cluster, faults: Faults, on_controller: str = "") -> str | None:
    """The controller's release, else the declared one, else what hosts have or would get. None if unknown."""
    declared = None
    with faults.caught():
        try:
            if cluster.variables["slurm_version"] is not None:
                declared = str(releases.parse(cluster.variables["slurm_version"]))
        except ValueError as error:
            raise RenderError("slurm_version", f"{error}.", "Put it in quotes.") from None
    controllers = [cluster.hosts[name] for name in cluster.role(CONTROLLER)]
    actual = on_controller or next(iter(installed(controllers)), None)
    if actual and declared and str(releases.parse(actual)) != declared:
        message = f"slurm_version is {declared}, but the controller has {actual}, which is what counts."
        faults.add(VERSION_DIFFERS.finding(message, "Correct slurm_version, or remove it."))
    others = (*installed(controllers, "available_version"), *installed(cluster.hosts.values()))
    return actual or declared or next(iter(others), None)
