import pytest

from ansible_collections.slurmwright.cluster.plugins.plugin_utils._describe.render import typing_mistakes
from tests.inventories import read


def places(nodes=None, **variables):
    (cluster,), _ = read(nodes or {"n1": {}}, **variables)
    return [each.message.partition(":")[0] for each in typing_mistakes(cluster)]


def test_all_are_found_together_without_any_fact():
    found = places(
        {"n1": {"slurm_node": {"Wieght": 1}}},
        slurm_conf={"KillWait": "soon"},
        slurm_cgroup_conf={"ConstrainCore": True},
        slurm_partitions={"batch": {"MaxTime": 43200}},
    )

    assert sorted(found) == [
        "slurm_cgroup_conf.ConstrainCore",
        "slurm_conf.KillWait",
        "slurm_node.Wieght",
        "slurm_partitions.batch.MaxTime",
    ]


@pytest.mark.parametrize(
    "inventory",
    [
        pytest.param({"slurm_node": {"Sockets": 2}}, id="a-layout-that-measuring-completes"),
        pytest.param({"slurm_memory_reserve": "500G"}, id="a-reserve"),
        pytest.param(
            {"nodes": {"10.0.0.7": {}}, "slurm_partitions": {"a": {"Nodes": "n1"}}}, id="an-address"
        ),
        pytest.param({"slurm_power_actions": {"off": {"Program": "/bin/true"}}}, id="only-in-a-new-release"),
        pytest.param({"slurm_version": "29.05", "slurm_conf": {"KeyToCome": 1}}, id="an-unknown-release"),
    ],
)
def test_what_depends_on_the_hosts_waits_for_them(inventory):
    assert places(**inventory) == []
