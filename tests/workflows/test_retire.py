"""Hosts that leave the cluster, through the group slurm_retired or without it."""

import socket

import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._steps import retiring
from tests.workflows.checks import VERIFIED, assert_sound, in_force, outcome, rules
from tests.workflows.site import Killed, Site, kill, once_at
from tests.workflows.standin import KEY, SLURM_CONF, Job


class Leaving(Site):
    networked = ()

    def retire(self, *hosts, **options):
        self.also_in = {"slurm_retired": list(hosts)}
        return self.run(**options)

    def also_played(self, machine):
        yield (
            retiring,
            "storage_facts",
            lambda paths: {path: {"networked": path in self.networked} for path in paths},
        )


@pytest.fixture(scope="module")
def again(tmp_path_factory):
    site = Leaving(tmp_path_factory.mktemp("site"), alpha="ctl ctl2 n1 n2 login")
    assert outcome(site.run()) == VERIFIED
    return site.keep(tmp_path_factory.mktemp("aside") / "site")


@pytest.fixture
def site(again):
    return again()


def assert_bare(site, host):
    machine, key = site.machines[host], site.machines["ctl"].place(KEY).read_bytes()
    files = [path for path in machine.root.rglob("*") if path.is_file()]
    assert [path.name for path in files] == ["os-release"]
    assert not [path for path in files if key in path.read_bytes()]
    assert (machine.running, machine.enabled, machine.held) == ({}, set(), set())
    site.roles[host] = None
    site.clusters["alpha"].drains.pop(host, None)  # Slurm forgets it with the node.
    assert_sound(site, {})


def warned(report):
    return {each.host: each.message for each in report.findings if each.rule == "host-left-with-key"}


@pytest.mark.parametrize("host", ["n2", "login"])
def test_a_retired_host_keeps_nothing_of_the_clusters(site, host):
    was = in_force(site)
    checked = site.retire(host, check=True)
    assert f"alpha:   retires {host}: ends its daemons, and removes its keys and our files" in checked.lines
    assert in_force(site) == was

    assert site.retire(host).findings == []

    assert_bare(site, host)
    assert outcome(site.retire(host)) == "Nothing to do."
    assert site.retire().findings == []


@pytest.mark.parametrize("point", [("look_at_retired", "n2"), ("switch", "n1"), ("retire", "n2")])
def test_the_next_run_finishes_one_that_was_killed(site, point):
    with pytest.raises(Killed):
        site.retire("n2", before=once_at(*point, kill))

    assert site.retire("n2").findings == []
    assert_bare(site, "n2")


def test_a_node_keeps_all_while_it_has_a_job_or_the_change_fails(site):
    was = in_force(site)["n2"][0]
    site.clusters["alpha"].jobs["1"] = Job("n2")
    assert rules(site.retire("n2"))
    site.clusters["alpha"].jobs.clear()
    assert rules(site.retire("n2", before=once_at("verify", "ctl", lambda: "no answer")))
    site.machines["n2"].steps["1"] = True

    assert "job 1 still has processes there" in warned(site.retire("n2"))["n2"]
    assert in_force(site)["n2"][0] == was


def test_a_host_that_left_without_it_is_named_until_it_is_retired_or_the_key_is_new(site):
    site.roles.update(n2=None, login=None)

    assert warned(site.run()).keys() == warned(site.run()).keys() == {"login,n2"}
    assert warned(site.retire("login")).keys() == {"n2"}
    site.machines["n2"].running.clear()
    assert site.retire(slurm_munge_key_id="2").findings == []


def test_a_controller_or_a_member_by_another_name_is_not_retired(site, monkeypatch):
    was = in_force(site)

    assert rules(site.retire("ctl2")) == ["retired-host-serves"]
    monkeypatch.setattr(socket, "gethostname", lambda: "n1.example.org")
    assert rules(site.retire("n2")) == ["retired-host-serves"]
    assert in_force(site) == was


def test_files_that_others_may_share_stay(site):
    site.networked = ("/etc/munge", "/etc/slurm")

    assert "lies on a network file system" in warned(site.retire("n2"))["n2"]
    assert site.machines["n2"].running == {}
    assert all(site.machines["n2"].place(path).exists() for path in (KEY, SLURM_CONF))


def test_only_its_own_cluster_retires_a_host(tmp_path):
    site = Leaving(tmp_path, alpha="ctl n1", beta="ctl2 n2 n3")
    site.run()
    site.clusters["beta"].jobs["1"] = Job("n3")

    report = site.retire("n3")

    assert (outcome(report), warned(report)) == ("Nothing to do.", {})
    assert "slurmd" in site.machines["n3"].running
