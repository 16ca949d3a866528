"""A cluster that stays in its federation, although the inventory or its new files no longer say so."""

from __future__ import annotations

from ...module_utils._accounting.records import LEAVING, Subject
from ...module_utils._config.slurm_conf import SlurmConf
from ...module_utils._findings import Finding, Rule
from .._run.run import Run

UNDECLARED = Rule(
    "federation-not-declared",
    "warning",
    "A cluster stays in a federation that its inventory or its files no longer provide for.",
    "Membership lies in the database, and only `slurm_federation: false` ends it. Until then jobs go to the "
    "other members, and without fed_display they vanish from their owners' squeue. So files without it, "
    "as after turning accounting off or a rollback, are an error.",
)


def _displays(conf: SlurmConf | None) -> bool:
    return conf is not None and "fed_display" in conf.options("FederationParameters")


def stays(run: Run) -> bool:
    """Whether we set it up as a member, and nothing takes it out. Assumed if slurmdbd cannot be asked."""
    cluster, found = run.cluster, run.accounting.found if run.accounting else None
    ours = run["slurm_defaults"] and cluster.typed("FederationParameters") is None
    declared = cluster.declared.records.get(Subject("cluster", cluster.name.lower())) or {}
    leaves = declared.get("Federation") == "" and run.mode != "rollback"
    if not ours or leaves or not _displays(run.deployed.conf):
        return False
    own = found.cluster(cluster.name) if found else None
    return own is None or (bool(own.get("Federation")) and own.get("FedState") != LEAVING)


def check(run: Run) -> list[Finding]:
    name = run.cluster.name
    if not run.cluster.stays_federated:
        return []
    if not _displays(run.target.conf):
        message = f"The cluster {name} stays in its federation, but these files are for one that is not."
        fix = "First let it leave, by a run of `install` with accounting on and slurm_federation false."
        return [UNDECLARED.finding(message, fix, severity="error")]
    message = f"The cluster {name} stays in its federation, although slurm_federation is not set."
    fix = "Name the federation there, or set it to false to leave."
    return [UNDECLARED.finding(message, fix)] if run["slurm_federation"] is None else []
