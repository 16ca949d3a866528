"""What each QOS and association has spent of its budgets, as the controller counts it."""

from __future__ import annotations

import re
from collections.abc import Mapping

from .records import Subject

WALL = "wall"
Usage = Mapping[str, Mapping[str, float]]
"""Minutes by TRES, and as WALL, for each `name_of`."""

_HEAD = re.compile(
    r"^(?:QOS=(\S+)\(\d+\)|ClusterName=\S* Account=(\S*) UserName=([^\s(]*)\S* Partition=(\S*))", re.M
)


def name_of(subject: Subject) -> str:
    return " ".join((subject.kind, subject.name, subject.user, subject.partition)).lower()


def parse(text: str) -> Usage:
    """Read `scontrol show assoc_mgr`, where each budget is followed by its use, as in cpu=N(12)."""
    heads, found = list(_HEAD.finditer(text)), {}
    for head, end in zip(heads, [*(each.start() for each in heads[1:]), len(text)]):
        block = text[head.end() : end]
        subject = (
            Subject("qos", head[1]) if head[1] else Subject("association", head[2], "", head[3], head[4])
        )
        listed = "".join(re.findall(r"GrpTRESMins=(\S*)", block)[:1])
        spent = {kind: float(used) for kind, used in re.findall(r"([^,=]+)=\w+\(([\d.]+)\)", listed)}
        spent.update((WALL, float(used)) for used in re.findall(r"GrpWall=\w+\(([\d.]+)\)", block))
        found[name_of(subject)] = {kind: used for kind, used in spent.items() if used}
    return found
