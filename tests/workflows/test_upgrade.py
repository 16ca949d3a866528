"""Upgrades without a database that fail, or are killed, at each of their steps in turn.

Played are also the package manager, the backup and the rehearsal's sandbox.
"""

import os
from contextlib import nullcontext

import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._deploy import daemons
from ansible_collections.slurmwright.cluster.plugins.module_utils._rehearsal.outcome import Outcome
from ansible_collections.slurmwright.cluster.plugins.module_utils._steps import upgrade_trials
from ansible_collections.slurmwright.cluster.plugins.module_utils._upgrade import replacing
from ansible_collections.slurmwright.cluster.plugins.module_utils._upgrade.offer import Offer
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._workflows import upgrading
from tests.workflows.checks import VERIFIED, assert_sound, in_force, outcome, rules
from tests.workflows.site import Killed, Site, kill, once_at
from tests.workflows.standin import VERSION, Job

NEW = "26.05.5"
WENT_BACK = "The old Slurm is back in place and verified."
READING = ("survey", "read_deployment", "look_at_software", "try_software", "verify")


class Manager:
    def __init__(self, machine):
        self.machine = machine

    def offer(self, to, also):
        return Offer(NEW, {"slurm": NEW} if self.machine.version != NEW else {}, ["slurm"])

    def download(self, offer, folder):
        (folder / f"slurm-{NEW}").write_text(NEW)

    def save_installed(self, names, folder):
        (folder / "slurm").write_text(self.machine.version)

    def lay_out(self, files):
        assert self.machine.running.keys() == {"munge"}
        for each in files:
            self.machine.version = each.read_text()

    def install(self, files, removing=True):
        assert {each.read_text() for each in files} == {self.machine.version}
        self.machine.held.clear()

    def refresh(self, dry=False):
        pass

    await_turn = refresh


def back_up(run):
    yield from ()
    return "backups/alpha/now"


class Upgrading(Site):
    waiting = ()
    """The hosts on which an srun waits."""

    def also_played(self, machine):
        yield replacing.processes, "waiting_sruns", lambda: machine.name in self.waiting
        machine.place("/var/tmp").mkdir(parents=True, exist_ok=True)
        yield replacing, "manager_in", lambda folder: Manager(machine)
        yield replacing, "outlive_the_run", lambda: None
        yield replacing, "is_stale", lambda unit: False
        yield replacing.Goal, "unpacked", lambda goal, dry: nullcontext()
        yield upgrade_trials, "run_with_own_mounts", lambda work, seconds: work.args and []
        yield upgrade_trials, "_try_clients", lambda software: upgrade_trials.TriedClients()
        yield upgrade_trials, "rehearse", lambda *arguments: Outcome()
        yield daemons, "listens", machine.running.__contains__
        yield os, "sync", lambda: None

    def upgrade(self, to="26.05", **options):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(upgrading, "back_up", back_up)
            return self.run("upgrade", slurm_upgrade_to=to, **options)

    @property
    def versions(self):
        return {name: machine.version for name, machine in self.machines.items()}


def busy(folder, hosts):
    site = Upgrading(folder, alpha=hosts)
    assert outcome(site.run()) == VERIFIED
    site.clusters["alpha"].jobs["1"] = Job("n1")
    return site


@pytest.fixture(scope="module")
def again(tmp_path_factory):
    return busy(tmp_path_factory.mktemp("site"), "ctl ctl2 n1 n2 login").keep(
        tmp_path_factory.mktemp("aside") / "site"
    )


@pytest.fixture(scope="module")
def steps(again):
    site = again()
    report = site.upgrade()
    assert (report.findings, outcome(report)) == ([], VERIFIED)
    assert_all_on(site, NEW)
    return site.steps


def assert_all_on(site, version):
    assert_sound(site, {})
    slurm = site.clusters["alpha"]
    assert ([job.state for job in slurm.jobs.values()], slurm.takeovers) == (["RUNNING"], [])
    for machine in site.machines.values():
        running = {each.version for name, each in machine.running.items() if name != "munge"}
        assert {machine.version, *running} == {version}
        assert "slurm-client" in machine.held
        assert not list(machine.root.rglob("zz-slurmwright*"))


def test_backups_stop_first_and_start_last_and_an_idle_node_leads(steps):
    def hosts(name):
        return [host for step, host in steps if step == name]

    assert (hosts("close_controller"), hosts("open_controller")) == (["ctl2", "ctl"], ["ctl", "ctl2"])
    assert hosts("renew") == ["ctl", "ctl2", "n2", "n1", "login"]


def test_the_next_run_finishes_one_that_was_killed(again, steps):
    for index in (index for index, (step, _) in enumerate(steps[:-1]) if step not in READING):
        print(*steps[index])
        site = again()

        with pytest.raises(Killed):
            site.upgrade(after=once_at(*steps[index], kill))

        assert site.upgrade().findings == []
        assert_all_on(site, NEW)


