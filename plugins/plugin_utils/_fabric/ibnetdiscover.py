"""The output of ibnetdiscover."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from ...module_utils._fabric.model import Adapter, Fabric, FabricError

_DEVICE = re.compile(r'(Switch|Ca|Hca|Rt)\s+\d+\s+"([^"]+)"(?:\s*#\s*"(.*)")?', re.IGNORECASE)
_GUID = r"(?:\(([0-9a-f]{1,16})\))?"
_NUMBER = r"\[(\d{1,5})\](?:\[ext \d+\])?"
_PORT = re.compile(rf'{_NUMBER}\s*{_GUID}\s*"([^"]+)"\s*{_NUMBER}\s*{_GUID}', re.IGNORECASE)
_SYSTEM = re.compile(r"sysimgguid=0x([0-9a-f]{1,16})", re.IGNORECASE)
_IDENTITY = re.compile(r"[SHR]-([0-9a-f]{16})", re.IGNORECASE)
_MANAGED_SWITCH = re.compile(r"MF\d+;([^:]+):[^/]*((?:/[^/]+)*)")
_HOST_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,252}")
_FACTORY_TEXT = re.compile(
    r"mellanox|nvidia|qlogic|voltaire|infiniscale|infinihost|connectx|connectib|bluefield|switchx|technologies",
    re.IGNORECASE,
)
_NO_HOST = re.compile(
    r"localhost\d?(\..*)?|none|unknown|MT\d{4,5}|HCA-?\d*|(mlx\d|qib|hfi1)_?\d+", re.IGNORECASE
)
_AGGREGATION = "aggregation node"


@dataclass
class _Device:
    kind: str
    description: str
    system: int
    ports: list[tuple[int, re.Match[str]]] = field(default_factory=list)
    """With the number of their line."""


def is_dump(text: str) -> bool:
    pattern = r'^[ \t]*((Switch|Ca|Hca)[ \t]+\d+[ \t]+"|(SW|CA) +\d+ +\d+ 0x|# Topology file:)'
    return bool(re.search(pattern, text, re.MULTILINE | re.IGNORECASE))


def read(text: str, origin: str) -> Fabric:
    """`origin` names the dump in errors. Several dumps in one text, as of separate subnets, add up."""
    devices = _devices(text, origin)
    switches = {key: device for key, device in devices.items() if device.kind == "switch"}
    if not switches:
        fix = "Save the output of plain `ibnetdiscover`, run as root and without -p or -l."
        raise FabricError(f"{origin} describes no InfiniBand switch. {fix}")
    fabric = Fabric({_identity(key): _switch_name(each.description) for key, each in switches.items()})
    fabric.surveyed = set(fabric.switches)
    adapters: dict[Adapter, None] = {}
    for key, device in devices.items():
        for number, port in device.ports:
            own_port, _, peer_key, _, peer_guid = port.groups()
            if peer_key not in devices:
                message = f"{peer_key[:40]} is cabled here but not described, so the dump is cut short."
                raise FabricError(f"{origin}:{number}: {message} Save it again.")
            peer = devices[peer_key]
            if key in switches and peer_key in switches:
                fabric.link(_identity(key), _identity(peer_key))
            elif key in switches:
                adapters[_adapter(_identity(key), own_port, peer_key, peer, peer_guid)] = None
    fabric.adapters = list(adapters)
    return fabric


def is_part_of_switch(adapter: Adapter) -> bool:
    """Switches that compute collectives show that unit as one more adapter."""
    return _AGGREGATION in adapter.label.lower()


def _devices(text: str, origin: str) -> dict[str, _Device]:
    devices: dict[str, _Device] = {}
    device, system = None, 0
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if line.startswith("["):
            port = _PORT.match(line)
            if not port or not device:
                raise FabricError(
                    f"{origin}:{number}: This is no whole line about a port. Save the dump again."
                )
            device.ports.append((number, port))
        elif match := _SYSTEM.match(line):
            system = int(match[1], 16)
        elif match := _DEVICE.match(line):
            device = devices.setdefault(match[2], _Device(match[1].lower(), (match[3] or "").strip(), system))
            system = 0
    return devices


def _identity(key: str) -> str:
    match = _IDENTITY.fullmatch(key)
    return match[1].lower() if match else key


def _switch_name(description: str) -> str:
    if managed := _MANAGED_SWITCH.fullmatch(description):
        # The modules of a director switch share its name, and differ in their slot.
        return "-".join([managed[1], *(slot for slot in managed[2].split("/") if slot not in ("", "U1"))])
    return "" if _FACTORY_TEXT.search(description) and " " in description else description


def _adapter(switch: str, port: str, key: str, device: _Device, port_guid: str | None) -> Adapter:
    own = _IDENTITY.fullmatch(key)
    guids = tuple(int(each, 16) for each in (port_guid, own and own[1]) if each)
    host, *rest = device.description.split() or [""]
    factory = _FACTORY_TEXT.fullmatch(host) or "technologies" in device.description.lower()
    named = (
        device.kind != "rt" and _HOST_NAME.fullmatch(host) and not factory and not _NO_HOST.fullmatch(host)
    )
    label = f"{device.description[:64] or 'no description'} ({_identity(key)})"
    return Adapter(
        switch, port, label, host if named else "", " ".join(rest) if named else "", guids, device.system
    )
