"""A whole slurm.conf from checked values: in a fixed order, with like nodes folded into one line."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TypeVar

from ...module_utils._config.hostlist import expand, fold, natural_key
from ...module_utils._config.layout import LAYOUT_KEYS
from ...module_utils._config.writer import RenderError, Settings, line, lines

DEFAULT = "DEFAULT"
PER_NODE = ("NodeHostname", "NodeAddr", "BcastAddr")
"""Keys with one value for each node of a line."""

_FIRST = ("ClusterName", "SlurmctldHost", *PER_NODE, *LAYOUT_KEYS, "RealMemory", "Nodes", "Default")
_RANK = {key: rank for rank, key in enumerate(_FIRST)}
_Value = TypeVar("_Value")
Records = Mapping[str, Settings]
"""The keys of each single node or other record, by its name or DEFAULT."""


def compose(
    settings: Settings,
    nodes: Records,
    others: Mapping[str, Records],
    includes: Sequence[str] = (),
    *,
    sort: bool = True,
) -> str:
    """`others` are by kind. Without `sort` they keep their order, in which Slurm's commands list them."""
    order = _default_first if sort else DEFAULT.__ne__
    sections = [
        lines(in_order(settings)),
        [f"Include {path}" for path in includes],
        node_lines(nodes),
        *(
            [line({kind: name, **in_order(records[name])}) for name in sorted(records, key=order)]
            for kind, records in sorted(others.items())
        ),
    ]
    return "\n".join("".join(f"{each}\n" for each in section) for section in sections if section)


def in_order(settings: Mapping[str, _Value]) -> dict[str, _Value]:
    ordered = sorted(settings, key=lambda key: (_RANK.get(key, len(_RANK)), key.lower()))
    return {key: settings[key] for key in ordered}


def split_nodes(names: Sequence[str], settings: Settings, path: str) -> dict[str, Settings]:
    """Each node's own settings, from those of a line that names several."""
    own = {key: expand(settings[key]) for key in PER_NODE if key in settings}
    ports = settings.get("Port", "")
    if not ports.isdigit() and ports:
        own["Port"] = _ports(ports, f"{path}.Port")
    for key, each in own.items():
        if len(each) != len(names):
            message = f"{len(names)} node(s) have {len(each)} value(s) of {key}."
            raise RenderError(f"{path}.{key}", message, "Give one for each node, in the same order.")
    nodes = {
        name: {**settings, **{key: each[index] for key, each in own.items()}} if own else settings
        for index, name in enumerate(names)
    }
    if len(nodes) < len(names):
        raise RenderError(path, "This names a node twice.", "Make the ranges distinct.")
    return nodes


def node_lines(nodes: Records) -> list[str]:
    alike: dict[object, list[str]] = {}
    turns = _turns(nodes)
    for name in sorted(nodes, key=lambda each: (turns[each], natural_key(each))):
        shape = frozenset((key, "" if key in PER_NODE else value) for key, value in nodes[name].items())
        alike.setdefault((turns[name], shape), []).append(name)
    written = []
    for names in alike.values():
        settings = in_order(nodes[names[0]])
        settings.update(
            {key: fold(nodes[name][key] for name in names) for key in PER_NODE if key in settings}
        )
        written.append(line({"NodeName": fold(names), **settings}))
    return written


def _turns(nodes: Records) -> dict[str, int]:
    """Slurm exits if localhost is the first node, or if a name is an earlier node's NodeHostname."""
    turns = {DEFAULT: -1}
    for start in nodes:
        chain, name = [], start
        while name in nodes and name not in turns:
            turns[name] = -1  # Until its own turn is known, which also ends a cycle.
            chain.append(name)
            name = nodes[name].get("NodeHostname", "")
        turn = turns.get(name, -1)
        for each in reversed(chain):
            turn = turns[each] = turn + 1 + (each == "localhost")
    return turns


def _ports(text: str, path: str) -> list[str]:
    try:
        return expand(text if "[" in text else f"[{text}]")
    except ValueError:
        raise RenderError(path, f"{text!r} is no port.", "Write a number, or one for each node.") from None


def _default_first(name: str) -> tuple[bool, object]:
    return name != DEFAULT, natural_key(name)
