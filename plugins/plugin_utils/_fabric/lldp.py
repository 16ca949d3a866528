"""What hosts and switches report of their neighbours, as `lldpctl -f json` or `-f json0` prints it."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

from ...module_utils._fabric.model import Adapter, Fabric, FabricError


class _Neighbour(NamedTuple):
    interface: str
    """The reporter's own."""
    chassis: str
    name: str
    port: str
    forwards: bool | None
    """Whether it calls itself a bridge or router; None if it does not say."""


def read(reports: Mapping[str, Any], hosts: Collection[str] = (), switches: Collection[str] = ()) -> Fabric:
    """Join reports, given by the name of who made each.

    `hosts` and `switches` name what is known to be one. Others are taken for what they call themselves.
    """
    seen = {reporter: list(_neighbours(report, reporter)) for reporter, report in reports.items()}
    known_hosts, known_switches = set(map(short, hosts)), set(map(short, switches))
    fabric = Fabric()

    def is_switch(neighbour: _Neighbour, seen_by_host: bool) -> bool:
        name = short(neighbour.name)
        claims = seen_by_host if neighbour.forwards is None else neighbour.forwards
        return name in known_switches or (name not in known_hosts and claims)

    chassis_of: dict[str, str] = {}
    for reporter, neighbours in seen.items():
        for each in neighbours:
            if is_switch(each, short(reporter) in known_hosts or (len(neighbours) <= 2 and not switches)):
                fabric.switches[each.chassis] = each.name.partition(".")[0]
                chassis_of[short(each.name)] = each.chassis
    adapters: dict[tuple[str, str, str], Adapter] = {}
    for reporter, neighbours in seen.items():
        name = short(reporter)
        uplinks = {each.interface for each in neighbours if each.chassis in fabric.switches}
        has_stations = any(each.forwards is False and each.interface not in uplinks for each in neighbours)
        if name not in known_hosts and (name in known_switches or name in chassis_of or has_stations):
            own = chassis_of.get(name, name)
            fabric.switches.setdefault(own, reporter.partition(".")[0])
            fabric.surveyed.add(own)
            for each in neighbours:
                if each.chassis in fabric.switches:
                    fabric.link(own, each.chassis)
                else:
                    adapter = Adapter(own, each.interface, each.name or each.chassis, each.name, each.port)
                    adapters.setdefault((own, short(adapter.label), each.port), adapter)
        else:
            for each in neighbours:
                if each.chassis in fabric.switches:
                    adapter = Adapter(each.chassis, each.port, reporter, reporter, each.interface)
                    adapters[each.chassis, name, each.interface] = adapter
    fabric.adapters = list(adapters.values())
    return fabric


def short(name: str) -> str:
    """A host name without its domain and letter case. An address stays whole."""
    return name if name.replace(".", "").isdigit() else name.partition(".")[0].lower()


def is_report(data: object) -> bool:
    return isinstance(data, Mapping) and "lldp" in data


def _neighbours(report: Any, reporter: str) -> Iterator[_Neighbour]:
    try:
        for section in _each(report["lldp"]):
            for interface, entry in _named(section.get("interface"), "chassis"):
                for name, chassis in _named(entry.get("chassis"), "id"):
                    port: Any = next(iter(_each(entry.get("port"))), {})
                    kinds = {
                        each["type"] for each in _each(chassis.get("capability")) if _is_on(each["enabled"])
                    }
                    forwards = bool(kinds & {"Bridge", "Router"}) if kinds else None
                    identity = _text(chassis["id"]).lower()
                    yield _Neighbour(interface, identity, name, _port_name(port), forwards)
    except (AttributeError, KeyError, TypeError):
        message = f"The report of {reporter} is not what `lldpctl -f json` prints."
        raise FabricError(f"{message} Save that command's output again.") from None


def _each(value: Any) -> list[Any]:
    """lldpctl prints a list only where there are several."""
    return value if isinstance(value, list) else [value] if value else []


def _named(value: Any, own_key: str) -> Iterator[tuple[str, Any]]:
    """Entries with their names, which are keys around them, fields within them, or absent."""
    for entry in _each(value):
        if own_key in entry and not (len(entry) == 1 and own_key in entry[own_key]):
            yield _text(entry.get("name")), entry
        else:
            yield from entry.items()


def _text(value: Any) -> str:
    first = next(iter(_each(value)), "")
    return str(first.get("value", "") if isinstance(first, Mapping) else first)


def _is_on(value: object) -> bool:
    return value in (True, "on", "true")


def _port_name(port: Any) -> str:
    """Linux gives its hardware address as a port's ID, and the interface's name as its description."""
    identity: Any = next(iter(_each(port.get("id"))), {})
    return (identity.get("type") == "mac" and _text(port.get("descr"))) or _text(identity)
