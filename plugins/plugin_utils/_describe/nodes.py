"""Each compute host becomes a node: what is declared for it, completed by what was measured."""

from __future__ import annotations

import re
from collections.abc import Mapping
from math import prod

from ...module_utils._config import values
from ...module_utils._config.layout import derive
from ...module_utils._config.writer import RenderError, Settings, present, read_keys, text_value
from ...module_utils._findings import Rule
from ...module_utils._host.address import is_loopback
from ...module_utils._host.cpu import layout_for
from .._conversion.compose import PER_NODE, split_nodes
from .cluster import COMPUTE, CONTROLLER, Host
from .measurement import Measurement, check_outliers
from .model import Model

FACT_MISSING = Rule(
    "fact-missing",
    "error",
    "A host was not measured, and its inventory does not say enough in place of that.",
    "A node needs its CPUs and memory, and a host that was asked needs one usable address. Declaring a value "
    "in slurm_node makes its measurement unnecessary. This rule cannot be ignored.",
)

Declared = dict[str, "str | None"]
LAYOUT = ("CPUs", "Boards", "Sockets", "SocketsPerBoard", "CoresPerSocket", "ThreadsPerCore")
_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]*")
_ANY_NAME = re.compile(r'[^\[\], \t"]{1,1024}')


def add_hosts(model: Model) -> None:
    """Define the nodes and name the controllers."""
    cluster, measured = model.cluster, model.bundle.measured
    by_group = _group_settings(model)
    compute, controllers = set(cluster.role(COMPUTE)), dict.fromkeys(cluster.role(CONTROLLER), "")
    owners: dict[tuple[str, str], str] = {}
    memory_measured = []
    for host in cluster.hosts.values():
        if host.name not in compute and host.name not in controllers:
            continue
        with model.faults.caught(host.name):
            name, declared = _declared(model, host, by_group if host.name in compute else {})
            literal = not model.opinionated and (host.name not in compute or _says_hardware(declared))
            if literal:
                model.literal.add(host.name)
            identity = _identity(model, host, name, declared)
            hostname = identity.get("NodeHostname", name)
            _claim(owners, host.name, name, None if "Port" in declared or literal else hostname)
            if ":" in identity.get("NodeAddr", "") and not literal:
                model.need("CommunicationParameters", "EnableIPv6", "An IPv6 address")
            if host.name in controllers:
                address = identity.get("NodeAddr")
                controllers[host.name] = f"{hostname}({address})" if address else hostname
            if host.name in compute and literal:
                model.nodes[name] = present({**identity, **declared})
                model.bundle.node_of[host.name] = name
            elif host.name in compute:
                hardware = _hardware(model, host.name, declared)
                rest = {key: value for key, value in declared.items() if key not in LAYOUT}
                model.nodes[name] = present({**identity, **rest, **hardware})
                model.bundle.node_of[host.name] = name
                if "RealMemory" not in declared:
                    memory_measured.append(host)
    check_outliers(memory_measured, measured, model.faults)
    if "ControlMachine" not in model.typed:
        model.defaults["SlurmctldHost"] = "\n".join(controllers.values())


def _says_hardware(declared: Declared) -> bool:
    return any(map(declared.get, (*LAYOUT, "RealMemory")))


def _group_settings(model: Model) -> dict[str, Declared]:
    found = {}
    for group, data in model.cluster.variables["slurm_node_groups"].items():
        path = f"slurm_node_groups.{group}"
        with model.faults.caught():
            members = model.cluster.members(group, path)
            found[group] = read_keys("slurm.conf", "NodeName", data, path, lenient=model.lenient)
            if len(members) > 1 and (own := [key for key in PER_NODE if found[group].pop(key, None)]):
                raise RenderError(f"{path}.{own[0]}", "Hosts cannot share this.", "Set it in slurm_node.")
    return found


def _declared(model: Model, host: Host, by_group: Mapping[str, Declared]) -> tuple[str, Declared]:
    typed = dict(host.variables["slurm_node"])
    chosen = [typed.pop(key) for key in list(typed) if key.lower() == "nodename"]
    own = read_keys("slurm.conf", "NodeName", typed, "slurm_node", lenient=model.lenient)
    name = _name(
        host.name, chosen[0] if chosen else None, model.bundle.measured[host.name], model.opinionated
    )
    own.update(split_nodes([name], present(own), "slurm_node")[name])

    declared: Declared = {}
    setters: dict[str, str] = {}
    features: list[str] = []
    mine = filter(by_group.__contains__, host.groups)
    for group in sorted(mine, key=lambda each: (-len(model.cluster.groups[each]), each)):  # Larger first.
        for key, value in by_group[group].items():
            if key == "Features":
                features += values.items(value or "")
                continue
            if declared.get(key, value) != value and key not in own:
                _refuse_unless_nested(model, key, setters[key], group)
            declared[key], setters[key] = value, group
    declared.update(own)
    if own.get("Features", "") is not None:
        features += values.items(own.get("Features") or "")
        declared["Features"] = ",".join(dict.fromkeys(features)) or None
    return name, declared


def _refuse_unless_nested(model: Model, key: str, outer: str, inner: str) -> None:
    if not model.cluster.inside(inner, outer):
        message = f"The group {outer} sets another {key} for the same host, and neither is inside the other."
        fix = "Set it in one of them, or decide in the host's slurm_node."
        raise RenderError(f"slurm_node_groups.{inner}.{key}", message, fix)


