"""Roll-outs on the stand-in, which also asserts that a node is drained and empty whenever it is touched."""

import time

import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._store import history
from ansible_collections.slurmwright.cluster.plugins.module_utils._store.store import Store
from tests.workflows.checks import VERIFIED, outcome, rules
from tests.workflows.servers import SCRATCH, Servers
from tests.workflows.site import Killed, kill

SCRIPT, CORRECTED = "#!/bin/sh\npatch\n", "#!/bin/sh\ncorrected\n"
NODES = ["n1", "n2", "n3", "n4"]
OURS, FAILED = "slurmwright: maintenance", "slurmwright: maintenance failed"
FINISHED, UNFINISHED = (
    "The roll-out is finished.",
    "The roll-out is unfinished. Run `maintain` again to go on.",
)


@pytest.fixture(scope="module")
def again(tmp_path_factory):
    site = Servers(tmp_path_factory.mktemp("site"), alpha=f"ctl {' '.join(NODES)}")
    assert outcome(site.run()) == VERIFIED
    return site.keep(tmp_path_factory.mktemp("aside") / "site")


@pytest.fixture
def site(again):
    return again()


def maintain(site, more=None, **given):
    given = {"script": SCRIPT, "max_out": 2, **given}
    return site.run("maintain", **{f"slurm_maintenance_{key}": given[key] for key in given}, **(more or {}))


def at(number, action):
    """For `before` and `after`: at the step with this number."""
    passed = iter(range(10**6))
    return lambda *point: action() if next(passed) == number else None


def warnings(report):
    return {(each.host, each.message) for each in report.findings if each.severity == "warning"}


def test_idle_nodes_go_first_then_those_that_are_free_soonest(site):
    for node, seconds in (("n1", 900), ("n2", 500), ("n4", 300)):
        site.start_job(node, seconds)

    report = maintain(site)

    assert (outcome(report), report.findings) == (FINISHED, [])
    assert site.had("script") == site.had("reboot") == ["n3", "n4", "n2", "n1"]
    assert (site.most_out, site.slurm.drains) == (2, {})
    assert history.read(Store(site.machines["ctl"].root))[-1].changes == ["maintains n[1-4]"]


def test_the_first_node_goes_alone(site):
    maintain(site, max_out="75%")

    assert site.log[:3] == [("script", "n1"), ("reboot", "n1"), ("script", "n2")]
    assert site.most_out == 3


def test_check_mode_gives_the_order_and_an_estimate(site):
    site.start_job("n1", 86400)

    report = maintain(site, {"check": True})

    assert "alpha: The order is n[2-4,1], with at most 2 out" in report.lines[1]
    assert time.strftime("%Y-%m-%d", time.localtime(time.time() + 86400)) in report.lines[2]
    assert (report.changed, site.log, site.most_out) == (True, [], 0)
    assert not site.machines["ctl"].place("/var/lib/slurmwright/rollout.json").exists()


def test_no_node_is_done_twice_without_a_new_label(site):
    maintain(site, nodes="n[1-2]")

    report = maintain(site, nodes="n[1-2]")

    assert (report.changed, outcome(report)[:14]) == (False, "Nothing to do.")
    maintain(site, nodes=["n2", "n3"])
    maintain(site, nodes="n1", id="june")
    assert site.had("script") == site.had("reboot") == ["n1", "n2", "n3", "n1"]


@pytest.mark.parametrize(
    ("when", "mishap"), [("after", kill), ("before", lambda: "the disk is full")], ids=["killed", "failed"]
)
def test_the_next_run_finishes_one_that_broke_off_at_any_step(again, when, mishap):
    site = again()
    maintain(site, nodes="n1")
    steps = site.steps
    pairs = list(zip([None, *steps], steps))
    for number in sorted({pairs.index(each) for each in pairs}):
        print(number, steps[number])
        site = again()
        try:
            maintain(site, {when: at(number, mishap)}, nodes="n1")
        except Killed:
            site.pass_time(60)

        report = maintain(site, nodes="n1")

        assert (report.findings, report.data["maintenance"]["alpha"]["done"]) == ([], ["n1"])
        assert site.had("script") == site.had("reboot") == ["n1"]
        assert site.slurm.drains == {}


def test_a_run_leaves_after_its_time_and_install_works_before_the_next(site):
    site.start_job("n2", 700)

    report = maintain(site, wait=400)

    assert report.lines[0] == "alpha: 3 done (n[1,3-4]), 1 under way (n2), 0 waiting, 0 failed."
    assert (outcome(report), site.slurm.drains) == (UNFINISHED, {"n2": OURS})
    installed = site.run(conf={"KillWait": 9})
    assert (outcome(installed), installed.findings, site.slurm.drains) == (VERIFIED, [], {"n2": OURS})
    assert outcome(maintain(site, wait=900)) == FINISHED


