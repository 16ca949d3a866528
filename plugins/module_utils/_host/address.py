"""Which of a host's addresses Slurm should use."""

from __future__ import annotations

import re
import socket
from collections.abc import Sequence
from functools import cache
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network
from typing import Any

from .netlink import Address, DefaultRoute, read_network

# Container and VM bridges have the same address on every host and lead nowhere.
_LOCAL_BRIDGE = re.compile(r"docker\d+|br-[0-9a-f]{12}|(virbr|lxcbr|lxdbr|incusbr|podman|cni|cni-podman)\d+")
_INTERFACE_NAME = re.compile(r"(?![\d.]+$)(?![0-9a-fA-F:]*:[0-9a-fA-F:]*:)[^\s/,]{1,15}")


class NoAddressError(Exception):
    """No address fits, or several do. The text continues a sentence that starts with the host's name."""


def short_hostname() -> str:
    return socket.gethostname().partition(".")[0]


@cache  # The doctor asks about the same addresses for every host.
def is_loopback(host: str) -> bool:
    """Judge an address or a name as it is typed. No name is looked up."""
    try:
        return ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def parse_network(network: str | None) -> IPv4Network | IPv6Network | str | None:
    """A subnet, an interface name, or None where nothing was given."""
    text = (network or "").strip()
    if not text:
        return None
    try:
        return ip_network(text, strict=False)
    except ValueError:
        if _INTERFACE_NAME.fullmatch(text):
            return text
        raise ValueError(
            f"The network {text!r} is neither a subnet nor an interface name. "
            "Write one subnet such as 10.20.0.0/16 or fd00:20::/64, or one name such as eth1."
        ) from None


def candidates(addresses: Sequence[Address]) -> list[Address]:
    """The addresses at which another host could reach this one, each once, IPv4 first."""
    reachable = {
        address.ip: address
        for address in reversed(addresses)
        if address.link.up
        and not address.fleeting
        and not address.ip.is_loopback
        and not (address.ip.version == 6 and address.ip.is_link_local)
    }
    return sorted(reachable.values(), key=lambda address: (address.ip.version, int(address.ip)))


def choose(addresses: Sequence[Address], routes: Sequence[DefaultRoute], network: str | None) -> Address:
    """Choose by `network`, else by the default route, else the only candidate."""
    wanted = parse_network(network)
    offered = candidates(addresses)
    if wanted is None:
        where, matching = "", _by_default(offered, routes)
    elif isinstance(wanted, str):
        where, matching = f" on {wanted}", [a for a in offered if wanted in (a.link.name, a.label)]
        # An alias (eth0:1) belongs to its interface only where that has nothing else.
        matching = [a for a in matching if a.label in (wanted, "")] or matching
    else:
        where, matching = f" in {wanted}", [a for a in offered if a.ip in wanted]
    # Slurm speaks IPv6 only when told to.
    matching = [address for address in matching if address.ip.version == 4] or matching
    if len(matching) == 1:
        return matching[0]
    if not offered:
        raise NoAddressError(
            "has no address that another host could reach (loopback does not count). "
            "Bring up a network interface."
        )
    listing = ", ".join(f"{address.ip} ({address.link.name})" for address in offered)
    trouble = f"{len(matching)} equally good addresses" if matching else "no usable address"
    raise NoAddressError(
        f"has {trouble}{where}. Its candidates are {listing}. "
        "Set slurm_network to a subnet or an interface that holds exactly one of them."
    )


def _by_default(offered: Sequence[Address], routes: Sequence[DefaultRoute]) -> list[Address]:
    ordinary = [
        address
        for address in offered
        if address.link.carrier
        and not address.link.loopback
        and not address.ip.is_link_local
        and not _LOCAL_BRIDGE.fullmatch(address.link.name)
    ]
    for version, metric in sorted({(route.version, route.metric) for route in routes}):
        sources = {
            address.ip: address
            for route in routes
            if (route.version, route.metric) == (version, metric)
            for address in _sources(route, offered, ordinary)
        }
        if sources:
            return list(sources.values())
    return ordinary


def _sources(route: DefaultRoute, offered: Sequence[Address], ordinary: Sequence[Address]) -> list[Address]:
    """The address that the kernel sends from on this route."""
    if named := [address for address in offered if address.ip == route.source]:
        return named
    on_link = [a for a in ordinary if a.link.name == route.interface and not a.secondary]
    on_link = [a for a in on_link if a.ip.version == route.version] or on_link
    # A router's IPv6 advertisement must not turn a dual-stack host away from IPv4.
    if route.version == 6 and (
        v4 := [a for a in ordinary if a.link.name == route.interface and a.ip.version == 4]
    ):
        return v4
    return [a for a in on_link if route.gateway and route.gateway in a.subnet] or on_link


def describe(
    addresses: Sequence[Address], routes: Sequence[DefaultRoute], network: str | None, hostname: str
) -> dict[str, Any]:
    facts: dict[str, Any] = {
        "address": None,
        "interface": None,
        "hostname": hostname,
        "candidates": [str(address.ip) for address in candidates(addresses)],
        "problem": None,
    }
    try:
        chosen = choose(addresses, routes, network)
    except NoAddressError as error:
        return {**facts, "problem": f"{hostname} {error}"}
    return {**facts, "address": str(chosen.ip), "interface": chosen.link.name}


def address_facts(network: str | None = None) -> dict[str, Any]:
    return describe(*read_network(), network, short_hostname())
