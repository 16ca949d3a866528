"""What keeps a run from doing harm: the lock, refusals, the order of stops and the way back."""

import os
import time

import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._slurm.live import DRAIN_REASON
from ansible_collections.slurmwright.cluster.plugins.module_utils._store.lock import LOCK_FILE, Lock, Owner
from tests import playing
from tests.workflows.checks import RESTORED, VERIFIED, assert_sound, in_force, locked, outcome, rules
from tests.workflows.site import Killed, Site, kill, once_at
from tests.workflows.standin import SLURM_CONF, Job

OLD, NEW = {"KillWait": 8}, {"KillWait": 9}
PARTITIONS = {"batch": {"Default": True}, "spare": {}}
WITHOUT_SPARE = {"conf": OLD, "slurm_partitions": {"batch": {"Default": True}}}
RESHAPED = {
    "conf": OLD,
    "slurm_partitions": PARTITIONS,
    "slurm_node": {"Sockets": 1, "CoresPerSocket": 8, "ThreadsPerCore": 2, "CPUs": 16},
}
RIVAL = Owner("run-rival", "bob on elsewhere", "another machine", "1@1", 600)


def kept(tmp_path_factory, **clusters):
    site = Site(tmp_path_factory.mktemp("site"), **clusters)
    assert site.run(conf=OLD, slurm_partitions=PARTITIONS).findings == []
    return site.keep(tmp_path_factory.mktemp("aside") / "site")


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    return kept(tmp_path_factory, alpha="ctl ctl2 n1")


@pytest.fixture
def site(installed):
    return installed()


@pytest.fixture
def slurm(site):
    return site.clusters["alpha"]


def change(site, conf=NEW, **options):
    return site.run(conf=conf, slurm_partitions=PARTITIONS, **options)


def taken(site):
    return {step for step, _ in site.steps}


@pytest.mark.parametrize("options", [{"conf": OLD}, {"check": True}, {"mode": "rollback"}], ids=str)
def test_a_run_with_nothing_to_do_or_in_check_mode_writes_nothing(site, options):
    was = {path: path.stat().st_mtime_ns for path in site.folder.rglob("*") if path.is_file()}
    running = in_force(site)

    report = change(site, **options)

    assert rules(report) == ["generation-missing"] * ("mode" in options)
    assert report.changed == ("check" in options)
    now = {path: path.stat().st_mtime_ns for path in site.folder.rglob("*") if path.is_file()}
    assert now.items() >= was.items()
    assert {path.parent.name for path in now.keys() - was.keys()} == ({"history"} if rules(report) else set())
    assert in_force(site) == running


def test_the_block_in_the_hosts_file_comes_and_goes(site):
    place = site.machines["n1"].place("/etc/hosts")
    place.write_text("127.0.0.1 localhost\n")

    report = change(site, OLD, slurm_hosts_file=True)
    assert report.findings == []
    assert "Nothing was changed beyond /etc/hosts." in report.lines[-1]
    assert "10.0.0.2 ctl2" in " ".join(place.read_text().split())

    assert change(site, OLD, slurm_hosts_file=False).findings == []
    assert place.read_text() == "127.0.0.1 localhost\n"


def test_a_step_cannot_write_outside_the_sites_folder(site, tmp_path, monkeypatch):
    monkeypatch.setattr(Lock, "take", lambda lock, owner: (tmp_path / "outside").write_text(""))

    with pytest.raises(AssertionError, match="has a fault"):
        change(site)

    assert not (tmp_path / "outside").exists()


def test_backups_stop_before_the_primary(site, slurm):
    assert outcome(change(site, {"SlurmctldPort": 7000})) == VERIFIED

    assert [host for step, host in site.steps if step == "stop_controller"] == ["ctl2", "ctl"]
    assert slurm.takeovers == []


@pytest.mark.parametrize("host", ["ctl", "ctl2", "n1"])
@pytest.mark.parametrize("key", ["KillWait", "SlurmctldPort"], ids=["reconfigure", "stop-first"])
def test_files_that_a_daemon_refuses_are_taken_back(site, host, key):
    site.machines[host].refuses = f"{key}=7000"

    report = change(site, {key: 7000})

    assert (rules(report), report.findings[0].host, outcome(report)) == (["host-failed"], host, RESTORED)
    assert_sound(site, OLD)


