"""The configuration folder of a host that fetches its files."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path

from .._host.commands import run
from .._host.installation import CONFIGLESS_CACHE
from .._host.installation import current as here
from .._store.files import leads_to_fetched, read_files


def fetched() -> dict[str, str]:
    """Digests by name of what a configless daemon has fetched."""
    cached = read_files(Path("/"), map(str, here.place(CONFIGLESS_CACHE).glob("*")))
    return {os.path.basename(path): file.digest for path, file in cached.items()}


def has_own_options() -> bool:
    """Whether the site gives slurmd or sackd options in a file, which wins over all that a unit says."""
    paths = (f"/etc/{folder}/{name}" for folder in ("default", "sysconfig") for name in ("slurmd", "sackd"))
    files = read_files(here.root, paths).values()
    return any(re.search(rb"(?m)^\s*(SLURMD|SACKD)_OPTIONS\s*=", file.content) for file in files)


def remove_local_files(paths: Iterable[str]) -> None:
    """Running jobs have the old place in SLURM_CONF, so for them it must lead to the fetched files.

    Clients then look for every other file beside that link, so each that is fetched needs one too.
    """
    folder, paths = Path(here.config_dir), list(paths)
    links = list(filter(leads_to_fetched, folder.glob("*")))
    was_local = os.path.lexists(here.slurm_conf) and (
        here.slurm_conf in paths or Path(here.slurm_conf) in links
    )
    busy = was_local and not run(["pgrep", "--exact", "slurmstepd"]).status
    wanted = {folder / each.name: each for each in Path(CONFIGLESS_CACHE).glob("*")} if busy else {}
    for place in (*map(Path, paths), *(each for each in links if each not in wanted)):
        place.unlink(missing_ok=True)
    for place, fetched in wanted.items():
        if not os.path.lexists(place):
            place.symlink_to(fetched)
