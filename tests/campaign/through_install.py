"""The campaign through `install`: the real playbook, on lab hosts with systemd and accounting."""

from __future__ import annotations

import json
import os
import re
import tempfile
import time
import traceback
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from lab.cluster import Cluster, wait_until
from lab.lab import Lab
from lab.system import LabError

from . import harm, queue
from .actions import submitted
from .harm import Harm
from .image import USERS
from .inventory_cases import CONTROLLER, HOSTS, Case, base_site, case, inventory, typed
from .outcome import Outcome
from .readings import NoAnswer, Reading, read, read_everything
from .site import STATE_FOLDERS, Site

_DEVICES = "".join(f"mknod /dev/nvidia{number} c 1 {minor}\n" for number, minor in enumerate((3, 5, 7, 8)))
_FILES = "find /etc/slurm /etc/munge -type f | sort | xargs cksum"
_RUNS_TO_PASS_REFUSALS = 3


class Run(NamedTuple):
    failed: bool
    output: str
    errors: list[dict[str, Any]]

    @property
    def refusals(self) -> list[tuple[str, str]]:
        """A refusal is an error that says how to go ahead regardless."""
        return [
            (each["rule"], each["message"]) for each in self.errors if "slurm_ignore_rules" in each["fix"]
        ]


def run_cases(suite: str, seed: int, numbers: Sequence[int]) -> Iterator[tuple[int, Case, Outcome]]:
    """Yield each case with its outcome, on a lab that is removed afterwards."""
    lab = Lab(f"campaign-{os.getpid()}")
    with tempfile.TemporaryDirectory(prefix="slurmwright-campaign-") as scratch:
        try:
            lab.up(suite, inventory(base_site()))
            cluster = InstalledCluster(lab, Path(scratch))
            try:
                cluster.prepare()
                for number in numbers:
                    drawn, outcome, start = case(seed, number), Outcome(), time.monotonic()
                    try:
                        cluster.try_case(drawn, outcome)
                    except (NoAnswer, AssertionError):
                        outcome.faults.append(Harm("crash", traceback.format_exc()))
                    outcome.seconds = time.monotonic() - start
                    yield number, drawn, outcome
            finally:
                cluster.hosts.close()
        finally:
            lab.down()


