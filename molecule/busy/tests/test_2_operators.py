"""What operators have done outlasts a run, and what was typed takes effect."""

import pytest
from lab.cluster import wait_until

BROKEN = {"slurm_files": {"plugstack.conf": "required /nowhere/plugin.so\n"}}


@pytest.fixture
def closed(site):
    """A closed partition whose node is idle, and a job that would start there at once."""
    site.run("scontrol update PartitionName=short State=DOWN")
    job = site.submit("-p short")

    def is_kept():
        assert site.show("partition short", "State") == "DOWN"
        assert (site.state(job), site.show(f"job {job}", "Restarts")) == ("PENDING", "0")
        return True

    yield is_kept
    site.run("scontrol update PartitionName=short State=UP")
    wait_until(lambda: site.state(job) == "RUNNING", 90)


def test_a_closed_partition_drains_and_reboots_outlast_a_change_and_its_rollback(site, closed):
    site.run("scontrol update NodeName=n3 State=DRAIN Reason=fans; scontrol reboot Reason=kernel n1")
    site.run("scontrol update NodeName=n2 Weight=7; scontrol update PartitionName=short MaxTime=90")

    output = site.change().output

    assert "undoes a run-time edit: n2 Weight 7 -> 1" in output
    assert "undoes a run-time edit: short MaxTime 1 hour 30 minutes -> unlimited" in output
    assert "keeps the partition short DOWN" in output
    assert (site.show("node n2", "Weight"), site.show("partition short", "MaxTime")) == ("1", "UNLIMITED")
    assert closed()

    site.cluster.play("rollback")

    assert closed()
    assert (site.show("node n3", "State"), site.show("node n3", "Reason")) == ("IDLE+DRAIN", "fans")
    assert "REBOOT_REQUESTED" in site.show("node n1", "State")
    site.run("scontrol update NodeName=n3 State=RESUME; scontrol cancel_reboot n1")


def test_a_closed_partition_outlasts_a_controller_that_is_found_stopped(site, closed):
    site.change({"slurm_munge_key_id": "second"})
    assert closed()
    site.run("systemctl stop slurmctld")

    site.change()

    assert closed()
    assert site.show("config", "HASH_VAL") == "Match"
    assert "sched_interval" not in site.run("scontrol show config; cat /etc/slurm/slurm.conf")


def test_a_restore_undoes_the_states_that_the_failed_change_set(site, closed):
    site.run("scontrol update NodeName=n3 State=DRAIN Reason=fans")
    variables = {
        "slurm_down_nodes": {"n[2-3]": {"State": "DOWN", "Reason": "typed"}},
        "slurm_partitions": {"batch": {"State": "DRAIN"}},
    }

    result = site.change({**variables, **BROKEN}, fails=True)

    assert "The previous files are back in place and verified." in result.output
    assert closed()
    assert site.show("partition batch", "State") == "UP"
    assert site.show("node n2", "State").startswith("IDLE")
    assert "DRAIN" not in site.show("node n2", "State")
    assert (site.show("node n3", "Reason"), "DOWN" in site.show("node n3", "State")) == ("fans", False)
    site.run("scontrol update NodeName=n3 State=RESUME")


@pytest.mark.parametrize("flag", ["KeepPartInfo", "KeepPartState"])
def test_typed_limits_and_states_win_over_reconfig_flags(site, closed, flag):
    hours = 40 + len(flag)
    variables = {
        "slurm_conf": {"ReconfigFlags": flag},
        "slurm_partitions": {"batch": {"MaxTime": f"{hours}:00:00", "State": "DRAIN"}},
        "slurm_down_nodes": {"n3": {"State": "DOWN", "Reason": "typed"}},
    }

    site.change(variables)

    assert site.run("sinfo -h -p batch -o '%l %a'") == f"2-{hours - 48:02}:00:00 drain"
    assert "DOWN" in site.show("node n3", "State")
    assert closed()

    site.change({"slurm_conf": {"ReconfigFlags": flag}})

    assert site.run("sinfo -h -p batch -o '%l %a'") == "2-00:00:00 up"
    assert "DOWN" not in site.show("node n3", "State")
    assert closed()


def test_a_job_that_requeues_itself_is_no_loss(site):
    job = site.submit("-p short --requeue", started=True)
    run = site.cluster.start("install", variables=site.tunable())
    run.wait_for("TASK [Switch to the staged files]")
    site.cluster.run("ctl", f"scontrol requeue {job}", "alice")

    result = run.wait()

    assert result.rc == 0, result.output
    assert site.show(f"job {job}", "Restarts") == "1"


@pytest.mark.thorough
def test_a_new_node_takes_no_job_before_the_change_stands(site):
    site.change(without=["n3"])
    site.submit("-p short --exclusive", started=True)
    job = site.submit("-p short --exclusive")
    grown = {"slurm_partitions": {"short": {"Nodes": "n[2-3]"}}}

    site.change({**grown, "slurm_conf": {"SrunPortRange": "60001-60002"}}, fails=True)

    assert (site.state(job), site.show(f"job {job}", "Restarts")) == ("PENDING", "0")

    site.change(grown)

    wait_until(lambda: site.state(job) == "RUNNING", 90)
