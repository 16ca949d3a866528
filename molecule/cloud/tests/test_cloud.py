"""Cloud and dynamic nodes, the ways in which they lose each other, and the doctor. The tests run in order."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from xml.etree import ElementTree

import pytest
from lab.cluster import wait_until

STATIC = ("n1", "n2", "n3", "n4")
INSTALLED = ("ctl", "login", *STATIC)
CONF = "/etc/slurm/slurm.conf"
SWITCHES = {"top": ["rack", "sky"], "rack": {"Nodes": "n[1-4]"}, "sky": {"Nodes": "c[1-3],vm4"}}
NO_ADDRESS = "find an address"
KEY_SUM = "sha256sum /etc/munge/munge.key"


def settings(cluster, **more):
    """One topology for all nodes, and a fan-out narrower than the cluster.

    Slurm 22.05 can have neither with these nodes, and spares dynamic ones from power saving only by
    partition. MaxJobCount is there because it takes a restart of the controller.
    """
    if cluster.release == "22.05":
        return {"slurm_conf": {"SuspendExcParts": ["guests"], "MaxJobCount": 5000, **more}}
    return {"slurm_conf": {"TreeWidth": 2, **more}, "slurm_switches": SWITCHES}


def srun(cluster, nodes):
    command = (
        f"timeout -k 5 240 srun --nodelist={nodes} --ntasks-per-node=1 --mem=10 printenv SLURMD_NODENAME"
    )
    return cluster.attempt("login", command, user=cluster.user)


def ran_on(done):
    assert not done.returncode, done.stderr
    return sorted(done.stdout.split())


def failure_of(cluster, nodes):
    """What srun says. A step that has lost tasks is slow to end, so it is cancelled once it has spoken."""
    log = cluster.lab.shared / "srun.log"
    command = f"srun --nodelist={nodes} --ntasks-per-node=1 --mem=10 true >/shared/srun.log 2>&1 </dev/null &"
    cluster.run("login", command, user=cluster.user)
    try:
        wait_until(lambda: log.exists() and NO_ADDRESS in log.read_text())
        return log.read_text()
    finally:
        cluster.attempt("login", f"scancel --user={cluster.user}; pkill -KILL -u {cluster.user} -x srun")
        log.unlink()


def settle(cluster):
    wait_until(lambda: set(cluster.run("ctl", "sinfo --noheader --format=%t").split()) == {"idle"}, 120)


def named(findings):
    return {(finding["rule"], finding["host"]) for finding in findings}


@contextmanager
def configured(cluster, line):
    """Every host's slurm.conf with one more line, loaded, for the time of the block."""

    def apply(command):
        for host in INSTALLED:
            cluster.run(host, command)
        cluster.run("ctl", "scontrol reconfigure")
        wanted = cluster.run("ctl", f"cat {CONF}")
        wait_until(lambda: cluster.attempt("vm1", "cat /run/slurm/conf/slurm.conf").stdout.strip() == wanted)
        settle(cluster)

    apply(
        f"cp {CONF} /root/slurm.conf && sed -i '/^{line.partition('=')[0]}=/d' {CONF} && echo {line} >>{CONF}"
    )
    try:
        yield
    finally:
        apply(f"cp /root/slurm.conf {CONF}")


def test_a_dynamic_node_joins_runs_a_job_and_survives_an_install(cluster, cloud):
    cluster.run("ctl", "/etc/slurm/cloud/boot-script --dynamic Feature=visitor >/shared/guest.sh")
    cluster.power_on("vm4")
    cloud.boot("vm4", "guest.sh")
    assert ran_on(srun(cluster, "vm4")) == ["vm4"]

    assert cluster.play("install", variables=settings(cluster)).changed

    assert ran_on(srun(cluster, "vm4")) == ["vm4"]
    assert all("POWERED_DOWN" in state for state in cloud.states("c[1-3]"))
    assert cluster.run("vm4", "cat /run/slurm/conf/slurm.conf") == cluster.run("ctl", f"cat {CONF}")


