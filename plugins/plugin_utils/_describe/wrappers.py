"""Programs on PATH that make SLURM_CLUSTERS count for the commands that ignore it."""

from __future__ import annotations

import posixpath
import re
import shlex

from ...module_utils._config.writer import RenderError
from .model import HEADER, Model
from .variable import Variable

VARIABLES = (
    Variable("slurm_cluster_wrappers", "host", "bool", False).means(
        "Puts wrappers on the host's PATH that pass SLURM_CLUSTERS to sacct and the others that ignore it."
    ),
    Variable("slurm_cluster_wrappers_dir", "cluster", "str", "/usr/local/bin").means(
        "Their folder, which must come before that of Slurm's own commands on PATH."
    ),
)

# For each: the short options without a value, which may stand before M in one word, and the other words
# by which a caller has chosen clusters.
_COMMANDS = {
    "sacct": ("abBcDelnpPTUvVX", "-L*|--allc*|--fed*|--loc*"),
    "sreport": ("npPQvV", "-a*|--all*|--fed*|--loc*|[Cc]luster=*|[Cc]lusters=*"),
    "sshare": ("aelmnpPqUvV", ""),
    "strigger": ("aAbBcCdDeFfgGhHINQrRtuvV", ""),
}
_OLD_SCANCEL = {"scancel": ("bcfHiQvV", "")}
_SCANCEL_MENDED = (20, 2, 4)


def ignoring(version: str) -> dict[str, tuple[str, str]]:
    """The commands that ignore the variable. A version without its last part may be an old one."""
    numbers = tuple(map(int, re.findall(r"[0-9]+", version)[:3]))
    return {**_COMMANDS, **(_OLD_SCANCEL if numbers < _SCANCEL_MENDED else {})}


def script(program: str, flags: str, choosing: str) -> str:
    chosen = "|".join(filter(None, ("-M*|--clu*", choosing)))
    return f"""#!/bin/sh
{HEADER}program={shlex.quote(program)}
[ -n "${{SLURM_CLUSTERS-}}" ] || exec "$program" "$@"
for word do
    while case $word in -[{flags}]?*) ;; *) false ;; esac do
        word=-${{word#-?}}
    done
    case $word in
        --) break ;;
        {chosen}) exec "$program" "$@" ;;
    esac
done
exec "$program" -M "$SLURM_CLUSTERS" "$@"
"""


def contribute(model: Model) -> None:
    cluster = model.cluster
    hosts = [host.name for host in cluster.hosts.values() if host.variables["slurm_cluster_wrappers"]]
    if not hosts:
        return
    if not cluster.database:
        fix = "Set up accounting, or remove it."
        raise RenderError("slurm_cluster_wrappers", "Slurm finds other clusters only through slurmdbd.", fix)
    folder = posixpath.normpath(cluster.variables["slurm_cluster_wrappers_dir"])
    real = cluster.folder_of("scontrol")
    if not folder.startswith("/") or folder in (real, real.removeprefix("/usr"), "/usr/bin", "/bin"):
        message = f"This must be an absolute path, and not that of Slurm's own commands, which are in {real}."
        raise RenderError(
            "slurm_cluster_wrappers_dir", message, "Name a folder that comes before it on PATH."
        )
    for command, options in ignoring(model.version).items():
        model.add_file(f"{folder}/{command}", script(f"{real}/{command}", *options), hosts, 0o755)
