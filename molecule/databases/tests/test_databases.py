"""One running cluster meets each kind of database in turn: ours, an existing one, and someone else's."""

import pytest
import yaml
from lab.cluster import wait_until

ON_CONTROLLER = {"slurm_database": {"hosts": {"ctl": None}}}
PASSWORD = r"""it's #1 \ $x ;-- ü"""
EXISTING = {"StorageHost": "other", "StorageUser": "acct", "StorageLoc": "jobs"}
SERVER = r"""
printf '#!/bin/sh\nexit 101\n' > /usr/sbin/policy-rc.d; chmod +x /usr/sbin/policy-rc.d
apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends mariadb-server
printf '[mysqld]\nbind-address=0.0.0.0\n' > /etc/mysql/mariadb.conf.d/99-site.cnf
systemctl start mariadb
mariadb --default-character-set=utf8mb4 <<'END'
CREATE USER acct IDENTIFIED BY 'it''s #1 \\ $x ;-- ü'; GRANT ALL ON jobs.* TO acct;
END
"""


def submit(cluster):
    return cluster.run("ctl", "sbatch --parsable -o /dev/null --wrap 'sleep 3000'", user="alice")


@pytest.fixture(scope="module")
def job(cluster):
    job = submit(cluster)
    wait_until(lambda: cluster.run("ctl", f"squeue -h -j {job} -o %T") == "RUNNING")
    return job


def is_recorded(cluster, job):
    return wait_until(lambda: cluster.attempt("ctl", f"sacct -anPX -j {job} -o State").stdout == "RUNNING\n")


def test_slurmrestd_needs_no_accounting(cluster, job):
    cluster.play("install", host_variables={"ctl": {"slurm_restd": True}})

    assert cluster.run("ctl", "systemctl is-active slurmrestd") == "active"


def test_accounting_is_turned_on_at_the_controller_and_rolled_back(cluster, job):
    result = cluster.play("install", groups=ON_CONTROLLER)

    assert "sets up slurmdbd on ctl; registers with slurmdbd" in result.output
    assert is_recorded(cluster, job)
    assert cluster.attempt("ctl", "systemctl is-active slurmrestd").returncode

    cluster.play("rollback", groups=ON_CONTROLLER)

    assert cluster.attempt("ctl", "systemctl is-active slurmdbd").returncode
    assert cluster.run("ctl", f"squeue -h -j {job} -o %T") == "RUNNING"


def test_an_existing_server_is_used_once_the_password_is_right(cluster, job):
    cluster.run("other", SERVER)
    variables = {"slurm_dbd_conf": EXISTING, "slurm_database_password": "wrong"}

    refused = cluster.play("install", groups=ON_CONTROLLER, variables=variables, fails=True)

    assert "acct cannot use the database on other: ERROR 1045" in refused.output
    assert "The previous files are back in place and verified." in refused.output

    cluster.play(
        "install", groups=ON_CONTROLLER, variables={**variables, "slurm_database_password": PASSWORD}
    )

    assert cluster.run("ctl", f"squeue -h -j {job} -o %T") == "RUNNING"
    assert cluster.run("other", "mariadb -Ne 'SELECT name FROM jobs.cluster_table'") == "alpha"


def test_a_stopped_slurmdbd_is_started_with_the_password_that_it_had(cluster, job):
    cluster.run("ctl", "systemctl stop slurmdbd")

    cluster.play("install", groups=ON_CONTROLLER, variables={"slurm_dbd_conf": EXISTING})

    assert is_recorded(cluster, submit(cluster))


def test_another_inventory_uses_that_slurmdbd_as_someone_elses(cluster, job):
    groups = yaml.safe_load("{slurm_controller: {hosts: {other: }}, slurm_compute: {hosts: {other: }}}")
    variables = {
        "slurm_cluster_name": "guest",
        "slurm_conf": {"AccountingStorageHost": "ctl"},
        "slurm_accounts": {"visitors": {"users": ["alice"]}},
    }
    alone = {"groups": groups, "without": ["ctl", "n1"]}

    refused = cluster.play("install", variables=variables, fails=True, **alone)
    variables["slurm_munge_key"] = cluster.run("ctl", "base64 -w0 /etc/munge/munge.key")
    cluster.play("install", variables=variables, **alone)

    assert "Give slurmdbd's key as slurm_munge_key." in refused.output
    assert cluster.run("ctl", "srun -M guest hostname", user="alice") == "other"
    assert not cluster.play("install", variables=variables, **alone).changed
