"""slurm.conf to and from plain data: global keys, and a mapping from name to keys for each kind of record."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from ...module_utils._config import keys, values
from ...module_utils._config.document import Document, load
from ...module_utils._config.keys import GLOBAL, Kind
from ...module_utils._config.slurm_conf import NOT_INHERITED
from ...module_utils._config.writer import (
    RenderError,
    Settings,
    describe,
    did_you_mean,
    host_names,
    hostlist_value,
    mapping,
    present,
    read_keys,
    text_value,
)
from .compose import DEFAULT, PER_NODE, compose, split_nodes

FILE = "slurm.conf"
RECORDS = {
    "nodes": "NodeName",
    "nodesets": "NodeSet",
    "partitions": "PartitionName",
    "down_nodes": "DownNodes",
    "frontends": "FrontendName",
    "power_actions": "PowerAction",
}
_INCLUDES = "includes"
_DECIMAL = re.compile(r"0|[1-9][0-9]{0,19}")


def to_slurm_conf(data: object, *, lenient: bool = False) -> str:
    given = dict(mapping(data, "the input"))
    includes = _includes(given.pop(_INCLUDES, None))
    nodes = read_nodes(mapping(given.pop("nodes", None), "nodes"), "nodes", lenient=lenient)
    others = {
        kind: read_records(kind, mapping(given.pop(section, None), section), section, lenient=lenient)
        for section, kind in RECORDS.items()
        if section != "nodes"
    }
    for name, value in given.items():
        key = keys.lookup(FILE, GLOBAL, name)
        if key and key.kind is Kind.RECORD:
            section = next(section for section, kind in RECORDS.items() if kind == key.name)
            raise RenderError(name, f"{key.name} starts a record.", f"Put these under `{section}`, by name.")
        if not key and isinstance(value, Mapping) and keys.closest(name, RECORDS):
            raise RenderError(name, f"{name} is no kind of record.", did_you_mean(name, RECORDS, ""))
    return compose(present(read_keys(FILE, GLOBAL, given, "", lenient=lenient)), nodes, others, includes)


def read_nodes(records: Mapping[str, object], path: str, *, lenient: bool = False) -> dict[str, Settings]:
    """Each node's checked keys, from a mapping whose names may be hostlists."""
    nodes: dict[str, Settings] = {}
    for expression, data in records.items():
        place = f"{path}.{expression}"
        settings = present(read_keys(FILE, "NodeName", data, place, lenient=lenient))
        names = (
            [DEFAULT] if expression.upper() == DEFAULT else host_names(text_value(expression, place), place)
        )
        if names == [DEFAULT] and (own := [key for key in PER_NODE if key in settings]):
            raise RenderError(place, f"{own[0]} cannot have a default.", "Set it on the nodes.")
        for name, each in split_nodes(names, settings, place).items():
            if name in nodes:
                raise RenderError(place, f"The node {name} is defined twice.", "Define each node once.")
            nodes[name] = each
    return nodes


def read_records(
    kind: str, records: Mapping[str, object], path: str, *, lenient: bool = False
) -> dict[str, Settings]:
    found = {}
    for typed, data in records.items():
        place = f"{path}.{typed}"
        name = record_name(kind, typed, place)
        found[name] = present(read_keys(FILE, kind, data, place, lenient=lenient))
    return found


def record_name(kind: str, typed: str, path: str) -> str:
    if kind in ("DownNodes", "FrontendName"):
        return hostlist_value(text_value(typed, path), path)
    if re.search(r"[\s,]", text_value(typed, path)):
        raise RenderError(path, "A name with a blank or comma could not be used in a list.", "Rename it.")
    if typed.upper() == DEFAULT and typed != DEFAULT:
        message = f"Slurm takes the name {typed} for DEFAULT, which only sets defaults for other lines."
        raise RenderError(path, message, "Choose another name, or write DEFAULT if you mean that.")
    return typed


