"""Everything that is measured on a host, in one call."""

from __future__ import annotations

from typing import Any

from .abilities import cgroup_facts, plugin_facts
from .address import address_facts
from .cpu import cpu_facts
from .gpus import gpu_facts
from .installed import installed_facts
from .memory import memory_facts
from .storage import storage_facts


def node_facts(
    network: str | None = None, memory_reserve: int | str | None = None, tmp_fs: str = "/tmp"
) -> dict[str, Any]:
    """Raises ValueError, with a message for the user, on a bad argument."""
    installed = installed_facts()
    return {
        "slurm_memory": memory_facts(memory_reserve),
        "slurm_address": address_facts(network),
        "slurm_cpu": cpu_facts(),
        "slurm_tmp_disk": tmp_disk_facts(tmp_fs),
        "slurm_gpus": gpu_facts(),
        "slurm_cgroup": cgroup_facts(),
        "slurm_installed": {**installed, **plugin_facts(installed["programs"].get("scontrol"))},
    }


def tmp_disk_facts(tmp_fs: str) -> dict[str, Any]:
    """What slurmd registers as TmpDisk: the file system's size, 0 without the folder, None if it hangs."""
    seen = storage_facts([tmp_fs])[tmp_fs]
    return {"path": tmp_fs, "total_mb": 0 if seen["exists"] is False else seen["total_mb"]}
