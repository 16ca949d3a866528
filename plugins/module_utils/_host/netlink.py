"""The host's addresses and default routes, asked of the kernel, since minimal hosts lack `ip`."""

from __future__ import annotations

import socket
import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

_HEADER = struct.Struct("=IHHII")
_ATTRIBUTE = struct.Struct("=HH")
_LINK = struct.Struct("=BxHiII")
_ADDRESS = struct.Struct("=BBBBI")
_ROUTE = struct.Struct("=BBBBBBBBI")
_NEXT_HOP = struct.Struct("=HBBi")

_NLMSG_ERROR, _NLMSG_DONE = 2, 3
_DUMP_REQUEST = 0x301
_RTM_GETLINK, _RTM_GETADDR, _RTM_GETROUTE = 18, 22, 26
_IFLA_IFNAME = 3
_IFF_UP, _IFF_LOOPBACK, _IFF_RUNNING = 0x1, 0x8, 0x40
_IFA_ADDRESS, _IFA_LOCAL, _IFA_LABEL = 1, 2, 3
_IFA_F_SECONDARY_OR_TEMPORARY, _IFA_F_DADFAILED, _IFA_F_DEPRECATED = 0x01, 0x08, 0x20
_RTA_OIF, _RTA_GATEWAY, _RTA_PRIORITY, _RTA_PREFSRC, _RTA_MULTIPATH = 4, 5, 6, 7, 9
_RT_TABLE_MAIN, _RTN_UNICAST = 254, 1
_FAMILIES = {socket.AF_INET: 4, socket.AF_INET6: 6}


@dataclass(frozen=True)
class Link:
    name: str
    up: bool
    carrier: bool
    loopback: bool


@dataclass(frozen=True)
class Address:
    ip: IPv4Address | IPv6Address
    subnet: IPv4Network | IPv6Network
    link: Link
    label: str = ""
    """An IPv4 alias such as eth0:1."""
    secondary: bool = False
    """A further IPv4 address in a subnet, often a floating one."""
    fleeting: bool = False
    """An IPv6 privacy address, or one that has expired or clashed."""


@dataclass(frozen=True)
class DefaultRoute:
    version: int
    interface: str
    metric: int = 0
    gateway: IPv4Address | IPv6Address | None = None
    source: IPv4Address | IPv6Address | None = None


def read_network() -> tuple[list[Address], list[DefaultRoute]]:
    links = parse_links(_dump(_RTM_GETLINK, _LINK))
    return (
        parse_addresses(_dump(_RTM_GETADDR, _ADDRESS), links),
        parse_default_routes(_dump(_RTM_GETROUTE, _ROUTE), links),
    )


def parse_links(messages: Iterable[bytes]) -> dict[int, Link]:
    links = {}
    for message in messages:
        _, _, index, flags, _ = _LINK.unpack_from(message)
        name = _text(_attributes(message[_LINK.size :])[_IFLA_IFNAME])
        links[index] = Link(
            name, bool(flags & _IFF_UP), bool(flags & _IFF_RUNNING), bool(flags & _IFF_LOOPBACK)
        )
    return links


def parse_addresses(messages: Iterable[bytes], links: dict[int, Link]) -> list[Address]:
    addresses = []
    for message in messages:
        family, prefix, flags, _, index = _ADDRESS.unpack_from(message)
        if family not in _FAMILIES or index not in links:
            continue
        attributes = _attributes(message[_ADDRESS.size :])
        # On a point-to-point link IFA_ADDRESS is the peer's.
        ip = ip_address(attributes.get(_IFA_LOCAL) or attributes[_IFA_ADDRESS])
        marked = bool(flags & _IFA_F_SECONDARY_OR_TEMPORARY)
        addresses.append(
            Address(
                ip,
                ip_network(f"{ip}/{prefix}", strict=False),
                links[index],
                label=_text(attributes.get(_IFA_LABEL, b"")),
                secondary=ip.version == 4 and marked,
                fleeting=ip.version == 6 and (marked or bool(flags & (_IFA_F_DADFAILED | _IFA_F_DEPRECATED))),
            )
        )
    return addresses


def parse_default_routes(messages: Iterable[bytes], links: dict[int, Link]) -> list[DefaultRoute]:
    routes = []
    for message in messages:
        family, prefix, _, _, table, _, _, kind, _ = _ROUTE.unpack_from(message)
        if family not in _FAMILIES or prefix or table != _RT_TABLE_MAIN or kind != _RTN_UNICAST:
            continue
        attributes = _attributes(message[_ROUTE.size :])
        metric, source = _number(attributes.get(_RTA_PRIORITY)), _ip(attributes.get(_RTA_PREFSRC))
        routes += [
            DefaultRoute(_FAMILIES[family], links[index].name, metric, _ip(gateway), source)
            for index, gateway in _next_hops(attributes)
            if index in links
        ]
    return routes


def _next_hops(attributes: dict[int, bytes]) -> Iterator[tuple[int, bytes | None]]:
    yield _number(attributes.get(_RTA_OIF)), attributes.get(_RTA_GATEWAY)
    for (_, _, _, index), rest in _records(attributes.get(_RTA_MULTIPATH, b""), _NEXT_HOP):
        yield index, _attributes(rest).get(_RTA_GATEWAY)


def _dump(request: int, body: struct.Struct) -> Iterator[bytes]:
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE) as kernel:
        kernel.settimeout(10)
        kernel.send(_HEADER.pack(_HEADER.size + body.size, request, _DUMP_REQUEST, 1, 0) + bytes(body.size))
        while True:
            for (_, kind, *_), message in _records(kernel.recv(1 << 20), _HEADER):
                if kind == _NLMSG_DONE:
                    return
                if kind == _NLMSG_ERROR:
                    raise OSError(-struct.unpack_from("=i", message)[0], "The kernel did not list addresses")
                yield message


def _records(data: bytes, header: struct.Struct) -> Iterator[tuple[tuple[int, ...], bytes]]:
    """Split records that start with their own length and are padded to four bytes."""
    offset = 0
    while offset + header.size <= len(data):
        fields = header.unpack_from(data, offset)
        length = max(fields[0], header.size)
        yield fields, data[offset + header.size : offset + length]
        offset += (length + 3) & ~3


def _attributes(data: bytes) -> dict[int, bytes]:
    return {kind: value for (_, kind), value in _records(data, _ATTRIBUTE)}


def _text(value: bytes) -> str:
    return value.rstrip(b"\0").decode(errors="replace")


def _number(value: bytes | None) -> int:
    return int(struct.unpack("=I", value)[0]) if value else 0


def _ip(value: bytes | None) -> IPv4Address | IPv6Address | None:
    return ip_address(value) if value else None
