"""What counts as a host's hardware: its facts, made steady from run to run and even among like nodes."""

from __future__ import annotations

import statistics
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ...module_utils._config.amounts import parse_mib
from ...module_utils._config.writer import RenderError, mapping
from ...module_utils._findings import Rule
from ...module_utils._host.cpu import layout_for
from ...module_utils._host.memory import usable_mb
from .cluster import Host
from .faults import Faults

HARDWARE_LOST = Rule(
    "hardware-lost",
    "warning",
    "A node has less hardware than when it was defined.",
    "Its definition is kept, so that Slurm drains it instead of quietly running jobs on a damaged machine. "
    "Repair it, or accept the loss by naming the host in slurm_remeasure for one run.",
)
MEMORY_OUTLIER = Rule(
    "memory-below-group",
    "warning",
    "A node has far less memory than the others of its group.",
    "Nodes with the same inventory groups and processors are compared. One with a tenth less than most is "
    "named, since a failed module is the usual cause. It is defined with what it has.",
)


@dataclass(frozen=True)
class Measurement:
    hostname: str | None = None
    address: str | None = None
    cpu: Mapping[str, Any] | None = None
    """The fact slurm_cpu."""
    total_mb: int | None = None
    usable_mb: int | None = None
    reserve: int | str | None = None
    """The slurm_memory_reserve from which `usable_mb` came."""
    gpus: Sequence[Mapping[str, Any]] | None = None
    """The fact slurm_gpus."""
    gpu_plugins: Sequence[str] = ()
    pmix: bool | None = None
    container_plugins: Sequence[str] = ()
    """The SPANK plugins that run tasks under another root."""
    own_options: bool = False
    """Whether a file of the site's sets SLURMD_OPTIONS or SACKD_OPTIONS."""

    def record(self) -> dict[str, Any]:
        """A key that earlier releases lack is left out while it is empty, so their records stay current."""
        newer = ("container_plugins", "own_options")
        return {key: value for key, value in vars(self).items() if value or key not in newer}


_UNMEASURED = Measurement()


def from_facts(host: Host) -> Measurement:
    """Facts may come from a cache or be typed into an inventory, so they are checked like any input."""
    if not host.facts:
        return _UNMEASURED
    address = mapping(host.facts.get("slurm_address"), "slurm_address")
    memory = mapping(host.facts.get("slurm_memory"), "slurm_memory")
    cpu = mapping(host.facts.get("slurm_cpu"), "slurm_cpu") or None
    try:
        total, usable = (
            parse_mib(memory[key]) if key in memory else None for key in ("total_mb", "usable_mb")
        )
        if cpu:
            layout_for(cpu, "")
    except (ValueError, TypeError, KeyError):
        fix = "Gather them again with slurmwright.cluster.node_facts."
        raise RenderError(
            "slurm_memory, slurm_cpu", "These facts are incomplete or no numbers.", fix
        ) from None
    hostname, chosen = (str(address[key]) if address.get(key) else None for key in ("hostname", "address"))
    installed = mapping(host.facts.get("slurm_installed"), "slurm_installed")
    gpus, plugins, pmix = host.facts.get("slurm_gpus"), installed.get("plugins"), installed.get("pmix")
    if gpus is not None and not (isinstance(gpus, list) and all(map(_is_gpu, gpus))):
        raise RenderError(
            "slurm_gpus", "This is a fact, and not in the form that is measured.", "Use slurm_gres."
        )
    measured = Measurement(
        hostname,
        chosen,
        cpu,
        total,
        usable,
        gpus=gpus,
        gpu_plugins=[name for name in plugins if name.startswith("gpu_")]
        if gpus and isinstance(plugins, list)
        else [],
        pmix=None if pmix is None else bool(pmix),
        container_plugins=host.survey.container_plugins,
        own_options=host.survey.own_options,
    )
    return _with_reserve(measured, host)


def _is_gpu(fact: object) -> bool:
    keys = {"vendor", "type", "mig_profile", "bus_id", "files", "sockets"}
    return isinstance(fact, Mapping) and keys <= fact.keys() and fact["vendor"] in ("nvidia", "amd")


