"""Slurm built from a tarball, and the same prefix as one that a site has built. The tests run in order."""

import hashlib
import os
import shutil
from pathlib import Path

import pytest
from lab import images
from lab.cluster import wait_until

from ansible_collections.slurmwright.cluster.plugins.module_utils._host.platforms import PLATFORMS

# The hosts share the prefix, and the configuration folder in it.
HOSTS = ("ctl", "n1", "n2")
PREFIX = "/shared/slurm"
JOB = "srun --nodes=2 sh -c 'echo $SLURMD_NODENAME $SLURM_CONF' | sort"
LIST_JOBS = """
import os, urllib.request as web
token = {"X-SLURM-USER-TOKEN": os.environ["SLURM_JWT"]}
print(web.urlopen(web.Request("http://127.0.0.1:6820/slurm/v0.0.41/jobs", None, token)).read().decode())
"""


@pytest.fixture(scope="module")
def source(cluster):
    """The variables. The build is kept with the lab's images, so a second run of the scenario is quick."""
    suite, shared = cluster.lab.suite, cluster.lab.shared / "compilers"
    if not shared.exists():
        shutil.copytree(images.download(suite, "compilers", PLATFORMS["Debian"].build_packages), shared)
    for host in HOSTS:
        cluster.run(
            host, "echo 'deb [trusted=yes] file:/shared/compilers ./' >/etc/apt/sources.list.d/more.list"
        )
    tarball = images.source_tarball(suite, "slurm-wlm")
    return {
        "slurm_source_tarball": str(tarball),
        "slurm_source_checksum": f"sha256:{hashlib.sha256(tarball.read_bytes()).hexdigest()}",
        "slurm_source_options": [
            "CFLAGS=-O0",
            "--disable-optimizations",
            "--disable-debug",
            "--disable-static",
            "--disable-dependency-tracking",
        ],
        "slurm_config_dir": f"{PREFIX}/conf",
        "slurm_build_jobs": 1,
        "slurm_build_cache": str(images.CACHE / suite / "builds"),
    }


def test_a_bad_checksum_changes_nothing(cluster, source):
    result = cluster.play("install", variables={**source, "slurm_source_checksum": "0" * 64}, fails=True)

    assert "source-unusable" in result.output
    assert source["slurm_source_checksum"] in result.output
    assert result.changed == {}
    assert cluster.attempt("ctl", "id sched || command -v gcc").returncode
    assert cluster.run("ctl", "ls /var/lib/slurmwright") == "history"


def test_a_job_runs_from_a_prefix_that_no_node_had_to_build(cluster, source):
    cluster.play("install", variables=source)

    conf = f"{PREFIX}/conf/slurm.conf"
    assert cluster.run("ctl", JOB, user="alice").splitlines() == [f"n1 {conf}", f"n2 {conf}"]
    assert cluster.run("ctl", "ps --no-headers -o user -p $(pgrep -ox slurmctld)") == "sched"
    assert "MpiDefault=pmix" in cluster.run("ctl", f"cat {conf}")
    for host in ("n1", "n2"):
        assert cluster.run(host, "readlink /proc/$(pgrep -x slurmd)/exe") == f"{PREFIX}/sbin/slurmd"
        assert cluster.attempt(host, "command -v gcc || dpkg -s slurmd || ls /etc/slurm").returncode


def test_a_second_run_changes_nothing(cluster, source):
    assert cluster.play("install", variables=source).changed == {}


def test_another_build_does_not_overwrite_the_prefix(cluster, source):
    result = cluster.play("install", variables={**source, "slurm_source_options": []}, fails=True)

    assert "prefix-holds-other-build" in result.output
    assert result.changed == {}


def test_slurmdbd_slurmrestd_and_pmix_work_from_the_prefix(cluster, source):
    more = {"slurm_database": {"hosts": {"ctl": {"slurm_restd": True}}}}
    variables = {**source, "slurm_accounts": {"physics": {"users": ["alice"]}}}

    cluster.play("install", variables=variables, groups=more)

    for daemon in ("slurmdbd", "slurmrestd"):
        assert cluster.run("ctl", f"readlink /proc/$(pgrep -ox {daemon})/exe") == f"{PREFIX}/sbin/{daemon}"
    ranks = cluster.run("ctl", "srun --job-name=ranks --nodes=2 printenv PMIX_RANK | sort", user="alice")
    assert ranks.split() == ["0", "1"]
    listed = "sacct -nPX --name=ranks -o Account,State"
    wait_until(lambda: cluster.run("ctl", listed, user="alice") == "physics|COMPLETED")
    assert '"ranks"' in cluster.run(
        "ctl", f"export $(scontrol token); python3 -c '{LIST_JOBS}'", user="alice"
    )
    assert cluster.play("install", variables=variables, groups=more).changed == {}

    cluster.play("rollback", variables=variables, groups=more)

    assert cluster.attempt("ctl", "pgrep -x slurmdbd || pgrep -x slurmrestd").returncode


