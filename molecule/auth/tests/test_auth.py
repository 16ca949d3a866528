"""A cluster with auth/slurm and no munge. Each test goes on from the one before."""

import base64
import re
from pathlib import Path

import pytest
from lab import upgrades
from lab.cluster import wait_until

HOSTS = ("ctl", "n1", "login")
KEY = "/etc/slurm/slurm.key"
REFUSALS = "{ journalctl -o cat; cat /var/log/slurm/*.log; } 2>&1 | grep decode_jwt || true"
ASK_RESTD = (
    'export $(scontrol token); python3 -c "import os, urllib.request as web; '
    "print(web.urlopen(web.Request('http://127.0.0.1:6820/slurm/v0.0.42/ping', "
    "headers={'X-SLURM-USER-TOKEN': os.environ['SLURM_JWT']})).read().decode())\""
)


def keys(cluster):
    return {cluster.run(host, f"cat {KEY} /etc/slurm/*.jwks 2>/dev/null | base64 -w0") for host in HOSTS}


def state(cluster, job):
    return cluster.run("login", f"sacct -nPX -S now-1day -j {job} -o State", "alice")


def submit(cluster, script, options=""):
    return cluster.run("login", f"sbatch --parsable --mem 10 {options} --wrap '{script}'", "alice")


def assert_works(cluster):
    assert cluster.run("login", "srun --mem 10 hostname", "alice") == "n1"


@pytest.fixture
def running(cluster):
    """A job that ends when the test calls what it is given."""
    job = submit(cluster, 'srun sh -c "until [ -e end-$SLURM_JOB_ID ]; do sleep 0.5; done"')
    wait_until(lambda: f"{job}.0" in cluster.run("login", "squeue -hs -o %i"))

    def complete():
        cluster.run("login", f"touch end-{job}", "alice")
        wait_until(lambda: state(cluster, job) == "COMPLETED", 120)

    yield complete
    cluster.attempt("login", f"scancel {job}")


def test_a_job_runs_from_a_login_host_and_is_recorded_without_munge(cluster):
    for host in HOSTS:  # Debian's packages depend on it, whatever AuthType is.
        cluster.run(host, "dpkg --purge --force-depends --force-hold munge; ! pgrep -x munged")

    job = submit(cluster, "srun hostname")

    wait_until(lambda: state(cluster, job) == "COMPLETED")
    assert [host for host in HOSTS if not cluster.attempt(host, "pgrep -x sackd").returncode] == ["login"]
    assert cluster.run("login", f"stat -c '%a %U' {KEY}") == "600 slurm"
    assert '"UP"' in cluster.run("login", ASK_RESTD, "alice")
    assert not cluster.play("install").changed
    cluster.play("doctor", variables={"slurm_doctor_user": "alice"})


def rotate_under_steps(cluster, **variables):
    """No step fails, and no daemon refuses a message."""
    (old,) = keys(cluster)
    steps = "until [ -e end ]; do srun --overlap --mem 1 true; echo $? >>steps; sleep 0.5; done"
    job = submit(cluster, f"rm -f end steps; {steps}")
    wait_until(lambda: state(cluster, job) == "RUNNING")
    before = [cluster.run(host, REFUSALS) for host in HOSTS]

    result = cluster.play("install", "--diff", variables=variables)

    cluster.run("login", "touch end", "alice")
    # An srun that asks just as slurmctld reloads may be told to wait, and asks again after two minutes.
    wait_until(lambda: state(cluster, job) == "COMPLETED", 300)
    ended, (new,) = cluster.run("login", "cat steps", "alice").split(), keys(cluster)
    print(f"{len(ended)} steps")
    assert set(ended) == {"0"}, cluster.run("login", f"cat slurm-{job}.out", "alice")
    assert [cluster.run(host, REFUSALS) for host in HOSTS] == before
    assert new != old
    assert len(base64.b64decode(new)) == 128
    assert new[:40] not in result.output
    assert result.output.count("a canary task has run") == 3
    return old


