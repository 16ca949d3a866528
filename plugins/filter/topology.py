"""Filters for topology.conf. Each is documented in a YAML file of its name."""

from __future__ import annotations

from collections.abc import Callable

from ..plugin_utils._filtering import as_filter
from ..plugin_utils._topology.data import from_topology_conf, to_topology_conf


class FilterModule:
    def filters(self) -> dict[str, Callable[..., object]]:
        return {function.__name__: as_filter(function) for function in (to_topology_conf, from_topology_conf)}
