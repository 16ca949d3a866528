"""Changes become few sacctmgr commands, in an order that Slurm accepts.

Each command costs a commit, about 50 ms. So associations go into one file for `sacctmgr load` where they can,
and records that get the same values are named together.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from .._config import values
from . import fields
from .changes import Change, parents
from .records import ROOT, Found, Settings, Subject, Wanted

Command = list[str]
_MANY_COMMANDS = 40
_NAMES_LENGTH = 2000  # Without readline, sacctmgr reads lines of 4,096 bytes.


@dataclass
class Script:
    founding: list[Command]
    """Clusters, federations and QOS, which associations refer to."""
    loads: list[str]
    closing: list[Command]


def script(changes: Sequence[Change], wanted: Wanted, found: Found, *, load_changes: bool) -> Script:
    of: dict[tuple[str, str], list[Change]] = defaultdict(list)
    for change in changes:
        of["share" if change.subject.user else change.subject.kind, change.action].append(change)

    def setting(kind: str) -> list[Change]:
        return [*of[kind, "adds"], *of[kind, "changes"]]

    depth = _depths(parents(wanted, found))
    founding = [
        ["add", kind, f"name={change.subject.name}"]
        for kind in ("federation", "cluster", "qos")
        for change in of[kind, "adds"]
    ]
    accounts = sorted(of["association", "adds"], key=lambda change: depth[change.subject])
    moved = sorted(of["association", "changes"], key=lambda change: depth.get(change.subject, 0))
    loaded = _loadable(of["share", "changes"], found) if load_changes else {}
    return Script(
        founding=[*founding, *_modify(setting("qos"))],
        loads=list(_loads([*accounts, *of["share", "adds"], *loaded.values()], wanted, found)),
        closing=[
            *(command for change in moved for command in _modify([change])),
            *_modify([*of["account", "changes"], *of["user", "changes"], *of["member", "changes"]]),
            *(command for change in setting("account") for command in _coordinators(change)),
            *_modify(change for change in of["share", "changes"] if change.subject not in loaded),
            *_modify(setting("cluster")),
            *_deletions(of, depth),
        ],
    )


def _loadable(changes: Sequence[Change], found: Found) -> dict[Subject, Change]:
    """If they take many commands, those that `load` gets right: it unsets nothing, and only adds to lists."""
    if len(list(_modify(changes))) < _MANY_COMMANDS:
        return {}
    # A line without a partition would change the user's associations for every partition.
    partitioned = {each._replace(partition="") for each in found.records if each.partition}

    def sets(change: Change, key: str) -> bool:
        kind, new = fields.ASSOCIATION[key].type, change.new[key]
        if kind == "tres":
            return fields.tres(change.old.get(key, "")).keys() <= fields.tres(new).keys()
        return bool(new) and kind in ("count", "share", "minutes")

    return {
        change.subject: change
        for change in changes
        if change.subject not in partitioned and all(sets(change, key) for key in change.new)
    }


def _depths(above: Mapping[Subject, Subject]) -> dict[Subject, int]:
    depth: dict[Subject, int] = {}
    for account in above:
        path = []
        while account in above and account not in depth:
            path.append(account)
            account = above[account]
        depth.update({each: depth.get(account, 0) + step for step, each in enumerate(reversed(path), 1)})
    return depth


def _where(subject: Subject) -> tuple[str, str, tuple[str, ...]]:
    """sacctmgr's entity, the name, and the further conditions."""
    cluster = (f"cluster={subject.cluster}",) if subject.cluster else ()
    if subject.user:
        return "user", subject.user, (*cluster, f"account={subject.name}", f'partition="{subject.partition}"')
    return {"association": "account", "member": "user"}.get(subject.kind, subject.kind), subject.name, cluster


def _together(verb: str, subjects: Iterable[tuple[Subject, tuple[str, ...]]]) -> Iterator[Command]:
    groups: dict[tuple[str, tuple[str, ...]], list[str]] = defaultdict(list)
    for subject, rest in subjects:
        entity, name, conditions = _where(subject)
        lists = groups[entity, (*conditions, *rest)]
        if lists and len(lists[-1]) < _NAMES_LENGTH:
            lists[-1] += f",{name}"
        else:
            lists.append(name)
    for (entity, rest), lists in groups.items():
        yield from ([verb, entity, "where", f"name={names}", *rest] for names in lists)


