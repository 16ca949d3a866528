"""What slurm.conf holds unless the inventory says otherwise: the choices of a production site."""

from __future__ import annotations

from collections.abc import Iterable

from ...module_utils._config import values
from ...module_utils._config.hostlist import expand
from ...module_utils._config.writer import Settings
from .._conversion.compose import DEFAULT
from .model import Model

DEFAULTS = {
    "AuthType": "auth/munge",
    "JobAcctGatherType": "jobacct_gather/cgroup",
    "ProctrackType": "proctrack/cgroup",
    "ResumeTimeout": "1200",
    "ReturnToService": "1",
    "SchedulerType": "sched/backfill",
    "SelectType": "select/cons_tres",
    "SelectTypeParameters": "CR_Core_Memory",
    "SlurmUser": "slurm",
    "SlurmctldLogFile": "/var/log/slurm/slurmctld.log",
    "SlurmdLogFile": "/var/log/slurm/slurmd.log",
    "SlurmdPidFile": "/run/slurmd.pid",
    "SlurmdSpoolDir": "/var/spool/slurmd",
    "StateSaveLocation": "/var/spool/slurmctld",
    "TaskPlugin": "task/cgroup,task/affinity",
}


def add_defaults(model: Model) -> None:
    if not model.opinionated:
        return
    model.defaults.update(DEFAULTS)
    # From 23.11 the unit starts slurmctld as SlurmUser, who can write only below its own runtime folder.
    folder = "/run/slurmctld" if model.release >= (23, 11) else "/run"
    model.defaults["SlurmctldPidFile"] = f"{folder}/slurmctld.pid"
    if "reboot_from_controller" not in values.options(model.setting("SlurmctldParameters")):
        model.defaults["RebootProgram"] = "/sbin/reboot"  # With that option it would reboot the controller.
    if model.setting("SelectType") == "select/linear":
        model.defaults["SelectTypeParameters"] = "CR_Memory"


def add_memory_default(model: Model) -> None:
    """Where memory is scheduled, a job that asks for none gets a whole node's. Give it a CPU's share."""
    if not model.opinionated:
        return
    if "memory" not in model.setting("SelectTypeParameters").lower() or "DefMemPerNode" in model.typed:
        return
    shapes = {
        (node.get("RealMemory"), node.get("MemSpecLimit"), node.get("CPUs")) for node in model.nodes.values()
    }
    share = min(
        (
            (values.integer(memory) - values.integer(kept or "0")) // max(values.integer(cpus), 1)
            for memory, kept, cpus in shapes
            if memory and cpus
        ),
        default=0,
    )
    if share <= 0:
        return
    usual = _within(share, model.settings(), model.nodes.values())
    model.defaults["DefMemPerCPU"] = str(usual)
    partitions = model.records["PartitionName"]
    for name, own in partitions.items():
        settings = {**partitions.get(DEFAULT, {}), **own}
        chosen = "DefMemPerCPU" in model.typed or "DefMemPerCPU" in settings or "DefMemPerNode" in settings
        if name != DEFAULT and not chosen and _limit(settings):
            fitting = _within(share, settings, _nodes_of(model, settings))
            if fitting != usual:
                own["DefMemPerCPU"] = str(fitting)


def _limit(settings: Settings) -> int:
    """MaxMemPerNode overrides MaxMemPerCPU, and 0 is no limit."""
    return values.integer(settings.get("MaxMemPerNode", settings.get("MaxMemPerCPU", "0")))


def _within(share: int, settings: Settings, nodes: Iterable[Settings]) -> int:
    """Slurm refuses a job whose default exceeds the limit, so even one with a whole node must fit."""
    limit = _limit(settings)
    if limit and "MaxMemPerNode" in settings:
        counts = {node.get("CPUs") or "1" for node in nodes}
        limit = max(limit // max(1, *map(values.integer, counts)), 1)
    return min(share, limit or share)


def _nodes_of(model: Model, partition: Settings) -> list[Settings]:
    """All of them where a NodeSet chooses, which errs towards a smaller default."""
    names = expand(partition.get("Nodes", ""))
    if names and all(name in model.nodes for name in names):
        return [model.nodes[name] for name in names]
    return list(model.nodes.values())