def test_a_run_that_is_killed_while_restoring_is_finished_by_a_rollback(site):
    site.machines["n1"].refuses = "KillWait=9"

    def kill_at_the_second_switch(*point):
        if point == ("switch", "n1") and site.steps.count(point) == 2:
            kill()

    with pytest.raises(Killed):
        change(site, before=kill_at_the_second_switch)

    assert outcome(change(site, mode="rollback")) == VERIFIED
    assert_sound(site, OLD)


def test_a_node_that_goes_away_at_the_switch_is_named_and_catches_up_later(site):
    def away(step, host):
        if host == "n1" and "switch" in taken(site):
            raise playing.Unreachable("No route to host")

    report = change(site, before=away)

    assert "alpha: n1 unreachable, last seen with the previous files, slurmd running." in report.lines
    assert "NOT sound" in outcome(report)
    assert outcome(change(site)) == VERIFIED
    assert_sound(site, NEW)


@pytest.mark.parametrize("host", ["ctl", "ctl2"])
def test_a_rivals_lock_stops_the_run_and_stays(site, host):
    lock, was = Lock(site.machines[host].root), in_force(site)
    lock.take(RIVAL)

    report = change(site)

    assert rules(report) == ["cluster-locked"]
    assert "-e slurm_break_lock=run-rival" in report.findings[0].fix
    assert taken(site) == {"take_lock", "release_lock"}
    assert (in_force(site), locked(site), lock.holder()[0]) == (was, [host], RIVAL)


@pytest.mark.parametrize("how", ["broken", "expired"])
def test_a_rivals_lock_can_be_taken_over(site, how):
    Lock(site.machines["ctl"].root).take(RIVAL)
    if how == "expired":
        os.utime(site.machines["ctl"].place(LOCK_FILE), (0, 0))

    assert outcome(change(site, slurm_break_lock="run-rival" if how == "broken" else "")) == VERIFIED
    assert_sound(site, NEW)


@pytest.mark.parametrize(
    "step", ["read_deployment", "stage", "hold", "switch", "start_controller", "verify", "release"]
)
def test_a_run_that_loses_its_lock_goes_no_further_and_leaves_the_new_one(site, step):
    lock = Lock(site.machines["ctl"].root)

    report = change(site, before=once_at(step, "ctl", lambda: lock.take(RIVAL)))

    assert outcome(report).startswith("The run has lost its lock")
    assert {name for name, _ in site.steps[site.steps.index((step, "ctl")) :]} == {step, "release_lock"}
    assert (locked(site), lock.holder()[0]) == (["ctl"], RIVAL)
    assert change(site, slurm_break_lock="run-rival").findings == []
    assert_sound(site, NEW)


def test_a_change_that_costs_a_job_is_taken_back_and_not_called_verified(site, slurm):
    slurm.jobs["7"], slurm.deadly = Job("n1"), "KillWait=9"

    report = change(site)

    assert rules(report) == ["job-lost"]
    assert "job 7 (alice, running)" in report.findings[0].message
    assert "verified" not in outcome(report)
    assert_sound(site, OLD)


def test_the_plan_refuses_to_remove_a_partition_with_a_job(site, slurm):
    slurm.jobs["7"], was = Job("n1", "spare"), in_force(site)

    for check in (True, False):
        report = site.run(**WITHOUT_SPARE, check=check)

        assert (rules(report), outcome(report)) == (["partition-removed"], "Nothing was changed.")
        assert "stage" not in taken(site)
    assert (in_force(site), slurm.jobs["7"].state) == (was, "RUNNING")


def test_a_job_that_arrives_after_the_plan_is_seen_before_the_switch(site, slurm):
    was = in_force(site)

    report = site.run(
        **WITHOUT_SPARE, after=once_at("stage", "n1", lambda: slurm.jobs.update({"7": Job("n1", "spare")}))
    )

    assert (rules(report), outcome(report)) == (["partition-removed"], "Nothing was switched.")
    assert (in_force(site), slurm.jobs["7"].state) == (was, "RUNNING")
    assert_sound(site, OLD)


@pytest.mark.parametrize("ends", [True, False])
def test_a_node_is_drained_for_as_long_as_its_job_is_waited_for(site, slurm, ends):
    slurm.jobs["7"], drains = Job("n1"), []

    def look(step, host):
        if (step, host) == ("hold", "ctl"):
            drains.append(dict(slurm.drains))
            slurm.jobs["7"].state = "COMPLETED" if ends else "RUNNING"

    report = site.run(**RESHAPED, slurm_drain_timeout=25, after=look)

    assert drains[1:]
    assert all(each == {"n1": DRAIN_REASON} for each in drains)
    assert outcome(report) == (VERIFIED if ends else "Nothing was switched.")
    assert_sound(site, OLD)


