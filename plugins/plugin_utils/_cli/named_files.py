"""The files of a configuration folder that Slurm reaches by name: scripts, and plugstack.conf's includes."""

from __future__ import annotations

import re

from ...module_utils._config.document import load
from ...module_utils._config.folder import Folder
from ...module_utils._config.plugin_files import INCLUDE, named_programs, on_disk
from .._describe.site_files import is_plain_name

_PATH = re.compile(r"(?:/[\w.*+-]+)+")


def add_named_files(folder: Folder) -> None:
    """Follow slurm.conf's programs and plugstack.conf, and then whatever those files name in turn."""
    conf = load(folder)
    ahead = named_programs(conf)
    ahead += [path for name in folder.keys() - conf.files for path in _named_in(name, folder[name])]
    seen = set()
    while ahead:
        if (path := ahead.pop()) not in seen:
            seen.add(path)
            found = (*on_disk(folder.root, path), *on_disk(folder.root, f"{path}/*"))
            for name in filter(is_plain_name, found):
                folder.add(name)
                ahead += _named_in(name, folder.get(name, ""))


def _named_in(name: str, text: str) -> list[str]:
    return (_PATH if text.startswith("#!") or name.endswith(".lua") else INCLUDE).findall(text)
