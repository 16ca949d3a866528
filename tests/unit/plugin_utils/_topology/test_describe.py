import pytest
import yaml

from ansible_collections.slurmwright.cluster.plugins.module_utils._config import releases
from ansible_collections.slurmwright.cluster.plugins.module_utils._config.writer import RenderError
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._topology.describe import topology_files

ON_LEAVES = {"n2": {"slurm_switch": "b"}, "n1": {"slurm_switch": "a"}}
IN_BLOCKS = {"n1": {"slurm_block": "r10"}, "n2": {"slurm_block": "r9"}}


def describe(cluster, hosts, version="26.05"):
    return topology_files(cluster, hosts, releases.parse(version))


def lines(*arguments):
    return describe(*arguments)[0]["topology.conf"].splitlines()


def test_nothing_set_gives_no_file_and_no_plugin():
    assert describe({"slurm_switches": {}}, {"n1": {"slurm_switch": None}}) == ({}, {})


def test_leaves_alone_get_the_plugin_but_no_root():
    files, settings = describe({}, ON_LEAVES)

    assert files == {"topology.conf": "SwitchName=a Nodes=n1\nSwitchName=b Nodes=n2\n"}
    assert settings == {"TopologyPlugin": "topology/tree"}


def test_several_parents_speeds_and_nodes_from_outside_the_inventory():
    switches = {"x": ["a", "b"], "y": {"Switches": "a,b", "LinkSpeed": 400}, "a": {"Nodes": "burst[0-9]"}}

    assert lines({"slurm_switches": switches}, ON_LEAVES) == [
        "SwitchName=a Nodes=burst[0-9],n1",
        "SwitchName=b Nodes=n2",
        "SwitchName=x Switches=a,b",
        "SwitchName=y Switches=a,b LinkSpeed=400",
    ]


@pytest.mark.parametrize(("version", "line"), [("24.11", 'SwitchName=c Nodes=""'), ("25.05", "SwitchName=c")])
def test_an_empty_leaf_is_written_as_its_release_reads_it(version, line):
    assert line in lines({"slurm_switches": {"top": ["a", "b", "c"], "c": None}}, ON_LEAVES, version)


def test_blocks_are_in_natural_order_unless_listed():
    assert lines({}, IN_BLOCKS) == ["BlockName=r9 Nodes=n2", "BlockName=r10 Nodes=n1"]
    assert lines({"slurm_blocks": {"r10": None, "r9": None}}, IN_BLOCKS)[0] == "BlockName=r10 Nodes=n1"


@pytest.mark.parametrize(("version", "line"), [("23.11", "BlockLevels=0,2"), ("24.05", "BlockSizes=1,4")])
def test_sizes_are_written_as_their_release_reads_them(version, line):
    assert lines({"slurm_block_sizes": ["1", 4]}, IN_BLOCKS, version)[-1] == line


def test_a_node_has_a_place_in_each_named_topology():
    named = {"ib": {"type": "tree"}, "eth": {"type": "tree", "switches": {}, "default": True}}
    hosts = {"n1": {"slurm_switch": {"ib": "no", "eth": "tor"}}, "n2": {"slurm_switch": "no"}}

    files, settings = describe({"slurm_topologies": named}, hosts)

    assert settings == {}
    assert yaml.safe_load(files["topology.yaml"]) == [
        {
            "topology": "eth",
            "cluster_default": True,
            "tree": {"switches": [{"switch": "tor", "nodes": "n1"}]},
        },
        {
            "topology": "ib",
            "cluster_default": False,
            "tree": {"switches": [{"switch": "no", "nodes": "n[1-2]"}]},
        },
    ]


def named(**topologies):
    return {"slurm_topologies": topologies}


@pytest.mark.parametrize(
    ("cluster", "hosts", "version", "text"),
    [
        ({}, IN_BLOCKS, "23.02", "n1: slurm_block: Slurm 23.02 has no block topology"),
        (named(a={"type": "flat"}), {}, "24.11", "no named topologies, which came with 25.05"),
        (named(a={"type": "ring", "rings": {"r": "n1"}}), {}, "25.11", "no ring topology"),
        ({"slurm_block_sizes": [2]}, ON_LEAVES, "26.05", "switches or blocks"),
        ({"slurm_block_sizes": [2]}, IN_BLOCKS, "23.11", "takes the base size from the blocks"),
        (
            {"slurm_switches": {"top": ["a", "b", "c"]}},
            ON_LEAVES,
            "26.05",
            "slurm_switches.top: No node is on c",
        ),
        ({"slurm_switches": {"top": ["A", "b"]}}, ON_LEAVES, "26.05", "n1: slurm_switch: .*Did you mean A?"),
        ({"slurm_switches": {"a": ["b"]}}, ON_LEAVES, "26.05", "n1: slurm_switch: a has child switches"),
        ({"slurm_switches": {"x": ["a", "y"], "y": ["x"]}}, ON_LEAVES, "26.05", "x -> y -> x"),
        (
            {"slurm_blocks": {"r10": None}},
            IN_BLOCKS,
            "26.05",
            "n2: slurm_block: slurm_blocks has no block r9",
        ),
        ({}, {"n1": {"slurm_switch": "leaf 1"}}, "26.05", "without blanks"),
        ({}, {"n1": {"slurm_switch": ["leaf 1"]}}, "26.05", "without blanks"),
        ({}, {"n1": {"slurm_switch": False}}, "26.05", "must be text"),
        ({}, {"n1": {"slurm_switch": {"ib": "a"}}}, "26.05", "slurm_topologies is not set"),
        (named(a={"type": "tre"}), ON_LEAVES, "26.05", "Did you mean tree?"),
        (named(a={"type": "tree", "switchs": {}}), ON_LEAVES, "26.05", "Did you mean switches?"),
        (named(a={"type": "flat"}), ON_LEAVES, "26.05", "No topology in slurm_topologies uses this"),
        (named(a={"type": "flat"}, b={"type": "tree"}), ON_LEAVES, "26.05", "on exactly one"),
        (named(ib={"type": "tree"}), {"n1": {"slurm_switch": {"IB": "a"}}}, "26.05", "Did you mean ib?"),
        (
            named(a={"type": "tree", "switches": {"s": {"Nodes": "n1", "LinkSpeed": 4}}}),
            {},
            "26.05",
            "LinkSpeed",
        ),
    ],
)
def test_refusals_name_the_value(cluster, hosts, version, text):
    with pytest.raises(RenderError, match=text):
        describe(cluster, hosts, version)
