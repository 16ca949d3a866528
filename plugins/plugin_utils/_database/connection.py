"""What its database adds to a cluster's plan, and whether the two can work together."""

from __future__ import annotations

from collections.abc import Iterator

from ...module_utils._config import order, releases
from ...module_utils._config.slurm_conf import SlurmConf
from ...module_utils._findings import Finding, Rule
from ...module_utils._host.auth import SLURM, key_path
from ...module_utils._store.files import JWT_KEY, MARIADB_CONF
from .._change import effects
from .._change.other_files import other_changes
from .._describe import slurmdbd
from .._describe.auth import key_variable
from .._describe.faults import hostlist
from .._describe.sharing import has_own_key
from .._run.accounting import Accounting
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
    "A run would leave a cluster with another key than its slurmdbd.",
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
NOT_REGISTERED = Rule(
    "cluster-not-registered",
    "error",
    "A controller runs, but has not registered with slurmdbd.",
    "Its jobs are not recorded, and other clusters cannot find it. Both logs say why; the usual causes are "
    "a firewall, and another key or SlurmUser.",
)

_ENFORCING = frozenset(("associations", "limits", "qos", "safe", "wckeys", "all", "1", "2"))


def begins_enforcing(run: Run) -> bool:
    def enforces(conf: SlurmConf) -> bool:
        return uses_slurmdbd(conf) and not _ENFORCING.isdisjoint(conf.options("AccountingStorageEnforce"))

    return run.deployed.conf is not None and not enforces(run.deployed.conf) and enforces(run.target.conf)


def is_on_accounting(run: Run) -> bool:
    """Whether its controller has already worked with the database that it is to use."""
    before, keys = run.deployed.conf, ("AccountingStorageHost", "AccountingStoragePort")
    if not before or not uses_slurmdbd(before) or (run.deployed.current and not run.deployed.history):
        return False
    if run.accounting and run.accounting.afresh:
        return False
    if run.accounting and run.accounting.found:
        return bool(run.accounting.found.cluster(run.cluster.name).get("RPC"))
    return all(before.get(key) == run.target.conf.get(key) for key in keys)


def changes_database(run: Run) -> bool:
    """Whether the controller may be about to meet a slurmdbd that knows it by another ID than its own."""
    before = run.deployed.conf
    if not before or not uses_slurmdbd(run.target.conf):
        return False
    moved = before.get("AccountingStorageHost") != run.target.conf.get("AccountingStorageHost")
    # Without its ID, slurmctld waits for a slurmdbd that is away.
    away = run.accounting and (not run.accounting.will_answer or run.accounting.host in run.change.harmed)
    unsure = (run.change.restoring or not run.deployed.settled) and not away
    return moved or unsure or not is_on_accounting(run)


def needs_starting(run: Run, host: str) -> bool:
    """Whether this is a database host whose daemons are not as they should be, whatever its files."""
    accounting = run.accounting
    if (
        not accounting
        or accounting.home is not run
        or host != accounting.host
        or "slurmdbd" not in run.target.bundle.services
    ):
        return False
    tuned = bool(run.target.bundle.secret(MARIADB_CONF))
    return (
        not accounting.found
        or (tuned and not (accounting.setup and accounting.setup.mariadb_runs))
        or run.plan.effects >= effects.DATABASE
    )


def extend_plan(run: Run) -> None:
    accounting, plan, new = run.accounting, run.plan, slurmdbd.conf_in(run.target.bundle)
    if not accounting:
        return
    setup = accounting.setup if new else None
    if setup and accounting.home is run and (not setup.files or moves(accounting, new)):
        accounting.afresh, accounting.found = True, None
    if not run.deployed.baselines():
        return
    if setup and setup.files and (setup.ours or setup.running):
        plan.extend(other_changes(setup.files, new, (), plan.release))
    elif setup:
        plan.add(f"sets up slurmdbd on {accounting.host}", effects.DATABASE)
    if new and plan.touches(f"{run.cluster.config_dir}/{JWT_KEY}"):
        plan.effects |= effects.DATABASE
    if (
        (run in accounting.declaring or accounting.afresh)
        and accounting.will_answer
        and uses_slurmdbd(run.target.conf)
        and not is_on_accounting(run)
    ):
        plan.add("registers with slurmdbd", effects.CONTROLLER)


