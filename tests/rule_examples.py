"""A rule's example as whole files: its lines, and whatever else a small cluster needs."""

from __future__ import annotations

import re

_USUAL = (
    "ClusterName=lab",
    "SlurmctldHost=ctl1",
    "NodeName=n[1-4] CPUs=8 RealMemory=8000",
    "PartitionName=batch Nodes=ALL Default=YES",
)
_HEADING = re.compile(r"^# ([\w./]+\.(?:conf|lua|yaml))(?:\n|$)", re.MULTILINE)


def as_files(lines: str) -> dict[str, str]:
    """A usual line is left out if the example has its key, be it only in a comment."""
    own, *others = _HEADING.split(f"{lines}\n".removesuffix("<no line end>\n"))
    usual = "".join(f"{line}\n" for line in _USUAL if f"{line.partition('=')[0]}=" not in own)
    return {"slurm.conf": usual + own, **dict(zip(others[::2], others[1::2]))}
