"""Our defaults beside what a site has: images, units, a firewall, jobs and plugins, in that order."""

import pytest
from lab.cluster import wait_until

CAPS = "/dev/nvidia-caps"
NVIDIA_SMI = f"""\
#!/bin/sh
mkdir -p {CAPS}; mknod /dev/nvidia0 c 1 3; mknod {CAPS}/cap1 c 1 5; mknod {CAPS}/cap2 c 1 7
"""
MIG = [{"Name": "gpu", "MultipleFiles": f"/dev/nvidia0,{CAPS}/cap{number}"} for number in (1, 2)]
IPSET = """set -e; firewall-cmd --permanent --new-ipset=nodes --type=hash:ip
firewall-cmd --permanent --ipset=nodes --add-entry={}
firewall-cmd --permanent --zone=work --add-source=ipset:nodes; firewall-cmd --reload"""
DELETIONS = {
    "slurm_accounts": {"science": {"users": []}},
    "slurm_users": {"alice": {"state": "absent"}, "daemon": {"state": "absent"}},
}
SCHEDMD = "[Service]\nEnvironment=SLURMRESTD_LISTEN=:6820\n"


@pytest.fixture(scope="module")
def alice(cluster):
    return lambda command: cluster.run("ctl", f"timeout 60 {command}", user=cluster.user)


def put(cluster, path, text):
    (cluster.lab.shared / "parcel").write_text(text)
    cluster.run("ctl", f"install -D -m {'755' if text.startswith('#!') else '644'} /shared/parcel {path}")


def test_a_node_without_our_scripts_gives_jobs_a_tmpdir(cluster, alice):
    if cluster.release == "22.05":
        pytest.skip("The controller sends scripts only from 23.11.")
    cluster.run(
        "ctl", "/etc/slurm/cloud/boot-script --dynamic >/shared/join; cp /etc/munge/munge.key /shared"
    )
    cluster.run("guest", "mkdir -p /etc/munge; mv /shared/munge.key /etc/munge; sh /shared/join")
    cluster.run("guest", "test ! -e /etc/slurm/hooks")

    for node in ("guest", "ctl"):
        job, folder = alice(
            f"env TMPDIR=/shared srun -w {node} --mem=10 printenv SLURM_JOB_ID TMPDIR"
        ).split()
        assert folder == f"/var/tmp/slurm-jobs/{job}"
        wait_until(lambda node=node: not cluster.run(node, "ls /var/tmp/slurm-jobs"))
    wait_until(lambda: cluster.run("ctl", "sinfo -h -o %T") == "idle")
    assert "WARNING" not in cluster.play("doctor", variables={"slurm_doctor_user": cluster.user}).output


def test_slurmrestd_listens_on_loopback_alone_under_schedmds_unit(cluster):
    put(cluster, "/etc/systemd/system/slurmrestd.service.d/00-schedmd.conf", SCHEDMD)

    cluster.run("ctl", "systemctl daemon-reload; systemctl restart slurmrestd")

    listening = wait_until(lambda: cluster.run("ctl", "ss -Hltn sport = 6820 | awk '{print $4}'"))
    assert listening == "127.0.0.1:6820"


@pytest.fixture(scope="module")
def queued(alice):
    return alice("sbatch --parsable --hold --mem=10 -w n1 -o /dev/null --wrap true")


def test_preflight_names_the_user_who_has_a_job(cluster, queued):
    output = cluster.play("preflight", variables=DELETIONS).output

    said = [line for line in output.splitlines() if "deletion-postponed" in line]
    assert said
    assert all("alice" in line and "daemon" not in line for line in said)


@pytest.fixture(scope="module")
def changed(cluster, queued):
    """One run, to save time: it opens the firewall, adds MIG instances and deletes two users."""
    put(cluster, "/usr/local/bin/nvidia-smi", NVIDIA_SMI)
    cluster.run("ctl", "systemctl start firewalld")
    wait_until(lambda: not cluster.attempt("ctl", "firewall-cmd --state").returncode, 120)
    cluster.run("ctl", IPSET.format(cluster.lab.hosts["n1"].address))
    cluster.run("ctl", "firewall-cmd --zone=public --add-port=6000-7000/tcp")
    cluster.run("ctl", f"firewall-cmd --zone=internal --add-source={cluster.lab.hosts['guest'].address}")
    yield cluster.play(
        "install",
        variables={"slurm_firewall": True, **DELETIONS},
        host_variables={"ctl": {"slurm_gres": MIG}},
    )
    cluster.run("ctl", "systemctl stop firewalld")


def test_a_user_with_a_job_stays_and_the_other_goes(cluster, changed):
    assert "deletion-postponed" in changed.output
    assert cluster.run("ctl", "sacctmgr -nP show user format=User").split() == ["alice", "root"]


def test_that_user_submits_no_more_but_the_job_may_run(cluster, alice, queued, changed):
    refused = cluster.attempt("ctl", "sbatch -o /dev/null --wrap true", user=cluster.user)
    assert "AssocGrpSubmitJobsLimit" in refused.stderr

    alice(f"scontrol release {queued}")

    wait_until(lambda: cluster.run("ctl", f"squeue -h -t all -j {queued} -o %T") == "COMPLETED", 90)


@pytest.mark.parametrize("host", ["guest", "n1"], ids=["address", "ipset"])
def test_a_zone_that_is_bound_by_source_gets_the_ports(cluster, changed, host):
    assert not cluster.attempt(host, "timeout 5 bash -c ': >/dev/tcp/ctl/6817'").returncode


def test_slurmd_starts_without_the_devices_of_two_mig_instances(cluster, changed):
    cluster.run("ctl", "systemctl stop slurmd; rm -r /dev/nvidia*; systemctl start slurmd")

    assert cluster.run("ctl", "timeout 60 srun --gres=gpu:2 --mem=10 printenv CUDA_VISIBLE_DEVICES") == "0,1"


def test_a_task_runs_under_another_root_and_the_sites_ports_stay_whole(cluster, alice, build, changed):
    major, minor = map(int, cluster.release.split("."))
    build("jail", f"-DMAJOR={major}", f"-DMINOR={minor}")
    cluster.run("ctl", "mkdir -p /jail/usr /jail/tmp; mount --bind /usr /jail/usr; cp -P /bin /lib* /jail")
    put(cluster, "/etc/slurm/plugstack.conf", "required /shared/jail.so\n")

    result = cluster.play("install", host_variables={"ctl": {"slurm_gres": MIG}})

    assert "tmpdir-inherited" in result.output or cluster.release == "22.05"
    assert "etc" not in alice("env JAIL=/jail srun -w ctl --mem=10 ls /").split()
    assert cluster.run("ctl", "firewall-cmd --zone=public --list-ports") == "6000-7000/tcp"
    for zone in ("public", "internal", "work"):
        assert not cluster.run("ctl", f"firewall-cmd --zone={zone} --list-rich-rules")


def test_a_node_gives_up_its_gpus_and_stays_in_service(cluster, alice, changed):
    cluster.run("ctl", "systemctl stop firewalld")

    cluster.play("install")

    assert cluster.run("ctl", "sinfo -h -n ctl -o %G") == "(null)"
    assert alice("srun -w ctl --mem=10 hostname") == "ctl"
