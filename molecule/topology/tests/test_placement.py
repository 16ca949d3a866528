"""The inventory's topology decides where jobs run."""

import pytest

NODES = ("n1", "n2", "n3", "n4")


def two_node_job(cluster, options=""):
    return set(
        cluster.run("ctl", f"srun --nodes=2 --immediate=60 {options} hostname", user=cluster.user).split()
    )


def test_a_job_stays_under_one_leaf_and_follows_a_node_that_moves(cluster):
    before = two_node_job(cluster, "--nodelist=n3")

    result = cluster.play("install", host_variables={"n3": {"slurm_switch": "right"}})

    assert before == {"n1", "n3"}
    assert "Moved n3 from left to right" in result.output
    assert two_node_job(cluster, "--nodelist=n3") in ({"n2", "n3"}, {"n3", "n4"})
    assert two_node_job(cluster) < {"n2", "n3", "n4"}


def test_blocks_replace_switches_where_the_release_has_them(cluster):
    racks = {
        node: {"slurm_switch": None, "slurm_block": "a" if node in ("n1", "n4") else "b"} for node in NODES
    }
    variables = {"slurm_switches": None, "slurm_block_sizes": [2, 4]}
    too_old = cluster.release < "23.11"

    result = cluster.play("install", variables=variables, host_variables=racks, fails=too_old)

    if too_old:
        assert "has no block topology, which came with 23.11" in " ".join(result.output.split())
    else:
        assert two_node_job(cluster) in ({"n1", "n4"}, {"n2", "n3"})


def test_each_partition_has_its_own_topology_until_the_file_goes(cluster):
    if cluster.release < "25.05":
        pytest.skip("topology.yaml came with Slurm 25.05")
    racks = {node: {"slurm_block": "a" if node in ("n1", "n4") else "b"} for node in NODES}
    variables = {
        "slurm_topologies": {"fabric": {"type": "tree", "default": True}, "racks": {"type": "block"}},
        "slurm_partitions": {
            "batch": {"groups": ["slurm_compute"], "Default": True},
            "nvl": {"groups": ["slurm_compute"], "Topology": "racks"},
        },
    }

    cluster.play("install", variables=variables, host_variables=racks)

    assert two_node_job(cluster, "--partition=batch") in ({"n1", "n3"}, {"n2", "n4"})
    assert two_node_job(cluster, "--partition=nvl") in ({"n1", "n4"}, {"n2", "n3"})

    cluster.play("install")

    assert not cluster.host("ctl").file("/etc/slurm/topology.yaml").exists
    assert two_node_job(cluster) in ({"n1", "n3"}, {"n2", "n4"})
