"""What a cluster's plan owes to its database, and whether the two can work together."""

from __future__ import annotations

from collections.abc import Iterator

from ...module_utils._config import order, releases
from ...module_utils._config.slurm_conf import SlurmConf
from ...module_utils._findings import Finding, Rule
from ...module_utils._store.files import JWT_KEY, MARIADB_CONF
from .._change import effects
from .._change.other_files import other_changes
from .._describe import slurmdbd
from .._describe.faults import hostlist
from .._describe.sharing import has_own_key
from .._run.database import Books
from .._run.run import Run
from .service import check_service, moves, uses_slurmdbd

UNAVAILABLE = Rule(
    "database-unavailable",
    "error",
    "slurmdbd cannot be asked, and the run will not start it.",
    "A controller that has never reached its slurmdbd waits for it and schedules nothing. For a cluster that "
    "already uses it this is a warning: its files are changed, and its accounts are left for a later run.",
)
KEY_DIFFERS = Rule(
    "database-key-differs",
    "error",
    "A run would leave a cluster with another munge key than its slurmdbd.",
    "Clusters that share a database share the key, so it is replaced for all of them in one run.",
)
NAME_TAKEN = Rule(
    "cluster-name-taken",
    "error",
    "Another controller is registered with slurmdbd under this cluster's name.",
    "The two would overwrite each other's job records.",
)
WOULD_CONVERT = Rule(
    "database-would-convert",
    "error",
    "Starting slurmdbd may convert its database to a newer release.",
    "A conversion can take hours and cannot be undone, so no run starts one. Back up the database and start "
    "slurmdbd by hand. Ignoring this rule for one run lets that run do it.",
)


_ENFORCING = frozenset(("associations", "limits", "qos", "safe", "wckeys", "all", "1", "2"))


def begins_enforcing(run: Run) -> bool:
    def enforces(conf: SlurmConf) -> bool:
        return uses_slurmdbd(conf) and not _ENFORCING.isdisjoint(conf.options("AccountingStorageEnforce"))

    return run.deployed.conf is not None and not enforces(run.deployed.conf) and enforces(run.aim.conf)


def is_on_accounting(run: Run) -> bool:
    """Whether its controller has already worked with the database that it is to use."""
    before, keys = run.deployed.conf, ("AccountingStorageHost", "AccountingStoragePort")
    if not before or not uses_slurmdbd(before) or (run.deployed.current and not run.deployed.history):
        return False
    if run.books and run.books.afresh:
        return False
    if run.books and run.books.found:
        return bool(run.books.found.cluster(run.cluster.name).get("RPC"))
    return all(before.get(key) == run.aim.conf.get(key) for key in keys)


def changes_database(run: Run) -> bool:
    """Whether the controller may be about to meet a slurmdbd that knows it by another ID than its own."""
    before = run.deployed.conf
    if not before or not uses_slurmdbd(run.aim.conf):
        return False
    moved = before.get("AccountingStorageHost") != run.aim.conf.get("AccountingStorageHost")
    return moved or run.restoring or not run.deployed.settled or not is_on_accounting(run)


def needs_starting(run: Run, host: str) -> bool:
    """Whether this is a database host whose daemons are not as they should be, whatever its files."""
    books = run.books
    if not books or books.home is not run or host != books.clerk or "slurmdbd" not in run.aim.bundle.services:
        return False
    tuned = bool(run.aim.bundle.secret(MARIADB_CONF))
    return not books.found or (tuned and not books.seen["mariadb"]) or run.plan.effects >= effects.DATABASE


def extend_plan(run: Run) -> None:
    books, plan = run.books, run.plan
    new = slurmdbd.conf_in(run.aim.bundle)
    if books and books.home is run and new and books.seen and (not books.seen["files"] or moves(books, new)):
        books.afresh, books.found = True, None
    if not books or not run.deployed.baselines():
        return
    if new and books.seen:
        if books.seen["files"] and (books.seen["ours"] or books.seen["running"]):
            for change, takes in other_changes(
                books.seen["files"], new, (), releases.resolve(run.version)[0]
            ):
                plan.add(change, takes)
        else:
            plan.add(f"sets up slurmdbd on {books.clerk}", effects.DATABASE)
    if new and any(change.endswith(f"/{JWT_KEY}") for change in plan.changes):
        plan.effects |= effects.DATABASE
    if (
        (run in books.declaring or books.afresh)
        and books.will_answer
        and uses_slurmdbd(run.aim.conf)
        and not is_on_accounting(run)
    ):
        plan.add("registers with slurmdbd", effects.CONTROLLER)