def test_runs_that_do_not_stay_get_there_too(site):
    for _ in range(4):
        report = maintain(site, nodes="n1", wait=0)
        site.pass_time(300)

    assert (site.log, site.slurm.drains, rules(report)) == ([("script", "n1"), ("reboot", "n1")], {}, [])


def test_nothing_moves_while_another_run_has_the_lock_or_has_left_its_work_unfinished(site):
    with pytest.raises(Killed):
        site.run(conf={"KillWait": 9}, before=lambda step, host: step == "switch" and kill())

    assert "waits for the run run-" in outcome(maintain(site, wait=60))
    assert "Run `install` to finish it" in maintain(site, wait=2000).findings[0].message
    assert site.most_out == 0


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("broken", "the script exited with 3"),
        ("unmounted", "/scratch is not mounted"),
        ("dead", "it cannot be reached"),
        ("deaf", "it has not rebooted"),
    ],
)
def test_a_failure_leaves_the_node_drained_and_stops_the_rest(site, fault, reason):
    getattr(site, fault).add("n2")
    site.machines["n2"].place("/etc/fstab").write_text(SCRATCH)
    for node in ("n3", "n4"):
        site.start_job(node, 600)

    for _ in range(2):
        report = maintain(site)

        assert (rules(report), outcome(report)) == (["maintenance-failed"], "The roll-out has stopped.")
        assert site.slurm.drains == {"n2": f"{FAILED}: {reason}"}
        assert set(site.had("script")) == {"n1", "n2"}

    getattr(site, fault).clear()
    site._boot(site.machines["n2"])
    assert outcome(maintain(site, wait=900)) == FINISHED
    assert site.had("script").count("n2") == (3 if fault == "broken" else 1)


@pytest.mark.parametrize("harm", ["memory", "srun", "files"])
def test_a_node_returns_only_with_its_hardware_a_canary_and_the_present_files(site, harm):
    hardware, less = site._hardware, {"slurm_memory": {"total_mb": 900, "usable_mb": 800}}

    def with_less_memory(machine):
        for owner, name, value in hardware(machine):
            yield (
                owner,
                name,
                (lambda *given, f=value: {**f(*given), **less}) if name == "node_facts" else value,
            )

    if harm == "memory":
        site._hardware = with_less_memory
    elif harm == "srun":
        site.machines["n1"].srun = lambda *arguments: ""
    else:
        maintain(site, nodes="n1", script=None, wait=0)
        assert outcome(site.run(conf={"KillWait": 9})) == VERIFIED

    maintain(site, nodes="n1", script=None)

    words = {
        "memory": "it has 900 MiB of memory",
        "srun": "the canary's launch",
        "files": "it has missed a change",
    }
    assert site.slurm.drains["n1"].startswith(f"{FAILED}: {words[harm]}")


def test_a_script_may_be_corrected_after_a_failure_and_not_otherwise(site):
    site.start_job("n4", 9000)
    site.broken.add("n2")
    maintain(site, max_out=1)

    assert rules(maintain(site, script=None)) == ["maintenance-impossible"]
    report = maintain(site, script=CORRECTED, wait=400)

    assert site.had("script") == ["n1", "n2", "n2", "n3"]
    assert warnings(report) == {("n1", "Has had the script as it was before its correction.")}
    for other in ({}, {"script": CORRECTED, "reboot": False}, {"script": CORRECTED, "id": "2"}):
        assert rules(maintain(site, **other)) == ["maintenance-impossible"]


def test_cancelling_finishes_what_was_begun_and_returns_the_rest(site):
    maintain(site, nodes="n1")
    site.start_job("n3", 9000)
    maintain(site, nodes="n[2-3]", wait=0)
    assert site.slurm.drains.keys() == {"n2", "n3"}

    report = maintain(site, cancel=True, script=None)

    assert (outcome(report), site.slurm.drains) == ("The roll-out is cancelled.", {})
    assert site.had("script") == site.had("reboot") == ["n1", "n2"]
    assert outcome(maintain(site, cancel=True)) == "There is no roll-out to cancel."
    assert outcome(maintain(site, nodes="n1", script=CORRECTED)) == FINISHED


def test_someone_elses_drain_is_never_lifted(site):
    site.slurm.drains["n1"] = "fan"
    site.start_job("n2", 700)
    maintain(site, wait=400)
    site.slurm.drains["n2"] = "disk"

    report = maintain(site)

    assert (site.slurm.drains, site.had("script")) == ({"n1": "fan", "n2": "disk"}, ["n3", "n4"])
    assert {each.rule for each in report.findings} == {"maintenance-leaves-out"}
    del site.slurm.drains["n1"]
    maintain(site)
    assert site.had("script") == ["n3", "n4", "n1"]


def test_work_that_gets_its_node_drained_stops_the_roll_out_until_someone_decides(site):
    def drain(step, host):
        if step == "patch":
            site.slurm.drains[host] = "NHC: no driver"

    for _ in range(2):
        assert rules(maintain(site, {"after": drain})) == ["maintenance-failed"]
        assert site.log == [("script", "n1")]

    site.slurm.drains["n1"] = "ticket 7"
    assert (rules(maintain(site)), site.slurm.drains) == ([], {"n1": "ticket 7"})
    assert site.had("reboot") == ["n2", "n3", "n4"]


