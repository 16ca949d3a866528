"""One accounting database in a run: what was found there, and the clusters that go with it."""

from __future__ import annotations

import secrets
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ...module_utils._accounting.records import Found, QueuedJob, Wanted
from ...module_utils._accounting.unix_groups import with_members
from ...module_utils._config import document
from ...module_utils._config.keys import GLOBAL
from ...module_utils._config.writer import RenderError, read_keys
from ...module_utils._host.directory import Directory
from ...module_utils._steps.database import Access, Consulted, Setup
from ...module_utils._store.files import DATABASE_CONF, JWT_KEY
from .._describe import sharing
from .._describe.cluster import Cluster, Database

if TYPE_CHECKING:
    from .run import Run

_CLIENT_KEYS = (
    "AccountingStorageBackupHost",
    "AccountingStorageHost",
    "AccountingStorageParameters",
    "AccountingStoragePass",
    "AccountingStoragePort",
    "AuthInfo",
    "AuthType",
    "PluginDir",
    "TLSType",
)


@dataclass(eq=False, repr=False)
class Accounting:
    database: Database
    runs: list[Run] = field(default_factory=list)
    """There is one for each cluster that is touched, and that of the database's own comes first."""
    setup: Setup | None = None
    """None if its host is someone else's, or was not reached."""
    found: Found | None = None
    trouble: str = ""
    """Why nothing was found."""
    afresh: bool = False
    """Whether slurmdbd is about to serve a database that it has not served before."""
    other_clusters: list[str] = field(default_factory=list)
    """The running clusters that use the database, and that the inventory does not have."""
    jwt_key: bytes = b""
    changes: list[str] = field(default_factory=list)
    """To the accounts, as they were planned."""
    directories: dict[str, Directory] = field(default_factory=dict)
    """By cluster, what its controller says of the users and groups."""

    @property
    def home(self) -> Run | None:
        """The run that sets up slurmdbd, if there is one."""
        first, host = self.runs[0], self.database.host
        return first if host and host.name in first.limit and not self.database.left_alone else None

    @property
    def will_answer(self) -> bool:
        """Whether slurmdbd runs, or the run is in a position to start it."""
        return bool(self.found or (self.home and self.setup))

    @property
    def being_restored(self) -> bool:
        """Whether it holds, or will hold, a site's records that the run cannot ask for yet."""
        return not self.found and any(
            run.restoring_from and run.recovery.backup.database for run in self.runs
        )

    @property
    def host(self) -> str:
        """The host on which sacctmgr runs."""
        if self.database.host:
            return self.database.host.name
        return next(each.deployed.source for each in self.runs if each.deployed.source)

    @property
    def unfit(self) -> list[str]:
        """The clusters that share a database of ours, and whose run has stopped with an error."""
        return [run.cluster.name for run in self.runs if self.database.host and run.given_up and run.failed]

    @property
    def left_out(self) -> list[str]:
        """The clusters that may be using the database, and whose controllers the run does not touch."""
        present = {run.cluster.name for run in self.runs if not run.limit.isdisjoint(run.controllers)}
        names = (each.name for each in self.database.clusters if each.name not in present)
        return [name for name in names if not self.found or self.found.cluster(name).get("RPC")]

    @property
    def declaring(self) -> list[Run]:
        """A run that is limited to some nodes, or goes back to old files, leaves accounts alone."""
        return [run for run in self.runs if run.declares]

    def wanted(self, runs: Sequence[Run]) -> Wanted:
        """With the members of the Unix groups in their place."""
        wanted = sharing.merged(self._with_members(run.cluster) for run in runs)
        if len(runs) < len(self.database.clusters):
            # The other clusters may use any QOS, and declare further limits for it.
            everyone = sharing.merged(each.declared for each in self.database.clusters).records
            wanted.prune.pop("qos", None)
            for qos in [each for each in wanted.records if each.kind == "qos"]:
                wanted.records[qos] = everyone[qos]
                if everyone[qos] is None:
                    del wanted.records[qos]
        return wanted

    @property
    def found_or_new(self) -> Found:
        return self.found or self.database.when_new()

    def _with_members(self, cluster: Cluster) -> Wanted:
        return with_members(
            cluster.declared, self.directories.get(cluster.name, Directory()), self.found_or_new
        )

    @property
    def access(self) -> Access:
        home, host = self.database.home, self.database.host
        settings = {}
        with suppress(RenderError):  # Rendering reports it.
            typed = read_keys("slurm.conf", GLOBAL, home.variables["slurm_conf"], "", lenient=True)
            settings = {} if host else {key: typed.get(key) or "" for key in _CLIENT_KEYS}
        return Access(bool(host), settings)

    def note(self, reply: Consulted) -> None:
        """Settle what all the clusters are to be rendered with."""
        database, setup = self.database, reply.setup
        self.setup, self.found, self.trouble = setup, reply.found, reply.trouble
        records = self.found.records if self.found else {}
        if self.found:
            self.found.jobs = [
                QueuedJob(job.id, run.cluster.name, job.account, job.user, job.partitions)
                for run in self.runs
                if run.deployed.live
                for job in run.deployed.live.jobs
            ]
        running = {each.name for each, own in records.items() if own.get("ControlHost")}
        self.other_clusters = sorted(running - {each.name.lower() for each in database.clusters})
        kept_keys = (setup.jwt_key if setup else b"", *(run.deployed.secret(JWT_KEY) for run in self.runs))
        self.jwt_key = next(filter(None, kept_keys), secrets.token_bytes(32))
        if not database.host:
            return
        files = (setup and setup.files) or {
            DATABASE_CONF: self.runs[0].deployed.secret(DATABASE_CONF).decode()
        }
        described = any(database.home.variables[name] for name in sharing.OF_SERVER)
        if setup:
            in_use = setup.running or setup.enabled
            database.left_alone = bool(setup.files) and in_use and not (setup.ours or described)
        else:
            database.left_alone = not files[DATABASE_CONF] and bool(self._deployed_host())
        database.address = (setup and setup.address) or self._deployed_host()
        first = self.runs[0]
        controller = first.cluster.hosts[first.deployed.source or first.controllers[0]]
        database.os_family = (setup.installed if setup else controller.installed).get("os_family") or ""
        # A package's sample file has a password that everyone knows.
        kept = not setup or setup.running or setup.enabled or setup.ours
        database.password = (document.load(files, DATABASE_CONF).get("StoragePass") if kept else "") or None
        database.new_password = secrets.token_urlsafe(32)
        self._level_uid()

    def shared_key(self, run: Run) -> bytes:
        """The key that a cluster must take over from those that it is to work with, if any."""
        first, served = self.runs[0], self.key_in_use
        if not self.database.host or sharing.has_own_key(run.cluster):
            return b""
        if run.cluster is not self.database.home:
            planned = first.cluster is self.database.home and first.plan.target and first.plan.wanted_key
            return planned.key if planned else served
        running = (each.deployed.key for each in self.runs if "slurm.conf" in each.deployed.config)
        return b"" if "slurm.conf" in run.deployed.config else served or next(running, b"")

    @property
    def key_in_use(self) -> bytes:
        """That of a slurmdbd which is set up. A munge package leaves a key too, which nobody shares."""
        return self.setup.key if self.setup and (self.setup.running or self.setup.ours) else b""

    def _deployed_host(self) -> str:
        confs = filter(None, (run.deployed.conf for run in self.runs))
        return next(filter(None, (conf.get("AccountingStorageHost") for conf in confs)), "")

    def _level_uid(self) -> None:
        """slurmdbd knows each controller by SlurmUser's number."""
        user = self.database.home.slurm_user
        accounts = (
            self.setup.installed["accounts"] if self.setup else {},
            *(run.deployed.accounts for run in self.runs),
        )
        if known := next(filter(None, (each.get(user) for each in accounts)), None):
            for cluster in (run.cluster for run in self.runs if run.cluster.slurm_user == user):
                cluster.variables = {
                    **cluster.variables,
                    "slurm_uid": cluster.variables["slurm_uid"] or known["uid"],
                }


def share_databases(runs: Sequence[Run]) -> list[Run]:
    """Join the runs that share a database. Returns them with each database's own cluster first."""
    ordered = sorted(
        runs, key=lambda run: bool(run.cluster.database and run.cluster.database.home is not run.cluster)
    )
    shared: dict[Database, Accounting] = {}
    for run in ordered:
        if database := run.cluster.database:
            run.accounting = shared.setdefault(database, Accounting(database))
            run.accounting.runs.append(run)
    return ordered
