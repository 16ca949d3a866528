"""Changes to a busy cluster. Each test goes on from the inventory that the one before left."""

import json
import re

import pytest
from lab.cluster import wait_until
from lab.inventory import merge

HOSTS = ("ctl", "login", "n1", "n2")


class Site:
    """The cluster, the edits made to its inventory so far, and its two jobs."""

    def __init__(self, cluster):
        self.cluster = cluster
        self.edits = {"variables": {}, "host_variables": {}, "groups": {}, "without": []}
        self.running = self.submit("--exclusive -w n1 --wrap 'srun sleep 7200'")
        wait_until(lambda: self.state(self.running) == "RUNNING")
        self.pending = self.submit("--exclusive -w n1 --wrap true")
        self.process = wait_until(lambda: cluster.attempt("n1", "pgrep -u alice -x sleep").stdout)

    def edit(self, **edits):
        self.edits = merge(self.edits, edits)

    def start(self, *arguments, playbook="install", **edits):
        return self.cluster.start(playbook, *arguments, **merge(self.edits, edits))

    def play(self, *arguments, playbook="install", fails=False, **edits):
        """Edits given here hold for this run alone."""
        return self.cluster.play(playbook, *arguments, fails=fails, **merge(self.edits, edits))

    def run(self, command, host="ctl", user="root"):
        return self.cluster.run(host, command, user)

    def submit(self, options):
        return self.run(f"sbatch --parsable --mem 10 -t 180 -o /dev/null {options}", "login", "alice")

    def state(self, job):
        return self.run(f"squeue -h -t all -j {job} -o %T")

    def setting(self, key):
        return re.search(rf"^{key} += (\S+)", self.run("scontrol show config"), re.MULTILINE)[1]

    def nodes(self):
        return dict(line.split() for line in self.run("sinfo -h -N -o '%N %T'").splitlines())

    def launches_on(self, *nodes, host="login"):
        output = self.run(f"srun --mem 10 -t 1 -I60 -w {','.join(nodes)} hostname", host, "alice")
        return sorted(output.split()) == sorted(nodes)

    def conf(self, host="ctl"):
        return self.run("cat /etc/slurm/slurm.conf", host)

    def node_lines(self, host="ctl"):
        return [line for line in self.conf(host).splitlines() if line.startswith("NodeName")]

    def of_daemons(self, property_name):
        """InvocationID changes with a restart. From 23.11, MainPID also changes with a reconfigure."""
        daemons = {"ctl": "slurmctld", "n1": "slurmd", "n2": "slurmd"}
        command = f"systemctl show --value -p {property_name}"
        return {host: self.run(f"{command} {daemon}", host) for host, daemon in daemons.items()}

    def reexecutes(self):
        return str(self.cluster.release) >= "23.11"


@pytest.fixture(scope="module")
def site(cluster):
    return Site(cluster)


@pytest.fixture(autouse=True)
def jobs_survive(site):
    yield
    assert (site.state(site.running), site.state(site.pending)) == ("RUNNING", "PENDING")
    assert "Restarts=0" in site.run(f"scontrol show job {site.running}")
    assert site.process in site.cluster.attempt("n1", "pgrep -u alice -x sleep").stdout


def test_tunable_is_planned_then_applied_without_a_restart(site):
    site.run("scontrol update NodeName=n3 State=DRAIN Reason='new fans'")
    site.edit(variables={"slurm_partitions": {"batch": {"MaxTime": "2-00:00:00"}}})
    conf, invocations, pids = site.conf(), site.of_daemons("InvocationID"), site.of_daemons("MainPID")

    planned = site.play("--check", "--diff")

    assert "batch MaxTime 1 day -> 2 days; reconfigure" in planned.output
    assert "+PartitionName=batch Nodes=ALL Default=YES MaxTime=2-00:00:00" in planned.output
    assert planned.changed
    assert (site.conf(), site.of_daemons("MainPID")) == (conf, pids)

    site.play()

    assert site.run("sinfo -h -o %l") == "2-00:00:00"
    assert {site.conf(host) for host in HOSTS} == {site.conf()}
    assert site.of_daemons("InvocationID") == invocations
    if site.reexecutes():
        assert not site.of_daemons("MainPID").items() & pids.items()
    assert site.run("sinfo -h -n n3 -o '%T %E'") == "drained new fans"
    site.run("scontrol update NodeName=n3 State=RESUME")


def test_limited_run_may_not_add_a_node_that_others_would_not_know(site):
    site.edit(groups={"slurm_compute": {"hosts": {"n4": None}}})

    refused = site.play("--limit", "ctl,n4", fails=True)

    assert re.search(r"n\[1-3\]: error: Would keep the old files.*partial-run-splits-cluster", refused.output)
    assert not refused.changed


