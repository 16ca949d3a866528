"""What slurm.conf needs for accounting, and the variables that declare its content."""

from __future__ import annotations

from ...module_utils._config import values
from ...module_utils._config.writer import RenderError, text_value
from ...module_utils._findings import Rule, not_none
from .cluster import Database
from .model import Model
from .sharing import federation_of, tres_of
from .variable import Variable

VARIABLES = (
    Variable("slurm_qos", "cluster", "dict", {}).means(
        "QOS by name, with sacctmgr's keys. They are shared by all clusters of a database."
    ),
    Variable("slurm_accounts", "cluster", "dict", {}).means(
        "The cluster's accounts by name, with sacctmgr's keys, `users` and `unix_groups`. `root` holds its "
        "overall limits."
    ),
    Variable("slurm_users", "cluster", "dict", {}).means(
        "The cluster's users by name, with sacctmgr's keys and `accounts`. Once any user is declared, only "
        "users with an association can submit."
    ),
    Variable("slurm_accounting_prune", "cluster", "list", []).means(
        "What is deleted unless it is declared: any of `users`, `accounts`, `qos` and `limits`."
    ),
    Variable("slurm_federation", "cluster", "raw", None).means(
        "The federation that the cluster joins. With false it drains and leaves. Unset, it stays as it is."
    ),
    Variable("slurm_cluster_features", "cluster", "list", None).means(
        "The features by which `--cluster-constraint` selects the cluster in its federation."
    ),
)

NOT_ENFORCED = Rule(
    "limits-not-enforced",
    "warning",
    "Limits are declared, but Slurm would not enforce them.",
    "That takes `limits` in AccountingStorageEnforce, which also shuts out every user without an "
    "association. So it is the default only once users are declared.",
)
_NOT_LIMITS = ("Fairshare", "Priority", "Description", "Parent", "Preempt", "PreemptMode", "DefaultQOS")


def contribute(model: Model) -> None:
    cluster, database = model.cluster, model.cluster.database
    if not database:
        return
    limited = [
        key
        for subject, settings in cluster.declared.records.items()
        if subject.kind in ("qos", "association")
        for key, value in (settings or {}).items()
        if value and key not in _NOT_LIMITS
    ]
    if model.opinionated:
        _add_defaults(model, database)
        for kind in sorted(tres_of(cluster)):
            model.need("AccountingStorageTRES", kind, "A limit on it")
    enforced = values.options(model.setting("AccountingStorageEnforce"))
    if limited and not {"limits", "safe", "all"} & enforced.keys():
        message = f"The cluster {cluster.name} would ignore {limited[0]} and every other limit."
        fix = (
            "Declare its users, or set AccountingStorageEnforce in slurm_conf to [associations, limits, qos]."
        )
        model.faults.report(NOT_ENFORCED, message, fix)


def _add_defaults(model: Model, database: Database) -> None:
    cluster, defaults = model.cluster, model.defaults
    defaults["AccountingStorageType"] = "accounting_storage/slurmdbd"
    if database.host and "AccountingStorageHost" not in model.typed:
        defaults["AccountingStorageHost"] = _address(model, database)
        if ":" in defaults["AccountingStorageHost"]:
            model.need("CommunicationParameters", "EnableIPv6", "An IPv6 address")
    if database.host and (port := database.home.typed("DbdPort", "slurm_dbd_conf")):
        defaults["AccountingStoragePort"] = text_value(port, "slurm_dbd_conf.DbdPort")
    if database.host and "gpu" in values.items(model.setting("GresTypes")):
        defaults["AccountingStorageTRES"] = "gres/gpu"
    records = cluster.declared.records.items()
    users = [own for each, own in records if each.user or (each.kind == "member" and own is None)]
    # Deleting the last users must not let everyone in.
    if any(own is not None or cluster.enforces_limits for own in users):
        defaults["AccountingStorageEnforce"] = "associations,limits,qos"
    if federation_of(cluster) or cluster.stays_federated:
        # Without it, a job that starts on another cluster vanishes from its owner's squeue.
        defaults["FederationParameters"] = "fed_display"


def _address(model: Model, database: Database) -> str:
    """Never the loopback address: slurmdbd hands others the address from which a controller calls."""
    host = not_none(database.host)
    measured = host.network
    address = database.declared_address or database.address or measured.get("address")
    if not address and measured and len(database.clusters) == len(model.cluster.hosts) == 1:
        return "localhost"
    if not address and measured:
        problem = f"{host.name} has no usable address. {measured.get('problem') or ''}".strip()
        raise RenderError("slurm_network", problem, "Set it for that host, or NodeAddr in its slurm_node.")
    return text_value(address or host.name, "slurm_node.NodeAddr")
