"""The parts of a cluster beyond its nodes and partitions, in the order in which they add to the model.

Each module declares its `VARIABLES`, and its `contribute(model)` may raise RenderError.
"""

from __future__ import annotations

from . import cgroup, cloud, configless, gres, site_files, topology

FEATURES = (
    cloud,
    configless,
    gres,
    cgroup,
    topology,
    site_files,
)
