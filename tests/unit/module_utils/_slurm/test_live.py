import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._slurm.live import parse_nodes

NODE = """\
NodeName=n2 Arch=x86_64 CoresPerSocket=2
   State=IDLE+DRAIN ThreadsPerCore=1 TmpDisk=0 Weight=5 Owner=N/A MCS_label=N/A
   BootTime=2026-12-25T12:23:57 SlurmdStartTime=2026-12-25T14:22:10
   Reason={} [{}@2026-12-25T14:23:24]
"""
LOW = "Low RealMemory (reported:24102 < 100.00% of configured:8388608)"


@pytest.mark.parametrize(
    ("reason", "author", "by_slurm"),
    [
        pytest.param(LOW, "slurm", True, id="24.11"),
        pytest.param(LOW, "root", True, id="22.05"),
        ("gres/gpu count reported lower than configured (1 < 2)", "root", True),
        ("Prolog error", "slurm", True),
        ("Low RealMemory, see ticket 7", "bo", False),
        ("Low RealMemory suspected", "root", False),
        ("Not responding to IPMI", "root", False),
        ("Kill task failed", "slurm", False),
    ],
)
def test_slurms_own_drains_are_told_from_peoples(reason, author, by_slurm):
    (node,) = parse_nodes(NODE.format(reason, author))

    assert (node.reason, node.heard_from, node.healthy) == (reason, True, False)
    assert node.put_out_by_slurm("slurm") == by_slurm
