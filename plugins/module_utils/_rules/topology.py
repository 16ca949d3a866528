"""Which topology file Slurm reads, and what holds for switches, blocks and rings alike."""

from __future__ import annotations

from collections.abc import Iterator

from .._config.document import Document
from .._config.hostlist import HostlistError, expand
from .._findings import Example, Finding, Rule, errors
from .._topology.model import (
    BLOCK,
    CONF_FILE,
    CONF_FORMS,
    DEFAULT_NAME,
    FLAT,
    RING,
    TORUS,
    TREE,
    YAML_FILE,
    YAML_SINCE,
    Topology,
    Unit,
    default_of,
)
from .._topology.reading import Reading, plugin_form, read
from .._topology.report import at, listed, partitions_using
from .context import Context
from .document import check_document, report_problem
from .topology_blocks import check_blocks, check_rings
from .topology_tree import LEAVES, TREE_FILE, check_tree

_LEAF = "# topology.conf\nSwitchName=leaf Nodes=n[1-4]"
_PLAIN = "# topology.yaml\n- topology: plain\n  flat: true"
_DEFAULT = "\n  cluster_default: true"
_TORUS = "# topology.yaml\n- topology: t\n  torus3d:\n    toruses:\n    - name: a\n      nodes: n[1-4]"
FILE_MISSING = Rule(
    "topology-file-missing",
    "error",
    "TopologyPlugin needs a topology.conf that does not exist.",
    "With the tree, block or ring plugin, Slurm waits a minute for topology.conf and then exits.",
    Example("TopologyPlugin=topology/tree", f"TopologyPlugin=topology/tree\n{_LEAF}"),
)
FILE_IGNORED = Rule(
    "topology-file-ignored",
    "warning",
    "Slurm does not use a topology that has been written down.",
    "topology.conf counts only with a TopologyPlugin that reads it. topology.yaml counts from 25.05, and "
    "then overrides both TopologyPlugin and topology.conf just by existing.",
    Example(_LEAF, f"TopologyPlugin=topology/tree\n{_LEAF}"),
)
WRONG_FORM = Rule(
    "topology-plugin-mismatch",
    "error",
    "A line of topology.conf is for another plugin.",
    "Each plugin knows only its own keys and exits on any other, so switches, blocks and rings cannot share "
    "topology.conf. From 25.05, topology.yaml holds several topologies.",
    Example.within(f"{TREE_FILE}\nSwitchName=leaf Nodes=n[1-4]@", "\nBlockSizes=2", ""),
)
EMPTY = Rule(
    "topology-empty",
    "error",
    "A topology has no switches, blocks or rings, or none with nodes.",
    "Slurm exits on an empty topology from 25.11, and before that runs without one, which is a warning. Up "
    "to 24.11 it also exits if no switch has nodes; later, nodes may join as they register.",
    Example.within(f"{TREE_FILE}@", "", "\nSwitchName=leaf Nodes=n[1-4]", "26.05"),
    ("No switches configured",),
)
DUPLICATE_NAME = Rule(
    "topology-duplicate-name",
    "error",
    "Two switches, blocks, rings or topologies have one name.",
    "Slurm exits on a second switch, block, ring or torus of a name: their lines do not add up. Of two "
    "topologies with one name only one can be chosen, which is a warning.",
    Example.within(f"{TREE_FILE}\nSwitchName=leaf Nodes=@", "n[1-2]\nSwitchName=leaf Nodes=n[3-4]", "n[1-4]"),
    ("has already been defined",),
)
BAD_NAME = Rule(
    "topology-name-invalid",
    "warning",
    "A switch, block or topology has a name that cannot be referred to.",
    "Names are not expanded, so SwitchName=leaf[1-2] is one switch that no list can name. From 24.11 a "
    "switch's name in topology.conf may have at most 64 characters; a longer one is an error.",
    Example.within(f"{TREE_FILE}\nSwitchName=@ Nodes=n[1-4]", "leaf[1-2]", "leaf"),
)
UNKNOWN_NODE = Rule(
    "topology-unknown-node",
    "warning",
    "A topology names something that is no NodeName.",
    "Slurm logs the name and goes on without it. ALL and NodeSets mean nothing here. A NodeHostname works, "
    "but logs an error at each start. Nodes that will be added dynamically may be listed ahead.",
    Example.within(f"{TREE_FILE}\nSwitchName=leaf Nodes=@", "n[1-5]", "n[1-4]"),
    ("Invalid hostnames in switch configuration",),
)
NODE_MISSING = Rule(
    "topology-node-missing",
    "warning",
    "A node has no place in the topology.",
    "Slurm logs one line and starts, but cannot put such a node into a job with others. Where there are "
    "several topologies, each need only hold the nodes of the partitions that use it.",
    Example.within(f"{TREE_FILE}\nSwitchName=leaf Nodes=@", "n[1-3]", "n[1-4]"),
    ("switches lack access to",),
)
NODE_REPEATED = Rule(
    "topology-node-repeated",
    "warning",
    "A node is under several leaf switches, or in several blocks or rings.",
    "Slurm counts the node in each of them, so it misjudges which nodes are near each other. For hosts with "
    "several rails, name one rail's leaf. Toruses that share a node are an error.",
    Example.within(f"{LEAVES}@\nSwitchName=top Switches=a,b", ",n2", ""),
)
AMBIGUOUS_DEFAULT = Rule(
    "topology-default-ambiguous",
    "warning",
    "Several topologies are marked as the cluster's default.",
    "Slurm uses the first one for partitions that choose none, and ignores the other marks.",
    Example.within(f"{_PLAIN}{_DEFAULT}\n- topology: other\n  flat: true@", _DEFAULT, "", "26.05"),
)
BAD_REFERENCE = Rule(
    "topology-reference-invalid",
    "error",
    "A partition or node names a topology, switch or block that does not exist.",
    "slurmctld exits on it. A partition's Topology is a name from topology.yaml; a node's is NAME:UNIT, "
    "where the unit is a leaf switch, a block, RING:POSITION or TORUS:X:Y:Z.",
    Example.within(f"PartitionName=p Nodes=ALL Default=YES Topology=@\n{_PLAIN}", "flat", "plain", "26.05"),
)
YAML_INVALID = Rule(
    "topology-yaml-invalid",
    "error",
    "Slurm cannot load topology.yaml.",
    "The file is a list of topologies, each with exactly one type. Node and switch lists are hostlists in "
    "one string, not YAML lists. Slurm reads no aliases, and exits on an empty file.",
    Example("# topology.yaml\n- topology: plain", _PLAIN, "26.05"),
)
YAML_IGNORED = Rule(
    "topology-yaml-ignored",
    "warning",
    "Slurm skips or misreads part of topology.yaml.",
    "Unknown keys, keys in another letter case, the first of two equal keys and any second document are all "
    "dropped without a word in the log.",
    Example.within(f"{_PLAIN}\n  @: true", "default", "cluster_default", "26.05"),
)
YAML_UNCHECKED = Rule(
    "topology-yaml-unchecked",
    "warning",
    "topology.yaml could not be checked on this host.",
    "Reading the file needs PyYAML in the Python that runs the check. Slurm itself does not need it.",
)
TORUS_INVALID = Rule(
    "topology-torus-invalid",
    "error",
    "A torus's nodes, regions or placements do not fit its dimensions.",
    "A torus or region lists exactly one node for each place. Regions and placements lie within the torus, "
    "and regions do not overlap.",
    Example.within(_TORUS + "\n      dims: {x: 2, y: 2, z: @}", "2", "1", "26.05"),
)

