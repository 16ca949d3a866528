"""Rotation for the logs that the packages' own rules do not cover."""

from __future__ import annotations

import re

from .cluster import COMPUTE, CONTROLLER
from .defaults import DEFAULTS
from .model import HEADER, Model
from .variable import Variable

VARIABLES = (
    Variable("slurm_log_weeks", "cluster", "int", None).means(
        "Weeks for which logrotate keeps logs that are not in the packages' default places. 0 rotates none. "
        "Unset: 12, or 0 if slurm_defaults is false."
    ),
)
_LOGS = {
    "slurmctld": (CONTROLLER, ("SlurmctldLogFile", "SlurmSchedLogFile")),
    "slurmd": (COMPUTE, ("SlurmdLogFile",)),
}


def contribute(model: Model) -> None:
    weeks = model.cluster.variables["slurm_log_weeks"]
    if weeks is None:
        weeks = 12 if model.opinionated else 0
    packaged = {} if model.cluster.prefix else DEFAULTS
    for daemon, (role, keys) in _LOGS.items() if weeks else ():
        # logrotate refuses a file that two rules name.
        paths = [model.setting(key) for key in keys if model.setting(key) != packaged.get(key)]
        if quoted := " ".join(
            _quoted(path) for path in paths if path.startswith("/") and path != "/dev/null"
        ):
            text = (
                f"{HEADER}{quoted} {{\n    weekly\n    rotate {weeks}\n    compress\n    delaycompress\n"
                "    missingok\n    notifempty\n    create\n    sharedscripts\n    postrotate\n"
                f"        pkill --exact --signal USR2 {daemon} || :\n    endscript\n}}\n"
            )
            model.add_file(f"/etc/logrotate.d/slurmwright-{daemon}", text, model.cluster.role(role))


def _quoted(path: str) -> str:
    pattern = re.sub(r"%[nh]", "*", re.sub(r'([\\"*?\[])', r"\\\1", path))
    return f'"{pattern}"'
