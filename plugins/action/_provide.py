"""Gives a host system accounts and packages, for the roles of those names and for `install`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils._host.packages import UPGRADE_FIX
from ..module_utils._steps.preparation import PlanPackages
from ..module_utils._steps.step import Context, Failure, Task
from ..plugin_utils import _ansible
from ..plugin_utils._engine.courier import Courier
from ..plugin_utils._engine.flow import Order


class ActionModule(ActionBase):  # type: ignore[misc]
    _VALID_ARGS = frozenset(("accounts", "packages"))

    def run(self, tmp: object = None, task_vars: Any = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        courier = Courier("", lambda task: _ansible.run_task(self, *task, task_vars), print)
        failure = courier.run_all(_accounts(self._task.args.get("accounts", ())))
        if not failure and (names := list(map(str, self._task.args.get("packages", ())))):
            failure = _install(courier, PlanPackages(names, refresh=not self._task.check_mode))
        failed = {"failed": True, "msg": failure.cause, "unreachable": failure.unreachable} if failure else {}
        return {"changed": courier.changed, "ansible_facts": courier.facts, "diff": courier.diff, **failed}


def _accounts(accounts: Sequence[Mapping[str, Any]]) -> Iterator[Task]:
    for each in accounts:
        common = {"name": each["name"], "system": True}
        yield Task("ansible.builtin.group", {**common, "gid": each["gid"]})
        login = {"home": "/nonexistent", "create_home": False, "shell": "/usr/sbin/nologin"}
        yield Task("ansible.builtin.user", {**common, **login, "uid": each["uid"], "group": each["name"]})


def _install(courier: Courier, step: PlanPackages) -> Failure | None:
    answer = courier.send(Order(step, Context()))
    if answer.failure or (plan := answer.reply).harm:
        return answer.failure or Failure(f"{plan.harm}. {UPGRADE_FIX}.")
    common = {"name": plan.names, "state": "present", "lock_timeout": 300}
    # With something to protect, the plan has refreshed apt's lists, and holds only for those. Started without
    # a configuration, slurmd would search DNS for one until systemd gives up.
    apt = {"update_cache": not plan.protected, "install_recommends": False, "policy_rc_d": 101}
    # With their other versions out of sight, dnf takes packages that fit the installed ones, or fails.
    dnf = {"exclude": plan.protected, "nobest": True, "install_weak_deps": False}
    task = Task(f"ansible.builtin.{plan.manager}", {**common, **(apt if plan.manager == "apt" else dnf)})
    failure = courier.run_all([task] if plan.names else [])
    if courier.changed and step.refresh and plan.manager == "apt":
        # The policy has denied this too. D-Bus would shut out a new polkitd, and firewalld hang on that.
        courier.run_all([Task("ansible.builtin.command", {"argv": ["invoke-rc.d", "dbus", "reload"]})])
    return failure