def test_node_is_added_and_an_idle_one_removed(site):
    site.edit(without=["n3"], host_variables={"n2": {"slurm_node": {"Features": ["fast"], "Weight": 5}}})

    result = site.play()

    steps = "reconfigure" if str(site.cluster.release) >= "24.11" else "stop slurmctld, restart slurmd"
    assert re.search(rf"adds n4; removes n3; .*; {steps}", result.output)
    assert site.nodes() == {"n1": "allocated", "n2": "idle", "n4": "idle"}
    assert site.run("sinfo -h -n n2 -o '%f %w'") == "fast 5"
    assert site.launches_on("n2", "n4")


def test_changes_that_would_destroy_jobs_are_refused(site):
    conf, pids = site.conf(), site.of_daemons("MainPID")
    renamed = json.dumps({"slurm_partitions": {"other": {}}})
    moved = {"slurm_conf": {"SlurmdSpoolDir": "/var/spool/elsewhere"}}

    refused = site.play("-e", renamed, fails=True, variables=moved, without=["n3", "n1"])

    stake = rf"At stake: jobs {site.running} \(alice, running\), {site.pending} \(alice, pending\)"
    for rule in ("partition-removed", "node-removed", "spool-dir-changed"):
        assert re.search(rf"{stake}[^\[]*\[{rule}\]", refused.output)
    assert not refused.changed
    assert (site.conf(), site.of_daemons("MainPID")) == (conf, pids)
    assert site.run("sinfo -h -o %a") == "up"


def test_busy_node_is_drained_and_awaited_while_a_second_run_is_locked_out(site):
    job = site.submit("-w n4 --wrap 'sleep 600'")
    wait_until(lambda: site.state(job) == "RUNNING")
    site.edit(groups={"slurm_login": {"hosts": {"n4": None}}})
    site.edits["groups"].pop("slurm_compute")

    assert "[node-removed]" in site.play(variables={"slurm_drain_timeout": 1}, fails=True).output
    assert site.nodes()["n4"].rstrip("*") in ("mixed", "allocated")

    first = site.start(variables={"slurm_drain_timeout": 600})
    first.wait_for(f"for job {job} (alice, running) on n4")
    assert site.nodes()["n4"].rstrip("*") == "draining"
    assert "[cluster-locked]" in site.play(fails=True).output
    site.run(f"scancel {job}")

    assert first.wait().rc == 0, first.output
    assert site.nodes() == {"n1": "allocated", "n2": "idle"}
    assert site.cluster.attempt("n4", "systemctl is-active slurmd").stdout.strip() == "inactive"
    site.edit(without=["n3", "n4"])


def test_files_that_slurmd_refuses_are_rolled_back(site):
    def files():
        return {host: site.run("cat /etc/slurm/*.conf", host) for host in HOSTS}

    before = files()
    fault = {
        "slurm_files": {"plugstack.conf": "required /nowhere/plugin.so\n"},
        "slurm_conf": {"KillWait": 7},
    }

    result = site.play(fails=True, variables=fault)

    assert re.search(r"(?m)^n2: error: .*slurmd (died|refused|did not).*/nowhere/plugin.so", result.output)
    assert "/nowhere/plugin.so" not in site.run("cat /var/log/slurm/slurmd.log", "n1"), "n2 went first"
    assert "The previous files are back in place and verified." in result.output
    assert files() == before
    assert site.setting("KillWait") == "30"
    assert site.launches_on("n2")


def test_node_that_a_change_invalidates_is_restored_and_resumed(site):
    lines = site.node_lines()

    result = site.play(
        fails=True,
        variables={"slurm_ignore_rules": ["memory-overstated"]},
        host_variables={"n2": {"slurm_node": {"RealMemory": "8T"}}},
    )

    assert re.search(r"n2: error: .*Low RealMemory", result.output)
    assert "The previous files are back in place and verified." in result.output
    assert site.node_lines() == lines
    assert site.launches_on("n2")


@pytest.mark.parametrize(
    ("point", "variables"),
    [
        pytest.param(
            "TASK [Switch to the staged files]",
            {"slurm_conf": {"KillWait": 31}},
            id="staged",
            marks=pytest.mark.thorough,
        ),
        pytest.param("changed: [", {"slurm_conf": {"KillWait": 32}}, id="amid-the-switch"),
        pytest.param(
            "TASK [Verify the cluster]",
            {"slurm_conf": {"KillWait": 33}},
            id="unverified",
            marks=pytest.mark.thorough,
        ),
        pytest.param(
            "TASK [Start or reconfigure slurmctld]",
            {"slurm_conf": {"KillWait": 34}, "slurm_munge_key_id": "second"},
            id="controller-stopped-for-a-new-key",
        ),
    ],
)
def test_killed_run_is_finished_by_the_next(site, point, variables, monkeypatch, tmp_path):
    old_key = site.run("base64 -w0 /etc/munge/munge.key")
    site.edit(variables=variables)
    monkeypatch.setenv("ANSIBLE_LOCAL_TEMP", str(tmp_path))
    killed = site.start("--forks", "2")
    killed.wait_for(point)
    assert "Done and verified" not in killed.kill().output
    wait_until(lambda: not any(tmp_path.iterdir()))

    result = site.play("-vvv", "--diff")

    assert "finishes an interrupted run" in result.output
    assert site.setting("KillWait") == str(variables["slurm_conf"]["KillWait"])
    assert {site.conf(host) for host in HOSTS} == {site.conf()}
    (key,) = {site.run("base64 -w0 /etc/munge/munge.key", host) for host in HOSTS}
    assert (key != old_key) == ("slurm_munge_key_id" in variables)
    assert key[:24] not in result.output
    assert site.launches_on("n2")