_MAX_SWITCH_NAME = 64


def check_topology(context: Context) -> Iterator[Finding]:
    """All of topology.conf and topology.yaml, and the Topology keys of slurm.conf."""
    conf = context.conf if context.document("slurm.conf") else None
    if {CONF_FILE, YAML_FILE} & context.unreadable.keys():
        return
    reading = read(context.files, context.release, conf)
    yield from _check_choice_of_file(context, reading)
    if reading.file == CONF_FILE and reading.topologies and (document := context.document(CONF_FILE)):
        found = [*check_document(context, document), *_check_form(context, document, reading.topologies[0])]
        yield from found
        # After a line that Slurm refuses, what that line seems to lack is no second fault.
        reading.topologies[0].complete &= not errors(found)
    sure = reading.complete and (reading.file == YAML_FILE or context.absent(YAML_FILE))
    for problem in reading.problems:
        if sure or problem.code != BAD_REFERENCE.name:
            yield from report_problem(context, problem)
    yield from _check_names_of_topologies(reading.topologies)
    for topology in reading.topologies:
        yield from _check_one(context, topology, reading.topologies)
    if sure and context.release >= YAML_SINCE:
        yield from _check_partitions(context, reading.topologies)


def _check_choice_of_file(context: Context, reading: Reading) -> Iterator[Finding]:
    plugin, document = context.pair("TopologyPlugin"), context.document(CONF_FILE)
    written = bool(document and document.statements)
    if reading.file == YAML_FILE:
        form, default = plugin_form(context.conf, context.release), default_of(reading.topologies)
        if written:
            message = f"Slurm would ignore this file, because {YAML_FILE} exists."
            yield FILE_IGNORED.finding(message, "Remove one of the two.", file=CONF_FILE)
        elif form and default and form is not default.form:
            message = f"{YAML_FILE} overrides TopologyPlugin, so the default topology is {default.form.name}."
            yield context.report(FILE_IGNORED, plugin, message, "Remove TopologyPlugin.")
        return
    if YAML_FILE in context.files and not reading.topologies:
        message = f"Slurm {context.release} would ignore this file, which came with {YAML_SINCE}."
        yield FILE_IGNORED.finding(
            message, f"Use {CONF_FILE} and TopologyPlugin, or upgrade.", file=YAML_FILE
        )
    if not context.trusts("TopologyPlugin"):
        return
    if reading.file and context.absent(CONF_FILE):
        message = (
            f"This plugin reads {CONF_FILE}, which does not exist. Slurm would wait a minute, then exit."
        )
        yield context.report(FILE_MISSING, plugin, message, f"Create {CONF_FILE}, or remove TopologyPlugin.")
    elif not reading.file and document and written and not context.mentions("TopologyPlugin", "hypercube"):
        kinds = {record.kind for record in document.records}
        form = next((form for form in CONF_FORMS if form.record in kinds), TREE)
        cause = f"TopologyPlugin is {plugin.value}" if plugin else "slurm.conf sets no TopologyPlugin"
        fix = f"Set TopologyPlugin=topology/{form.name}, or remove the file."
        yield FILE_IGNORED.finding(f"Slurm would ignore this file, because {cause}.", fix, file=CONF_FILE)


