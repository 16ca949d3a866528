"""A host's processors as slurmd counts them, read from sysfs the way hwloc reads it."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Layout:
    """Slurm has one shape for a whole node, so on uneven hardware `cpus` exceeds the product of the rest."""

    cpus: int
    boards: int
    sockets: int
    cores_per_socket: int
    threads_per_core: int


@dataclass(frozen=True)
class _Cpu:
    number: int
    core: tuple[str, str]
    package: str
    l3_cache: str | None
    numa_node: str | None


def parse_cpu_list(text: str) -> set[int]:
    """Read the kernel's notation, such as 0-3,8."""
    numbers: set[int] = set()
    for part in filter(None, text.strip().split(",")):
        first, _, last = part.partition("-")
        numbers.update(range(int(first), int(last or first) + 1))
    return numbers


def cpu_facts(root: Path = Path("/")) -> dict[str, Any]:
    """The default layout, and under its own key each layout that SlurmdParameters can select instead."""
    every = _read_cpus(root / "sys/devices/system")
    performance = parse_cpu_list(read_sysfs(root / "sys/devices/cpu_core/cpus"))
    counted = [cpu for cpu in every if cpu.number in performance] or every
    default = _layout(counted, (cpu.package for cpu in counted))
    others = {"with_ecores": _layout(every, (cpu.package for cpu in every))}
    if all(cpu.l3_cache for cpu in counted):
        others["by_l3cache"] = _layout(counted, (cpu.l3_cache for cpu in counted))
    if all(cpu.numa_node for cpu in counted):
        others["by_numa_node"] = _layout(counted, (cpu.numa_node for cpu in counted))
    return {**asdict(default), **{key: asdict(other) for key, other in others.items() if other != default}}


def layout_for(facts: Mapping[str, Any], release: str, slurmd_parameters: Collection[str] = ()) -> Layout:
    """The layout that slurmd of this release ("24.11") reports under its and its node's parameters."""
    parameters = {parameter.lower() for parameter in slurmd_parameters}
    selected = {
        "with_ecores": release < "23.02" or "allow_ecores" in parameters,
        "by_l3cache": "l3cache_as_socket" in parameters,
        "by_numa_node": "numa_node_as_socket" in parameters,
    }
    chosen = next((facts[key] for key, wanted in selected.items() if wanted and facts.get(key)), facts)
    return Layout(
        int(chosen["cpus"]),
        int(chosen.get("boards", 1)),
        int(chosen["sockets"]),
        int(chosen["cores_per_socket"]),
        int(chosen["threads_per_core"]),
    )


def _layout(cpus: Sequence[_Cpu], socket_of_each: Iterable[str | None]) -> Layout:
    cores, sockets = len({cpu.core for cpu in cpus}), len(set(socket_of_each))
    boards = _boards(cpus)
    return Layout(
        cpus=len(cpus),
        boards=1 if sockets % boards else boards,
        sockets=sockets,
        cores_per_socket=max(cores // sockets, 1),
        threads_per_core=len(cpus) // cores,
    )


def _boards(cpus: Sequence[_Cpu]) -> int:
    """slurmd takes NUMA nodes that each hold several packages for boards."""
    packages: dict[str | None, set[str]] = {}
    for cpu in cpus:
        packages.setdefault(cpu.numa_node, set()).add(cpu.package)
    whole = sum(map(len, packages.values())) == len({cpu.package for cpu in cpus})
    return len(packages) if whole and all(len(held) > 1 for held in packages.values()) else 1


def _read_cpus(system: Path) -> list[_Cpu]:
    online = parse_cpu_list(read_sysfs(system / "cpu/online"))
    if not online:
        raise ValueError(f"{system}/cpu/online lists no processor. Mount sysfs on /sys.")
    numa_nodes = {
        number: node.name
        for node in system.glob("node/node[0-9]*")
        for number in parse_cpu_list(read_sysfs(node / "cpulist"))
    }
    return [
        _read_cpu(system / f"cpu/cpu{number}", number, numa_nodes.get(number)) for number in sorted(online)
    ]


def _read_cpu(folder: Path, number: int, numa_node: str | None) -> _Cpu:
    # Sibling lists tell cores and packages apart. The numbers do not: ARM repeats core_id in every
    # cluster, and may give -1 for every package. core_id only splits AMD's compute units.
    threads = read_sysfs(folder / "topology/thread_siblings_list") or str(number)
    caches = (index for index in folder.glob("cache/index*") if read_sysfs(index / "level") == "3")
    return _Cpu(
        number,
        core=(threads, read_sysfs(folder / "topology/core_id")),
        package=read_sysfs(folder / "topology/core_siblings_list"),
        l3_cache=next((read_sysfs(index / "shared_cpu_list") for index in caches), None),
        numa_node=numa_node,
    )


def read_sysfs(path: Path) -> str:
    """Return one of the kernel's values, or nothing if this host lacks it."""
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""
