"""Made-up machines as sysfs trees, which both our reader and hwloc (through HWLOC_FSROOT) can read."""

from collections import namedtuple

Cpu = namedtuple("Cpu", "package core numa l3 core_id package_id online")


def machine(sockets, cores, threads, *, numa=None, l3=None, core_id=None, package_id=None, offline=()):
    """Threads are numbered as Linux does on x86: every core's first, then every core's second."""
    total = sockets * cores
    return [
        Cpu(
            package=core // cores,
            core=core,
            numa=core * (numa or sockets) // total,
            l3=core * (l3 or sockets) // total,
            core_id=core_id(core, thread) if core_id else core % cores,
            package_id=package_id or core // cores,
            online=thread * total + core not in offline,
        )
        for thread in range(threads)
        for core in range(total)
    ]


HYBRID = [Cpu(0, core, 0, 0, core, 0, True) for core in (0, 0, 1, 1, 2, 2, 3, 3, 4, 5, 6, 7)]

# name: (processors, (CPUs, boards, sockets, cores per socket, threads per core) as slurmd -C printed them)
MACHINES = {
    "one-cpu": (machine(1, 1, 1), (1, 1, 1, 1, 1)),
    "two-sockets-with-threads": (machine(2, 8, 2), (32, 1, 2, 8, 2)),
    "vm-with-a-socket-per-cpu": (machine(4, 1, 1, numa=1), (4, 1, 4, 1, 1)),
    "vm-with-sockets-in-numa-nodes": (machine(8, 1, 1, numa=2), (8, 2, 8, 1, 1)),
    "epyc-nps4": (machine(2, 16, 2, numa=8, l3=16), (64, 1, 2, 16, 2)),
    "power-smt8": (machine(2, 4, 8), (64, 1, 2, 4, 8)),
    "arm-repeating-core-ids": (machine(1, 16, 1, core_id=lambda core, _: core % 4), (16, 1, 1, 16, 1)),
    "arm-without-package-ids": (machine(2, 4, 1, package_id=-1), (8, 1, 2, 4, 1)),
    "smt-switched-off": (machine(2, 4, 2, offline=range(8, 16)), (8, 1, 2, 4, 1)),
    "one-thread-offline": (machine(1, 4, 2, offline=[7]), (7, 1, 1, 4, 1)),
    "one-core-offline": (machine(2, 4, 1, offline=[5]), (7, 1, 2, 3, 1)),
    "one-socket-offline": (machine(2, 4, 1, offline=range(4, 8)), (4, 1, 1, 4, 1)),
    "uneven-threads": (HYBRID, (12, 1, 1, 8, 1)),
}


def write_sysfs(root, cpus):
    online = {number: cpu for number, cpu in enumerate(cpus) if cpu.online}
    files = {"cpu/online": _as_list(online), "node/online": _as_list({cpu.numa for cpu in cpus})}
    for number, cpu in enumerate(cpus):
        files[f"cpu/cpu{number}/online"] = int(cpu.online)
    for number, cpu in online.items():
        folder = f"cpu/cpu{number}"
        files[f"{folder}/topology/core_id"] = cpu.core_id
        files[f"{folder}/topology/physical_package_id"] = cpu.package_id
        files[f"{folder}/cache/index3/level"] = 3
        files[f"{folder}/cache/index3/type"] = "Unified"
        for field, mask, listing in (
            ("core", f"{folder}/topology/thread_siblings", f"{folder}/topology/thread_siblings_list"),
            ("package", f"{folder}/topology/core_siblings", f"{folder}/topology/core_siblings_list"),
            ("l3", f"{folder}/cache/index3/shared_cpu_map", f"{folder}/cache/index3/shared_cpu_list"),
            ("numa", f"node/node{cpu.numa}/cpumap", f"node/node{cpu.numa}/cpulist"),
        ):
            peers = [n for n, other in online.items() if getattr(other, field) == getattr(cpu, field)]
            files[mask], files[listing] = _as_mask(peers), _as_list(peers)
    for name, content in files.items():
        path = root / "sys/devices/system" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{content}\n")
    return root


def _as_list(numbers):
    return ",".join(map(str, sorted(numbers)))


def _as_mask(numbers):
    bits = sum(1 << number for number in numbers)
    return f"{bits >> 32:08x},{bits & 0xFFFFFFFF:08x}"
