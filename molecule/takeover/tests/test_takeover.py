"""A cluster set up by hand is imported and taken over while a job runs. The tests run in order."""

import re
from contextlib import redirect_stdout
from types import SimpleNamespace

import pytest
import yaml
from lab.cluster import wait_until

from ansible_collections.slurmwright.cluster.plugins.plugin_utils._cli.main import main

HOSTS = ("ctl", "n1", "n2")
FILES = (
    "find -L /etc/slurm /etc/munge /etc/systemd/system/slurm* /etc/logrotate.d /etc/tmpfiles.d -type f "
    "-printf '%p %m %u:%g %T@ ' -exec sha256sum {} ';' 2>/dev/null | sort; find /etc/slurm -type l; "
    "getent passwd sched munge"
)
PROCESSES = "systemctl show --property=MainPID munge slurmctld slurmd"
# These differ from one moment to the next, or with each reconfigure.
PASSING = re.compile(
    r"Configuration data as of.*|(BOOT_TIME|NEXT_JOB_ID) .*"
    r"|(CPULoad|FreeMem|SlurmdStartTime|LastBusyTime|BootTime)=\S+"
)
NEWER = """\
Package: slurm-wlm-basic-plugins
Version: 99.05.1-1
{rest}
Package: slurm-client
Version: 99.05.1-1
{rest}
Package: slurmd
Version: 99.05.1-1
{rest}
Package: slurm-wlm-jwt-plugin
Version: 99.05.1-1
Depends: slurm-wlm-basic-plugins (= 99.05.1-1)
{rest}
Package: slurm-wlm-new-plugin
Version: 99.05.1-1
Depends: slurm-wlm-basic-plugins (= 99.05.1-1)
{rest}""".format(rest="Architecture: all\nFilename: ./absent.deb\nSize: 1\n")


def everywhere(cluster, command):
    return {host: cluster.run(host, command) for host in HOSTS}


def live(cluster):
    shown = cluster.run("ctl", "scontrol show config; scontrol show nodes; scontrol show partitions")
    return PASSING.sub("", shown)


def for_hosts(**variables):
    """The imported inventory names its hosts in ranges."""
    return {"all": {"hosts": variables}}


def said(result):
    return " ".join(result.output.split())


def job_runs(cluster, site):
    return cluster.run("ctl", f"squeue --noheader --job {site.job} --format '%T %S'") == site.running


@pytest.fixture(scope="module")
def site(cluster, tmp_path_factory):
    """What the cluster was like by hand. From here on the playbooks get the imported inventory."""
    wait_until(lambda: cluster.run("ctl", "sinfo --noheader --partition work --format '%t %D'") == "idle 2")
    job = cluster.run(
        "ctl", "sbatch --parsable --nodelist n1 --output /dev/null --wrap 'sleep 3000'", user="alice"
    )
    wait_until(lambda: cluster.run("ctl", "squeue --noheader --format %T") == "RUNNING")

    copy = tmp_path_factory.mktemp("slurm")
    cluster.run("ctl", "cp -rL /etc/slurm /shared/copy")
    (cluster.lab.shared / "copy").rename(copy / "etc")
    with (copy / "inventory.yml").open("w") as printed, redirect_stdout(printed):
        assert main(["import", str(copy / "etc"), "--slurm-version", cluster.release]) == 0
    cluster.described = yaml.safe_load((copy / "inventory.yml").read_text())
    return SimpleNamespace(
        job=job,
        running=cluster.run("ctl", "squeue --noheader --format '%T %S'"),
        files=everywhere(cluster, FILES),
        processes=everywhere(cluster, PROCESSES),
        live=live(cluster),
    )


def test_a_node_whose_own_file_says_something_else_is_refused(cluster, site):
    cluster.run("n2", "cp -p /etc/slurm/cgroup.conf /root; echo MaxRAMPercent=90 >>/etc/slurm/cgroup.conf")

    result = cluster.play("install", fails=True)

    cluster.run("n2", "cp -p /root/cgroup.conf /etc/slurm")
    assert re.search(r"n2: .*cgroup.conf here says something else than on ctl", said(result))
    assert result.changed == {}


