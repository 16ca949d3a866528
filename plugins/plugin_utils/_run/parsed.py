"""A run needs the same slurm.conf in many places, and that of a large cluster takes seconds to read."""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache

from ...module_utils._config import slurm_conf


def read(files: Mapping[str, str]) -> slurm_conf.SlurmConf:
    """The result is shared, and so is not to be changed."""
    text = files.get("slurm.conf", "")
    return _alone(text) if text and "include" not in text.lower() else slurm_conf.read(files)


@lru_cache(maxsize=4)
def _alone(text: str) -> slurm_conf.SlurmConf:
    return slurm_conf.read({"slurm.conf": text})
