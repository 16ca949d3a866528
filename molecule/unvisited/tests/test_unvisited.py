"""Runs with `slurm_visit: needed` on nodes whose sshd is stopped. Each test goes on from the one before."""

import pytest
from lab.cluster import wait_until

NODES = ["n1", "n2", "n3"]
NOTING = """#!/usr/bin/env python3
import os
open("/run/noted-" + os.environ["SLURM_JOB_ID"], "w").write("it's $so")
"""
SCRIPTS = {
    "slurm_prologs": {"note": NOTING},
    "slurm_task_prologs": {"greet": "#!/bin/bash -e\necho 'export GREETING=hello'\n"},
}
VARIABLES = {"slurm_visit": "needed"}


def close(cluster, host):
    """Stop sshd until `reopen`."""
    flag = f"/shared/open-{host}"
    script = f"systemctl stop ssh; until [ -e {flag} ]; do sleep 0.5; done; systemctl start ssh"
    cluster.run(host, f"rm -f {flag}; systemd-run sh -c '{script}'")

    def closed():
        cluster.lab.disconnect(host)
        return cluster.attempt(host, "true").returncode

    wait_until(closed)


def reopen(cluster, host):
    cluster.run("ctl", f"touch /shared/open-{host}")
    wait_until(lambda: not cluster.attempt(host, "true").returncode)


def play(cluster, playbook="install", *arguments, fails=False, **more):
    """What succeeds stays in the inventory."""
    result = cluster.play(playbook, *arguments, variables={**VARIABLES, **more}, fails=fails)
    VARIABLES.update({} if fails or playbook != "install" else more)
    return result


def on_all(cluster, command):
    return cluster.run("login", f"srun -N3 -n3 --immediate=60 sh -c '{command}'", "alice").splitlines()


def assert_in_service(cluster):
    assert cluster.run("ctl", "sinfo -hR") == ""
    assert cluster.run("ctl", "squeue -h -o '%j %T'") == "long RUNNING"
    assert on_all(cluster, "echo $GREETING $(cat /run/noted-$SLURM_JOB_ID)") == ["hello it's $so"] * 3


@pytest.fixture(scope="module", autouse=True)
def _closed(cluster):
    cluster.run("login", "sbatch -J long -o /dev/null -w n1 --mem 100 --wrap 'sleep 3000'", "alice")
    wait_until(lambda: cluster.run("ctl", "squeue -h -o %T") == "RUNNING")
    for host in NODES:
        close(cluster, host)
    yield
    cluster.run("ctl", f"scancel -u alice; cd /shared; touch open-{' open-'.join(NODES)}")


def test_a_key_is_changed_and_verified(cluster):
    unchanged = play(cluster)
    assert not unchanged.changed
    assert "Not visited: login,n[1-3]." in unchanged.output

    result = play(cluster, slurm_conf={"KillWait": 41})

    assert "Done and verified" in result.output
    assert "a canary task has run on n2" in result.output
    assert "WARNING" not in result.output
    assert on_all(cluster, "grep KillWait /run/slurm/conf/slurm.conf") == ["KillWait=41"] * 3
    assert not [each for each in on_all(cluster, "ls /var/tmp/slurm-jobs") if int(each) >= 0xFFFF0000]
    assert cluster.run("login", "grep KillWait /run/slurm/conf/slurm.conf") == "KillWait=41"


def test_prologs_are_changed_and_verified(cluster):
    result = play(cluster, **SCRIPTS)

    assert "Done and verified" in result.output
    assert "WARNING" not in result.output
    assert_in_service(cluster)
    assert all(each.startswith("/var/tmp/slurm-jobs/") for each in on_all(cluster, "echo $TMPDIR"))
    assert not play(cluster).changed


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("#!/bin/sh\nif true; then\n", "cannot parse it"),
        ("#!/bin/sh\nexit 3\n", "exits with 3: prolog.d/bad has failed"),
    ],
)
def test_a_bad_prolog_is_refused(cluster, text, said):
    result = play(cluster, slurm_prologs={"note": NOTING, "bad": text}, fails=True)

    assert said in result.output
    assert "Nothing was switched" in result.output
    assert_in_service(cluster)


def test_a_prolog_that_fails_only_once_it_is_in_force_is_restored(cluster):
    sly = "#!/bin/sh\n! grep -q KillWait=42 /run/slurm/conf/slurm.conf\n"

    result = play(
        cluster, slurm_prologs={"note": NOTING, "sly": sly}, slurm_conf={"KillWait": 42}, fails=True
    )

    assert "The previous files are back in place and verified" in result.output
    assert on_all(cluster, "grep -c sly /run/slurm/conf/slurmwright-hooks; true") == ["0"] * 3
    assert_in_service(cluster)


def test_a_node_that_misses_a_change_is_named_and_visited_once_it_can_be(cluster):
    reopen(cluster, "n3")
    cluster.run("n3", "systemctl stop slurmd")
    close(cluster, "n3")

    result = play(cluster, slurm_conf={"KillWait": 43})
    assert "Done and verified" in result.output
    assert "n3: Its slurmd has missed a change" in result.output
    assert "n3: Its slurmd has missed a change" in play(cluster).output

    reopen(cluster, "n3")
    result = play(cluster)
    assert "Not visited: login,n[1-2]." in result.output
    assert cluster.run("n3", "grep KillWait /run/slurm/conf/slurm.conf") == "KillWait=43"
    assert_in_service(cluster)
    assert "Not visited: login,n[1-3]." in play(cluster).output


def test_what_slurm_cannot_carry_brings_a_visit(cluster):
    result = cluster.play(
        "install", variables=VARIABLES, host_variables={"n3": {"slurm_packages": ["lldpd"]}}
    )

    assert "Not visited: login,n[1-2]." in result.output
    assert cluster.host("n3").package("lldpd").is_installed


def test_a_rollback_needs_no_visit_and_a_visit_of_all_then_agrees(cluster):
    assert "Done and verified" in play(cluster, "rollback").output
    assert on_all(cluster, "grep KillWait /run/slurm/conf/slurm.conf") == ["KillWait=41"] * 3

    for host in NODES:
        reopen(cluster, host)
    result = play(cluster, slurm_visit="all", slurm_conf={"KillWait": 41})
    assert "no change in meaning" in result.output
    assert_in_service(cluster)
    assert "is as the inventory says" in play(cluster, "drift").output
