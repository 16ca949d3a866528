"""A memory limit on one partition, and a password in a file that Slurm reads."""

import pytest

INFLUX = """\
ProfileInfluxDBHost=http://ctl:8086
ProfileInfluxDBDatabase=jobs
ProfileInfluxDBRTPolicy=autogen
ProfileInfluxDBUser=slurm
ProfileInfluxDBPass=hunter2
"""


@pytest.fixture(scope="module")
def srun(cluster, add_packages):
    """One run makes both changes. Dynamic nodes would fetch the password, so there are none meanwhile."""
    for host in ("ctl", "n1"):
        add_packages(host, "influxdb", "slurm-wlm-influxdb-plugin")
    variables = {
        "slurm_dynamic_nodes": 0,
        "slurm_partitions": {"batch": {"Default": True}, "small": {"MaxMemPerNode": 100}},
        "slurm_conf": {"AcctGatherProfileType": "acct_gather_profile/influxdb"},
        "slurm_files": {"acct_gather.conf": INFLUX},
    }
    assert "hunter2" not in cluster.play("install", "--diff", variables=variables).output
    yield lambda options: cluster.run("ctl", f"timeout 60 srun -w n1 {options}", user=cluster.user)
    cluster.play("install")


def test_a_job_of_one_cpu_gets_its_share_of_memory_beside_a_partition_with_a_limit(cluster, srun):
    memory, cpus = map(int, cluster.run("ctl", "sinfo -h -p batch -n n1 -o '%m %c'").split())

    for partition, whole in (("batch", memory), ("small", 100)):
        given = srun(f"-p {partition} sh -c 'squeue -h -j $SLURM_JOB_ID -o %m'")
        assert given == f"{whole // cpus}M"


def test_jobs_run_while_users_cannot_read_the_profilers_password(cluster, srun):
    assert srun("hostname") == "n1"
    for host in ("ctl", "n1"):
        denied = cluster.attempt(host, "cat /etc/slurm/acct_gather.conf", user=cluster.user)
        assert "Permission denied" in denied.stderr
    assert "hunter2" not in srun("scontrol show config")
