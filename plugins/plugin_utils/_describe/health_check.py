"""A health check made from each node's definition."""

from __future__ import annotations

import shlex

from ...module_utils._config.writer import RenderError, text_value
from ...module_utils._store.files import HOOKS
from .cluster import Host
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
_HEAD = """\
ours='slurmwright health check:'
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
case $node in drain* | down* | fail* | inval* | '') reason=${node#* } ;; *) reason=none ;; esac
case $reason in none | "$ours"*) ;; *) exit 0 ;; esac
if [ -n "$faults" ] && [ "$reason" != "$ours$faults" ]; then
    scontrol update "NodeName=$SLURMD_NODENAME" State=DRAIN "Reason=$ours$faults"
elif [ -z "$faults" ] && [ "$reason" != none ]; then
    scontrol update "NodeName=$SLURMD_NODENAME" State=RESUME
fi
"""


def contribute(model: Model) -> None:
    hosts = [model.cluster.hosts[name] for name in model.bundle.node_of]
    wanted = model.cluster.variables["slurm_health_check"]
    if wanted is False or not (wanted or any(host.variables["slurm_required_mounts"] for host in hosts)):
        return
    path, prefix = f"{model.cluster.config_dir}/{HOOKS}/health-check", model.cluster.prefix
    folders = f"{prefix}/bin:{_FOLDERS}" if prefix else _FOLDERS
    head = f"#!/bin/sh\n{HEADER}export PATH={folders}\n"
    model.need("HealthCheckProgram", path, "The health check")
    model.defaults["HealthCheckInterval"] = "300"
    alike: dict[str, list[str]] = {}
    for host in hosts:
        with model.faults.caught(host.name):
            checks = "".join(f"{shlex.join(check)}\n" for check in _checks(model, host))
            alike.setdefault(checks, []).append(host.name)
    for checks, names in alike.items():
        model.add_file(path, f"{head}{_HEAD}{checks}{_TAIL}", names, 0o755)


def _checks(model: Model, host: Host) -> list[tuple[str, str]]:
    mounts = [text_value(each, "slurm_required_mounts") for each in host.variables["slurm_required_mounts"]]
    if relative := [mount for mount in mounts if not mount.startswith("/")]:
        raise RenderError("slurm_required_mounts", f"{relative[0]} is no mount point.", "Start it with /.")
    gpus = (model.bundle.measured[host.name].gpus or ()) if uses_gpus(model, host) else ()
    files = [file for each in declared_lines(host, model.lenient) for file in device_files(each)]
    nvidia = {gpu["bus_id"] for gpu in gpus if gpu["vendor"] == "nvidia"}
    checks = [
        *(("mounted", mount) for mount in mounts),
        *([("nvidia", str(len(nvidia)))] if nvidia else []),
        *(("on_bus", gpu["bus_id"]) for gpu in gpus if gpu["vendor"] == "amd"),
        *(("device", file) for file in (*files, *(file for gpu in gpus for file in gpu["files"]))),
    ]
    memory = model.nodes[model.bundle.node_of[host.name]].get("RealMemory", "")
    return list(dict.fromkeys([*checks, *([("memory", memory)] if memory.isdigit() else [])]))
