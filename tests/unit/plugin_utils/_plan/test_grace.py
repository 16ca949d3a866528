import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._config import slurm_conf
from ansible_collections.slurmwright.cluster.plugins.module_utils._slurm.live import Job, Live, Reservation
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._plan.grace import withdrawn

JOB = Job("7", "al", "RUNNING", "batch", "n1", time_limit="1:00:00")


def causes(job, settings, own, new, reservations=()):
    live = Live({}, [job], settings, {"batch": {"OverTimeLimit": own}}, {r.name: r for r in reservations})
    return [cause for _, cause in withdrawn(live, slurm_conf.read({"slurm.conf": new}))]


@pytest.mark.parametrize(
    ("used", "general", "own", "new", "ended"),
    [
        ("1:00:01", "UNLIMITED", "NONE", "PartitionName=batch", True),
        ("1:00:01", "30 min", "NONE", "OverTimeLimit=10\nPartitionName=batch", True),
        ("1:00:01", "30 min", "NONE", "OverTimeLimit=30\nPartitionName=batch OverTimeLimit=0", True),
        ("1:00:01", "0 min", "30", "PartitionName=batch", True),
        ("1:00:01", "0 min", "30", "OverTimeLimit=infinite\nPartitionName=batch", False),
        ("1:00:01", "30 min", "NONE", "PartitionName=DEFAULT OverTimeLimit=30\nPartitionName=batch", False),
        ("1:00:01", "0 min", "NONE", "PartitionName=batch", False),
        ("59:59", "UNLIMITED", "NONE", "PartitionName=batch", False),
        ("INVALID", "UNLIMITED", "NONE", "PartitionName=batch", False),
    ],
)
def test_only_a_job_past_its_limit_loses_by_a_shorter_over_time_limit(used, general, own, new, ended):
    found = causes(JOB._replace(time_used=used), {"OverTimeLimit": general}, own, new)

    assert ["OverTimeLimit" in cause for cause in found] == [True] * ended


@pytest.mark.parametrize(
    ("left", "flags", "new", "ended"),
    [
        (-60, "", "", True),
        (600, "", "ResvOverRun=10", True),
        (600, "", "ResvOverRun=45", False),
        (3600, "", "", False),
        (-60, "FLEX", "", False),
        (-60, "", "ResvOverRun=UNLIMITED", False),
    ],
)
def test_a_job_that_would_outlast_its_reservation_loses_by_a_shorter_overrun(left, flags, new, ended):
    job, course = JOB._replace(time_used="10:00", reservation="a"), Reservation("a", flags=flags, left=left)

    found = causes(job, {"ResvOverRun": "UNLIMITED"}, "NONE", new, [course])

    assert ["ResvOverRun" in cause for cause in found] == [True] * ended
