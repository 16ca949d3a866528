"""The lines of gres.conf: each in itself, and beside the others of its node."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from .._config import values
from .._config.document import Record
from .._config.slurm_conf import NodeLine
from .._config.syntax import Pair
from .._findings import Example, Finding, Rule, Severity
from .context import Context
from .gres_nodes import GRES_MISMATCH, SHARED, TWO_GPUS, count, total, undeclared
from .node_names import some
from .secrets import quote, show
from .settings import IGNORED_SETTING

GRES_RECORD_INVALID = Rule(
    "gres-record-invalid",
    "error",
    "A line of gres.conf is wrong in itself, or beside the node's other lines.",
    "slurmd reads gres.conf and exits on such a line. slurmctld reads it only for cloud nodes, so a trial "
    "start seldom shows the fault.",
    Example.within(TWO_GPUS, "/dev/nvidia*", "/dev/nvidia[0-1]"),
    (
        "can't stat gres.conf file",
        "Invalid GRES record for",
        "gres.conf duplicate records for",
        "specification while others do not",
    ),
)

FILE_KEYS = ("File", "Files", "MultipleFiles")
_NO_DEVICE = re.compile(r"[*?{}$;#\xa0]|^[^/]")
_ENVIRONMENTS = ("nvidia_gpu_env", "amd_gpu_env", "intel_gpu_env", "opencl_env")


class Device(NamedTuple):
    """One sound line of gres.conf."""

    record: Record
    name: str
    type: str
    amount: int
    files: list[str]


class Group(NamedTuple):
    """Nodes to which the same lines of gres.conf apply."""

    context: Context
    devices: list[Device]
    names: list[str]

    def warn(self, place: Pair | Record, what: str, fix: str, effect: str = "drain these nodes") -> Finding:
        message = f"{what}, so Slurm would {effect}."
        return self.context.report(GRES_MISMATCH, place, message, fix, host=some(self.names))

    def refuse(self, place: Pair | Record, what: str, fix: str) -> Finding:
        message, host = f"{what}, so slurmd would not start.", some(self.names) if any(self.names) else None
        return self.context.report(GRES_RECORD_INVALID, place, message, fix, host=host)


def device_files(context: Context, record: Record) -> list[str]:
    pair = files_of(record)
    return context.conf.expand(pair) if pair and name_of(record) else []


def files_of(record: Record) -> Pair | None:
    return next(filter(None, map(record.pairs.get, FILE_KEYS)), None)


def name_of(record: Record) -> Pair | None:
    return record.head if record.kind == "Name" else record.pairs.get("Name")


def read_device(context: Context, record: Record) -> Device | None:
    name, files = name_of(record), device_files(context, record)
    implied = 1 if "MultipleFiles" in record.pairs else len(files) or 1
    amount = count(record.get("Count", str(implied)))
    return (
        Device(record, name.value.lower(), record.get("Type").lower(), amount or 0, files) if name else None
    )


def check_record(context: Context, record: Record, types: list[str]) -> Iterator[Finding]:
    refuse = Group(context, [], []).refuse
    pairs, name, files = record.pairs, name_of(record), device_files(context, record)
    if record.kind == "Name" and "AutoDetect" in pairs:
        message = "Slurm would ignore AutoDetect on a line without NodeName."
        yield context.report(IGNORED_SETTING, pairs["AutoDetect"], message, "Give it a line of its own.")
    if not name:
        if "AutoDetect" not in pairs:
            yield context.report(
                IGNORED_SETTING, record, "Slurm would ignore a line without Name.", "Add Name."
            )
        return
    if (
        context.conf.spend(len(types), name)
        and name.value.lower() not in map(str.lower, types)
        and context.trusts("GresTypes")
    ):
        yield undeclared(context, name, name.value, types)
    if empty := next((pairs[key] for key in ("Type", *FILE_KEYS) if not record.get(key, "unset")), None):
        message = f"Slurm would take the empty {empty.key} for that of a device."
        yield context.report(GRES_MISMATCH, empty, message, "Give it a value, or remove the key.")
    elif odd := next((file for file in files if _NO_DEVICE.search(file)), None):
        fix = "Write whole paths, and ranges as in /dev/nvidia[0-3]: Slurm expands no wildcards."
        yield refuse(record, f"`{quote(odd)}` is not the path of a device", fix)
    elif "MultipleFiles" in pairs and ("File" in pairs or "Files" in pairs or len(files) == 1):
        yield refuse(record, "MultipleFiles has one file, or stands beside File", "Use File alone.")
    elif "Count" in pairs:
        amount, implied = count(record.get("Count")), 1 if "MultipleFiles" in pairs else len(files)
        if amount is None:
            yield refuse(pairs["Count"], f"{show(pairs['Count'])} is no count", "Write as in 4 or 10G.")
        elif files and amount != implied and name.value not in SHARED:
            yield refuse(pairs["Count"], f"Count differs from the {implied} in File", "Remove Count.")
    flags = record.get("Flags").lower()
    if "no_gpu_env" in flags and any(flag in flags for flag in _ENVIRONMENTS):
        yield refuse(record, "Flags has no_gpu_env beside another env flag", "Keep one of them.")
    links = pairs.get("Link") or pairs.get("Links")
    if links and not (
        re.fullmatch(r"(-1|[0-9]{1,3})(,(-1|[0-9]{1,3}))*", links.value) and links.value.count("-") == 1
    ):
        message = f"Slurm would ignore {show(links)}."
        yield context.report(
            IGNORED_SETTING, links, message, "List a number for each device, -1 for this one."
        )


def check_together(group: Group, line: NodeLine | None) -> Iterator[Finding]:
    context = group.context
    first: dict[str, Device] = {}
    seen: set[tuple[str, str]] = set()
    for device in group.devices:
        record, name = device.record, quote(device.name)
        other = first.setdefault(device.name, device)
        if bool(other.files) != bool(device.files) or bool(other.type) != bool(device.type):
            key = "Type" if bool(other.type) != bool(device.type) else "File"
            yield group.refuse(record, f"Only some lines for {name} have {key}", "Give it on all.")
        elif other is not device and not device.files and not device.type:
            yield group.refuse(record, f"{name} has several lines without File or Type", "Join them.")
        elif device.name == "gpu" and _flags_differ(context, record, other.record):
            yield group.refuse(record, f"The lines for {name} differ in Flags", "Use the same on all.")
        elif has_cores(record) != has_cores(other.record):
            what = f"Only some lines for {name} have Cores"
            yield group.warn(record, what, "Give it on all, or on none.", "log an error and bind unevenly")
        # MIG instances share their card's file, so Slurm compares no file of MultipleFiles with another.
        own = [] if "MultipleFiles" in record.pairs else device.files
        files = {(device.name, file) for file in own}
        if len(files) < len(own) or not seen.isdisjoint(files):
            # slurmd drops the lines beyond the node's Gres before it compares files.
            wanted = total(line, "gpu") if line else 0
            if device.name == "gpu" and not 0 < wanted <= sum(each[0] == "gpu" for each in seen):
                yield group.refuse(record, "A GPU's file is given twice", "Give each file once.")
            elif device.name not in SHARED:
                what = f"A device file is given twice for {name}"
                yield group.warn(record, what, "Give each file once.", "give one device to two jobs")
        seen |= files
        if cores := record.pairs.get("Cores") or record.pairs.get("CPUs"):
            yield from _check_cores(group, record, cores, line if line and context.intact(line) else None)


def _check_cores(group: Group, record: Record, pair: Pair, line: NodeLine | None) -> Iterator[Finding]:
    context, layout = group.context, line.layout if line else None
    cores = values.number_set(pair.value, layout.cores if layout else 65536)
    severity: Severity = "warning"
    if cores is None:
        effect = "slurmd would not bind to them"
        numbers = map(int, re.findall("[0-9]{1,9}", pair.value))
        if line and layout and line.cloud and any(number >= layout.cpus for number in numbers):
            severity, effect = "error", "slurmctld would not start"
        message = f"{show(pair)} is no list of the node's cores, so {effect}."
        fix = f"List cores{f' from 0 to {layout.cores - 1}' if layout else ''}, not threads."
    elif layout and context.release >= (24, 11) and _splits_a_socket(cores, layout.cores_per_socket):
        message = f"{show(pair)} is part of a socket, which Slurm {context.release} would not accept."
        fix = "List whole sockets, or set SlurmdParameters=l3cache_as_socket or numa_node_as_socket."
    else:
        return
    yield context.report(GRES_RECORD_INVALID, record, message, fix, severity=severity, host=some(group.names))


def _splits_a_socket(cores: set[int], per_socket: int) -> bool:
    return len(cores) != len({core // per_socket for core in cores}) * per_socket


def has_cores(record: Record) -> bool:
    return "Cores" in record.pairs or "CPUs" in record.pairs


def _flags_differ(context: Context, record: Record, first: Record) -> bool:
    # Flags that name no environment inherit it, except in 24.11, where they turn it off.
    if not _environment(record):
        return context.release == (24, 11) and "Flags" in record.pairs and "Flags" not in first.pairs
    return _environment(record) != _environment(first)


def _environment(record: Record) -> list[str]:
    flags = record.get("Flags").lower()
    return [flag for flag in (*_ENVIRONMENTS, "no_gpu_env") if flag in flags]
