"""Runs on the control node between the steps of an examination, for `doctor` and for `preflight`."""

from __future__ import annotations

import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ansible import constants
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display
from ansible.utils.unsafe_proxy import wrap_var

from ..module_utils._findings import errors, without
from ..plugin_utils._collector import seldom_collecting
from ..plugin_utils._describe.render import ignored_rules
from ..plugin_utils._doctor import examination, report
from ..plugin_utils._doctor.inventory import read_clusters
from ..plugin_utils._doctor.picture import Picture
from ..plugin_utils._hostvars import HostVars
from ..plugin_utils._stray_variables import check_stray_variables
from ..plugin_utils._workflows.mailbox import Mailbox

display = Display()


@dataclass
class _Desk:
    """Orders go where the playbooks look for them. The examination's own state lies apart from a run's."""

    orders: Mailbox
    notes: Mailbox

    def post(self, step: str, picture: Picture, requests: Mapping[str, Any], run_id: str) -> None:
        """A controller that --limit leaves out is in no play, and is reached by delegation instead."""
        common = {"step": step, "run": run_id, "dry": True, "installation": picture.cluster.installation()}
        for name, wanted in ((step, True), (f"{step}-controllers", False)):
            chosen = {host: each for host, each in requests.items() if (host in picture.limit) == wanted}
            self.orders.post(name, chosen, common)

    def collect(self, step: str) -> dict[str, dict[str, Any]]:
        return {**self.orders.collect(step), **self.orders.collect(f"{step}-controllers")}


class ActionModule(ActionBase):  # type: ignore[misc]
    _requires_connection = False
    _VALID_ARGS = frozenset(("begin", "after"))

    @seldom_collecting()
    def run(self, tmp: object = None, task_vars: Any = None) -> Any:
        super().run(tmp, task_vars)
        folder, arguments = constants.DEFAULT_LOCAL_TMP, self._task.args
        desk = _Desk(Mailbox(folder), Mailbox(folder, "slurmwright-examination"))
        if arguments.get("begin") == "doctor":
            result = self._begin_doctor(desk, task_vars)
        elif "begin" in arguments:
            result = _begin(desk, [_planned(run) for run in desk.orders.load() if run.target])
        elif arguments["after"] == "look":
            result = _after_look(desk)
        else:
            result = _finish(desk)
        return wrap_var(result)

    def _begin_doctor(self, desk: _Desk, task_vars: Any) -> dict[str, Any]:
        desk.orders.reset()
        limit = frozenset(map(str, task_vars["ansible_play_hosts_all"]))
        groups = {str(name): list(map(str, hosts)) for name, hosts in task_vars["groups"].items()}
        source = HostVars(task_vars, self._templar)
        clusters, findings = read_clusters(groups, source)
        ignored = {rule for cluster in clusters for rule in ignored_rules(cluster)}
        findings += errors(without(check_stray_variables(task_vars, source, self._loader), ignored))
        pictures = [Picture(each, own) for each in clusters if (own := limit.intersection(each.hosts))]
        if findings or not pictures:
            return {
                "failed": True,
                "msg": "\n".join(map(str, findings)) or "--limit leaves no host of a cluster.",
            }
        if self._task.check_mode:
            for picture in pictures:  # A step is a job, and so a change.
                picture.cluster.variables = {**picture.cluster.variables, "slurm_doctor_user": None}
        lead = next(host for host in pictures[0].cluster.hosts if host in limit)
        desk.orders.post("report", {lead: {}}, {})
        return _begin(desk, pictures)


def _planned(run: Any) -> Picture:
    return Picture(
        run.cluster,
        run.limit,
        planned=True,
        conf=run.aim.conf,
        node_of=dict(run.aim.bundle.node_of),
        absent=frozenset(run.unreachable),
    )


def _begin(desk: _Desk, pictures: list[Picture]) -> dict[str, Any]:
    run_id = secrets.token_hex(8)
    for picture in pictures:
        desk.post("look", picture, examination.look_requests(picture), run_id)
    desk.notes.reset()
    desk.notes.save((run_id, pictures))
    return {"changed": False}


def _after_look(desk: _Desk) -> dict[str, Any]:
    (run_id, pictures), replies = desk.notes.load(), desk.collect("look")
    for picture in pictures:
        desk.post("probe", picture, examination.after_look(picture, replies, run_id), run_id)
    desk.notes.save((run_id, pictures))
    return {"changed": False}


def _finish(desk: _Desk) -> dict[str, Any]:
    (_, pictures), replies = desk.notes.load(), desk.collect("probe")
    for picture in pictures:
        examination.after_probe(picture, replies)
    found = {picture.cluster.name: examination.judge(picture) for picture in pictures}
    if all(picture.planned for picture in pictures):
        runs = desk.orders.load()
        for run in runs:
            run.findings += found.get(run.cluster.name, [])
        desk.orders.save(runs)
        return {"changed": False}

    summaries, failed = [], False
    for picture in pictures:
        name, folder = picture.cluster.name, picture.cluster.variables["slurm_doctor_dir"]
        display.display(report.text(picture, found[name]))
        summaries.append(report.summary(picture, found[name]))
        failed = failed or bool(errors(found[name]))
        try:
            if folder:
                report.write(folder, name, found[name])
        except OSError as error:
            summaries.append(f"slurm_doctor_dir: Cannot write {error.filename}: {error.strerror}.")
            failed = True
    result = {"changed": False, "failed": failed, "msg": " ".join(summaries)}
    findings = [finding.as_dict() for own in found.values() for finding in own]
    # Ansible prints the whole result of a failed task, which would repeat the report as JSON.
    return result if failed else {**result, "findings": findings}
