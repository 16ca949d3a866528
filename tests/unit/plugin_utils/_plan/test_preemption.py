import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._accounting.records import Subject
from ansible_collections.slurmwright.cluster.plugins.module_utils._config import slurm_conf
from ansible_collections.slurmwright.cluster.plugins.module_utils._slurm.live import Job, Live
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._plan.preemption import Rules, refusals

RUNNING = Job("7", "al", "RUNNING", "low", "n1", qos="normal", priority=5)
WAITING = Job("8", "bo", "PENDING", "low,high", "", qos="urgent", priority=9)
BY_TIER = "PreemptType=preempt/partition_prio\nPreemptMode="


def typed(settings, low="", high="Nodes=n1 PriorityTier=2", **qos):
    text = f"{settings}\nNodeName=n[1-2]\nPartitionName=low Nodes=n1 {low}\nPartitionName=high {high}"
    records = {Subject("qos", name): own for name, own in qos.items()}
    return Rules.typed(slurm_conf.read({"slurm.conf": text}), records)


def refused(after, before=None, waiting=WAITING):
    found = list(refusals([RUNNING, waiting], before or typed(""), after))
    assert all("At stake: job 7 (al, running)." in each.message for each in found)
    return bool(found)


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        (typed(f"{BY_TIER}CANCEL"), True),
        (typed(f"{BY_TIER}requeue"), True),
        (typed(f"{BY_TIER}SUSPEND,GANG"), False),
        (typed(f"{BY_TIER}SUSPEND,GANG", low="PreemptMode=CANCEL"), True),
        (typed(f"{BY_TIER}CANCEL", low="PreemptMode=OFF"), False),
        (typed(f"{BY_TIER}CANCEL", high="Nodes=n1"), False),
        (typed(f"{BY_TIER}CANCEL", high="Nodes=n1 Priority=2"), True),
        (typed(f"{BY_TIER}CANCEL", high="Nodes=n2 PriorityTier=2"), False),
        (typed("PreemptType=preempt/qos\nPreemptMode=CANCEL"), False),
        (typed("PreemptType=preempt/qos\nPreemptMode=CANCEL", urgent={"Preempt": "idle,normal"}), True),
        (
            typed(
                "PreemptType=preempt/qos\nPreemptMode=CANCEL,GANG",
                urgent={"Preempt": "normal"},
                normal={"PreemptMode": "suspend"},
            ),
            False,
        ),
    ],
)
def test_a_running_job_that_a_waiting_one_could_now_end_is_at_stake(after, expected):
    assert refused(after) == expected


def test_within_one_qos_the_priority_decides():
    after = typed("PreemptType=preempt/qos\nPreemptMode=REQUEUE", normal={"PreemptMode": "within"})

    assert refused(after, waiting=WAITING._replace(qos="normal"))
    assert not refused(after, waiting=WAITING._replace(qos="normal", priority=5))


def test_a_held_job_threatens_nobody():
    assert not refused(typed(f"{BY_TIER}CANCEL"), waiting=WAITING._replace(held=True))


@pytest.mark.parametrize(("tier", "expected"), [("2", False), ("1", True)])
def test_what_the_running_controller_allows_already_is_not_laid_to_the_change(tier, expected):
    partitions = {
        "low": {"Nodes": "n1", "PriorityTier": "1", "PreemptMode": "REQUEUE"},
        "high": {"Nodes": "n[1-2]", "PriorityTier": tier, "PreemptMode": "REQUEUE"},
    }
    live = Live({}, [], {"PreemptType": "preempt/partition_prio", "PreemptMode": "REQUEUE"}, partitions)

    assert refused(typed(f"{BY_TIER}REQUEUE"), Rules.live(live, None)) == expected