def _name(host: str, chosen: object, measured: Measurement, plain: bool) -> str:
    if chosen is not None:
        name = text_value(chosen, "slurm_node.NodeName")
    else:
        name = (measured.hostname or "") if is_address(host) else host.partition(".")[0]
    if (
        not (_NAME if plain or chosen is None else _ANY_NAME).fullmatch(name)
        or name.upper() in ("ALL", "DEFAULT")
        or re.search(r"[0-9]{19}", name)
    ):
        fix = "Give the host a name of letters, digits and dashes, in the inventory or here."
        raise RenderError("slurm_node.NodeName", f"{name or 'An address'} cannot name a host in Slurm.", fix)
    return name


def is_address(text: str) -> bool:
    return ":" in text or text.replace(".", "").isdigit()


def _identity(model: Model, host: Host, name: str, declared: Declared) -> Settings:
    if host.name in model.literal and not host.variables["slurm_network"]:
        return present({key: declared.get(key) for key in ("NodeHostname", "NodeAddr")})
    measured = model.bundle.measured[host.name]
    address = measured.address
    fact = host.facts.get("slurm_address")
    if not address and isinstance(fact, Mapping) and "NodeAddr" not in declared:
        if (
            len(model.cluster.hosts) == 1
            and not fact.get("candidates")
            and not host.variables["slurm_network"]
        ):
            address = "127.0.0.1"
        else:
            problem = str(fact.get("problem") or "It has no usable address.")
            fix = "Set slurm_network, or NodeAddr in the host's slurm_node."
            model.faults.report(FACT_MISSING, problem, fix, host.name)
    found = {"NodeHostname": measured.hostname if measured.hostname != name else None, "NodeAddr": address}
    chosen = present({key: declared.get(key, value) for key, value in found.items()})
    if (
        len(model.cluster.hosts) > 1
        and address
        and chosen.get("NodeAddr") == address
        and is_loopback(address)
    ):
        raise RenderError("slurm_address", f"{address} is a loopback address.", "Gather the facts again.")
    return {key: text_value(value, f"slurm_node.{key}") for key, value in chosen.items()}


def _claim(owners: dict[tuple[str, str], str], host: str, name: str, hostname: str | None) -> None:
    for key, value in (("NodeName", name), ("NodeHostname", hostname)):
        if value and owners.setdefault((key, value), host) != host:
            message = f"{owners[key, value]} is called {value} too, so Slurm could not tell them apart."
            fix = "Set another here." if key == "NodeName" else "Give each machine a host name of its own."
            raise RenderError(f"slurm_node.{key}", message, fix)


def _hardware(model: Model, host: str, declared: Declared) -> Settings:
    measured = model.bundle.measured[host]
    given = declared_layout(declared, "slurm_node")
    found = None
    if measured.cpu:
        parameters = values.items(f"{model.setting('SlurmdParameters')},{declared.get('Parameters') or ''}")
        layout = layout_for(measured.cpu, str(model.release), parameters)
        found = (layout.boards, layout.sockets, layout.cores_per_socket, layout.threads_per_core)
    hardware = whole_layout(given, found, "slurm_node.Sockets")
    missing = [] if hardware else ["CPUs"]
    if "RealMemory" not in declared:
        hardware["RealMemory"] = str(measured.usable_mb)
        missing += [] if measured.usable_mb else ["RealMemory"]
    if missing:
        wanted = " and ".join(missing)
        message = f"{wanted} {'are' if missing[1:] else 'is'} neither declared nor measured."
        fix = (
            f"Declare {wanted} in slurm_node or slurm_node_groups, or let the host be reached for its facts."
        )
        model.faults.report(FACT_MISSING, message, fix, host)
    return hardware


def declared_layout(declared: Mapping[str, str | None], path: str) -> dict[str, int]:
    given = {key: values.integer(text, 16) for key in LAYOUT if (text := declared.get(key))}
    if zero := [key for key, number in given.items() if not number]:
        raise RenderError(f"{path}.{zero[0]}", "This cannot be 0.", "Write at least 1.")
    return given


def whole_layout(given: Mapping[str, int], measured: tuple[int, int, int, int] | None, path: str) -> Settings:
    """All five keys of a layout. Declared ones stand; the rest are measured if that fits, else inferred.

    `measured` is boards, sockets in all, cores per socket and threads per core.
    """
    cpus, boards = given.get("CPUs"), given.get("Boards")
    per_board = given.get("SocketsPerBoard")
    sockets = per_board * (boards or (measured[0] if measured else 1)) if per_board else given.get("Sockets")
    declared = (sockets, given.get("CoresPerSocket"), given.get("ThreadsPerCore"))

    shape = [own or other for own, other in zip(declared, measured[1:])] if measured else None
    if shape and cpus in (None, prod(shape), shape[0] * shape[1]):
        boards = boards or (measured[0] if measured and shape[0] % measured[0] == 0 else 1)
    elif cpus:
        shape = [each or 1 for each in declared]
        if None in declared and cpus % prod(shape) == 0:
            shape[declared.index(None)] = cpus // prod(shape)
    elif declared[0] and declared[1]:
        shape = list(derive({key: str(number) for key, number in given.items()})[2:])
    else:
        return {}
    boards = boards or 1
    if shape[0] % boards or given.get("Sockets", shape[0]) != shape[0]:
        message = "The boards and the sockets do not agree."
        raise RenderError(path, message, "Declare Boards and SocketsPerBoard alone.")
    numbers = (cpus or prod(shape), boards, shape[0] // boards, shape[1], shape[2])
    return dict(
        zip(("CPUs", "Boards", "SocketsPerBoard", "CoresPerSocket", "ThreadsPerCore"), map(str, numbers))
    )
