"""A host's GPUs: NVIDIA's through nvidia-smi, with their MIG instances, and AMD's through sysfs."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from .commands import Runner, run
from .cpu import parse_cpu_list, read_sysfs

_MIG_LINE = re.compile(r"^\s+MIG (\S+)\s+Device\s+(\d+):", re.MULTILINE)
_NOT_THE_MODEL = frozenset(("nvidia", "tesla", "geforce", "quadro", "amd", "radeon", "instinct", "gpu"))


def gpu_facts(runner: Runner = run, root: Path = Path("/")) -> list[dict[str, Any]]:
    """In the order of the PCI bus, which is how Slurm and the vendors' libraries number them."""
    return [*_nvidia(runner, root), *_amd(root)]


def gres_type(model: str) -> str:
    """A short name such as a100. It is part of the name that Slurm's AutoDetect finds, as that demands."""
    words = [word for word in re.split(r"[^a-z0-9]+", model.lower()) if word and word not in _NOT_THE_MODEL]
    numbered = next((index for index, word in enumerate(words) if re.search(r"\d", word)), len(words))
    return "_".join(words[: numbered + 1]) or "unknown"


def _gpu(root: Path, vendor: str, model: str, bus_id: str, files: list[str], mig: str = "") -> dict[str, Any]:
    cpus = read_sysfs(root / "sys/bus/pci/devices" / bus_id / "local_cpulist")
    return {
        "vendor": vendor,
        "model": model,
        "type": f"{gres_type(model)}_{mig}" if mig else gres_type(model),
        "mig_profile": mig or None,
        "bus_id": bus_id,
        "files": files,
        "cpus": cpus or None,
        "sockets": _sockets(root, parse_cpu_list(cpus)),
    }


def _sockets(root: Path, cpus: set[int]) -> list[int]:
    """Numbered as slurmd does, by their first processor."""
    lists = {
        read_sysfs(place)
        for place in root.glob("sys/devices/system/cpu/cpu[0-9]*/topology/core_siblings_list")
    }
    packages = sorted((parse_cpu_list(each) for each in lists if each), key=min)
    return [index for index, package in enumerate(packages) if package & cpus]


def _nvidia(runner: Runner, root: Path) -> Iterator[dict[str, Any]]:
    report = runner(["nvidia-smi", "-q", "-x"], timeout=60)
    try:
        cards = ElementTree.fromstring(report.stdout).findall("gpu")
    except ElementTree.ParseError:
        return
    divided = any(card.find("mig_devices/mig_device") is not None for card in cards)
    listing = (
        re.split(r"^GPU \d+:", runner(["nvidia-smi", "-L"]).stdout, flags=re.MULTILINE) if divided else []
    )
    for card in cards:
        minor, model = card.findtext("minor_number", ""), card.findtext("product_name", "")
        if not minor.isdigit():
            continue  # It has fallen off the bus.
        # nvidia-smi pads the PCI domain to eight digits, and sysfs to four.
        bus_id, device = card.get("id", "").lower()[-12:], f"/dev/nvidia{minor}"
        if card.findtext("mig_mode/current_mig") != "Enabled":
            yield _gpu(root, "nvidia", model, bus_id, [device])
            continue
        own = next((part for part in listing if card.findtext("uuid", "?") in part), "")
        profiles = {index: profile for profile, index in _MIG_LINE.findall(own)}
        minors = dict(re.findall(r"(\S+) (\d+)", read_sysfs(root / "proc/driver/nvidia-caps/mig-minors")))
        for instance in card.findall("mig_devices/mig_device"):
            outer = f"gpu{minor}/gi{instance.findtext('gpu_instance_id')}"
            rights = (f"{outer}/access", f"{outer}/ci{instance.findtext('compute_instance_id')}/access")
            profile = profiles.get(instance.findtext("index", ""))
            if profile and all(each in minors for each in rights):
                files = [device, *(f"/dev/nvidia-caps/nvidia-cap{minors[each]}" for each in rights)]
                yield _gpu(root, "nvidia", model, bus_id, files, profile)


def _amd(root: Path) -> Iterator[dict[str, Any]]:
    for node in sorted(root.glob("sys/class/kfd/kfd/topology/nodes/[0-9]*"), key=lambda each: int(each.name)):
        known = {
            key: int(value) for key, value in re.findall(r"(\w+) (\d+)", read_sysfs(node / "properties"))
        }
        if not known.get("simd_count") or not known.get("drm_render_minor"):
            continue
        location, name = known.get("location_id", 0), f"renderD{known['drm_render_minor']}"
        # Partitions of one card differ in the function number, which is 0 for the card itself.
        bus_id = f"{known.get('domain', 0):04x}:{location >> 8:02x}:{location >> 3 & 31:02x}.0"
        major, rest = divmod(known.get("gfx_target_version", 0), 10000)
        model = read_sysfs(root / "sys/bus/pci/devices" / bus_id / "product_name")
        yield _gpu(
            root, "amd", model or f"gfx{major}{rest // 100:x}{rest % 100:x}", bus_id, [f"/dev/dri/{name}"]
        )