def _includes(value: object) -> list[str]:
    paths = value if isinstance(value, list) else [] if value is None else [value]
    texts = [text_value(path, f"{_INCLUDES}[{index}]") for index, path in enumerate(paths)]
    for index, text in enumerate(texts):
        if re.search(r'[\s#\\"]', text):
            message = "Slurm cannot include a path with a blank, quote, backslash or hash sign."
            raise RenderError(f"{_INCLUDES}[{index}]", message, "Rename the file.")
    return texts


def from_slurm_conf(source: object) -> dict[str, Any]:
    """Read a text, or a mapping from file name to text in which its Includes are found."""
    document = read_document(source, FILE, "include-missing" if isinstance(source, str) else "")
    includes = _unresolved_includes(document) if isinstance(source, str) else []
    data: dict[str, Any] = {}
    for name, pairs in document.settings.items():
        key = keys.lookup(FILE, GLOBAL, name)
        several = key and key.repeatable() and len(pairs) > 1
        data[key.canonical if key else name] = (
            [pair.value for pair in pairs] if several else typed_value(key, pairs[-1].value)
        )
    if includes:
        data[_INCLUDES] = includes
    for section, kind in RECORDS.items():
        if records := _records(document, kind):
            data[section] = records
    return data


def typed_value(key: keys.Key | None, text: str) -> object:
    """Numbers, booleans and lists as such. What Slurm reads otherwise than YAML would is normalised."""
    try:
        if key is None:
            return text
        if key.kind is Kind.BOOLEAN:
            return values.boolean(text)
        if key.kind in (Kind.LIST, Kind.SEQUENCE):
            return re.findall(r"(?:[^,\[]|\[[^\[\]]*\]|\[)+", text)
        if key.kind in (Kind.INTEGER, Kind.SWITCH) and text[:1].isdigit():
            return values.integer(text, key.bits) if key.bits else int(text)
        if key.kind is Kind.FLOAT or key.name.endswith("Port"):
            return int(text) if _DECIMAL.fullmatch(text) else text
    except ValueError:
        pass  # It stays as typed: judging it is the checker's job.
    return text


def read_document(source: object, name: str, tolerated: str = "") -> Document:
    """A filter's input, which must be readable to its end but for problems with the code `tolerated`."""
    if not isinstance(source, (str, Mapping)):
        raise RenderError("the input", f"This must be text, not {describe(source)}.", "Pass the file's text.")
    files = {name: source} if isinstance(source, str) else dict(source)
    if name not in files or not all(isinstance(text, str) for text in files.values()):
        raise RenderError("the input", "A mapping must hold texts by file name.", f"Include {name} in it.")
    document = load(files, name)
    for problem in document.problems:
        if problem.code != tolerated:
            raise RenderError(f"{problem.file}:{problem.line}", problem.message, problem.fix)
    for statement in document.unread():
        fix = "Run `slurmwright check` on the file for the cause."
        raise RenderError(f"{statement.file}:{statement.line}", "Slurm cannot read this line.", fix)
    return document


def _unresolved_includes(document: Document) -> list[str]:
    if not document.includes:
        return []
    last = document.includes[-1].line
    if any(record.name.upper() == DEFAULT and record.line < last for record in document.records):
        message = "This Include inherits a DEFAULT record, which the result could not express."
        raise RenderError(f"{FILE}:{last}", message, "Pass a mapping from name to text with every file.")
    return [statement.include or "" for statement in document.includes]


def _records(document: Document, kind: str) -> dict[str, dict[str, object]]:
    found: dict[str, dict[str, object]] = {}
    defaults: dict[str, object] = {}
    for record in document.of_kind(kind):
        own = {}
        for name, pair in record.pairs.items():
            key = keys.lookup(FILE, kind, name)
            own[key.canonical if key else name] = typed_value(key, pair.value)
        if record.name.upper() == DEFAULT:
            defaults.update({key: own[key] for key in own if key not in NOT_INHERITED.get(kind, ())})
        elif record.name in found:
            message = f"{kind}={record.name} stands twice, which a mapping cannot hold."
            raise RenderError(f"{record.file}:{record.line}", message, "Merge the two lines.")
        else:
            found[record.name] = {**defaults, **own}
    return found
