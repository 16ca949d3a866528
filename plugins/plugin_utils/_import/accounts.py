"""An accounting database's records become slurm_qos, slurm_accounts and slurm_users."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from ...module_utils._accounting import changes, checks, declaring, fields
from ...module_utils._accounting.records import NORMAL, ROOT, Found, Settings, Subject, Wanted
from ...module_utils._config import values
from ...module_utils._config.writer import RenderError
from ...module_utils._findings import at_most
from .site import NOT_CARRIED, Data, Site

_BUILT_IN = {
    Subject("qos", NORMAL): {"Description": "normal qos default"},
    Subject("account", ROOT): {"Description": "default root account"},
    Subject("user", ROOT): {"AdminLevel": "Administrator"},
}
_STAYS = "Nothing, unless you prune: it stays as it is in the database."


def read_accounts(site: Site, found: Found) -> Data:
    """Only what differs from Slurm's defaults is said, and each user's plain associations as a list."""
    cluster = site.conf.get("ClusterName").lower()
    shares = [each for each in found.records if each.kind == "association" and each.cluster == cluster]
    unfit: dict[str, set[str]] = {}
    for share in shares:
        for name in (name for name in share[1:] if name and not fields.is_name(name)):
            unfit.setdefault(name, set()).add(share.user)
    for name in sorted(unfit):
        users = sorted(unfit[name] - {"", name})
        along = f", and with it the associations of {at_most(10, users)}" * bool(users)
        site.report(
            NOT_CARRIED.finding(f"{name[:80]!r} is left out{along}: no inventory can have that name.", _STAYS)
        )
    shares = [each for each in shares if all(map(fields.is_name, filter(None, each[1:])))]
    records = _Records(site, found, shares)
    accounts = records.accounts()
    variables = {
        "slurm_qos": records.qos(),
        "slurm_accounts": accounts,
        "slurm_users": records.users(accounts),
    }
    _verify(site, found, cluster, variables)
    return {name: value for name, value in variables.items() if value}


class _Records:
    def __init__(self, site: Site, found: Found, shares: list[Subject]) -> None:
        self._site, self._found, self._shares = site, found, shares
        self._users = {each.user for each in shares if each.user}
        self._inherited = changes.inherited_coordinators(Wanted(), found)

    def qos(self) -> Data:
        records = self._found.records
        held = [each for each in records if each.kind == "qos" and fields.is_name(each.name)]
        lists = (
            records[each].get(key, "")
            for each in (*self._shares, *held)
            for key in ("QOS", "DefaultQOS", "Preempt")
        )
        named = {name.lstrip("+-") for text in lists for name in values.items(text)}
        named.update(each.name for each in checks.named_qos(self._site.conf))
        if unseen := sorted(named - {NORMAL, *(each.name for each in held)}):
            message = f"The QOS {', '.join(unseen[:10])} is named, but what was given lacks its settings."
            fix = "Give the output of `sacctmgr -P show qos` with a further --accounts-from."
            self._site.report(NOT_CARRIED.finding(message, fix))
        every = {each.name: self._keys(each, Description=each.name) for each in held}
        every.update({name: {} for name in unseen})
        return {name: keys for name, keys in sorted(every.items()) if keys or name != NORMAL}

    def accounts(self) -> Data:
        """Each follows the one above it."""
        below: dict[str, list[Subject]] = {}
        for each in sorted(each for each in self._shares if not each.user):
            below.setdefault(self._found.records[each].get("Parent", ""), []).append(each)
        found, ahead = {}, below.pop("", [])[::-1]
        while ahead:
            share = ahead.pop()
            ahead += below.pop(share.name, [])[::-1]
            parent = self._found.records[share].get("Parent", ROOT)
            implied = {"Description": share.name, "Organization": share.name if parent == ROOT else parent}
            found[share.name] = {
                **self._keys(share, Parent=ROOT, **({"QOS": NORMAL} if share.name == ROOT else {})),
                **self._keys(Subject("account", share.name), **implied),
            }
        return found

    def users(self, accounts: Data) -> Data:
        """Adds to `accounts` the associations about which there is nothing to say."""
        shares = sorted((each for each in self._shares if each.user), key=lambda each: (each.user, each))
        wholes = Counter(each._replace(partition="") for each in shares)
        counts = Counter(each.user for each in wholes)
        found: Data = {}
        members: dict[str, Data] = {}
        for share in shares:
            keys, own = (
                self._keys(share),
                found.setdefault(share.user, self._keys(Subject("user", share.user))),
            )
            if counts[share.user] > 1:
                own.update(self._keys(Subject("member", share.user, share.cluster)))
            if share.partition:
                within = own.setdefault("accounts", {}).setdefault(share.name, {})
                within.setdefault("partitions", {})[share.partition] = keys
            elif keys and wholes[share] == 1:
                own.setdefault("accounts", {})[share.name] = keys
            elif keys or own or (share.user, share.name) != (ROOT, ROOT):
                members.setdefault(share.name, {})[share.user] = keys
        for account, users in members.items():
            accounts.setdefault(account, {})["users"] = users if any(users.values()) else list(users)
        if accounts.get(ROOT) == {}:
            del accounts[ROOT]
        return {name: own for name, own in found.items() if own}

    def _keys(self, subject: Subject, **implied: str) -> Data:
        settings = dict(self._found.records.get(subject, {}))
        if "Coordinators" in settings:
            direct = set(values.items(settings.pop("Coordinators"))) - self._inherited.get(
                subject.name, set()
            )
            # One who has no association on this cluster cannot be declared with it.
            settings.update({"Coordinators": ",".join(sorted(direct))} if direct <= self._users else {})
        usual = {**implied, **_BUILT_IN.get(subject, {})}
        return dict(
            self._typed(subject, {key: text for key, text in settings.items() if text != usual.get(key)})
        )

    def _typed(self, subject: Subject, settings: Settings) -> Iterator[tuple[str, object]]:
        for key, text in filter(all, settings.items()):
            field = fields.BY_KIND[subject.kind][key]
            try:
                if fields.typed(field, value := _as_typed(field, text), key) != text:
                    raise RenderError(key, "It would not be written back as it is.")
                yield key, value
            except RenderError as error:
                self._site.report(
                    NOT_CARRIED.finding(f"{key} of the {subject} is left out. {error.message}", _STAYS)
                )


def _as_typed(field: fields.Field, text: str) -> object:
    if field.type == "tres":
        return {kind: _amount(kind, int(count)) for kind, count in fields.tres(text).items()}
    if field.type in ("names", "users", "flags", "modes"):
        return text.split(",")
    if field.type in ("count", "share", "seconds", "factor") and text.isdigit():
        return int(text)
    return float(text) if field.type == "factor" and float(text) >= 0.001 else text


def _amount(kind: str, count: int) -> object:
    sizes = (
        f"{count >> bits}{unit}" for unit, bits in (("T", 20), ("G", 10), ("M", 0)) if not count % 2**bits
    )
    return next(sizes) if kind == "mem" and count else count


def _verify(site: Site, found: Found, cluster: str, variables: Data) -> None:
    """The first plan is made here, by the code that `install` makes it with."""
    wanted = Wanted()
    declaring.declare_qos(wanted, variables["slurm_qos"], "slurm_qos")
    declaring.declare_accounts(wanted, cluster, variables["slurm_accounts"], "slurm_accounts")
    declaring.declare_users(wanted, cluster, variables["slurm_users"], "slurm_users")
    for change in changes.worth_telling(changes.changes(wanted, found)):
        if change.new or change.subject.kind != "qos":
            message = f"The inventory differs from the database: it {change}."
            site.report(NOT_CARRIED.finding(message, "Correct the inventory, unless this is what was meant."))
