"""What the static checks share: the files, the release, and which parts are too damaged to reason from."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Union

from .._config import keys, slurm_conf, values
from .._config.document import Document, Record, load
from .._config.folder import Folder
from .._config.plugin_files import BURST_BUFFER_FILES, matches, on_disk, patterns
from .._config.releases import Release
from .._config.slurm_conf import Line, SlurmConf
from .._config.syntax import Pair, Statement
from .._findings import Finding, Rule, Severity
from .secrets import quote

Place = Union[Pair, Record, Statement, str, None]
"""A text is a global key of slurm.conf."""
_MAX_GUESSES = 200
"""A guess at a misspelt word takes milliseconds, and a file may be nothing but such words."""
_MAX_SCRIPTS = 100
_RECORDS = ("NodeName", "NodeSet", "PartitionName")


def _plain(name: str) -> str:
    return re.sub(r"(?<![0-9])0+(?=[0-9])", "", name.lower())


class Context:
    def __init__(
        self,
        files: Mapping[str, str],
        release: Release,
        *,
        exact: bool = True,
        partial: bool = False,
        conf: SlurmConf | None = None,
    ) -> None:
        """`conf` is the slurm.conf of these files, if it has been read already. It is left as it is."""
        self.files = files
        self.release = release
        self.exact = exact
        """False if `release` only stands in for one that we don't know."""
        self.partial = partial
        """True if other files may exist that we were not given."""
        self.unreadable = files.unreadable if isinstance(files, Folder) else {}
        self.documents = {
            kind: conf.document if conf and kind == "slurm.conf" else load(files, kind)
            for kind in keys.ALL_FILES
            if kind in files
        }
        if name := next((each for each in BURST_BUFFER_FILES if each in files), None):
            self.documents["burst_buffer.conf"] = load(files, name, "burst_buffer.conf")
        document = self.document("slurm.conf") or Document("slurm.conf", "slurm.conf")
        self.conf = conf.copy() if conf else slurm_conf.interpret(document)
        self.superseded: set[Finding] = set()
        """Warnings that a later error says again."""
        self._refused: set[Pair] = set()
        self._causes: dict[Pair, Finding] = {}
        self._explained: dict[tuple[str, int | None, str], Pair] = {}
        self._guesses: dict[tuple[str, str], str | None] = {}
        self._nodes_named = all(line.names for line in self.conf.node_lines)

    def document(self, kind: str) -> Document | None:
        return self.documents.get(kind)

    def absent(self, name: str) -> bool:
        """Whether a file is known not to exist."""
        if self.partial or name in self.files or name in self.unreadable:
            return False
        return not isinstance(self.files, Folder) or not os.path.exists(os.path.join(self.files.root, name))

    def is_folder(self, path: str) -> bool:
        """Whether a path ends in the name of a folder beside slurm.conf."""
        names = [name for name in patterns(path) if not name.startswith(("/", "."))]
        if isinstance(self.files, Folder):
            return any(os.path.isdir(os.path.join(self.files.root, name)) for name in names)
        return any(file.startswith(f"{name}/") for file in self.files for name in names)

    def scripts(self, path: str) -> list[str]:
        """How each file beside slurm.conf starts that a path or pattern may mean."""
        if isinstance(self.files, Folder):
            return [self.files.start(name) for name in on_disk(self.files.root, path)[:_MAX_SCRIPTS]]
        return [self.files[name][:200] for name in matches(self.files, path)]

    def is_whole(self, document: Document) -> bool:
        """Whether a key that seems absent from a file is not merely misspelt."""
        pairs = (pair for statement in document.statements for pair in statement.pairs)
        return not document.problems and not document.unread() and all(map(self.accepted, pairs))

    # Reporting

    def report(
        self,
        rule: Rule,
        place: Place,
        message: str,
        fix: str,
        *,
        severity: Severity | None = None,
        host: str | None = None,
        file: str = "slurm.conf",
    ) -> Finding:
        """A finding at a place, or about a whole file. On a node's line it names the nodes.

        An error at a pair stops later checks from trusting it. What follows from a `cause` joins that.
        """
        place = self.pair(place) if isinstance(place, str) else place
        file, line = (place.file, place.line) if place else (file, None)
        host = host or self._hosts.get((file, line or 0))
        finding = rule.finding(message, fix, file=file, line=line, host=host, severity=severity)
        if not isinstance(place, Pair):
            return finding
        if finding.severity == "error":
            self._refused.add(place)
            if place.key.lower() == "nodename" and place.file in self.conf.document.files:
                self._nodes_named = False
        cause = self._causes.get(place)
        if cause and cause.severity == "warning" and finding.severity == "error":
            self.superseded.add(cause)
            cause = self._causes[place] = replace(
                cause, severity="error", message=f"{cause.message} {message}"
            )
        return cause or finding

    def fault(
        self,
        rule: Rule,
        place: Place,
        what: str,
        fix: str,
        effect: str | None = None,
        daemon: str = "Slurm",
        host: str | None = None,
    ) -> Finding:
        """A warning that says its `effect`. Without one it is an error, on which `daemon` would not start."""
        message = f"{what}, so {effect or f'{daemon} would not start'}."
        return self.report(rule, place, message, fix, severity="warning" if effect else "error", host=host)

    def cause(self, rule: Rule, pair: Pair, message: str, fix: str) -> Finding:
        """Report a slip in how a value is typed, which explains whatever else is found at that pair."""
        self._explained[pair.file, pair.line, pair.key] = pair
        return self._causes.setdefault(pair, self.report(rule, pair, message, fix))

    @property
    def if_unknown(self) -> Severity:
        """The severity of a name that is fatal if unknown: a release that we don't know may have it."""
        return "error" if self.exact else "warning"

    def suggest(self, word: str, choices: Iterable[str], among: str, otherwise: str, prefix: str = "") -> str:
        """A fix that names the choice which was probably meant. `among` names the choices, for reuse."""
        if (word, among) not in self._guesses and len(self._guesses) < _MAX_GUESSES:
            self._guesses[word, among] = keys.closest(word, choices)
        guess = self._guesses.get((word, among))
        return f"Did you mean {prefix}{quote(guess)}?" if guess else otherwise

    def twin(self, name: str) -> str | None:
        """The node whose name differs from this one only in letter case or zero padding."""
        return self._nodes_by_plain_name.get(_plain(name))

    @cached_property
    def _nodes_by_plain_name(self) -> dict[str, str]:
        return {_plain(name): name for name in self.conf.nodes}

    @cached_property
    def _hosts(self) -> dict[tuple[str, int], str]:
        return {
            (record.file, line): record.name
            for document in self.documents.values()
            for record in document.of_kind("NodeName")
            if not slurm_conf.is_default(record) and re.fullmatch(r"[\w.,\[\]-]+", record.name, re.ASCII)
            for line in range(record.line, record.statement.last_line + 1)
        }

    # What can be relied on

    def trusts(self, *names: str) -> bool:
        """Whether these global keys of slurm.conf are set, or unset, as their author meant."""
        lost = self._lost
        return lost is not None and not any(name in lost or self._doubtful(name) for name in names)

    def _doubtful(self, name: str) -> bool:
        pair = self.conf.document.pair(name)
        return pair in self._refused or pair in self._causes

    @cached_property
    def in_effect(self) -> set[Pair]:
        """The pairs that count: neither set again later, nor defaults that no line inherits."""
        lines = (*self.conf.node_lines, *self.conf.partition_lines)
        found = {pair for line in lines for pair in line.pairs.values()}
        for document in self.documents.values():
            found.update(pairs[-1] for pairs in document.settings.values())
            for record in document.records:
                if document.kind != "slurm.conf" or record.kind not in slurm_conf.NOT_INHERITED:
                    found.update(record.pairs.values())
        return found

    def explained(self, file: str, line: int | None, key: str) -> Pair | None:
        """The pair of that key on that line, if a cause has been reported at it."""
        return self._explained.get((file, line, key))

    def has_cause(self, pair: Pair) -> bool:
        return pair in self._causes

    def accepted(self, pair: Pair) -> bool:
        """Whether no error has been reported at a pair."""
        return pair not in self._refused

    def intact(self, line: Line | Record) -> bool:
        """Whether a record was read to its end, and with no error at any of its keys."""
        record = line.record if isinstance(line, Line) else line
        if record.statement.rest:
            return False
        return not self._refused or self._refused.isdisjoint((record.head, *line.pairs.values()))

    @property
    def knows_nodes(self) -> bool:
        """Whether a name that is no node or NodeSet is really undefined, not hidden by another fault."""
        return self._nodes_named and self.trusts("NodeName", "NodeSet")

    @cached_property
    def _lost(self) -> set[str] | None:
        """The global keys that unreadable parts of slurm.conf may hold; None if that could be any."""
        document = self.document("slurm.conf")
        if not document or document.problems or (self.partial and document.records and not document.settings):
            return None
        known = [key.name for key in keys.section("slurm.conf").values()]
        words = {name for name in document.settings if name not in known}
        for statement in document.unread():
            words.update(re.findall(r"^\W*(\w+)", statement.rest) if not statement.pairs else ())
            words.update(re.findall(r"(\w{1,40})\s*=", statement.rest[:1000]))
            if len(statement.pairs) > 1 and statement.pairs[0].key in words:
                words.update(_RECORDS)
        for kind in {record.kind for record in document.records}:
            used = set().union(*(record.pairs for record in document.of_kind(kind)))
            strays = (name for name in used if not keys.lookup("slurm.conf", kind, name))
            words.update(name for name in strays if keys.lookup("slurm.conf", keys.GLOBAL, name))
        if len(words) > _MAX_GUESSES // 4:
            return None
        lost = {keys.closest(word, (*known, "Include")) or "" for word in words} - {""}
        return None if "Include" in lost else lost

    # slurm.conf's global values

    def pair(self, key: str) -> Pair | None:
        return self.conf.document.pair(key)

    def number(self, key: str, default: int) -> int:
        try:
            return values.integer(self.conf.get(key, str(default)))
        except ValueError:
            return default

    def mentions(self, key: str, word: str) -> bool:
        """Whether a value holds a word anywhere, in any case, which is how Slurm finds most options."""
        return word.lower() in self.conf.get(key).lower()

    def plugin(self, key: str) -> str:
        """A plugin key's value, or "" if it is unset or says none."""
        value = self.conf.get(key)
        return (
            ""
            if re.fullmatch(r"\w+/none", value) or (self.release >= (23, 11) and self.mentions(key, "none"))
            else value
        )

    def loads(self, key: str, name: str) -> bool:
        """Whether a plugin key chooses that plugin, with or without its prefix."""
        return name in (item.rpartition("/")[2] for item in values.items(self.plugin(key)))

    @property
    def resources(self) -> str:
        """SelectTypeParameters in lower case, or what stands for it."""
        default = "cr_core_memory" if "cons_" in self.select_type else ""
        return self.conf.get("SelectTypeParameters", default).lower()

    @property
    def select_type(self) -> str:
        return self.conf.get(
            "SelectType", "select/cons_tres" if self.release >= (23, 11) else "select/linear"
        )

    @property
    def multifactor(self) -> bool:
        default = "priority/multifactor" if self.release >= (23, 11) else "priority/basic"
        return self.conf.get("PriorityType", default) != "priority/basic"

    @property
    def lacks_accounting(self) -> bool:
        return self.trusts("AccountingStorageType") and not self.mentions("AccountingStorageType", "slurmdbd")
