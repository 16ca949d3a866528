"""Changes to our slurmdbd that would cut it off from its data, or its clusters off from it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ...module_utils._config import document
from ...module_utils._config.slurm_conf import SlurmConf
from ...module_utils._findings import Finding, Rule
from ...module_utils._store.files import DATABASE_CONF, MARIADB_CONF
from .._describe.faults import hostlist
from .._describe.slurmdbd import conf_in
from .._run.accounting import Accounting
from .._run.run import Run

MOVED = Rule(
    "database-would-move",
    "error",
    "slurmdbd would leave its database for the default one, without the inventory saying so.",
    "Its job history and associations would drop out of view. Naming the new place is enough to move it.",
)
MISSING = Rule(
    "database-missing",
    "error",
    "The cluster has been using slurmdbd on a host that no longer has it.",
    "An empty database would take the place of its job records. `restore` brings them back from a backup.",
)
STRANDED = Rule(
    "database-change-strands-cluster",
    "error",
    "A run would stop or move slurmdbd for a cluster that goes on using it as it was.",
    "Its port, its database, and whether it runs at all change for its host and all its clusters together. "
    "For a cluster that the inventory does not have it is a warning, which a new key gets too.",
)
OTHER_HOST = Rule(
    "database-host-not-named",
    "error",
    "AccountingStorageHost does not seem to name the host in slurm_database.",
    "slurmdbd and the accounts would be set up on one host, and the controller would call another. Ignore "
    "this rule for one run if the name is an alias or a virtual address.",
)
NOT_MARIADB = Rule(
    "database-not-mariadb",
    "error",
    "The database host has a MySQL server, and the run would manage it as MariaDB.",
    "MySQL has another unit, another folder for settings and other statements for logins, and installing "
    "MariaDB would remove it. slurmdbd can use it as a server that exists already.",
)

_STORAGE = {"StorageHost": "localhost", "StoragePort": "3306", "StorageLoc": "slurm_acct_db"}


def uses_slurmdbd(conf: SlurmConf) -> bool:
    return conf.get("AccountingStorageType").endswith("slurmdbd")


def _setting(files: Mapping[str, str], key: str) -> str:
    return document.load(files, DATABASE_CONF).get(key, {**_STORAGE, "DbdPort": "6819"}[key])


def _in_use(accounting: Accounting) -> Mapping[str, str]:
    """slurmdbd's files, unless they are only a package's sample."""
    setup = accounting.setup
    return setup.files if setup and (setup.running or setup.ours) else {}


def moves(accounting: Accounting, new: Mapping[str, str]) -> list[str]:
    """The keys by which slurmdbd would get another database."""
    old = _in_use(accounting)
    return [key for key in _STORAGE if old and _setting(old, key) != _setting(new, key)]


def _held_the_records(run: Run, coming: Mapping[str, str]) -> bool:
    """Whether a finished run of ours has set up slurmdbd, with an SQL server on the same host."""
    deployed = run.deployed
    served = bool(deployed.settled and deployed.secret(DATABASE_CONF) and deployed.secret(MARIADB_CONF))
    return served and bool(coming) and not run.restoring_from


def check_service(run: Run, accounting: Accounting) -> Iterator[Finding]:
    database, home, old = accounting.database, accounting.home, _in_use(accounting)
    if not database.host or database.left_alone or not (setup := accounting.setup):
        return
    if run is home and setup.mysql and run.target.bundle.secret(MARIADB_CONF):
        fix = (
            "Make slurmdbd's login in it, give that password as slurm_database_password, and set "
            "slurm_database_install to false."
        )
        yield NOT_MARIADB.finding(
            "Its SQL server is MySQL, and we set up only MariaDB.", fix, host=accounting.host
        )
    coming = conf_in(home.target.bundle) if home and home.plan.target else old
    stops = setup.ours and not coming
    fix = "Run it for the database host and all its clusters, without --limit."
    if run is home and old:
        moved = moves(accounting, coming) if coming else []
        if unasked := [
            key for key in moved if run.mode != "rollback" and not run.cluster.typed(key, "slurm_dbd_conf")
        ]:
            message = (
                f"{unasked[0]} would go from {_setting(old, unasked[0])} to {_setting(coming, unasked[0])}."
            )
            yield MOVED.finding(
                message, "Give it in slurm_dbd_conf.", file=DATABASE_CONF, host=accounting.host
            )
        goes = stops or moved or (coming and _setting(old, "DbdPort") != _setting(coming, "DbdPort"))
        what = "stop" if stops else "move" if goes else "get another key"
        if accounting.left_out and goes:
            yield STRANDED.finding(f"slurmdbd would {what} without {hostlist(accounting.left_out)}.", fix)
        if accounting.other_clusters and (
            goes or accounting.key_in_use not in (b"", run.target.bundle.coming_key)
        ):
            others = hostlist(accounting.other_clusters)
            message = f"slurmdbd would {what}, but {others} uses it from another inventory."
            yield STRANDED.finding(message, "Make the same change there.", severity="warning")
    if not uses_slurmdbd(run.target.conf):
        return
    before, port = run.deployed.conf, run.target.conf.get("AccountingStoragePort", "6819")
    if stops and run is not home:
        yield STRANDED.finding(f"slurmdbd would stop, but {run.cluster.name} would go on using it.", fix)
    elif coming and run is not home and port != _setting(coming, "DbdPort"):
        message = f"{run.cluster.name} would call port {port}, not slurmdbd's {_setting(coming, 'DbdPort')}."
        yield STRANDED.finding(message, fix)
    named = run.target.conf.get("AccountingStorageHost", "localhost")
    same = before is not None and before.get("AccountingStorageHost", "localhost") == named
    if same and not old and run is home and _held_the_records(run, coming):
        fix = f"Run `restore`. To go on without a backup, add {MISSING.name} to slurm_ignore_rules once."
        yield MISSING.finding("slurmdbd and its database are gone from this host.", fix, host=accounting.host)
    proven = old and same
    addresses = ("localhost", setup.address, *database.host.network.get("candidates", ()))
    hostname = database.host.network.get("hostname")
    if not (proven or database.is_called(named) or named in addresses or named.partition(".")[0] == hostname):
        message = f"AccountingStorageHost is {named}, but slurmdbd is set up on {database.host.name}."
        yield OTHER_HOST.finding(message, "Remove that key, or take the host out of slurm_database.")
