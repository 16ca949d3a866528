"""Where the imported Slurm lies, as far as its folder shows that. The folder may be a copy."""

from __future__ import annotations

import os
import re

from ...module_utils._config.document import include_names
from .site import Data, Site
from .text import Comment

_USUAL = "/etc/slurm"
_PLUGINS = re.compile(r"(/[\w.+/-]+?)/lib(?:64)?/slurm/*")
_CONFIG = re.compile(r"/[\w.+/-]*etc(/slurm[\w.-]*)?")


def installation(site: Site) -> Data:
    root = os.path.abspath(site.files.root)
    prefix = _prefix_around(root)
    config_dir = root if prefix or root.startswith("/etc/") else _included_from(site)
    if plugins := _PLUGINS.fullmatch(site.conf.get("PluginDir").partition(":")[0]):
        prefix = plugins[1]
    found: Data = {}
    if prefix and prefix != "/usr":
        found["slurm_prefix"] = prefix
    if config_dir and config_dir != _USUAL:
        found["slurm_config_dir"] = config_dir
    if "slurm_prefix" not in found:
        elsewhere = "" if config_dir else f", and slurm_config_dir if its files are not in {_USUAL}"
        found[Comment(f"Set slurm_prefix if Slurm does not come from packages{elsewhere}.")] = None
    return found


def _prefix_around(root: str) -> str:
    """The build whose own etc this is."""
    prefix = re.sub(r"/etc(/slurm)?$", "", root)
    return prefix if prefix not in ("", root) and os.path.isfile(f"{prefix}/sbin/slurmctld") else ""


def _included_from(site: Site) -> str:
    """The folder that an absolute Include of one of these files names."""
    for statement in site.conf.document.includes:
        path, *tails = include_names(statement.include or "")
        for tail in tails:
            if tail in site.files and _CONFIG.fullmatch(folder := path[: -len(tail) - 1]):
                return folder
    return ""
