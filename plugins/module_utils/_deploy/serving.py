"""Answering one request on a host: alone, and with any failure put into words."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from typing import Any

from .._host import installation
from .._slurm.commands import HostError
from .lock import alone

ARGUMENTS = {
    "step": {"type": "str", "required": True},
    "request": {"type": "str", "required": True, "no_log": True},
}
_READ_ONLY = frozenset(("survey", "foresee", "read", "consult", "examine"))


def serve(module: Any, steps: Mapping[str, Callable[[Any], dict[str, Any]]]) -> None:
    """End the module. The reply is one JSON text, which Ansible passes on without looking into it."""
    step, request = module.params["step"], json.loads(module.params["request"])
    os.umask(0o022)
    try:
        if os.geteuid():
            raise HostError("this needs root, but the task ran as another user")
        installation.current.adopt(request.get("installation", {}))
        with nullcontext() if request["dry"] or step in _READ_ONLY else alone():
            reply = steps[step](request)
    except HostError as error:
        reply = {"error": str(error)}
    except OSError as error:
        reply = {"error": f"{error.filename or step}: {error.strerror}"}
    module.exit_json(reply=json.dumps(reply))
