"""Whether a declaration can be carried out, judged before any of it is."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator

from .._config import values
from .._config.slurm_conf import SlurmConf
from .._config.writer import did_you_mean
from .._findings import Finding, Rule, at_most
from . import fields
from .changes import deletions, parents, resets, with_founding, with_jobs
from .records import LEAVING, ROOT, Found, Settings, Subject, Wanted

UNDECLARED = Rule(
    "accounting-name-unknown",
    "error",
    "A QOS, account, cluster or resource is named that is neither declared nor in the database.",
    "slurmctld exits over a partition's unknown QOS, and sacctmgr would stop halfway. `render` cannot ask "
    "the database, so there a name must be declared; an entry without keys changes nothing.",
)
CONTRADICTION = Rule(
    "accounting-contradiction",
    "error",
    "The declared accounts cannot all hold, or would delete more than they say.",
    "Examples are accounts that are each other's parent, a default account that the user is not in, and "
    "deleting an account that has others below it.",
)
STILL_LEAVING = Rule(
    "federation-leaving",
    "warning",
    "A cluster is draining out of its federation.",
    "It accepts no new jobs until its federated ones have ended, and then leaves by itself. Declaring the "
    "same federation again calls that off. It can join another only once it has left.",
)
POSTPONED = Rule(
    "deletion-postponed",
    "warning",
    "An association is to be deleted, but has jobs.",
    "Slurm refuses that, so it stays until a run finds its jobs ended, as do its user, its accounts and its "
    "QOS. It gets GrpSubmitJobs=0 meanwhile. All other changes are made. The modules make those too, "
    "and then fail.",
)
MOST_MEMBERS = 63
_QOS_KEYS = ("QOS", "AllowQos", "DenyQos")


def outcome(wanted: Wanted, found: Found) -> dict[Subject, Settings]:
    """The records as they will be."""
    records = with_founding(wanted, found)
    for subject, settings in wanted.records.items():
        if settings is not None:
            records[subject] = {**records.get(subject, {}), **resets(wanted, subject), **settings}
    for subject in deletions(wanted, found):
        if wanted.records.get(subject) is None:
            del records[subject]
    return records


def unknown(name: Subject, users: str, records: Collection[Subject]) -> Finding:
    others = (each.name for each in records if each._replace(name=name.name) == name)
    message = f"The {name} is not declared, and not known to be in the database. It is named by {users}."
    return UNDECLARED.finding(message, did_you_mean(name.name, set(others), "Declare it."))


def named_qos(conf: SlurmConf) -> dict[Subject, list[str]]:
    """Map each QOS that slurm.conf names to the partitions that name it."""
    naming: dict[Subject, list[str]] = {}
    for name, partition in conf.partitions.items():
        for qos in (each.lower() for key in _QOS_KEYS for each in values.items(partition.get(key))):
            if qos not in ("all", "n/a"):
                naming.setdefault(Subject("qos", qos), []).append(name)
    return naming


def still_named(wanted: Wanted, found: Found, conf: SlurmConf) -> list[Finding]:
    """slurmctld outlives the deletion of a partition's QOS, and exits at its next start."""
    doomed = set(deletions(wanted, found))
    return [
        CONTRADICTION.finding(
            f"The {qos} is to go, but the partition {names[0]} names it, so slurmctld would not start again.",
            "Take it out of slurm.conf first.",
        )
        for qos, names in named_qos(conf).items()
        if qos in doomed
    ]


