"""Offering a lab's hosts another Slurm, and making it fail."""

from __future__ import annotations

import shutil
from collections.abc import Iterable

from . import images
from .cluster import Cluster


def offer(cluster: Cluster, suite: str, hosts: Iterable[str]) -> None:
    shutil.copytree(images.repository(suite), cluster.lab.shared / "next", dirs_exist_ok=True)
    for host in hosts:
        cluster.run(host, "echo 'deb [trusted=yes] file:/shared/next ./' >/etc/apt/sources.list.d/next.list")


def spoil(cluster: Cluster, host: str, daemon: str, condition: str = "true") -> None:
    """The unit then fails to start with 26.05, and with no other release."""
    script = f"! {{ dpkg-query --show {daemon} | grep -q 26.05 && {condition}; }}"
    folder = f"/run/systemd/system/{daemon}.service.d"
    cluster.run(
        host,
        f"echo '{script}' >/run/spoil; mkdir -p {folder}; "
        f"printf '[Service]\\nExecStartPre=sh /run/spoil\\n' >{folder}/spoil.conf; "
        "systemctl daemon-reload",
    )


def mend(cluster: Cluster, host: str) -> None:
    cluster.run(host, "rm /run/systemd/system/*.d/spoil.conf; systemctl daemon-reload")