def check(run: Run) -> Iterator[Finding]:
    if not (accounting := run.accounting):
        return
    yield from check_service(run, accounting)
    if uses_slurmdbd(run.target.conf):
        yield from _availability(run, accounting)
        yield from _keys(run, accounting)
        yield from _conversion(run, accounting)
        yield from _name(run, accounting)


def _availability(run: Run, accounting: Accounting) -> Iterator[Finding]:
    host, new = accounting.database.host, not is_on_accounting(run)
    if accounting.setup and accounting.setup.half_loaded and run.mode not in ("restore", "upgrade"):
        message = "A dump was loaded only in part into the database, so slurmdbd must not start."
        yield UNAVAILABLE.finding(message, "Repeat the `restore` or `upgrade`.", host=accounting.host)
    if accounting.will_answer or not (host or run.cluster.declared.records):
        return
    key = key_path(run.target.bundle.auth, run.cluster.config_dir)
    if not host and new and (not run.deployed.conf or run.plan.touches(key)):
        return  # Its controller cannot ask before it has the clients and the key.
    where = host.name if host else run.target.conf.get("AccountingStorageHost")
    message = f"slurmdbd on {where} cannot be asked: {accounting.trouble.rstrip('.')}."
    fix = (
        f"See that {where} is up, and within --limit." if host else "See that it runs, and has the same key."
    )
    if locking := begins_enforcing(run) and run.cluster.declared.records:
        message += " Associations would be enforced before they are declared."
    yield UNAVAILABLE.finding(message, fix, severity=None if new or locking else "warning")


def _keys(run: Run, accounting: Accounting) -> Iterator[Finding]:
    database, key = accounting.database, run.target.bundle.coming_key
    if not database.host:
        auth, conf = run.target.bundle.auth, run.target.conf
        invented = run[key_variable(auth)] is None and key != run.deployed.key
        apart = auth != SLURM and (conf.get("AccountingStoragePass") or "slurm" in conf.get("AuthType"))
        if invented and not apart and (auth == SLURM or not run.deployed.conf):
            message = "The cluster would get a new key, which someone else's slurmdbd cannot know."
            yield KEY_DIFFERS.finding(message, f"Give slurmdbd's key as {key_variable(auth)}.")
        return
    fix = "Replace the key in one run over all the clusters, without --limit."
    if run.cluster is database.home:
        if (
            (others := accounting.left_out)
            and accounting.key_in_use not in (b"", key)
            and not has_own_key(run.cluster)
        ):
            yield KEY_DIFFERS.finding(f"slurmdbd would get a key that {hostlist(others)} would lack.", fix)
    elif accounting.shared_key(run) not in (b"", *run.target.bundle.keys):
        yield KEY_DIFFERS.finding(f"The cluster {run.cluster.name} would get a key that slurmdbd lacks.", fix)


def _conversion(run: Run, accounting: Accounting) -> Iterator[Finding]:
    setup = accounting.setup
    if not setup or not (version := setup.installed["version"]) or not needs_starting(run, accounting.host):
        return
    release, schema = releases.parse(version), setup.schema
    older = accounting.found is not None and releases.parse(accounting.found.version) < release
    if older or (schema and order.would_convert(release, *schema)):
        last = (
            f"The one that runs is {accounting.found.version}"
            if accounting.found
            else "An older one has served it"
        )
        message = f"The run would start slurmdbd {version}, which may convert the database for good. {last}."
        yield WOULD_CONVERT.finding(
            message, "Back it up, and restart slurmdbd by hand.", host=accounting.host
        )


def _name(run: Run, accounting: Accounting) -> Iterator[Finding]:
    registered = accounting.found.cluster(run.cluster.name).get("ControlHost") if accounting.found else None
    before = run.deployed.conf
    if not registered or (before and uses_slurmdbd(before)):
        return
    if all(
        registered not in run.cluster.hosts[host].network.get("candidates", ()) for host in run.controllers
    ):
        message = f"slurmdbd already has a cluster {run.cluster.name}, whose controller is at {registered}."
        yield NAME_TAKEN.finding(message, "Choose another slurm_cluster_name.")