def test_a_job_wakes_cloud_nodes_and_spans_them_and_the_static_ones(cluster, cloud):
    with ThreadPoolExecutor() as pool:
        job = pool.submit(srun, cluster, "n[1-4],c[1-3]")
        wait_until(lambda: cloud.serve() or job.done(), 300)

    assert ran_on(job.result()) == ["c1", "c2", "c3", *STATIC]
    address = cluster.lab.hosts["vm3"].address
    assert f"NodeAddr={address} " in cluster.run("ctl", "scontrol show node c1")
    assert cluster.attempt("login", f"grep -F {address} /etc/hosts {CONF} || getent hosts c1").returncode


@pytest.mark.thorough
def test_the_munge_key_stays_while_a_cloud_node_has_a_job(cluster):
    submission = "sbatch --parsable -w c1 --mem=10 -o /dev/null --wrap 'sleep 600'"
    job, key = cluster.run("login", submission, user=cluster.user), cluster.run("ctl", KEY_SUM)
    wait_until(lambda: cluster.run("ctl", f"squeue -h -j {job} -o %T") == "RUNNING")

    refused = cluster.play(
        "install", fails=True, variables={**settings(cluster), "slurm_munge_key_id": "2nd"}
    )

    assert "key-misses-nodes" in refused.output
    assert f"job {job} ({cluster.user}, running)" in refused.output
    assert {cluster.run(host, KEY_SUM) for host in (*INSTALLED, "vm3")} == {key}
    assert (
        cluster.run("login", f"srun --jobid={job} --overlap printenv SLURMD_NODENAME", cluster.user) == "c1"
    )
    cluster.run("ctl", f"scancel {job}")


@pytest.mark.thorough
def test_idle_cloud_nodes_get_new_machines_with_a_new_munge_key(cluster, cloud):
    settle(cluster)

    cluster.play("install", variables={**settings(cluster, SuspendTimeout=5), "slurm_munge_key_id": "2nd"})

    wait_until(lambda: cloud.serve() or not cloud.running, 120)
    wait_until(lambda: cloud.states("c[1-3]") == {"IDLE+CLOUD+POWERED_DOWN"})
    with ThreadPoolExecutor() as pool:
        job = pool.submit(srun, cluster, "n1,c[1-3]")
        wait_until(lambda: cloud.serve() or job.done(), 300)
    assert ran_on(job.result()) == ["c1", "c2", "c3", "n1"]

    assert "has the old key" in cluster.run("ctl", "scontrol show node vm4")
    cluster.run("vm4", "systemctl stop slurmd munge")
    cloud.boot("vm4", "guest.sh")
    cluster.run("ctl", "scontrol update NodeName=vm4 State=RESUME")


def test_the_doctor_finds_nothing_on_a_healthy_cluster(cluster, doctor, tmp_path):
    settle(cluster)

    assert doctor(slurm_doctor_user=cluster.user) == []
    assert ElementTree.parse(tmp_path / "cluster/doctor.xml").getroot().get("failures") == "0"
    assert "slurmwright-" in cluster.run("ctl", "squeue --states=COMPLETED --format=%j")


def test_relays_without_the_cloud_nodes_addresses_are_named(cluster, doctor):
    if cluster.release != "22.05":
        pytest.skip("From 23.11 the addresses travel with the message, as the job above has shown.")
    with configured(cluster, "TreeWidth=1"):
        assert "fwd_tree_thread" not in failure_of(cluster, "c[1-3]")
        (finding,) = (each for each in doctor(fails=True) if each["rule"] == "relay-lacks-addresses")

    assert (finding["host"], finding["fix"]) == ("c[1-3],vm4", "Set TreeWidth=65533.")
    assert ran_on(srun(cluster, "c[1-3]")) == ["c1", "c2", "c3"]


