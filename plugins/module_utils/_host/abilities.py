"""What a host lets jobs have: its cgroups, Slurm's optional plugins, and a PMIx that really loads."""

from __future__ import annotations

import ctypes
import os
import re
from pathlib import Path
from typing import Any

from .installation import PLUGIN_FOLDERS

_OPTIONAL = re.compile(r"(cgroup|gpu|mpi|job_container|namespace|job_submit)_\w+|auth_jwt")


def cgroup_facts(root: Path = Path("/")) -> dict[str, Any]:
    """Slurm takes a hybrid host for a v1 one."""
    top = root / "sys/fs/cgroup"
    if (top / "cgroup.controllers").exists():
        return {"mode": "v2", "controllers": sorted((top / "cgroup.controllers").read_text().split())}
    controllers = sorted(place.parent.name for place in top.glob("*/tasks"))
    mode = "hybrid" if (top / "unified").is_dir() else "v1" if controllers else None
    return {"mode": mode, "controllers": controllers}


def plugin_facts(program: str | None) -> dict[str, Any]:
    """`program` is one of Slurm's, beside which the plugins are looked for. Unknown things are None."""
    prefix = Path(os.path.realpath(program)).parents[1] if program else None
    folders = (each for pattern in PLUGIN_FOLDERS for each in prefix.glob(pattern)) if prefix else ()
    folder = next((each for each in folders if any(each.glob("select_*.so"))), None)
    if not folder:
        return {"plugins": None, "pmix": None, "pmix_problem": None}
    problem = pmix_problem(folder / "mpi_pmix.so")
    plugins = sorted(place.stem for place in folder.glob("*.so") if _OPTIONAL.fullmatch(place.stem))
    return {"plugins": plugins, "pmix": not problem, "pmix_problem": problem}


def pmix_problem(plugin: Path) -> str | None:
    """The plugin opens the library only when a job asks for it, by a name that was fixed at build time."""
    if not plugin.exists():
        return f"Slurm's plugin {plugin.name} is not installed"
    content = plugin.read_bytes()
    names = [name.decode() for name in re.findall(rb"(?<=\0)libpmix\.so[.\d]*(?=\0)", content)]
    folders = [
        "",
        *(path.decode() for path in re.findall(rb"(?<=[\0:])/[\w/.+-]*lib[\w/.+-]*(?=[\0:])", content)),
    ]
    for name in names:
        for folder in folders:
            try:
                ctypes.CDLL(os.path.join(folder, name), os.RTLD_LAZY)
            except OSError:
                continue
            return None
    return f"{plugin.name} cannot load {names[0] if names else 'libpmix'}"
