"""What a first install leaves behind, and that bad input touches none of it."""

import pytest

NODES = ("n1", "n2", "n3")
HOSTS = ("ctl", "login", *NODES)


def on_all(cluster, command):
    return {cluster.run(host, command) for host in HOSTS}


def fingerprint(cluster):
    command = "systemctl show -p MainPID munge slurmctld slurmd; stat -c '%n %i %y' /etc/slurm/* /etc/munge/*"
    return {host: cluster.run(host, command) for host in HOSTS}


def test_an_ordinary_user_runs_a_job_across_all_nodes(cluster):
    output = cluster.run("login", "srun --nodes=3 hostname", user=cluster.user)

    assert tuple(sorted(output.split())) == NODES


def test_hosts_share_files_key_and_account_ids(cluster):
    assert len(on_all(cluster, "sha256sum /etc/slurm/slurm.conf /etc/munge/munge.key")) == 1
    assert on_all(cluster, "echo $(id -u slurm) $(id -u munge)") == {"64030 64031"}
    assert on_all(cluster, "stat -c '%U %a' /etc/munge/munge.key") == {"munge 600"}
    assert "127.0." not in cluster.run("ctl", "cat /etc/slurm/slurm.conf")


@pytest.mark.parametrize(
    ("host", "daemons"), [("ctl", {"slurmctld"}), ("login", set()), ("n3", {"slurmd"})], ids=str
)
def test_each_host_runs_its_own_daemons_and_will_after_a_reboot(cluster, host, daemons):
    services = {name: cluster.host(host).service(name) for name in ("munge", "slurmctld", "slurmd")}

    running = {name for name, service in services.items() if service.is_running}

    assert running == {"munge", *daemons}
    assert all(services[name].is_enabled for name in running)


def test_two_small_jobs_share_a_node(cluster):
    command = "srun -w n1 sleep 5 & sleep 1; srun -w n1 --immediate=3 squeue -h -t running; wait"

    assert len(cluster.run("login", command, user=cluster.user).splitlines()) == 2


@pytest.mark.parametrize(
    ("variables", "complaint"),
    [
        pytest.param({"slurm_partitions": {"batch": {"MaxTime": 43200}}}, "batch.MaxTime", id="by-rendering"),
        pytest.param({"slurm_node": {"RealMemory": "8T"}}, "[memory-overstated]", id="by-measuring"),
        pytest.param({"slurm_conf": {"PluginDir": "/usr/share"}}, "[trial-", id="by-the-real-slurmctld"),
        pytest.param({"slurm_conf": {"Prolog": "/opt/absent"}}, "[program-unusable]", id="by-the-nodes"),
    ],
)
def test_a_bad_value_fails_the_run_before_any_daemon_is_touched(cluster, variables, complaint):
    before = fingerprint(cluster)

    result = cluster.play("install", variables=variables, fails=True)

    assert complaint in result.output
    assert "Traceback" not in result.output
    assert not result.changed
    assert fingerprint(cluster) == before


def test_preflight_says_the_plan_and_changes_nothing(cluster):
    before = fingerprint(cluster)

    result = cluster.play("preflight", variables={"slurm_conf": {"KillWait": 45}})

    assert "KillWait 30 -> 45; reconfigure" in result.output
    assert not result.changed
    assert fingerprint(cluster) == before


def test_a_rerun_takes_one_task_on_a_compute_host(cluster):
    recap = cluster.play("install").output.partition("PLAY RECAP")[2]

    counts = next(line for line in recap.splitlines() if line.startswith("n2 ")).split()[2:]

    assert sum(int(count.partition("=")[2]) for count in counts) == 1
