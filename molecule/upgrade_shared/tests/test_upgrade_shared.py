"""From 24.11 to 26.05 where daemons share hosts, and two clusters a database. The tests run in order.

alpha's controller runs slurmdbd too, and beta's is its only node.
"""

import pytest
from lab import upgrades
from lab.cluster import wait_until

CONTROLLERS = ("a", "b")
VERSIONS = (
    "{ sacctmgr show config; scontrol show config; } | grep '^SLURM.*_VERSION'; "
    "scontrol show nodes | grep -o 'Version=[0-9.]*'"
)


def submit(cluster, host, name, options):
    return cluster.run(host, f"sbatch --parsable -o /dev/null -J {name} --mem=10 {options}", user="alice")


def running(cluster):
    lines = (line for host in CONTROLLERS for line in cluster.run(host, VERSIONS).splitlines())
    return {line.rpartition("=")[2].strip()[:5] for line in lines}


def queues(cluster):
    return [cluster.run(host, "squeue -h -S j -o %j=%T").split() for host in CONTROLLERS]


def recorded(cluster, host):
    listing = cluster.run(host, "sacct -aXnP -S now-1day -o jobname,state")
    return sorted(line for line in listing.splitlines() if not line.startswith("doomed"))


@pytest.fixture(scope="module")
def variables(cluster, tmp_path_factory):
    upgrades.offer(cluster, "forky", ("a", "a1", "b"))
    steps = "srun sh -c 'until test -e /shared/go; do sleep 1; done' && srun true"
    for host in CONTROLLERS:
        submit(cluster, host, "early", "--wait --wrap=true")
        job = submit(cluster, host, "long", f'--wrap="{steps}"')
        submit(cluster, host, "waiting", f"--dependency=afterok:{job} --wrap=true")
    wait_until(lambda: queues(cluster) == [["long=RUNNING", "waiting=PENDING"]] * 2)
    return {"slurm_upgrade_to": "26.05", "slurm_backup_dir": str(tmp_path_factory.mktemp("backups"))}


def test_an_srun_that_waits_on_a_controller_refuses_the_upgrade(cluster, variables):
    cluster.run("a", "setsid --fork srun --hold -J doomed true >/dev/null 2>&1", user="alice")
    wait_until(lambda: "doomed=PENDING" in queues(cluster)[0])

    result = cluster.play("upgrade", variables=variables, fails=True)

    cluster.run("a", "scancel --name doomed")
    assert "[upgrade-ends-srun]" in result.output, result.output
    assert running(cluster) == {"24.11"}


def test_a_controller_that_does_not_start_takes_both_clusters_back(cluster, variables):
    upgrades.spoil(cluster, "b", "slurmctld")

    result = cluster.play("upgrade", variables=variables, fails=True)

    upgrades.mend(cluster, "b")
    assert result.output.count(": The old Slurm is back in place and verified.") == 2, result.output
    assert running(cluster) == {"24.11"}
    assert queues(cluster) == [["long=RUNNING", "waiting=PENDING"]] * 2


def test_both_clusters_are_upgraded_and_every_job_completes(cluster, variables):
    mode = cluster.run("a1", "stat -c %a /etc/munge/munge.key")

    cluster.play("upgrade", variables=variables)

    assert running(cluster) == {"26.05"}
    assert cluster.run("a1", "stat -c %a /etc/munge/munge.key") == mode
    assert queues(cluster) == [["long=RUNNING", "waiting=PENDING"]] * 2
    (cluster.lab.shared / "go").touch()
    wanted = [f"{name}|COMPLETED" for name in ("early", "late", "long", "waiting")]
    for host in CONTROLLERS:
        submit(cluster, host, "late", "--wrap=true")
    wait_until(lambda: [recorded(cluster, host) for host in CONTROLLERS] == [wanted] * 2, 120)
