"""Answering one request on a host: alone, and with any failure put into words."""

from __future__ import annotations

import json
import os
import traceback
from collections.abc import Callable, Mapping
from contextlib import nullcontext, suppress
from typing import Any

from .._host import installation, systemd
from .._host.shell import HostError
from .._store.lock import Lock, LockLost, alone
from .._store.store import Store
from .configless import fetched
from .daemons import SERVICES

ARGUMENTS = {
    "step": {"type": "str", "required": True},
    "request": {"type": "str", "required": True, "no_log": True},
}
_READ_ONLY = frozenset(("survey", "foresee", "read", "consult", "examine", "renew"))


def serve(module: Any, steps: Mapping[str, Callable[[Any], dict[str, Any]]]) -> None:
    """End the module. The reply is one JSON text, which Ansible passes on without looking into it."""
    reply = answer(module.params["step"], json.loads(module.params["request"]), steps)
    module.exit_json(reply=json.dumps(reply))


def answer(
    step: str, request: Mapping[str, Any], steps: Mapping[str, Callable[[Any], dict[str, Any]]]
) -> dict[str, Any]:
    os.umask(0o022)
    try:
        if os.geteuid():
            raise HostError("this needs root, but the task ran as another user")
        installation.current.adopt(request.get("installation", {}))
        with nullcontext() if request["dry"] or step in _READ_ONLY else alone():
            if request.get("locked") and step != "unlock":
                Lock().renew(request["run"])
            reply = steps[step](request)
    except HostError as error:
        reply = {"error": str(error), "lock_lost": isinstance(error, LockLost)}
    except OSError as error:
        reply = {"error": f"{error.filename or step}: {error.strerror}"}
    except Exception as error:
        reply = {"error": f"the collection has a fault: {describe_fault(error)}"}
    if request.get("disturbed"):
        with suppress(HostError, OSError):
            running = [name for name, unit in systemd.units(SERVICES).items() if unit.running]
            reply["left"] = {
                "identity": Store().identity_in_place(),
                "running": running,
                "fetched": fetched(),
            }
    return reply


def describe_fault(error: Exception) -> str:
    """Where it arose and of what kind it is. Its text might hold a secret."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return (
        f"{type(error).__name__} in {frame.name}, line {frame.lineno} of {os.path.basename(frame.filename)}"
    )
