"""Everything that is measured on a host, in one call."""

from __future__ import annotations

import os
from typing import Any

from .address import address_facts
from .cpu import cpu_facts
from .installed import installed_facts
from .memory import memory_facts


def node_facts(
    network: str | None = None, memory_reserve: int | str | None = None, tmp_fs: str = "/tmp"
) -> dict[str, Any]:
    """Raises ValueError, with a message for the user, on a bad argument."""
    return {
        "slurm_memory": memory_facts(memory_reserve),
        "slurm_address": address_facts(network),
        "slurm_cpu": cpu_facts(),
        "slurm_tmp_disk": tmp_disk_facts(tmp_fs),
        "slurm_installed": installed_facts(),
    }


def tmp_disk_facts(tmp_fs: str) -> dict[str, Any]:
    """What slurmd registers as TmpDisk: the file system's whole size, or 0 where the folder is missing."""
    try:
        status = os.statvfs(tmp_fs)
    except OSError:
        return {"path": tmp_fs, "total_mb": 0}
    return {"path": tmp_fs, "total_mb": status.f_blocks * status.f_frsize // 1024**2}
