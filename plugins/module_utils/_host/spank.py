"""The SPANK plugins by which a host runs tasks in containers."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from .installation import CONFIGLESS_CACHE
from .installation import current as here

_LINE = re.compile(r"^[ \t]*(include|required|optional)[ \t]+([^\s#]+)", re.IGNORECASE | re.MULTILINE)
_CHANGES_ROOT = re.compile(rb"\0(?:chroot|pivot_root|setns)\0")
_PLUGIN_FOLDERS = ("/usr/lib*/slurm*", "/usr/lib/*/slurm*", "/usr/local/lib*/slurm")
_OURS = "# Written by slurmwright"


def container_plugins(coming: Mapping[str, str]) -> list[str]:
    """Those that call a function which changes a task's root. `coming` are the inventory's texts by name."""
    return sorted({os.path.basename(each) for each in _named(coming) if _changes_root(each)})


def plugin_files() -> list[str]:
    return [place for each in _named({}) for place in _places(each)]


def _named(coming: Mapping[str, str]) -> Iterator[str]:
    folder = here.config_dir if os.path.exists(here.slurm_conf) or coming else CONFIGLESS_CACHE
    texts = {os.path.join(folder, name): text for name, text in coming.items()}
    return _plugins(os.path.join(folder, "plugstack.conf"), texts, set())


def _plugins(path: str, coming: Mapping[str, str], seen: set[str]) -> Iterator[str]:
    seen.add(path)
    text = coming.get(path)
    if text is None:
        text = _read(path).decode(errors="replace")
        text = "" if text.startswith(_OURS) else text  # The inventory no longer has it, so it is to go.
    for word, value in _LINE.findall(text):
        if word.lower() != "include":
            yield value
            continue
        pattern = os.path.join(os.path.dirname(path), value)
        for each in {*glob.glob(pattern), *(name for name in coming if Path(name).match(pattern))}:
            yield from () if each in seen else _plugins(each, coming, seen)


def _places(plugin: str) -> set[str]:
    folders = [*_PLUGIN_FOLDERS, *([f"{here.prefix}/lib*/slurm"] if here.prefix else ())]
    return {place for folder in folders for place in glob.glob(os.path.join(folder, glob.escape(plugin)))}


def _changes_root(plugin: str) -> bool:
    return is_known_for_containers(plugin) or any(map(_CHANGES_ROOT.search, map(_read, _places(plugin))))


def is_known_for_containers(plugin: str) -> bool:
    """Judge a plugin by its name alone, as its file may be out of reach."""
    return "pyxis" in os.path.basename(plugin)


def named_in(text: str) -> list[str]:
    return [value for word, value in _LINE.findall(text) if word.lower() != "include"]


def _read(path: str) -> bytes:
    with suppress(OSError):
        if os.path.isfile(path):
            return Path(path).read_bytes()
    return b""
