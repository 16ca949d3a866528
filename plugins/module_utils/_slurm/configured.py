"""What a slurmctld has made of its files: its settings, partitions and nodes, in its own words."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from .._config.hostlist import expand, fold_sorted
from .._host.shell import HostError, wait_for
from .live import Client

Values = dict[str, dict[str, str]]
"""Values by key, for each subject: SETTINGS, `partition NAME` or `node NAME`."""

SETTINGS = "settings"
PARTITION, NODE = "partition ", "node "

_OF_NODES = {
    "AvailableFeatures": "Features",
    "ActiveFeatures": "ActiveFeatures",
    "CPUTot": "CPUs",
    **{key: key for key in ("CpuBind", "Gres", "MemSpecLimit", "RealMemory", "TmpDisk", "Weight")},
}
_NODE_PAIR = re.compile(rf" ({'|'.join(_OF_NODES)}|State)=(\S*)")
# The rest of a node's lines are free text, and a partition's totals follow from its nodes.
_FREE_TEXT = re.compile(r"^ {3}(?:Reason|Comment|Extra)=", re.MULTILINE)
_DERIVED = ("NodeSets", "State", "TRES", "TotalCPUs", "TotalNodes")
_LISTS = ("AllowAccounts", "AllowQos", "DenyAccounts", "DenyQos", "QoS", "TRESBillingWeights")


class Difference(NamedTuple):
    subject: str
    key: str
    old: str
    new: str


def read(client: Client) -> Values:
    settings = client.settings()
    found = {SETTINGS: {key: value for key, value in settings.items() if not key.isupper()}}
    found.update(parse_nodes(client.scontrol("--all", "show", "nodes")))
    if settings.get("NodeFeaturesPlugins", "(null)") != "(null)":  # Nodes then report their own.
        for each in found.values():
            each.pop("Features", None)
            each.pop("ActiveFeatures", None)
    for name, own in client.partition_values().items():
        found[PARTITION + name] = {
            key: canonical(key, value) for key, value in own.items() if key not in _DERIVED
        }
    return found


def parse_nodes(text: str) -> Values:
    """Read `scontrol show nodes`. A dynamic node brings its own definition, and is left out."""
    found = {}
    for block in re.split(r"^NodeName=", text, flags=re.MULTILINE)[1:]:
        pairs = dict(_NODE_PAIR.findall(_FREE_TEXT.split(block, maxsplit=1)[0]))
        if "DYNAMIC" not in pairs.pop("State", ""):
            own = {_OF_NODES[key]: canonical(_OF_NODES[key], value) for key, value in pairs.items()}
            found[NODE + block.split(None, 1)[0]] = own
    return found


def canonical(key: str, value: str) -> str:
    value = "" if value in ("(null)", "N/A") else value
    if key == "Gres":
        return _gres(value)
    if key.endswith("Features") or key in _LISTS:
        return ",".join(sorted(set((value.lower() if key in _LISTS else value).split(",")) - {""}))
    return value


def _gres(text: str, *, typed: bool = True) -> str:
    """Counts by name and type, without the sockets that a node adds when it registers."""
    counts: Counter[str] = Counter()
    for entry in filter(None, re.sub(r"\(.*?\)", "", text).replace(":no_consume", "").split(",")):
        amount = re.search(r":(\d+)([KMGTP]?)$", entry, re.IGNORECASE)
        kind = entry[: amount.start()] if amount else entry
        scale = 1024 ** " KMGTP".index(amount[2].upper() or " ") if amount else 1
        counts[kind if typed else kind.partition(":")[0]] += int(amount[1]) * scale if amount else 1
    return ",".join(f"{kind}:{count}" for kind, count in sorted(counts.items()) if count)


def gres_counts(text: str) -> str:
    return _gres(text, typed=False)


def _same_gres(old: str, new: str) -> bool:
    """Where the files give no type, a node that registers adds its own."""
    untyped = any(entry.count(":") == 1 for entry in f"{old},{new}".split(","))
    return untyped and gres_counts(old) == gres_counts(new)


def differences(old: Values, new: Values) -> Iterator[Difference]:
    """Of the subjects that both have. Partitions' members count only as far as both know the nodes."""
    known = {subject[len(NODE) :] for subject in old.keys() & new.keys() if subject.startswith(NODE)}
    for subject in (each for each in new if each in old and old[each] != new[each]):
        for key in sorted({*old[subject], *new[subject]}):
            before, after = (side[subject].get(key, "") for side in (old, new))
            if key == "Nodes" and before != after:
                before, after = (fold_sorted(known.intersection(expand(each))) for each in (before, after))
            if before != after and not (key == "Gres" and _same_gres(before, after)):
                yield Difference(subject, key, before, after)


def mend(client: Client, expected: Values) -> list[Difference]:
    """Set what Slurm keeps in its saved state even across a restart. Returns what else is unmet."""
    rest = []
    nodes: dict[str, list[str]] = {}
    for each in unmet(expected, read(client)) if expected else ():
        if each.key == "ActiveFeatures":
            nodes.setdefault(each.new, []).append(each.subject[len(NODE) :])
        elif each.key.startswith("SuspendExc"):
            client.answers("update", f"{each.key}={each.new.replace('(null)', '')}")
        else:
            rest.append(each)
    for features, names in nodes.items():
        with suppress(HostError):  # Verification reports it.
            client.update_nodes(names, f"ActiveFeatures={features}")
    return rest


def unmet(expected: Mapping[str, Mapping[str, str]], live: Values) -> list[Difference]:
    """Where a controller differs from what is expected of it. `old` is its value."""
    missing = (subject for subject in expected if subject not in live and subject.startswith(PARTITION))
    wanted = {subject: {**own, **expected.get(subject, {})} for subject, own in live.items()}
    return [*(Difference(each, "", "missing", "") for each in missing), *differences(live, wanted)]


def await_expected(client: Client, expected: Values, seconds: float) -> list[Difference]:
    """What is unmet in the end. A node's GRES follow only when it has registered anew."""
    left: list[Difference] = []

    def done() -> bool:
        left[:] = unmet(expected, read(client)) if expected else ()
        return all(each.key != "Gres" for each in left)

    wait_for(done, seconds)
    return left
