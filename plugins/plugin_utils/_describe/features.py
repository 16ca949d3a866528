"""The parts of a cluster beyond its nodes and partitions, in the order in which they add to the model.

Each is a module of this folder that may declare `VARIABLES`. Its `contribute(model)` may raise RenderError.
"""

from __future__ import annotations

from importlib import import_module

_NAMES = (
    "origin",
    "cloud",
    "configless",
    "auth",
    "gres",
    "cgroup",
    "topology",
    "mpi",
    "job_tmp",
    "hooks",
    "health_check",
    "pam_adopt",
    "plugins",
    "log_rotation",
    "accounting",
    "reservations",
    "restd",
    "slurmdbd",
    "wrappers",
    "site_files",
    "boot_script",
    "firewall",
    "units",
    "expectations",
)
FEATURES = tuple(import_module(f".{name}", __package__) for name in _NAMES)
