"""cgroup.conf."""

from __future__ import annotations

from ...module_utils._config.keys import GLOBAL
from ...module_utils._config.writer import lines, present, read_keys
from .._conversion.compose import in_order
from .model import HEADER, Model
from .variable import Variable

VARIABLES = (
    Variable("slurm_cgroup_conf", "cluster", "dict", {}).means(
        "Any key of cgroup.conf; null removes a default. By default cores, memory, swap and "
        "devices are confined."
    ),
)
_DEFAULTS = dict.fromkeys(
    ("ConstrainCores", "ConstrainDevices", "ConstrainRAMSpace", "ConstrainSwapSpace"), "YES"
)


def contribute(model: Model) -> None:
    given = model.cluster.variables["slurm_cgroup_conf"]
    typed = read_keys("cgroup.conf", GLOBAL, given, "slurm_cgroup_conf", lenient=model.lenient)
    defaults = _DEFAULTS if model.opinionated and "cgroup" in model.setting("TaskPlugin") else {}
    if settings := present({**defaults, **typed}):
        model.bundle.config["cgroup.conf"] = HEADER + "".join(
            f"{each}\n" for each in lines(in_order(settings))
        )
