"""What the clusters of one inventory share: a database, and so keys, QOS and federations."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from ...module_utils._accounting import declaring, fields
from ...module_utils._accounting.records import BUILT_IN_TRES, Subject, Wanted
from ...module_utils._config.writer import RenderError
from ...module_utils._findings import Rule
from .cluster import DATABASE, Cluster, Database
from .faults import Faults, hostlist

NO_DATABASE = Rule(
    "accounting-not-set-up",
    "error",
    "Accounts, QOS or a federation are declared for a cluster without accounting.",
    "They live in slurmdbd's database. A cluster uses its own slurm_database host, else the inventory's only "
    "one, else the AccountingStorageHost in its slurm_conf.",
)
SPARE_DATABASE = Rule(
    "database-host-unused",
    "warning",
    "A cluster has more than one host in slurm_database.",
    "slurmdbd is set up on the first. The others get Slurm's clients and the key, and no backup slurmdbd.",
)

DECLARING = ("slurm_qos", "slurm_accounts", "slurm_users", "slurm_federation", "slurm_cluster_features")
OF_SERVER = ("slurm_dbd_conf", "slurm_database_password", "slurm_mariadb_conf")
_ONE_FOR_ALL = (
    *("slurm_munge_key", "slurm_munge_key_id", "slurm_auth_key", "slurm_auth_key_id"),
    *("slurm_uid", "slurm_jwt_key"),
)
_PRUNABLE = ("users", "accounts", "qos", "limits")
# It becomes part of the names of tables.
_NAME_IN_DATABASE = re.compile(r"[a-z0-9_][a-z0-9_-]{0,39}")


def link(clusters: Sequence[Cluster], faults: Faults) -> None:
    """Give each cluster its database, and what it declares for it."""
    databases = _assign(clusters, faults)
    for cluster in clusters:
        given = {**cluster.variables, "slurm_federation": _federation(cluster.variables["slurm_federation"])}
        declared = [name for name in DECLARING if given[name]]
        if cluster.database:
            _declare(cluster, faults)
        elif declared:
            message = f"{declared[0]} is set for the cluster {cluster.name}, which has no accounting."
            fix = f"Put a host in {DATABASE}, or name someone else's slurmdbd in AccountingStorageHost."
            faults.report(NO_DATABASE, message, fix)
    if not any(database.host and database.clusters for database in databases):
        for name in (name for name in OF_SERVER if any(each.variables[name] for each in clusters)):
            message = f"{name} is set, but no cluster uses a slurmdbd on a host in {DATABASE}."
            fix = "Put a host there. With slurm_defaults false, give AccountingStorageType in slurm_conf too."
            faults.report(NO_DATABASE, message, fix, severity="warning")
    for database in databases:
        with faults.caught():
            _check_home(database)
            _check_names(database)
            merged(each.declared for each in database.clusters)
            if database.host:
                _level(database)
    with faults.caught():
        _check_federations(clusters)


def _assign(clusters: Sequence[Cluster], faults: Faults) -> list[Database]:
    ours = []
    for cluster in (each for each in clusters if each.role(DATABASE)):
        first, *spare = cluster.role(DATABASE)
        ours.append(Database(cluster.hosts[first], cluster))
        if spare:
            faults.report(
                SPARE_DATABASE, f"Only {first} gets slurmdbd.", f"Take it out of {DATABASE}.", *spare
            )
    foreign: dict[tuple[str, str], Database] = {}
    for cluster in clusters:
        named = cluster.typed("AccountingStorageHost")
        if not _wants_slurmdbd(cluster):
            continue
        own = [each for each in ours if each.home is cluster]
        meant = [each for each in ours if each.is_called(named)] if named else ours[:1] * (len(ours) == 1)
        if own or meant:
            cluster.database = (own or meant)[0]
        elif named and (cluster.variables["slurm_defaults"] or cluster.typed("AccountingStorageType")):
            place = (named.lower(), cluster.typed("AccountingStoragePort") or "6819")
            cluster.database = foreign.setdefault(place, Database(None, cluster))
        if cluster.database:
            cluster.database.clusters.insert(0 if own else len(clusters), cluster)
    return [*ours, *foreign.values()]


def _wants_slurmdbd(cluster: Cluster) -> bool:
    kind = cluster.typed("AccountingStorageType")
    return bool(cluster.variables["slurm_defaults"]) if kind is None else kind.endswith("slurmdbd")


def _declare(cluster: Cluster, faults: Faults) -> None:
    variables, name, wanted = cluster.variables, cluster.name.lower(), cluster.declared
    federation, features = _federation(variables["slurm_federation"]), variables["slurm_cluster_features"]
    ours = cluster.database and cluster.database.host
    if not (ours or federation is not None or any(map(variables.get, DECLARING))):
        return  # Nothing is written to someone else's database unless the inventory says so.
    with faults.caught():
        settings = {}
        for variable, key, value in (
            ("slurm_federation", "Federation", federation),
            ("slurm_cluster_features", "Features", features),
        ):
            if value is not None:
                settings[key] = fields.typed(fields.CLUSTER[key], value, variable)
        declaring.declare_clusters(wanted, {name: settings}, "slurm_cluster_name")
    with faults.caught():
        declaring.declare_qos(wanted, variables["slurm_qos"], "slurm_qos")
    with faults.caught():
        declaring.declare_accounts(wanted, name, variables["slurm_accounts"], "slurm_accounts")
    with faults.caught():
        declaring.declare_users(wanted, name, variables["slurm_users"], "slurm_users")
    with faults.caught():
        for kind in (str(each).strip().lower() for each in variables["slurm_accounting_prune"]):
            if kind not in _PRUNABLE:
                fix = f"Choose from {', '.join(_PRUNABLE)}."
                raise RenderError("slurm_accounting_prune", f"{kind!r} cannot be pruned.", fix)
            wanted.prune[kind] = [name]


def _federation(given: object) -> object:
    """INI inventories and -e give a boolean as text. False becomes no name, and true is refused later."""
    word = str(given).strip().lower()
    return "" if word in ("false", "no", "off") else True if word in ("true", "yes", "on") else given


def merged(declarations: Iterable[Wanted]) -> Wanted:
    """What some clusters of one database declare. Raises RenderError where they disagree."""
    together = Wanted()
    for declared in declarations:
        together.spared += declared.spared
        for subject, settings in declared.records.items():
            variable = {"qos": "slurm_qos", "user": "slurm_users"}.get(subject.kind, "slurm_accounts")
            declaring.want(together, subject, settings, f"{variable}.{subject.name}")
        for kind, names in declared.prune.items():
            together.prune.setdefault(kind, []).extend(names)
    return together


def federation_of(cluster: Cluster) -> str:
    return (cluster.declared.records.get(Subject("cluster", cluster.name.lower())) or {}).get(
        "Federation", ""
    )


def tres_of(cluster: Cluster) -> set[str]:
    """The resources that its limits name, beyond those that every database tracks."""
    named = (
        fields.tres(value)
        for subject, settings in cluster.declared.records.items()
        for key, value in (settings or {}).items()
        if fields.BY_KIND[subject.kind][key].type == "tres"
    )
    return set().union(*named) - set(BUILT_IN_TRES)


def _check_home(database: Database) -> None:
    if database.host and database.clusters and database.home.database is not database:
        user, host = database.clusters[0].name, database.host.name
        message = f"{host} belongs to {database.home.name}, which has accounting off, but {user} needs it."
        raise RenderError("slurm_cluster_name", message, f"Give {host} the slurm_cluster_name {user}.")


def _check_names(database: Database) -> None:
    seen: dict[str, str] = {}
    for cluster in database.clusters:
        name = cluster.name.lower()
        if cluster.declared.records and not _NAME_IN_DATABASE.fullmatch(name):
            fix = "Use up to 40 letters, digits, dashes and underscores."
            raise RenderError(
                "slurm_cluster_name", f"slurmdbd cannot store a cluster named {cluster.name}.", fix
            )
        if name in seen:
            message = f"To slurmdbd, {seen[name]} and {cluster.name} are the same cluster."
            raise RenderError("slurm_cluster_name", message, "Rename one, or spell them alike.")
        seen[name] = cluster.name


def has_own_key(cluster: Cluster) -> bool:
    """Whether it talks to slurmdbd through a second munged, so that its own key is nobody else's."""
    return cluster.auth == "munge" and bool(cluster.typed("AccountingStoragePass"))


