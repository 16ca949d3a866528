"""pam_slurm_adopt beside the lines that Debian's libpam-sss and libpam-systemd bring."""

from lab.cluster import wait_until

SSH = "ssh -o BatchMode=yes -o StrictHostKeyChecking=no n1"


def test_a_local_user_needs_a_job_and_gets_no_session_from_systemd(cluster, add_packages):
    def login():
        return cluster.attempt("ctl", f"{SSH} 'echo session=$XDG_SESSION_ID'", user=cluster.user)

    add_packages("n1", "pam", "libpam-sss", "libpam-systemd")
    cluster.run("n1", "grep -E '^account\\s+sufficient\\s+pam_localuser' /etc/pam.d/common-account")
    assert login().stdout.strip().removeprefix("session=")
    own = cluster.run("n1", "cat /etc/pam.d/sshd")

    cluster.play("install", variables={"slurm_pam_adopt": True})

    assert "no active jobs" in login().stderr
    assert cluster.run("n1", "id -un") == "root"
    job = cluster.run("ctl", "sbatch --parsable -w n1 --mem=10 -o /dev/null --wrap 'sleep 300'", cluster.user)
    wait_until(lambda: not login().returncode)
    assert login().stdout.strip() == "session="
    cluster.run("ctl", f"scancel {job}")
    wait_until(lambda: not cluster.run("ctl", f"squeue -h -j {job}"))

    cluster.play("install")

    assert cluster.run("n1", "cat /etc/pam.d/sshd") == own
    assert not login().returncode
