"""The saved state is guarded, and a run that fails says truthfully where it has left the cluster."""

import time

import pytest
from lab.cluster import wait_until

STATE, STORE = "/var/spool/slurmctld", "/var/lib/slurmwright"
HOSTS = ("ctl", "n1", "n2", "n3")


def put_on_small_volume(site, folder):
    site.run(f"cp -a {folder} /root/copy && mount -t tmpfs -o size=8m tmpfs {folder}")
    site.run(f"cp -a /root/copy/. {folder} && rm -r /root/copy")


def put_back(site, folder):
    site.run(f"rm -f {folder}/filler && cp -a {folder} /root/copy && umount {folder} && rm -r {folder}")
    site.run(f"mv /root/copy {folder}")


def fill(site, folder):
    site.cluster.attempt("ctl", f"dd if=/dev/zero of={folder}/filler bs=4k")


def slurmd_ports(site):
    return {site.run("grep ^SlurmdPort /etc/slurm/slurm.conf || true", host) for host in HOSTS}


def test_no_controller_starts_on_an_empty_mount_point(site):
    site.run(f"systemctl stop slurmctld && mount -t tmpfs -o mode=755 tmpfs {STATE}")
    try:
        refused = site.refusals({"slurm_conf": {"KillWait": site.kill_wait}})
        left = site.run(f"stat -c %U {STATE}; ls {STATE}")
    finally:
        site.run(f"systemctl stop slurmctld; umount {STATE}; systemctl start slurmctld")

    assert "would kill the jobs that run on n1" in refused["state-missing"]
    assert left == "root"


def test_a_controller_that_cannot_save_is_not_reconfigured(site):
    site.run("systemctl stop slurmctld")
    put_on_small_volume(site, STATE)
    site.run("systemctl start slurmctld")
    try:
        fill(site, STATE)
        site.run("scontrol update NodeName=n3 State=DRAIN Reason=fans")

        assert list(site.refusals()) == ["state-cannot-be-saved"]

        site.run(f"rm {STATE}/filler")
        site.change()
        assert site.show("node n3", "Reason") == "fans"
    finally:
        site.run(f"rm -f {STATE}/filler; scontrol update NodeName=n3 State=RESUME; systemctl stop slurmctld")
        put_back(site, STATE)
        site.run("systemctl start slurmctld")


def test_a_store_that_fills_up_does_not_leave_the_controller_stopped(site):
    put_on_small_volume(site, STORE)
    try:
        run = site.cluster.start("install", variables=site.tunable(SlurmdPort=6828))
        run.wait_for("TASK [Stop the controllers]")
        fill(site, STORE)
        result = run.wait()
    finally:
        put_back(site, STORE)

    assert result.rc
    assert "No space left on device" in result.output
    assert "The previous files are back in place and verified." in result.output
    assert "ctl left with the previous files, slurmdbd running, slurmctld running." in result.output
    assert slurmd_ports(site) == {""}


def test_a_controller_that_reboots_keeps_the_lock_and_is_waited_for(site):
    site.run("scontrol update PartitionName=short State=DOWN")
    job = site.submit("-p short")
    run = site.cluster.start("install", variables=site.tunable(SlurmdPort=6828))
    run.wait_for("TASK [Switch to the staged files]")
    site.cluster.power_off("ctl")
    run.wait_for("more for ctl to answer")
    site.cluster.power_on("ctl")

    result = run.wait()

    assert result.rc == 0, result.output
    assert slurmd_ports(site) == {"SlurmdPort=6828"}
    assert site.cluster.run("ctl", "srun -I60 -w n2 --mem 10 -t 1 hostname", "alice") == "n2"
    assert (site.show("partition short", "State"), site.state(job)) == ("DOWN", "PENDING")
    site.run("scontrol update PartitionName=short State=UP")


def test_a_run_that_has_lost_its_lock_changes_nothing_more(site):
    variables = site.tunable(SlurmdPort=6828)
    run = site.cluster.start("install", variables=variables)
    run.wait_for("TASK [Switch to the staged files]")
    site.run(f"rm {STORE}/lock.json")

    result = run.wait()

    assert result.rc
    assert "The run has lost its lock, and has stopped where it was." in result.output
    assert "restoring" not in result.output
    assert site.show("config", "KillWait") != str(site.kill_wait)
    assert "n[1-3] left with the new files, slurmd running." in result.output

    assert "finishes an interrupted run" in site.cluster.play("install", variables=variables).output


@pytest.mark.thorough
def test_the_lock_outlives_a_step_that_is_longer_than_its_lease(site):
    variables = {**site.tunable(SlurmdPort=6828), "slurm_lock_timeout": 8}
    step = site.run("flock /run/slurmwright sleep 600 >/dev/null 2>&1 & echo $!", "n2")
    try:
        run = site.cluster.start("install", variables=variables)
        run.wait_for("TASK [Stage the files]")
        time.sleep(12)
        second = site.cluster.play("install", variables=variables, fails=True)
    finally:
        site.run(f"pkill -P {step}", "n2")

    assert "[cluster-locked]" in second.output
    assert run.wait().rc == 0, run.output
    wait_until(lambda: site.cluster.attempt("ctl", f"test -e {STORE}/lock.json").returncode)
