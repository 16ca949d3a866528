"""The difference between what is wanted and what the database holds."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from . import fields
from .records import LEAVING, NORMAL, ROOT, Found, Settings, Subject, Wanted

_NAMED = 12
_BARRED = {"GrpSubmitJobs": "0", "GrpJobsAccrue": "987654321"}
"""For an association that waits for its deletion. The second limit only tells this bar from a site's own."""


class Change(NamedTuple):
    action: Literal["adds", "changes", "deletes"]
    subject: Subject
    old: Settings
    new: Settings
    """Only the keys that differ."""

    def __str__(self) -> str:
        if self.action == "changes":
            steps = (
                f"{key} {self.old.get(key) or 'unset'} -> {new or 'unset'}" for key, new in self.new.items()
            )
        else:
            steps = (f"{key}={new}" for key, new in self.new.items())
        return f"{self.action} {self.subject}: {', '.join(steps)}".removesuffix(": ")


def changes(wanted: Wanted, found: Found) -> list[Change]:
    records = with_founding(wanted, found)
    doomed = deletions(wanted, found)
    waiting = with_jobs(doomed, found)
    needed = _needed_by(waiting, found)
    doomed = [subject for subject in doomed if subject not in needed]
    result, inherited = [], inherited_coordinators(wanted, found)
    for subject, settings in {**wanted.records, **dict.fromkeys(waiting, _BARRED)}.items():
        if settings is None:
            continue
        old = records.get(subject)
        if subject not in waiting:
            lifted = dict.fromkeys(_BARRED, "") if old and _BARRED.items() <= old.items() else {}
            settings = {**resets(wanted, subject), **lifted, **settings}
        if subject.kind == "cluster":
            settings = _federating(old or {}, settings)
        known = _with_unset(subject, old or {}, settings)
        new = {key: value for key, value in settings.items() if known.get(key) != value}
        if "Coordinators" in new:
            differing = {*new["Coordinators"].split(",")} ^ {*known["Coordinators"].split(",")}
            if differing <= {"", *inherited[subject.name]}:
                del new["Coordinators"]
        if old is None or new:
            result.append(Change("adds" if old is None else "changes", subject, old or {}, new))
    result += _new_defaults(wanted, records, doomed)
    return [*result, *(Change("deletes", subject, records[subject], {}) for subject in doomed)]


def with_founding(wanted: Wanted, found: Found) -> dict[Subject, Settings]:
    """The records, with those that Slurm makes for each new cluster."""
    records = dict(found.records)
    for subject, settings in wanted.records.items():
        if subject.kind == "cluster" and settings is not None and subject not in records:
            records[Subject("association", ROOT, subject.name)] = {"QOS": NORMAL}
            records[Subject("association", ROOT, subject.name, ROOT)] = {}
            records[Subject("member", ROOT, subject.name)] = {"DefaultAccount": ROOT}
    return records


def _with_unset(subject: Subject, old: Settings, keys: Iterable[str]) -> Settings:
    table = fields.BY_KIND[subject.kind]
    return {key: old.get(key) or table[key].unset or "" for key in keys}


def resets(wanted: Wanted, subject: Subject) -> Settings:
    """The keys that pruning unsets, unless they are given."""
    clusters = wanted.prune.get("limits", ())
    if subject.kind == "qos" and clusters:
        table = fields.QOS
    elif subject.kind == "association" and subject.cluster in clusters:
        table = fields.ASSOCIATION
    else:
        return {}
    kept = ("QOS",) if subject.name == ROOT and not subject.user else ()  # All others inherit it.
    return {key: each.unset for key, each in table.items() if each.unset is not None and key not in kept}


def _federating(old: Settings, new: Settings) -> Settings:
    """A cluster with a controller leaves by draining, so that no federated job is left without its origin."""
    member_of, leaving = old.get("Federation"), old.get("FedState") == LEAVING
    if not member_of or "Federation" not in new:
        return new if new.get("Federation", member_of) else {**new, "FedState": ""}
    if new["Federation"] == member_of:
        return {"FedState": "ACTIVE", **new} if leaving else new
    if not old.get("ControlHost"):
        return new
    return {**new, "Federation": member_of, "FedState": LEAVING}


def deletions(wanted: Wanted, found: Found) -> list[Subject]:
    """What is asked to go, with the users' associations that cannot outlive it."""
    records, spared = wanted.records, set(wanted.spared)
    doomed = {
        subject
        for subject in found.records
        if records.get(subject, {}) is None
        or (subject not in records and _is_pruned(wanted, subject, spared))
    }
    doomed -= _ancestors(wanted, found) - {each for each in doomed if each in records}
    remaining = set()
    for subject in filter(lambda each: each.user, found.records):
        member, account = Subject("member", subject.user, subject.cluster), Subject(*subject[:3])
        whole = subject._replace(partition="")
        if (
            member in doomed
            or account in doomed
            or (records.get(whole, {}) is None and subject not in records)
        ):
            doomed.add(subject)
        elif subject not in doomed:
            remaining.add(member)
    remaining.update(
        Subject("member", each.user, each.cluster)
        for each in records
        if each.user and records[each] is not None
    )
    doomed.update(each for each in found.records if each.kind == "member" and each not in remaining)
    doomed.update(_last_of(wanted, found, doomed))
    return [subject for subject in found.records if subject in doomed]


def with_jobs(subjects: Iterable[Subject], found: Found) -> dict[Subject, list[str]]:
    """Those of the associations that have jobs, which Slurm refuses to delete, with the jobs' IDs."""
    chosen = set(subjects)
    busy: dict[Subject, list[str]] = {}
    for job in dict.fromkeys(found.jobs) if chosen else ():
        user = job.user if found.keeps_case else job.user.lower()
        whole = Subject("association", job.account.lower(), job.cluster.lower(), user)
        narrow = (whole._replace(partition=each) for each in job.partitions.lower().split(","))
        for subject in chosen & {each if each in found.records else whole for each in narrow}:
            busy.setdefault(subject, []).append(job.id)
    return busy


def _needed_by(associations: Iterable[Subject], found: Found) -> set[Subject]:
    """Users' associations, with all that they cannot exist without."""
    needed = set()
    for subject in associations:
        needed |= {Subject("user", subject.user), Subject("member", subject.user, subject.cluster)}
        while subject in found.records and subject not in needed:
            settings = found.records[subject]
            names = f"{settings.get('QOS', '')},{settings.get('DefaultQOS', '')}".split(",")
            needed |= {subject, Subject("account", subject.name)}
            needed |= {Subject("qos", name.lstrip("+")) for name in names}
            above = subject.name if subject.user else settings.get("Parent", ROOT)
            subject = Subject("association", above, subject.cluster)
    return needed


def _last_of(wanted: Wanted, found: Found, doomed: set[Subject]) -> set[Subject]:
    """The accounts and users that lose their last association on any cluster."""

    def owners(subjects: Iterable[Subject]) -> set[Subject]:
        return {
            Subject("user", each.user) if each.user else Subject("account", each.name)
            for each in subjects
            if each.kind == "association"
        }

    declared = (subject for subject, settings in wanted.records.items() if settings is not None)
    return owners(doomed) - owners(found.records.keys() - doomed) - owners(declared) if doomed else set()


def _is_pruned(wanted: Wanted, subject: Subject, spared: set[Subject]) -> bool:
    if subject.kind == "qos":
        return bool(wanted.prune.get("qos")) and subject.name != NORMAL
    if subject.user and not spared.isdisjoint((Subject(*subject[:3]), subject._replace(partition=""))):
        return False
    kind, name = ("users", subject.user) if subject.user else ("accounts", subject.name)
    return subject.kind == "association" and subject.cluster in wanted.prune.get(kind, ()) and name != ROOT


def inherited_coordinators(wanted: Wanted, found: Found) -> dict[str, set[str]]:
    """By account, those of the accounts above it. sacctmgr shows them as if they were its own."""
    above = parents(wanted, found)
    inherited: dict[str, set[str]] = defaultdict(set)
    for share in above:
        parent, seen = above.get(share), set()
        while parent and parent not in seen:
            seen.add(parent)
            account = Subject("account", parent.name)
            settings = {**found.records.get(account, {}), **(wanted.records.get(account) or {})}
            inherited[share.name].update(filter(None, settings.get("Coordinators", "").split(",")))
            parent = above.get(parent)
    return inherited


def parents(wanted: Wanted, found: Found) -> dict[Subject, Subject]:
    """The account above each, once the changes are made."""
    above = {}
    for subject, settings in (*found.records.items(), *wanted.records.items()):
        if (
            subject.kind == "association"
            and not subject.user
            and subject.name != ROOT
            and settings is not None
        ):
            known = found.records.get(subject, {}).get("Parent", ROOT)
            above[subject] = subject._replace(name=settings.get("Parent", known))
    return above


def _ancestors(wanted: Wanted, found: Found) -> set[Subject]:
    """The accounts that something declared lies in. Pruning spares them."""
    above, needed = parents(wanted, found), set()
    for subject, settings in wanted.records.items():
        account: Subject | None = Subject(*subject[:3])
        while subject.kind == "association" and settings is not None and account and account not in needed:
            needed.add(account)
            account = above.get(account)
    return needed


def _new_defaults(
    wanted: Wanted, records: dict[Subject, Settings], doomed: list[Subject]
) -> Iterator[Change]:
    """Slurm refuses to delete the association that is a user's default while the user has others."""
    going = set(doomed)
    left: dict[Subject, list[str]] = defaultdict(list)
    declared = (subject for subject, settings in wanted.records.items() if settings is not None)
    for subject in (*declared, *records) if going else ():
        if subject.user and subject not in going:
            left[Subject("member", subject.user, subject.cluster)].append(subject.name)
    for member, accounts in left.items():
        old = records.get(member, {})
        if old.get("DefaultAccount", accounts[0]) not in accounts and not wanted.records.get(member):
            yield Change("changes", member, old, {"DefaultAccount": accounts[0]})


def worth_telling(changes: Sequence[Change]) -> list[Change]:
    """Without the records that merely come and go with their associations."""
    return [each for each in changes if each.new or each.subject.kind not in ("account", "user", "member")]


def summary(changes: Sequence[Change]) -> str:
    """One line, however many there are."""
    told = sorted(
        worth_telling(changes), key=lambda each: (each.action != "deletes", bool(each.subject.user))
    )
    rest = [each.action for each in told[_NAMED:]]
    counts = ", ".join(f"{action} {rest.count(action)} more" for action in dict.fromkeys(rest))
    return "; ".join([*map(str, told[:_NAMED]), *([counts] if counts else [])])


def diff(changes: Sequence[Change]) -> dict[str, str]:
    def line(subject: Subject, settings: Settings) -> str:
        return (
            " ".join([f"{subject}:", *(f"{key}={value}" for key, value in settings.items() if value)]) + "\n"
        )

    told = worth_telling(changes)
    before = (line(each.subject, each.old) for each in told if each.action != "adds")
    after = (line(each.subject, {**each.old, **each.new}) for each in told if each.action != "deletes")
    header = "the accounting database"
    return {
        "before_header": header,
        "after_header": header,
        "before": "".join(before),
        "after": "".join(after),
    }
