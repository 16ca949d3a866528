"""What a container and a virtual machine share: a folder, a cgroup and a console."""

from __future__ import annotations

import shlex
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from . import cgroups
from .network import Namespace


@dataclass(frozen=True)
class Machine:
    name: str
    folder: Path
    cgroup: Path

    @property
    def disk(self) -> Path:
        """The files in which this host differs from the image."""
        return self.folder / "disk"

    @property
    def network(self) -> Namespace:
        """A container's own. A virtual machine has none."""
        return Namespace(self.folder / "network")

    @property
    def console(self) -> Path:
        return self.folder / "console.log"

    @property
    def is_running(self) -> bool:
        return cgroups.is_populated(self.cgroup)

    def cut_power(self) -> None:
        """End every process at once, as a power cut would. The disk stays."""
        cgroups.remove(self.cgroup)
        self.network.remove()

    def _start(self, preparations: Sequence[str], command: Sequence[str]) -> None:
        """Run shell steps, then leave a command running. Its mounts are private, so they end with it."""
        self.cgroup.mkdir(parents=True, exist_ok=True)
        steps = [f"echo $$ > {self.cgroup}/cgroup.procs", *preparations, f"{shlex.join(command)} &"]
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
