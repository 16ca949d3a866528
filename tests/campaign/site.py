"""A small cluster's configuration as data, and the files that it stands for."""

from __future__ import annotations

from dataclasses import dataclass, field
from random import Random
from typing import Any

Keys = dict[str, str]

CONTROLLER, ADDRESS = "ctl1", "10.77.0.11"
NODE_NUMBERS = range(1, 6)
STATE_FOLDERS = ("/var/spool/slurmctld", "/var/spool/other-state")
SHARED = "/shared/campaign"
PACE = "bf_interval=1,sched_interval=1,batch_sched_delay=0"
"""These options make the scheduler look at the queue every second."""

_DAEMONS = {
    "ClusterName": "lab",
    "SlurmctldHost": CONTROLLER,
    "SlurmUser": "slurm",
    "StateSaveLocation": STATE_FOLDERS[0],
    "SlurmctldPidFile": "/run/slurm/slurmctld.pid",
    "SlurmctldLogFile": "/var/log/slurm/slurmctld.log",
    "SlurmdSpoolDir": "/var/spool/slurmd/%n",
    "SlurmdPidFile": "/run/slurm/slurmd-%n.pid",
    "SlurmdLogFile": "/var/log/slurm/slurmd-%n.log",
    "ProctrackType": "proctrack/pgid",
    "TaskPlugin": "task/none",
    "SelectType": "select/cons_tres",
    "SelectTypeParameters": "CR_Core_Memory",
    "MpiDefault": "none",
    "MailProg": "/bin/true",
    "GresTypes": "gpu",
}


@dataclass
class Site:
    settings: Keys
    nodes: dict[str, Keys]
    partitions: dict[str, Keys]
    down_nodes: dict[str, Keys] = field(default_factory=dict)
    nodesets: dict[str, Keys] = field(default_factory=dict)
    variables: dict[str, Any] = field(default_factory=dict)
    """Variables of the inventory that no key of slurm.conf stands for."""

    def members(self, partition: str) -> list[str]:
        return [name for name in self.partitions[partition].get("Nodes", "").split(",") if name]


def node(**keys: str) -> Keys:
    return {"Sockets": "1", "CoresPerSocket": "2", "ThreadsPerCore": "1", "RealMemory": "4000", **keys}


def plain_site() -> Site:
    """Return what both kinds of campaign start from. Jobs fill n1 to n3, and n4 stays idle."""
    return Site(
        settings={
            "SchedulerParameters": PACE,
            "SlurmdParameters": "config_overrides",
            "RebootProgram": "/bin/true",
            "Licenses": "matlab:4,ansys:2",
            "DefMemPerCPU": "500",
        },
        nodes={
            "n1": node(Features="ib,ssd", TmpDisk="100"),
            "n2": node(Features="ib"),
            "n3": node(Features="big", RealMemory="8000", Gres="gpu:a100:2"),
            "n4": node(Features="old"),
        },
        partitions={
            "batch": {"Nodes": "n1,n2,n3", "Default": "YES", "MaxTime": "2-00:00:00"},
            "long": {"Nodes": "n1,n2", "MaxTime": "7-00:00:00"},
            "gpu": {"Nodes": "n3", "MaxTime": "1-00:00:00"},
            "debug": {"Nodes": "n4", "MaxTime": "01:00:00"},
            "spare": {"Nodes": "n4", "MaxTime": "01:00:00"},
        },
    )


def draw_site(random: Random) -> tuple[Site, tuple[str, ...]]:
    """Return a site with its daemons on one host, and the habits in which it differs from others."""
    site = plain_site()
    site.settings = {**_DAEMONS, **site.settings}
    habits = (
        (1, "", "ReturnToService", random.choice("0112")),
        (0.15, "", "ReconfigFlags", random.choice(("KeepPartInfo", "KeepPartState"))),
        (0.2, "", "EnforcePartLimits", random.choice(("ALL", "ANY"))),
        (0.5, "", "PriorityType", random.choice(("priority/basic", "priority/multifactor"))),
        (0.15, "", "SelectTypeParameters", random.choice(("CR_Core", "CR_CPU_Memory"))),
        (0.25, "batch", "DefaultTime", "04:00:00"),
        (0.25, "long", "AllowGroups", "physics"),
        (0.08, "debug", "State", "DOWN"),
    )
    drawn = []
    for chance, partition, key, value in habits:
        if random.random() < chance:
            (site.partitions[partition] if partition else site.settings)[key] = value
            drawn.append(f"{partition} {key}={value}".strip())
    if random.random() < 0.25:
        del site.settings["DefMemPerCPU"]
        drawn.append("no DefMemPerCPU")
    return site, tuple(drawn)


def gres_lines(keys: Keys) -> list[Keys]:
    """Return the lines of gres.conf that back a node's Gres."""
    lines = []
    for name, *kind, count in (each.split(":") for each in keys.get("Gres", "").split(",") if each):
        if name == "gpu":
            devices = "/dev/nvidia0" if count == "1" else f"/dev/nvidia[0-{int(count) - 1}]"
            lines.append({"Name": name, **({"Type": kind[0]} if kind else {}), "File": devices})
        else:
            lines.append({"Name": name, "Count": count, "Flags": "CountOnly"})
    return lines


def files(site: Site, release: str) -> dict[str, str]:
    """Return the files of /etc/slurm, with each node on its own address and port."""
    lines = [f"{key}={value}" for key, value in site.settings.items()]
    for name, keys in site.nodes.items():
        lines.append(
            _line({"NodeName": name, "NodeAddr": f"10.77.0.2{name[1]}", "Port": f"700{name[1]}", **keys})
        )
    records = {"NodeSet": site.nodesets, "PartitionName": site.partitions, "DownNodes": site.down_nodes}
    lines += [_line({kind: name, **keys}) for kind, each in records.items() for name, keys in each.items()]
    gres = [
        _line({"NodeName": name, **line}) for name, keys in site.nodes.items() for line in gres_lines(keys)
    ]
    texts = {
        "slurm.conf": lines,
        "gres.conf": gres,
        "cgroup.conf": [f"CgroupPlugin={'cgroup/v1' if release == '22.05' else 'disabled'}"],
    }
    if site.settings.get("TopologyPlugin") == "topology/tree":
        first, *others = site.nodes
        texts["topology.conf"] = [
            f"SwitchName=l1 Nodes={first}",
            f"SwitchName=l2 Nodes={','.join(others)}",
            *(["SwitchName=top Switches=l1,l2"] if site.variables.get("joined", True) else []),
        ]
    if "tmpfs" in site.settings.get("JobContainerType", "") + site.settings.get("NamespaceType", ""):
        texts["job_container.conf"] = [
            f"NodeName={name} AutoBasePath=true BasePath=/var/spool/slurmd/tmp-{name}" for name in site.nodes
        ]
    return {name: "".join(f"{line}\n" for line in text) for name, text in texts.items() if text}


def _line(keys: Keys) -> str:
    return " ".join(
        f'{key}="{value}"' if " " in value or not value else f"{key}={value}" for key, value in keys.items()
    )
