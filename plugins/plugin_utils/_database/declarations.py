"""Declared accounts and the partitions that name them, judged before anything is changed."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping

from ...module_utils._accounting import changes, checks, unix_groups
from ...module_utils._accounting.records import Found, Subject, Wanted
from ...module_utils._config import slurm_conf
from ...module_utils._config.slurm_conf import SlurmConf
from ...module_utils._config.writer import did_you_mean
from ...module_utils._findings import Finding, Rule, at_most
from ...module_utils._slurm.live import name_jobs
from .._describe import sharing, slurmdbd
from .._describe.cluster import Cluster, Database
from .._describe.faults import hostlist
from .._run.accounting import Accounting
from .._run.run import Run
from .connection import begins_enforcing, is_on_accounting
from .service import uses_slurmdbd

NO_ASSOCIATION = Rule(
    "jobs-without-association",
    "error",
    "Associations are about to be enforced, and queued jobs have none.",
    "Slurm holds such pending jobs with the reason InvalidAccount, and their users can submit no more.",
)
NO_PARTITION = Rule(
    "association-partition-unknown",
    "warning",
    "A user's association is for a partition that the cluster does not have.",
    "slurmdbd stores any name, but no job can use that association.",
)


def check(run: Run) -> list[Finding]:
    accounting, conf = run.accounting, run.target.conf
    if not accounting or accounting.being_restored or not uses_slurmdbd(conf):
        return []
    return [*_of_directory(run, accounting), *_of_records(run, accounting, conf)]


def _of_directory(run: Run, accounting: Accounting) -> Iterator[Finding]:
    if directory := accounting.directories.get(run.cluster.name):
        declared, shuts_out = run.cluster.declared, bool(run.deployed.live) and begins_enforcing(run)
        yield from unix_groups.check(declared, directory, accounting.found_or_new, run.deployed.source)
        if shuts_out and (
            lost := [each for each in unix_groups.groups_of(declared) if each not in directory.members]
        ):
            message = f"Associations would be enforced, and the members of {lost[0]} would have none."
            yield unix_groups.GROUP_SILENT.finding(
                message, "Run this once the group is found.", severity="error"
            )


def _of_records(run: Run, accounting: Accounting, conf: SlurmConf) -> list[Finding]:
    wanted = accounting.wanted(accounting.declaring)
    if found := _expected(accounting):
        records = checks.outcome(wanted, found)
        findings = [*_partitions(run.cluster, conf, records), *_queue(run, records)]
        if run in accounting.declaring[:1]:
            findings += [
                *checks.check(wanted, found, _coming_tres(accounting)),
                *checks.leaving(wanted, found),
            ]
        return findings
    # Files from before go back to the database that they worked with.
    if not _is_all_declared(run.cluster, accounting.database) or (
        accounting.afresh and run.mode == "rollback"
    ):
        return []
    # What the running controller already uses must be in the database, although that cannot be asked.
    before = run.deployed.conf
    known = checks.named_qos(before) if before and uses_slurmdbd(before) else {}
    written = accounting.will_answer or not is_on_accounting(run)
    records = checks.outcome(wanted if written else Wanted(), accounting.database.when_new())
    known = {} if accounting.afresh else known
    return [*_partitions(run.cluster, conf, {*records, *known}), *_queue(run, records)]


def check_offline(cluster: Cluster, files: Mapping[str, str]) -> list[Finding]:
    """Check the declarations as if the database were new."""
    database = cluster.database
    if not database or not _is_all_declared(cluster, database):
        return []
    wanted, found = sharing.merged(each.declared for each in database.clusters), database.when_new()
    findings = _partitions(cluster, slurm_conf.read(files), checks.outcome(wanted, found))
    if cluster is database.home and database.host:
        findings += checks.check(wanted, found, set().union(*map(sharing.tres_of, database.clusters)))
    return findings


def _is_all_declared(cluster: Cluster, database: Database) -> bool:
    """Whether the inventory means to describe the database. One that only connects to it does not."""
    by_default = database.host is not None and cluster.typed("AccountingStorageType") is None
    return by_default or any(each.variables["slurm_qos"] for each in database.clusters)


def _expected(accounting: Accounting) -> Found | None:
    """What the database holds or, if its server is yet to be installed, will hold."""
    if accounting.found or not (accounting.home and accounting.home.plan.target and accounting.setup):
        return accounting.found
    is_new = (
        slurmdbd.installs_mariadb(accounting.database)
        and "mariadbd" not in accounting.setup.installed["programs"]
    )
    return accounting.database.when_new() if is_new and not accounting.being_restored else None


def _coming_tres(accounting: Accounting) -> set[str]:
    """Clusters that are yet to be rendered will track what their limits name."""
    confs = (run.target.conf for run in accounting.runs if run.plan.target)
    tracked = {kind for conf in confs for kind in conf.options("AccountingStorageTRES")}
    return tracked.union(*(sharing.tres_of(run.cluster) for run in accounting.runs if run["slurm_defaults"]))


def plan_accounts(run: Run) -> tuple[list[str], list[dict[str, str]]]:
    """The lines and the diff of what will change in the database, once for all its clusters."""
    accounting = run.accounting
    if (
        not accounting
        or run not in accounting.declaring[:1]
        or not (wanted := accounting.wanted(accounting.declaring)).records
    ):
        return [], []
    if found := _expected(accounting):
        planned = changes.changes(wanted, found)
        accounting.changes = list(map(str, changes.worth_telling(planned)))
        return ([f"accounting: {changes.summary(planned)}"], [changes.diff(planned)]) if planned else ([], [])
    return ["accounting: is compared with the inventory once slurmdbd runs"] * accounting.will_answer, []


def _partitions(cluster: Cluster, conf: SlurmConf, records: Collection[Subject]) -> list[Finding]:
    findings = []
    for qos, names in checks.named_qos(conf).items():
        users = f"the partition {hostlist(names)} of {cluster.name}"
        if qos not in records and cluster.declared.records.get(qos) is not None:
            message = f"The {qos} is named by {users}, and declared, but this run cannot add it."
            findings.append(
                checks.UNDECLARED.finding(message, "Include the controller, with slurmdbd running.")
            )
        elif qos not in records:
            findings.append(checks.unknown(qos, users, records))
    return [*findings, *_of_associations(cluster, conf)]


def _of_associations(cluster: Cluster, conf: SlurmConf) -> Iterator[Finding]:
    known = {"", *(name.lower() for name in conf.partitions)}
    users: dict[str, list[str]] = {}
    for subject, settings in cluster.declared.records.items():
        if settings is not None and subject.partition not in known:
            users.setdefault(subject.partition, []).append(subject.user)
    for partition, names in users.items():
        who = at_most(1, names)
        message = f"{cluster.name} has no partition {partition}, which is declared for the user {who}."
        yield NO_PARTITION.finding(
            message, did_you_mean(partition, conf.partitions, "Add it, or correct it.")
        )


def _queue(run: Run, records: Collection[Subject]) -> Iterator[Finding]:
    live, name = run.deployed.live, run.cluster.name.lower()
    if not live or not begins_enforcing(run):
        return
    held = {(each.user, account) for each in records if each.cluster == name for account in (each.name, "")}
    if jobs := [job for job in live.jobs if (job.user, job.account.lower()) not in held]:
        users = ", ".join(sorted({f"{job.user} in {job.account}".removesuffix(" in ") for job in jobs})[:20])
        message = (
            f"Associations would be enforced, and there is none for {users}. At stake: {name_jobs(jobs)}."
        )
        yield NO_ASSOCIATION.finding(
            message, "Declare them in slurm_users, or wait for those jobs.", jobs=jobs
        )