@pytest.mark.thorough
def test_daemons_that_hang_on_a_reconfigure_are_restarted(site):
    if not site.reexecutes():
        pytest.skip("Before 23.11 a reconfigure gives no sign of having ended.")
    run = site.start(variables={"slurm_conf": {"KillWait": 35}, "slurm_timeout": 20})
    run.wait_for("TASK [Switch to the staged files]")
    site.run("pkill -STOP -ox slurmctld")
    site.run("pkill -STOP -x slurmd", "n2")

    result = run.wait()

    assert result.rc == 0, result.output
    assert "restarted slurmctld on ctl, which hung when asked to reconfigure" in result.output
    assert site.setting("KillWait") == "35"
    assert site.launches_on("n2")
    site.play()


def test_hand_edit_is_reported_and_kept_and_rollback_returns_to_it(site):
    site.run("echo MaxJobCount=4321 >> /etc/slurm/slurm.conf")

    result = site.play(variables={"slurm_conf": {"KillWait": 40}})

    assert re.search(r"ctl: /etc/slurm/slurm.conf changed by hand", result.output)
    assert site.run("grep -rl MaxJobCount=4321 /var/lib/slurmwright/generations")
    assert (site.setting("KillWait"), site.setting("MaxJobCount")) == ("40", "10000")

    site.play(playbook="rollback")

    assert (site.setting("KillWait"), site.setting("MaxJobCount")) == ("34", "4321")
    assert {site.conf(host) for host in HOSTS} == {site.conf()}
    assert not site.play(playbook="rollback").changed


def test_partial_runs_leave_every_node_line_as_it_was(site):
    lines = site.node_lines()
    site.cluster.power_off("n2")
    site.edit(variables={"slurm_conf": {"KillWait": 41}})

    without_n2 = site.play()

    assert "n2: Could not be reached" in without_n2.output
    assert (site.setting("KillWait"), site.node_lines()) == ("41", lines)

    site.cluster.power_on("n2")
    site.edit(variables={"slurm_conf": {"KillWait": 42}})

    limited = site.play("--limit", "n2")

    assert "KillWait 41 -> 42; reconfigure. Fix: Run `install` without --limit." in limited.output
    assert set(limited.changed) == {"n2"}
    assert site.conf("n2") == site.conf()
    assert (site.setting("KillWait"), site.node_lines("n2")) == ("41", lines)
    site.cluster.attempt("ctl", "scontrol update NodeName=n2 State=RESUME")

    split = site.play("--limit", "ctl,n2", fails=True)

    assert re.search(r"login,n1: error: Would keep the old files.*partial-run-splits-cluster", split.output)
    assert not split.changed


def test_backup_needs_shared_state(site):
    site.edit(groups={"slurm_controller": {"hosts": {"ctl2": None}}})
    conf = site.conf()

    assert "[state-not-shared]" in site.play(fails=True).output
    assert site.conf() == conf


def test_backup_schedules_while_the_primary_is_stopped(site):
    site.edit(variables={"slurm_conf": {"StateSaveLocation": "/shared/state"}})
    site.play(variables={"slurm_ignore_rules": ["state-location-changed"]})
    assert site.run("scontrol ping").count("is UP") == 2

    site.run("systemctl stop slurmctld")
    wait_until(lambda: not site.cluster.attempt("ctl2", "squeue").returncode, seconds=120)

    assert site.launches_on("n2")
    assert "Running as primary controller" in site.run("cat /var/log/slurm/slurmctld.log", "ctl2")


def test_configless_hosts_pick_up_a_change(site):
    site.edit(variables={"slurm_configless": True})
    site.play()
    assert site.run("scontrol ping").count("is UP") == 2
    site.edit(variables={"slurm_conf": {"KillWait": 43}})
    invocations = site.of_daemons("InvocationID")

    site.play()

    assert site.of_daemons("InvocationID") == invocations
    for host in ("n2", "login") if site.reexecutes() else ("n2",):
        assert not site.cluster.host(host).file("/etc/slurm/slurm.conf").exists
        assert "KillWait=43" in site.run("cat /run/slurm/conf/slurm.conf", host)
    assert "KillWait=43" in site.conf("n1"), "a running job still has the old place in SLURM_CONF"
    assert site.launches_on("n2")
    assert not site.play().changed