def test_a_failure_goes_back_until_the_controller_opens_and_stops_from_then(again, steps):
    first, opening = steps.index(("close_controller", "ctl2")), steps.index(("open_controller", "ctl"))
    for index in (index for index in range(first, len(steps)) if steps[index][0] != "release_lock"):
        print(*steps[index])
        site = again()

        report = site.upgrade(after=once_at(*steps[index], lambda: "the disk is full"))

        assert rules(report) == ["host-failed"]
        if index < opening:
            assert outcome(report) == WENT_BACK
            assert_all_on(site, VERSION)
        else:
            assert outcome(report).startswith("The upgrade has stopped there.")
            assert any(
                "ctl" in line and f"left with Slurm {NEW}, slurmctld running" in line for line in report.lines
            )
            assert site.upgrade().findings == []
            assert_all_on(site, NEW)


@pytest.mark.parametrize("when", ["start_alone", "open_controller"])
def test_a_controller_that_dies_is_rolled_back_with_its_state(again, when):
    site = again()

    report = site.upgrade(before=once_at(when, "ctl", lambda: setattr(site.machines["ctl"], "broken", NEW)))

    assert outcome(report) == WENT_BACK
    assert_all_on(site, VERSION)


def test_a_controller_that_would_lose_jobs_never_meets_a_node(again):
    site = again()
    site.clusters["alpha"].deadly = NEW

    report = site.upgrade()

    assert (rules(report), outcome(report)) == (["job-lost"], WENT_BACK)
    assert_all_on(site, VERSION)


@pytest.mark.parametrize("point", [("go_back", "ctl"), ("go_back", "ctl2"), ("open_controller", "ctl")])
def test_a_run_that_is_killed_while_going_back_never_leaves_nodes_ahead_of_the_controller(again, point):
    site = again()
    site.machines["ctl"].broken = NEW
    with pytest.raises(Killed):
        site.upgrade(after=once_at(*point, kill))

    assert outcome(site.upgrade()) == WENT_BACK
    assert_all_on(site, VERSION)


def test_a_bad_node_takes_the_old_slurm_back_and_install_works_half_way(again):
    site = again()
    site.machines["n1"].broken = NEW

    report = site.upgrade()

    assert "alpha: n1 took the old Slurm back." in report.lines
    assert site.versions == {"ctl": NEW, "ctl2": NEW, "n2": NEW, "n1": VERSION, "login": VERSION}
    assert outcome(site.run(conf={"KillWait": 9})) == VERIFIED
    assert_sound(site, {"KillWait": 9})


def test_install_does_not_start_a_controller_that_an_upgrade_has_stopped(again):
    site = again()
    with pytest.raises(Killed):
        site.upgrade(after=once_at("replace", "ctl", kill))
    was = in_force(site)

    assert "upgrade-unfinished" in rules(site.run())
    assert in_force(site) == was


@pytest.mark.parametrize(
    ("to", "rule", "words"),
    [
        (None, "inventory-value-invalid", "It is not set"),
        ("latest", "inventory-value-invalid", "is no version of Slurm"),
        ("26.11", "upgrade-out-of-window", "Stop at 26.05 on the way"),
        ("24.05", "upgrade-out-of-window", "which is newer than 24.05"),
    ],
)
def test_what_cannot_be_done_is_refused_with_nothing_changed(again, to, rule, words):
    site = again()
    was = in_force(site)

    report = site.upgrade(to)

    assert (rules(report), in_force(site)) == ([rule], was)
    assert words in str(report.findings[0])


@pytest.mark.parametrize(
    ("conf", "said"),
    [
        ({"SlurmdTimeout": 30}, "SlurmdTimeout is 30 s"),
        ({"GetEnvTimeout": 5}, "With Slurm 26.05: "),
    ],
)
def test_the_files_must_suit_the_upgrade(again, conf, said):
    site = again()
    assert outcome(site.run(conf=conf)) == VERIFIED

    report = site.upgrade(check=True)

    assert [each.message.startswith(said) for each in report.findings] == [True]


def test_a_waiting_srun_on_a_controller_refuses_the_upgrade_unless_its_end_is_accepted(again):
    site = again()
    site.waiting = {"ctl2"}

    assert rules(site.upgrade()) == ["upgrade-ends-srun"]
    assert set(site.versions.values()) == {VERSION}
    assert outcome(site.upgrade(slurm_ignore_rules=["upgrade-ends-srun"])) == VERIFIED


def test_a_login_host_keeps_its_slurm_until_no_srun_waits_there(again):
    site = again()
    site.waiting = {"login"}

    assert "an srun is waiting" in str(site.upgrade().findings[-1])
    assert [host for host, version in site.versions.items() if version != NEW] == ["login"]
    site.waiting = ()
    site.upgrade()
    assert_all_on(site, NEW)


def test_a_rehearsal_changes_nothing_and_a_second_upgrade_has_nothing_to_do(again):
    site = again()
    was = in_force(site)

    report = site.upgrade(26.05, check=True)

    assert (report.changed, in_force(site)) == (True, was)
    assert "alpha:   in this order: slurmctld on ctl,ctl2; n2; n1; login" in report.lines
    site.upgrade()
    assert outcome(site.upgrade()) == "Nothing to do."


def test_holds_are_set_by_default_and_only_ours_are_lifted(again):
    site = again()
    site.machines["n1"].held = {"slurm-client", "linux-image"}

    assert site.run(check=True).changed
    site.run()
    assert site.machines["n1"].held >= {"slurm-client", "slurmd", "linux-image"}
    site.run(slurm_hold_packages=False)

    assert site.machines["n1"].held == {"linux-image"}
    assert outcome(site.run(slurm_hold_packages=False)) == "Nothing to do."
