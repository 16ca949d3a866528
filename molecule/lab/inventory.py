"""YAML inventories as data: reading, merging, and what the lab adds to them."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import yaml

from .system import LabError

Inventory = dict[str, Any]


def read(path: Path) -> Inventory:
    try:
        data = yaml.safe_load(path.read_text(encoding="utf-8"))
    except (OSError, ValueError, yaml.YAMLError) as error:
        raise LabError(f"Cannot read the inventory {path}: {error}") from None
    if not isinstance(data, dict):
        raise LabError(f"{path} is not a YAML inventory: it must map group names to groups.")
    return data


def write(path: Path, inventory: Inventory) -> None:
    path.write_text(yaml.safe_dump(inventory, sort_keys=False, explicit_start=True), encoding="utf-8")


def merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> Inventory:
    """Merge mappings at every depth. Any other value, null included, replaces the one before it."""
    merged = dict(base)
    for key, value in changes.items():
        both = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
        merged[key] = merge(merged[key], value) if both else value
    return merged


def with_hosts_changed(
    groups: Inventory, variables: Mapping[str, Any], without: Collection[str]
) -> Inventory:
    """Merge variables into hosts, and take other hosts out, in every group that lists them."""
    changed: Inventory = {}
    for name, group in groups.items():
        changed[name] = dict(group or {})
        if members := changed[name].get("hosts"):
            kept = {host: own for host, own in members.items() if host not in without}
            changed[name]["hosts"] = merge(
                kept, {host: variables[host] for host in kept if host in variables}
            )
        if children := changed[name].get("children"):
            changed[name]["children"] = with_hosts_changed(children, variables, without)
    return changed


def hosts(groups: Inventory) -> dict[str, Inventory]:
    """Return each host, in order, with the variables written beside it."""
    found: dict[str, Inventory] = {}
    for group in filter(None, groups.values()):
        found = merge(found, {name: own or {} for name, own in (group.get("hosts") or {}).items()})
        found = merge(found, hosts(group.get("children") or {}))
    return found


def connection(ssh_config: Path) -> Inventory:
    """Return the variables by which Ansible reaches lab hosts."""
    return {
        "ansible_ssh_args": f"-F {ssh_config}",
        "ansible_pipelining": True,
        "ansible_python_interpreter": "/usr/bin/python3",
        "ansible_timeout": 120,
    }


def without_confinement(suite: str) -> Inventory:
    """Return the Slurm settings that work in containers, which have no cgroup controllers."""
    return {
        "slurm_conf": {
            "ProctrackType": "proctrack/linuxproc",
            "TaskPlugin": "task/none",
            "JobAcctGatherType": "jobacct_gather/linux",
        },
        "slurm_cgroup_conf": {
            "CgroupPlugin": "cgroup/v1" if suite == "bookworm" else "disabled",
            "ConstrainCores": None,
            "ConstrainDevices": None,
            "ConstrainRAMSpace": None,
            "ConstrainSwapSpace": None,
        },
    }
