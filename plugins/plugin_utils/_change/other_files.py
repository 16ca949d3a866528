"""Changes in the files beside slurm.conf."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from ...module_utils._config import keys
from ...module_utils._config.document import Document, Record, load
from ...module_utils._config.hostlist import HostlistError, expand
from ...module_utils._config.meaning import differences, meaning
from ...module_utils._config.releases import Release
from ...module_utils._config.slurm_conf import SlurmConf
from ...module_utils._config.syntax import statements
from ...module_utils._topology.report import hostlist
from .._topology.changes import topology_changes
from . import effects
from .effects import Change

_TOPOLOGY_FILES = ("topology.conf", "topology.yaml")
_OF_NODES = ("NodeName", "DownNodes", "FrontendName")
_CGROUP_DEFAULTS = dict.fromkeys(
    ("ConstrainCores", "ConstrainDevices", "ConstrainRAMSpace", "ConstrainSwapSpace"), "no"
)


def other_changes(
    old: Mapping[str, str], new: Mapping[str, str], confs: Sequence[SlurmConf], release: Release
) -> Iterator[Change]:
    """`confs` are slurm.conf and its Includes on both sides, if any, which are compared elsewhere."""
    done = {*(name for conf in confs for name in conf.document.files), *_TOPOLOGY_FILES}
    if any(name in old or name in new for name in _TOPOLOGY_FILES):
        for change in topology_changes(old, new, release, confs):
            yield Change(change.removesuffix("."), effects.GENTLE)
    for name in keys.FILES:
        if name not in done and (name in old or name in new):
            before, after = (load({name: "", **files}, name) for files in (old, new))
            done.update(before.files, after.files)
            yield from _document_changes(before, after, release)
    for name in sorted({*old, *new} - done):
        if name not in old or name not in new:
            yield Change(
                f"{'adds' if name in new else 'removes'} {name}", effects.of_file(name, "", release), name
            )
        elif _essence(name, old[name]) != _essence(name, new[name]):
            yield Change(f"changes {name}", effects.of_file(name, "", release), name)


def _essence(name: str, text: str) -> object:
    if not name.endswith(".conf") or name.startswith("plugstack.conf"):
        return text
    return [
        ([(pair.key.lower(), pair.value) for pair in each.pairs], each.rest, each.include)
        for each in statements(text, name)
    ]


def _document_changes(before: Document, after: Document, release: Release) -> Iterator[Change]:
    name = after.kind
    sides = ({key: pairs[-1].value for key, pairs in each.in_effect()} for each in (before, after))
    for change in differences(name, keys.GLOBAL, next(sides), next(sides), _CGROUP_DEFAULTS):
        yield Change(f"{name} {change.text}", effects.of_file(name, change.key, release), name, change.key)
    for kind in dict.fromkeys(record.kind for record in (*before.records, *after.records)):
        for text in record_changes(before, after, kind):
            yield Change(f"{name} {text}", effects.of_file(name, kind, release), name, kind)


def record_changes(before: Document, after: Document, kind: str) -> Iterator[str]:
    """Records of one kind, whatever their order and however their nodes are split over lines."""
    if _as_typed(before, kind) == _as_typed(after, kind):
        return
    old, new = _records(before, kind), _records(after, kind)
    groups = (
        ("adds", new.keys() - old.keys()),
        ("removes", old.keys() - new.keys()),
        ("changes", {name for name in old.keys() & new.keys() if old[name] != new[name]}),
    )
    for verb, names in groups:
        if names:
            yield f"{verb} {kind} {hostlist(names)}"


def _as_typed(document: Document, kind: str) -> list[object]:
    return [[(pair.key, pair.value) for pair in each.statement.pairs] for each in document.of_kind(kind)]


def _records(document: Document, kind: str) -> dict[str, Counter[object]]:
    found: dict[str, Counter[object]] = {}
    for record in document.of_kind(kind):
        known = ((keys.lookup(document.kind, kind, name), name, pair) for name, pair in record.pairs.items())
        content = frozenset(
            (key.canonical if key else name, meaning(key, pair.value))
            for key, name, pair in known
            if not key or key.canonical == name or key.canonical not in record.pairs
        )
        for name in _subjects(record):
            found.setdefault(name, Counter())[content] += 1
    return found


def _subjects(record: Record) -> list[str]:
    try:
        return list(dict.fromkeys(expand(record.name))) if record.kind in _OF_NODES else [record.name]
    except HostlistError:
        return [record.name]
