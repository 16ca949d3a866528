from random import Random

import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._rehearsal import replay, requests
from ansible_collections.slurmwright.cluster.plugins.module_utils._rehearsal.requests import Request
from ansible_collections.slurmwright.cluster.plugins.module_utils._slurm.live import Job, Live, Reservation

PLAIN = {
    **dict.fromkeys(requests.FIELDS, ""),
    "UserID": "1500",
    "GroupID": "100",
    "NumTasks": "1",
    "cpus-per-task": "1",
    "MinCpus": "1",
    "SCT": "*:*:*",
    "MinTmpDisk": "0",
    "NumNodes": "1",
    "MinMemoryCPU": "2G",
    "TimeLimit": "01:30:00",
}
LIVE = Live(
    {},
    [],
    {"DefMemPerCPU": "2048"},
    {"batch": {"Nodes": "n[1-4]"}},
    {"course": Reservation("course", "n[1-2]"), "loose": Reservation("loose", "n1", flags="FLEX")},
)


def asked(fields=(), waived=(), **job):
    job = Job("7", "al", "PENDING", "batch", "", **job)
    (request,) = requests.of_job(job, {**PLAIN, **dict(fields)}, LIVE, (), waived)
    return request


@pytest.mark.parametrize(
    ("fields", "job", "options"),
    [
        pytest.param({}, {}, "", id="plain"),
        pytest.param({"NumNodes": "3", "NumTasks": "8"}, {}, "--ntasks=8", id="nodes-only-estimated"),
        pytest.param({"NumNodes": "3"}, {"tres": "node=3"}, "--nodes=3-3", id="nodes-asked-for"),
        pytest.param({"NumNodes": "3-3"}, {"tres": "cpu=1,node=1"}, "--nodes=1-3", id="nodes-as-planned"),
        pytest.param({}, {"gres": "gres:gpu:a100:2"}, "--gres=gpu:a100:2", id="gres-on-22.05"),
        pytest.param({}, {"gres": "gres/gpu:1,gres/nic:2"}, "--gres=gpu:1,nic:2", id="gres-on-24.11"),
        pytest.param({"tres-per-job": "gres/gpu:a100:4"}, {}, "--gpus=a100:4", id="gpus"),
        pytest.param({"tres-per-job": "gres/gpu:2080ti:4"}, {}, "--gpus=2080ti:4", id="type-with-digits"),
        pytest.param(
            {"tres-per-task": "cpu=2,gres/gpu=1"}, {}, "--ntasks=1 --gpus-per-task=1", id="per-task"
        ),
        pytest.param({"ExcNodeList": "n[3-4]"}, {}, "--exclude=n[3-4]", id="excluded"),
        pytest.param({}, {"reservation": "course"}, "--reservation=course --exclude=n[3-4]", id="reserved"),
        pytest.param({}, {"reservation": "loose"}, "--reservation=loose", id="flexibly-reserved"),
        pytest.param({}, {"licenses": "ansys@server:2"}, "", id="licence-of-the-database"),
    ],
)
def test_a_job_is_asked_for_again(fields, job, options):
    assert " ".join(asked(fields, **job).options[3:]) == options


def test_default_memory_and_a_missing_time_limit_follow_the_new_files():
    assert asked()[2:] == ("", 0, 90)
    assert asked({"MinMemoryCPU": "1.50G", "TimeLimit": ""})[2:] == ("mem-per-cpu", 1536, 1)
    assert asked(time_min="10:00").minutes == 10
    assert asked(waived=["PartitionTimeLimit"]).minutes == 1


def test_a_job_name_cannot_pass_for_a_value():
    text = "JobId=7 JobName=x TimeLimit=1\n   UserId=al\n   Priority=1\n   RunTime=0 TimeLimit=02:00:00\n"

    assert requests.parse_details(text) == {"7": {"TimeLimit": "02:00:00"}}


@pytest.mark.parametrize(("most_minutes", "most_memory"), [(9999, 9999), (500, 9999), (500, 300), (0, 0)])
def test_sifting_judges_every_job_rightly_with_few_questions(most_minutes, most_memory):
    random, questions = Random(1), set()
    jobs = [Request(str(n), (), "mem", random.randint(1, 999), random.randint(1, 999)) for n in range(5000)]

    def objection(request):
        return "time limit" if request.minutes > most_minutes else "memory" * (request.memory > most_memory)

    found = replay.sift(jobs, lambda request: questions.add(request) or objection(request))

    assert list(map(bool, found)) == [bool(objection(job)) for job in jobs]
    assert len(questions) < 250


@pytest.mark.parametrize(
    ("constraint", "asked_again"),
    [
        ("a|x|b", "a|b"),
        ("[x|a]", "[a]"),
        ("(a|x)&b", "(a)&b"),
        ("x|y", "x|y"),
        ("a&x", "a&x"),
        ("a&x|b", "a&x|b"),
    ],
)
def test_an_alternative_that_no_node_has_any_more_is_left_out(constraint, asked_again):
    assert requests.without_unknown(constraint, {"a", "b"}) == asked_again
