"""A synthetic site of any size, as an inventory and as hand-written files. No host of it is ever contacted.

It has mixed hardware, addresses in no order, 40 nodes a leaf, 20 leaves a pod and overlapping partitions.
"""

import json
import random
from typing import NamedTuple

VERSION = "24.11"
PER_LEAF, PER_POD = 40, 20
CONTROLLER, CONTROLLER_ADDRESS = "ctl1", "10.77.0.11"


class Hardware(NamedTuple):
    group: str
    sockets: int
    cores: int
    threads: int
    memory: int
    feature: str


_CPU = Hardware("cpu", 2, 32, 1, 257_000, "zen3")
_HARDWARE = (
    *[_CPU] * 6,
    *[Hardware("smt", 2, 24, 2, 192_000, "icelake")] * 2,
    Hardware("bigmem", 4, 24, 1, 2_060_000, "bigmem"),
    Hardware("fat", 2, 64, 2, 1_030_000, "zen4"),
)
PARTITIONS = {
    "batch": {"groups": ["cpu", "smt", "bigmem", "fat"], "Default": True, "MaxTime": "2-00:00:00"},
    "short": {"groups": ["cpu", "smt"], "MaxTime": "4:00:00", "PriorityTier": 10},
    "large": {"groups": ["bigmem", "fat"], "MaxTime": "7-00:00:00"},
    "preempt": {"groups": ["smt", "fat"], "MaxTime": "1-00:00:00"},
}


class Node(NamedTuple):
    name: str
    address: str
    hardware: Hardware
    memory: int
    leaf: str

    @property
    def cpus(self):
        return self.hardware.sockets * self.hardware.cores * self.hardware.threads

    @property
    def keys(self):
        return {
            "NodeAddr": self.address,
            "CPUs": self.cpus,
            "Sockets": self.hardware.sockets,
            "CoresPerSocket": self.hardware.cores,
            "ThreadsPerCore": self.hardware.threads,
            "RealMemory": self.memory,
        }


def nodes(count):
    rng = random.Random(count)
    found = []
    for index, number in enumerate(rng.sample(range(100 * 250 * 250), count)):
        hardware = rng.choice(_HARDWARE) if index >= len(_HARDWARE) else _HARDWARE[index]
        address = f"10.{100 + number // 62_500}.{number // 250 % 250}.{number % 250 + 1}"
        memory = hardware.memory - rng.randrange(8)
        found.append(Node(f"n{index + 1:06}", address, hardware, memory, f"leaf{index // PER_LEAF + 1}"))
    return found


def grouped(members, key):
    found = {}
    for node in members:
        found.setdefault(key(node), []).append(node)
    return found


def switches(members):
    leaves = list(grouped(members, lambda node: node.leaf))
    pods = {f"pod{at // PER_POD + 1}": leaves[at : at + PER_POD] for at in range(0, len(leaves), PER_POD)}
    return {**pods, "core": list(pods)}


def cluster_variables(members):
    return {
        "slurm_cluster_name": "bench",
        "slurm_version": VERSION,
        "slurm_conf": {"SchedulerParameters": ["bf_continue", "bf_window=2880"], "SlurmctldTimeout": 300},
        "slurm_node_groups": {each.group: {"Features": [each.feature]} for each in _HARDWARE},
        "slurm_partitions": PARTITIONS,
        "slurm_switches": switches(members),
    }


def host_variables(node):
    return {"slurm_node": node.keys, "slurm_switch": node.leaf}


def by_hardware(members):
    return grouped(members, lambda node: node.hardware.group)


# The same site, as inventories of several styles. Each writer returns the path to pass with -i.


def yaml_inventory(folder, members):
    """One file, in which every host has its own values."""
    lines = [
        "all:",
        f"  vars: {json.dumps(cluster_variables(members))}",
        "slurm_controller:",
        f"  hosts: {{{CONTROLLER}: {{slurm_node: {{NodeAddr: {CONTROLLER_ADDRESS}}}}}}}",
        "slurm_compute:",
        "  children:",
    ]
    for group, own in by_hardware(members).items():
        lines += [f"    {group}:", "      hosts:"]
        lines += [f"        {node.name}: {json.dumps(host_variables(node))}" for node in own]
    return write(folder, {"hosts.yml": "\n".join(lines)}) / "hosts.yml"


