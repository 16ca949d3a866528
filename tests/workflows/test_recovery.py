"""Backups, restores and moves of the controller, without accounting. The scenario `recovery` has that."""

import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._findings import errors
from ansible_collections.slurmwright.cluster.plugins.module_utils._steps import carrying
from ansible_collections.slurmwright.cluster.plugins.module_utils._store.lock import LOCK_FILE
from ansible_collections.slurmwright.cluster.plugins.module_utils._store.store import Store
from tests.workflows.checks import RESTORED, VERIFIED, assert_sound, in_force, locked, outcome, rules
from tests.workflows.site import Killed, Site, kill, once_at
from tests.workflows.standin import KEY, Job

CONF = {"KillWait": 8}
QUEUE = {"7": Job("n1"), "8": Job("n1", state="PENDING")}
SCRIPT = "state/hash.8/job.8/script"
NOTES = "/etc/slurm/notes"
READING = ("survey", "read_deployment", "try_files", "look_at_state", "find_jobs", "copy_files")


@pytest.fixture(scope="module")
def backed_up(tmp_path_factory):
    """The cluster ctl and n1, with ctl2 and ctl3 to spare."""
    site = Site(tmp_path_factory.mktemp("site"), alpha="ctl ctl2 ctl3 n1")
    slurm, site.roles, site.own_states = site.clusters["alpha"], {"ctl2": None, "ctl3": None}, True
    for conf in ({"KillWait": 7}, CONF):
        assert site.run(conf=conf).findings == []
    slurm.recovers, slurm.next_job, site.machines["n1"].steps["7"] = True, 9, True
    slurm.jobs.update(QUEUE)
    (site.folder / "ctl" / SCRIPT).parent.mkdir(parents=True)
    (site.folder / "ctl" / SCRIPT).write_bytes(os.urandom(3000))
    site.machines["ctl"].place(NOTES).write_text("ours")
    site.backup = Path(back_up(site).data["backups"]["alpha"])
    return site.keep(tmp_path_factory.mktemp("aside") / "site")


@pytest.fixture
def site(backed_up, monkeypatch):
    monkeypatch.setattr(carrying, "_PIECE", 2000)
    return backed_up()


@pytest.fixture
def slurm(site):
    return site.clusters["alpha"]


def back_up(site, **options):
    return site.run("backup", conf=CONF, slurm_backup_dir=str(site.folder / "backups"), **options)


def restore(site, **options):
    return site.run("restore", **{"conf": CONF, "slurm_restore_from": str(site.backup), **options})


def backups(site):
    return {each.name for each in (site.folder / "backups/alpha").iterdir() if each.is_dir()}


def said(site):
    return "\n".join(line for note in site.notes for line in note.lines)


def log(site, *lines):
    now = time.strftime("%Y-%m-%dT%H:%M:%S.000")
    (site.folder / "alpha/log/n1.log").write_text("".join(f"{line.replace('NOW', now)}\n" for line in lines))


def assert_whole(site, controller="ctl"):
    assert_sound(site, CONF)
    assert site.clusters["alpha"].jobs == QUEUE
    assert site.clusters["alpha"].acting.name == controller
    assert (site.folder / controller / SCRIPT).stat().st_size == 3000
    assert site.machines[controller].place(NOTES).read_text() == "ours"
    assert not list(site.folder.glob("*/var/lib/slurmwright/carried/*"))


def test_a_backup_is_its_owners_alone_and_disturbs_nothing(site):
    was = in_force(site)

    folder = Path(back_up(site).data["backups"]["alpha"])

    assert backups(site) == {site.backup.name, folder.name} != {folder.name}
    assert {each.stat().st_mode & 0o77 for each in (folder, *folder.rglob("*"))} == {0}
    assert (folder / f"controller{KEY}").read_bytes() == site.machines["ctl"].place(KEY).read_bytes()
    subprocess.run(["sha256sum", "--check", "--quiet", "SHA256SUMS"], cwd=folder, check=True)
    assert site.steps.count(("fetch", "ctl")) > 1
    assert in_force(site) == was
    assert_whole(site)


