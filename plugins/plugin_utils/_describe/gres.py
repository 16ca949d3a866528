"""GPUs and other generic resources: each node's Gres, GresTypes and gres.conf."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ...module_utils._config import values
from ...module_utils._config.hostlist import expand, fold, fold_sorted
from ...module_utils._config.layout import derive
from ...module_utils._config.writer import (
    RenderError,
    Settings,
    hostlist_value,
    line,
    mapping,
    present,
    read_keys,
)
from ...module_utils._findings import Rule
from .cluster import Host
from .measurement import Measurement
from .model import HEADER, Model
from .variable import Variable

GRES_OVERSTATED = Rule(
    "gres-overstated",
    "error",
    "A node declares more GPUs than its host has.",
    "slurmd would register fewer than slurm.conf promises, and the node would become invalid. GPUs that "
    "nvidia-smi and AMD's driver do not show can be declared with their device files in slurm_gres.",
)
VARIABLES = (
    Variable("slurm_gres", "host", "list", []).means(
        "The node's lines of gres.conf, each as its keys. They also give its `Gres`, unless it is declared. "
        "A line for `gpu` replaces the measured GPUs."
    ),
    Variable("slurm_gres_conf", "cluster", "list", []).means(
        "More lines of gres.conf, each as its keys: for all nodes, or with `NodeName` for some, such as "
        "cloud nodes. They give no node a `Gres`."
    ),
    Variable("slurm_use_gpus", "host", "bool", None).means(
        "Offer the node's measured GPUs to jobs. Unset: yes, unless slurm_defaults is false and the node "
        "declares its CPUs or memory."
    ),
)
_PLUGINS = {"nvidia": ("nvml", "nvidia_gpu_env"), "amd": ("rsmi", "amd_gpu_env")}
_UNITS = "KMGTP"
MAKE_DEVICES = "ExecStartPre=-+/bin/sh -c 'timeout 60 nvidia-smi -q -x >/dev/null 2>&1'"
"""The command by which GPUs are measured, so that a boot has every device file that a run has seen."""


def declared_lines(host: Host, lenient: bool = False) -> list[Settings]:
    entries = enumerate(host.variables["slurm_gres"])
    return [read_line(entry, f"slurm_gres[{index}]", lenient) for index, entry in entries]


def read_line(entry: object, path: str, lenient: bool) -> Settings:
    settings = present(read_keys("gres.conf", "NodeName", entry, path, lenient=lenient))
    if "Name" not in settings and set(settings) != {"AutoDetect"}:
        raise RenderError(path, "This line does not say which resource it is for.", "Give it a Name.")
    return dict(sorted(settings.items(), key=lambda pair: (pair[0] != "Name", pair[0])))


def uses_gpus(model: Model, host: Host) -> bool:
    wanted = host.variables["slurm_use_gpus"]
    return host.name not in model.literal if wanted is None else bool(wanted)


def device_files(settings: Settings) -> list[str]:
    return expand(settings.get("File") or settings.get("MultipleFiles", ""))


def contribute(model: Model) -> None:
    lines_of: dict[str, list[str]] = {}
    shared = list(_shared_lines(model))
    for_all = [each for each in shared if "NodeName" not in each]
    known: dict[str, list[Settings]] = {}
    by_site = "gres.conf" in model.cluster.variables["slurm_files"]
    for host, name in model.bundle.node_of.items():
        with model.faults.caught(host):
            for settings in (
                () if by_site else _lines(model, model.cluster.hosts[host], model.nodes[name], for_all, known)
            ):
                lines_of.setdefault(name, []).append(line(settings))
    if written := [*(f"{line(each)}\n" for each in shared), *_folded(lines_of)]:
        model.bundle.config["gres.conf"] = HEADER + "".join(written)
    ours = (
        name for host, name in model.bundle.node_of.items() if uses_gpus(model, model.cluster.hosts[host])
    )
    declared = {model.nodes[name].get("Gres", "") for name in (model.nodes if model.opinionated else ours)}
    for kind in sorted({item.partition(":")[0] for each in declared for item in values.items(each)}):
        model.need("GresTypes", kind, "A node's Gres")
    _make_devices_first(model)


def _make_devices_first(model: Model) -> None:
    """slurmd exits over a missing device file, and NVIDIA's appear only when something uses the driver."""
    text = model.bundle.config.get("gres.conf") or model.cluster.variables["slurm_files"].get("gres.conf")
    if "/dev/nvidia" in str(text):
        hosts = (
            host
            for host, name in model.bundle.node_of.items()
            if "gpu" in model.nodes[name].get("Gres", "")
            and (model.opinionated or uses_gpus(model, model.cluster.hosts[host]))
        )
        unit = f"[Unit]\nAfter=nvidia-persistenced.service\n\n[Service]\n{MAKE_DEVICES}\n"
        model.add_drop_in("slurmd", "gpus", unit, hosts)


def _shared_lines(model: Model) -> Iterator[Settings]:
    for index, entry in enumerate(model.cluster.variables["slurm_gres_conf"]):
        path = f"slurm_gres_conf[{index}]"
        given = dict(mapping(entry, path))
        typed = next((key for key in given if key.lower() == "nodename"), None)
        nodes = {"NodeName": hostlist_value(given.pop(typed), f"{path}.{typed}")} if typed else {}
        yield {**nodes, **read_line(given, path, model.lenient)}