def _level(database: Database) -> None:
    """What one of the clusters sets holds for all, since they must trust each other."""
    if len({each.auth for each in database.clusters}) > 1:
        names = hostlist(each.name for each in database.clusters)
        message = f"It differs between {names}, which share a slurmdbd."
        raise RenderError("slurm_auth", message, "Set it once, on the group all.")
    for variable in _ONE_FOR_ALL:
        sharing = [each for each in database.clusters if "munge" not in variable or not has_own_key(each)]
        setting = [each for each in sharing if each.variables[variable] not in (None, "")]
        if any(each.variables[variable] != setting[0].variables[variable] for each in setting):
            message = f"It differs between {hostlist(each.name for each in setting)}, which share a slurmdbd."
            raise RenderError(variable, message, "Set it once, on the group all.")
        for cluster in sharing if setting else ():
            cluster.variables = {**cluster.variables, variable: setting[0].variables[variable]}


def _check_federations(clusters: Sequence[Cluster]) -> None:
    first: dict[str, Cluster] = {}
    for cluster in filter(federation_of, clusters):
        if (other := first.setdefault(federation_of(cluster), cluster)).database is not cluster.database:
            message = f"{other.name} and {cluster.name} are to be federated, but use different databases."
            raise RenderError("slurm_federation", message, f"Keep one host in {DATABASE}, for both.")