def test_a_backup_in_check_mode_writes_nothing(site):
    report = back_up(site, check=True)

    assert (report.changed, report.findings, backups(site)) == (True, [], {site.backup.name})


def test_a_backup_that_fails_or_is_killed_leaves_nothing(backed_up):
    for step in ("copy_files", "pack_state", "fetch"):
        site = backed_up()
        assert rules(back_up(site, before=once_at(step, "ctl", lambda: "no"))) == ["host-failed"]
        assert (backups(site), locked(site)) == ({site.backup.name}, [])
        assert_whole(site)

        with pytest.raises(Killed):
            back_up(site, before=once_at(step, "ctl", kill))
        (left,) = backups(site) - {site.backup.name}
        assert rules(restore(site, slurm_restore_from=str(site.backup.with_name(left)))) == [
            "backup-unusable"
        ]
        with pytest.raises(Killed):
            back_up(site, before=once_at(step, "ctl", kill))
        site.session.abandon()
        assert backups(site) == {site.backup.name}


@pytest.mark.parametrize("full", ["backups", "ctl"])
def test_free_space_is_checked_at_both_ends(site, monkeypatch, full):
    usage = shutil.disk_usage(site.folder)
    monkeypatch.setattr(
        shutil,
        "disk_usage",
        lambda place: usage._replace(free=2**20 if place.is_relative_to(site.folder / full) else 2**40),
    )

    assert (rules(back_up(site)), backups(site)) == (["backup-lacks-room"], {site.backup.name})


def test_a_backup_needs_a_controller_that_answers_and_a_folder(site):
    (site.folder / "file").touch()
    assert rules(site.run("backup", slurm_backup_dir=str(site.folder / "file"))) == ["backup-impossible"]
    site.machines["ctl"].running.pop("slurmctld")
    assert rules(back_up(site)) == ["backup-impossible"]


def test_a_wiped_controller_is_rebuilt(site, slurm):
    key = site.machines["ctl"].place(KEY).read_bytes()
    site.wipe("ctl")
    refused = site.run(conf=CONF)
    assert "controller-replaced" in rules(refused)
    assert all("`restore`" in each.fix for each in refused.findings)

    assert outcome(restore(site)) == VERIFIED

    assert_whole(site)
    assert site.machines["n1"].place(KEY).read_bytes() == key
    assert slurm.next_job > 1_000_000
    assert len(Store(site.machines["ctl"].root).state.history) == 2
    assert outcome(restore(site)) == outcome(site.run(conf=CONF)) == "Nothing to do."
    assert outcome(site.run("rollback")) == VERIFIED
    assert_sound(site, {"KillWait": 7})


def test_the_inventory_wins_over_the_backups_files(site):
    site.run(conf={"KillWait": 9}, slurm_munge_key_id="2")
    site.wipe("ctl")

    assert outcome(restore(site, conf={"KillWait": 9}, slurm_munge_key_id="2")) == VERIFIED

    assert_sound(site, {"KillWait": 9})


def test_new_controllers_are_not_built_while_the_old_one_answers(site):
    site.roles, site.own_states = {"ctl": None}, False
    assert rules(restore(site)) == ["controller-moved"]

    site.wipe("ctl")
    assert outcome(restore(site)) == VERIFIED
    assert_sound(site, CONF)
    assert (site.clusters["alpha"].jobs, site.clusters["alpha"].acting.name) == (QUEUE, "ctl2")


def test_check_mode_says_what_is_lost_and_changes_nothing(site):
    site.wipe("ctl")
    log(site, "[NOW] Launching batch job 12 for UID 1000")
    was = in_force(site)

    report = restore(site, check=True)

    assert (rules(report), report.changed, in_force(site)) == ([], True, was)
    assert "brings back 1 running and 1 waiting jobs" in said(site)
    assert "of those jobs, 1 have run and ended" in said(site)
    assert not site.machines["ctl"].packages
    assert not (site.folder / "ctl/state").exists()