def _folded(lines_of: Mapping[str, Sequence[str]]) -> Iterator[str]:
    """Slurm numbers a node's devices in the order of its lines, so nodes share all of theirs or none."""
    alike: dict[tuple[str, ...], list[str]] = {}
    for name, texts in lines_of.items():
        alike.setdefault(tuple(texts), []).append(name)
    for nodes, shared in sorted((fold_sorted(names), each) for each, names in alike.items()):
        yield from (f"NodeName={nodes} {text}\n" for text in shared)


def _lines(
    model: Model, host: Host, node: Settings, for_all: Sequence[Settings], known: dict[str, list[Settings]]
) -> list[Settings]:
    """The node's lines of gres.conf. Completes its Gres from them. `known` is by kind of GPU node."""
    lines = declared_lines(host, model.lenient)
    if host.name in model.literal and not uses_gpus(model, host):
        return lines
    gres = values.items(node.get("Gres", ""))
    if uses_gpus(model, host) and not any(each.get("Name", "gpu") == "gpu" for each in (*lines, *for_all)):
        measured = model.bundle.measured[host.name]
        gpus = _as_declared(
            model, host, measured.gpus, [each for each in gres if each.partition(":")[0] == "gpu"]
        )
        if gpus:
            kind = repr((gpus, measured.gpu_plugins, measured.cpu, derive(node)))
            known[kind] = known.get(kind) or _gpu_lines(gpus, measured, node)
            lines = [*known[kind], *lines]
    counts: Counter[str] = Counter()
    for each in lines:
        if "Name" in each and not any(item.partition(":")[0] == each["Name"] for item in gres):
            counts[":".join(filter(None, (each["Name"], each.get("Type"))))] += _count(each)
    if counts:
        node["Gres"] = ",".join([*gres, *(f"{kind}:{count}" for kind, count in counts.items())])
    return lines


def _count(settings: Settings) -> int:
    text = settings.get("Count", "").upper()
    if not text:
        return len(expand(settings["File"])) if "File" in settings else 1
    number = text.rstrip(_UNITS)
    if not number.isdigit() or not number.isascii() or len(text) > len(number) + 1 or len(number) > 19:
        raise RenderError("slurm_gres", f"Count={text} is no count.", "Write a number, with K, M, G or T.")
    return int(number) << 10 * (_UNITS.find(text[-1]) + 1)


def _as_declared(
    model: Model, host: Host, gpus: Sequence[Mapping[str, Any]] | None, declared: list[str]
) -> list[Mapping[str, Any]]:
    """The measured GPUs that a declared Gres stands for, under its names."""
    if gpus is None or not declared:
        return list(gpus or ())
    chosen: dict[int, Mapping[str, Any]] = {}
    for item in declared:
        parts = item.split(":")[1:]
        count = int(parts.pop()) if parts and parts[-1].isdigit() else 1
        kind = parts[0] if parts else ""
        free = [index for index in range(len(gpus)) if index not in chosen]
        fitting = [index for index in free if kind in gpus[index]["type"]] or (
            free if len(declared) == 1 else []
        )
        if len(fitting) < count:
            found = ", ".join(
                f"{number} {each}" for each, number in Counter(gpu["type"] for gpu in gpus).items()
            )
            message = f"Gres has {item}, but the host has {found or 'no GPU'}, so Slurm would drain it."
            fix = "Correct Gres, repair the driver, or declare the device files in slurm_gres."
            model.faults.add(GRES_OVERSTATED.finding(message, fix), host.name)
        chosen.update({index: {**gpus[index], "type": kind, "renamed": True} for index in fitting[:count]})
    return [chosen[index] for index in sorted(chosen)]


def _gpu_lines(gpus: Sequence[Mapping[str, Any]], measured: Measurement, node: Settings) -> list[Settings]:
    lines: list[Settings] = []
    for gpu in gpus:
        plugin, flag = _PLUGINS[gpu["vendor"]]
        settings = present({"Name": "gpu", "Type": gpu["type"] or None})
        # AutoDetect adds the links between GPUs, and drains a node whose Type or Cores it does not confirm.
        if f"gpu_{plugin}" in measured.gpu_plugins and not gpu.get("renamed") and not gpu["mig_profile"]:
            settings["AutoDetect"] = plugin
        else:
            settings.update(present({"Cores": _cores(gpu["sockets"], measured, node), "Flags": flag}))
        if gpu["files"][1:]:
            lines.append({**settings, "MultipleFiles": ",".join(gpu["files"])})
        elif lines and "File" in lines[-1] and lines[-1] == {**settings, "File": lines[-1]["File"]}:
            lines[-1]["File"] = fold([*expand(lines[-1]["File"]), *gpu["files"]])
        else:
            lines.append({**settings, "File": gpu["files"][0]})
    return lines


def _cores(sockets: Sequence[int], measured: Measurement, node: Settings) -> str | None:
    """Whole sockets, by Slurm's own numbers for their cores, which hold only for the measured layout."""
    _, _, total, size, _ = derive(node)
    if not measured.cpu or (total, size) != (measured.cpu["sockets"], measured.cpu["cores_per_socket"]):
        return None
    return (
        ",".join(f"{each * size}-{(each + 1) * size - 1}" for each in sockets)
        if 0 < len(sockets) < total
        else None
    )
