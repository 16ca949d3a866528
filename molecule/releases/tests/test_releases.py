"""A cluster that an earlier release installed goes on under this one. The tests run in order.

FROM is that release's commit. RECORD names a file for what it stored, as tests/released keeps it.
"""

import json
import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from lab.cluster import wait_until

ROOT = Path(__file__).parents[3]
HOSTS = ("ctl", "login", "n1", "n2")
STATE = (
    "systemctl show --property=MainPID munge slurmctld slurmd sackd; "
    "find /etc/slurm /etc/munge -type f ! -name health-check ! -name job-tmp.task_prolog "
    "-printf '%p %T@\\n' | sort"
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
def earlier(tmp_path_factory):
    """The folder of collections that has the earlier release."""
    collections = tmp_path_factory.mktemp("earlier")
    folder = collections / "ansible_collections/slurmwright/cluster"
    subprocess.run(["git", "clone", "--no-checkout", ROOT, folder], check=True)
    subprocess.run(["git", "checkout", os.environ.get("FROM", "9d3c488")], cwd=folder, check=True)
    return collections


@pytest.fixture(scope="module")
def job(cluster, earlier):
    """It runs on the earlier release's second generation."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ANSIBLE_COLLECTIONS_PATH", str(earlier))
        first = cluster.play("install", "-vv", variables={"slurm_conf": {"KillWait": 20}})
        assert str(earlier) in first.output
        cluster.play("install")
    if record := os.environ.get("RECORD"):
        stored = {host: json.loads(cluster.run(host, f"python3 -c {shlex.quote(STORED)}")) for host in HOSTS}
        (ROOT / record).write_text(json.dumps(stored, indent=1) + "\n")
    job = cluster.run("login", "sbatch --parsable -N2 -o /dev/null --wrap 'sleep 3000'", user="alice")
    wait_until(lambda: is_running(cluster, job))
    return job


def test_the_first_run_only_holds_the_packages_and_corrects_two_scripts(cluster, job):
    before = [cluster.run(host, STATE) for host in HOSTS]
    as_before = {"slurm_conf": {"RebootProgram": None, "ResumeTimeout": None}}

    result = cluster.play("install", variables=as_before)

    assert re.findall(r"^cluster: (?:  |The plan )(.*)", result.output, re.MULTILINE) == [
        "(no daemon is touched):",
        "changes hooks/job-tmp.task_prolog",
        "writes /etc/slurm/hooks/health-check",
        "holds Slurm's packages on ctl,login,n[1-2]",
    ]
    assert [cluster.run(host, STATE) for host in HOSTS] == before
    assert cluster.play("install", variables=as_before).changed == {}


def test_rollback_returns_to_a_generation_of_the_earlier_release(cluster, job):
    cluster.play("rollback", variables={"slurm_rollback_to": 1})

    assert kill_wait(cluster) == 20
    assert is_running(cluster, job)


@pytest.mark.parametrize(
    ("point", "conf"),
    [
        ("changed: [", {"KillWait": 21}),
        ("TASK [Start the accounting database]", {"KillWait": 22, "SlurmdPort": 6828}),
    ],
    ids=["amid-the-switch", "controller-stopped"],
)
def test_a_run_that_the_earlier_release_left_interrupted_is_finished(cluster, earlier, job, point, conf):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ANSIBLE_COLLECTIONS_PATH", str(earlier))
        killed = cluster.start("install", "--forks", "2", variables={"slurm_conf": conf})
    killed.wait_for(point)
    assert "Done and verified" not in killed.kill().output

    result = cluster.play("install", variables={"slurm_conf": conf})

    assert "finishes an interrupted run" in result.output
    assert kill_wait(cluster) == conf["KillWait"]
    fetched = {cluster.run(host, "cat /run/slurm/conf/slurm.conf") for host in ("n1", "n2")}
    assert fetched == {cluster.run("ctl", "cat /etc/slurm/slurm.conf")}
    assert is_running(cluster, job)


def test_accounting_can_be_turned_on(cluster, job):
    cluster.play("install", groups={"slurm_database": {"hosts": {"ctl": None}}})

    assert kill_wait(cluster) == 31
    assert is_running(cluster, job)
    wait_until(lambda: cluster.run("login", f"sacct -nPX -j {job} -o State") == "RUNNING")
