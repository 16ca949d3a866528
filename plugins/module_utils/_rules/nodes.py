"""NodeName, NodeSet and DownNodes records."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from .._config import hostlist, values
from .._config.document import Record
from .._config.layout import LAYOUT_KEYS, Layout
from .._config.slurm_conf import NOT_INHERITED, Line, NodeLine, is_default
from .._findings import Example, Finding, Rule, Severity
from .context import Context
from .formats import INVALID_VALUE, refuse
from .node_names import some, unknown_nodes
from .secrets import quote, show
from .settings import CONFLICTING_SETTINGS, IGNORED_SETTING

DUPLICATE_NODE = Rule(
    "duplicate-node",
    "error",
    "A node is defined twice.",
    "Each node has one NodeName line. To put a node in several partitions, name it in each partition's "
    "Nodes. Slurm also takes a node for defined if its name is an earlier node's NodeHostname, or if the "
    "first node is called localhost.",
    Example("NodeName=n[1-4]\nNodeName=n[4-6]", "NodeName=n[1-4]\nNodeName=n[5-6]"),
    ("Duplicated NodeHostName", "Duplicated NodeName"),
)
INVALID_NAME = Rule(
    "invalid-name",
    "error",
    "A node, NodeSet or partition has a name that Slurm can't use.",
    "ALL is reserved, DEFAULT sets defaults instead of defining anything, and a NodeSet's name must differ "
    "from every node's.",
    Example("NodeSet=n1 Nodes=n[1-2]", "NodeSet=first Nodes=n[1-2]"),
    ("overlaps with an existing NodeName",),
)
LIST_LENGTH = Rule(
    "list-length-mismatch",
    "error",
    "NodeAddr, NodeHostname, BcastAddr or Port is out of step with NodeName.",
    "Slurm pairs these lists entry by entry, so each needs as many entries as there are nodes on the line.",
    Example("NodeName=n[1-4] NodeAddr=10.0.0.[1-3]", "NodeName=n[1-4] NodeAddr=10.0.0.[1-4]"),
    ("count must equal that of NodeName",),
)
NOT_IN_DEFAULT = Rule(
    "not-inherited",
    "error",
    "A DEFAULT record holds a key that can't be a default.",
    "Slurm exits on addresses and host names in NodeName=DEFAULT. Some partition keys it accepts in "
    "PartitionName=DEFAULT but never passes on: those are warnings.",
    Example(
        "NodeName=DEFAULT NodeAddr=10.0.0.[1-4]\nNodeName=n[1-4]", "NodeName=n[1-4] NodeAddr=10.0.0.[1-4]"
    ),
    ("not allowed with NodeName=DEFAULT",),
)
CPU_LAYOUT = Rule(
    "cpu-layout",
    "warning",
    "A node's CPU keys disagree.",
    "CPUs must equal the number of sockets, of cores or of threads. Otherwise Slurm replaces it, and the "
    "node has other CPUs than were typed. On 22.05 the cons_tres and cons_res plugins exit unless it is "
    "cores or threads.",
    Example.within("NodeName=n[1-4] CPUs=@ Sockets=2 CoresPerSocket=4", "12", "8"),
    ("Resetting CPUs",),
)
RESERVED_RESOURCES = Rule(
    "specialization-invalid",
    "warning",
    "The cores or memory kept for the system don't fit the node.",
    "Slurm resets a CoreSpecCount, CPUSpecList or MemSpecLimit that the node can't hold. With CR_Socket it "
    "exits if no whole socket is left for jobs.",
    Example("NodeName=n[1-4] CPUs=8 CPUSpecList=8", "NodeName=n[1-4] CPUs=8 CPUSpecList=7"),
    ("CpuSpecList is invalid",),
)
NO_NODES = Rule(
    "no-nodes",
    "warning",
    "The cluster, a partition or a NodeSet has no nodes.",
    'No job can run there. Write Nodes="" for a partition that is meant to be empty. Slurm 22.05 exits if '
    "there is no node at all. An empty NodeSet is reported only if nothing suggests that nodes join later.",
    Example("PartitionName=batch Default=YES", "PartitionName=batch Nodes=ALL Default=YES"),
    ("no nodes configured",),
)
TOO_MANY_NODES = Rule(
    "too-many-nodes",
    "error",
    "There are more nodes than Slurm has room for.",
    "slurmctld exits if more nodes are defined than MaxNodeCount allows. From 24.11 it is also built for "
    "at most 65,536 nodes; since a site can raise that constant, more are a warning.",
    Example("MaxNodeCount=3", "MaxNodeCount=8"),
)

_SIZE_KEYS = {*LAYOUT_KEYS, "CoreSpecCount", "CPUSpecList", "MemSpecLimit"}
_NEVER_DEFAULT = ("NodeAddr", "NodeHostname", "BcastAddr")


def check_nodes(context: Context) -> Iterator[Finding]:
    conf = context.conf
    yield from _defaults(context)
    sound: set[tuple[tuple[str, str], ...]] = set()
    for line in conf.node_lines:
        yield from _names(context, line)
        if "Procs" in line.record.pairs:
            yield from overridden_alias(context, line, "Procs", "CPUs")
        if "Feature" in line.record.pairs:
            yield from overridden_alias(context, line, "Features", "Features")
        size = [(key, pair.value) for key, pair in line.pairs.items() if key in _SIZE_KEYS]
        if "MemSpecLimit" in line.pairs:
            size.append(("RealMemory", line.get("RealMemory")))
        if tuple(size) not in sound and context.intact(line) and _affordable(context, line):
            found = [*_layout(context, line, line.layout), *_reserved(context, line, line.layout)]
            yield from found
            if not found:
                sound.add(tuple(size))
    yield from _count(context)
    yield from _order(context)
    yield from _nodesets(context)
    for record in conf.document.of_kind("DownNodes"):
        unknown = [name for name in conf.expand(record.head) if name not in conf.nodes]
        yield from unknown_nodes(context, record.head, unknown, "warning")


def _affordable(context: Context, line: NodeLine) -> bool:
    pair = line.pairs.get("CPUSpecList")
    return not pair or context.conf.spend((pair.value.count(",") + 1) * line.layout.cpus // 8, pair)


def overridden_alias(context: Context, line: Line, loser: str, key: str) -> Iterator[Finding]:
    """A key on this very line that loses to its other spelling, which may even come from a DEFAULT line."""
    pair, winner = line.record.pairs.get(loser), line.pairs.get(key)
    if pair and winner and pair is not winner:
        message = f"Slurm would ignore {show(pair)}, since {show(winner)} applies to this line."
        yield context.report(IGNORED_SETTING, pair, message, f"Write {key} throughout.")


def _defaults(context: Context) -> Iterator[Finding]:
    conf = context.conf
    last = {record.kind: record for record in conf.document.records}
    for record in filter(is_default, conf.document.records):
        too_late = last[record.kind] is record and (
            conf.partitions if record.kind == "PartitionName" else conf.nodes
        )
        plain = context.intact(record) and NOT_INHERITED[record.kind].isdisjoint(record.pairs)
        if too_late and plain and context.trusts(record.kind) and not context.pair("MaxNodeCount"):
            message = f"{record.kind}={record.name} sets defaults for later lines only, and there is none."
            yield context.report(
                IGNORED_SETTING, record, message, "Move it above the lines that it is meant for."
            )
        for key in sorted(NOT_INHERITED[record.kind].intersection(record.pairs)):
            effect = None if key in _NEVER_DEFAULT else "Slurm would not pass it on"
            what = f"{key} can't be set by {record.kind}=DEFAULT"
            if context.accepted(pair := record.pairs[key]) or not effect:
                yield context.fault(NOT_IN_DEFAULT, pair, what, "Set it on each line that needs it.", effect)


def _names(context: Context, line: NodeLine) -> Iterator[Finding]:
    head, nodes = line.record.head, context.conf.nodes
    if head.value.upper() == "ALL" or not head.value.strip(", "):
        message = f"{show(head)} is no name for a node, so Slurm would not start."
        yield context.report(INVALID_NAME, head, message, "Give the node its host's short name.")
    again = [
        name
        for at, name in enumerate(line.names)
        if nodes[name].line is not line or nodes[name].position != at
    ]
    if again:
        message = "These nodes are already defined, so Slurm would not start."
        fix = "Define each node once, and name it in as many partitions as you like."
        yield context.report(DUPLICATE_NODE, line.record, message, fix, host=some(again))
    for key, entries in line.lists.items():
        pair = line.pairs[key]
        unreadable = pair.value and not entries
        optional = not entries and key in ("BcastAddr", "Port")
        if unreadable or optional or not line.names or not all(map(context.accepted, (pair, head))):
            continue
        if len(entries) not in (1, len(line.names)):
            # Before 24.11, builds for several slurmd on a host (as Debian's is) don't count the host names.
            lenient = key == "NodeHostname" and "NodeAddr" in line.lists and context.release < (24, 11)
            effect = "Slurm would exit or pair them wrongly, by how it was built" if lenient else None
            what = f"{key} has {len(entries)} entries for {len(line.names)} nodes"
            yield context.fault(LIST_LENGTH, pair, what, "List one for each node, in the same order.", effect)
        elif key == "Port" and not all(0 < values.leading_integer(port) <= 65535 for port in entries):
            yield refuse(context, pair, "is no port", "Write a port from 1 to 65535 for each node.")


def _order(context: Context) -> Iterator[Finding]:
    """Before Slurm adds a node, it looks for one of that name in two more ways."""
    conf = context.conf
    if len(conf.nodes) > 1 and next(iter(conf.nodes)) == "localhost":
        message = "Slurm takes every further node for a first one called localhost, and would not start."
        fix = "Give it its host's name, or define it after another node."
        yield context.report(DUPLICATE_NODE, conf.nodes["localhost"].line.record, message, fix)
    taken: set[str] = set()
    for node in conf.nodes.values() if any("NodeHostname" in each.lists for each in conf.node_lines) else ():
        if node.name in taken:
            message = "This name is an earlier node's NodeHostname, so Slurm would not start."
            fix = "Define this node first, or rename it."
            yield context.report(DUPLICATE_NODE, node.line.record, message, fix, host=node.name)
        taken.add(node.hostname)


def _layout(context: Context, line: NodeLine, layout: Layout) -> Iterator[Finding]:
    def report(message: str, fix: str, severity: Severity = "warning") -> Finding:
        return context.report(CPU_LAYOUT, line.record, message, fix, severity=severity)

    typed = values.integer(line.get("CPUs"))
    shape = f"{layout.sockets} sockets, {layout.cores} cores and {layout.threads} threads"
    if "Sockets" in line.pairs and "SocketsPerBoard" in line.pairs:
        yield report("Slurm would ignore Sockets, since SocketsPerBoard is set.", "Keep one of the two.")
    elif values.integer(line.get("Boards")) > layout.boards:
        yield report(
            "There are fewer sockets than boards, so Slurm would use Boards=1.", "Use SocketsPerBoard."
        )
    elif typed and typed != layout.cpus:
        message = f"CPUs={typed} matches none of {shape}, so Slurm would use CPUs={layout.cpus}."
        yield report(message, "Copy the layout from `slurmd -C` on the node.")
    elif layout.threads > 65535:
        yield report(
            f"{shape} overflow Slurm's count of CPUs.", "Copy the layout from `slurmd -C` on the node."
        )
    if (
        context.release < (23, 2)
        and "cons_" in context.select_type
        and layout.cpus not in (layout.cores, layout.threads)
    ):
        message = (
            f"CPUs={typed} counts sockets, which {context.select_type} refuses in 22.05: it would not start."
        )
        yield report(message, f"Set CPUs to {layout.threads}.", "error")


def _reserved(context: Context, line: NodeLine, layout: Layout) -> Iterator[Finding]:
    def report(key: str, message: str, fix: str) -> Finding:
        return context.report(RESERVED_RESOURCES, line.record, f"{show(line.pairs[key])} {message}.", fix)

    if values.integer(line.get("MemSpecLimit")) >= max(values.integer(line.get("RealMemory")), 1):
        yield report(
            "MemSpecLimit", "leaves no memory, so Slurm would use 0", "Make it less than RealMemory."
        )
    count = values.integer(line.get("CoreSpecCount"))
    cpus = values.number_set(line.get("CPUSpecList"), layout.cpus)
    if cpus is None:
        fix = f"List CPUs from 0 to {layout.cpus - 1}, as in 0-1."
        yield report("CPUSpecList", "is no list of this node's CPUs, so Slurm would ignore it", fix)
    elif len(cpus) == layout.cpus:
        yield report("CPUSpecList", "leaves no CPU, so no job could run there", "List fewer CPUs.")
    elif cpus and count:
        yield report("CoreSpecCount", "would be ignored beside CPUSpecList", "Keep one of the two.")
    elif count >= layout.cores:
        yield report(
            "CoreSpecCount", "leaves no core, so Slurm would use 1", f"Make it less than {layout.cores}."
        )
        count = 1

    by_socket = context.mentions("SelectTypeParameters", "CR_Socket") and "cons_" in context.select_type
    if by_socket and not values.is_on(context.conf.get("AllowSpecResourcesUsage")):
        per_socket = layout.cores_per_socket * layout.threads_per_core
        taken = len({cpu // per_socket for cpu in cpus}) if cpus else -(-count // layout.cores_per_socket)
        if taken >= layout.sockets:
            what = "With CR_Socket, the system's cores leave no socket for jobs"
            fix = "Use CR_Core, or keep the system's cores on fewer sockets."
            yield context.fault(CONFLICTING_SETTINGS, line.record, what, fix, daemon="slurmctld")


def _count(context: Context) -> Iterator[Finding]:
    if not context.knows_nodes or not context.trusts("MaxNodeCount"):
        return
    count, room = len(context.conf.nodes), context.number("MaxNodeCount", 0)
    if not count and not room and context.trusts("ClusterName") and context.pair("ClusterName"):
        effect = None if context.release < (23, 2) else "no job could run"
        fix = "Add NodeName lines, or MaxNodeCount for dynamic nodes."
        yield context.fault(NO_NODES, None, "No node is defined", fix, effect, "slurmctld")
    elif count > 65_537 and context.release >= (24, 11):
        message = (
            f"There are {count:,} nodes. slurmctld is built for 65,536 and, unless yours differs, would exit."
        )
        yield context.report(TOO_MANY_NODES, None, message, "Split the cluster.", severity="warning")
    elif context.pair("MaxNodeCount") and room < count and (room or context.release >= (23, 2)):
        message = f"MaxNodeCount={room} is less than the {count} nodes defined, so slurmctld would not start."
        yield context.report(
            TOO_MANY_NODES, "MaxNodeCount", message, "Count static and dynamic nodes together."
        )


def _nodesets(context: Context) -> Iterator[Finding]:
    conf = context.conf
    records = conf.document.of_kind("NodeSet")
    times = Counter(record.name for record in records)
    unknown = {each.get("Nodes"): each.unknown for each in conf.partition_lines} if records else {}
    fatal = set().union(*unknown.values())
    for record in records:
        if record.name in conf.nodes:
            what = f"The NodeSet {quote(record.name)} has a node's name"
            effect = (
                None if context.release >= (24, 11) else "partitions would get the set instead of the node"
            )
            yield context.fault(INVALID_NAME, record, what, "Rename the set.", effect)
        elif times[record.name] > 1 and conf.nodesets[record.name] is not record:
            message = f"The NodeSet {quote(record.name)} is already defined, so Slurm would ignore this line."
            yield context.report(IGNORED_SETTING, record, message, "Join the two lines.")
        elif context.intact(record):
            yield from _members(context, record, fatal)


def _members(context: Context, record: Record, fatal: set[str]) -> Iterator[Finding]:
    """`fatal` are the undefined names in the partitions."""
    conf, pair = context.conf, record.pairs.get("Nodes")
    members = conf.members(record)
    if pair and pair.value.upper() == "ALL" and context.release < (23, 2):
        effect = None if record.name in conf.listed_in_partitions else "no partition could use the set"
        what = "Slurm 22.05 takes ALL in a NodeSet for a node's name"
        yield context.fault(INVALID_VALUE, pair, what, "List the nodes.", effect, "slurmctld")
    elif pair:
        if context.release < (23, 11) and hostlist.has_suffix(pair.value):
            return  # Slurm passes over the whole list.
        unknown = [name for name in members if name not in conf.nodes and name not in conf.nodesets]
        yield from unknown_nodes(
            context, pair, unknown, "error" if fatal.intersection(unknown) else "warning"
        )
    elif not members and context.knows_nodes and not _gets_nodes_later(context):
        feature = record.get("Feature")
        usual = "Name a feature that nodes have, or Nodes."
        fix = context.suggest(feature, conf.features, "features", usual, "Feature=")
        if fix != usual or record.name in conf.listed_in_partitions or not feature:
            yield context.report(
                NO_NODES, record, f"The NodeSet {quote(record.name)} would hold no node.", fix
            )


def _gets_nodes_later(context: Context) -> bool:
    return any(map(context.pair, ("MaxNodeCount", "ResumeProgram"))) or context.mentions(
        "SlurmctldParameters", "enable_configless"
    )
