"""Runs on the control node before and after the discover playbook asks the hosts."""

from __future__ import annotations

from typing import Any

from ansible import constants
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display
from ansible.utils.unsafe_proxy import wrap_var

from ..module_utils._findings import errors, without
from ..plugin_utils._collector import seldom_collecting
from ..plugin_utils._describe.cluster import Cluster
from ..plugin_utils._describe.faults import Faults
from ..plugin_utils._describe.inventory import read_inventory
from ..plugin_utils._describe.render import ignored_rules
from ..plugin_utils._fabric.discovery import Discovery
from ..plugin_utils._filtering import plain
from ..plugin_utils._hostvars import HostVars
from ..plugin_utils._picture.formats import as_text
from ..plugin_utils._stray_variables import check_stray_variables
from ..plugin_utils._workflows import discovery
from ..plugin_utils._workflows.mailbox import Mailbox

display = Display()


class ActionModule(ActionBase):  # type: ignore[misc]
    """Without `results`, posts each host's orders. With that name of a registered variable, concludes."""

    _requires_connection = False
    _VALID_ARGS = frozenset(("results",))

    @seldom_collecting()
    def run(self, tmp: object = None, task_vars: Any = None) -> Any:
        super().run(tmp, task_vars)
        faults, source = Faults(), HostVars(task_vars, self._templar)
        groups = {str(name): list(map(str, hosts)) for name, hosts in task_vars["groups"].items()}
        clusters = read_inventory(groups, source, faults)
        faults.extend(check_stray_variables(task_vars, source, self._loader))
        ignored = {rule for cluster in clusters for rule in ignored_rules(cluster)}
        limit = set(map(str, task_vars["ansible_play_hosts_all"]))
        registered = self._task.args.get("results")
        mailbox = Mailbox(constants.DEFAULT_LOCAL_TMP)
        mailbox.reset()
        result: dict[str, Any] = {"changed": False, "files": {}, "diff": []}
        posted: dict[str, dict[str, Any]] = {}
        for cluster in [] if errors(without(faults.findings(), ignored)) else clusters:
            with faults.caught():
                orders = {} if limit.isdisjoint(cluster.hosts) else discovery.orders(cluster, groups)
                if not registered:
                    posted.update(orders)
                elif orders:
                    results = {host: _answer(source.raw(host).get(registered, {})) for host in orders}
                    self._conclude(cluster, discovery.conclude(cluster, groups, results), faults, result)
        mailbox.post("discover", posted, {})
        findings = without(faults.findings(), ignored)
        for finding in findings if registered else ():
            if finding.severity == "warning":
                display.warning(str(finding).replace("warning: ", "", 1))
        if failures := errors(findings):
            result.update(failed=True, msg="\n".join(map(str, failures)))
        return wrap_var({**result, "findings": [finding.as_dict() for finding in findings]})

    def _conclude(self, cluster: Cluster, found: Discovery, faults: Faults, result: dict[str, Any]) -> None:
        faults.extend(found.findings)
        if errors(found.findings):
            return
        path, diff = discovery.write(cluster, found, dry=bool(self._task.check_mode))
        display.display(f"{as_text([found.topology], found.findings)}\n{cluster.name}: {path}")
        result["files"][cluster.name] = str(path)
        result["changed"] |= bool(diff)
        result["diff"] += diff if self._task.diff else []


def _answer(result: Any) -> dict[str, Any]:
    return {key: plain(result[key]) for key in ("msg", "ansible_facts") if key in result}
