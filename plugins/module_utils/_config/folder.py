"""A configuration on disk, read into the mapping from name to text that everything else works on."""

from __future__ import annotations

import os
import re
import stat
from contextlib import suppress

from . import keys
from .document import MAX_CHARACTERS, include_names, load_with

CONFIG_FILES = (*keys.FILES, "topology.yaml")
"""The files that Slurm looks for beside slurm.conf and that we understand."""
OTHER_FILES = (
    *(f"{name}.conf" for name in ("acct_gather", "burst_buffer", "ext_sensors", "helpers", "knl_cray")),
    *(f"{name}.conf" for name in ("knl_generic", "nonstop", "oci", "plugstack")),
    *(f"{name}.lua" for name in ("burst_buffer", "cli_filter", "job_submit", "jobcomp", "scrun")),
    *(f"{name}.yaml" for name in ("namespace", "resources", "rpc_queue")),
    "cgroup_allowed_devices_file.conf",
)
"""Those that it looks for there too, and that we never write from an inventory."""

_INCLUDE_OR_NAME = re.compile(
    r"^(?:include|[ \t]*clustername)(?:.*\\[ \t\r]*\n)*.*", re.IGNORECASE | re.MULTILINE
)


class Folder(dict[str, str]):
    """Texts by name. A name is relative to `root`, or absolute for an Include from elsewhere."""

    def __init__(self, root: str) -> None:
        super().__init__()
        self.root = root
        self.paths: dict[str, str] = {}
        """Where each name was read from."""
        self.unreadable: dict[str, str] = {}
        """Files that exist but could not be read, with the reason."""

    def add(self, name: str, path: str | None = None) -> None:
        """Read one of Slurm's files, and whatever it includes. `path` defaults to its place in the folder."""
        if self._read(name, path or os.path.join(self.root, name)) and name in keys.ALL_FILES:
            load_with(lambda include: self._find(include, name), name, self._outline(name), name)

    def start(self, name: str) -> str:
        """The first bytes of a file, which may be a large program. Empty if it is closed to us."""
        with suppress(OSError), open(os.path.join(self.root, name), "rb") as file:
            return file.read(200).decode(errors="replace")
        return ""

    def _outline(self, name: str) -> str:
        """The lines that decide what a file includes, so that a large one is not parsed for that alone."""
        return "\n".join(_INCLUDE_OR_NAME.findall(self[name]))

    def _find(self, include: str, main: str) -> tuple[str, str] | None:
        name, *tails = include_names(include)
        for tail in tails:
            # In a copy of a folder, an absolute Include means the copy, even if the original is at hand.
            copied = not os.path.exists(name) or os.path.exists(name[: -len(tail)] + main)
            if copied and tail != main and os.path.exists(os.path.join(self.root, tail)):
                name = tail
                break
        return (name, self._outline(name)) if self._read(name, os.path.join(self.root, name)) else None

    def _read(self, name: str, path: str) -> bool:
        if name not in self:
            try:
                self[name] = read_text(path)
            except (FileNotFoundError, NotADirectoryError):
                return False
            except OSError as error:
                self.unreadable[name] = error.strerror or str(error)
            self.paths[name] = path
        return name in self


def read_text(path: str) -> str:
    """A file's text with its line ends as they are. Raises OSError, also for what is too large."""
    status = os.stat(path)
    if not stat.S_ISREG(status.st_mode) and path != os.devnull:
        raise OSError("Not a regular file")
    if status.st_size > MAX_CHARACTERS:
        raise OSError(f"Larger than the limit of {MAX_CHARACTERS >> 20} MiB")
    with open(path, encoding="utf-8", errors="replace", newline="") as file:
        return file.read()


def read_folder(path: str | os.PathLike[str]) -> Folder:
    """Slurm's files in a folder, with their Includes. A file's path is taken as that folder's slurm.conf.

    Raises FileNotFoundError if the path does not exist. See `Folder.unreadable` for other failures.
    """
    path = os.fspath(path)
    is_folder = stat.S_ISDIR(os.stat(path).st_mode)
    folder = Folder(path if is_folder else os.path.dirname(path))
    for name in CONFIG_FILES:
        folder.add(name, path if name == "slurm.conf" and not is_folder else None)
    return folder
