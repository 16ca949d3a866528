"""A cluster that an earlier release installed goes on under this one. The tests run in order.

FROM is that release's commit. RECORD names a file for what it stored, as tests/released keeps it.
"""

import json
import os
import shlex
import subprocess
from pathlib import Path

import pytest
from lab.cluster import wait_until

ROOT = Path(__file__).parents[3]
HOSTS = ("ctl", "login", "n1", "n2")
STATE = (
    "systemctl show --property=MainPID munge slurmctld slurmd sackd; "
    "find /etc/slurm /etc/munge /var/lib/slurmwright -type f -printf '%p %T@\\n' | sort"
)
STORED = (
    "import json, pathlib; places = sorted(pathlib.Path('/var/lib/slurmwright').rglob('*'));"
    "print(json.dumps({str(each): each.read_text() for each in places "
    "if each.is_file() and 'displaced' not in each.parts}))"
)


def kill_wait(cluster):
    return int(cluster.run("ctl", "scontrol show config | grep ^KillWait").split()[2])


def is_running(cluster, job):
    return cluster.run("login", f"squeue --noheader --job {job} --format %T") == "RUNNING"


@pytest.fixture(scope="module")
def job(cluster, tmp_path_factory):
    """It runs on the earlier release's second generation."""
    collections = tmp_path_factory.mktemp("earlier")
    folder = collections / "ansible_collections/slurmwright/cluster"
    subprocess.run(["git", "clone", "--no-checkout", ROOT, folder], check=True)
    subprocess.run(["git", "checkout", os.environ.get("FROM", "e322381")], cwd=folder, check=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ANSIBLE_COLLECTIONS_PATH", str(collections))
        first = cluster.play("install", "-vv", variables={"slurm_conf": {"KillWait": 20}})
        assert str(folder) in first.output
        cluster.play("install")
    if record := os.environ.get("RECORD"):
        stored = {host: json.loads(cluster.run(host, f"python3 -c {shlex.quote(STORED)}")) for host in HOSTS}
        (ROOT / record).write_text(json.dumps(stored, indent=1) + "\n")
    job = cluster.run("login", "sbatch --parsable -N2 -o /dev/null --wrap 'sleep 3000'", user="alice")
    wait_until(lambda: is_running(cluster, job))
    return job


def test_the_first_run_changes_nothing(cluster, job):
    before = [cluster.run(host, STATE) for host in HOSTS]

    assert cluster.play("install").changed == {}

    assert [cluster.run(host, STATE) for host in HOSTS] == before


def test_rollback_returns_to_a_generation_of_the_earlier_release(cluster, job):
    cluster.play("rollback")

    assert kill_wait(cluster) == 20
    assert is_running(cluster, job)


def test_accounting_can_be_turned_on(cluster, job):
    cluster.play("install", groups={"slurm_database": {"hosts": {"ctl": None}}})

    assert kill_wait(cluster) == 31
    assert is_running(cluster, job)
    wait_until(lambda: cluster.run("login", f"sacct -nPX -j {job} -o State") == "RUNNING")
