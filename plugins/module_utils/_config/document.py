"""One Slurm file with its Includes, sorted into settings and records. Nothing here judges values."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from . import hostlist, keys
from .releases import NEWEST, Release
from .syntax import Pair, Statement, statements

MAX_CHARACTERS = 64 * 2**20
"""Our limit on a file, and on a file together with all that it includes."""
MAX_LINES = 1_000_000
MAX_INCLUDE_DEPTH = 32
MAX_INCLUDES = 10_000
MAX_LIST = 200_000
MAX_NAMES = 2_000_000
"""Our limits on the names that ranges stand for: in one value, and in a file with its Includes."""


class Problem(NamedTuple):
    """A reason why part of a file could not be read. `code` names the rule that reports it."""

    code: str
    message: str
    fix: str
    file: str
    line: int | None = None

    def __str__(self) -> str:
        return f"{self.file}{f':{self.line}' if self.line else ''}: {self.message} {self.fix}"


class Record(NamedTuple):
    """A line such as `NodeName=n[1-4] CPUs=8`."""

    kind: str
    """Its first key, in Slurm's spelling."""
    name: str
    """That key's value."""
    pairs: dict[str, Pair]
    """The other keys in Slurm's spelling, unknown ones as typed. Of a repeated key, the last."""
    statement: Statement

    @property
    def file(self) -> str:
        return self.statement.file

    @property
    def line(self) -> int:
        return self.statement.line

    @property
    def head(self) -> Pair:
        return self.statement.pairs[0]

    def get(self, key: str, default: str = "") -> str:
        pair = self.pairs.get(key)
        return pair.value if pair else default


@dataclass
class Document:
    kind: str
    """Which of Slurm's files this is, such as "gres.conf"."""
    name: str
    files: list[str] = field(default_factory=list)
    """The names of the files read, its own first."""
    includes: list[Statement] = field(default_factory=list)
    statements: list[Statement] = field(default_factory=list)
    """All but the Includes, in the order in which Slurm meets them."""
    settings: dict[str, list[Pair]] = field(default_factory=dict)
    """Every occurrence of each global key, by Slurm's spelling; unknown keys as typed."""
    records: list[Record] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    """Includes that failed and limits that were hit. For unreadable lines, see `unread`."""

    def pair(self, key: str) -> Pair | None:
        """The occurrence of a global key that counts: the last."""
        pairs = self.settings.get(key)
        return pairs[-1] if pairs else None

    def get(self, key: str, default: str = "") -> str:
        pair = self.pair(key)
        return pair.value if pair else default

    def in_effect(self, release: Release = NEWEST) -> Iterator[tuple[str, list[Pair]]]:
        """Global keys by their current name, with all of a repeatable one's pairs and else the last."""
        for name, pairs in self.settings.items():
            key = keys.lookup(self.kind, keys.GLOBAL, name)
            if not key:
                yield name, pairs[-1:]
            elif key.canonical == name or key.canonical not in self.settings:
                yield key.canonical, pairs if key.repeatable(release) else pairs[-1:]

    def of_kind(self, kind: str) -> list[Record]:
        return [record for record in self.records if record.kind == kind]

    def unread(self) -> list[Statement]:
        """Statements that Slurm can't read to their end: stray text, or a second global key on a line."""
        return [each for each in (*self.includes, *self.statements) if each.rest or self._crowded(each)]

    def _crowded(self, statement: Statement) -> bool:
        if len(statement.pairs) < 2:
            return False
        key = keys.lookup(self.kind, keys.GLOBAL, statement.pairs[0].key)
        return not key or key.kind is not keys.Kind.RECORD


Finder = Callable[[str], "tuple[str, str] | None"]
"""Given an Include's path, returns that file's name and text."""


def load(files: Mapping[str, str], name: str = "slurm.conf", kind: str | None = None) -> Document:
    """Read `files[name]` and what it includes from `files`. `kind` defaults to the name. Never raises."""

    def find(path: str) -> tuple[str, str] | None:
        # An absolute Include that happens to end in the main file's name means some other file.
        found = (each for each in include_names(path) if each in files and (each != name or path[0] != "/"))
        return next(((each, files[each]) for each in found), None)

    return load_with(find, name, files[name], kind or name)


def load_with(find: Finder, name: str, text: str, kind: str) -> Document:
    reader = _Reader(Document(kind, name), find)
    reader.read(name, text, ())
    return reader.document


def include_names(path: str) -> list[str]:
    """The names under which an Include may be found: as written and, if absolute, beside the main file."""
    path = posixpath.normpath(path)
    parts = path.split("/")
    tails = ["/".join(parts[start:]) for start in range(max(1, len(parts) - 32), len(parts))]
    return [path, *filter(None, tails)] if path.startswith("/") else [path]


@cache
def _spellings(file: str, record: str) -> dict[str, str]:
    """Slurm's spelling of each key, by that spelling and by its lower case."""
    return {
        typed: key.name for lower, key in keys.section(file, record).items() for typed in (lower, key.name)
    }


