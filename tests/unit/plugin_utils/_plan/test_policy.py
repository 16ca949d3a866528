import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._accounting.records import Subject
from ansible_collections.slurmwright.cluster.plugins.module_utils._config import slurm_conf
from ansible_collections.slurmwright.cluster.plugins.module_utils._slurm.live import Job
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._plan.policy import Policy, stranded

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
