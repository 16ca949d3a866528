"""What a path given for checking stands for: a whole configuration, or a lone file of some kind."""

from __future__ import annotations

import os
import re
from itertools import islice
from typing import NamedTuple

from . import keys
from .document import load
from .folder import Folder, read_text
from .plugin_files import CHECKED_FILES, PLUGSTACK, add_plugin_files
from .syntax import statements

_PLUGSTACK = re.compile(r'^[ \t]*PlugStackConfig[ \t]*=[ \t]*"?([^\s"#]+)', re.IGNORECASE | re.MULTILINE)


class Source(NamedTuple):
    files: Folder
    partial: bool
    """Whether files that are not here may exist where these are used."""


def read_source(path: str, kind: str | None = None, config_dir: str | None = None) -> Source:
    """Read a folder, or a file with the configuration that it is part of.

    A file of another name, such as a template task's temporary one, is taken for the `kind` that its keys
    suggest. With `config_dir` it stands in for the file of that kind there.

    Raises OSError for a missing path.
    """
    os.stat(path)
    if os.path.isdir(path):
        folder = _filled(Folder(path))
        return Source(folder, "slurm.conf" not in folder.paths)
    root, name = os.path.split(path)
    if not kind and not config_dir and (whole := _enclosing(path)):
        return Source(whole, False)

    kind = kind or _guess_kind(path)
    named_by_hand = not name.startswith(".") and (name.endswith(".conf") or kind in name)
    folder = Folder(config_dir or root)
    folder.add(kind, path)
    if config_dir or (named_by_hand and kind == "slurm.conf" and not _is_fragment(folder)):
        os.stat(folder.root or ".")
        _filled(folder)
        return Source(folder, "slurm.conf" not in folder.paths)
    return Source(folder, True)


def _filled(folder: Folder) -> Folder:
    folder.add("slurm.conf")
    stacks = _PLUGSTACK.findall(folder.get("slurm.conf", ""))
    add_plugin_files(folder, stacks[-1] if stacks else "")
    return folder


def _enclosing(path: str) -> Folder | None:
    """The configuration in this file's folder, or the one above, that reads the file."""
    beside = os.path.dirname(path)
    for root in (beside, os.path.normpath(os.path.join(beside, os.pardir))):
        if os.path.exists(os.path.join(root, "slurm.conf")):
            folder = _filled(Folder(root))
            if os.path.abspath(path) in map(os.path.abspath, folder.paths.values()):
                return folder
    return None


def _is_fragment(folder: Folder) -> bool:
    document = load(folder) if "slurm.conf" in folder else None
    return bool(document and document.records and not document.settings)


def _guess_kind(path: str) -> str:
    name = os.path.basename(path)
    if named := next((kind for kind in CHECKED_FILES if kind in name), None):
        return named
    try:
        text = read_text(path)
    except OSError:
        return "slurm.conf"  # The reason becomes a finding when the file is read for the check.
    if re.search(r"^[ -]*topology *:", text, re.MULTILINE):
        return "topology.yaml"
    if re.search(r"^(?:defaults|node_confs) *:", text, re.MULTILINE):
        return "namespace.yaml"
    if re.search(r"^[ \t]*(?:required|optional)[ \t]+[^=\s]", text, re.MULTILINE):
        return PLUGSTACK
    used = {pair.key.lower() for statement in islice(statements(text, name), 200) for pair in statement.pairs}
    known: dict[str, set[str]] = {}
    for file, record in keys.ALL_SECTIONS:
        known.setdefault(file, set()).update(used.intersection(keys.section(file, record)))
    return max(known, key=lambda file: len(known[file]))
