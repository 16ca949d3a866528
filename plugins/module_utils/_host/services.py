"""The daemons of a cluster. Whatever treats them differently asks here."""

from __future__ import annotations

from typing import NamedTuple

from .auth import MUNGE


class Daemon(NamedTuple):
    role: str
    as_slurm_user: bool = False
    reads_conf: bool = False
    """Whether it keeps slurm.conf loaded. From 23.11 these also tell systemd when they are ready."""
    fetches: bool = False
    """Whether it can get its files from the controller."""
    follows_controller: bool = False
    """Whether it loads new files only once the controller has."""
    unit: tuple[str, ...] = ()
    """What a unit of ours says for it alone."""


DAEMONS = {
    "slurmdbd": Daemon("database daemon", as_slurm_user=True, unit=("RuntimeDirectory=slurmdbd",)),
    "slurmctld": Daemon(
        "controller", as_slurm_user=True, reads_conf=True, unit=("RuntimeDirectory=slurmctld",)
    ),
    "slurmd": Daemon(
        "node daemon",
        reads_conf=True,
        fetches=True,
        follows_controller=True,
        # Jobs outlive a restart, and keep their cgroups and the fetched files.
        unit=(
            "RuntimeDirectory=slurm",
            "RuntimeDirectoryPreserve=yes",
            "KillMode=process",
            "Delegate=yes",
            "LimitSTACK=infinity",
        ),
    ),
    "sackd": Daemon(
        "client daemon", True, True, fetches=True, follows_controller=True, unit=("RuntimeDirectory=slurm",)
    ),
    # It refuses to run as root or as SlurmUser.
    "slurmrestd": Daemon(
        "REST daemon", follows_controller=True, unit=("DynamicUser=yes", "Environment=SLURM_JWT=daemon")
    ),
}
"""Slurm's own, in the order in which they start."""
SERVICES = (MUNGE.service, *DAEMONS)
