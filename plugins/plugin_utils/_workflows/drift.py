"""The workflow `drift`: the first half of `install`, whose plan then says how the cluster differs."""

from __future__ import annotations

from collections.abc import Sequence

from ...module_utils._findings import Finding, errors
from ...module_utils._host.installation import CONFIGLESS_CACHE
from ...module_utils._steps.showing import ReadFiles
from .._database import declarations
from .._describe.faults import hostlist
from .._engine.flow import Flow, Note, Report, together
from .._plan import drift, planning, preparation, wording
from .._plan.targets import choose_target
from .._run.run import Run
from .asking import Stopped, each, give_up
from .database import read_database
from .opening import measure, read_deployment, take_lock
from .preparing import find_edits, keep_hosts_file
from .reserving import plan_reservations, read_reservations


def drift_all(runs: Sequence[Run], playbook_pid: int) -> Flow[Report]:
    results = yield from together(_compare(run, playbook_pid) for run in runs)
    findings, lines, data = [], [], {}
    for run, found in zip(runs, results):
        if found is None:
            findings += run.all_findings
            said = ["The cluster could not be compared with the inventory."]
        else:
            findings += [*found, *run.findings]
            said = [*drift.remarks(run), drift.verdict(found)]
        lines += [f"{run.cluster.name}: {line}" for line in said]
        data[run.cluster.name] = {
            "differs": sorted({one.rule for one in errors(found or ())} & {*drift.KINDS})
        }
    return Report(list(dict.fromkeys(findings)), lines, {"clusters": data})


def _compare(run: Run, playbook_pid: int) -> Flow[list[Finding] | None]:
    try:
        yield from take_lock(run, playbook_pid)  # A dry run only looks at it.
        yield from measure(run, run.cluster.hosts)
        yield from read_deployment(run)
        yield from read_database(run)
        yield from read_reservations(run)
        choose_target(run)
        if not run.plan.target:
            raise Stopped
        planning.draft(run)
        run.plan.unprepared = preparation.needs(run)
        declared = [*declarations.plan_accounts(run)[1], *plan_reservations(run)[1]]
        yield from find_edits(run)
        yield from keep_hosts_file(run)
        if run.shows_diff and run.deployed.baselines():
            yield Note(wording.as_text([*(yield from _diff_of_files(run)), *declared]))
        return drift.findings(run)
    except Exception as failure:
        give_up(run, failure)
    return None


def _diff_of_files(run: Run) -> Flow[list[dict[str, str]]]:
    """One host speaks for all that have the same content."""
    groups: dict[tuple[str, str, str], list[str]] = {}
    for host in run.reached:
        for path, pair in drift.differing(run, host).items():
            if (
                len(digests := {one.partition(":")[0] for one in pair}) > 1
                and _wanted(run, host, path) is not None
            ):
                groups.setdefault((path, min(digests), max(digests)), []).append(host)
    paths: dict[str, list[str]] = {}
    for (path, *_), hosts in groups.items():
        paths.setdefault(hosts[0], []).append(path)
    texts = (yield from each(run, {host: ReadFiles(own) for host, own in paths.items()})).ok
    return [
        {**entry, "before_header": f"{path} on {hostlist(hosts)}", "after_header": f"{path} by the inventory"}
        for (path, *_), hosts in groups.items()
        if hosts[0] in texts
        for entry in wording.diff_files(
            {path: texts[hosts[0]].get(path, "")}, {path: _wanted(run, hosts[0], path) or ""}, ""
        )
    ]


def _wanted(run: Run, host: str, path: str) -> str | None:
    """None for a file that is not to be shown."""
    if path.startswith(f"{CONFIGLESS_CACHE}/"):
        return run.target.bundle.config.get(path.rpartition("/")[2])
    file = run.target.assignments[host].files.get(path)
    return wording.shown(path, file) if file else None
