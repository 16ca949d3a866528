"""Accounts, users, QOS, clusters and federations as they are typed become what is wanted of the database."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping

from .._config.keys import closest
from .._config.writer import RenderError, mapping, text_value
from . import fields
from .records import MEMBERS_OF, NORMAL, ROOT, Found, Settings, Subject, Wanted

Data = dict[str, object]
_MOST_RECORDS = 1_000_000
_OF_MEMBER = {key: field for key, field in fields.CLUSTER.items() if key != "Federation"}


def want(wanted: Wanted, subject: Subject, settings: Settings | None, path: str) -> None:
    """Add to what may have been declared elsewhere, as a QOS is by each cluster that shares it."""
    known = wanted.records.setdefault(subject, None if settings is None else {})
    if (known is None) != (settings is None):
        raise RenderError(path, f"The {subject} is declared both present and absent.", "Keep one.")
    if len(wanted.records) > _MOST_RECORDS:
        raise RenderError(path, f"This is over the limit of {_MOST_RECORDS:,} records.", "Declare fewer.")
    for key, value in (settings or {}).items():
        if known is not None and known.setdefault(key, value) != value:
            message = f"The {subject} is also declared with {key}={known[key]}, and can have only one."
            raise RenderError(f"{path}.{key}", message, "Make them equal.")


def declare_qos(wanted: Wanted, data: object, path: str) -> None:
    for name, own, place in _named(data, path):
        settings = (
            None if _is_absent(own, place, name.lower() == NORMAL) else fields.read(fields.QOS, own, place)
        )
        want(wanted, Subject("qos", name.lower()), settings, place)


def declare_accounts(wanted: Wanted, cluster: str, data: object, path: str) -> None:
    for typed, own, place in _named(data, path):
        subject = Subject("association", typed.lower(), cluster)
        if _is_absent(own, place, subject.name == ROOT):
            want(wanted, subject, None, place)
            continue
        users, groups = _take(own, "users", place), _take(own, "unix_groups", place)
        settings = fields.read({**fields.BY_KIND["association"], **fields.ACCOUNT}, own, place)
        if subject.name == ROOT and "Parent" in settings:
            raise RenderError(f"{place}.Parent", "The account root is above all others.", "Remove Parent.")
        want(wanted, Subject("account", subject.name), _split(settings, fields.ACCOUNT), place)
        want(wanted, subject, settings, place)
        for user, of_user, user_place in _named(users, f"{place}.users"):
            _associate(wanted, subject._replace(user=user), {}, of_user, user_place)
        for group, of_group, group_place in _named(groups, f"{place}.unix_groups", _group_name):
            if _is_absent(of_group, group_place):
                raise RenderError(
                    f"{group_place}.state", "A group cannot be absent.", "Remove it, and prune users."
                )
            _associate(wanted, subject._replace(user=MEMBERS_OF + group), {}, of_group, group_place)


def _group_name(value: object, path: str) -> str:
    """It never reaches sacctmgr, so it may have blanks, as those of Active Directory do."""
    return text_value(value, path).strip()


def declare_users(wanted: Wanted, cluster: str, data: object, path: str) -> None:
    for name, own, place in _named(data, path):
        if _is_absent(own, place, name == ROOT):
            want(wanted, Subject("member", name, cluster), None, place)
            continue
        accounts = list(_named(_take(own, "accounts", place), f"{place}.accounts"))
        settings = fields.read({**fields.ASSOCIATION, **fields.USER, **fields.MEMBER}, own, place)
        want(wanted, Subject("user", name), _split(settings, fields.USER), place)
        member = _split(settings, fields.MEMBER)
        want(wanted, Subject("member", name, cluster), member, place)
        if not accounts and member:
            accounts = [(member["DefaultAccount"], {}, place)]
        if not accounts and settings:
            message = f"{', '.join(settings)} would be set on the user's accounts, and none is named."
            raise RenderError(place, message, "Add `accounts`.")
        for account, of_account, account_place in accounts:
            subject = Subject("association", account.lower(), cluster, name)
            _associate(wanted, subject, settings, of_account, account_place)


def _associate(wanted: Wanted, subject: Subject, shared: Settings, own: Data, path: str) -> None:
    """With `partitions` there is an association for each, and none for the other partitions."""
    if _is_absent(own, path, subject.user == subject.name == ROOT):
        want(wanted, subject, None, path)
        return
    partitions = list(
        _named(None if subject.partition else _take(own, "partitions", path), f"{path}.partitions")
    )
    settings = {**shared, **fields.read(fields.ASSOCIATION, own, path)}
    for partition, of_partition, place in partitions:
        _associate(wanted, subject._replace(partition=partition.lower()), settings, of_partition, place)
    if not partitions and not subject.unix_group:
        want(wanted, Subject("user", subject.user), {}, path)
        want(wanted, Subject("member", subject.user, subject.cluster), {}, path)
    if not partitions:
        want(wanted, subject, settings, path)


def declare_clusters(wanted: Wanted, data: object, path: str) -> None:
    for name, own, place in _named(data, path):
        settings = None if _is_absent(own, place) else fields.read(fields.CLUSTER, own, place)
        want(wanted, Subject("cluster", name.lower()), settings, place)
        if settings and settings.get("Federation"):
            want(wanted, Subject("federation", settings["Federation"]), {}, place)


def declare_federations(wanted: Wanted, data: object, path: str) -> None:
    for name, own, place in _named(data, path):
        absent, members = _is_absent(own, place), _take(own, "clusters", place)
        settings = None if absent else fields.read({}, own, place)
        want(wanted, Subject("federation", name.lower()), settings, place)
        for cluster, of_cluster, cluster_place in _named(None if absent else members, f"{place}.clusters"):
            if _is_absent(of_cluster, cluster_place):
                wanted.departures.append((cluster.lower(), name.lower()))
                continue
            settings = {**fields.read(_OF_MEMBER, of_cluster, cluster_place), "Federation": name.lower()}
            want(wanted, Subject("cluster", cluster.lower()), settings, cluster_place)


def settle_departures(wanted: Wanted, found: Found) -> None:
    """Being absent from one federation takes a cluster out of no other, and adds none to the database."""
    for cluster, federation in wanted.departures:
        if found.cluster(cluster).get("Federation") == federation:
            wanted.records.setdefault(Subject("cluster", cluster), {"Federation": ""})


def _named(
    data: object, path: str, name: Callable[[object, str], str] = fields.name
) -> Iterator[tuple[str, Data, str]]:
    """Each name with its keys and its path, from a mapping or from a list of names."""
    by_name = mapping(data, path) if isinstance(data, Mapping) else dict.fromkeys(fields.entries(data, path))
    for typed, own in by_name.items():
        place = f"{path}.{typed}"
        yield name(typed, place), dict(mapping(own, place)), place


def _take(own: Data, key: str, path: str) -> object:
    """Remove one of our own keys, in any letter case, and return its value."""
    for typed in own:
        if typed.lower() == key:
            return own.pop(typed)
        if closest(typed, [key], 0.8):
            raise RenderError(f"{path}.{typed}", f"{typed} is not a key here.", f"Did you mean {key}?")
    return None


def _is_absent(own: Data, path: str, built_in: bool = False) -> bool:
    given = _take(own, "state", path)
    state = "present" if given is None else str(given).lower()
    if state not in ("present", "absent"):
        raise RenderError(f"{path}.state", f"{state!r} is not a state.", "Write present or absent.")
    if state == "absent" and built_in:
        raise RenderError(f"{path}.state", "Slurm makes this one itself, and needs it.", "Leave it present.")
    return state == "absent"


def _split(settings: Settings, table: Mapping[str, fields.Field]) -> Settings:
    return {key: settings.pop(key) for key in table if key in settings}
