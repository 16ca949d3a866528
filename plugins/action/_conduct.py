"""Runs on the control node between the steps of a playbook, and decides what follows."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Any

from ansible import constants
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display
from ansible.utils.unsafe_proxy import wrap_var

from ..module_utils._findings import Finding, errors, without
from ..plugin_utils._checks.files import check_ignored_names
from ..plugin_utils._collector import seldom_collecting
from ..plugin_utils._describe.cluster import COMPUTE, Cluster
from ..plugin_utils._describe.faults import Faults
from ..plugin_utils._describe.inventory import GROUP_EMPTY, read_inventory
from ..plugin_utils._describe.render import ignored_rules
from ..plugin_utils._filtering import plain
from ..plugin_utils._hostvars import HostVars
from ..plugin_utils._run.run import Run
from ..plugin_utils._stray_variables import check_stray_variables
from ..plugin_utils._workflows import aftermath, conductor, offline, report, watchers
from ..plugin_utils._workflows.mailbox import Mailbox

display = Display()
_SLOW_TO_READ = 2000


class ActionModule(ActionBase):  # type: ignore[misc]
    _requires_connection = False
    _VALID_ARGS = frozenset(("begin", "after", "report"))

    @seldom_collecting()
    def run(self, tmp: object = None, task_vars: Any = None) -> Any:
        super().run(tmp, task_vars)
        mailbox, arguments = Mailbox(constants.DEFAULT_LOCAL_TMP), self._task.args
        if "begin" in arguments:
            result = self._begin(mailbox, str(arguments["begin"]), task_vars)
        elif "after" in arguments:
            result = self._advance(mailbox, str(arguments["after"]))
        else:
            result = self._report(mailbox.load())
        if "findings" in result and task_vars.get("slurm_findings_file"):
            self._write_findings(result, task_vars)
        return wrap_var(result)

    def _write_findings(self, result: dict[str, Any], task_vars: Any) -> None:
        from ..plugin_utils._annotations import write_findings  # Only pipelines pay for this import.

        file, form = (
            plain(self._templar.template(task_vars.get(f"slurm_findings_{each}")))
            for each in ("file", "format")
        )
        findings = [Finding(**each) for each in result["findings"]]
        if failures := write_findings(findings, file, form, map(str, task_vars["ansible_inventory_sources"])):
            result.update(_result([result["msg"], *map(str, failures)], [*findings, *failures]))

    def _begin(self, mailbox: Mailbox, mode: Any, task_vars: Any) -> dict[str, Any]:
        mailbox.reset()
        limit = frozenset(map(str, task_vars["ansible_play_hosts_all"]))
        clusters, findings = self._describe(task_vars, limit)
        if not errors(findings) and mode == "render":
            return self._render(clusters, findings)
        _warn(findings)
        if errors(findings):
            return _result([*map(str, errors(findings)), "Nothing was changed."], findings)
        dry = bool(self._task.check_mode) or mode == "preflight"
        watchers.remove_afterwards(constants.DEFAULT_LOCAL_TMP, os.getppid())
        runs = conductor.begin(mailbox, clusters, limit, mode, dry, os.getppid())
        mailbox.save(runs)
        # The host in whose name the control node's tasks run. It is never contacted for them.
        leads = [host for run in runs for host in (*run.controllers, *run.cluster.hosts) if host in limit]
        mailbox.post("report", {host: {} for host in leads[:1]}, {})
        return {"changed": False}

    def _describe(self, task_vars: Any, limit: frozenset[str]) -> tuple[list[Cluster], list[Finding]]:
        faults = Faults()
        groups = {str(name): list(map(str, hosts)) for name, hosts in task_vars["groups"].items()}
        if (count := len(groups.get(COMPUTE, ()))) >= _SLOW_TO_READ:
            display.display(f"Reading the variables of {count:,} nodes")
        source = HostVars(task_vars, self._templar)
        clusters = read_inventory(groups, source, faults)
        faults.extend(check_stray_variables(task_vars, source, self._loader))
        for cluster in clusters:
            faults.extend(check_ignored_names(cluster))
        findings = without(faults.findings(), {rule for each in clusters for rule in ignored_rules(each)})
        chosen = [cluster for cluster in clusters if not limit.isdisjoint(cluster.hosts)]
        if clusters and not chosen and self._task.args["begin"] != "render":
            findings.append(GROUP_EMPTY.finding("--limit leaves no host of any cluster.", "Widen it."))
        return chosen or clusters, findings

    def _render(self, clusters: list[Cluster], findings: list[Finding]) -> dict[str, Any]:
        rendering = offline.render_clusters(clusters, dry=bool(self._task.check_mode))
        findings = [*findings, *rendering.findings]
        _warn(findings)
        if errors(findings):
            return _result([*map(str, errors(findings)), "Nothing was written."], findings)
        lines = [f"{name}: {folder}" for name, folder in rendering.folders.items()]
        display.display("\n".join(lines))
        shown = {"diff": rendering.diff} if self._task.diff else {}
        return {
            **_result(lines, findings),
            "changed": bool(rendering.diff),
            "folders": rendering.folders,
            **shown,
        }

    def _advance(self, mailbox: Mailbox, step: str) -> dict[str, Any]:
        if not mailbox.hosts(step):
            return {"skipped": True}
        runs: list[Run] = mailbox.load()
        conductor.advance(mailbox, runs, step)
        diff = [each for run in runs for each in run.diff] if self._task.diff else []
        for run in runs:
            for line in run.news:
                display.display(f"{run.cluster.name}: {line}", color=constants.COLOR_HIGHLIGHT)
            run.news, run.diff = [], []
        mailbox.save(runs)
        return {"changed": True, "diff": diff} if diff and runs[0].mode != "preflight" else {"changed": False}

    def _report(self, runs: list[Run]) -> dict[str, Any]:
        for run in runs:
            aftermath.require_end(run)
        findings = list(dict.fromkeys(finding for run in runs for finding in run.all_findings))
        _warn(findings)
        result = _result(
            list(dict.fromkeys(line for run in runs for line in report.closing_lines(run))), findings
        )
        if not result["failed"]:
            display.display(result["msg"])
        would_change = any(
            run.dry and run.mode != "preflight" and (run.taking_part or report.accounting_changes(run))
            for run in runs
        )
        clusters = {run.cluster.name: report.summary(run) for run in runs}
        return {**result, "changed": would_change and not result["failed"], "clusters": clusters}


def _warn(findings: Iterable[Finding]) -> None:
    for finding in findings:
        if finding.severity == "warning":
            display.warning(str(finding).replace("warning: ", "", 1))


def _result(lines: list[str], findings: list[Finding]) -> dict[str, Any]:
    as_data = [finding.as_dict() for finding in findings]
    return {"failed": bool(errors(findings)), "msg": "\n".join(lines), "findings": as_data}
