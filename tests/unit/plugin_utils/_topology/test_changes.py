import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._config import slurm_conf
from ansible_collections.slurmwright.cluster.plugins.module_utils._config.releases import NEWEST
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._topology.changes import topology_changes

TREE = "SwitchName=a Nodes=n[1-2]\nSwitchName=b Nodes=n[3-4]\nSwitchName=top Switches=a,b\n"
BLOCKS = "BlockName=a Nodes=n[1-2]\nBlockName=b Nodes=n[3-4]\n"


def files(text):
    plugin = "flat" if not text else "block" if "Block" in text else "tree"
    name = "topology.yaml" if text.startswith("-") else "topology.conf"
    return {"slurm.conf": f"NodeName=n[1-4]\nTopologyPlugin=topology/{plugin}\n", name: text}


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (
            TREE,
            "# x\nswitchname=top switches=b,a LinkSpeed=1\n"
            "SwitchName=b Nodes=n4,n3\nSwitchName=a Nodes=n1,n2",
            [],
        ),
        (TREE, TREE.replace("n[1-2]", "n1").replace("3-4", "2-4"), ["Moved n2 from a to b."]),
        (TREE, TREE.replace("n[1-2]", "n1"), ["Took n2 off a."]),
        (
            TREE,
            TREE.replace("a,b", "a LinkSpeed=4"),
            ["Unlinked b from top.", "LinkSpeed of top changes from 1 to 4."],
        ),
        (TREE, TREE + "SwitchName=x Switches=a", ["Added the switch x.", "Linked a below x."]),
        (TREE, BLOCKS, ["The topology changes from tree to block."]),
        ("", TREE, ["A tree topology is added, with 3 switches."]),
        (TREE, "", ["The tree topology is removed."]),
        (BLOCKS, BLOCKS + "BlockSizes=2", ["Block sizes change from the default to 2."]),
        (
            BLOCKS,
            "\n".join(reversed(BLOCKS.splitlines())),
            ["The blocks change their order, which decides which of them form larger blocks."],
        ),
        (TREE, TREE + "oops", ["topology.conf changes, and one version of it cannot be read in full."]),
        (
            "- {topology: a, flat: true}\n- {topology: b, flat: true}",
            "- {topology: b, flat: true}\n- {topology: a, flat: true}",
            ["The default topology changes from a to b."],
        ),
        (
            "- {topology: r, ring: {rings: {ring: x, nodes: 'n[1-3]'}}}",
            "- {topology: r, ring: {rings: {ring: x, nodes: 'n[2,1,3]'}}}",
            ["Topology r: The order of x becomes n[2,1,3]."],
        ),
    ],
)
def test_changes_are_by_meaning(old, new, expected):
    sides = [files(old), files(new)]
    confs = [slurm_conf.read(side) if "slurm.conf" in side else None for side in sides]

    assert topology_changes(*sides, NEWEST, confs) == expected
