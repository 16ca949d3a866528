"""One lab host: systemd-nspawn on an overlay of the image."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from . import cgroups
from .machine import Machine


@dataclass(frozen=True)
class Container(Machine):
    def boot(self, image: Path, binds: Mapping[str, Path], read_only_binds: Mapping[str, Path]) -> None:
        """Start the host without waiting for it."""
        root, work = self.folder / "root", self.folder / "work"
        for folder in (root, work):
            folder.mkdir(parents=True, exist_ok=True)
        layers = f"lowerdir={image},upperdir={self.disk},workdir={work}"
        nspawn = [
            "systemd-nspawn",
            "--boot",
            "--register=no",
            "--keep-unit",
            "--capability=CAP_NET_ADMIN",
            "--console=read-only",
            "--link-journal=no",
            "--resolv-conf=off",
            "--timezone=off",
            "--settings=no",
            f"--hostname={self.name}",
            f"--directory={root}",
            f"--network-namespace-path={self.network.path}",
            *(f"--bind={source}:{target}" for target, source in binds.items()),
            *(f"--bind-ro={source}:{target}" for target, source in read_only_binds.items()),
        ]
        steps = [
            f"mount -t overlay -o {layers} overlay {root}",
            "mount -t tmpfs -o mode=755 tmpfs /run",
            # Current systemd boots only where cgroup2 stands alone.
            f"mount --bind {cgroups.root()} /sys/fs/cgroup",
            "export SYSTEMD_NSPAWN_UNIFIED_HIERARCHY=1",
        ]
        self._start(steps, nspawn)
