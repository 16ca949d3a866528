from lab.cluster import wait_until

GUARDED = {
    "slurm_pam_adopt": True,
    "slurm_firewall": True,
    "slurm_hosts_file": True,
    "slurm_drain_timeout": 300,
}
RETIRED = {"slurm_retired": {"hosts": {"n5": None}}}
OWN = "cat /etc/pam.d/sshd /etc/hosts; ufw show added"
SUBMIT = "timeout 20 sbatch -o /dev/null --wrap true"


def test_a_host_that_is_only_deleted_is_named(cluster):
    result = cluster.play("preflight", without=["n5"])

    assert "n5: Has left the inventory without being retired" in " ".join(result.output.split())


def test_a_retired_host_can_no_longer_submit_and_has_no_key(cluster, site):
    cluster.run("n5", "apt-get -qq -y install ufw && ufw allow 22/tcp && ufw --force enable")
    before = cluster.run("n5", OWN)
    cluster.play("install", variables=GUARDED)
    assert all(word in cluster.run("n5", OWN) for word in ("pam_slurm_adopt", "BEGIN slurmwright", "6818"))
    cluster.run("n5", SUBMIT, "alice")
    job = site.submit(
        "-w n5", "until sinfo -hR | grep -q n5; do sleep 1; done; sleep 5; echo 1 >/shared/last"
    )
    wait_until(lambda: site.run(f"squeue --noheader -j {job} -o %T") == "RUNNING")
    key = site.run("sha256sum </etc/munge/munge.key").split()[0]

    cluster.play("install", variables=GUARDED, groups=RETIRED)

    assert site.lines("last") == ["1"]
    assert "n5" not in site.run("sinfo --noheader --Node --format %N").split()
    assert cluster.attempt("n5", SUBMIT, "alice").returncode
    assert key not in cluster.run(
        "n5", "find /etc /var /run /root /tmp -type f -size 128c -exec sha256sum {} +  || :"
    )
    assert cluster.run("n5", OWN) == before
    assert (
        cluster.run("n5", "find /etc /var/lib -xdev -name '*slurmwright*' -type f; apt-mark showhold") == ""
    )
    assert cluster.run("n5", "systemctl is-enabled slurmd munge || :").split() == ["disabled"] * 2
    assert cluster.run("n5", "pgrep -l 'slurmd|munged' || :") == ""
    assert cluster.play("install", variables=GUARDED, groups=RETIRED).changed == {}