def _with_reserve(measured: Measurement, host: Host) -> Measurement:
    reserve = host.variables["slurm_memory_reserve"]
    if measured.total_mb is None or (measured.usable_mb and reserve == measured.reserve):
        return measured
    try:
        return replace(measured, usable_mb=usable_mb(measured.total_mb, reserve), reserve=reserve)
    except ValueError as error:
        raise RenderError("slurm_memory_reserve", str(error)) from None


def measure(
    hosts: Iterable[Host], deployed: Mapping[str, Measurement], anew: Collection[str], faults: Faults
) -> dict[str, Measurement]:
    """Each host's measurement. One that was not asked keeps what is deployed."""
    measured: dict[str, Measurement] = {}
    kept: set[str] = set()
    for host in hosts:
        measured[host.name] = _UNMEASURED
        with faults.caught(host.name):
            before = deployed.get(host.name)
            now = from_facts(host)
            if before and not (host.facts and host.name in anew):
                steadied = _steadied(host.name, before, now, faults) if host.facts else before
                now = _with_reserve(steadied, host)
                if now.usable_mb == before.usable_mb:
                    kept.add(host.name)
            measured[host.name] = now
    _level(measured, kept)
    return measured


def _wobble(total_mb: int) -> int:
    """How far firmware and kernels move the memory of one kind of machine."""
    return max(total_mb // 100, 64)


def _steadied(host: str, before: Measurement, now: Measurement, faults: Faults) -> Measurement:
    def lost(what: str) -> None:
        fix = "Repair it. To define it with what is left, run once with -e slurm_remeasure=HOSTS."
        faults.report(HARDWARE_LOST, f"Has {what} before. Its definition is kept.", fix, host)

    if before.cpu and now.cpu and int(now.cpu["cpus"]) < int(before.cpu["cpus"]):
        lost(f"{now.cpu['cpus']} CPUs, against {before.cpu['cpus']}")
        now = replace(now, cpu=before.cpu)
    # Counting cards lets MIG instances be cut anew without its being a loss.
    had, has = (len({gpu["bus_id"] for gpu in each.gpus or ()}) for each in (before, now))
    if has < had:
        lost(f"{has} GPUs, against {had}")
        now = replace(now, gpus=before.gpus, gpu_plugins=before.gpu_plugins)
    if before.total_mb and before.usable_mb and now.total_mb:
        shortfall = before.total_mb - now.total_mb
        if shortfall > _wobble(before.total_mb):
            lost(f"{now.total_mb} MiB of memory, against {before.total_mb}")
        if shortfall >= -_wobble(before.total_mb):
            now = replace(now, total_mb=before.total_mb, usable_mb=before.usable_mb, reserve=before.reserve)
    return now


def _level(measured: dict[str, Measurement], kept: Collection[str]) -> None:
    """Give like nodes one value: that of the deployed ones if it fits, else the lowest."""
    kinds: dict[str, list[tuple[int, int, str]]] = {}
    for host, each in measured.items():
        if each.total_mb and each.usable_mb:
            kind = f"{each.cpu and each.cpu['cpus']} {each.reserve}"
            kinds.setdefault(kind, []).append((each.total_mb, each.usable_mb, host))
    for members in kinds.values():
        bands: list[list[tuple[int, int, str]]] = []
        for member in sorted(members):
            if not bands or member[0] - bands[-1][0][0] > _wobble(member[0]):
                bands.append([])
            bands[-1].append(member)
        for band in bands:
            lowest = min(usable for _, usable, _ in band)
            settled = min((usable for _, usable, host in band if host in kept), default=lowest)
            for total, usable, host in band:
                value = settled if settled <= total else lowest
                if host not in kept and value != usable:
                    measured[host] = replace(measured[host], usable_mb=value)


def check_outliers(hosts: Iterable[Host], measured: Mapping[str, Measurement], faults: Faults) -> None:
    peers: dict[object, dict[str, int]] = {}
    for host in hosts:
        each = measured[host.name]
        if each.total_mb:
            peers.setdefault((host.groups, each.cpu and each.cpu["cpus"]), {})[host.name] = each.total_mb
    for totals in peers.values():
        usual = statistics.median_high(totals.values())
        for name, total in totals.items():
            if total < usual * 0.9:
                message = f"Has about {total / 1024:.0f} GiB of memory; most of its group have {usual} MiB."
                fix = "Look for failed memory. If it is meant, declare RealMemory or use a group of its own."
                faults.report(MEMORY_OUTLIER, message, fix, name)