def test_a_job_that_starts_just_before_the_drain_is_waited_for(site):
    class Drains(dict):
        def update(self, new):
            if new and not site.ends:
                site.start_job("n1", 500)
            super().update(new)

    site.slurm.drains = Drains()

    assert outcome(maintain(site, nodes="n1")) == FINISHED
    assert site.slurm.jobs["1"].state == "COMPLETED"


def test_a_node_that_someone_resumes_midway_is_emptied_again(site):
    maintain(site, nodes="n1", wait=0)
    del site.slurm.drains["n1"]
    site.start_job("n1", 500)

    assert outcome(maintain(site, nodes="n1")) == FINISHED
    assert site.log == [("script", "n1"), ("reboot", "n1")]


def test_no_partition_is_emptied_unless_it_has_one_node(site):
    members = {"batch": "n[1-4]", "pair": "n[2-3]", "single": "n4"}
    partitions = {name: {"Nodes": nodes, "Default": name == "batch"} for name, nodes in members.items()}
    assert outcome(site.run(slurm_partitions=partitions)) == VERIFIED
    seen = []

    maintain(site, {"before": lambda *point: seen.append({*site.slurm.drains})}, max_out="100%")

    assert {"n2", "n4"} in seen
    assert not [each for each in seen if each >= {"n2", "n3"}]
    site.slurm.drains["n2"] = "fan"
    report = maintain(site, nodes="n3", id="2")
    assert warnings(report) == {("n3", "Is the last node that the partition pair has in service.")}


@pytest.mark.parametrize(
    ("ahead", "flags", "ignored", "done"),
    [
        (-60, "", [], []),
        (1800, "", [], []),
        (86400, "", [], ["n1"]),
        (-60, "MAINT", [], ["n1"]),
        (-60, "", ["maintenance-spares-reserved"], ["n1"]),
    ],
)
def test_a_reservation_keeps_its_nodes(site, ahead, flags, ignored, done):
    times = f"StartTime={time.time() + ahead:.0f} EndTime={time.time() + 10**6:.0f}"
    site.reserved = f"ReservationName=course {times} Nodes=n[1-2] Flags={flags}\n"

    report = maintain(site, {"slurm_ignore_rules": ignored}, nodes="n1")

    assert site.had("reboot") == done
    assert warnings(report) == (set() if done else {("n1", "Is kept for course.")})


def test_a_host_with_another_role_is_not_rebooted(site):
    site.also_in = {"slurm_login": ["n1"]}

    report = maintain(site, nodes="n[1-2]")

    assert warnings(report) == {("n1", "Is a controller, database or login host too.")}
    maintain(site, nodes="n1", reboot=False)
    assert site.log == [("script", "n2"), ("reboot", "n2"), ("script", "n1")]


def test_only_the_nodes_within_the_limit_are_touched(site):
    site.within = ["n2"]

    report = maintain(site)

    assert (site.had("script"), site.slurm.drains) == (["n2"], {})
    assert "alpha:   outside --limit: n[1,3-4]" in report.lines


def test_one_hostlist_names_the_nodes_of_two_clusters(tmp_path):
    site = Servers(tmp_path, alpha="ctl n1 n2", beta="ctl2 n3", gamma="ctl3 n4")
    site.run()

    report = maintain(site, nodes="n[2-3]")

    assert (sorted(site.had("reboot")), report.findings) == (["n2", "n3"], [])


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"nodes": ""}, "slurm_maintenance_nodes: It names no node"),
        ({"nodes": "n[1-"}, "slurm_maintenance_nodes"),
        ({"nodes": {"n1": 1}}, "slurm_maintenance_nodes"),
        ({"nodes": "n[4-6]"}, "has no node n[5-6]"),
        ({"nodes": "ctl"}, "has no node ctl"),
        ({"script": "/no/such"}, "Cannot read /no/such"),
        ({"script": ""}, "It is empty"),
        ({"script": "#!/bin/sh\r\ntrue\r\n"}, "Windows line ends"),
        ({"script": None, "reboot": "no"}, "nothing to do"),
        ({"reboot": "later"}, "must be a boolean"),
        ({"wait": "1h"}, "must be a whole number"),
        *(({"max_out": each}, "is no number of nodes") for each in (0, "0%", "101%", -1, 0.5, True, [2])),
    ],
)
def test_a_bad_value_is_refused_and_nothing_is_drained(site, given, words):
    (finding,) = maintain(site, **given).findings

    assert (finding.rule, site.most_out) == ("inventory-value-invalid", 0)
    assert words in finding.message


def test_a_reboot_takes_a_reboot_program(site):
    site.run(conf={"RebootProgram": None})

    assert "no RebootProgram" in maintain(site).findings[0].message
