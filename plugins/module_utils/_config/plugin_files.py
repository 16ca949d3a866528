"""The files that optional plugins read, and SPANK's stack with its includes."""

from __future__ import annotations

import glob
import os
import posixpath
import re
from collections.abc import Collection, Iterator, Mapping
from fnmatch import fnmatchcase
from typing import NamedTuple

from . import keys
from .document import MAX_INCLUDES, Document, include_names
from .folder import CONFIG_FILES, Folder

PLUGSTACK = "plugstack.conf"
PLUGSTACK_FOLDER = f"{PLUGSTACK}.d"
NAMESPACES = "namespace.yaml"
BURST_BUFFER_FILES = ("burst_buffer.conf", "burst_buffer_lua.conf", "burst_buffer_datawarp.conf")
SCRIPTS = ("burst_buffer.lua", "cli_filter.lua", "job_submit.lua", "jobcomp.lua")
CHECKED_FILES = (*CONFIG_FILES, *keys.PLUGIN_FILES, *BURST_BUFFER_FILES[1:], PLUGSTACK, NAMESPACES, *SCRIPTS)
INCLUDE = re.compile(r"^[ \t]*include[ \t]+(\S+)", re.IGNORECASE | re.MULTILINE)
_NAMING_KEY = re.compile(r"Prolog|Epilog|Prog(ram)?$|Script$|PlugStackConfig")


class StackLine(NamedTuple):
    file: str
    line: int
    words: list[str]


def stack_lines(name: str, text: str) -> Iterator[StackLine]:
    """SPANK splits at blanks and tabs alone, so a CR stays part of a line's last word."""
    for number, line in enumerate(text.split("\n"), 1):
        if words := [word for word in line.partition("#")[0].replace("\t", " ").split(" ") if word]:
            yield StackLine(name, number, words)


def patterns(path: str, beside: str = "") -> list[str]:
    """What a path in the file `beside` may be called in the folder, which can be a copy."""
    names = include_names(posixpath.join(posixpath.dirname(beside), path))
    return [name for name in names if name == names[0] or name[0] not in "*?["]


def matches(names: Collection[str], path: str, beside: str = "") -> list[str]:
    for pattern in patterns(path, beside):
        if not glob.has_magic(pattern):
            found = [pattern] if pattern in names else []
        else:
            depth = pattern.count("/")
            found = sorted(name for name in names if name.count("/") == depth and fnmatchcase(name, pattern))
        if found:
            return found
    return []


def named_programs(conf: Document) -> list[str]:
    """The paths of the scripts and other files that a slurm.conf names."""
    named = [pair.value for key, pairs in conf.settings.items() if _NAMING_KEY.search(key) for pair in pairs]
    named += [conf.get("JobCompLoc")] if conf.get("JobCompType").endswith(("script", "kafka")) else []
    return [*named, *(record.get("Program") for record in conf.of_kind("PowerAction"))]


def add_plugin_files(folder: Folder, plugstack: str = "") -> None:
    """Read them from the folder. `plugstack` is the value of PlugStackConfig."""
    for name in CHECKED_FILES:
        folder.add(name)
    ahead = {(f"{PLUGSTACK_FOLDER}/*.conf", ""), (plugstack or PLUGSTACK, "")}
    followed: set[tuple[str, str]] = set()
    read: set[str] = set()
    while ahead and len(followed) < MAX_INCLUDES:
        followed.add(include := ahead.pop())
        for name in set(on_disk(folder.root, *include)) - read:
            read.add(name)
            folder.add(name)
            ahead |= _includes(folder, name) - followed


def _includes(files: Mapping[str, str], name: str) -> set[tuple[str, str]]:
    lines = stack_lines(name, files.get(name, ""))
    return {(words[1], name) for _, _, words in lines if words[0] == "include" and words[1:]}


def on_disk(root: str, path: str, beside: str = "") -> list[str]:
    for pattern in patterns(path, beside):
        inside = not pattern.startswith(("/", "../")) and "\0" not in pattern
        if inside and (found := glob.glob(os.path.join(glob.escape(root), pattern))):
            return [os.path.relpath(each, root or ".") for each in found if os.path.isfile(each)]
    return []
