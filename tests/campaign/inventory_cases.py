"""The cases that go through `install`: changes to an inventory, each fixed by a seed and a number."""

from __future__ import annotations

from dataclasses import dataclass, replace
from random import Random
from typing import Any

from .actions import Action, draw_actions
from .changes import STRUCTURAL, Change, assign, busy_partition
from .readings import Place
from .site import Site, gres_lines, plain_site
from .workload import Job, Workload, draw_workload

HOSTS = ("n1", "n2", "n3", "n4")
CONTROLLER = "n4"
"""The idle node is also the controller and the database's host, which saves a host."""

_SCRIPT = "#!/bin/sh\nexit 0\n"
_SETTINGS = {
    "EnforcePartLimits": ("ALL", "ANY"),
    "MaxArraySize": ("2", "5000"),
    "MaxMemPerCPU": ("1000", "8000"),
    "MaxTasksPerNode": ("1", "64"),
    "PriorityType": ("priority/basic",),
    "ReturnToService": ("0", "2"),
    "SchedulerType": ("sched/builtin",),
    "SlurmctldPort": ("6820",),
    "SlurmdPort": ("7100",),
    "SlurmdSpoolDir": ("/var/spool/elsewhere",),
    "TreeWidth": ("2", "30"),
}
_REPORTED_AS = {"Features": "AvailableFeatures", "QOS": "QoS"}


@dataclass(frozen=True)
class Case:
    old: Site
    new: Site
    changes: tuple[str, ...]
    workload: Workload
    actions: tuple[Action, ...]
    redrawn: int = 0

    @property
    def background(self) -> list[str]:
        reservations = [f"before: {each}" for each in self.workload.reservations]
        return [*reservations, *(f"before: scontrol {action}" for action in self.actions)]


def case(seed: int, number: int) -> Case:
    """Return a case that also undoes the one before it, so that each needs only one run of the playbook."""
    new, changes = _changed_site(seed, number)
    old, undone = _changed_site(seed, number - 1) if number else (base_site(), ())
    if "MaxJobCount" in old.settings or old == new:
        old, undone = base_site(), ()  # With a low MaxJobCount, nothing could be submitted.
    random = Random(f"{seed} {number} queue")
    workload = draw_workload(random)
    with_qos = Job("with-qos", "alice", "-p batch --qos high -t 5:00:00 --mem 100")
    workload = replace(workload, waiting=(*workload.waiting, with_qos))
    return Case(old, new, (*changes, *(f"undo {each}" for each in undone)), workload, draw_actions(random))


def base_site() -> Site:
    site = plain_site()
    site.variables = {
        "slurm_use_gpus": False,
        "slurm_mariadb_conf": {"innodb_buffer_pool_size": "128M", "innodb_log_file_size": "64M"},
        "slurm_qos": {"high": {"Priority": 10, "MaxWall": None}, "short": {"MaxWall": "1:00:00"}},
        "slurm_accounts": {"physics": {"QOS": ["normal", "high"], "users": ["alice", "bob", "carol"]}},
    }
    return site


def inventory(site: Site) -> dict[str, Any]:
    """Return a site's inventory. A host that is no node is a login host, so that its slurmd is stopped."""
    variables = {
        "slurm_conf": site.settings,
        "slurm_partitions": site.partitions,
        "slurm_down_nodes": site.down_nodes,
        **site.variables,
    }
    nodes = {
        name: {
            "slurm_node": {key: value for key, value in keys.items() if key != "Gres"},
            "slurm_gres": gres_lines(keys),
        }
        for name, keys in site.nodes.items()
    }
    return {
        "all": {"vars": variables},
        "slurm_controller": {"hosts": {CONTROLLER: None}},
        "slurm_database": {"hosts": {CONTROLLER: None}},
        "slurm_compute": {"hosts": nodes},
        "slurm_login": {"hosts": {name: None for name in HOSTS if name not in nodes}},
    }


def typed(site: Site) -> dict[Place, str | None]:
    """Return what Slurm must report. The cases type each value as Slurm spells it."""
    values: dict[Place, str | None] = {}
    for key, value in site.settings.items():
        if key == "Licenses":
            counts = dict(each.split(":") for each in value.split(","))
            values.update(
                {("licence", name, "Total"): counts.get(name) for name in ("matlab", "ansys", "comsol")}
            )
        elif key not in ("SchedulerParameters", "SlurmdParameters", "DefMemPerCPU"):
            values["setting", "", key] = value
    for name, keys in site.partitions.items():
        for key, value in {"State": "UP", "Default": "NO", **keys}.items():
            values["partition", name, _REPORTED_AS.get(key, key)] = value
    for name, keys in site.nodes.items():
        state = site.down_nodes.get(name, {}).get("State", "")
        for key, value in {"Features": "(null)", "Gres": "(null)", "State": state, **keys}.items():
            values["node", name, _REPORTED_AS.get(key, key)] = value
    return values


def _changed_site(seed: int, number: int) -> tuple[Site, tuple[str, ...]]:
    random, weights = Random(f"{seed} {number} inventory"), {**STRUCTURAL, **_OF_THE_INVENTORY}
    while True:
        site = base_site()
        drawn = random.choices(list(weights), list(weights.values()), k=random.choice((1, 1, 2)))
        changes = tuple(change(random, site) for change in drawn)
        if site != base_site():
            return site, changes


def _set_setting(random: Random, site: Site) -> str:
    key = random.choice(list(_SETTINGS))
    return assign(site.settings, "", key, random.choice(_SETTINGS[key]))


def _set_weight(random: Random, site: Site) -> str:
    name = random.choice(list(site.nodes))
    return assign(site.nodes[name], name, "Weight", "20")


def _set_variable(random: Random, site: Site) -> str:
    values = {
        "slurm_private_tmp": True,
        "slurm_configless": True,
        "slurm_job_tmp": False,
        "slurm_health_check": True,
        "slurm_munge_key_id": f"key{random.randrange(1000)}",
        "slurm_dynamic_nodes": 4,
        **{f"slurm_{kind}": {"site": _SCRIPT} for kind in ("prologs", "epilogs", "task_prologs")},
    }
    name = random.choice([*values, "slurm_private_tmp", "slurm_configless"])
    site.variables[name] = values[name]
    return f"set {name}"


def _limit_by_accounting(random: Random, site: Site) -> str:
    name = busy_partition(random, site)
    key, value = random.choice(
        (("QOS", "short"), ("AllowQos", "normal"), ("DenyQos", "short"), ("AllowAccounts", "root"))
    )
    return assign(site.partitions[name], name, key, value)


def _change_qos(random: Random, site: Site) -> str:
    if limit := random.choice(("", "1:00:00", "10:00:00")):
        site.variables["slurm_qos"]["high"]["MaxWall"] = limit
        return f"the QOS high MaxWall={limit}"
    site.variables["slurm_qos"]["high"] = {"state": "absent"}
    site.variables["slurm_accounts"]["physics"]["QOS"] = ["normal"]
    return "remove the QOS high"


_OF_THE_INVENTORY: dict[Change, int] = {
    _set_setting: 8,
    _set_weight: 1,
    _set_variable: 14,
    _limit_by_accounting: 3,
    _change_qos: 2,
}
