"""The image in which the direct campaign runs its daemons."""

from __future__ import annotations

from pathlib import Path

from lab import images

_INSTALLED = ("munge", "slurm-client", "slurmctld", "slurmd")
USERS = """
useradd --uid 1501 --user-group --no-create-home bob
useradd --uid 1502 --user-group --no-create-home carol
groupadd --gid 1600 physics
usermod --append --groups physics alice
usermod --append --groups physics bob
"""


def installed_image(suite: str) -> Path:
    """Return a root folder with Slurm, munge, Python, and the users alice, bob and carol."""

    def build(folder: Path) -> None:
        images.install(suite, folder / "root", images.repository(suite), _INSTALLED, USERS)

    return images.cached(suite, "campaign", (str(images.image(suite)), _INSTALLED, USERS), build) / "root"