class InstalledCluster:
    def __init__(self, lab: Lab, scratch: Path) -> None:
        self.hosts = Cluster(lab, {}, scratch)
        self._findings = scratch / "findings.json"
        self._deployed: Site | None = None
        self._defaults = Reading()

    def prepare(self) -> None:
        for host in HOSTS:
            self.shell(USERS + _DEVICES, host)
        self._deploy(base_site())
        self._defaults = read_everything(self.shell)

    def shell(self, script: str, host: str = CONTROLLER) -> str:
        (self.hosts.lab.shared / "command.sh").write_text(script)
        return self.hosts.attempt(host, "sh /shared/command.sh 2>&1").stdout

    def try_case(self, case: Case, outcome: Outcome) -> None:
        old = self._deploy(case.old)
        able = self._finish_without_the_change(case)
        untouched, since = self._emptied()
        queue.fill(self.shell, case.workload, case.actions, since)
        before = read_everything(self.shell, since)
        outcome.queue = list(before.jobs.values())

        run = self._install_past_refusals(case.new, before, since, outcome)
        outcome.named = [
            part
            for line in run.output.splitlines()
            for part in re.split(r";|\\n", line)
            if _is_about_an_edit(part, case) or "also drains" in part
        ]
        if run.failed:
            touched = "back in place" in run.output or not run.errors
            outcome.rejected_by = "Slurm" if touched else "check"
            outcome.rejection = " ".join(f"{each['message']} [{each['rule']}]" for each in run.errors)
            outcome.rejection = outcome.rejection or run.output[-2000:]
        time.sleep(2)
        after = read_everything(self.shell, since)
        values = self._expected(old, old if run.failed else case.new, case)
        outcome.harm += harm.lost(before, after)
        outcome.harm += harm.reopened(untouched, before, after, values, outcome.named)
        if run.failed:
            return
        reloaded = "reconfigure" in run.output or "start slurmctld" in run.output
        outcome.harm += harm.unapplied(untouched, before, after, values, outcome.named, reloaded)
        outcome.harm += harm.unnamed(untouched, before, after, values, case.actions, outcome.named)
        excused = set(harm.lost_jobs(before, after))
        ended = queue.run_out(self.shell, after, excused, since)
        outcome.logged = queue.errors_of_steps(self.shell)
        unfinished = harm.unfinished(before, after, ended, submitted(case.workload, case.actions), excused)
        outcome.harm += [each for key, each in unfinished.items() if key in able]

    def _install_past_refusals(self, site: Site, before: Reading, since: int, outcome: Outcome) -> Run:
        """Run the playbook. If it refuses, see that nothing changed, and rerun it naming those rules."""
        files = [self.shell(_FILES, host) for host in HOSTS]
        run = self._install(site)
        for _ in range(_RUNS_TO_PASS_REFUSALS):
            if not run.refusals:
                break
            outcome.refusals += run.refusals
            now = read_everything(self.shell, since)
            changes = [
                " ".join(place).strip()
                for place, value in before.configured().items()
                if now.get(place) != value
            ]
            changes += [each.text for each in harm.lost(before, now)]
            changes += [
                f"the files of {host}" for host, old in zip(HOSTS, files) if self.shell(_FILES, host) != old
            ]
            outcome.faults += [Harm("changed by a refused run", each) for each in changes]
            run = self._install(site, [rule for rule, _ in outcome.refusals])
        return run

    def _install(self, site: Site, ignored: Sequence[str] = ()) -> Run:
        self._findings.unlink(missing_ok=True)
        extra = {"slurm_findings_file": str(self._findings), "slurm_ignore_rules": sorted(set(ignored))}
        result = self.hosts.start("install", "-e", json.dumps(extra), groups=inventory(site)).wait()
        if not result.rc:
            self._deployed = site
        findings = json.loads(self._findings.read_text())["findings"] if self._findings.exists() else []
        return Run(bool(result.rc), result.output, [each for each in findings if each["severity"] == "error"])

    def _deploy(self, site: Site) -> Site:
        """Bring the idle cluster to a site, or else to the base, and return the one that it has."""
        for wanted in (site, base_site()):
            if self._deployed == wanted:
                return wanted
            if self._deployed:
                self._emptied()
            if not (run := self._install(wanted)).failed:
                return wanted
        raise LabError(f"The base of the campaign can't be installed:\n{run.output[-4000:]}")

    def _emptied(self) -> tuple[Reading, int]:
        """Remove all jobs and all that was done at run time. Return the cluster, and its next job's ID."""
        queue.empty(self.shell)
        # A heterogeneous job that has lost a component cannot be cancelled, and would keep its node waiting.
        forget = f"rm -f {' '.join(f'{each}/job_state*' for each in STATE_FOLDERS)}"
        left = bool(self.shell("squeue -ha -t PENDING").strip())
        self.shell(f"systemctl stop slurmctld; {forget if left else ':'}; systemctl start slurmctld")

        def settled() -> bool:
            nodes = self.shell("sinfo -h -N -o %T")
            return bool(nodes) and not re.search(r"unknown|error|idle\*|completing", nodes)

        wait_until(settled, seconds=120)
        now = read_everything(self.shell)
        return now, int(now.get(("setting", "", "NEXT_JOB_ID")) or 0)

    def _finish_without_the_change(self, case: Case) -> set[str]:
        _, since = self._emptied()
        queue.fill(self.shell, case.workload, case.actions, since)
        now = read(self.shell, "partition", "node", "reservation", jobs=True, since=since)
        return {
            key for key, job in queue.run_out(self.shell, now, (), since).items() if job.state == "COMPLETED"
        }

    def _expected(self, old: Site, new: Site, case: Case) -> harm.Values:
        """What was typed before, or edited at run time, goes back to its default unless it is typed now."""
        exists = {"node": new.nodes, "partition": new.partitions}
        places = [*typed(old), *(action.edit for action in case.actions if action.edit)]
        defaults = {
            place: self._defaults.get(place) if place[1] in exists.get(place[0], place[1:2]) else None
            for place in places
        }
        return {**defaults, **typed(new)}


def _is_about_an_edit(text: str, case: Case) -> bool:
    return any(harm.names(text, action.edit) for action in case.actions if action.edit)
