"""Hands each host its block for /etc/hosts, where the inventory asks for one."""

from __future__ import annotations

from typing import Any

from ansible import constants
from ansible.errors import AnsibleError
from ansible.plugins.action import ActionBase

from ..plugin_utils._describe.hosts_file import entries
from ..plugin_utils._run.run import same
from ..plugin_utils._workflows.mailbox import Mailbox

_STEP = "names"


class ActionModule(ActionBase):  # type: ignore[misc]
    _VALID_ARGS = frozenset(("plan",))

    def run(self, tmp: object = None, task_vars: Any = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        mailbox = Mailbox(constants.DEFAULT_LOCAL_TMP)
        if self._task.args.get("plan"):
            _post_orders(mailbox)
            return {"changed": False}
        order = mailbox.order(_STEP, task_vars["inventory_hostname"])
        try:
            result = dict(
                self._execute_module("slurmwright.cluster._hosts_block", order, task_vars=task_vars)
            )
        except AnsibleError as error:
            result = {"failed": True, "msg": str(error)}
        # A failed host would drop out of the run, whose own checks decide whether Slurm can do without names.
        if result.get("failed"):
            return {"skipped": True, "warnings": [f"/etc/hosts was not updated: {result.get('msg')}"]}
        return result


def _post_orders(mailbox: Mailbox) -> None:
    for run in mailbox.load():
        if run["slurm_hosts_file"] is not None and run.target and not run.failed:
            wanted = (
                entries(run.cluster, run.aim.bundle, run.aim.conf) if run["slurm_hosts_file"] else ([], [])
            )
            mailbox.post(_STEP, same({"lines": wanted[0], "keep": wanted[1]}, run.reached), {})
