"""One lab host: systemd-nspawn on an overlay of the image."""

from __future__ import annotations

import shlex
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from . import cgroups
from .network import Namespace


@dataclass(frozen=True)
class Container:
    name: str
    folder: Path
    cgroup: Path

    @property
    def disk(self) -> Path:
        """The files in which this host differs from the image."""
        return self.folder / "disk"

    @property
    def network(self) -> Namespace:
        return Namespace(self.folder / "network")

    @property
    def console(self) -> Path:
        return self.folder / "console.log"

    @property
    def is_running(self) -> bool:
        return cgroups.is_populated(self.cgroup)

    def boot(self, image: Path, binds: Mapping[str, Path], read_only_binds: Mapping[str, Path]) -> None:
        """Start the host without waiting for it. Its mounts are private, so they end with its processes."""
        root, work = self.folder / "root", self.folder / "work"
        for folder in (root, work, self.cgroup):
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
            f"echo $$ > {self.cgroup}/cgroup.procs",
            f"mount -t overlay -o {layers} overlay {root}",
            "mount -t tmpfs -o mode=755 tmpfs /run",
            # Current systemd boots only where cgroup2 stands alone.
            f"mount --bind {cgroups.root()} /sys/fs/cgroup",
            "export SYSTEMD_NSPAWN_UNIFIED_HIERARCHY=1",
            # Starting in the background leaves this process no child to reap.
            f"{shlex.join(nspawn)} &",
        ]
        with self.console.open("w") as console:
            subprocess.run(
                ["unshare", "--mount", "--propagation=private", "sh", "-ec", "\n".join(steps)],
                stdin=subprocess.DEVNULL,
                stdout=console,
                stderr=console,
                cwd="/",
                start_new_session=True,
                check=False,
            )

    def cut_power(self) -> None:
        """End every process at once, as a power cut would. The disk stays."""
        cgroups.remove(self.cgroup)
        self.network.remove()