def _check_form(context: Context, document: Document, topology: Topology) -> Iterator[Finding]:
    """One finding for each foreign key, however many lines have it."""
    form = topology.form
    heads = {record.kind: record.head for record in reversed(document.records)}
    heads.update({key: pair for key in ("BlockSizes", "BlockLevels") if (pair := document.pair(key))})
    for other in CONF_FORMS:
        pair = next((heads[key] for key in heads if key.startswith(other.unit.title())), None)
        if pair and other is not form and context.accepted(pair):
            message = f"topology/{form.name} does not read {pair.key}, so Slurm would refuse the file."
            fix = f"Set TopologyPlugin=topology/{other.name}, or remove these lines."
            yield context.report(WRONG_FORM, pair, message, fix)


def _check_names_of_topologies(topologies: list[Topology]) -> Iterator[Finding]:
    seen: set[str] = set()
    default = default_of(topologies)
    for topology in topologies:
        if not topology.name:
            message = "This topology has no name, so no partition or node can choose it."
            yield at(BAD_NAME, topology.place, message, "Add `topology: NAME`.")
        elif topology.name in seen:
            message = f"A second topology is named {topology.name}, and only one of them can be chosen."
            yield at(DUPLICATE_NAME, topology.place, message, "Rename it.", severity="warning")
        seen.add(topology.name)
        if default and topology.default and topology is not default:
            message = f"{topology.name} is marked as the default, but Slurm would use {default.name}."
            yield at(AMBIGUOUS_DEFAULT, topology.place, message, "Set cluster_default on one topology.")


def _check_one(context: Context, topology: Topology, topologies: list[Topology]) -> Iterator[Finding]:
    form = topology.form
    if form is FLAT:
        return
    if not topology.units:
        if topology.complete:
            fatal = context.release >= (25, 11)
            effect = "slurmctld would not start" if fatal else "Slurm would place jobs without a topology"
            message, fix = f"No {form.unit} is defined, so {effect}.", "Define some, or remove the topology."
            yield at(EMPTY, topology.place, message, fix, severity=None if fatal else "warning")
        return
    yield from _check_names_of_units(context, topology)
    if context.knows_nodes:
        for unit in topology.units:
            yield from _check_unknown_nodes(context, topology, unit)
    yield from _check_membership(context, topology, topologies)
    if form is TREE:
        if context.release < (25, 5) and topology.complete and all(u.nodes is None for u in topology.units):
            message = "No switch has nodes, so slurmctld would not start."
            yield at(EMPTY, topology.place, message, "Give the leaf switches Nodes.")
        yield from check_tree(context, topology, topologies)
    elif form is BLOCK:
        yield from check_blocks(context, topology)
    elif form is RING:
        yield from check_rings(topology)