def test_cloud_dns_without_dns_is_named(cluster, doctor):
    parameters = cluster.run("ctl", f"grep ^SlurmctldParameters= {CONF}").replace(",cloud_reg_addrs", "")
    with configured(cluster, f"{parameters},cloud_dns"):
        assert "can't find address for host c" in failure_of(cluster, "c[1-3]")
        (finding,) = (each for each in doctor(fails=True) if each["rule"] == "name-unresolved")

    assert finding["host"] == "c[1-3]"
    assert "login" in finding["message"]
    assert finding["fix"].startswith("Remove cloud_dns")
    assert ran_on(srun(cluster, "c[1-3]")) == ["c1", "c2", "c3"]


def test_relays_with_an_old_file_are_named(cluster, doctor):
    with configured(cluster, "TreeWidth=1"):
        shrink = "sed -i 's/n\\[1-4\\]/n[1-2]/; s/\\(NodeAddr=10.77.0.\\)\\[13-16\\]/\\1[13-14]/'"
        for host in ("n1", "n2"):
            cluster.run(host, f"cp {CONF} /root/whole && {shrink} {CONF} && systemctl restart slurmd")
        # n2's file is right again, so that only its daemon is behind.
        cluster.run("n2", f"sleep 1.2; cp /root/whole {CONF}")
        assert NO_ADDRESS in failure_of(cluster, "n[1-4]")

        findings = doctor(fails=True)
        assert {("config-differs", "n1"), ("config-not-loaded", "n2")} <= named(findings)
        assert any("It lacks n[3-4]" in finding["message"] for finding in findings)

        for host in ("n1", "n2"):
            cluster.run(host, f"cp /root/whole {CONF} && systemctl restart slurmd")
        assert ran_on(srun(cluster, "n[1-4]")) == list(STATIC)


def test_idle_cloud_nodes_power_down_and_the_others_stay(cluster, cloud):
    variables = {**settings(cluster, SuspendTime=5, SuspendTimeout=5), "slurm_hosts_file": True}
    cluster.play("install", variables=variables)

    wait_until(lambda: cloud.serve() or not cloud.running, 120)

    wait_until(lambda: all("POWERED_DOWN" in state for state in cloud.states("c[1-3]")))
    assert cloud.states("n[1-4]") == {"IDLE"}
    assert not any("POWER" in state for state in cloud.states("vm4"))
    assert f"{cluster.lab.hosts['login'].address} login\n" in cluster.run(
        "n1", "sed -n '/BEGIN/,$p' /etc/hosts"
    )


def test_each_injected_fault_is_named_with_its_host(cluster, doctor):
    rule = "add table inet t; add chain inet t c { type filter hook input priority 0; }"
    faults = {
        "n1": f"apt-get -qq install nftables && nft '{rule}; add rule inet t c tcp dport 6818 reject'",
        "n2": "head -c 128 /dev/urandom >/etc/munge/munge.key && systemctl restart munge",
        "n3": "usermod --uid 999 --non-unique slurm",
        "n4": "sed -i '1i 127.0.1.1 n4' /etc/hosts",
    }
    for host, command in faults.items():
        cluster.run(host, command)

    findings = [each for each in doctor(fails=True) if each["rule"] != "node-out-of-service"]

    assert named(findings) == {
        ("port-blocked", "n1"),
        ("auth-key-differs", "n2"),
        ("account-id-differs", "n3"),
        ("name-resolves-to-loopback", "n4"),
    }


@pytest.mark.thorough
def test_preflight_checks_across_the_chosen_hosts_while_one_is_down(cluster):
    cluster.power_off("login")

    result = cluster.play("preflight", "--limit=n1,n2,login", fails=True, variables=settings(cluster))

    assert "n1: error: Port 6818 (slurmd) can't be reached" in result.output
    assert "n2: error: Its munged has another key" in result.output
    assert "127.0.1.1" not in result.output