def check(wanted: Wanted, found: Found, coming_tres: Collection[str] = ()) -> list[Finding]:
    """`coming_tres` are resources that a controller is about to register."""
    records = outcome(wanted, found)
    missing: dict[Subject, list[Subject]] = defaultdict(list)
    untracked, anyone = set(), _has_unix_groups(wanted)
    for subject, settings in wanted.records.items():
        for name in _references(subject, settings):
            if name not in records and not (anyone and name.kind == "user"):
                missing[name].append(subject)
        for key, value in (settings or {}).items():
            if fields.BY_KIND[subject.kind][key].type == "tres":
                untracked.update(fields.tres(value).keys() - {*found.tres, *coming_tres})
    findings = [
        unknown(name, at_most(5, users), records)
        for name, users in missing.items()
        if Subject("cluster", name.cluster) not in missing
    ]
    for resource in sorted(untracked):
        message = f"A limit is set on {resource}, which the database does not track."
        findings.append(UNDECLARED.finding(message, "Add it to AccountingStorageTRES in slurm.conf."))
    conflicts = (*_of_accounts(wanted, found, records), *_of_users(wanted, found, records))
    conflicts += (*_of_clusters(wanted, found, records), *_of_pruning(wanted))
    conflicts += () if missing else (*_of_defaults(found, records), *_of_preemption(wanted, records))
    return [*findings, *(CONTRADICTION.finding(message, fix) for message, fix in conflicts)]


def _has_unix_groups(wanted: Wanted) -> bool:
    """Until those are looked up, any user may turn out to be a member."""
    return any(each.unix_group for each in wanted.records)


def _references(subject: Subject, settings: Settings | None) -> Iterator[Subject]:
    if settings is None:
        return
    if subject.kind == "association" and subject.user:
        yield Subject(*subject[:3])
    elif subject.cluster:
        yield Subject("cluster", subject.cluster)
    if "Parent" in settings:
        yield subject._replace(name=settings["Parent"])
    for key in ("QOS", "DefaultQOS", "Preempt"):
        yield from (Subject("qos", name.lstrip("+-")) for name in values.items(settings.get(key, "")))
    yield from (Subject("user", name) for name in values.items(settings.get("Coordinators", "")))


def _of_accounts(wanted: Wanted, found: Found, records: dict[Subject, Settings]) -> Iterator[tuple[str, str]]:
    above = parents(wanted, found)
    rooted: set[Subject] = set()
    for account in above:
        path: dict[Subject, None] = {}
        while account in above and account not in rooted and account not in path:
            path[account] = None
            account = above[account]
        if account in path:
            yield f"The {account} would lie below itself.", "Correct its Parent, or that of one above it."
        rooted.update(path)
    for account, parent in above.items():
        if (
            account in records
            and parent not in records
            and "Parent" not in (wanted.records.get(account) or ())
        ):
            yield f"Deleting the {parent} would delete the {account} too.", "Declare it absent, or move it."


def _of_defaults(found: Found, records: dict[Subject, Settings]) -> Iterator[tuple[str, str]]:
    barred: dict[str, list[Subject]] = defaultdict(list)
    before = _barred(found.records)
    for subject, default in _barred(records).items():
        if before.get(subject) != default:
            barred[default].append(subject)
    for default, subjects in barred.items():
        if Subject("qos", default) in records:
            fix = "Add that to its QOS, or give it another DefaultQOS than its own or inherited one."
            yield f"The {at_most(5, subjects)} may not use its DefaultQOS {default}.", fix
        else:
            yield (
                f"The QOS {default} is to go, but is the default of {at_most(5, subjects)}.",
                "Give another.",
            )


def _barred(records: dict[Subject, Settings]) -> dict[Subject, str]:
    """The associations that may not use their DefaultQOS. They inherit it, and their list of QOS."""
    barred = {}
    for subject in records if any(each.get("DefaultQOS") for each in records.values()) else ():
        line = list(_lineage(subject, records)) if subject.kind == "association" else []
        default = next(filter(None, (each.get("DefaultQOS") for each in line)), "")
        if default and not (Subject("qos", default) in records and _allows(line, default)):
            barred[subject] = default
    return barred


def _lineage(subject: Subject, records: dict[Subject, Settings]) -> Iterator[Settings]:
    """An association's settings, and those of each account above it."""
    seen = set()
    while subject in records and subject not in seen:
        seen.add(subject)
        yield records[subject]
        parent = subject.name if subject.user else records[subject].get("Parent", ROOT)
        subject = Subject("association", parent, subject.cluster)


def _allows(lineage: list[Settings], qos: str) -> bool:
    """A list that was made by hand may only add to the inherited one, or take from it."""
    for settings in lineage:
        names = values.items(settings.get("QOS", ""))
        if qos in names or f"+{qos}" in names:
            return True
        if f"-{qos}" in names or any(name[0] not in "+-" for name in names):
            return False
    return False