def _check_names_of_units(context: Context, topology: Topology) -> Iterator[Finding]:
    form, first = topology.form, topology.by_name()
    for unit in topology.units:
        label = f"{form.unit} {unit.name[:80]}"
        if first[unit.name] is not unit:
            file, line = first[unit.name].place
            message = f"The {label} is already defined at {file}:{line}, so slurmctld would not start."
            yield at(DUPLICATE_NAME, unit.place, message, "Merge the two, or rename one.")
        elif form is TREE and _is_too_long(context, topology, unit):
            message = f"The name of the {label} has over {_MAX_SWITCH_NAME} characters, which Slurm refuses."
            yield at(BAD_NAME, unit.place, message, "Shorten it.", severity="error")
        elif (names := _as_hostlist(unit.name)) != [unit.name]:
            fatal = names is None and form is BLOCK and len(first) > 1 and context.release >= (24, 11)
            effect = "slurmctld would not start" if fatal else "no list could refer to it"
            message = f"Slurm would take {unit.name[:80]!r} for the name of one {form.unit}, and {effect}."
            fix = f"Define each {form.unit} by itself, with no brackets, commas or blanks in its name."
            yield at(BAD_NAME, unit.place, message, fix, severity="error" if fatal else None)


def _is_too_long(context: Context, topology: Topology, unit: Unit) -> bool:
    limited = (
        context.release >= (24, 11) and topology.place.file == CONF_FILE and unit.place.file != "slurm.conf"
    )
    return limited and len(unit.name.encode(errors="replace")) > _MAX_SWITCH_NAME


def _as_hostlist(name: str) -> list[str] | None:
    try:
        # Only whether it is a hostlist matters, so one that is huge need not be expanded.
        return expand(name) if "-" not in name or "[" not in name or "]" not in name else []
    except HostlistError:
        return None


def _check_unknown_nodes(context: Context, topology: Topology, unit: Unit) -> Iterator[Finding]:
    label = f"The {topology.form.unit} {unit.name}"
    if unit.unknown:
        first = unit.unknown[0]
        if first.upper() == "ALL" or first in context.conf.nodesets:
            fix = "List the nodes themselves: ALL and NodeSets are not read here."
        elif topology.form is TREE and len(topology.units) < 1000 and first in topology.by_name():
            fix = f"{first} is a switch: list it among the children instead."
        else:
            fix = "Correct the names, or define the nodes in slurm.conf."
        message = f"{label} names {listed(unit.unknown)}, which slurm.conf does not define as nodes."
        yield at(UNKNOWN_NODE, unit.place, f"{message} Slurm would leave them out.", fix)
    if unit.aliases:
        message = f"{label} names {listed(unit.aliases)} by host name, for which Slurm logs errors."
        yield at(UNKNOWN_NODE, unit.place, message, f"Write the node names: {listed(unit.aliases.values())}.")


def _check_membership(context: Context, topology: Topology, topologies: list[Topology]) -> Iterator[Finding]:
    form, homes, units = topology.form, topology.homes(), topology.by_name()
    kind = "leaf switch" if form is TREE else form.unit
    shared: dict[tuple[str, ...], list[str]] = {}
    for node, names in homes.items():
        if len(names) > 1 and len(set(names)) > 1:
            shared.setdefault(tuple(dict.fromkeys(names)), []).append(node)
    for holders, nodes in shared.items():
        effect = "slurmctld would not start" if form is TORUS else "Slurm would count them in each"
        message = f"More than one {kind} ({listed(holders)}) holds {listed(nodes)}, so {effect}."
        place, fix = units[holders[-1]].place, f"Keep each node in one {kind}."
        yield at(NODE_REPEATED, place, message, fix, nodes=nodes, severity="error" if form is TORUS else None)
    if not (topology.complete and context.knows_nodes):
        return
    if len(topologies) == 1:
        needed = set(context.conf.nodes)
    else:
        needed = {
            node for each in partitions_using(context.conf, topology, topologies) for node in each.nodes
        }
    if missing := needed - homes.keys():
        of = "" if topology.name == DEFAULT_NAME else f" of {topology.name}"
        message = f"No {kind}{of} holds {listed(missing)}, so Slurm could not place jobs across them."
        fix = f"Add them to a {kind}" + {TREE: " (slurm_switch).", BLOCK: " (slurm_block)."}.get(form, ".")
        filled = (unit.place for unit in reversed(topology.units) if unit.nodes is not None)
        yield at(NODE_MISSING, next(filled, topology.units[-1].place), message, fix, nodes=missing)


def _check_partitions(context: Context, topologies: list[Topology]) -> Iterator[Finding]:
    known = [topology.name for topology in topologies] or [DEFAULT_NAME]
    pairs = {
        each.pairs["Topology"]: None for each in context.conf.partition_lines if "Topology" in each.pairs
    }
    for pair in pairs:
        if pair.value not in known:
            fix = context.suggest(
                pair.value, known, "topologies", f"Define it in {YAML_FILE}, or use {listed(known)}."
            )
            message = f"There is no topology named {pair.value[:80]}, so slurmctld would not start."
            yield context.report(BAD_REFERENCE, pair, message, fix)