def test_the_key_is_rotated_while_a_job_starts_step_after_step(cluster):
    old = rotate_under_steps(cluster, slurm_auth_key_id="2")

    assert not cluster.play("install", variables={"slurm_auth_key_id": "2"}).changed

    # The old key is refused, `doctor` says so, and the next run brings the host up to date.
    cluster.run("login", f"echo {old} | base64 -d >{KEY}; systemctl restart sackd; ! squeue")
    assert "is not the cluster's" in cluster.play("doctor", fails=True).output
    cluster.play("install")
    assert_works(cluster)
    cluster.run("login", "systemctl stop sackd")
    assert "No daemon gives its clients credentials" in cluster.play("doctor", fails=True).output
    cluster.run("login", "systemctl start sackd")


def test_a_wiped_controller_gets_its_key_back(cluster, running, tmp_path):
    before = keys(cluster)
    done = cluster.play("backup", variables={"slurm_backup_dir": str(tmp_path)})
    folder = Path(re.search(r"The backup is whole, in (\S+)", done.output)[1])
    cluster.wipe("ctl")

    cluster.play("restore", variables={"slurm_restore_from": str(folder)})

    assert keys(cluster) == before
    running()


def test_the_move_is_refused_under_a_running_job_and_keeps_a_waiting_one(cluster, running):
    to_munge, back = {"slurm_configless": True, "slurm_auth": "munge"}, {"slurm_configless": True}
    waiting = submit(cluster, "srun true", "--hold")
    for host in HOSTS:
        cluster.run(host, "apt-get -qy install munge")
    running()
    cluster.play("install", variables=to_munge)
    assert keys(cluster) == {""}
    job = submit(cluster, "sleep 600")
    wait_until(lambda: state(cluster, job) == "RUNNING")

    result = cluster.play("install", variables=back, fails=True)
    assert re.search(rf"At stake: job {job} .*auth-type-changed", result.output, re.DOTALL)
    assert not result.changed

    cluster.run("login", f"scancel {job}")
    wait_until(lambda: not cluster.run("login", "squeue -h -t running,completing"))
    cluster.play("install", variables=back)
    cluster.run("login", f"scontrol release {waiting}")
    wait_until(lambda: state(cluster, waiting) == "COMPLETED")
    assert [host for host in HOSTS if not cluster.attempt(host, "pgrep -x munged").returncode] == []
    assert not cluster.play("install", variables=back).changed


def test_configless_hosts_follow_a_rotation(cluster):
    rotate_under_steps(cluster, slurm_configless=True, slurm_auth_key_id="3")

    cluster.play("doctor", variables={"slurm_configless": True})


def test_a_backup_controller_takes_over_and_the_primary_comes_back_with_a_new_key(cluster):
    groups = {"slurm_controller": {"hosts": {"login": None}}}
    conf = {"StateSaveLocation": "/shared/state", "SlurmctldTimeout": 20}
    cluster.play("install", groups=groups, variables={"slurm_conf": conf})
    before, job = (
        keys(cluster),
        submit(cluster, "until [ -e end-$SLURM_JOB_ID ]; do sleep 0.5; done; srun true"),
    )
    cluster.run("ctl", "systemctl stop slurmctld")
    wait_until(lambda: not cluster.attempt("login", "squeue").returncode, 120)

    cluster.play("install", groups=groups, variables={"slurm_conf": conf, "slurm_auth_key_id": "4"})

    assert len(keys(cluster) - before) == len(keys(cluster)) == 1
    assert cluster.run("login", "scontrol ping").count("is UP") == 2
    cluster.run("login", f"touch end-{job}", "alice")
    wait_until(lambda: state(cluster, job) == "COMPLETED")
    cluster.play("install")


def test_slurm_is_upgraded_under_a_job(cluster, running, tmp_path):
    if cluster.release != "24.11":
        pytest.skip("The lab has a next release only for 24.11.")
    upgrades.offer(cluster, "forky", HOSTS)

    cluster.play("upgrade", variables={"slurm_upgrade_to": "26.05", "slurm_backup_dir": str(tmp_path)})

    running()
    assert "26.05" in cluster.run("n1", "scontrol show node n1")
    assert_works(cluster)