@pytest.mark.parametrize("wanted", [WITHOUT_SPARE, RESHAPED], ids=["partition", "node"])
def test_what_a_killed_run_has_closed_is_reopened_even_if_the_change_is_given_up(site, slurm, wanted):
    with pytest.raises(Killed):
        site.run(**wanted, before=once_at("switch", "ctl", kill))
    assert slurm.drains or slurm.partitions["spare"] == "DRAIN"

    assert outcome(change(site, OLD)) == VERIFIED
    assert_sound(site, OLD)


def test_what_an_operator_has_closed_stays_so_across_a_failed_change(site, slurm):
    slurm.drains["n1"], slurm.partitions["spare"] = "bad memory", "DOWN"

    report = change(site, after=once_at("verify", "ctl", lambda: "the disk is full"))

    assert outcome(report) == RESTORED
    assert (slurm.drains, slurm.partitions["spare"], slurm.reservations) == (
        {"n1": "bad memory"},
        "DOWN",
        set(),
    )


@pytest.fixture(scope="module")
def alike(tmp_path_factory):
    return kept(tmp_path_factory, alpha="ctl n1 n2")


def test_a_change_to_launches_that_the_first_node_refuses_reaches_no_other_host(alike):
    site, seen = alike(), set()
    site.machines["n1"].refuses = "MpiDefault=pmi2"

    def look(step, host):
        seen.update([host] * ("MpiDefault=pmi2" in site.machines[host].place(SLURM_CONF).read_text()))

    report = change(site, {"MpiDefault": "pmi2"}, after=look)

    assert (rules(report), outcome(report), seen) == (["host-failed"], RESTORED, {"n1"})
    assert {host for step, host in site.steps if step in ("switch", "start", "stop")} == {"n1"}
    assert_sound(site, OLD)


@pytest.mark.parametrize("point", [("reload", "n1"), ("switch", "ctl")], ids=str)
def test_a_run_that_is_killed_while_one_node_is_ahead_is_finished(alike, point):
    site, conf = alike(), {"MpiDefault": "pmi2"}
    with pytest.raises(Killed):
        change(site, conf, before=once_at(*point, kill))
    assert [host for step, host in site.steps[:-1] if step == "switch"] == ["n1"]

    assert change(site, conf).findings == []
    assert_sound(site, conf)


@pytest.fixture(scope="module")
def two(tmp_path_factory):
    return kept(tmp_path_factory, alpha="ctl n1", beta="ctl2 n2")


def test_two_clusters_take_each_step_together(two):
    site = two()

    report = change(site)

    assert [outcome(report, name) for name in site.clusters] == [VERIFIED] * 2
    names = [step for step, _ in site.steps]
    assert names == sorted(names, key=names.index)
    for name in site.clusters:
        assert_sound(site, {**NEW, "ClusterName": name}, name)


@pytest.mark.parametrize(
    "point", [("take_lock", "ctl"), ("stage", "n1"), ("switch", "n1"), ("verify", "ctl")], ids=str
)
def test_a_cluster_that_fails_does_not_hold_up_another(two, point):
    site = two()

    report = change(site, before=once_at(*point, lambda: "the disk is full"))

    assert (rules(report), outcome(report, "beta")) == (["host-failed"], VERIFIED)
    assert_sound(site, OLD, "alpha")
    assert_sound(site, NEW, "beta")


def test_the_primary_is_not_stopped_if_a_backup_could_not_be(site, slurm):
    report = change(
        site, {"SlurmctldPort": 7000}, before=once_at("stop_controller", "ctl2", lambda: "it hangs")
    )

    assert [host for step, host in site.steps if step == "stop_controller"] == ["ctl2", "ctl2", "ctl"]
    assert (slurm.takeovers, outcome(report)) == ([], RESTORED)


def test_a_reconfigure_follows_a_restart_that_changes_gres(tmp_path):
    site = Site(tmp_path, alpha="ctl n1")
    site.run(slurm_gres=[{"Name": "scratch", "Count": 4, "Flags": "CountOnly"}])
    asked = []
    real = site.machines["ctl"]._reconfigure
    site.machines["ctl"]._reconfigure = lambda acting: (asked.append(acting.name), real(acting))

    report = site.run(
        slurm_gres=[{"Name": "scratch", "Count": 2, "Flags": "CountOnly"}],
        conf={"ReconfigFlags": "KeepPartInfo"},
        slurm_partitions={"batch": {"Default": True}, "new": {}},
    )

    assert "restart slurmctld" in report.lines[0]
    assert (outcome(report), asked) == (VERIFIED, ["ctl"])


