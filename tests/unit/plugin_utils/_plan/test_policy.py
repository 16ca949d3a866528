from dataclasses import replace

import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._accounting import usage
from ansible_collections.slurmwright.cluster.plugins.module_utils._accounting.records import Subject
from ansible_collections.slurmwright.cluster.plugins.module_utils._config import slurm_conf
from ansible_collections.slurmwright.cluster.plugins.module_utils._slurm.live import Job
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._plan.policy import (
    Policy,
    cut_short,
    stranded,
)

JOB = Job(
    *("7", "al", "PENDING", "batch", ""),
    account="physics",
    qos="long",
    time_limit="1-12:00:00",
    tres="cpu=16,mem=8G,node=2",
    submitted_on="login",
)
SUBJECTS = {
    "long": Subject("qos", "long"),
    "cap": Subject("qos", "cap"),
    "root": Subject("association", "root", "a"),
    "science": Subject("association", "science", "a"),
    "physics": Subject("association", "physics", "a"),
    "al": Subject("association", "physics", "a", "al"),
}
BASE = {"root": {"QOS": "normal"}, "physics": {"Parent": "science", "QOS": "+long"}}


def policy(partition="", enforce="limits,qos", **given):
    text = "ClusterName=a\nAccountingStorageType=accounting_storage/slurmdbd\n"
    text += f"AccountingStorageEnforce={enforce}\nPartitionName=batch {partition}\n"
    records = {
        subject: {**BASE.get(name, {}), **given.get(name, {})}
        for name, subject in SUBJECTS.items()
        if given.get(name, {}) is not None
    }
    return Policy.of(slurm_conf.read({"slurm.conf": text}), records, inherits=True)


@pytest.mark.parametrize(
    ("after", "cause"),
    [
        (policy("AllowQos=normal"), "batch would not allow the QOS long"),
        (policy("DenyQos=long"), "batch would not allow the QOS long"),
        (policy("AllowAccounts=chemistry"), "batch would not allow the account physics"),
        (policy("DenyAccounts=science"), "batch would not allow the account physics"),
        (policy("AllocNodes=head[1-2]"), "batch would take no jobs from login"),
        (policy("AllocNodes=ALL"), "batch would take no jobs from login"),
        (policy(long={"MaxTRESMinsPerJob": "cpu=60"}), "the QOS long would have MaxTRESMinsPerJob cpu=60"),
        (
            policy(long={"MaxTRESRunMinsPerUser": "cpu=60"}),
            "the QOS long would have MaxTRESRunMinsPerUser cpu=60",
        ),
        (policy(physics={"MaxJobs": "0"}), "the account physics on a would have MaxJobs 0"),
        (policy(long=None), "there would be no QOS long"),
        (policy(al={"QOS": "-long"}), "the account physics would not give its user the QOS long"),
        (policy(long={"MaxWall": "1-00:00:00"}), "the QOS long would allow a time limit of 1 day"),
        (policy("QOS=cap", cap={"MaxTRESPerJob": "cpu=15"}), "the QOS cap would have MaxTRESPerJob cpu=15"),
        (policy(long={"MaxTRESPerNode": "mem=4095"}), "the QOS long would have MaxTRESPerNode mem=4095"),
        (
            policy(physics={"GrpTRES": "node=9"}, science={"GrpTRES": "node=1"}),
            "the account science on a would have GrpTRES node=1",
        ),
    ],
)
def test_a_job_that_policy_would_bar_is_stranded(after, cause):
    assert stranded([JOB], policy(), after, ()) == {JOB: f"never start: {cause}"}
    assert not stranded([JOB], after, policy("AllocNodes=head1 AllowQos=other"), ()), "it could not before"


@pytest.mark.parametrize(
    "after",
    [
        policy("AllowAccounts=science AllowQos=LONG AllocNodes=login"),
        policy(long={"MaxWall": "1-12:00:00", "MaxTRESPerJob": "cpu=16", "MaxTRESPerNode": "mem=4096"}),
        policy(long={"MaxWall": "2-00:00:00"}, al={"MaxWall": "01:00:00"}),
        policy(
            "QOS=cap", cap={"MaxWall": "01:00:00"}, long={"MaxWall": "2-00:00:00", "Flags": "OverPartQOS"}
        ),
        policy(enforce="associations", long={"MaxWall": "01:00:00"}),
    ],
)
def test_a_job_within_the_limit_that_counts_is_not(after):
    assert not stranded([JOB], policy(), after, ())


def test_a_job_without_a_time_limit_of_its_own_takes_the_new_one():
    assert not stranded([JOB], policy(), policy(long={"MaxWall": "01:00:00"}), {"7"})


SPENT = usage.parse("""Association Records

ClusterName=a Account=physics UserName= Partition= Priority=0 ID=3
    GrpSubmitJobs=N(0) GrpWall=N(10.50)
    GrpTRESMins=cpu=N(1000),mem=N(0),gres/gpu=9(0)
ClusterName=a Account=physics UserName=al(1500) Partition= Priority=0 ID=4
    GrpTRESMins=cpu=N(7)
QOS=long(2)
    GrpJobs=N(1) GrpWall=N(100.00)
""")


@pytest.mark.parametrize(
    ("after", "ends"),
    [
        (policy(physics={"MaxTRESMinsPerJob": "cpu=1599"}), True),
        (policy(physics={"MaxTRESMinsPerJob": "cpu=1600"}), False),
        (policy(physics={"GrpTRESMins": "cpu=2599"}), True),
        (policy(physics={"GrpTRESMins": "cpu=2600"}), False),
        (policy(long={"GrpWall": "03:19:00"}), True),
        (policy(long={"GrpWall": "03:20:00"}), False),
        (policy(enforce="safe", long={"GrpWall": "00:01:00"}), False),
        (policy(long={"MaxWall": "00:01:00", "MaxJobsPerUser": "0"}), False),
    ],
)
def test_a_new_budget_that_would_end_a_running_job_is_a_loss(after, ends):
    running = JOB._replace(state="RUNNING", time_limit="1:40:00")

    assert bool(cut_short([running], *(replace(each, usage=SPENT) for each in (policy(), after)))) == ends
