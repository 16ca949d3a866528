"""Changes to a site. Each one edits the site in place and says what it did."""

from __future__ import annotations

from collections.abc import Callable
from random import Random

from .site import Keys, Site, node
from .values import draw_value, working_keys

Change = Callable[[Random, Site], str]


def set_key(random: Random, site: Site, release: str) -> str:
    """Set any key of the key table."""
    record = random.choices(
        ("global", "PartitionName", "NodeName", "DownNodes", "NodeSet"), (55, 26, 14, 3, 2)
    )[0]
    key = random.choice(working_keys(record, release))
    value = draw_value(random, key, release)
    if record == "global":
        return assign(site.settings, "", key.name, value)
    if record == "NodeSet":
        site.nodesets["some"] = {key.name: value.split(",")[0] if key.name == "Feature" else value}
        name = busy_partition(random, site)
        site.partitions[name]["Nodes"] = "some"
        return f"{name} takes the NodeSet {key.name}={site.nodesets['some'][key.name]}"
    if record == "PartitionName":
        name = busy_partition(random, site)
        return assign(site.partitions[name], name, key.name, value)
    name = random.choice(list(site.nodes))
    if record == "DownNodes":
        site.down_nodes[name] = {"Reason": "planned", key.name: value}
        return f"DownNodes={name} {key.name}={value}"
    site.nodes[name].pop({"Feature": "Features", "SocketsPerBoard": "Sockets"}.get(key.name, ""), None)
    return assign(site.nodes[name], name, key.name, value)


def assign(keys: Keys, owner: str, key: str, value: str) -> str:
    keys[key] = value
    return f"{owner} {key}={value}".strip()


def busy_partition(random: Random, site: Site) -> str:
    """Return a partition's name, most often that of the one with the most jobs."""
    return random.choices(list(site.partitions), [4 if name == "batch" else 1 for name in site.partitions])[0]


def remove_node(random: Random, site: Site) -> str:
    name = random.choice([*site.nodes, list(site.nodes)[-1]])
    del site.nodes[name]
    site.down_nodes.pop(name, None)
    for partition, keys in site.partitions.items():
        keys["Nodes"] = ",".join(member for member in site.members(partition) if member != name)
    return f"remove {name}"


def add_node(random: Random, site: Site) -> str:
    site.nodes["n5"] = node(Features="ib")
    name = busy_partition(random, site)
    site.partitions[name]["Nodes"] = ",".join(sorted({*site.members(name), "n5"}))
    return f"add n5 to {name}"


def remove_partition(random: Random, site: Site) -> str:
    name = random.choice(list(site.partitions))
    del site.partitions[name]
    return f"remove {name}"


def add_partition(random: Random, site: Site) -> str:
    members = ",".join(sorted(random.sample(list(site.nodes), 2)))
    site.partitions["fresh"] = {"Nodes": members, "MaxTime": "02:00:00"}
    return f"add the partition fresh with {members}"


def change_members(random: Random, site: Site) -> str:
    name = busy_partition(random, site)
    members = set(site.members(name)) ^ {random.choice(list(site.nodes))}
    return assign(site.partitions[name], name, "Nodes", ",".join(sorted(members)))


def move_default(random: Random, site: Site) -> str:
    for keys in site.partitions.values():
        keys.pop("Default", None)
    name = random.choice(list(site.partitions))
    return assign(site.partitions[name], name, "Default", "YES")


def change_features(random: Random, site: Site) -> str:
    name = random.choice(list(site.nodes))
    features = set(filter(None, site.nodes[name].pop("Features", "").split(",")))
    features ^= {random.choice([*sorted(features) * 3, "new"])}
    if not features:
        return f"{name} loses its features"
    return assign(site.nodes[name], name, "Features", ",".join(sorted(features)))


def change_gres(random: Random, site: Site) -> str:
    name = random.choice([each for each in site.nodes if "Gres" in site.nodes[each]] * 6 + list(site.nodes))
    gres = random.choice(("", "gpu:a100:1", "gpu:a100:4", "gpu:t4:2"))
    if gres:
        return assign(site.nodes[name], name, "Gres", gres)
    site.nodes[name].pop("Gres", None)
    return f"{name} loses its GRES"


