import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._rehearsal import heterogeneous
from ansible_collections.slurmwright.cluster.plugins.module_utils._slurm.live import Job, Live

GPU, BATCH = Job("9", "al", "PENDING", "gpu", ""), Job("10", "al", "PENDING", "batch", "")


def cluster(batch="n[1-3]", gpu="n3", tier="1"):
    partitions = {"batch": {"Nodes": batch, "PriorityTier": tier}, "gpu": {"Nodes": gpu, "PriorityTier": "1"}}
    return Live({}, [], {}, partitions)


@pytest.mark.parametrize(("batch", "lacks"), [("n[2-3]", False), ("n3", True)])
def test_the_components_need_nodes_of_their_own(batch, lacks):
    assert heterogeneous.crowded([GPU, BATCH], cluster(batch)) == lacks


@pytest.mark.parametrize(
    ("second", "side", "contested"),
    [
        pytest.param({}, {}, False, id="the-narrow-one-is-first"),
        pytest.param({}, {"tier": "10"}, True, id="a-higher-tier"),
        pytest.param({"priority": 5}, {}, True, id="a-higher-priority"),
        pytest.param({}, {"tier": "10", "batch": "n[1-2]"}, False, id="no-common-node"),
        pytest.param({}, {"tier": "10", "gpu": "n[2-3]"}, False, id="a-node-to-spare"),
        pytest.param({"tres": "node=2"}, {"tier": "10", "gpu": "n[2-3]"}, True, id="two-nodes"),
        pytest.param({"required_nodes": "n1"}, {"tier": "10"}, False, id="a-named-node"),
        pytest.param({}, {"batch": "n1", "gpu": "n[1-3]"}, True, id="other-members"),
    ],
)
def test_a_component_that_is_planned_first_may_take_the_nodes_of_another(second, side, contested):
    parts, live = [GPU, BATCH._replace(**second)], cluster(**side)
    live.jobs = parts

    assert heterogeneous.contested([parts], live) == [parts] * contested
