"""Generic resources: gres.conf against the nodes' Gres."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from .._config import values
from .._config.document import Document, Record
from .._config.layout import LAYOUT_KEYS
from .._config.slurm_conf import NodeLine
from .._findings import Finding
from .context import Context
from .gres_nodes import (
    GRES_UNDECLARED,
    RESTRICTED,
    SHARED,
    STEPS,
    Reported,
    check_node_gres,
    entries,
    restricts,
    total,
)
from .gres_records import (
    FILE_KEYS,
    GRES_RECORD_INVALID,
    Device,
    Group,
    check_record,
    check_together,
    device_files,
    has_cores,
    name_of,
    read_device,
)
from .node_names import foreign_nodes, some
from .secrets import quote, show
from .settings import IGNORED_SETTING
from .vocabulary import LAX_LISTS, current

_NODE_KEYS = (*LAYOUT_KEYS, "Gres", "GresConf", "State", RESTRICTED)


def check_gres(context: Context) -> Iterator[Finding]:
    reported = Reported(set(), set())
    yield from check_node_gres(context, reported)
    if document := context.document("gres.conf"):
        yield from _check_file(context, document, values.items(context.conf.get("GresTypes")), *reported)


def _check_file(
    context: Context, document: Document, types: list[str], faulty: set[str], said: set[str]
) -> Iterator[Finding]:
    """`faulty` holds the values of Gres, and `said` the messages, that have been reported already."""
    conf = context.conf
    if document.records:
        conf.spend(-2 * STEPS * len(document.records), document.records[0].head)  # Long files may take long.
    everywhere: list[Record] = []
    by_node: dict[str, list[Record]] = {}
    devices: dict[int, Device] = {}
    complete = not document.problems and not document.unread() and set(document.settings) <= {"AutoDetect"}
    for record in document.records:
        if record.kind == "Name":
            everywhere.append(record)
        else:
            names = [*dict.fromkeys(conf.expand(record.head))]  # A line counts once where ranges overlap.
            for name in names:
                by_node.setdefault(name, []).append(record)
            yield from foreign_nodes(context, record.head, names)
            closed = context.knows_nodes and conf.nodes and not context.pair("MaxNodeCount")
            if names and closed and conf.nodes.keys().isdisjoint(names):
                continue  # No slurmd looks into this line.
        listed = device_files(context, record) or not name_of(record) or not any(map(record.get, FILE_KEYS))
        found = list(check_record(context, record, types)) if context.intact(record) and listed else None
        for finding in found or ():
            if finding.rule != GRES_UNDECLARED.name or finding.message not in said:
                yield finding
            said.add(finding.message)
        complete = complete and found == []
        usable = found is not None and all(each.rule == IGNORED_SETTING.name for each in found)
        if usable and (device := read_device(context, record)):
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
        compared = len(records) + (line.get("Gres").count(",") if line else 0)
        if records and not conf.spend(
            STEPS * compared + sum(len(each.files) for each in mine), records[0].head
        ):
            return
        group = Group(context, mine, names)
        found = list(check_together(group, line))
        yield from found
        detects = next(
            (each.get("AutoDetect") for each in own if each.get("AutoDetect")), document.get("AutoDetect")
        )
        if line and any(tool in detects.lower() for tool in tools):
            yield from _check_detection(context, document, line, names)
        elif line and complete and not found and context.intact(line) and line.get("Gres") not in faulty:
            for check in () if "GresConf" in line.pairs else (_check_counts, _check_spelling, _check_shares):
                yield from check(group, line)
            if restricts(context, line) and not any(has_cores(each.record) for each in mine):
                fix = "Give each GPU its Cores in gres.conf, or use AutoDetect."
                yield group.warn(line.record, "RestrictedCoresPerGPU needs the GPUs' Cores", fix)


def _check_detection(
    context: Context, document: Document, line: NodeLine, names: list[str]
) -> Iterator[Finding]:
    if line.cloud and context.pair("GresTypes"):
        later = "slurmctld would log an error, and not know their devices until they are up"
        place, what = document.pair("AutoDetect") or line.record, "AutoDetect applies to these cloud nodes"
        fix = "Give them a line with NodeName, AutoDetect=off and their devices."
        effect = None if context.release < (23, 11) else later
        yield context.fault(GRES_RECORD_INVALID, place, what, fix, effect, "slurmctld", some(names))


def _check_counts(group: Group, line: NodeLine) -> Iterator[Finding]:
    declared: Counter[tuple[str, str]] = Counter()
    for name, kinds, amount in entries(line.get("Gres")):
        declared[name.lower(), "".join(kinds).lower()] += amount or 0
    described: Counter[tuple[str, str]] = Counter()
    for device in group.devices:
        # A node's Gres without a type stands for devices of any type.
        kind = "" if (device.name, "") in declared else device.type
        if device.type and not kind:
            what = f"slurm.conf gives {quote(device.name)} without a type"
            fix = f"Write Gres={quote(device.name)}:{quote(device.type)}:COUNT, so that jobs can ask for it."
            yield group.warn(device.record.pairs["Type"], what, fix, "drop this Type")
        if device.files or device.name != "gpu":
            described[device.name, kind] += device.amount
    known = {device.name for device in group.devices} | {"gpu"}
    differences = [
        f"{described[key]} {quote(':'.join(filter(None, key)))} where slurm.conf has {declared[key]}"
        for key in sorted({*declared, *described})
        if key[0] in known and key[0] not in SHARED and declared[key] != described[key]
    ]
    # Lines without NodeName are commonly left to apply to nodes that have no such resource.
    expected = declared or any(device.record.kind == "NodeName" for device in group.devices)
    if differences and expected:
        short = any(declared[key] > described[key] for key in declared if key[0] in known)
        effect = "drain these nodes" if short else "ignore the surplus"
        if short and not any(key[0] == "gpu" and declared[key] > described[key] for key in declared):
            effect = "offer jobs what gres.conf does not describe"
        fix = "Make the node's Gres and the File lists agree, in type and number."
        yield group.warn(line.record, f"gres.conf has {', and '.join(differences)}", fix, effect)


def _check_spelling(group: Group, line: NodeLine) -> Iterator[Finding]:
    spelt = {(name, kind) for name, kinds, _ in entries(line.get("Gres")) for kind in kinds}
    lowered = {(name.lower(), kind.lower()): kind for name, kind in spelt}
    for device in group.devices:
        given, other = device.record.get("Type"), lowered.get((device.name, device.type))
        if device.name == "gpu" and (name := name_of(device.record)) and name.value != "gpu":
            yield group.warn(
                name, f"slurmd would not count {show(name)} as a GPU", "Write gpu in lower case."
            )
        elif other and (device.name, given) not in spelt and group.context.release >= (23, 11):
            what = f"Type={quote(given)} is {quote(other)} in slurm.conf"
            yield group.warn(device.record.pairs["Type"], what, "Write both in the same letter case.")


def _check_shares(group: Group, line: NodeLine) -> Iterator[Finding]:
    types = {"".join(kinds).lower() for name, kinds, _ in entries(line.get("Gres")) if name == "gpu"}
    used = (each for each in group.devices if each.name == "gpu" and types & {"", each.type})
    gpus = {file for device in used for file in device.files}
    for name in SHARED:
        declared = total(line, name)
        own = [device for device in group.devices if device.name == name]
        described = sum(each.amount for each in own)
        if declared and group.devices and (not gpus or 0 < described < declared):
            what = f"gres.conf has {described} {name} where slurm.conf has {declared}"
            what = what if gpus else f"gres.conf has no File of these GPUs for {name} to share"
            fix = f"List the GPUs' files, and as many {name} as the node's Gres has."
            yield group.refuse(own[0].record if own else line.record, what, fix)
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
            fix = "Name the GPUs' own files, with counts that divide by them and add up to the node's Gres."
            yield group.warn((stray or own[0]).record, f"{cause} {name} where slurm.conf has {declared}", fix)
