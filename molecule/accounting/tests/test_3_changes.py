"""Changing accounting on clusters that are in use."""

import base64

import pytest
from lab.cluster import wait_until

PASSWORD = r"""it's #1 \ $x `y` ;-- ü"""
GAMMA = {"c1": {"storage_type": "accounting_storage/slurmdbd"}}


def secrets_of(cluster):
    password = cluster.run("db", "sed -n 's/^StoragePass=//p' /etc/slurm/slurmdbd.conf")
    files = ("/etc/munge/munge.key", "/etc/slurm/jwt_hs256.key", "/etc/slurm/slurmdbd.conf")
    return [password, *(cluster.run("db", f"base64 -w0 {path} | tail -c 44") for path in files)]


def fingerprint(cluster, *hosts):
    command = "systemctl show -p MainPID munge slurmdbd slurmctld slurmd; stat -c '%n %i %y' /etc/slurm/*"
    return [cluster.run(host, command) for host in hosts]


def test_a_raised_limit_lets_a_job_in_and_no_secret_is_shown(cluster):
    submit = "sbatch -M alpha --qos=small -n2 -o /dev/null --wrap true"
    assert "QOSMaxCpuPerJobLimit" in cluster.attempt("login", submit, user="alice").stderr
    before = secrets_of(cluster)
    key = base64.b64encode(b"a key for tokens that is long enough").decode()
    variables = {"slurm_database_password": PASSWORD, "slurm_jwt_key": key}

    result = cluster.play(
        "install", "-vvv", "--diff", variables=variables, groups={"federated": {"vars": {"most_cpus": 2}}}
    )

    assert "Submitted batch job" in cluster.run("login", submit, user="alice")
    assert "+QOS small: MaxTRESPerJob=cpu=2,gres/gpu=1" in result.output
    assert "slurmdbd.conf StoragePass changes" in result.output
    after = secrets_of(cluster)
    assert sum(old == new for old, new in zip(before, after)) == 1  # The munge key alone is kept.
    assert [secret for secret in (*before, *after, key, "$x `y`") if secret in result.output] == []
    assert cluster.run("db", "stat -c '%U %a' /etc/slurm/slurmdbd.conf") == "slurm 600"
    assert cluster.run("db", "mariadb -Ne 'SELECT @@innodb_lock_wait_timeout'") == "900"


def test_turning_accounting_on_keeps_the_queue_and_leaves_the_other_clusters_alone(cluster, await_state):
    submit = "sbatch --parsable -o /dev/null --wrap 'sleep 900'"
    running, held = (cluster.run("c1", f"{submit} {more}", user="alice") for more in ("", "--hold"))
    await_state("c1", running, "RUNNING")
    others = fingerprint(cluster, "a1", "b1", "login", "db")

    def declaring(user):
        return {"c1": {**GAMMA["c1"], "slurm_accounts": {"guests": {"users": [user]}}}}

    refused = cluster.play("install", "--limit=c1", host_variables=declaring("bob"), fails=True)
    assert f"there is none for alice. At stake: jobs {running} (alice, running), {held}" in refused.output
    assert not refused.changed

    result = cluster.play("install", "--limit=c1", host_variables=declaring("alice"))

    assert "replaces the munge key; registers with slurmdbd" in result.output
    assert cluster.run("login", "squeue -M gamma -h -S i -o '%A %T'").splitlines()[-2:] == [
        f"{running} RUNNING",
        f"{held} PENDING",
    ]
    cluster.run("c1", f"scontrol release {held}")
    await_state("c1", held, "RUNNING")
    wait_until(lambda: cluster.run("login", f"sacct -M gamma -anPX -j {running} -o Account") == "guests")
    assert fingerprint(cluster, "a1", "b1", "login", "db") == others


@pytest.mark.thorough
def test_a_slurmdbd_that_dies_is_restored_and_a_bad_plan_stops_all_its_clusters(cluster):
    arguments = ("install", "--limit=federated,db")
    before = fingerprint(cluster, "a1", "b1", "db")
    typo = {"federated": {"vars": {"slurm_partitions": {"limited": {"QOS": "smal"}}}}}

    refused = cluster.play(*arguments, groups=typo, fails=True)

    assert "It is named by the partition limited of alpha. Fix: Did you mean small?" in refused.output
    assert fingerprint(cluster, "a1", "b1", "db") == before

    result = cluster.play(*arguments, variables={"slurm_dbd_conf": {"PluginDir": "/usr/share"}}, fails=True)

    assert "While starting the accounting database, slurmdbd " in result.output
    assert "alpha: The previous files are back in place and verified." in result.output
    assert "PluginDir" not in cluster.run("db", "cat /etc/slurm/slurmdbd.conf")
    assert "beta" in cluster.run("login", "sacctmgr -nP show cluster format=Cluster")


def test_a_cluster_leaves_its_federation_only_once_its_jobs_have_ended(cluster, await_state):
    job = cluster.run("b1", "sbatch -M beta --parsable -o /dev/null --wrap 'sleep 900'", user="alice")
    job = job.partition(";")[0]
    await_state("b1", job, "RUNNING")
    leaving = {"slurmwright.cluster.accounting_clusters": {"clusters": {"beta": {"Federation": None}}}}

    result = cluster.play_tasks("login", [leaving, leaving])

    state = "sacctmgr -nP show cluster beta withfed format=Federation,FedState"
    assert (result.changed, cluster.run("login", state)) == ({"login": 1}, "campus|DRAIN+REMOVE")
    assert "[federation-leaving]" in result.output
    await_state("b1", job, "RUNNING")
    cluster.run("b1", f"scancel {job}")
    wait_until(lambda: not cluster.run("login", state).startswith("campus"), 120)


def test_no_run_starts_slurmdbd_on_a_database_that_it_would_convert(cluster):
    version = "mariadb slurm_acct_db -Ne 'SELECT version FROM convert_version_table'"
    cluster.run("db", "systemctl stop slurmdbd")
    cluster.run("db", "mariadb slurm_acct_db -e 'UPDATE convert_version_table SET version = version - 1'")
    old = cluster.run("db", version)

    result = cluster.play("install", "--limit=alpha,db", fails=True)

    assert "[database-would-convert]" in result.output
    assert (result.changed, cluster.run("db", version)) == ({}, old)
