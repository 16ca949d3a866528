"""Generic resources: GresTypes, each node's Gres, and gres.conf against both."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from .._config import values
from .._config.document import Document, Record
from .._config.slurm_conf import NodeLine
from .._config.syntax import Pair
from .._findings import Example, Finding, Rule, Severity
from .context import Context
from .nodes import LAYOUT_KEYS, number_set, some, unknown_nodes
from .plugin_files import FILE_MISSING
from .secrets import quote, show
from .settings import IGNORED_SETTING, conflict
from .vocabulary import LAX_LISTS, current

GRES_UNDECLARED = Rule(
    "gres-undeclared",
    "warning",
    "A generic resource is not listed in GresTypes.",
    "Slurm drops it, so the node has none of it. Letter case counts.",
    Example("NodeName=n[1-4] Gres=scratch:100", "GresTypes=scratch\nNodeName=n[1-4] Gres=scratch:100"),
    ("Ignoring gres.conf record, invalid name",),
)
GRES_MALFORMED = Rule(
    "gres-malformed",
    "warning",
    "A node's Gres is not name[:type][:no_consume]:count.",
    "Slurm reads what it can, and ends up with other types or counts. A resource that is given both with and "
    "without a type makes slurmd exit.",
    Example(
        "GresTypes=scratch\nNodeName=n[1-4] Gres=scratch:100x",
        "GresTypes=scratch\nNodeName=n[1-4] Gres=scratch:100",
    ),
    ("SHARED specified without any SHARING found",),
)
GRES_RECORD_INVALID = Rule(
    "gres-record-invalid",
    "error",
    "A line of gres.conf is wrong in itself, or beside the node's other lines.",
    "slurmd reads gres.conf and exits on such a line. slurmctld reads it only for cloud nodes, so a trial "
    "start seldom shows the fault.",
    Example(
        "GresTypes=gpu\nNodeName=n[1-4] Gres=gpu:2\n# gres.conf\nName=gpu File=/dev/nvidia*",
        "GresTypes=gpu\nNodeName=n[1-4] Gres=gpu:2\n# gres.conf\nName=gpu File=/dev/nvidia[0-1]",
    ),
    (
        "can't stat gres.conf file",
        "Invalid GRES record for",
        "gres.conf duplicate records for",
        "specification while others do not",
    ),
)
GRES_MISMATCH = Rule(
    "gres-mismatch",
    "warning",
    "gres.conf and a node's Gres disagree.",
    "Slurm ignores devices beyond the node's Gres, and drains a node that has fewer. A GPU counts only "
    "with a File, unless AutoDetect finds it.",
    Example(
        "GresTypes=gpu\nNodeName=n[1-4] Gres=gpu:2\n# gres.conf\nName=gpu File=/dev/nvidia0",
        "GresTypes=gpu\nNodeName=n[1-4] Gres=gpu:2\n# gres.conf\nName=gpu File=/dev/nvidia[0-1]",
    ),
    ("count reported lower than configured", "reported but not configured"),
)

_SHARED = ("mps", "shard")
_RESTRICTED = "RestrictedCoresPerGPU"
_NODE_KEYS = (*LAYOUT_KEYS, "Gres", "GresConf", "State", _RESTRICTED)
_COUNT = re.compile(r"([0-9]{1,18})(?:([kmgtp])(i?b)?)?", re.IGNORECASE)
_NO_DEVICE = re.compile(r"[*?{}$;#]|^[^/]")
_STEPS = 30
"""Comparing a line with a node takes about as long as looking at this many names."""
_ENVIRONMENTS = ("nvidia_gpu_env", "amd_gpu_env", "intel_gpu_env", "opencl_env")


class _Device(NamedTuple):
    """One sound line of gres.conf."""

    record: Record
    name: str
    type: str
    amount: int
    files: list[str]


def count(text: str) -> int | None:
    match = _COUNT.fullmatch(text)
    if not match:
        return None
    base = 1000 if (match[3] or "").lower() == "b" else 1024
    return int(int(match[1]) * base ** " kmgtp".index((match[2] or " ").lower()))


def check_gres(context: Context) -> Iterator[Finding]:
    types = values.items(context.conf.get("GresTypes"))
    if context.trusts("GresTypes"):
        shared = [name for name in types if name in _SHARED]
        if shared and "gpu" not in types:
            yield conflict(
                context, "GresTypes", f"{shared[0]} shares GPUs, but gpu is not listed", "Add gpu."
            )
        elif shared and context.trusts("SelectType") and "cons_tres" not in context.select_type:
            yield conflict(
                context, "GresTypes", f"{shared[0]} lacks cons_tres", "Set SelectType=select/cons_tres."
            )
        for name in (name for name, times in Counter(types).items() if times > 1):
            message = f"GresTypes lists {quote(name)} twice, and Slurm would log an error."
            yield context.report(IGNORED_SETTING, context.pair("GresTypes"), message, "Remove one.")
    sound: set[str] = set()
    faulty: set[str] = set()
    said: set[str] = set()
    for line in context.conf.node_lines:
        pair = line.pairs.get("Gres")
        if _restricts(context, line) and "gpu" not in line.get("Gres") and context.trusts("GresTypes"):
            effect = "Slurm would drain them" if "gpu" in types else "slurmctld would crash as they register"
            message = f"These nodes have RestrictedCoresPerGPU and no GPU, so {effect}."
            severity: Severity = "warning" if "gpu" in types else "error"
            yield context.report(
                GRES_MISMATCH, line.pairs[_RESTRICTED], message, "Remove it.", severity=severity
            )
        if pair and pair.value not in sound and context.accepted(pair):
            if not context.conf.spend(_STEPS * pair.value.count(",") + len(types), pair):
                return
            found = list(_check_node_gres(context, pair, types, "slurmctld" if line.cloud else "slurmd"))
            (faulty if found else sound).add(pair.value)
            said.update(finding.message for finding in found)
            yield from found
    if document := context.document("gres.conf"):
        yield from _check_file(context, document, types, faulty, said)
    elif "gpu" in types and context.absent("gres.conf"):
        with_gpus = {text for text in sound if any(each[0] == "gpu" and each[2] for each in _entries(text))}
        lines = [each for each in context.conf.node_lines if each.get("Gres") in with_gpus]
        if lines := [each for each in lines if "GresConf" not in each.pairs]:
            message = "These nodes have GPUs and there is no gres.conf, so Slurm would drain them."
            fix = "Give the GPUs' files or AutoDetect in gres.conf, or in an inventory in slurm_gres_conf."
            host = some(name for line in lines for name in line.names)
            yield context.report(FILE_MISSING, lines[0].pairs["Gres"], message, fix, host=host)


def _restricts(context: Context, line: NodeLine) -> bool:
    return _RESTRICTED in line.pairs and context.intact(line) and values.integer(line.get(_RESTRICTED)) > 0


def _undeclared(context: Context, pair: Pair, name: str, types: list[str]) -> Finding:
    guess = context.closest(name, types, "GresTypes")
    fix = f"Did you mean {quote(guess)}?" if guess else f"Add {quote(name)} to GresTypes."
    return context.report(
        GRES_UNDECLARED, pair, f"{quote(name)} is not in GresTypes, so Slurm would drop it.", fix
    )


def _entries(text: str) -> Iterator[tuple[str, list[str], int | None]]:
    """Each entry's name, types and count. The count is None if it can't be read."""
    for item in values.items(re.sub(r"\(S:[0-9,-]*\)", "", text)):
        name, *fields = item.split(":")
        amount = count(fields.pop()) if fields and fields[-1][:1].isdigit() else 1
        yield name, [field for field in fields if field != "no_consume"], amount


def _check_node_gres(context: Context, pair: Pair, types: list[str], reader: str) -> Iterator[Finding]:
    known = set(types)
    typed: set[str] = set()
    untyped: set[str] = set()
    for name, kinds, amount in _entries(pair.value):
        if name not in known:
            if context.trusts("GresTypes"):
                yield _undeclared(context, pair, name, types)
        elif amount is None or len(kinds) > 1 or any(not re.match(r"\w", kind) for kind in kinds):
            message = f"Slurm would read {show(pair)} with other types or counts than it means."
            yield context.report(GRES_MALFORMED, pair, message, "Write name:type:count, as in gpu:a100:4.")
        elif amount:
            (typed if kinds else untyped).add(name)
    shared = sorted((typed | untyped).intersection(_SHARED))
    if shared and "gpu" in types and "gpu" not in typed | untyped and "gpu" not in pair.value.lower():
        message = f"{show(pair)} has {shared[0]} but no GPU to share, so slurmd would not start."
        yield context.report(GRES_MALFORMED, pair, message, "Add the GPUs.", severity="error")
    for name in sorted(typed & untyped):
        message = f"{show(pair)} has {quote(name)} with and without a type, so {reader} would not start."
        yield context.report(GRES_MALFORMED, pair, message, "Give each entry a type.", severity="error")


def _check_file(
    context: Context, document: Document, types: list[str], faulty: set[str], said: set[str]
) -> Iterator[Finding]:
    """`faulty` holds the values of Gres, and `said` the messages, that have been reported already."""
    conf = context.conf
    if document.records:
        conf.spend(-2 * _STEPS * len(document.records), document.records[0].head)  # Long files may take long.
    everywhere: list[Record] = []
    by_node: dict[str, list[Record]] = {}
    devices: dict[int, _Device] = {}
    complete = not document.problems and not document.unread() and set(document.settings) <= {"AutoDetect"}
    for record in document.records:
        unread = False
        if record.kind == "Name":
            everywhere.append(record)
        else:
            names = [*dict.fromkeys(conf.expand(record.head))]  # A line counts once where ranges overlap.
            for name in names:
                by_node.setdefault(name, []).append(record)
            if not context.pair("MaxNodeCount"):
                unread = context.knows_nodes and bool(conf.nodes) and conf.nodes.keys().isdisjoint(names)
                yield from unknown_nodes(
                    context, record.head, [n for n in names if n not in conf.nodes], "warning"
                )
        listed = _files(context, record) or not any(map(record.get, ("File", "Files", "MultipleFiles")))
        found = list(_check_record(context, record, types)) if context.intact(record) and listed else None
        for finding in () if unread else found or ():
            if finding.rule != GRES_UNDECLARED.name or finding.message not in said:
                yield finding
            said.add(finding.message)
        complete = complete and found == []
        usable = found is not None and all(each.rule == IGNORED_SETTING.name for each in found)
        if usable and (device := _device(context, record)):
            devices[id(record)] = device

    # Nodes with the same lines, Gres and layout get the same verdict.
    groups: dict[tuple[int, ...], tuple[NodeLine | None, list[Record], list[str]]] = {}
    alike: dict[object, int] = {}
    kinds = {
        id(line): alike.setdefault((context.intact(line), *map(line.get, _NODE_KEYS)), id(line))
        for line in conf.node_lines
    }
    for node in conf.nodes.values():
        own = by_node.get(node.name, [])
        if own or everywhere or "Gres" in node.line.pairs:
            groups.setdefault((kinds[id(node.line)], *map(id, own)), (node.line, own, []))[2].append(
                node.name
            )
    if not conf.nodes:
        groups = {tuple(map(id, own)): (None, own, [name]) for name, own in (by_node or {"": []}).items()}
    tools = set(current(LAX_LISTS["AutoDetect"], context.release)) - {"off"}
    for line, own, names in groups.values():
        records = everywhere + own
        mine = [devices[id(record)] for record in records if id(record) in devices]
        entries = len(records) + (line.get("Gres").count(",") if line else 0)
        if records and not conf.spend(
            _STEPS * entries + sum(len(each.files) for each in mine), records[0].head
        ):
            return
        found = list(_check_together(context, mine, line, names))
        yield from found
        detects = next(
            (each.get("AutoDetect") for each in own if each.get("AutoDetect")), document.get("AutoDetect")
        )
        if line and any(tool in detects.lower() for tool in tools):
            yield from _check_detection(context, document, line, names)
        elif line and complete and not found and context.intact(line) and line.get("Gres") not in faulty:
            for check in () if "GresConf" in line.pairs else (_check_counts, _check_spelling, _check_shares):
                yield from check(context, mine, line, names)
            if _restricts(context, line) and not any(_has_cores(each.record) for each in mine):
                message = "RestrictedCoresPerGPU needs the GPUs' Cores, so Slurm would drain these nodes."
                fix = "Give each GPU its Cores in gres.conf, or use AutoDetect."
                yield context.report(GRES_MISMATCH, line.record, message, fix, host=some(names))


def _invalid(
    context: Context, place: Pair | Record, what: str, fix: str, names: list[str] | None = None
) -> Finding:
    host = some(names) if names and names[0] else None
    return context.report(GRES_RECORD_INVALID, place, f"{what}, so slurmd would not start.", fix, host=host)


def _files(context: Context, record: Record) -> list[str]:
    pair = record.pairs.get("File") or record.pairs.get("Files") or record.pairs.get("MultipleFiles")
    return context.conf.expand(pair) if pair else []


def _name(record: Record) -> Pair | None:
    return record.head if record.kind == "Name" else record.pairs.get("Name")


def _device(context: Context, record: Record) -> _Device | None:
    name, files = _name(record), _files(context, record)
    implied = 1 if "MultipleFiles" in record.pairs else len(files) or 1
    amount = count(record.get("Count", str(implied)))
    return (
        _Device(record, name.value.lower(), record.get("Type").lower(), amount or 0, files) if name else None
    )


def _check_record(context: Context, record: Record, types: list[str]) -> Iterator[Finding]:
    pairs, name, files = record.pairs, _name(record), _files(context, record)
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
        yield _undeclared(context, name, name.value, types)
    if odd := next((file for file in files if _NO_DEVICE.search(file)), None):
        fix = "Write whole paths, and ranges as in /dev/nvidia[0-3]: Slurm expands no wildcards."
        yield _invalid(context, record, f"`{quote(odd)}` is not the path of a device", fix)
    elif "MultipleFiles" in pairs and ("File" in pairs or "Files" in pairs or len(files) == 1):
        yield _invalid(
            context, record, "MultipleFiles has one file, or stands beside File", "Use File alone."
        )
    elif "Count" in pairs:
        amount, implied = count(record.get("Count")), 1 if "MultipleFiles" in pairs else len(files)
        if amount is None:
            yield _invalid(
                context, pairs["Count"], f"{show(pairs['Count'])} is no count", "Write as in 4 or 10G."
            )
        elif files and amount != implied and name.value not in _SHARED:
            yield _invalid(
                context, pairs["Count"], f"Count differs from the {implied} in File", "Remove Count."
            )
    flags = record.get("Flags").lower()
    if "no_gpu_env" in flags and any(flag in flags for flag in _ENVIRONMENTS):
        yield _invalid(context, record, "Flags has no_gpu_env beside another env flag", "Keep one of them.")
    links = pairs.get("Link") or pairs.get("Links")
    if links and not (
        re.fullmatch(r"(-1|[0-9]{1,3})(,(-1|[0-9]{1,3}))*", links.value) and links.value.count("-") == 1
    ):
        message = f"Slurm would ignore {show(links)}."
        yield context.report(
            IGNORED_SETTING, links, message, "List a number for each device, -1 for this one."
        )


def _check_together(
    context: Context, devices: list[_Device], line: NodeLine | None, names: list[str]
) -> Iterator[Finding]:
    first: dict[str, _Device] = {}
    seen: set[tuple[str, str]] = set()
    for device in devices:
        record, name = device.record, quote(device.name)
        other = first.setdefault(device.name, device)
        if bool(other.files) != bool(device.files) or bool(other.type) != bool(device.type):
            key = "Type" if bool(other.type) != bool(device.type) else "File"
            yield _invalid(
                context, record, f"Only some lines for {name} have {key}", "Give it on all.", names
            )
        elif other is not device and not device.files and not device.type:
            yield _invalid(
                context, record, f"{name} has several lines without File or Type", "Join them.", names
            )
        elif device.name == "gpu" and _flags_differ(context, record, other.record):
            yield _invalid(
                context, record, f"The lines for {name} differ in Flags", "Use the same on all.", names
            )
        elif _has_cores(record) != _has_cores(other.record):
            message = f"Only some lines for {name} have Cores, so Slurm would log an error and bind unevenly."
            yield context.report(
                GRES_MISMATCH, record, message, "Give it on all, or on none.", host=some(names)
            )
        # MIG instances share their card's file, so Slurm compares no file of MultipleFiles with another.
        own = [] if "MultipleFiles" in record.pairs else device.files
        files = {(device.name, file) for file in own}
        if len(files) < len(own) or not seen.isdisjoint(files):
            # slurmd drops the lines beyond the node's Gres before it compares files.
            wanted = (
                sum(each[2] or 0 for each in _entries(line.get("Gres")) if each[0] == "gpu") if line else 0
            )
            if device.name == "gpu" and not 0 < wanted <= sum(each[0] == "gpu" for each in seen):
                yield _invalid(context, record, "A GPU's file is given twice", "Give each file once.", names)
            elif device.name not in _SHARED:
                message = f"A device file is given twice for {name}, so two jobs could get one device."
                yield context.report(GRES_MISMATCH, record, message, "Give each file once.", host=some(names))
        seen |= files
        if cores := record.pairs.get("Cores") or record.pairs.get("CPUs"):
            yield from _check_cores(
                context, record, cores, line if line and context.intact(line) else None, names
            )


def _check_cores(
    context: Context, record: Record, pair: Pair, line: NodeLine | None, names: list[str]
) -> Iterator[Finding]:
    layout = line.layout if line else None
    cores = number_set(pair.value, layout.cores if layout else 65536)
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
    yield context.report(GRES_RECORD_INVALID, record, message, fix, severity=severity, host=some(names))


def _splits_a_socket(cores: set[int], per_socket: int) -> bool:
    return len(cores) != len({core // per_socket for core in cores}) * per_socket


def _has_cores(record: Record) -> bool:
    return "Cores" in record.pairs or "CPUs" in record.pairs


def _flags_differ(context: Context, record: Record, first: Record) -> bool:
    # Flags that name no environment inherit it, except in 24.11, where they turn it off.
    if not _environment(record):
        return context.release == (24, 11) and "Flags" in record.pairs and "Flags" not in first.pairs
    return _environment(record) != _environment(first)


def _environment(record: Record) -> list[str]:
    flags = record.get("Flags").lower()
    return [flag for flag in (*_ENVIRONMENTS, "no_gpu_env") if flag in flags]


def _check_detection(
    context: Context, document: Document, line: NodeLine, names: list[str]
) -> Iterator[Finding]:
    if line.cloud and context.pair("GresTypes"):
        fatal = context.release < (23, 11)
        effect = (
            "would not start" if fatal else "would log an error, and not know their devices until they are up"
        )
        message = f"AutoDetect applies to these cloud nodes, so slurmctld {effect}."
        yield context.report(
            GRES_RECORD_INVALID,
            document.pair("AutoDetect") or line.record,
            message,
            "Give them a line with NodeName, AutoDetect=off and their devices.",
            severity="error" if fatal else "warning",
            host=some(names),
        )


def _check_counts(
    context: Context, devices: list[_Device], line: NodeLine, names: list[str]
) -> Iterator[Finding]:
    declared: Counter[tuple[str, str]] = Counter()
    for name, kinds, amount in _entries(line.get("Gres")):
        declared[name.lower(), "".join(kinds).lower()] += amount or 0
    described: Counter[tuple[str, str]] = Counter()
    for device in devices:
        # A node's Gres without a type stands for devices of any type.
        kind = "" if (device.name, "") in declared else device.type
        if device.type and not kind:
            message = f"Slurm would drop this Type, since slurm.conf gives {quote(device.name)} without one."
            fix = f"Write Gres={quote(device.name)}:{quote(device.type)}:COUNT, so that jobs can ask for it."
            yield context.report(GRES_MISMATCH, device.record.pairs["Type"], message, fix, host=some(names))
        if device.files or device.name != "gpu":
            described[device.name, kind] += device.amount
    known = {device.name for device in devices} | {"gpu"}
    differences = [
        f"{described[key]} {quote(':'.join(filter(None, key)))} where slurm.conf has {declared[key]}"
        for key in sorted({*declared, *described})
        if key[0] in known and key[0] not in _SHARED and declared[key] != described[key]
    ]
    # Lines without NodeName are commonly left to apply to nodes that have no such resource.
    expected = declared or any(device.record.kind == "NodeName" for device in devices)
    if differences and expected:
        short = any(declared[key] > described[key] for key in declared if key[0] in known)
        effect = "drain these nodes" if short else "ignore the surplus"
        if short and not any(key[0] == "gpu" and declared[key] > described[key] for key in declared):
            effect = "offer jobs what gres.conf does not describe"
        message = f"gres.conf has {', and '.join(differences)}, so Slurm would {effect}."
        fix = "Make the node's Gres and the File lists agree, in type and number."
        yield context.report(GRES_MISMATCH, line.record, message, fix, host=some(names))


def _check_spelling(
    context: Context, devices: list[_Device], line: NodeLine, names: list[str]
) -> Iterator[Finding]:
    spelt = {(name, kind) for name, kinds, _ in _entries(line.get("Gres")) for kind in kinds}
    lowered = {(name.lower(), kind.lower()): kind for name, kind in spelt}
    for device in devices:
        given, other = device.record.get("Type"), lowered.get((device.name, device.type))
        if device.name == "gpu" and (name := _name(device.record)) and name.value != "gpu":
            message = f"slurmd would not count {show(name)} as a GPU, so Slurm would drain these nodes."
            yield context.report(GRES_MISMATCH, name, message, "Write gpu in lower case.", host=some(names))
        elif other and (device.name, given) not in spelt and context.release >= (23, 11):
            message = (
                f"Type={quote(given)} is {quote(other)} in slurm.conf, so Slurm would drain these nodes."
            )
            fix = "Write both in the same letter case."
            yield context.report(GRES_MISMATCH, device.record.pairs["Type"], message, fix, host=some(names))


def _check_shares(
    context: Context, devices: list[_Device], line: NodeLine, names: list[str]
) -> Iterator[Finding]:
    types = {"".join(kinds).lower() for name, kinds, _ in _entries(line.get("Gres")) if name == "gpu"}
    used = (each for each in devices if each.name == "gpu" and types & {"", each.type})
    gpus = {file for device in used for file in device.files}
    for name in _SHARED:
        declared = sum(amount or 0 for each, _, amount in _entries(line.get("Gres")) if each == name)
        own = [device for device in devices if device.name == name]
        described = sum(each.amount for each in own)
        if declared and devices and (not gpus or 0 < described < declared):
            what = f"gres.conf has {described} {name} where slurm.conf has {declared}"
            what = what if gpus else f"gres.conf has no File of these GPUs for {name} to share"
            fix = f"List the GPUs' files, and as many {name} as the node's Gres has."
            yield _invalid(context, own[0].record if own else line.record, what, fix, names)
        if not own or not gpus or described < declared:
            continue
        # slurmd divides a line's count among its files, rounding down, and drops each file that is no GPU's.
        found = sum(
            each.amount // len(each.files) * len(gpus.intersection(each.files)) if each.files else each.amount
            for each in own
        )
        stray = next((each for each in own if not gpus.issuperset(each.files)), None)
        if found < declared:
            cause = f"This File is no GPU's, which leaves {found}" if stray else f"gres.conf has {found}"
            message = f"{cause} {name} where slurm.conf has {declared}, so Slurm would drain these nodes."
            fix = "Name the GPUs' own files, with counts that divide by them and add up to the node's Gres."
            yield context.report(GRES_MISMATCH, (stray or own[0]).record, message, fix, host=some(names))
