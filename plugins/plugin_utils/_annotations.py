"""A playbook's findings as a file for a pipeline, each at the line of the inventory that it is about."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from ..module_utils._config.writer import RenderError
from ..module_utils._findings import Finding
from ._cli.common import FORMATS, format_findings
from ._describe.cluster import RETIRED, ROLES
from ._describe.faults import Faults
from ._describe.variables import VARIABLES

_LARGEST = 4 << 20
_WORD = re.compile(r"[\w-]+")
_NO_EVERYDAY_WORD = re.compile(r"_|[a-z][A-Z]")


class _Entry(NamedTuple):
    path: tuple[str, ...]
    """From the variable's name down to this key."""
    value: str
    file: str
    line: int


def write_findings(
    findings: Sequence[Finding], file: object, form: object, sources: Iterable[str]
) -> list[Finding]:
    """Returns what has kept it from that. `sources` are the inventory's files and folders."""
    faults = Faults()
    with faults.caught():
        path = Path(VARIABLES["slurm_findings_file"].read(file)).expanduser()
        chosen = VARIABLES["slurm_findings_format"].read(form).lower()
        if chosen not in FORMATS:
            raise RenderError(
                "slurm_findings_format", f"There is no format {chosen}.", f"Use one of {', '.join(FORMATS)}."
            )
        text = format_findings(located(findings, sources), chosen)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text and f"{text}\n", encoding="utf-8", errors="backslashreplace")
        except OSError as error:
            message = f"Cannot write {path}: {error.strerror}."
            raise RenderError("slurm_findings_file", message, "Name a file that you may write.") from None
    return faults.findings()


def located(findings: Sequence[Finding], sources: Iterable[str]) -> list[Finding]:
    """What can't be traced to one key stands at the first line, since annotations need a place."""
    files = _all_files(sources) if findings else []
    by_key: dict[str, list[_Entry]] = {}
    for file in files:
        for entry in _entries(file):
            by_key.setdefault(entry.path[-1].lower(), []).append(entry)
    return [
        _moved(finding, by_key, files[0])
        if files and not (finding.file in files and finding.line)
        else finding
        for finding in findings
    ]


def at_their_entries(findings: Sequence[Finding], variable: str, sources: Iterable[str]) -> list[Finding]:
    """Place those whose message begins with a path within that variable."""
    found = (entry for file in _all_files(sources) for entry in _entries(file) if entry.path[0] == variable)
    entries = sorted(found, key=lambda each: -len(each.path))

    def placed(finding: Finding) -> Finding:
        for entry in entries:
            if finding.message.lower().startswith(tuple(".".join(entry.path).lower() + end for end in ":.")):
                return replace(finding, file=entry.file, line=entry.line)
        return finding

    return list(map(placed, findings))


def _all_files(sources: Iterable[str]) -> list[str]:
    return [os.path.relpath(file) for source in sources for file in _files(Path(source))]


def _moved(finding: Finding, by_key: Mapping[str, list[_Entry]], first: str) -> Finding:
    words = set(_WORD.findall(finding.message.lower()))
    scores: dict[int, list[_Entry]] = {}
    for entry in (entry for word in words for entry in by_key.get(word, ())):
        named = sum(part.lower() in words for part in entry.path)
        quoted = bool(entry.value) and entry.value in finding.message
        if named + quoted > 1 or _NO_EVERYDAY_WORD.search(entry.path[-1]):
            scores.setdefault(named + quoted, []).append(entry)
    best = scores[max(scores)] if scores else []
    file, line = (best[0].file, best[0].line) if len(best) == 1 else (first, 1)
    place = ":".join(str(part) for part in (finding.file, finding.line) if part)
    return replace(
        finding, file=file, line=line, message=f"{place}: {finding.message}" if place else finding.message
    )


def _files(source: Path) -> list[Path]:
    beside = [source] if source.is_dir() else [source.parent / name for name in ("group_vars", "host_vars")]
    below = (
        path
        for folder in beside
        for path in sorted(folder.rglob("*"))
        if path.suffix in ("", ".yml", ".yaml")
    )
    return [path for path in (source, *below) if path.is_file()]


def _entries(file: str) -> list[_Entry]:
    with suppress(OSError, yaml.YAMLError):  # Such as an INI file. Ansible has judged it already.
        if os.path.getsize(file) <= _LARGEST:
            root = yaml.compose(Path(file).read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
            return list(_walk(root, (), file, set()))
    return []


def _walk(node: Any, path: tuple[str, ...], file: str, seen: set[int]) -> Iterator[_Entry]:
    if isinstance(node, yaml.MappingNode) and id(node) not in seen:
        seen.add(id(node))
        for key, value in node.value:
            name = str(key.value)
            below = (
                (*path, name)
                if path or (name.lower().startswith("slurm") and name not in (*ROLES, RETIRED))
                else ()
            )
            if below:
                yield _Entry(
                    below,
                    value.value if isinstance(value, yaml.ScalarNode) else "",
                    file,
                    key.start_mark.line + 1,
                )
            yield from _walk(value, below, file, seen)
