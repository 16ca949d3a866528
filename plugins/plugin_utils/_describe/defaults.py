"""What slurm.conf holds unless the inventory says otherwise: the choices of a production site."""

from __future__ import annotations

from ...module_utils._config import values
from .model import Model

DEFAULTS = {
    "AuthType": "auth/munge",
    "JobAcctGatherType": "jobacct_gather/cgroup",
    "ProctrackType": "proctrack/cgroup",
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
    if model.setting("SelectType") == "select/linear":
        model.defaults["SelectTypeParameters"] = "CR_Memory"


def add_memory_default(model: Model) -> None:
    """Where memory is scheduled, a job that asks for none gets a whole node's. Give it a CPU's share."""
    if not model.opinionated:
        return
    if "memory" not in model.setting("SelectTypeParameters").lower() or "DefMemPerNode" in model.typed:
        return
    limits = [model.settings(), *model.records["PartitionName"].values()]
    if any("MaxMemPerNode" in each for each in limits):
        return
    shapes = {
        (node.get("RealMemory"), node.get("MemSpecLimit"), node.get("CPUs")) for node in model.nodes.values()
    }
    shares = [
        (values.integer(memory) - values.integer(kept or "0")) // max(values.integer(cpus), 1)
        for memory, kept, cpus in shapes
        if memory and cpus
    ]
    caps = [cap for each in limits if (cap := values.integer(each.get("MaxMemPerCPU", "0")))]
    if shares and min(shares) > 0:
        model.defaults["DefMemPerCPU"] = str(min(shares + caps))
