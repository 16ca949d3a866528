import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._config import slurm_conf
from ansible_collections.slurmwright.cluster.plugins.module_utils._rehearsal import losses
from ansible_collections.slurmwright.cluster.plugins.module_utils._rehearsal.outcome import Outcome, Stranded
from ansible_collections.slurmwright.cluster.plugins.module_utils._slurm.live import (
    Job,
    Live,
    NodeStatus,
    Reservation,
)
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._plan import keeping, proof, stakes

RUNNING = Job("1", "al", "RUNNING", "batch", "n1")
WAITING = Job("2", "bo", "PENDING", "batch", "", time_limit="1-12:00:00", licenses="matlab:2")
COURSE = Reservation("course", "n2", users="al", left=3600)


def conf(text="", partition=""):
    lines = f"Licenses=matlab:2\n{text}\nNodeName=n[1-2]\nPartitionName=batch Nodes=ALL {partition}\n"
    return slurm_conf.read({"slurm.conf": lines})


def live(*jobs, n1="MIXED", state="UP", reservations=(COURSE,)):
    nodes = {"n1": NodeStatus("n1", n1, True, "fans"), "n2": NodeStatus("n2", "IDLE", True)}
    partitions = {"batch": {"State": state, "MaxTime": "2-00:00:00"}}
    named = {each.name: each for each in reservations}
    return Live(nodes, list(jobs), {"MinJobAge": "300 sec"}, partitions, named, len(jobs))


def test_stranded_jobs_are_counted_with_their_owners_and_the_cause():
    jobs = [WAITING._replace(id=str(n), user=f"user{n % 3}") for n in range(14)]
    refused = Stranded("Requested time limit is invalid", "batch", 36 * 60, "")

    (finding,) = stakes.judge(
        Outcome(stranded={job.id: refused for job in jobs}), live(*jobs), conf(partition="MaxTime=1-0"), []
    )

    assert finding.message.startswith(
        "14 jobs of 3 users would never start: they ask for 1 day 12 hours, and batch would allow 1 day."
    )


@pytest.mark.parametrize(
    ("new", "rules"),
    [
        (conf("MaxJobCount=2", "MaxTime=1-12"), []),
        (conf("MaxJobCount=1"), ["job-would-be-lost"]),
        (conf(partition="MaxTime=1-0"), ["job-would-be-stranded"]),
        (conf("Licenses=matlab"), ["job-would-be-stranded"]),
        (
            slurm_conf.read({"slurm.conf": "Licenses=matlab:2\nNodeName=n1\nPartitionName=batch\n"}),
            ["reservation-would-be-lost"],
        ),
    ],
)
def test_without_a_rehearsal_the_files_stand_in(new, rules):
    outcome, cluster = Outcome(skipped="this host allows no sandbox"), live(RUNNING, WAITING)

    stakes.stand_in(outcome, cluster, new)

    assert [each.rule for each in stakes.judge(outcome, cluster, new, [])] == [*rules, "rehearsal-skipped"]


@pytest.mark.parametrize(
    ("after", "log", "seconds", "rules"),
    [
        pytest.param(live(RUNNING._replace(state="COMPLETED"), WAITING), "", 9, [], id="ended"),
        pytest.param(live(RUNNING._replace(state="PENDING"), WAITING), "", 9, [], id="requeued-itself"),
        pytest.param(live(RUNNING, WAITING._replace(held=True)), "", 9, [], id="held-by-its-owner"),
        pytest.param(live(RUNNING), "", 301, [], id="forgotten-in-due-time"),
        pytest.param(live(RUNNING), "", 9, ["job-lost"], id="deleted"),
        pytest.param(live(RUNNING, WAITING._replace(state="NODE_FAIL")), "", 9, ["job-lost"], id="failed"),
        pytest.param(
            live(RUNNING._replace(state="PENDING"), WAITING, n1="DOWN"), "", 9, ["job-lost"], id="node-down"
        ),
        pytest.param(
            live(RUNNING._replace(state="PENDING"), WAITING),
            "[t] Batch JobId=1 missing from batch node n1, Requeuing job",
            9,
            ["job-lost"],
            id="requeued-by-slurm",
        ),
        pytest.param(live(RUNNING, WAITING, reservations=()), "", 9, ["reservation-lost"], id="purged"),
        pytest.param(live(RUNNING, WAITING, reservations=()), "", 3601, [], id="reservation-over"),
    ],
)
def test_only_slurms_own_doing_is_a_loss(after, log, seconds, rules):
    found = proof.lost(live(RUNNING, WAITING), after, losses.causes(log), seconds, Outcome(), [])

    assert [each.rule for each in found] == rules


