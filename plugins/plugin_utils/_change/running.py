"""Changes that harm only the jobs that have started."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ...module_utils._config import values
from ...module_utils._config.document import load
from ...module_utils._config.hostlist import fold_sorted
from ...module_utils._config.slurm_conf import SlurmConf
from .hazards import (
    CONTAINER_CHANGED,
    CONTAINER_KEYS,
    NODE_SET_DOWN,
    PORT_CHANGED,
    PROLOG_CHANGED,
    Hazard,
    Scope,
)

_AT_ALLOCATION = frozenset(("alloc", "contain", "forcerequeueonfail", "nohold", "runinjob", "x11"))
"""The PrologFlags that imply Alloc."""


def hazards(
    old: Mapping[str, str], new: Mapping[str, str], before: SlurmConf, after: SlurmConf
) -> Iterator[Hazard]:
    if down := frozenset((_down(after) - _down(before)) & before.nodes.keys()):
        change = f"This takes {fold_sorted(down)} out of service at once"
        yield Hazard(
            NODE_SET_DOWN.name, change, "Their jobs would be killed or requeued.", Scope.RUNNING, down
        )

    ports = [conf.get("SlurmctldPort", "6817") for conf in (before, after)]
    (first, last), (new_first, new_last) = map(_range, ports)
    if first < new_first or last > new_last:
        change, harm = f"SlurmctldPort {ports[0]} -> {ports[1]}", "Running allocations would never end."
        everywhere = frozenset(before.nodes)
        yield Hazard(
            PORT_CHANGED.name, change, harm, Scope.CALLING, everywhere, "", "SlurmctldPort", ports[1]
        )

    harm = "The next srun of a running job would fail, or miss the job's files."
    kinds = [_container(conf) for conf in (before, after)]
    if kinds[0] != kinds[1]:
        change, everywhere = (
            f"This switches jobs' private /tmp {'on' if kinds[1] else 'off'}",
            frozenset(before.nodes),
        )
        key = CONTAINER_KEYS[0]
        yield Hazard(CONTAINER_CHANGED.name, change, harm, Scope.STARTED, everywhere, "", key, kinds[1])
    elif kinds[0] and _base_paths(old) - _base_paths(new):
        change = "This moves jobs' private /tmp"
        yield Hazard(CONTAINER_CHANGED.name, change, harm, Scope.STARTED, frozenset(before.nodes))
    elif _AT_ALLOCATION.isdisjoint(before.options("PrologFlags")) and (
        flags := _AT_ALLOCATION.intersection(after.options("PrologFlags"))
    ):
        change = f"With {min(flags)} in PrologFlags, nodes expect a job's prolog when it is allocated"
        harm = "A running job's first step on a further node would fail, and drain that node."
        yield Hazard(PROLOG_CHANGED.name, change, harm, Scope.STARTED, frozenset(before.nodes))


def _down(conf: SlurmConf) -> set[str]:
    return {name for name, (state, _) in conf.out_of_service.items() if state == "DOWN"}


def _range(ports: str) -> tuple[int, int]:
    first, _, last = ports.partition("-")
    return values.leading_integer(first), values.leading_integer(last or first)


def _container(conf: SlurmConf) -> str:
    plugin = next(filter(None, map(conf.get, reversed(CONTAINER_KEYS))), "").rpartition("/")[2]
    return "" if plugin == "none" else plugin


def _base_paths(files: Mapping[str, str]) -> set[str]:
    name = "job_container.conf"
    pairs = (pair for each in load({name: "", **files}, name).statements for pair in each.pairs)
    return {pair.value.rstrip("/") for pair in pairs if pair.key.lower() == "basepath"}