def check(run: Run) -> list[Finding]:
    books = run.books
    if not books:
        return []
    if not uses_slurmdbd(run.aim.conf):
        return list(check_service(run, books))
    return [
        *check_service(run, books),
        *_availability(run, books),
        *_keys(run, books),
        *_conversion(run, books),
        *_name(run, books),
    ]


def _availability(run: Run, books: Books) -> Iterator[Finding]:
    host, new = books.database.host, not is_on_accounting(run)
    if books.will_answer or not (host or run.cluster.declared.records):
        return
    if not host and new and (not run.deployed.conf or "replaces the munge key" in run.plan.changes):
        return  # Its controller cannot ask before it has the clients and the key.
    where = host.name if host else run.aim.conf.get("AccountingStorageHost")
    message = f"slurmdbd on {where} cannot be asked: {books.trouble.rstrip('.')}."
    fix = (
        f"See that {where} is up, and within --limit."
        if host
        else "See that it runs, and has the same munge key."
    )
    if locking := begins_enforcing(run) and run.cluster.declared.records:
        message += " Associations would be enforced before they are declared."
    yield UNAVAILABLE.finding(message, fix, severity=None if new or locking else "warning")


def _keys(run: Run, books: Books) -> Iterator[Finding]:
    database, key = books.database, run.aim.bundle.key
    if not database.host:
        invented = not run.deployed.conf and run["slurm_munge_key"] is None and key != run.deployed.key
        apart = run.aim.conf.get("AccountingStoragePass") or "slurm" in run.aim.conf.get("AuthType")
        if invented and not apart:
            message = "The cluster would get a new key, which someone else's slurmdbd cannot know."
            yield KEY_DIFFERS.finding(message, "Give slurmdbd's key as slurm_munge_key.")
        return
    fix = "Replace the key in one run over all the clusters, without --limit."
    if run.cluster is database.home:
        if (others := books.left_out) and books.key_in_use not in (b"", key) and not has_own_key(run.cluster):
            yield KEY_DIFFERS.finding(f"slurmdbd would get a key that {hostlist(others)} would lack.", fix)
    elif books.munge_key(run) not in (b"", key):
        yield KEY_DIFFERS.finding(f"The cluster {run.cluster.name} would get a key that slurmdbd lacks.", fix)


def _conversion(run: Run, books: Books) -> Iterator[Finding]:
    version = books.seen.get("installed", {}).get("version")
    if not version or not needs_starting(run, books.clerk):
        return
    release, schema = releases.parse(version), books.seen["schema"]
    older = books.found is not None and releases.parse(books.found.version) < release
    if older or (schema and order.would_convert(release, *schema)):
        last = f"The one that runs is {books.found.version}" if books.found else "An older one has served it"
        message = f"The run would start slurmdbd {version}, which may convert the database for good. {last}."
        yield WOULD_CONVERT.finding(message, "Back it up, and restart slurmdbd by hand.", host=books.clerk)


def _name(run: Run, books: Books) -> Iterator[Finding]:
    registered = books.found.cluster(run.cluster.name).get("ControlHost") if books.found else None
    before = run.deployed.conf
    if not registered or (before and uses_slurmdbd(before)):
        return
    facts = (run.cluster.hosts[host].facts.get("slurm_address", {}) for host in run.controllers)
    if all(registered not in each.get("candidates", ()) for each in facts):
        message = f"slurmdbd already has a cluster {run.cluster.name}, whose controller is at {registered}."
        yield NAME_TAKEN.finding(message, "Choose another slurm_cluster_name.")