@pytest.mark.parametrize("run", [("preflight",), ("install", "--check", "--diff")], ids=" ".join)
def test_the_first_plan_needs_no_restart(cluster, site, run):
    result = cluster.play(*run)

    assert "legacy: takes over ctl,n[1-2]; nothing needs a restart legacy: no change " in said(result)


def test_taking_over_changes_no_file_daemon_or_job(cluster, site):
    cluster.play("install")

    assert everywhere(cluster, FILES) == site.files
    assert everywhere(cluster, PROCESSES) == site.processes
    assert live(cluster) == site.live
    assert job_runs(cluster, site)
    assert cluster.play("install").changed == {}


def test_a_package_that_would_upgrade_slurm_is_refused(cluster, site):
    (cluster.lab.shared / "Packages").write_text(NEWER)
    cluster.run(
        "n2", "echo 'deb [trusted=yes] file:/shared ./' >/etc/apt/sources.list.d/newer.list; apt-get update"
    )

    result = cluster.play(
        "install", groups=for_hosts(n2={"slurm_packages": ["slurm-wlm-new-plugin"]}), fails=True
    )

    assert re.search(r"would .*take slurm-wlm-basic-plugins from \S+ to 99.05.1-1", said(result))
    assert result.changed == {}


@pytest.fixture(scope="module")
def changed(cluster, site):
    """One run, to save time: it rewrites the files, opens two firewalls and adds a plugin."""
    cluster.run("ctl", "systemctl start firewalld && firewall-cmd --add-port=8080/tcp")
    cluster.run("n1", "ufw allow 22/tcp && ufw allow 7003/tcp && ufw --force enable")
    assert cluster.attempt("n2", "timeout 2 bash -c ': >/dev/tcp/ctl/7002'").returncode
    return cluster.play(
        "install",
        variables={"slurm_keep_found_files": False, "slurm_firewall": True},
        groups=for_hosts(
            ctl={"slurm_firewall_sources": ["10.77.0.0/24"]}, n2={"slurm_packages": ["slurm-wlm-jwt-plugin"]}
        ),
    )


def test_the_rendered_files_mean_the_same_to_slurm(cluster, site, changed):
    assert re.search(r"legacy: replaces the hand-kept files; [^;]*ports.json; reconfigure ", said(changed))
    assert live(cluster) == site.live
    assert job_runs(cluster, site)
    for host, after in everywhere(cluster, FILES).items():
        assert "Include" not in cluster.run(host, "cat /etc/slurm/slurm.conf")
        rewritten = set(after.splitlines()) - set(site.files[host].splitlines())
        assert sorted(line.split()[:3] for line in rewritten) == [
            ["/etc/slurm/cgroup.conf", "644", "root:root"],
            ["/etc/slurm/slurm.conf", "664", "sched:adm"],
        ]
        assert len(after.splitlines()) == len(site.files[host].splitlines())


def test_a_plugin_comes_in_the_installed_version(cluster, changed):
    versions = cluster.run("n2", "dpkg-query --show --showformat '${Version} ' slurm-wlm-jwt-plugin slurmd")

    assert versions.split()[0] == versions.split()[1] != "99.05.1-1"


def test_jobs_pass_the_firewalls(cluster, changed):
    for host in ("ctl", "n1"):
        assert cluster.run(host, "srun --nodelist n2 hostname", user="alice") == "n2"
    assert cluster.run("ctl", "firewall-cmd --permanent --list-rich-rules").count("10.77.0.0/24") == 2


def test_rollback_brings_the_hand_kept_files_back_and_closes_only_our_ports(cluster, site, changed):
    cluster.play("rollback")

    for host in HOSTS:
        assert cluster.run(host, "head -n 1 /etc/slurm/slurm.conf") == "# Kept by hand since 2019."
    assert live(cluster) == site.live
    assert job_runs(cluster, site)
    assert cluster.run("ctl", "firewall-cmd --list-rich-rules; firewall-cmd --list-ports") == "8080/tcp"
    assert re.findall(r"ufw allow (\S+)", cluster.run("n1", "ufw show added")) == ["22/tcp", "7003/tcp"]
