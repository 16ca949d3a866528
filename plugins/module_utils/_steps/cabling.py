"""Asking a host how it is cabled."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .._fabric.local import fabric_facts
from .._fabric.model import FabricError
from .._host.shell import HostError
from .step import Context, Step


@dataclass(frozen=True)
class ReadCabling(Step[Mapping[str, Any]]):
    """The reply is what the module fabric_facts returns as `slurm_fabric`."""

    title, doing, module, reads_only = "Ask how each host is cabled", "asking", "_doctor_step", True

    lldp: bool = False
    ibnetdiscover: Sequence[str] = ()

    def run(self, context: Context) -> Mapping[str, Any]:
        try:
            return fabric_facts(self.lldp, self.ibnetdiscover)
        except FabricError as error:
            raise HostError(str(error)) from None

    def facts(self, reply: Mapping[str, Any]) -> Mapping[str, Any]:
        return {"slurm_fabric": reply}