def _of_preemption(wanted: Wanted, records: dict[Subject, Settings]) -> Iterator[tuple[str, str]]:
    for subject in (each for each, own in wanted.records.items() if own and own.get("Preempt")):
        reached: set[str] = set()
        ahead = [subject.name]
        while ahead:
            names = set(values.items(records.get(Subject("qos", ahead.pop()), {}).get("Preempt", "")))
            ahead += names - reached
            reached |= names
        if subject.name in reached:
            yield f"The {subject} would preempt itself, directly or through others.", "Correct Preempt."
            return


def _of_users(wanted: Wanted, found: Found, records: dict[Subject, Settings]) -> Iterator[tuple[str, str]]:
    accounts = defaultdict(set)
    for subject in records:
        if subject.user:
            accounts[Subject("member", subject.user, subject.cluster)].add(subject.name)
    members = {each: own for each, own in wanted.records.items() if each.kind == "member" and own is not None}
    homeless = [member for member in members if member not in accounts]
    if homeless and not _has_unix_groups(wanted):
        yield (
            f"No account is given for {at_most(5, homeless)}.",
            "Name one in `accounts`, or set state to absent.",
        )
    for member, settings in members.items():
        if member in accounts and settings and settings["DefaultAccount"] not in accounts[member]:
            yield f"The {member} is not in its DefaultAccount.", "Add that to its `accounts`."
    if capitals := [
        member for member in members if not found.keeps_case and member.name != member.name.lower()
    ]:
        names = at_most(5, capitals)
        message = f"Slurm would store the name of {names} in lower case, which is another login."
        yield message, "Write it in lower case, or add PreserveCaseUser to slurmdbd's Parameters."


def _of_clusters(wanted: Wanted, found: Found, records: dict[Subject, Settings]) -> Iterator[tuple[str, str]]:
    sizes = Counter(each.get("Federation") for subject, each in records.items() if subject.kind == "cluster")
    for subject, settings in wanted.records.items():
        if subject.kind == "federation" and sizes[subject.name] > MOST_MEMBERS:
            yield f"The {subject} would have over {MOST_MEMBERS} clusters, Slurm's limit.", "Split it."
        if settings is not None:
            continue
        members = [each for each, own in found.records.items() if own.get("Federation") == subject.name]
        if subject.kind == "federation" and members:
            yield (
                f"The {subject} still holds {at_most(5, members)}.",
                "Let them leave first, so that they drain.",
            )
        if subject.kind == "cluster" and found.cluster(subject.name).get("ControlHost"):
            yield (
                f"The {subject} is to be deleted with its history, but it runs.",
                "Stop its slurmctld first.",
            )


def _of_pruning(wanted: Wanted) -> Iterator[tuple[str, str]]:
    declared = {
        ("qos" if each.kind == "qos" else "users" if each.user else "accounts", each.cluster)
        for each in wanted.records
        if each.kind in ("qos", "association")
    }
    declared.update(("users", each.cluster) for each in wanted.spared)
    for kind, clusters in wanted.prune.items():
        if kind != "limits" and any(
            (kind, "" if kind == "qos" else each) not in declared for each in clusters
        ):
            yield (
                f"Pruning would delete all {kind}, since none is declared.",
                "Declare those that are to stay.",
            )


def leaving(wanted: Wanted, found: Found) -> list[Finding]:
    """What is to go, but has to wait for jobs."""
    clusters = (each for each in wanted.records if each.kind == "cluster")
    busy = with_jobs(deletions(wanted, found), found) if found.jobs else {}
    postponed = [
        POSTPONED.finding(
            f"The {each} is not deleted yet, since it has jobs, such as {min(jobs)}.",
            "Cancel them or let them end, and run this again.",
        )
        for each, jobs in busy.items()
    ]
    return postponed + [
        STILL_LEAVING.finding(
            f"The {each} accepts no jobs until its federated ones have ended, and then leaves.",
            "Wait for them. To have it join another federation, run this again afterwards.",
        )
        for each in clusters
        if found.cluster(each.name).get("FedState") == LEAVING
    ]