@dataclass
class _Reader:
    document: Document
    find: Finder
    characters: int = 0
    lines: int = 0
    ranged: int = 0
    stopped: bool = False
    partition_lists: set[str] = field(default_factory=set)
    names: set[str] = field(default_factory=set)

    def read(self, name: str, text: str, ancestors: tuple[str, ...]) -> None:
        document = self.document
        if name not in self.names:
            self.names.add(name)
            document.files.append(name)
        self.characters += len(text)
        self.lines += text.count("\n")
        if self.characters > MAX_CHARACTERS or self.lines > MAX_LINES:
            limits = f"{MAX_CHARACTERS >> 20} MiB or {MAX_LINES:,} lines"
            self.stop(f"{document.name} with its Includes is over {limits}.", name)
        elif "\0" in text:
            message = "This is not plain text: it holds NUL bytes, at which Slurm cuts each line short."
            fix = "Save it as UTF-8 or ASCII, not as UTF-16 or a binary format."
            line = text.count("\n", 0, text.index("\0")) + 1
            document.problems.append(Problem("binary-file", message, fix, name, line))
        elif "\n" not in text and "\r" in text.strip():
            message = "Lines end in a lone CR, so Slurm would read the whole file as one line."
            document.problems.append(Problem("syntax-error", message, "Save it with LF line ends.", name, 1))
        else:
            has_ranges = "[" in text
            for statement in statements(text, name):
                if has_ranges:
                    self.weigh(statement)
                if self.stopped:
                    break
                if statement.include is None:
                    self.add(statement)
                else:
                    self.include(statement, statement.include, (*ancestors, name))

    def weigh(self, statement: Statement) -> None:
        """Refuse too many names before any is made, so that no reader of the document has to count them."""
        for pair in statement.pairs:
            if "[" not in pair.value or self.stopped:
                continue
            if statement.pairs[0].key.lower() == "partitionname":
                if pair.value in self.partition_lists:
                    continue  # Partitions share equal lists.
                self.partition_lists.add(pair.value)
            self.ranged += (weight := hostlist.weight(pair.value))
            if weight > MAX_LIST or self.ranged > MAX_NAMES:
                message = f"The hostlists up to here hold over {MAX_NAMES:,} names."
                message = f"This hostlist holds over {MAX_LIST:,} names." if weight > MAX_LIST else message
                self.stop(message, pair.file, pair.line, "Look for a mistyped range.")
                for read in (self.document.statements, self.document.records, self.document.settings):
                    read.clear()

    def stop(
        self, message: str, file: str, line: int | None = None, advice: str = "Use fewer or smaller files."
    ) -> None:
        fix = f"That is past the limit of what is read. {advice}"
        self.document.problems.append(Problem("limit-exceeded", message, fix, file, line))
        self.stopped = True

    def add(self, statement: Statement) -> None:
        document = self.document
        document.statements.append(statement)
        starters = keys.section(document.kind)
        for index, pair in enumerate(statement.pairs):
            key = starters.get(pair.key.lower())
            if key and key.kind is keys.Kind.RECORD:
                spelt = _spellings(document.kind, key.name)
                pairs = {
                    spelt.get(each.key) or spelt.get(each.key.lower(), each.key): each
                    for each in statement.pairs[index + 1 :]
                }
                own = statement._replace(pairs=statement.pairs[index:]) if index else statement
                document.records.append(Record(key.name, pair.value, pairs, own))
                return
            document.settings.setdefault(key.name if key else pair.key, []).append(pair)
            if not key:
                return  # Perhaps a misspelt record, whose other keys are no global settings.

    def include(self, statement: Statement, path: str, ancestors: tuple[str, ...]) -> None:
        document = self.document
        document.includes.append(statement)

        def fail(code: str, message: str, fix: str) -> None:
            document.problems.append(Problem(code, message, fix, statement.file, statement.line))

        if "%c" in path:
            if not document.pair("ClusterName"):
                message = f"Include {path} uses %c before ClusterName is set, so Slurm would not start."
                return fail("include-invalid", message, "Set ClusterName above this line.")
            path = path.replace("%c", document.get("ClusterName").lower())
        if "*" in path or not path:
            message = f"Include {path} does not name one file, and Slurm expands no wildcards."
            return fail("include-invalid", message, "Write one Include line for each file.")
        if len(ancestors) > MAX_INCLUDE_DEPTH or len(document.includes) > MAX_INCLUDES:
            message = f"Includes are nested over {MAX_INCLUDE_DEPTH} deep, or number over {MAX_INCLUDES:,}."
            return self.stop(message, statement.file, statement.line)
        found = self.find(path)
        if not found:
            message = f"The included file {path} does not exist. Slurm would wait a minute for it, then exit."
            fix = "Create it, or correct the path: a relative one starts at slurm.conf's folder."
            return fail("include-missing", message, fix)
        if found[0] in ancestors:
            message = f"{' includes '.join((*ancestors, found[0]))}, so Slurm would read on until it fails."
            return fail("include-cycle", message, "Remove this Include.")
        return self.read(*found, ancestors)
