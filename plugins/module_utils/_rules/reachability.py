"""Whether daemons could find each other, as far as slurm.conf shows: addresses, ports and message relays."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import combinations

from .._config import hostlist
from .._config.slurm_conf import NodeLine
from .._config.syntax import Pair
from .._config.values import leading_integer
from .._findings import Example, Finding, Rule
from .context import Context
from .formats import port_range
from .node_names import some
from .secrets import quote

SHARED_ENDPOINT = Rule(
    "shared-endpoint",
    "warning",
    "Several nodes have the same address and port.",
    "Only one slurmd can listen there, so messages for the other nodes reach the wrong one.",
    Example("NodeName=n[1-4] NodeAddr=10.0.0.1", "NodeName=n[1-4] NodeAddr=10.0.0.[1-4]"),
)
LOOPBACK_NODE_ADDRESS = Rule(
    "loopback-node-address",
    "warning",
    "A node or controller has a loopback address, in a cluster of several hosts.",
    "Every other host would send that daemon's messages to itself.",
    Example("NodeName=n[1-2] NodeAddr=127.0.1.1,10.0.0.2", "NodeName=n[1-2] NodeAddr=10.0.0.[1-2]"),
)
MALFORMED_ADDRESS = Rule(
    "malformed-address",
    "warning",
    "An address can be neither an IP address nor a host's name.",
    "Slurm looks it up all the same, fails, and can't reach the node. A prefix length, a port and a number "
    "above 255 are the usual causes. IPv6 addresses need CommunicationParameters=EnableIPv6.",
    Example("NodeName=n1 NodeAddr=10.0.0.1/24", "NodeName=n1 NodeAddr=10.0.0.1"),
    ("Unable to resolve",),
)
PORTS_OVERLAP = Rule(
    "ports-overlap",
    "warning",
    "Two uses are given the same ports.",
    "On a host that has both uses, whichever comes second can't listen, so a daemon or a job step fails.",
    Example.within("SrunPortRange=60001-63000\nMpiParams=ports=@", "62000-62999", "12000-12999"),
    ("Address already in use",),
)
RELAY_LACKS_ADDRESSES = Rule(
    "relay-lacks-addresses",
    "warning",
    "Messages are relayed by nodes that can't know the addresses of cloud or dynamic nodes.",
    "Up to 23.02, a message to more than TreeWidth nodes passes through other nodes, which look up the next "
    'hop in their own slurm.conf. Steps then fail with "Can\'t find an address". With a TreeWidth above the '
    "number of nodes, nothing is relayed.",
    Example.within("SelectType=select/cons_tres\nMaxNodeCount=100@", "", "\nTreeWidth=65533", "22.05"),
    ("Can't find an address",),
)
DYNAMIC_NODES_CONFLICT = Rule(
    "dynamic-nodes-conflict",
    "warning",
    "An option that needs every node in slurm.conf is combined with dynamic nodes.",
    "Dynamic nodes are in no file. Up to 23.02 they don't work with cloud_dns or route/topology, and from "
    "24.11 not with TopologyParam=RouteTree.",
    Example("MaxNodeCount=100\nTopologyParam=RouteTree", "MaxNodeCount=100"),
)

_RACKS = "NodeName=r{}c[1-2]n[1-2] NodeAddr=10.0.0.[{}]"
ADDRESS_ORDER = Rule(
    "address-order",
    "warning",
    "Slurm pairs names and addresses in another order than they are read.",
    "In a name with three or more ranges the last turns fastest, then the first, then the second: r1c1n1, "
    "r1c1n2, r2c1n1. Nodes get each other's addresses unless both lists are built alike.",
    Example(_RACKS.format("[1-2]", "1-8"), f"{_RACKS.format(1, '1-4')}\n{_RACKS.format(2, '5-8')}"),
)
TOO_FEW_PORTS = Rule(
    "too-few-ports",
    "warning",
    "A range has fewer ports than one job step needs.",
    "One srun listens on 4 ports of SrunPortRange, and on 2 more for each 48 nodes beyond the first 48. A "
    "step that reserves ports of MpiParams takes one more than it has tasks on a node.",
    Example("SrunPortRange=60001-60002", "SrunPortRange=60001-63000"),
    ("all ports in range", "insufficient ports for"),
)

_OCTET = "(?:25[0-5]|2[0-4][0-9]|1?[0-9]?[0-9])"
_IPV4 = re.compile(rf"{_OCTET}(?:\.{_OCTET}){{3}}")
_IPV6 = re.compile(r"[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:.]*(?:%\w+)?")
_NAME = re.compile(r"(?![0-9.]*\.[0-9.]*$)[\w.-]+", re.ASCII)
LOOPBACK = re.compile(r"127\.[0-9.]+|::1|localhost(?:\.localdomain)?")


def check_reachability(context: Context) -> Iterator[Finding]:
    yield from _addresses(context)
    yield from _ports(context)
    yield from _enough_ports(context)
    for line in context.conf.node_lines:
        yield from _order(context, line) if len(line.names) > 7 and line.lists else ()
    if context.knows_nodes and context.trusts("TreeWidth", "MaxNodeCount", "SlurmctldParameters"):
        yield from _relays(context)


def _addresses(context: Context) -> Iterator[Finding]:
    conf = context.conf
    owners: dict[tuple[str, str], str] = {}
    shared: dict[str, None] = {}
    places: list[tuple[str, str, Pair]] = [each for each in conf.controllers if "," not in each.address]
    for node in conf.nodes.values():
        line = node.line
        address = node.address if line.lists else node.name
        if line.lists or not _NAME.fullmatch(address):
            pair = line.pairs.get("NodeAddr") or line.pairs.get("NodeHostname") or line.record.head
            if not context.accepted(pair) or not all(line.lists.values()):
                continue
            places.append((node.name, address, pair))
        owner = owners.setdefault((address, node.get("Port") if "Port" in line.lists else ""), node.name)
        if owner != node.name and not line.cloud and line.get("State").upper() != "FUTURE":
            shared.update({owner: None, node.name: None})
    if shared and context.knows_nodes:
        message = "These nodes share an address and port, so only one slurmd would get their messages."
        record = conf.nodes[next(reversed(shared))].line.record
        yield context.report(
            SHARED_ENDPOINT, record, message, "Give each its own NodeAddr.", host=some(shared)
        )
    yield from _kinds_of_address(context, places)


def _kinds_of_address(context: Context, places: list[tuple[str, str, Pair]]) -> Iterator[Finding]:
    loopback: dict[Pair, list[str]] = {}
    malformed: dict[Pair, str] = {}
    routable = False
    ipv6 = context.mentions("CommunicationParameters", "EnableIPv6") or not context.trusts(
        "CommunicationParameters"
    )
    for name, address, pair in places:
        if LOOPBACK.fullmatch(address) and (address[0] != "1" or _IPV4.fullmatch(address)):
            loopback.setdefault(pair, []).append(name)
        elif _IPV4.fullmatch(address) or (ipv6 and _IPV6.fullmatch(address)):
            routable = True
        elif not _NAME.fullmatch(address) and context.accepted(pair):
            malformed.setdefault(pair, address)
    for pair, address in malformed.items():
        message, fix = f"`{quote(address)}` is no address or host name", "Write the address alone."
        if _IPV6.fullmatch(address):
            message, fix = (
                "This is an IPv6 address but IPv6 is off",
                "Add EnableIPv6 to CommunicationParameters.",
            )
        yield context.report(MALFORMED_ADDRESS, pair, f"{message}, so Slurm could not reach the host.", fix)
    for pair, names in loopback.items() if routable else ():
        message = (
            "This is a loopback address while others are not, so other hosts could not reach the daemon."
        )
        yield context.report(
            LOOPBACK_NODE_ADDRESS, pair, message, "Use the host's real address.", host=some(names)
        )


def _ports(context: Context) -> Iterator[Finding]:
    conf = context.conf
    texts = {
        "SlurmctldPort": conf.get("SlurmctldPort", "6817"),
        "SlurmdPort": conf.get("SlurmdPort", "6818"),
        "SrunPortRange": conf.get("SrunPortRange"),
        "MpiParams": conf.options("MpiParams").get("ports", ""),
    }
    beside_controller = ("localhost", *(name for each in conf.controllers for name in each[:2]))
    if not context.lacks_accounting and conf.get("AccountingStorageHost", "localhost") in beside_controller:
        texts["AccountingStoragePort"] = conf.get("AccountingStoragePort", "6819")
    ranges = [
        (key, ports) for key, text in texts.items() if context.trusts(key) and (ports := port_range(text))
    ]
    controller_is_node = any(each.name in conf.nodes for each in conf.controllers)
    for (first, these), (second, those) in combinations(ranges, 2):
        start, stop = max(these.start, those.start), min(these.stop, those.stop)
        # Ranges that take in slurmd's port are usual where no host runs both daemons.
        apart = "SlurmdPort" in (first, second) and not controller_is_node
        if start >= stop or (apart and (second == "AccountingStoragePort" or len(these) > 1)):
            continue
        common = f"port {start}" if stop == start + 1 else f"ports {start}-{stop - 1}"
        message = f"{first} and {second} both take {common}, so one would fail on a host that has both."
        place = context.pair(second) or context.pair(first)
        yield context.report(PORTS_OVERLAP, place, message, "Give each its own ports.")


def _enough_ports(context: Context) -> Iterator[Finding]:
    conf = context.conf
    ports = len(port_range(conf.get("SrunPortRange")) or ())
    if ports > 1:
        sizes = (
            min(len(each.nodes), leading_integer(each.get("MaxNodes")) or 2**32)
            for each in conf.partition_lines
        )
        nodes = 1 if ports < 4 else max(sizes, default=1) or 1
        if ports < (needed := 4 + (nodes - 1) // 48 * 2):
            step = f"an srun on {nodes} nodes" if nodes > 1 else "each srun"
            message = f"SrunPortRange has {ports} ports, and {step} needs {needed}, so it would fail."
            fix = "Allow for all sruns of a submit host, as with 60001-63000."
            yield context.report(TOO_FEW_PORTS, "SrunPortRange", message, fix)
    reserved = conf.options("MpiParams").get("ports", "")
    if ports := len(port_range(reserved) or ()) if "-" in reserved else 0:
        cpus = max((line.layout.cpus for line in conf.node_lines if context.intact(line)), default=0)
        if ports <= cpus:
            message = (
                f"MpiParams has {ports} ports, too few to reserve for a step with {cpus} tasks on a node."
            )
            fix = "Allow for all steps of a node, as with ports=12000-12999."
            yield context.report(TOO_FEW_PORTS, "MpiParams", message, fix)


def _order(context: Context, line: NodeLine) -> Iterator[Finding]:
    for key in ("NodeAddr", "NodeHostname", "BcastAddr"):
        entries, text = line.lists.get(key, ()), line.get(key)
        if len(entries) == len(line.names) and max(text.count("["), line.record.name.count("[")) > 2:
            meant = dict(zip(hostlist.as_read(line.record.name), hostlist.as_read(text)))
            if wrong := next((each for each in zip(line.names, entries) if meant[each[0]] != each[1]), None):
                name, given, expected = map(quote, (*wrong, meant[wrong[0]]))
                message = f"Slurm would give {name} the {key} {given}, and not {expected}."
                fix = "Split the line, so that no name or address has more than two ranges."
                yield context.report(ADDRESS_ORDER, line.pairs[key], message, fix)


def _relays(context: Context) -> Iterator[Finding]:
    conf, release = context.conf, context.release
    total = max(len(conf.nodes), context.number("MaxNodeCount", 0))
    dynamic = total > len(conf.nodes)
    by_dns = context.mentions("SlurmctldParameters", "cloud_dns")
    if release < (23, 11):
        unaddressed = not by_dns and any(
            line.cloud and not line.lists.get("NodeAddr") for line in conf.node_lines
        )
        width = context.number("TreeWidth", 50) or 50
        if (dynamic or unaddressed) and width < total:
            message = (
                f"With TreeWidth={width} and up to {total} nodes, Slurm {release} relays messages through "
                f"nodes that lack the addresses of {'dynamic' if dynamic else 'cloud'} nodes, so large "
                "steps would fail."
            )
            fix = (
                "Set TreeWidth=65533."
                if dynamic
                else "Set TreeWidth=65533, or cloud_dns if DNS has the nodes."
            )
            yield context.report(RELAY_LACKS_ADDRESSES, "TreeWidth", message, fix)
    conflicts = {
        ("SlurmctldParameters", "cloud_dns"): release < (23, 11),
        ("RoutePlugin", "route/topology"): release < (23, 11),
        ("TopologyParam", "RouteTree"): release >= (24, 11),
    }
    for (key, option), applies in conflicts.items():
        if dynamic and applies and context.mentions(key, option):
            message = (
                f"With {option}, Slurm {release} would not find the dynamic nodes that MaxNodeCount allows."
            )
            yield context.report(DYNAMIC_NODES_CONFLICT, key, message, f"Remove {option}.")
