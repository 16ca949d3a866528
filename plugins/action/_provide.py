"""Gives a host system accounts and packages, for the roles of those names and for `install`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils._steps.step import Task
from ..plugin_utils import _ansible


class ActionModule(ActionBase):  # type: ignore[misc]
    _VALID_ARGS = frozenset(("accounts", "packages"))

    def run(self, tmp: object = None, task_vars: Any = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        last: dict[str, Any] = {}
        changed, facts = False, {}
        for task in _tasks(self._task.args.get("accounts", ()), self._task.args.get("packages", ()), last):
            last.clear()
            last.update(_ansible.run_task(self, *task, task_vars))
            changed |= bool(last.get("changed"))
            facts.update(last.get("ansible_facts", {}))
            if last.get("failed"):
                break
        return {**last, "changed": changed, "ansible_facts": facts}


def _tasks(accounts: Sequence[Any], packages: Sequence[str], last: Mapping[str, Any]) -> Iterator[Task]:
    """`last` holds the result of the task before."""
    for each in accounts:
        common = {"name": each["name"], "system": True}
        yield Task("ansible.builtin.group", {**common, "gid": each["gid"]})
        login = {"home": "/nonexistent", "create_home": False, "shell": "/usr/sbin/nologin"}
        yield Task("ansible.builtin.user", {**common, **login, "uid": each["uid"], "group": each["name"]})
    if not packages:
        return
    yield Task("slurmwright.cluster._package_plan", {"names": packages})
    common = {"name": last["names"], "state": "present", "lock_timeout": 300}
    if last["manager"] == "apt":
        # With something to protect, the plan has refreshed the lists, and holds only for those. Started
        # without a configuration, slurmd would search DNS for one until systemd gives up.
        options = {"update_cache": not last["protected"], "install_recommends": False, "policy_rc_d": 101}
        yield Task("ansible.builtin.apt", {**common, **options})
    elif last["names"]:
        # With their other versions out of sight, dnf takes packages that fit the installed ones, or fails.
        options = {"exclude": last["protected"], "nobest": True, "install_weak_deps": False}
        yield Task("ansible.builtin.dnf", {**common, **options})
