"""Whether the declared reservations fit the cluster. No file holds them."""

from __future__ import annotations

import time
from collections.abc import Iterator

from ...module_utils._config import values
from ...module_utils._config.hostlist import expand, fold_sorted
from ...module_utils._config.writer import did_you_mean
from ...module_utils._reservations.checks import IMPOSSIBLE
from ...module_utils._reservations.declaring import ALL, Settings, flags_of
from ...module_utils._reservations.windows import first_window, is_relative, repeat_of
from .model import Model
from .variable import Variable

VARIABLES = (
    Variable("slurm_reservations", "cluster", "dict", {}).means(
        "Reservations by name, with scontrol's keys. Others are left alone, and `state: absent` deletes one."
    ),
)
_SINCE = {
    "Comment": (23, 2),
    "TRESPerNode": (24, 5),
    "USER_DELETE": (24, 11),
    "QOS": (25, 11),
    "AllowedPartitions": (25, 11),
}
_TIME_ZONES = 86400


def contribute(model: Model) -> None:
    for name, settings in model.cluster.reservations.items():
        if settings and not _is_long_over(settings):
            for lack, fix in _lacks(model, settings):
                model.faults.add(IMPOSSIBLE.finding(f"slurm_reservations.{name}: {lack}", fix))


def _is_long_over(settings: Settings) -> bool:
    """Its nodes may since have gone, and need not be taken out of it."""
    fixed = not (is_relative(settings) or repeat_of(settings))
    return fixed and first_window(settings, 0).end + _TIME_ZONES < time.time()


def _lacks(model: Model, settings: Settings) -> Iterator[tuple[str, str]]:
    for word in (*settings, *flags_of(settings)):
        if model.release < _SINCE.get(word, (0, 0)):
            yield f"A reservation of Slurm {model.release} has no {word}.", "Remove it."
    nodes = settings.get("Nodes", ALL)
    unknown = (
        set() if nodes == ALL or model.setting("MaxNodeCount") else set(expand(nodes)) - model.nodes.keys()
    )
    if unknown:
        leaving = "Take it out of Nodes in one run, and retire it in the next."
        fix = "Correct Nodes." if unknown.isdisjoint(model.cluster.retired) else leaving
        yield f"The cluster has no node {fold_sorted(unknown)}.", fix
    partitions = model.records["PartitionName"]
    if (partition := settings.get("PartitionName")) and partition not in partitions:
        yield f"The cluster has no partition {partition}.", did_you_mean(partition, partitions, "Correct it.")
    local = {each.partition(":")[0] for each in values.items(model.setting("Licenses"))}
    for licence in (each.partition(":")[0] for each in values.items(settings.get("Licenses", ""))):
        if "@" not in licence and licence not in local and not model.cluster.database:
            yield f"The cluster has no licence {licence}.", "Add it to Licenses in slurm_conf."
