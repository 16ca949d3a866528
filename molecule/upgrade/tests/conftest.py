"""A busy cluster on 24.11, whose hosts are offered the packages of 26.05, with a newer munge and MariaDB."""

import pytest
from lab import upgrades
from lab.cluster import wait_until

HOSTS = ("ctl", "spare", "db", "login", "n1", "n2", "n3")
# One step lasts throughout, and another begins under the new Slurm.
LONG_JOB = """#!/bin/sh
srun sh -c 'until test -e /shared/go; do sleep 1; done' && srun hostname
"""


class Site:
    def __init__(self, cluster, backups):
        self.cluster, self.backups, self.jobs = cluster, backups, {}

    def start(self, *arguments, to="26.05", **changes):
        variables = {
            "slurm_upgrade_to": to,
            "slurm_backup_dir": str(self.backups),
            **changes.pop("variables", {}),
        }
        return self.cluster.start("upgrade", *arguments, variables=variables, **changes)

    def upgrade(self, *arguments, fails=False, **changes):
        result = self.start(*arguments, **changes).wait()
        assert bool(result.rc) == fails, result.output
        return result

    def submit(self, name, options):
        command = f"sbatch --parsable --job-name={name} --mem=10 {options}"
        self.jobs[name] = self.cluster.run("login", command, user="alice")

    def queue(self):
        return dict(map(str.split, self.cluster.run("ctl", "squeue -h -o '%j %T'").splitlines()))

    def recorded(self):
        listing = self.cluster.run("ctl", f"sacct -aXnP -j {','.join(self.jobs.values())} -o jobname,state")
        return dict(line.split("|") for line in listing.splitlines())

    def installed(self, *hosts):
        asked = "dpkg-query --show --showformat '${Version}' slurm-wlm-basic-plugins"
        return {self.cluster.run(host, asked)[:5] for host in hosts or HOSTS}

    def running(self):
        """The releases that slurmdbd, slurmctld and each slurmd report."""
        asked = (
            "sacctmgr show config | grep ^SLURMDBD_VERSION; scontrol show config | grep ^SLURM_VERSION; "
            "scontrol show nodes | grep -o 'Version=[0-9.]*'"
        )
        lines = self.cluster.run("ctl", asked).splitlines()
        versions = (line.rpartition("=")[2].strip()[:5] for line in lines)
        return dict(zip(("db", "ctl", "n1", "n2", "n3"), versions, strict=True))

    def sql(self, statement):
        return self.cluster.run("db", f"mariadb -Nse '{statement}' slurm_acct_db")


@pytest.fixture(scope="session")
def site(cluster, tmp_path_factory):
    upgrades.offer(cluster, "forky", HOSTS)
    (cluster.lab.shared / "long").write_text(LONG_JOB)

    site = Site(cluster, tmp_path_factory.mktemp("backups"))
    site.submit("early", "--wait --wrap=true")
    site.submit("long", "--nodes=3 --exclusive /shared/long")
    wait_until(lambda: site.queue() == {"long": "RUNNING"})
    cluster.run("ctl", "scontrol update PartitionName=closed State=DOWN")
    site.submit("waiting", "--nodes=2 --wrap='srun hostname'")
    site.submit("dependent", f"--dependency=afterok:{site.jobs['long']} --wrap=true")
    site.submit("shut-out", "--partition=closed --wrap=true")
    return site