def _ini(folder, members, words, files=(), **shared):
    lines = ["[slurm_controller]", CONTROLLER, "[slurm_compute:children]", *by_hardware(members)]
    for group, own in by_hardware(members).items():
        lines += [f"[{group}]", *(f"{node.name} {words(node)}" for node in own)]
    for leaf, own in grouped(members, lambda node: node.leaf).items():
        lines += [f"[{leaf}]", *(node.name for node in own), f"[{leaf}:vars]", f"slurm_switch={leaf}"]
    files = {
        "hosts": "\n".join(lines),
        "group_vars/all.yml": json.dumps({**cluster_variables(members), **shared}),
        f"host_vars/{CONTROLLER}.yml": json.dumps({"slurm_node": {"NodeAddr": CONTROLLER_ADDRESS}}),
        **dict(files),
    }
    return write(folder, files) / "hosts"


def ini_inventory(folder, members):
    """INI with a group for each leaf, and each host's values on its line."""
    return _ini(folder, members, lambda node: f'slurm_node="{node.keys}"')


def host_vars_inventory(folder, members):
    """INI with a group for each leaf, and a file in host_vars for each host."""
    files = {f"host_vars/{node.name}.yml": json.dumps({"slurm_node": node.keys}) for node in members}
    return _ini(folder, members, lambda node: "", files)


def templated_inventory(folder, members):
    """INI whose groups make each host's slurm_node from templates, as they do the cluster's partitions."""
    files = {
        f"group_vars/{group}.yml": json.dumps(
            {"slurm_node": {**own[0].keys, "NodeAddr": "{{ ansible_host }}", "RealMemory": "{{ memory }}"}}
        )
        for group, own in by_hardware(members).items()
    }
    partitions = {
        name: {
            **{key: value for key, value in keys.items() if key != "groups"},
            "Nodes": "{{ " + " + ".join(f"groups.{group}" for group in keys["groups"]) + " }}",
        }
        for name, keys in PARTITIONS.items()
    }
    return _ini(
        folder,
        members,
        lambda node: f"ansible_host={node.address} memory={node.memory}",
        files,
        slurm_partitions=partitions,
    )


def cached_inventory(folder, members):
    """INI that declares no hardware, and a fact cache that an earlier run has filled."""
    files = {"ansible.cfg": "[defaults]\nfact_caching=jsonfile\nfact_caching_connection=facts\n"}
    for node in members:
        kind = node.hardware
        layout = {"sockets": kind.sockets, "cores_per_socket": kind.cores, "threads_per_core": kind.threads}
        facts = {
            "slurm_address": {"hostname": node.name, "address": node.address, "candidates": [node.address]},
            "slurm_memory": {"total_mb": node.memory},
            "slurm_cpu": {"cpus": node.cpus, "boards": 1, **layout},
            "slurm_gpus": [],
        }
        files[f"facts/{node.name}"] = json.dumps(facts)
        # From ansible-core 2.19 the files have this name and wrapping.
        files[f"facts/s1_{node.name}"] = json.dumps({"__payload__": json.dumps(facts)})
    return _ini(folder, members, lambda node: "", files)


INVENTORIES = {
    "ini": ini_inventory,
    "yaml": yaml_inventory,
    "templated": templated_inventory,
    "host_vars": host_vars_inventory,
    "fact-cache": cached_inventory,
}


def config(members):
    """The files as a site writes them with a loop in a template: a line for each node."""
    lines = [
        "ClusterName=bench",
        f"SlurmctldHost={CONTROLLER}({CONTROLLER_ADDRESS})",
        "SlurmUser=slurm",
        "StateSaveLocation=/var/spool/slurmctld",
        "SelectType=select/cons_tres",
        "SelectTypeParameters=CR_Core_Memory",
        "DefMemPerCPU=1000",
        "ProctrackType=proctrack/linuxproc",
        "TopologyPlugin=topology/tree",
    ]
    for node in members:
        keys = " ".join(f"{key}={value}" for key, value in node.keys.items())
        lines.append(f"NodeName={node.name} {keys} Features={node.hardware.feature}")
    for name, keys in PARTITIONS.items():
        names = ",".join(node.name for node in members if node.hardware.group in keys["groups"])
        lines.append(f"PartitionName={name} Nodes={names} MaxTime={keys['MaxTime']}")
    lines[-len(PARTITIONS)] += " Default=YES"
    tree = [
        f"SwitchName={leaf} Nodes=n[{own[0].name[1:]}-{own[-1].name[1:]}]"
        for leaf, own in grouped(members, lambda node: node.leaf).items()
    ]
    tree += [f"SwitchName={name} Switches={','.join(below)}" for name, below in switches(members).items()]
    return {"slurm.conf": "\n".join([*lines, ""]), "topology.conf": "\n".join([*tree, ""])}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder
