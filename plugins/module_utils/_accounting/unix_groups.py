"""The Unix groups of a declaration become their members, without trusting a directory that may be down."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from .._findings import Finding, Rule, at_most
from .._host.directory import Directory
from . import fields
from .records import Found, Settings, Subject, Wanted

GROUP_SILENT = Rule(
    "unix-group-unanswered",
    "warning",
    "A group in `unix_groups` is unknown to the name service, or has no members.",
    "A directory that is down looks just like that. So the users of an account with an empty group all stay, "
    "and while a group is not found, no user of the cluster is pruned. It is an error in a run that begins "
    "to enforce associations on a running cluster, since the group's members would be shut out.",
)
USER_UNKNOWN = Rule(
    "user-unknown",
    "warning",
    "A user who is declared, or whom a Unix group lists, has no login that Slurm could use.",
    "slurmdbd stores any name, so a misspelt one leaves the real user without an association. A declared "
    "user is added all the same, since the login may come later. A group's member is left as it is.",
)


def groups_of(wanted: Wanted) -> list[str]:
    return list(dict.fromkeys(each.unix_group for each in wanted.records if each.unix_group))


def _declared_users(wanted: Wanted) -> list[str]:
    return [each.name for each, own in wanted.records.items() if each.kind == "member" and own is not None]


def users_to_look_up(wanted: Wanted, found: Found | None) -> list[str]:
    """A directory that lists no users still says of a known one which is its primary group."""
    clusters = {each.cluster for each in wanted.records if each.unix_group}
    known = (each.user for each in (found.records if found else ()) if each.user and each.cluster in clusters)
    return list(dict.fromkeys((*_declared_users(wanted), *known)))


def with_members(wanted: Wanted, directory: Directory, found: Found) -> Wanted:
    """What is declared for a user wins over what a group gives, and an earlier group over a later one."""
    if not (groups := groups_of(wanted)):
        return wanted
    records = {each: own for each, own in wanted.records.items() if not each.unix_group}
    result = replace(wanted, records=records, prune=dict(wanted.prune), spared=list(wanted.spared))
    placed = {each._replace(partition="") for each in records if each.user}
    for (account, group), shares in _by_group(wanted).items():
        logins = _logins(group, directory, found)
        if not any(logins.values()):
            result.spared.append(account)
        result.spared += [account._replace(user=name.lower()) for name, login in logins.items() if not login]
        for user in filter(None, logins.values()):
            whole, member = account._replace(user=user), Subject("member", user, account.cluster)
            if records.get(member, {}) is None:
                continue
            for partition, settings in shares.items():
                own = records.get(subject := whole._replace(partition=partition))
                if own is not None or whole not in placed:
                    records.setdefault(Subject("user", user), {})
                    records.setdefault(member, {})
                    records[subject] = {**settings, **(own or {})}
            placed.add(whole)
    if any(group not in directory.members for group in groups):
        result.prune.pop("users", None)
    if directory.trouble:
        accounts = {account for account, _ in _by_group(wanted)}
        doubtful = (each for each in found.records if each.user in directory.unknown)
        result.spared += [each._replace(partition="") for each in doubtful if Subject(*each[:3]) in accounts]
    return result


def _by_group(wanted: Wanted) -> dict[tuple[Subject, str], dict[str, Settings]]:
    """For each account and group, the members' settings by partition."""
    shares: dict[tuple[Subject, str], dict[str, Settings]] = defaultdict(dict)
    for subject, settings in wanted.records.items():
        if subject.unix_group and settings is not None:
            shares[Subject(*subject[:3]), subject.unix_group][subject.partition] = settings
    return shares


def _logins(group: str, directory: Directory, found: Found) -> dict[str, str]:
    """Each member's name as the database is to have it, which is empty if Slurm could not use it."""
    stored = {name: name if found.keeps_case else name.lower() for name in directory.members.get(group, ())}
    return {
        name: login if fields.is_name(login) and (login not in directory.unknown) else ""
        for name, login in stored.items()
    }


def check(wanted: Wanted, directory: Directory, found: Found, host: str) -> Iterator[Finding]:
    """`host` is where the directory was asked."""
    groups, where = groups_of(wanted), host + f", where {directory.trouble}" * bool(directory.trouble)
    logins = {group: _logins(group, directory, found) for group in groups if group in directory.members}
    if missing := [group for group in groups if group not in logins]:
        message = (
            f"The Unix group {at_most(10, missing)} is not known on {where}. No user is pruned meanwhile."
        )
        yield GROUP_SILENT.finding(message, "Correct the name, or see that `getent group` finds it there.")
    if empty := [group for group, own in logins.items() if not any(own.values())]:
        message = (
            f"The Unix group {at_most(10, empty)} has no member on {where}. Its account keeps its users."
        )
        yield GROUP_SILENT.finding(message, "If it is meant to be empty, take it out of unix_groups.")
    if unknown := [name for name in dict.fromkeys(_declared_users(wanted)) if name in directory.unknown]:
        guess = directory.unknown[unknown[0]]
        fix = f"Did you mean {guess} for {unknown[0]}?" if guess else "Correct the name, or make the login."
        yield USER_UNKNOWN.finding(
            f"The declared user {at_most(10, unknown)} does not exist on {where}.", fix
        )
    if unfit := {name: None for own in logins.values() for name, login in own.items() if not login}:
        names = at_most(10, map(repr, unfit))
        message = f"A Unix group lists {names}, which on {host} is no login that Slurm can use."
        fix = "Take it out of the group. If it has capitals, add PreserveCaseUser to slurmdbd's Parameters."
        yield USER_UNKNOWN.finding(message, fix)
