"""One cluster is backed up, loses its controller and database, is restored, and then moves its controller."""

import re
import shutil
from pathlib import Path

import pytest
from lab.cluster import wait_until


class Jobs:
    """Each job notes every start of its own, and runs a step until it is told to end."""

    def __init__(self, cluster):
        self.cluster = cluster

    def ask(self, command):
        return self.cluster.run("n1", command, user="alice")

    def submit(self, options=""):
        wait = "until [ -e end-$SLURM_JOB_ID ]; do sleep 0.5; done"
        script = f'echo started >> starts-$SLURM_JOB_ID; srun sh -c "{wait}"'
        return self.ask(f"sbatch --parsable --mem 10 {options} --wrap '{script}'")

    def running(self):
        job = self.submit()
        wait_until(lambda: self.ask(f"squeue -h -s -j {job} -o %i").count(f"{job}.0"))
        return job

    def state(self, job):
        return self.ask(f"squeue -h -t all -j {job} -o '%T %r'")

    def recorded(self):
        rows = self.ask("sacct -nPX -S now-1day -o JobID,State").splitlines()
        return dict(row.split("|") for row in rows)

    def complete(self, *jobs):
        self.ask(f"touch {' '.join(f'end-{job}' for job in jobs)}")
        wait_until(lambda: set(map(self.recorded().get, jobs)) == {"COMPLETED"}, 120)
        assert [self.ask(f"cat starts-{job}") for job in jobs] == ["started"] * len(jobs)


@pytest.fixture(scope="module")
def jobs(cluster):
    return Jobs(cluster)


@pytest.fixture(scope="module")
def past(cluster, jobs, tmp_path_factory):
    """The backup, and jobs by what they were doing when it was taken."""
    jobs.complete(old := jobs.submit())
    running, ending = jobs.running(), jobs.running()
    waiting, next_up = (jobs.submit(f"--dependency afterok:{job}") for job in (running, ending))
    cluster.run("ctl", "echo kept > /etc/slurm/notes")
    done = cluster.play("backup", variables={"slurm_backup_dir": str(tmp_path_factory.mktemp("backups"))})
    folder = Path(re.search(r"The backup is whole, in (\S+)", done.output)[1])
    jobs.complete(ending, next_up)
    return {"folder": folder, "old": old, "running": running, "waiting": waiting, "ran": [ending, next_up]}


def restore(cluster, folder, *arguments, **options):
    return cluster.play("restore", "-e", f"slurm_restore_from={folder}", *arguments, **options)


def test_a_damaged_backup_and_another_clusters_are_refused(cluster, past, tmp_path):
    damaged = shutil.copytree(past["folder"], tmp_path / "damaged")
    with (damaged / "database.sql.gz").open("r+b") as file:
        file.truncate(1000)

    first = restore(cluster, damaged, fails=True)
    second = restore(cluster, past["folder"], fails=True, variables={"slurm_cluster_name": "beta"})

    assert "database.sql.gz does not have the checksum" in first.output
    assert "is a backup of alpha, not of beta" in second.output
    assert first.changed == second.changed == {}


def test_the_dump_of_a_killed_backup_does_not_stay_on_the_host(cluster, past, tmp_path):
    dump = "/var/lib/slurmwright/carried/database.sql.gz"
    run = cluster.start("backup", variables={"slurm_backup_dir": str(tmp_path)})
    run.wait_for("TASK [Dump the database]")
    cluster.run("ctl", f"timeout 60 sh -c 'until test -e {dump}.partial -o -e {dump}; do sleep 0.01; done'")
    assert run.kill().rc
    wait_until(lambda: not cluster.attempt("ctl", f"test -e {dump}").returncode)
    wait_until(lambda: not list(tmp_path.glob("alpha/.unfinished-*")))
    assert [each.name for each in tmp_path.glob("alpha/*")] == [".gitignore"]
    assert cluster.attempt("ctl", f"cat {dump}", user="alice").returncode

    # A file's ctime cannot be set back, so the rule's age is cut instead.
    cluster.run("ctl", "sed -i s/12h/1s/ /etc/tmpfiles.d/slurmwright-carried.conf; sleep 2")
    cluster.run(
        "ctl", "systemctl is-active systemd-tmpfiles-clean.timer && systemctl start systemd-tmpfiles-clean"
    )

    assert not cluster.run("ctl", "ls -A /var/lib/slurmwright/carried")


def test_the_controller_and_the_database_are_rebuilt_under_jobs(cluster, jobs, past):
    late = jobs.ask("sbatch --parsable --mem 10 --wrap 'touch late; while [ -e late ]; do sleep 0.5; done'")
    wait_until(lambda: jobs.ask("find . -name late"))
    untraced = jobs.submit("--hold")
    cluster.wipe("ctl")

    refused = restore(cluster, past["folder"], fails=True)
    assert f"the running job {late}, which started after the backup" in refused.output
    assert refused.changed == {}
    jobs.ask("rm late")

    assert "Done and verified" in restore(cluster, past["folder"]).output

    assert jobs.state(past["running"]) == "RUNNING None"
    assert jobs.state(past["waiting"]).startswith("PENDING")
    assert jobs.recorded()[past["old"]] == "COMPLETED"
    assert cluster.run("ctl", "cat /etc/slurm/notes") == "kept"
    jobs.complete(past["running"], past["waiting"])
    for job in past["ran"]:
        assert jobs.ask(f"squeue -h -j {job} -O State:,PriorityLong:") == "PENDING0"
        assert jobs.ask(f"cat starts-{job}") == "started"
    assert int(jobs.submit("--hold")) > int(untraced)
    assert cluster.play("install").changed == {}


def test_the_controller_moves_with_its_queue(cluster, jobs):
    running = jobs.running()
    waiting = jobs.submit(f"--dependency afterok:{running}")
    cluster.described = {**cluster.described, "slurm_controller": {"hosts": {"new": None}}}

    if cluster.release < "23.11":  # A running job never learns the new address.
        assert f"At stake: job {running} (" in cluster.play("install", fails=True).output
        return

    assert "Done and verified" in cluster.play("install").output

    assert jobs.ask("scontrol ping") == "Slurmctld(primary) at new is UP"
    assert cluster.attempt("ctl", "systemctl is-enabled slurmctld; pgrep slurmctld").stdout == "disabled\n"
    assert cluster.run("new", "cat /etc/slurm/notes") == "kept"
    assert jobs.state(running) == "RUNNING None"
    jobs.complete(running, waiting)
    assert int(jobs.submit("--hold")) == int(waiting) + 1


def test_a_wiped_database_host_is_restored_and_not_begun_anew(cluster, jobs, past, tmp_path):
    if cluster.release < "23.11":
        pytest.skip("The controller has not left the database's host.")
    done = cluster.play("backup", variables={"slurm_backup_dir": str(tmp_path)})
    cluster.wipe("ctl")

    refused = cluster.play("install", fails=True)
    assert "Run `restore`." in refused.output
    assert refused.changed == {}

    restore(cluster, re.search(r"The backup is whole, in (\S+)", done.output)[1])

    assert jobs.recorded()[past["old"]] == "COMPLETED"
    jobs.complete(jobs.submit())
