"""A Slurm that the host does not run yet, and that a sandbox can run in place of the installed one."""

from __future__ import annotations

import os
import stat
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .._host.installation import current as here
from .sandbox import mount_memory, overlay


@dataclass(frozen=True)
class Software:
    prefix: str = ""
    tree: str = ""
    """A folder with unpacked packages, beside which an empty folder `gone` lies."""
    replaced: Sequence[str] = ()
    """The files of the packages that those replace."""

    def enter(self) -> None:
        """Only in a process with mounts of its own."""
        here.prefix = self.prefix or here.prefix
        if not self.tree:
            return
        tree, gone = Path(self.tree), Path(self.tree).with_name("gone")
        mount_memory(gone)
        for path in filter(os.path.isfile, self.replaced):
            (place := gone / path.lstrip("/")).parent.mkdir(parents=True, exist_ok=True)
            os.mknod(place, stat.S_IFCHR)  # An overlay takes such a device for a deletion.
        # Folder by folder, since others below /usr may be mount points.
        for each in (*tree.glob("usr/*"), *tree.glob("opt/*")):
            name = each.relative_to(tree)
            if name.name != "share" and Path("/", name).is_dir():
                (gone / name).mkdir(parents=True, exist_ok=True)
                overlay((each, gone / name), Path("/", name))