@pytest.mark.parametrize("job", ["8", "9"], ids=["waited-then", "submitted-since"])
def test_a_job_that_has_started_since_is_killed_only_if_the_rule_is_named(site, job):
    site.wipe("ctl")
    site.machines["n1"].steps[job] = True

    refused = restore(site)
    assert (rules(refused), site.machines["ctl"].packages) == (["state-missing"], set())
    assert f"running job {job}," in refused.findings[0].message

    report = restore(site, slurm_ignore_rules=["state-missing"])
    assert f"KILLS the running job {job}" in said(site)
    assert outcome(report).endswith("were killed.")


def test_nodes_that_cannot_be_asked_for_their_jobs_stop_a_restore(site):
    site.wipe("ctl")

    report = restore(site, conf={**CONF, "MaxNodeCount": 9})

    assert rules(report) == ["state-missing"]
    assert "cannot be asked" in str(errors(report.findings)[0])


def test_a_job_that_only_waits_to_report_its_end_is_no_obstacle(site):
    site.wipe("ctl")
    site.machines["n1"].steps["9"] = False

    assert outcome(restore(site)) == VERIFIED


def test_a_running_job_that_the_restore_loses_fails_it(site, slurm):
    site.wipe("ctl")

    report = restore(site, before=once_at("verify", "ctl", lambda: slurm.jobs.pop("7") and None))

    assert rules(report) == ["job-lost"]
    assert "verified" not in outcome(report)


@pytest.mark.parametrize(("stamp", "held"), [("NOW", True), ("2020-01-01T00:00:00.000", False)])
def test_jobs_that_have_run_since_do_not_run_again(site, slurm, stamp, held):
    site.wipe("ctl")
    site.machines["n1"].steps.clear()
    log(site, f"[{stamp}] Launching batch job 8 for UID 1000", "[NOW] [5000000.0] done with job")

    assert outcome(restore(site)) == VERIFIED

    assert [(job.state, job.held) for job in slurm.jobs.values()] == [("PENDING", True), ("PENDING", held)]
    assert slurm.next_job > 6_000_000


def test_a_newer_state_is_kept_unless_the_rule_is_named(site, slurm):
    slurm.jobs["9"], slurm.next_job = Job("n1", state="PENDING"), 10
    site.run(conf=CONF)
    assert rules(restore(site, slurm_ignore_rules=["state-is-newer"])) == ["restore-impossible"]
    kept = (site.folder / "ctl/state").rename(site.folder / "kept")
    site.wipe("ctl")
    kept.rename(site.folder / "ctl/state")

    report = restore(site)

    assert (outcome(report), report.findings[-1].rule) == (VERIFIED, "state-is-newer")
    assert (list(slurm.jobs), slurm.next_job) == (["7", "8", "9"], 10)

    site.machines["ctl"].running.pop("slurmctld")
    assert outcome(restore(site, slurm_ignore_rules=["state-is-newer"])) == VERIFIED
    assert_whole(site)
    (aside,) = site.folder.glob("ctl/state/set-aside-*/job_state")
    assert b'"9"' in aside.read_bytes()


def edit_manifest(folder, **changes):
    manifest = folder / "manifest.json"
    manifest.write_text(json.dumps({**json.loads(manifest.read_text()), **changes}))


def resummed(folder, **changes):
    edit_manifest(folder, **changes)
    with (folder / "SHA256SUMS").open("a") as sums:
        subprocess.run(["sha256sum", "manifest.json"], cwd=folder, stdout=sums, check=True)


@pytest.mark.parametrize(
    ("harm", "words"),
    [
        (lambda folder: (folder / "state.tar.gz").write_bytes(b"x"), "state.tar.gz does not have"),
        (lambda folder: (folder / f"controller{KEY}").unlink(), "munge.key cannot be read"),
        (lambda folder: (folder / "SHA256SUMS").unlink(), "SHA256SUMS cannot be read"),
        (lambda folder: (folder / "manifest.json").write_text("[]"), "missing or damaged"),
        (lambda folder: edit_manifest(folder, next_job=1), "manifest.json does not have"),
        (lambda folder: edit_manifest(folder, files=7), "manifest.json does not have"),
        (lambda folder: edit_manifest(folder, format=2), "from a newer slurmwright"),
        (lambda folder: resummed(folder, cluster="beta"), "a backup of beta, not of alpha"),
        (lambda folder: resummed(folder, version="25.05.1"), "cannot read what 25.05 has written"),
        (lambda folder: resummed(folder, version="22.05.8"), "cannot read what 22.05 has written"),
        (shutil.rmtree, "is no backup"),
    ],
)
def test_an_unusable_backup_is_refused_before_anything_is_installed(site, harm, words):
    site.wipe("ctl")
    harm(site.backup)

    report = restore(site)

    assert (rules(report), site.machines["ctl"].packages) == (["backup-unusable"], set())
    assert words in report.findings[0].message