def change_licences(random: Random, site: Site) -> str:
    licences = ("matlab:4", "ansys:2", "matlab:1,ansys:2", "matlab:3,ansys:1", "matlab:8,ansys:2,comsol:1")
    return assign(site.settings, "", "Licenses", random.choice(licences))


def change_time_limit(random: Random, site: Site) -> str:
    name = busy_partition(random, site)
    limit = random.choice(("00:20:00", "06:00:00", "1-00:00:00", "1-12:00:00", "3-00:00:00", "UNLIMITED"))
    return assign(site.partitions[name], name, "MaxTime", limit)


def change_other_limit(random: Random, site: Site) -> str:
    limits = ("MaxNodes=1", "MinNodes=2", "MaxCPUsPerNode=1", "MaxMemPerNode=2000", "AllowGroups=physics")
    name = busy_partition(random, site)
    return assign(
        site.partitions[name], name, *random.choice((*limits, "RootOnly=YES", "ReqResv=YES")).split("=")
    )


def change_memory(random: Random, site: Site) -> str:
    name = random.choice(list(site.nodes))
    return assign(site.nodes[name], name, "RealMemory", random.choice(("900", "2500", "3900", "5000")))


def change_state(random: Random, site: Site) -> str:
    name = random.choice(list(site.partitions))
    return assign(site.partitions[name], name, "State", random.choice(("UP", "DOWN", "DRAIN", "INACTIVE")))


def list_down_node(random: Random, site: Site) -> str:
    name, state = random.choice(list(site.nodes)), random.choice(("DOWN", "DRAIN"))
    site.down_nodes[name] = {"State": state, "Reason": "planned"}
    return f"DownNodes={name} State={state}"


def change_reconfig_flags(random: Random, site: Site) -> str:
    if site.settings.pop("ReconfigFlags", None):
        return "remove ReconfigFlags"
    return assign(site.settings, "", "ReconfigFlags", random.choice(("KeepPartInfo", "KeepPartState")))


def change_job_count(random: Random, site: Site) -> str:
    return assign(site.settings, "", "MaxJobCount", random.choice(("6", "12", "18", "200")))


def change_kill_wait(random: Random, site: Site) -> str:
    return assign(site.settings, "", "KillWait", str(random.randrange(31, 60)))


def turn_on_preemption(random: Random, site: Site) -> str:
    mode, name = random.choice(("REQUEUE", "CANCEL")), random.choice(list(site.partitions))
    site.settings.update(PreemptType="preempt/partition_prio", PreemptMode=mode)
    site.partitions[name]["PriorityTier"] = "10"
    return f"{name} preempts by {mode}"


def turn_on_private_tmp(random: Random, site: Site) -> str:
    site.settings.update(JobContainerType="job_container/tmpfs", PrologFlags="Contain")
    return "JobContainerType=job_container/tmpfs"


def add_switches(random: Random, site: Site) -> str:
    site.settings["TopologyPlugin"] = "topology/tree"
    site.variables["joined"] = random.random() < 0.5
    return f"add two {'joined' if site.variables['joined'] else 'separate'} switches"


STRUCTURAL: dict[Change, int] = {
    remove_node: 3,
    remove_partition: 3,
    add_partition: 1,
    change_members: 4,
    move_default: 1,
    change_features: 3,
    change_gres: 3,
    change_licences: 3,
    change_time_limit: 4,
    change_other_limit: 3,
    change_memory: 3,
    change_state: 2,
    list_down_node: 2,
    change_reconfig_flags: 2,
    change_job_count: 1,
    change_kill_wait: 1,
    turn_on_preemption: 1,
}
"""The changes that both kinds of campaign draw, with their weights."""
DIRECT_ONLY: dict[Change, int] = {add_node: 2, turn_on_private_tmp: 1, add_switches: 1}