def _modify(changes: Iterable[Change]) -> Iterator[Command]:
    assignments = ((change.subject, tuple(_assignments(change))) for change in changes)
    return _together("modify", ((subject, ("set", *each)) for subject, each in assignments if each))


def _assignments(change: Change) -> Iterator[str]:
    for key, new in change.new.items():
        field = fields.BY_KIND[change.subject.kind][key]
        value = fields.sent(field, change.old.get(key, ""), new)
        if key != "Coordinators" and (new or key != "FedState"):
            short = key.replace("PerUser", "PU").replace("PerAccount", "PA")  # Every release knows these.
            yield f'{key}="{value}"' if field.type == "text" else f"{short}={value}"


def _coordinators(change: Change) -> Iterator[Command]:
    if "Coordinators" in change.new:
        old, new = (set(values.items(side.get("Coordinators", ""))) for side in (change.old, change.new))
        for verb, names in (("add", new - old), ("delete", old - new)):
            if names:
                yield [
                    verb,
                    "coordinator",
                    f"account={change.subject.name}",
                    f"names={','.join(sorted(names))}",
                ]


def _deletions(of: Mapping[tuple[str, str], list[Change]], depth: Mapping[Subject, int]) -> Iterator[Command]:
    def subjects(kind: str) -> list[Subject]:
        return [change.subject for change in of[kind, "deletes"]]

    # Given a cluster, sacctmgr goes on to delete the users who have nothing left, with a commit for each.
    gone = {each.name for each in subjects("user")}
    members = {each.subject: each.old for each in of["member", "deletes"] if each.subject.name not in gone}

    def default(share: Subject) -> str | None:
        return members.get(Subject("member", share.user, share.cluster), {}).get("DefaultAccount")

    # 22.05 takes a user off one cluster only once the default account is the last one there.
    shares = [each for each in subjects("share") if each.user not in gone and each.name != default(each)]
    yield from _together("delete", ((each, ()) for each in (*subjects("user"), *shares, *members)))
    accounts = [*sorted(subjects("association"), key=lambda each: -depth.get(each, 0)), *subjects("account")]
    for each in (*accounts, *subjects("qos"), *subjects("federation"), *subjects("cluster")):
        yield from _together("delete", [(each, ())])


def _loads(changes: Sequence[Change], wanted: Wanted, found: Found) -> Iterator[str]:
    """A file for each cluster."""

    def final(subject: Subject, *keys: str) -> Settings:
        settings = {**found.records.get(subject, {}), **(wanted.records.get(subject) or {})}
        return {key: settings[key] for key in keys if settings.get(key)}

    lines: dict[str, list[str]] = defaultdict(list)
    first: dict[Subject, str] = {}
    for _, subject, _, new in changes:
        settings = dict(new)
        if subject.user:
            parent, head = subject.name, f"User - '{subject.user}'"
            # Loading a user into a further cluster would reset a level that the line does not give.
            settings.update(final(Subject("user", subject.user), "AdminLevel"))
            if (member := Subject("member", subject.user, subject.cluster)) not in found.records:
                settings["DefaultAccount"] = first.setdefault(member, subject.name)
                settings.update(final(member, "DefaultAccount"))
            settings.update({"Partition": subject.partition} if subject.partition else {})
        else:
            parent, head = settings.pop("Parent", ROOT), f"Account - '{subject.name}'"
            if (account := Subject("account", subject.name)) not in found.records:
                settings.update(final(account, "Description", "Organization"))
        options = "".join(f":{key}='{value}'" for key, value in settings.items()).replace("#", "\\#")
        lines[subject.cluster] += [f"Parent - '{parent}'", head + options]
    for cluster, own in lines.items():
        yield "\n".join([f"Cluster - '{cluster}'", *own, ""])
