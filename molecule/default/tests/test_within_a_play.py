"""The role `slurm` among other roles and tasks, in a site's own play."""

import pytest
import yaml

HOSTS = ("ctl", "login", "n1", "n2", "n3")
AFTERWARDS = {
    "debug": {
        "msg": "{{ inventory_hostname }} goes on after {{ slurmwright_result.clusters.cluster.action }}"
    }
}


@pytest.fixture
def site(tmp_path):
    def playbook(**keywords):
        play = {
            "hosts": "all",
            "gather_facts": False,
            "roles": ["slurmwright.cluster.slurm"],
            "tasks": [AFTERWARDS],
        }
        (tmp_path / "site.yml").write_text(yaml.safe_dump([{**play, **keywords}]))
        return tmp_path / "site.yml"

    return playbook


def kill_wait(cluster):
    return cluster.run("ctl", "scontrol show config | grep ^KillWait").split()[2]


def test_it_restores_after_a_failure_and_fails_the_play(cluster, site):
    fault = {
        "slurm_files": {"plugstack.conf": "required /nowhere/plugin.so\n"},
        "slurm_conf": {"KillWait": 7},
    }

    result = cluster.play(site(), variables=fault, fails=True)

    assert "The previous files are back in place and verified." in result.output
    assert "goes on after" not in result.output
    assert kill_wait(cluster) == "30"


def test_it_changes_the_cluster_and_the_play_goes_on_for_every_host(cluster, site):
    result = cluster.play(site(), variables={"slurm_partitions": {"batch": {"MaxTime": "2-00:00:00"}}})

    assert cluster.run("ctl", "sinfo -h -o %l") == "2-00:00:00"
    assert [host for host in HOSTS if f"{host} goes on after reconfigure" not in result.output] == []


@pytest.mark.parametrize("keywords", [{"serial": 2}, {"strategy": "free"}], ids=str)
def test_it_refuses_a_play_whose_hosts_do_not_go_together(cluster, site, keywords):
    result = cluster.play(site(**keywords), variables={"slurm_conf": {"KillWait": 8}}, fails=True)

    assert "[play-unsafe]" in result.output
    assert "Take the lock" not in result.output
    assert not result.changed