def test_a_typed_state_wins_only_when_it_changes():
    closed, cluster = conf(partition="State=drain"), live(state="DOWN")

    assert keeping.going_forward([conf()], closed, cluster, ()).forced == {"batch": "DRAIN"}
    assert keeping.going_forward([closed], closed, cluster, ()).forced == {}
    assert keeping.going_back(closed, conf(), cluster, ()).forced == {"batch": "DOWN"}


def test_going_back_reopens_what_the_failed_files_took_out_and_keeps_an_earlier_drain():
    keep = keeping.going_back(conf("DownNodes=n[1-2] Reason=typed"), conf(), live(n1="IDLE+DRAIN"), ())

    assert keep.reopen == {"n1": "typed", "n2": "typed"}
    assert keep.nodes == {"n1": ["IDLE+DRAIN", "fans"]}


DRAINS = "also drains n1, which is down and would return with ReturnToService=2"


@pytest.mark.parametrize(
    ("returning", "n1", "state", "lines"),
    [
        (2, "IDLE", "DOWN+DRAIN", [DRAINS]),
        (2, "DOWN", "DOWN+DRAIN", [DRAINS]),
        (2, "DOWN+DRAIN", None, []),
        (1, "IDLE", "DOWN", []),
        (1, "DOWN", None, []),
    ],
)
def test_a_node_that_the_files_set_down_is_drained_if_it_would_return(returning, n1, state, lines):
    new, cluster = conf(f"ReturnToService={returning}\nDownNodes=n1 Reason=typed"), live(n1=n1)

    keep = keeping.going_forward([conf()], new, cluster, ())

    assert keep.nodes == ({"n1": [state, "typed"]} if state else {})
    assert keeping.edit_lines(keep, cluster, conf()) == lines


def test_a_new_node_that_is_down_and_would_return_takes_no_job():
    keep = keeping.going_forward([conf()], conf("ReturnToService=2\nNodeName=n3 State=DOWN"), live(), ())

    assert (keep.arriving, keep.nodes["n3"][0]) == ("n3", "DOWN+DRAIN")


PROGRAMS = "SuspendProgram=/bin/s\nResumeProgram=/bin/r"


@pytest.mark.parametrize(
    ("text", "partition", "refused"),
    [
        ("", "PowerDownOnIdle=yes", True),
        (PROGRAMS, "PowerDownOnIdle=YES SuspendTime=INFINITE", True),
        ("SuspendTime=600", "PowerDownOnIdle=YES", True),
        (PROGRAMS, "PowerDownOnIdle=YES SuspendTime=600", False),
        (f"{PROGRAMS}\nSuspendTime=600", "PowerDownOnIdle=YES", False),
        ("", "PowerDownOnIdle=NO", False),
    ],
)
def test_powering_down_after_a_job_needs_power_saving(text, partition, refused):
    outcome = Outcome(never_woken=sorted(losses.never_woken(conf(text, partition))))

    assert [each.rule for each in stakes.of_plain_jobs(outcome)] == ["plain-job-cannot-start"] * refused


def test_a_heterogeneous_job_at_risk_is_refused_by_name():
    (finding,) = stakes.judge(Outcome(contested=["2"]), live(RUNNING, WAITING), conf(), [])

    assert (finding.rule, finding.severity) == ("heterogeneous-job-at-risk", "error")
    assert finding.message.endswith("At stake: job 2 (bo, pending).")