def test_an_upgrade_to_another_prefix_leaves_a_job_running(cluster, source, tmp_path):
    groups, prefix = {"slurm_database": {"hosts": {"ctl": None}}}, "/shared/slurm-26.05"
    old = {**source, "slurm_accounts": {"physics": {"users": ["alice"]}}}
    tarball = Path(os.environ.get("NEXT_TARBALL") or images.source_tarball("forky", "slurm-wlm"))
    new = {
        **old,
        "slurm_prefix": prefix,
        "slurm_source_tarball": str(tarball),
        "slurm_source_checksum": hashlib.sha256(tarball.read_bytes()).hexdigest(),
        "slurm_source_options": [*source["slurm_source_options"], "--disable-slurmrestd"],
        "slurm_upgrade_to": "26.05",
        "slurm_backup_dir": str(tmp_path),
    }
    cluster.play("install", variables=old, groups=groups)
    steps = "srun sh -c 'until test -e /shared/go; do sleep 1; done' && srun hostname"
    cluster.run("ctl", f'sbatch --job-name=across --nodes=2 --wrap="{steps}"', user="alice")

    cluster.play("upgrade", variables=new, groups=groups)

    for host, daemon in (("ctl", "slurmdbd"), ("ctl", "slurmctld"), ("n1", "slurmd"), ("n2", "slurmd")):
        assert cluster.run(host, f"readlink /proc/$(pgrep -ox {daemon})/exe") == f"{prefix}/sbin/{daemon}"
    assert cluster.run("ctl", "srun --version", user="alice").startswith("slurm 26.05")
    assert "edited-by-hand" not in cluster.play("install", variables=new, groups=groups).output
    (cluster.lab.shared / "go").touch()
    wait_until(lambda: cluster.run("ctl", "sacct -nPX --name=across -o State", user="alice") == "COMPLETED")
    cluster.run("ctl", "systemctl disable --now slurmdbd")


def test_a_sites_own_build_gets_units_and_files_in_the_folder_that_it_was_built_for(cluster):
    for host in HOSTS:
        cluster.run(
            host,
            f"systemctl disable --now {'slurmctld' if host == 'ctl' else 'slurmd'} && rm -rf {PREFIX}/conf "
            f"{PREFIX}/.slurmwright* /var/lib/slurmwright /etc/systemd/system/slurm* /var/spool/slurm* "
            "/etc/profile.d/slurm* && systemctl daemon-reload",
        )

    cluster.play("install")

    assert cluster.run("ctl", JOB, user="alice").splitlines()[0] == f"n1 {PREFIX}/conf/slurm.conf"
    assert cluster.play("install").changed == {}
    cluster.play("doctor", variables={"slurm_doctor_user": "alice"})


def test_a_site_with_units_of_its_own_keeps_them(cluster):
    forget = "rm -r /var/lib/slurmwright /etc/profile.d/slurm*; sed -i 1d /etc/systemd/system/slurm*.service"
    state = "systemctl show -p MainPID slurmctld slurmd; cat /etc/systemd/system/slurm*; ls /etc/profile.d"
    before = [cluster.run(host, f"{forget}; systemctl daemon-reload; {state}") for host in HOSTS]

    cluster.play("install")

    assert [cluster.run(host, state) for host in HOSTS] == before


def test_a_prefix_without_slurm_is_refused(cluster):
    result = cluster.play(
        "preflight",
        variables={"slurm_prefix": "/opt/elsewhere", "slurm_config_dir": f"{PREFIX}/conf"},
        fails=True,
    )

    assert "The Slurm in /opt/elsewhere lacks bin/scontrol and sbin/slurmd" in " ".join(result.output.split())


def test_the_configuration_folder_cannot_be_moved(cluster):
    result = cluster.play("install", variables={"slurm_config_dir": "/etc/slurm"}, fails=True)

    assert f"earlier runs kept slurm.conf in {PREFIX}/conf" in " ".join(result.output.split())
    assert result.changed == {}
