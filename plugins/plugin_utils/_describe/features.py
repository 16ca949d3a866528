"""The parts of a cluster beyond its nodes and partitions, in the order in which they add to the model.

Each module declares its `VARIABLES`, and its `contribute(model)` may raise RenderError.
"""

from __future__ import annotations

from . import (
    accounting,
    boot_script,
    cgroup,
    cloud,
    configless,
    firewall,
    gres,
    health_check,
    hooks,
    job_tmp,
    log_rotation,
    mpi,
    origin,
    pam_adopt,
    plugins,
    restd,
    site_files,
    slurmdbd,
    topology,
    units,
    wrappers,
)

FEATURES = (
    origin,
    cloud,
    configless,
    gres,
    cgroup,
    topology,
    mpi,
    job_tmp,
    hooks,
    health_check,
    pam_adopt,
    plugins,
    log_rotation,
    accounting,
    restd,
    slurmdbd,
    wrappers,
    site_files,
    boot_script,
    firewall,
    units,
)
