"""Drift, approved plans, the history and saved facts. Run-time edits and expectations need real daemons."""

import json
import time

import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._deploy import loaded
from tests.workflows.checks import RESTORED, VERIFIED, assert_sound, in_force, outcome, rules
from tests.workflows.site import Killed, Site, kill, once_at
from tests.workflows.standin import KEY, SLURM_CONF, Job

OLD, NEW = {"KillWait": 8}, {"KillWait": 9}


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("site"), alpha="ctl n1 n2")
    assert site.run(conf=OLD).findings == []
    return site.keep(tmp_path_factory.mktemp("aside") / "site")


@pytest.fixture
def site(installed):
    return installed()


def edit(site, host):
    with site.machines[host].place(SLURM_CONF).open("a") as file:
        file.write("KillWait=77\n")


def plan(site, file, conf=NEW):
    """The stand-in has none of what the diagnosis after the plan asks for."""
    with pytest.MonkeyPatch.context() as patch:
        module = "ansible_collections.slurmwright.cluster.plugins.plugin_utils._workflows.install"
        patch.setattr(f"{module}.diagnose_planned", lambda run: (each for each in ()))
        return site.run("preflight", conf=conf, slurm_plan_file=str(file))


def test_a_drained_node_is_listed_and_is_no_drift(site):
    site.clusters["alpha"].drains["n2"] = "fan"

    report = site.run("drift", conf=OLD)

    assert report.findings == []
    assert report.lines == ["alpha: n2 is IDLE+DRAIN (fan)", "alpha: The cluster is as the inventory says."]


@pytest.mark.parametrize(
    ("harm", "rule", "said"),
    [
        (lambda site: edit(site, "n2"), "drift-file", "slurm.conf was edited by hand"),
        (lambda site: site.machines["n2"].place(KEY).chmod(0o644), "drift-file", "the mode and owner 644"),
        (lambda site: site.machines["n2"].stop("slurmd"), "drift-daemon", "slurmd is not running"),
        (lambda site: site.machines["n2"].enabled.remove("slurmd"), "drift-daemon", "not start at boot"),
        (lambda site: site.machines["n2"].held.clear(), "drift-version", "packages are not held"),
    ],
)
def test_drift_names_host_and_cause_and_install_mends_it(site, harm, rule, said):
    harm(site)
    before = in_force(site)

    (finding,) = site.run("drift", conf=OLD).findings

    assert (finding.rule, finding.host) == (rule, "n2")
    assert said in finding.message
    assert in_force(site) == before
    assert not rules(site.run(conf=OLD))
    assert site.run("drift", conf=OLD).findings == []


def test_an_edit_on_the_controller_is_no_change_of_the_inventory(site):
    edit(site, "ctl")

    assert [(each.rule, each.host) for each in site.run("drift", conf=OLD).findings] == [
        ("drift-file", "ctl")
    ]


def test_a_plan_tells_of_the_edits_that_it_overwrites(site, tmp_path):
    edit(site, "n2")

    plan(site, tmp_path / "plan.json")

    assert "n2: /etc/slurm/slurm.conf changed by hand" in (tmp_path / "plan.md").read_text()


def test_preflight_ends_with_the_same_verdict(site, tmp_path):
    edit(site, "n1")

    assert plan(site, tmp_path / "plan.json", OLD).lines[-1].endswith("differs from the inventory: files.")


def test_a_plan_outlasts_a_queue_that_moves_on_and_is_applied_once(site, tmp_path):
    file = tmp_path / "plan.json"
    plan(site, file)
    site.clusters["alpha"].jobs["7"] = Job("n1")

    assert outcome(site.run(conf=NEW, slurm_approved_plan=str(file))) == VERIFIED
    assert outcome(site.run(conf=NEW, slurm_approved_plan=str(file))) == "Nothing to do."
    assert "+KillWait=9" in file.with_suffix(".md").read_text()
    assert_sound(site, NEW)


