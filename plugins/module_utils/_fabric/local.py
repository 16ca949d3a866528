"""What one host knows of its own cabling."""

from __future__ import annotations

import json
import re
import socket
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .._host.commands import NOT_FOUND, Runner, run
from .model import FabricError

_IBNETDISCOVER_SECONDS = 600


def fabric_facts(lldp: bool, ibnetdiscover: Sequence[str] | None, runner: Runner = run) -> dict[str, Any]:
    facts: dict[str, Any] = {"hostname": socket.gethostname(), "infiniband": infiniband_devices()}
    if lldp:
        output = _output(runner, ["lldpctl", "-f", "json"], 30, "Install and start lldpd, and run as root.")
        try:
            facts["lldp"] = json.loads(output)
        except ValueError:
            raise FabricError("lldpctl printed no JSON. Install lldpd 1.0 or later.") from None
    if ibnetdiscover:
        fix = "Install infiniband-diags, and run as root on a host with an active InfiniBand port."
        facts["ibnetdiscover"] = _output(runner, ibnetdiscover, _IBNETDISCOVER_SECONDS, fix)
    return facts


def infiniband_devices(root: Path = Path("/sys/class/infiniband")) -> dict[str, list[str]]:
    """Each device's own GUID and those of its ports, in hexadecimal. A port's ends its first GID."""
    devices = {}
    for device in sorted(root.glob("*")):
        guids = (_guid(path) for path in (device / "node_guid", *sorted(device.glob("ports/*/gids/0"))))
        devices[device.name] = list(dict.fromkeys(filter(None, guids)))
    return devices


def _guid(path: Path) -> str | None:
    try:
        digits = path.read_text(encoding="ascii").strip().replace(":", "")[-16:]
    except (OSError, ValueError):
        return None  # A port that is down, or virtual and unassigned, has none to read.
    return digits if re.fullmatch("[0-9a-f]{16}", digits) and int(digits, 16) else None


def _output(runner: Runner, argv: Sequence[str], seconds: float, fix: str) -> str:
    result = runner(argv, timeout=seconds)
    if result.status:
        cause = (result.stderr.strip() or result.stdout.strip()).rpartition("\n")[2][:300]
        fault = "is not installed" if result.status == NOT_FOUND else f"failed: {cause}"
        raise FabricError(f"{argv[0]} {fault}. {fix}")
    return result.stdout
