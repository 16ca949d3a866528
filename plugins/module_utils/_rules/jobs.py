"""Whether a job that asks for nothing, or for one GPU, could run in each partition."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from .._config import values
from .._config.layout import LAYOUT_KEYS
from .._config.slurm_conf import NodeLine, Partition
from .._config.syntax import Pair
from .._findings import Example, Finding, Rule
from .context import Context
from .secrets import quote, show

_BATCH = "PartitionName=batch Nodes=ALL Default=YES"
IMPOSSIBLE_LIMITS = Rule(
    "impossible-limits",
    "warning",
    "A default or minimum lies beyond what is allowed or available.",
    "Slurm drops a DefaultTime above MaxTime. A job that gets more memory or CPUs by default than any node "
    "has free of the system's share, or than a limit allows, is refused or waits for ever. So do all jobs "
    "where MinNodes can't be met. A partition's defaults and limits replace the global ones.",
    Example(
        f"DefMemPerNode=4000\n{_BATCH} MaxMemPerNode=2000", f"DefMemPerNode=2000\n{_BATCH} MaxMemPerNode=4000"
    ),
    (
        "Requested node configuration is not available",
        "Memory specification can not be satisfied",
        "MaxMemPerLimit",
        "PartitionNodeLimit",
        "DefaultTime exceeds MaxTime",
    ),
)
NO_DEFAULT_MEMORY = Rule(
    "default-memory-missing",
    "warning",
    "Memory is scheduled and has no default, so a node runs one job at a time.",
    "A job that does not ask for memory gets all of its node's, and the other CPUs stay idle. Write "
    "DefMemPerNode=0 if that is meant.",
    Example("SelectTypeParameters=CR_Core_Memory", "SelectTypeParameters=CR_Core_Memory\nDefMemPerCPU=1000"),
)
PARTITION_UNUSABLE = Rule(
    "partition-unusable",
    "warning",
    "Nobody may use a partition, or ordinary jobs can't use the default one.",
    "RootOnly or AllowGroups=root with DisableRootJobs leaves no user. A default partition that is closed, "
    "or is kept for root or for reservations, takes in or refuses every job that names no other.",
    Example(f"{_BATCH} RootOnly=YES DisableRootJobs=YES", f"{_BATCH} DisableRootJobs=YES"),
    ("Access/permission denied", "Required partition not available", "group not permitted to use this"),
)

_NO_LIMIT = 2**63
_MEMORY_KEYS = (
    "DefMemPerCPU",
    "DefMemPerNode",
    "MaxMemPerCPU",
    "MaxMemPerNode",
    "DefCPUPerGPU",
    "DefMemPerGPU",
)
_CPU_KEYS = ("MaxCPUsPerNode", "MaxCPUsPerSocket")
_SIZE_KEYS = (*LAYOUT_KEYS, "RealMemory", "MemSpecLimit", "CoreSpecCount", "Gres")


class _Size(NamedTuple):
    """What a node has for jobs."""

    cpus: int
    threads: int
    """The CPUs of one core."""
    socket: int
    """The CPUs of one socket."""
    memory: int
    has_gpus: bool


def check_jobs(context: Context) -> Iterator[Finding]:
    conf = context.conf
    sizes = _Sizes(context)
    trusted = context.trusts("SelectType", "SelectTypeParameters", *_MEMORY_KEYS)
    limited = any(map(context.pair, _MEMORY_KEYS))
    for partition in filter(context.intact, conf.partition_lines):
        yield from _limits(context, partition)
        yield from _access(context, partition)
        if trusted and (limited or not partition.pairs.keys().isdisjoint((*_MEMORY_KEYS, *_CPU_KEYS))):
            yield from _Job(context, partition, sizes).check()
    if context.mentions("SelectTypeParameters", "_Memory") and context.trusts("SelectTypeParameters"):
        yield from list(_memory_undeclared(context)) or _no_default_memory(context, sizes)


class _Sizes:
    """The kinds of node in each partition. There are none where some node's size is not known."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self._of_kinds: dict[tuple[str, ...], _Size] = {}
        self._of_partitions: dict[str, set[_Size]] = {}

    def __call__(self, partition: Partition) -> set[_Size]:
        conf, nodes = self.context.conf, partition.get("Nodes")
        if nodes not in self._of_partitions:
            found = set(map(self._of_nodes.get, partition.nodes))
            self._of_partitions[nodes] = set() if None in found else set(filter(None, found))
        sizes = self._of_partitions[nodes]
        return sizes if conf.spend(len(sizes), partition.record.head) else set()

    @cached_property
    def _of_nodes(self) -> dict[str, _Size]:
        lines = filter(self.context.intact, self.context.conf.node_lines)
        return {name: size for line in lines for size in (self._size(line),) for name in line.names}

    def _size(self, line: NodeLine) -> _Size:
        kind = tuple([pair.value if pair else "" for pair in map(line.pairs.get, _SIZE_KEYS)])
        if kind not in self._of_kinds:
            layout = line.layout
            threads = max(layout.cpus // layout.cores, 1)
            memory, kept = (
                values.integer(line.get("RealMemory", "1")),
                values.integer(line.get("MemSpecLimit")),
            )
            self._of_kinds[kind] = _Size(
                max(layout.cpus - threads * values.integer(line.get("CoreSpecCount")), threads),
                threads,
                max(layout.cpus // layout.sockets, 1),
                memory - kept if kept < memory else memory,
                "gpu" in line.get("Gres"),
            )
        return self._of_kinds[kind]


class _Job:
    def __init__(self, context: Context, partition: Partition, sizes: _Sizes) -> None:
        self.context = context
        self.partition = partition
        self.name = quote(partition.name)
        self.default, self.per_cpu = self.memory("Def")
        self.limit, self.limit_per_cpu = self.memory("Max")
        self.resources = partition.get("SelectTypeParameters").lower() or context.resources
        self.sizes = sizes(partition)

    def memory(self, kind: str) -> tuple[Pair | None, bool]:
        """The default or limit that applies, and whether it is for each CPU."""
        for find in (self.partition.pairs.get, self.context.pair):
            pair = find(f"{kind}MemPerNode") or find(f"{kind}MemPerCPU")
            if (
                pair
                and values.integer(pair.value)
                and (kind == "Def" or values.integer(pair.value) < _NO_LIMIT)
            ):
                return pair, pair.key.lower().endswith("cpu")
        return None, False

    def cpus(self, size: _Size) -> int:
        """What a job with one task is given."""
        if _is_exclusive(self.context, self.partition):
            return size.cpus
        return size.socket if "socket" in self.resources else size.threads if "core" in self.resources else 1

    def check(self) -> Iterator[Finding]:
        for pair, what, fix in filter(None, (self.memory_fault() or self.cpu_fault(), *self.gpu_faults())):
            yield self.context.report(IMPOSSIBLE_LIMITS, pair, f"{show(pair)} {what}.", fix)

    def memory_fault(self) -> tuple[Pair, str, str] | None:
        default, limit, lower = self.default, self.limit, "Lower the default, or raise the limit."
        scheduled = "memory" in self.resources
        if not default:
            chosen_elsewhere = any(map(self.context.pair, ("JobSubmitPlugins", "CliFilterPlugins")))
            if (
                limit
                and scheduled
                and not chosen_elsewhere
                and self.over_limit({s: s.memory for s in self.sizes})
            ):
                what = f"is less than a whole node's, which is what a job in {self.name} gets by default"
                return limit, f"{what}, so one that asks for no memory would not run", "Set DefMemPerCPU."
            return None
        wanted = values.integer(default.value)
        if wanted >= _NO_LIMIT:
            return (
                default,
                "is read as a huge amount, so jobs would be refused",
                "Write 0 for all of a node's.",
            )
        if limit and wanted > values.integer(limit.value) and (self.per_cpu or not self.limit_per_cpu):
            effect = "get more CPUs than they ask for" if self.limit_per_cpu else "be refused or never start"
            return default, f"is above {show(limit)}, so jobs that ask for no memory would {effect}", lower
        needs = {size: wanted * (self.cpus(size) if self.per_cpu and scheduled else 1) for size in self.sizes}
        if needs and all(need > size.memory for size, need in needs.items()):
            what = f"gives a job more than any node of {self.name} has for jobs, so it would be refused"
            return default, what, "Lower it, or check the nodes' RealMemory and MemSpecLimit."
        if limit and self.over_limit(needs):
            return default, f"gives a job more than {show(limit)} allows on any node of {self.name}", lower
        return None

    def over_limit(self, needs: dict[_Size, int]) -> bool:
        """Slurm meets a limit for each CPU by giving the job more CPUs, as far as a node has them."""
        limit = values.integer(self.limit.value) if self.limit else _NO_LIMIT
        over = (need > limit * (size.cpus if self.limit_per_cpu else 1) for size, need in needs.items())
        return bool(needs) and all(over)

    def cpu_fault(self) -> tuple[Pair, str, str] | None:
        whole = min((size.cpus for size in self.sizes), default=1)
        per_node = whole if _is_exclusive(self.context, self.partition) else 1
        for key, least in (("MaxCPUsPerNode", per_node), ("MaxCPUsPerSocket", 1)):
            pair = self.partition.pairs.get(key)
            if pair and "cons_" in self.context.select_type and values.integer(pair.value) < least:
                what = f"is below the {least} that any job is given, so none could run in {self.name}"
                return pair, what, "Raise it, or write UNLIMITED."
        return None

    def gpu_faults(self) -> Iterator[tuple[Pair, str, str]]:
        sizes = [size for size in self.sizes if size.has_gpus]
        if not sizes or "cons_tres" not in self.context.select_type:
            return
        cpus = min(
            max(size.cpus for size in sizes), values.integer(self.partition.get("MaxCPUsPerNode", "65535"))
        )
        installed = max(size.memory for size in sizes)
        memory = installed if "memory" in self.resources else _NO_LIMIT
        if self.limit and not self.limit_per_cpu:
            memory = min(memory, values.integer(self.limit.value))
        cpus_pair, memory_pair = (
            self.partition.pairs.get(key) or self.context.pair(key)
            for key in ("DefCPUPerGPU", "DefMemPerGPU")
        )
        if self.default and self.per_cpu and not memory_pair and "memory" in self.resources:
            cpus = min(cpus, max(installed // values.integer(self.default.value), 1))
        for pair, most in ((cpus_pair, cpus), (memory_pair, memory)):
            if pair and most < values.integer(pair.value) < _NO_LIMIT:
                what = f"is above the {most} that a node of {self.name} can give, so no GPU job could run"
                yield pair, what, "Lower it to a GPU's share of its node."


def _is_exclusive(context: Context, partition: Partition) -> bool:
    whole = (
        partition.get("OverSubscribe").upper() == "EXCLUSIVE" or partition.get("Exclusive").upper() == "NODE"
    )
    return whole or "linear" in context.select_type


def _limits(context: Context, partition: Partition) -> Iterator[Finding]:
    name, record = quote(partition.name), partition.record
    limit, default = values.minutes(partition.get("MaxTime", "-1")), partition.get("DefaultTime", "0")
    if values.minutes(default) > limit:
        message = f"DefaultTime={default} is above MaxTime in {name}, so Slurm would drop it."
        yield context.report(IMPOSSIBLE_LIMITS, record, message, "Lower DefaultTime, or raise MaxTime.")
    least = values.integer(partition.get("MinNodes"))
    most = values.integer(partition.get("MaxNodes", "infinite"))
    counted = (
        partition.nodes and context.knows_nodes and not partition.unknown and not context.pair("MaxNodeCount")
    )
    if least > most or (counted and least > len(partition.nodes)):
        message = f"MinNodes={least} is more than {name} has or allows, so no job could run in it."
        yield context.report(IMPOSSIBLE_LIMITS, record, message, "Lower MinNodes.")
    elif limit == 0 or most == 0:
        message = f"A limit of 0 is not the same as none, so no job could run in {name}."
        yield context.report(IMPOSSIBLE_LIMITS, record, message, "Write UNLIMITED for no limit.")
    elif "DefaultTime" in partition.pairs and values.minutes(default) == 0:
        message = f"With DefaultTime=0, Slurm would refuse each job in {name} that gives no time."
        yield context.report(IMPOSSIBLE_LIMITS, record, message, "Write a time, or remove DefaultTime.")


def _access(context: Context, partition: Partition) -> Iterator[Finding]:
    name, pairs = quote(partition.name), partition.pairs
    for_root = pairs["RootOnly"] if values.is_on(partition.get("RootOnly")) else None
    for_root = for_root or (pairs["AllowGroups"] if partition.get("AllowGroups") == "root" else None)
    if for_root and values.is_on(partition.get("DisableRootJobs", context.conf.get("DisableRootJobs"))):
        message = f"{show(for_root)} keeps {name} for root, whose jobs DisableRootJobs refuses."
        yield context.report(PARTITION_UNUSABLE, for_root, message, "Remove one of the two.")
        return
    for key in filter(pairs.__contains__, ("AllowGroups", "AllowAccounts", "AllowQos", "AllocNodes")):
        words = values.items(partition.get(key))
        if not words and key in ("AllowGroups", "AllocNodes"):
            message = f"An empty {key} admits no user to {name}."
            yield context.report(PARTITION_UNUSABLE, pairs[key], message, "Remove the key to allow all.")
        elif key == "AllocNodes" and partition.record.get(key).upper() == "ALL":
            message = f"Slurm would take ALL for the only host from which {name} may be used."
            yield context.report(PARTITION_UNUSABLE, pairs[key], message, "Remove AllocNodes to allow all.")
        elif any(";" in word for word in words) or (len(words) > 1 and "ALL" in words):
            message = f"Slurm would take ALL or a semicolon in {show(pairs[key])} for part of a name."
            yield context.report(PARTITION_UNUSABLE, pairs[key], message, "Write ALL, or names with commas.")
    if values.is_on(partition.get("Default")) and not partition.get("Alternate"):
        closed = pairs["State"] if partition.get("State", "UP").upper() != "UP" else None
        reserved = pairs["ReqResv"] if values.is_on(partition.get("ReqResv")) else None
        if (pair := for_root or reserved or closed) and not context.pair("JobSubmitPlugins"):
            message = f"With {show(pair)}, a user's job that names no partition could not run in {name}."
            yield context.report(PARTITION_UNUSABLE, pair, message, "Open it, or make another the default.")


def _memory_undeclared(context: Context) -> Iterator[Finding]:
    conf = context.conf
    if lines := [line for line in conf.node_lines if "RealMemory" not in line.pairs and context.intact(line)]:
        used = set().union(*{each.get("Nodes"): each.nodes for each in conf.partition_lines}.values())
        for line in (line for line in lines if not used.isdisjoint(line.names)):
            message = "Without RealMemory a node has 1 MiB, so jobs that ask for memory would be refused."
            yield context.report(IMPOSSIBLE_LIMITS, line.record, message, "Add RealMemory, in MiB.")


def _no_default_memory(context: Context, sizes: _Sizes) -> Iterator[Finding]:
    chosen = ("DefMemPerCPU", "DefMemPerNode", "DefMemPerGPU", "MaxMemPerCPU", "MaxMemPerNode")
    if any(map(context.pair, (*chosen, "JobSubmitPlugins", "CliFilterPlugins"))) or not context.trusts(
        *chosen
    ):
        return
    shared = [
        each.name
        for each in filter(context.intact, context.conf.partition_lines)
        if not any(map(each.get, chosen))
        and not _is_exclusive(context, each)
        and "memory" in each.get("SelectTypeParameters", "memory").lower()
        and any(size.cpus > size.threads and size.memory > 1 for size in sizes(each))
    ]
    if shared:
        message = f"In {quote(', '.join(shared))}, a job that asks for no memory would get all of a node's."
        fix = "Set DefMemPerCPU to a CPU's share, so that nodes can run several such jobs."
        yield context.report(NO_DEFAULT_MEMORY, "SelectTypeParameters", message, fix)
