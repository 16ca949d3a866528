import json
import re

import pytest
from lab.cluster import wait_until
from lab.inventory import merge


class Site:
    """The cluster, with a job that runs on n1 and one that waits for it. Both must outlast every test."""

    def __init__(self, cluster, findings):
        self.cluster, self.findings, self.kill_wait, self.submitted = cluster, findings, 30, []
        self.running = self.submit("--exclusive -w n1 -t 600", "srun sleep 30000", started=True)
        self.pending = self.submit("-w n1 -t 60 -A $'two\\nlines'")
        self.submitted = []

    def run(self, command, host="ctl"):
        return self.cluster.run(host, command)

    def submit(self, options, script="sleep 3000", started=False):
        command = f"sbatch --parsable -o /dev/null --mem 10 {options} --wrap '{script}'"
        self.submitted.append(job := self.cluster.run("ctl", command, "alice"))
        if started:
            wait_until(lambda: self.state(job) == "RUNNING")
        return job

    def state(self, job):
        return self.run(f"squeue -h -t all -j {job} -o %T")

    def show(self, subject, key):
        """One value of `scontrol show`."""
        return re.search(rf"\b{key} *= ?(\S*)", self.run(f"scontrol show {subject}"))[1]

    def tunable(self, **conf):
        """Variables that make a harmless change, whatever the last one was."""
        self.kill_wait += 1
        return {"slurm_conf": {"KillWait": self.kill_wait, **conf}}

    def change(self, variables=None, **edits):
        """A run that changes KillWait, and whatever else is given."""
        return self.cluster.play("install", variables=merge(self.tunable(), variables or {}), **edits)

    def untouched(self):
        return self.run("systemctl show -p MainPID slurmctld; stat -c %y /etc/slurm/slurm.conf")

    def refusals(self, variables=None, playbook="install", **edits):
        """The messages by rule, of a run that must fail and change nothing."""
        before = self.untouched()
        self.findings.unlink(missing_ok=True)
        variables = merge({**self.tunable(), "slurm_findings_file": str(self.findings)}, variables or {})
        result = self.cluster.play(playbook, variables=variables, fails=True, **edits)
        assert not result.changed
        assert self.untouched() == before
        report = json.loads(self.findings.read_text())
        found = {}
        for each in (each for each in report["findings"] if each["severity"] == "error"):
            found[each["rule"]] = f"{found.get(each['rule'], '')}{each['message']}\n"
        return found


@pytest.fixture(scope="session")
def site(cluster, tmp_path_factory):
    return Site(cluster, tmp_path_factory.mktemp("findings") / "findings.json")


@pytest.fixture(autouse=True)
def _jobs_survive(site):
    yield
    jobs, site.submitted = site.submitted, []
    site.cluster.attempt("ctl", f"scancel {' '.join(jobs)}")
    wait_until(lambda: len(site.run("squeue -h -o %A").split()) == 2)
    assert (site.state(site.running), site.state(site.pending)) == ("RUNNING", "PENDING")
    assert site.show(f"job {site.running}", "Restarts") == "0"
    assert "slurmwright" not in site.run("scontrol show reservations; sinfo -R")