@pytest.mark.parametrize(
    ("since", "conf", "said"),
    [
        (lambda site: None, {"KillWait": 10}, "The plan also has: KillWait 8 -> 10"),
        (lambda site: edit(site, "n2"), NEW, "Files have changed on n2"),
        (lambda site: site.run(conf={"KillWait": 7}), NEW, "had generation 1, and has generation 2"),
    ],
)
def test_a_plan_is_void_once_the_inventory_or_the_cluster_has_changed(site, tmp_path, since, conf, said):
    plan(site, tmp_path / "plan.json")
    since(site)
    before = in_force(site)

    report = site.run(conf=conf, slurm_approved_plan=str(tmp_path / "plan.json"))

    assert set(rules(report)) == {"plan-not-approved"}
    assert any(said in each.message for each in report.findings)
    assert in_force(site) == before


@pytest.mark.parametrize("text", [None, "", "[]", '{"format": 1}', '{"format": 99, "clusters": {}}'])
def test_a_file_that_is_no_plan_stops_the_run_before_any_host_is_asked(site, tmp_path, text):
    if text is not None:
        (tmp_path / "plan.json").write_text(text)

    (finding,) = site.run(conf=NEW, slurm_approved_plan=str(tmp_path / "plan.json")).findings

    assert finding.message.startswith("slurm_approved_plan: ")
    assert site.steps == []


def test_the_history_has_runs_that_failed_or_were_killed_and_its_numbers_can_be_rolled_back_to(site):
    site.machines["n1"].refuses = "KillWait=66"
    assert outcome(site.run(conf={"KillWait": 66})) == RESTORED
    with pytest.raises(Killed):
        site.run(conf=NEW, after=once_at("hold", "ctl", kill))
    site.run(conf=NEW)

    report = site.run("history", slurm_history_diff=["1"])

    entries = report.data["clusters"]["alpha"]["history"]
    assert sorted(each["outcome"] for each in entries) == ["done", "done", "restored", "unfinished"]
    assert "+KillWait=9" in report.lines
    assert outcome(site.run("rollback", slurm_rollback_to=1)) == VERIFIED
    assert_sound(site, OLD)


@pytest.mark.parametrize(("ago", "found"), [(0, ["drift-daemon"]), (3600, [])])
def test_only_a_slurmd_that_began_after_the_last_run_may_have_other_files(site, monkeypatch, ago, found):
    starts = {site.machines["n1"].root: {"slurmd": time.time() - ago}}
    monkeypatch.setattr(loaded, "stale", lambda store, paths: starts.get(store.root, {}))

    assert rules(site.run("drift", conf=OLD)) == found


def test_saved_facts_render_what_is_deployed(site, tmp_path):
    facts = tmp_path / "facts.json"
    site.run(conf=OLD, slurm_facts_file=str(facts))

    site.run("render", conf=OLD, slurm_facts_file=str(facts), slurm_render_dir=str(tmp_path))

    assert (tmp_path / "alpha/slurm.conf").read_text() == site.machines["n1"].place(SLURM_CONF).read_text()
    assert len(json.loads(facts.read_text())["clusters"]["alpha"]["measured"]) == 1


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        ({"result": "accepted"}, "who submits"),
        ({"user": "alice", "result": "acepted"}, "accepted or refused"),
        ({"user": "alice", "result": "accepted", "partiton": "a"}, "Did you mean partition"),
        ({"user": "alice", "result": "refused", "qos": "a"}, "A job that is refused has none"),
        ({"user": "alice", "result": "accepted", "sbatch": "job.sh"}, "no option of sbatch"),
        ({"user": "alice", "result": "accepted", "sbatch": "-J 'a"}, "No closing quotation"),
        ({"user": "alice", "result": "accepted", "time_limit": "soon"}, "time_limit"),
    ],
)
def test_a_mistyped_expectation_stops_the_run_before_any_host_is_asked(site, entry, said):
    (finding,) = site.run(conf=OLD, slurm_expect={"a job": entry}).findings

    assert "slurm_expect.a job" in finding.message
    assert said in str(finding)
    assert site.steps == []
