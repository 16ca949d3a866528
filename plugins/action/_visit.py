"""Carries one order of an examination to a host, and notes when it left and when the reply came."""

from __future__ import annotations

import time
from typing import Any

from ._step import ActionModule as Step


class ActionModule(Step):
    def _send(self, module: str, step: str, request: dict[str, Any], task_vars: Any) -> dict[str, Any]:
        sent = time.time()
        reply = super()._send("slurmwright.cluster._doctor_step", request["step"], request, task_vars)
        return {**reply, "sent": sent, "received": time.time()}
