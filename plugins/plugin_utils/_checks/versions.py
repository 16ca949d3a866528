"""Which Slurm release a cluster's files are written and checked for."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from typing import Any

from ...module_utils._config import order, releases
from ...module_utils._config.writer import RenderError
from ...module_utils._findings import Finding, Rule
from .._database.connection import needs_starting
from .._database.service import uses_slurmdbd
from .._describe.cluster import CONTROLLER, DATABASE, ROLES, Cluster, installed_versions
from .._describe.faults import Faults
from .._run.run import Run

VERSION_DIFFERS = Rule(
    "version-not-as-declared",
    "warning",
    "The controller has another Slurm release than slurm_version says.",
    "Files are written for the installed release, which only `upgrade` changes. `render`, which asks no "
    "host, would write for the declared one.",
)
OUT_OF_ORDER = Rule(
    "version-out-of-order",
    "error",
    "A host's Slurm is newer than a daemon that it depends on, or too old for it.",
    "No controller may be newer than slurmdbd, and no node or client newer than a controller. A daemon talks "
    "to the two releases before its own, and from 24.11 to three.",
)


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
    actual = on_controller or next(iter(installed_versions(controllers)), None)
    if actual and declared and str(releases.parse(actual)) != declared:
        message = f"slurm_version is {declared}, but the controller has {actual}, which is what counts."
        faults.report(VERSION_DIFFERS, message, "Correct slurm_version, or remove it.")
    others = (
        *installed_versions(controllers, "available_version"),
        *installed_versions(cluster.hosts.values()),
    )
    return actual or declared or next(iter(others), None)


def check_order(run: Run) -> list[Finding]:
    """Compare the releases that hosts have or, if they are bare, would get."""
    faults, accounting = Faults(), run.accounting
    having = {name: of_host(run.cluster.hosts[name].installed) for name in run.reached}
    having[run.deployed.source] = having.get(run.deployed.source) or run.deployed.version
    above = {f"slurmctld on {name}": having[name] for name in run.controllers if having.get(name)}
    database = {}
    if accounting and uses_slurmdbd(run.target.conf):
        running = (
            accounting.found.version if accounting.found and not needs_starting(run, accounting.host) else ""
        )
        if version := running or of_host(accounting.setup.installed if accounting.setup else {}):
            database["slurmdbd"] = version
    for name, version in having.items():
        if set(ROLES).intersection(run.cluster.hosts[name].groups) == {DATABASE}:
            continue  # The database host goes first in an upgrade, and its commands are for slurmdbd.
        daemons = database if name in run.controllers else {**above, **database}
        if version and (
            fault := next(filter(None, (_misfit(version, *each) for each in daemons.items())), None)
        ):
            faults.add(fault, name)
    return faults.findings()


def of_host(installed: Mapping[str, Any]) -> str:
    return str(installed.get("version") or installed.get("available_version") or "")


@cache
def _misfit(version: str, daemon: str, its_version: str) -> Finding | None:
    own, other = releases.parse(version), releases.parse(its_version)
    if order.can_talk(other, own):
        return None
    how = "newer than" if own > other else f"more than {order.window(other)} releases older than"
    message = f"It has, or would get, Slurm {own}. That is {how} the {other} of {daemon}."
    return OUT_OF_ORDER.finding(
        message, "Run `upgrade`, or offer this host the release that the cluster has."
    )
