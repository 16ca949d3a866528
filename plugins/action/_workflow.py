"""Begins a workflow, or reports its end. Neither contacts a host."""

from __future__ import annotations

import gc
import os
from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils._findings import errors
from ..plugin_utils import _ansible
from ..plugin_utils._engine import process
from ..plugin_utils._engine.flow import Report
from ..plugin_utils._engine.output import display, show_notes, show_report
from ..plugin_utils._engine.session import Session, broken_off
from ..plugin_utils._filtering import plain
from ..plugin_utils._hostvars import HostVars
from ..plugin_utils._stray_variables import check_stray_variables
from ..plugin_utils._workflows.catalog import WITH_FINDINGS_FILE, Play, workflow


class ActionModule(ActionBase):  # type: ignore[misc]
    _requires_connection = False
    _VALID_ARGS = frozenset(("name", "report", "role"))

    def run(self, tmp: object = None, task_vars: Any = None) -> Any:
        super().run(tmp, task_vars)
        name, reporting = str(self._task.args["name"]), self._task.args.get("report")
        session = process.session
        try:
            # The report is the first task of `render`, and wherever no host of a cluster is in the play.
            if not (reporting and process.has_begun()):
                session = self._begin(name, task_vars)
                turn = session.turn("", "")
                show_notes(turn.notes)
                refused = turn.finished and errors(session.report()[0].findings)
                # A refusal needs no process. Under `free`, all hosts would begin one, and end each other's.
                if not (reporting or refused):
                    process.begin(session, os.getppid(), _ansible.temporary_folder())
                    return {"changed": False}
            report, notes, diff = session.report()
        except process.Gone:
            report, notes, diff = (
                broken_off("The process of its workflow has died on the control node"),
                (),
                [],
            )
        process.end()
        show_notes(notes)
        if name in WITH_FINDINGS_FILE and task_vars.get("slurm_findings_file"):
            self._write_findings(report, task_vars)
        result = {**_result(report), **({"changed": True, "diff": diff} if diff and self._task.diff else {})}
        # Ansible prints all of a task that fails, so the one that does holds no more than the verdict.
        return _ansible.untemplated(result if reporting else {"failed": True, "msg": result["verdict"]})

    def _begin(self, name: str, task_vars: Any) -> Session:
        # This is a fork of ansible-playbook, and searching all that it inherited for cycles would copy it.
        gc.freeze()
        gc.set_threshold(100_000)
        source, lead = HostVars(self, task_vars), str(task_vars["inventory_hostname"])
        play = Play(
            groups={str(group): list(map(str, hosts)) for group, hosts in task_vars["groups"].items()},
            variables=source,
            hosts=frozenset(map(str, task_vars["ansible_play_hosts_all"])),
            remaining=frozenset(map(str, task_vars["ansible_play_hosts"])),
            batch=len(task_vars["ansible_play_batch"]),
            strategy=_ansible.strategy(self),
            check_mode=bool(self._task.check_mode),
            pid=os.getppid(),
            stray=lambda: check_stray_variables(task_vars, source, self._loader),
            say=display.display,
            sources=list(map(str, task_vars["ansible_inventory_sources"])),
            diff=bool(self._task.diff),
        )
        return Session(workflow(name, play), lead, can_focus=not self._task.args.get("role"))

    def _write_findings(self, report: Report, task_vars: Any) -> None:
        from ..plugin_utils._annotations import write_findings  # Only pipelines pay for this import.

        variables = (task_vars.get(f"slurm_findings_{each}") for each in ("file", "format"))
        file, form = (plain(self._templar.template(each)) for each in variables)
        sources = map(str, task_vars["ansible_inventory_sources"])
        report.findings = [*report.findings, *write_findings(report.findings, file, form, sources)]


def _result(report: Report) -> dict[str, Any]:
    rules = ", ".join(dict.fromkeys(each.rule for each in errors(report.findings)))
    return {
        **report.data,
        "changed": report.changed,
        "msg": show_report(report),
        "findings": [finding.as_dict() for finding in report.findings],
        "verdict": rules and f"The run has failed, as reported above: {rules}.",
    }