@pytest.mark.parametrize(("version", "wanted"), [("22.05.8", False), ("24.11.5", True)])
def test_a_bare_login_host_gets_sackd_only_with_a_release_that_has_it(tmp_path, version, wanted):
    site = Site(tmp_path, alpha="ctl n1 login")
    for machine in site.machines.values():
        machine.version, machine.apt_cache = version, lambda *arguments: ""  # It has no package lists yet.

    site.run(slurm_configless=True, before=once_at("stage", "ctl", lambda: "far enough"))

    assert ("stage", "ctl") in site.steps
    assert ("sackd" in site.machines["login"].packages) == wanted


@pytest.mark.parametrize(("seconds", "refused"), [(100, False), (200, True)])
def test_a_new_port_is_refused_where_configless_nodes_would_restart_too_late(site, slurm, seconds, refused):
    slurm.jobs["1"] = Job("n1", state="PENDING")

    report = change(
        site,
        {**OLD, "SlurmdPort": 7001},
        slurm_configless=True,
        before=once_at("stage", "n1", lambda: time.sleep(seconds)),
    )

    assert ("restart-outlasts-timeout" in rules(report), ("switch", "n1") in site.steps) == (
        refused,
        not refused,
    )


@pytest.fixture(scope="module")
def larger(tmp_path_factory):
    return kept(tmp_path_factory, alpha="ctl n1 n2 n3 n4 n5 login")


def tasks_of(site, host):
    return [step for step, own in site.steps if own == host]


def test_a_node_that_the_controller_sees_reload_takes_three_tasks(larger):
    site = larger()

    assert outcome(change(site)) == VERIFIED

    assert tasks_of(site, "n1") == ["survey", "stage", "switch", "launch"]  # The canary.
    assert tasks_of(site, "n5") == ["survey", "stage", "switch"]
    assert_sound(site, NEW)


@pytest.mark.parametrize(
    ("refuses", "ending", "conf"), [("nothing", VERIFIED, NEW), ("KillWait=9", RESTORED, OLD)]
)
def test_a_node_that_misses_the_reconfigure_is_visited(larger, refuses, ending, conf):
    site = larger()
    node = site.machines["n5"]
    node.refuses, daemon = refuses, node.running["slurmd"]

    report = change(site, after=once_at("switch", "n5", lambda: setattr(node, "deaf", True)))

    assert outcome(report) == ending
    assert node.running["slurmd"] is not daemon
    assert_sound(site, conf)


@pytest.mark.parametrize("failing", [None, ("switch", "n3"), ("still_controller", "ctl"), ("switch", "ctl")])
def test_many_nodes_switch_while_slurmctld_still_answers(larger, failing):
    site = larger()
    site.clusters["alpha"].jobs["1"] = Job("n1")
    fault = failing and once_at(*failing, lambda: "the disk is full")

    report = change(site, slurm_munge_key_id="2", after=fault)

    assert outcome(report) == (RESTORED if failing else VERIFIED)
    assert_sound(site, OLD if failing else NEW)
    if not failing:
        stopped = site.steps[
            site.steps.index(("stop_controller", "ctl")) : site.steps.index(("start_controller", "ctl"))
        ]
        assert {host for _, host in stopped} == {"ctl", "login"}


def test_a_run_that_is_killed_while_slurmctld_is_still_is_finished(larger):
    site = larger()
    with pytest.raises(Killed):
        change(site, slurm_munge_key_id="2", after=once_at("switch", "n3", kill))

    assert outcome(change(site, slurm_munge_key_id="2")) == VERIFIED
    assert_sound(site, NEW)


def test_a_login_host_that_was_caught_up_last_does_not_speak_for_the_cluster_as_a_new_backup(tmp_path):
    site = Site(tmp_path, alpha="ctl n1 login")
    site.machines["login"].packages.update(("slurm-client", "munge", "slurmctld"))
    site.run()
    site.machines["login"].stop("munge")
    site.run()
    site.roles["login"] = "slurm_controller"

    report = site.run()

    assert outcome(report) == VERIFIED
    assert [line for line in report.lines if "hooks/" in line] == []
