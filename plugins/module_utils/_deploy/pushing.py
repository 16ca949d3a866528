"""Telling from the controller which nodes have loaded the files that a reconfigure has them read.

From 23.11 a slurmd begins anew for that, and so registers with another start time. One that refuses the files
keeps the old.
"""

from __future__ import annotations

import time
from collections.abc import Collection, Mapping
from contextlib import suppress

from .._host.shell import HostError
from .._slurm.live import Client, NodeStatus

_QUIET, _FOR_EACH = 20, 0.1
"""The seconds without a further node after which the rest count as having missed it, and more for each."""


class Watch:
    """It is made just before the reconfigure."""

    def __init__(self, client: Client, names: Collection[str], *, answering: bool) -> None:
        self._client, self._now = client, time.strftime("%Y-%m-%dT%H:%M:%S")
        self._before = dict.fromkeys(names, "")
        with suppress(HostError):  # Then only the clocks can tell.
            self._before.update(
                {each.name: each.started for each in self._look(self._before if answering else ())}
            )

    def await_nodes(self, seconds: float) -> Mapping[str, NodeStatus]:
        """Returns those that have not loaded the files."""
        lagging: dict[str, NodeStatus] = {name: NodeStatus(name, "UNKNOWN", False) for name in self._before}

        def soon() -> float:
            return time.monotonic() + min(seconds, _QUIET + _FOR_EACH * len(lagging))

        deadline = soon()
        while lagging and time.monotonic() < deadline:
            began, count = time.monotonic(), len(lagging)
            with suppress(HostError):
                lagging = {each.name: each for each in self._look(lagging) if not self._has_loaded(each)}
            if len(lagging) < count:
                deadline = soon()
            if lagging:  # On a large cluster, looking must not keep slurmctld from the nodes.
                time.sleep(min(max(0.2, 5 * (time.monotonic() - began)), 5))
        return lagging

    def _look(self, names: Collection[str]) -> list[NodeStatus]:
        return [each for each in self._client.nodes() if each.name in names] if names else []

    def _has_loaded(self, node: NodeStatus) -> bool:
        before = self._before[node.name]
        return node.registered and (node.started != before if before else node.started >= self._now)
