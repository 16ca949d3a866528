"""The real dnf and rpm, on Debian hosts that call themselves Rocky Linux. The tests run in order.

This tries what a run asks of dnf. It says nothing of Enterprise Linux's own packages, or of SELinux.
"""

import re
import shutil
from pathlib import Path

import pytest
from lab import images
from lab.cluster import wait_until

HOSTS = ("ctl", "n1")
TOOLS = ("createrepo-c", "dnf", "python3-dnf", "rpm")
LIBRARIES = (
    "apt-cache depends slurm-client slurm-wlm-basic-plugins slurm-wlm-jwt-plugin slurmctld slurmd slurmrestd "
    "sackd munge | awk '$1 == \"Depends:\" && $2 ~ /^lib/ && $2 !~ /slurm/ {print $2}'"
)
DISGUISE = r"""
rm /etc/os-release; printf 'NAME="Rocky Linux"\nID=rocky\nID_LIKE="rhel"\nVERSION_ID=9.5\n' >/etc/os-release
echo 'Rocky Linux release 9.5 (Blue Onyx)' >/etc/redhat-release
mkdir -p /etc/yum.repos.d /etc/dnf/vars; echo 9 >/etc/dnf/vars/releasever
printf '[site]\nname=site\nbaseurl=file:///shared/rpms\ngpgcheck=0\nmetadata_expire=0\n' \
    >/etc/yum.repos.d/site.repo
"""


def installed(cluster, host):
    return cluster.run(host, "rpm --query --all --queryformat '%{NAME}-%{RELEASE}\\n' | sort").split()


@pytest.fixture(scope="module", autouse=True)
def rocky(cluster):
    shutil.copytree(images.download(cluster.lab.suite, "dnf", TOOLS), cluster.lab.shared / "tools")
    shutil.copy(Path(__file__).parents[1] / "repository.sh", cluster.lab.shared)
    for host in HOSTS:
        cluster.run(
            host,
            "echo 'deb [trusted=yes] file:/shared/tools ./' >/etc/apt/sources.list.d/more.list; "
            f"apt-get update && apt-get install -y --no-install-recommends {' '.join(TOOLS)} $({LIBRARIES})",
        )
        cluster.run(host, DISGUISE)
    cluster.run("ctl", "mkdir /shared/rpms; createrepo_c /shared/rpms")


def test_without_the_repository_the_missing_packages_are_named(cluster):
    result = cluster.play("install", fails=True)

    assert "No package slurm-slurmd available" in " ".join(
        result.output.partition("PLAY [Report]")[2].split()
    )
    assert cluster.attempt("ctl", "cat /var/lib/slurmwright/lock.json").returncode


def test_a_cluster_is_installed_from_rpms_and_runs_a_job(cluster):
    cluster.run("ctl", "sh /shared/repository.sh 1")

    cluster.play("install")

    assert installed(cluster, "ctl") == ["munge-1", "slurm-1", "slurm-slurmctld-1"]
    assert installed(cluster, "n1") == ["munge-1", "slurm-1", "slurm-slurmd-1"]
    assert cluster.run("ctl", "srun hostname", user="alice") == "n1"
    assert cluster.play("install").changed == {}


def test_a_further_daemon_comes_in_the_installed_version(cluster):
    cluster.run("ctl", "sh /shared/repository.sh 2")

    cluster.play("install", host_variables={"ctl": {"slurm_restd": True}})

    assert installed(cluster, "ctl") == ["munge-1", "slurm-1", "slurm-slurmctld-1", "slurm-slurmrestd-1"]


def test_the_role_leaves_installed_packages_as_they_are(cluster):
    role = {"name": "slurmwright.cluster.packages"}
    task = {"ansible.builtin.import_role": role, "vars": {"packages_wanted": ["slurm", "slurm-slurmd"]}}

    assert cluster.play_tasks("n1", [task]).changed == {}


def test_a_package_that_only_a_newer_slurm_has_is_refused(cluster):
    cluster.run("ctl", "rm -r /shared/rpms/1; createrepo_c /shared/rpms")
    cluster.run("n1", "dnf makecache")
    before = installed(cluster, "n1")

    for playbook in ("preflight", "install"):
        result = cluster.play(
            playbook, host_variables={"n1": {"slurm_packages": ["slurm-sackd"]}}, fails=True
        )

        assert re.search(r"Installing slurm-sackd would take slurm from \S+-1 to \S+-2", result.output)
        assert result.changed == {}
    assert installed(cluster, "n1") == before


def test_routine_patching_leaves_slurm_alone(cluster):
    patched = cluster.attempt("n1", "dnf --assumeno upgrade").stdout

    assert "munge" in patched
    assert "slurm" not in patched


def test_an_upgrade_needs_a_way_back_and_leaves_a_job_running(cluster, tmp_path):
    variables = {"slurm_upgrade_to": cluster.release, "slurm_backup_dir": str(tmp_path)}
    assert "there would be no way back" in cluster.play("upgrade", variables=variables, fails=True).output
    cluster.run("ctl", "sh /shared/repository.sh 1")
    waiting = "until test -e /shared/go; do sleep 1; done; srun hostname"
    cluster.run("ctl", f"sbatch --output=/home/alice/out --wrap='{waiting}'", user="alice")

    result = cluster.play("upgrade", variables=variables)

    assert "all 1 running and 0 waiting jobs came through" in result.output
    assert installed(cluster, "n1") == ["munge-2", "slurm-2", "slurm-slurmd-2"]
    assert installed(cluster, "ctl") == ["munge-2", "slurm-2", "slurm-slurmctld-2", "slurm-slurmrestd-2"]
    (cluster.lab.shared / "go").touch()
    wait_until(lambda: cluster.run("ctl", "cat /home/alice/out") == "n1")
