"""The files of a configuration folder that Slurm reaches by name: scripts, and plugstack.conf's includes."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterator

from ...module_utils._config.document import load
from ...module_utils._config.folder import Folder
from .._describe.site_files import is_plain_name

_NAMING_KEY = re.compile(r"(?:Prolog|Epilog)(?:Slurmctld)?$|Prog(?:ram)?$|Script$|^PlugStackConfig$")
_INCLUDE = re.compile(r"^[ \t]*include[ \t]+(\S+)", re.IGNORECASE | re.MULTILINE)
_PATH = re.compile(r"(?:/[\w.*+-]+)+")


def add_named_files(folder: Folder) -> None:
    """Follow slurm.conf's programs and plugstack.conf, and then whatever those files name in turn."""
    conf = load(folder)
    ahead = [pair.value for key, pairs in conf.in_effect() if _NAMING_KEY.search(key) for pair in pairs]
    if conf.get("JobCompType").endswith(("script", "kafka")):
        ahead.append(conf.get("JobCompLoc"))
    ahead += [path for name in folder.keys() - conf.files for path in _named_in(name, folder[name])]
    seen = set()
    while ahead:
        if (path := ahead.pop()) not in seen:
            seen.add(path)
            for name in _matches(folder.root, path):
                folder.add(name)
                ahead += _named_in(name, folder.get(name, ""))


def _named_in(name: str, text: str) -> list[str]:
    return (_PATH if text.startswith("#!") or name.endswith(".lua") else _INCLUDE).findall(text)


def _matches(root: str, path: str) -> Iterator[str]:
    """The folder may be a copy, so the longest end of the path that exists in it counts."""
    parts = [part for part in path.split("/") if part]
    for start in range(len(parts)):
        if start and "*" in parts[start]:
            return
        if found := glob.glob(os.path.join(glob.escape(root), *parts[start:])):
            inside = (each for place in found for each in glob.glob(os.path.join(glob.escape(place), "*")))
            names = (os.path.relpath(each, root or ".") for each in (*found, *inside) if os.path.isfile(each))
            yield from filter(is_plain_name, names)
            return
