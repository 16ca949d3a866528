"""Carries one host's order to it, and its reply back. Failures are reported together at the end."""

from __future__ import annotations

import json
import os
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

from ansible import constants
from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..plugin_utils._workflows import watchers
from ..plugin_utils._workflows.mailbox import Mailbox

display = Display()
_FIRST_REMINDER = 30
_RETRY_PAUSE = 5
_OF_DATABASE = ("consult", "serve", "declare")
_CHANGING = frozenset(("build", "stop", "switch", "start", "reload"))


class ActionModule(ActionBase):  # type: ignore[misc]
    _VALID_ARGS = frozenset(("name", "controller", "rescued"))

    def run(self, tmp: object = None, task_vars: Any = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        arguments, mailbox = self._task.args, Mailbox(constants.DEFAULT_LOCAL_TMP)
        step, host = (
            str(arguments["name"]),
            str(arguments.get("controller") or task_vars["inventory_hostname"]),
        )
        if not mailbox.has_order(step, host):
            return {"skipped": True, "msg": "This host has no part in this step."}
        kind = "database" if step in _OF_DATABASE else "controller" if "controller" in arguments else "node"
        module = f"slurmwright.cluster._{kind}_step"
        self._facts: dict[str, Any] = {}
        reply: dict[str, Any]
        if "rescued" in arguments:
            reply = {"error": _cause(task_vars["ansible_failed_result"])}
        else:
            reply = self._deliver(mailbox, module, step, host, task_vars)
        mailbox.answer(step, host, reply)

        if "error" in reply:
            return {"skipped": True, "msg": reply["error"]}
        return {
            "changed": step in _CHANGING or bool(reply.get("changed")),
            "ansible_facts": {**self._facts, **reply.get("facts", {})},
        }

    def _deliver(self, mailbox: Mailbox, module: str, step: str, host: str, task_vars: Any) -> dict[str, Any]:
        request = mailbox.order(step, host)
        locked = request.get("locked", ())
        if step != "unlock" and (words := mailbox.lock_lost(locked)):
            return {"error": words, "lock_lost": True}
        request["locked"] = host in locked
        reply = self._converse(module, step, host, request, task_vars)
        if step == "lock" and not request["dry"] and reply == {"rival": None}:
            renew = partial(self._renew, mailbox, module, host, {**request, "locked": True}, task_vars)
            watchers.keep_renewing(renew, os.getppid(), request["owner"]["lease"])
        return reply

    def _renew(
        self, mailbox: Mailbox, module: str, host: str, request: dict[str, Any], task_vars: Any
    ) -> bool:
        self.cleanup(force=True)
        reply = self._send(module, "renew", request, task_vars)
        self.cleanup(force=True)
        if reply.get("lock_lost"):
            mailbox.note_lock_lost(host, reply["error"])
        return not reply.get("lock_lost")

    def _converse(
        self, module: str, step: str, host: str, request: dict[str, Any], task_vars: Any
    ) -> dict[str, Any]:
        """Send the request again for as long as the host is waiting for something and has patience left."""
        deadline = time.monotonic() + request.get("patience", 0)
        # A controller that goes away amid a change may be rebooting, and the cluster cannot do without it.
        back_by = time.monotonic() + request["timeout"] if host in request.get("awaited_hosts", ()) else 0
        while True:
            with _reminding(f"{host}: {self._task.get_name()}"):
                reply = self._send(module, step, request, task_vars)
            if reply.get("unreachable") and time.monotonic() < back_by:
                display.display(f"Waiting up to {back_by - time.monotonic():.0f} s more for {host} to answer")
                time.sleep(_RETRY_PAUSE)
                continue
            request["patience"] = deadline - time.monotonic()
            if "waiting" not in reply or request["patience"] <= 0:
                return reply
            display.display(f"Waiting up to {request['patience']:.0f} s more for {reply['waiting']}")

    def _send(self, module: str, step: str, request: dict[str, Any], task_vars: Any) -> dict[str, Any]:
        try:
            result = self._execute_module(
                module, {"step": step, "request": json.dumps(request)}, task_vars=task_vars
            )
        except AnsibleConnectionFailure as error:
            return {"unreachable": True, "error": _last_line(error)}
        except AnsibleError as error:
            return {"error": _last_line(error)}
        self._facts.update(result.get("ansible_facts", {}))
        if "reply" in result:
            return dict(json.loads(result["reply"]))
        said = result.get("module_stderr") or result.get("module_stdout") or result.get("msg")
        said = said or result.get("exception") or ""
        return {"error": _last_line(said)}


@contextmanager
def _reminding(what: str) -> Iterator[None]:
    """Among thousands of hosts, Ansible does not show which are still busy."""
    done = threading.Event()

    def remind() -> None:
        waited = 0
        while not done.wait(pause := max(waited, _FIRST_REMINDER)):
            waited += pause
            display.display(f"Still waiting after {waited} s for {what}")

    thread = threading.Thread(target=remind, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def _cause(failed: Mapping[str, Any]) -> str:
    """Of a task that failed. `results` holds a loop's items, or dnf's lines, whose cause is in `failures`."""
    items = (each for each in failed.get("results", ()) if isinstance(each, Mapping) and each.get("failed"))
    failed = next(items, failed)
    return _last_line(" ".join(map(str, failed.get("failures") or ())) or failed.get("msg", ""))


def _last_line(text: object) -> str:
    lines = [line for line in str(text).splitlines() if line.strip() and "Shared connection to" not in line]
    return lines[-1].strip()[-500:] if lines else "it gave no answer"
