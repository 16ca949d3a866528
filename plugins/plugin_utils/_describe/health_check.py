"""A health check made from each node's definition."""

from __future__ import annotations

import shlex
from collections.abc import Iterable

from ...module_utils._config.writer import RenderError, text_value
from ...module_utils._store.files import HOOKS
from .cluster import CONTROLLER, Host
from .gres import declared_lines, device_files, uses_gpus
from .model import HEADER, Model
from .variable import Variable

VARIABLES = (
    Variable("slurm_health_check", "cluster", "bool", None).means(
        "Drain a node whose required mount, GPU or memory goes missing. Unset: on if a mount is required."
    ),
    Variable("slurm_required_mounts", "host", "list", []).means(
        "Mount points without which the node must run no job."
    ),
)
_FOLDERS = "/usr/local/bin:/usr/bin:/bin:/opt/slurm/bin"
REASON = "slurmwright health check:"
_HEAD = """\
faults=
fault() { faults="$faults${faults:+;} $1"; }
mounted() {
    timeout -s KILL 10 stat -f "$1/." >/dev/null 2>&1
    case $? in 124 | 137) fault "$1 hangs"; return ;; esac
    findmnt --noheadings --types noautofs --mountpoint "$1" >/dev/null || fault "$1 is not mounted"
}
device() { [ -e "$1" ] || fault "$1 is missing"; }
on_bus() { [ -e "/sys/bus/pci/devices/$1" ] || fault "the GPU $1 has left the bus"; }
nvidia() {
    found=$(timeout -s KILL 20 nvidia-smi -L 2>/dev/null | grep -c '^GPU [0-9]')
    [ "$found" -ge "$1" ] || fault "$found of $1 GPUs answer"
}
memory() {
    found=$(awk '$1 == "MemTotal:" { print int($2 / 1024) }' /proc/meminfo)
    [ "$found" -ge "$1" ] || fault "$found of $1 MiB of memory are left"
}

"""
_TAIL = """
# A reason that someone else gave is neither replaced nor lifted.
node=$(sinfo --noheader --all --Node --nodes "${SLURMD_NODENAME:?}" --format '%T %E' | head -n 1)
# A resumed node keeps its old reason until its next job.
case $node in drain* | down* | fail* | inval* | reboot* | '') reason=${node#* } ;; *) reason=none ;; esac
# As slurmd starts after `scontrol reboot`, sinfo does not show whether the node is drained.
case $node in
    reboot*) scontrol show node "$SLURMD_NODENAME" | grep -q ' State=[^ ]*DRAIN' || reason=none ;;
esac
case $reason in none | "$ours"*) ;; *) exit 0 ;; esac
if [ -n "$faults" ] && [ "$reason" != "$ours$faults" ]; then
    scontrol update "NodeName=$SLURMD_NODENAME" State=DRAIN "Reason=$ours$faults"
elif [ -z "$faults" ] && [ "$reason" != none ]; then
    scontrol update "NodeName=$SLURMD_NODENAME" State=RESUME
fi
"""
_OF_DEFINITION = """\
declared=$(sinfo --noheader --all --Node --nodes "${SLURMD_NODENAME:?}" --format %m | head -n 1)
memory $((${declared:-0} * 9 / 10))
"""
"""A cloud node may register with a tenth less."""


def contribute(model: Model) -> None:
    if not _is_wanted(model):
        return
    model.need("HealthCheckProgram", path_of(model), "The health check")
    model.defaults["HealthCheckInterval"] = "300"
    alike: dict[str, list[str]] = {}
    for name in model.bundle.node_of:
        with model.faults.caught(name):
            alike.setdefault(_lines(_checks(model, model.cluster.hosts[name])), []).append(name)
    for checks, names in alike.items():
        model.add_file(path_of(model), _script(model, checks), names, 0o755)


def of_images(model: Model) -> dict[str, str]:
    """By its path, the check of nodes that nobody has measured. It has the mounts that all others need."""
    if not _is_wanted(model):
        return {}
    first, *others = map(_mounts, _examples(model))
    common = set(first).intersection(*others)
    checks = _lines(("mounted", mount) for mount in first if mount in common)
    return {path_of(model): _script(model, checks + _OF_DEFINITION)}


def _examples(model: Model) -> list[Host]:
    """Where the inventory has no node, the controller's variables stand for those of images."""
    names = model.bundle.node_of or model.cluster.role(CONTROLLER)[: model.self_configuring]
    return [model.cluster.hosts[name] for name in names]


def _is_wanted(model: Model) -> bool:
    wanted = model.cluster.variables["slurm_health_check"]
    if wanted is None:
        return any(host.variables["slurm_required_mounts"] for host in _examples(model))
    return bool(wanted)


def path_of(model: Model) -> str:
    return f"{model.cluster.config_dir}/{HOOKS}/health-check"


def _lines(checks: Iterable[tuple[str, str]]) -> str:
    return "".join(f"{shlex.join(check)}\n" for check in checks)


def _script(model: Model, checks: str) -> str:
    prefix = model.cluster.prefix
    folders = f"{prefix}/bin:{_FOLDERS}" if prefix else _FOLDERS
    return f"#!/bin/sh\n{HEADER}export PATH={folders}\nours='{REASON}'\n{_HEAD}{checks}{_TAIL}"


def _mounts(host: Host) -> list[str]:
    mounts = [text_value(each, "slurm_required_mounts") for each in host.variables["slurm_required_mounts"]]
    if relative := [mount for mount in mounts if not mount.startswith("/")]:
        raise RenderError("slurm_required_mounts", f"{relative[0]} is no mount point.", "Start it with /.")
    return mounts


def _checks(model: Model, host: Host) -> list[tuple[str, str]]:
    gpus = (model.bundle.measured[host.name].gpus or ()) if uses_gpus(model, host) else ()
    files = [file for each in declared_lines(host, model.lenient) for file in device_files(each)]
    nvidia = {gpu["bus_id"] for gpu in gpus if gpu["vendor"] == "nvidia"}
    checks = [
        *(("mounted", mount) for mount in _mounts(host)),
        *([("nvidia", str(len(nvidia)))] if nvidia else []),
        *(("on_bus", gpu["bus_id"]) for gpu in gpus if gpu["vendor"] == "amd"),
        *(("device", file) for file in (*files, *(file for gpu in gpus for file in gpu["files"]))),
    ]
    memory = model.nodes[model.bundle.node_of[host.name]].get("RealMemory", "")
    return list(dict.fromkeys([*checks, *([("memory", memory)] if memory.isdigit() else [])]))
