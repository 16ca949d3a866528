"""Keeping one block of /etc/hosts, and leaving every other line as it is."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from .shell import HostError

BEGIN = "# BEGIN slurmwright.cluster: the next install replaces edits made here"
END = "# END slurmwright.cluster"


def with_block(text: str, lines: Sequence[str], kept_names: Collection[str] = ()) -> str:
    """Without `lines` the block is removed. Its old lines for `kept_names` stay."""
    old = text.splitlines(keepends=True)
    marks = [index for index, line in enumerate(old) if line.startswith((BEGIN.partition(":")[0], END))]
    if marks and [old[index].startswith(END) for index in marks] != [False, True]:
        raise HostError(
            f"/etc/hosts:{marks[0] + 1}: our block's BEGIN and END lines don't pair. Remove the block"
        )
    start, stop = (marks[0], marks[1] + 1) if marks else (len(old), len(old))
    kept = [
        line.strip() for line in old[start:stop][1:-1] if not set(line.split()[1:]).isdisjoint(kept_names)
    ]
    wanted = sorted({*lines, *kept}, key=lambda line: line.split()[1:])
    block = "".join(f"{line}\n" for line in (BEGIN, *wanted, END)) if lines else ""
    before = "".join(old[:start])
    separator = "\n" if block and before and not before.endswith("\n") else ""
    return f"{before}{separator}{block}{''.join(old[stop:])}"