def test_the_folder_of_all_backups_leads_to_the_newest(site):
    assert str(site.backup) in restore(site, slurm_restore_from=str(site.backup.parent)).findings[0].fix
    assert rules(restore(site, slurm_restore_from=None)) == ["backup-unusable"]


def points(steps):
    return dict.fromkeys(point for (earlier, _), point in zip(steps, steps[1:]) if earlier not in READING)


def test_the_next_restore_finishes_one_that_was_killed(backed_up):
    (site := backed_up()).wipe("ctl")
    restore(site)
    for point in points(site.steps):
        print(*point)
        (site := backed_up()).wipe("ctl")
        with pytest.raises(Killed):
            restore(site, before=once_at(*point, kill))

        assert rules(restore(site)) == []
        assert_whole(site)
        assert site.clusters["alpha"].next_job > 1_000_000


def moving(site):
    site.roles = {"ctl": "slurm_login", "ctl3": None}
    return site


def test_the_controller_moves_with_its_queue(site, slurm):
    report = moving(site).run(conf=CONF)

    assert (outcome(report), report.findings, slurm.next_job) == (VERIFIED, [], 9)
    assert_whole(site, "ctl2")
    assert outcome(site.run(conf=CONF)) == "Nothing to do."
    assert rules(site.run("rollback")) == ["generation-missing"]

    slurm.jobs.pop("8")
    site.roles = {"ctl2": "slurm_login", "ctl3": None}
    assert outcome(site.run(conf=CONF)) == VERIFIED
    assert (slurm.acting.name, list(slurm.jobs)) == ("ctl", ["7"])
    assert rules(site.run("rollback", slurm_rollback_to=3)) == ["generation-missing"]


def test_the_controller_does_not_move_without_the_old_host(site):
    site.roles = {"ctl": None, "ctl3": None}

    assert "controller-replaced" in rules(site.run(conf=CONF))


def test_a_move_that_is_killed_is_finished_and_one_that_fails_goes_back(backed_up):
    moving(site := backed_up()).run(conf=CONF)
    for point in points(site.steps):
        print(*point)
        with pytest.raises(Killed):
            moving(site := backed_up()).run(conf=CONF, before=once_at(*point, kill))
        assert rules(site.run(conf=CONF)) == []
        site.machines["ctl"].place(LOCK_FILE).unlink(missing_ok=True)  # No run heeds it there any more.
        assert_whole(site, "ctl2")

    for point in (("fetch", "ctl"), ("switch", "n1"), ("start_controller", "ctl2")):
        print(*point)
        site = moving(backed_up())
        assert outcome(site.run(conf=CONF, before=once_at(*point, lambda: "no"))) == RESTORED
        site.roles = {"ctl2": "slurm_login", "ctl3": None}
        assert_whole(site)


def test_the_way_back_takes_along_what_the_new_controller_has_accepted(site, slurm):
    def submit_and_fail():
        slurm.jobs["9"] = Job("n1")
        return "no"

    report = moving(site).run(conf=CONF, before=once_at("verify", "ctl2", submit_and_fail))

    assert (outcome(report), slurm.acting.name, list(slurm.jobs)) == (RESTORED, "ctl", ["7", "8", "9"])
    assert outcome(site.run(conf=CONF)) == VERIFIED
    assert (slurm.acting.name, list(slurm.jobs)) == ("ctl2", ["7", "8", "9"])
