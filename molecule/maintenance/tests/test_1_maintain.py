from lab.cluster import wait_until

NODES = ["n1", "n2", "n3", "n4", "n5"]
BOOT = "cat /proc/sys/kernel/random/boot_id"
FAILED = "slurmwright: maintenance failed"


def script(log, more=""):
    """It fails on a node that has a job."""
    return (
        f"#!/bin/sh -e\nif pgrep slurmstepd; then exit 9; fi\n{more}\necho $SLURMD_NODENAME >>/shared/{log}\n"
    )


def test_scontrol_reboots_a_node_that_takes_longer_than_slurm_would_wait(cluster, site):
    before = cluster.run("n1", BOOT)

    with cluster.firmware("n1", seconds=75) as booted:
        site.run("scontrol reboot ASAP n1")
        wait_until(lambda: booted, seconds=150)
    wait_until(lambda: not site.out_of_service())

    assert cluster.run("n1", BOOT) != before
    assert site.run("srun -w n1 hostname", "alice") == "n1"


def test_busy_nodes_go_two_at_a_time_and_the_next_run_finishes_a_killed_one(cluster, site):
    variables = {"slurm_maintenance_script": script("patched", "sleep 3")}

    with site.busy() as (jobs, out), cluster.firmware(*NODES) as booted:
        checked = cluster.play("maintain", "--check", variables=variables)
        assert (max(out), site.lines("patched")) == (0, [])
        killed = cluster.start("maintain", variables=variables)
        wait_until(lambda: len(site.lines("patched")) > 1, seconds=400)
        assert "finished" not in killed.kill().output
        result = cluster.play("maintain", variables=variables)

    print(f"{len(jobs)} jobs, at most {max(out)} nodes out", checked.output, result.output, sep="\n")
    assert "The order is n[" in checked.output
    assert "The last node should be free by" in checked.output
    assert "5 done (n[1-5]), 0 waiting, 0 failed." in result.output
    assert sorted(site.lines("patched")) == sorted(booted) == NODES
    assert max(out) == 2
    assert sorted(site.lines("ended")) == sorted(jobs)
    assert site.out_of_service() == {}
    assert cluster.play("maintain", variables=variables).changed == {}


def test_a_script_that_fails_on_one_node_stops_the_rest(cluster, site):
    variables = {
        "slurm_maintenance_script": script("second", "[ ! -e /broken ] || { echo no space; exit 3; }"),
        "slurm_maintenance_reboot": False,
        "slurm_maintenance_max_out": 1,
    }
    cluster.run("n2", "touch /broken")
    site.run("scontrol update NodeName=n4 State=DRAIN Reason=fan")

    result = cluster.play("maintain", variables=variables, fails=True)

    assert "the script exited with 3: no space" in result.output
    assert site.lines("second") == ["n1"]
    assert site.out_of_service() == {"n2": f"{FAILED}: the script exited with 3", "n4": "fan"}

    cluster.run("n2", "rm /broken")
    cluster.play("maintain", variables=variables)

    assert site.lines("second") == ["n1", "n2", "n3", "n5"]
    assert site.out_of_service() == {"n4": "fan"}
    site.run("scontrol update NodeName=n4 State=RESUME")


def test_install_works_while_a_run_waits_and_cancelling_gives_the_node_back(cluster, site):
    job = site.submit("-w n3 -t 60", "sleep 3000")
    wait_until(lambda: site.run(f"squeue --noheader -j {job} -o %T") == "RUNNING")
    waiting = cluster.start("maintain", variables={"slurm_maintenance_nodes": "n3"})
    wait_until(site.out_of_service)

    installed = cluster.play("install", variables={"slurm_conf": {"KillWait": 29}})

    assert "Done and verified" in installed.output
    assert site.out_of_service() == {"n3": "slurmwright: maintenance"}

    cancelled = cluster.play("maintain", "-e", "slurm_maintenance_cancel=true")

    assert "The roll-out is cancelled." in cancelled.output
    assert "has taken the roll-out over" in waiting.wait().output
    assert site.out_of_service() == {}
    assert site.run(f"squeue --noheader -j {job} -o %T; scancel {job}") == "RUNNING"


def test_a_node_that_comes_back_without_a_required_mount_stays_out(cluster, site):
    variables = {
        "slurm_maintenance_nodes": "n[4-5]",
        "slurm_maintenance_script": script(
            "third", "[ $SLURMD_NODENAME = n5 ] || sed -i /scratch/d /etc/fstab"
        ),
        "slurm_timeout": 20,
    }

    with cluster.firmware("n4", "n5") as booted:
        result = cluster.play("maintain", variables=variables, fails=True)

        assert "It stays drained, because /scratch is not mounted" in result.output
        assert site.out_of_service() == {"n4": f"{FAILED}: /scratch is not mounted"}
        assert booted == ["n4"]

        cluster.run("n4", "mount -t tmpfs tmpfs /scratch")
        cluster.play("maintain", variables={**variables, "slurm_timeout": 120})

    assert booted == site.lines("third") == ["n4", "n5"]
    assert site.run("srun -w n4 hostname", "alice") == "n4"
