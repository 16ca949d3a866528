import sys

import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._rules.config import check_config

SLURM_CONF = """\
ClusterName=lab
SlurmctldHost=ctl1
SlurmUser=slurm
StateSaveLocation=/var/spool/slurmctld
SelectType=select/cons_tres
NodeName=n[1-4] NodeHostname=h[1-4] Features=fast CPUs=4 RealMemory=1000
PartitionName=batch Nodes=n[1-4] Default=YES
"""
LEAVES = "SwitchName=a Nodes=n[1-2]\nSwitchName=b Nodes=n[3-4]\n"
TREE = LEAVES + "SwitchName=top Switches=a,b\n"
BLOCKS = "BlockName=a Nodes=n[1-2]\nBlockName=b Nodes=n[3-4]\n"
YAML = "- topology: fabric\n  tree:\n    switches:\n      - switch: a\n        nodes: n[1-4]\n"


def findings(files, version="26.05", extra=""):
    baseline = {each.rule for each in check_config({"slurm.conf": SLURM_CONF}, version)}
    found = check_config({"slurm.conf": SLURM_CONF + extra, **files}, version)
    return [each for each in found if each.rule not in baseline]


def summary(found):
    """Such as "cycle:4", and with a question mark for a warning."""
    return [
        f"{each.rule.removeprefix('topology-')}:{each.line or ''}{'?' * (each.severity == 'warning')}"
        for each in found
    ]


def conf(text, plugin="tree", version="26.05", extra=""):
    return findings({"topology.conf": text}, version, f"TopologyPlugin=topology/{plugin}\n{extra}")


@pytest.mark.parametrize(
    ("text", "version", "expected"),
    [
        (TREE, "22.05", []),
        (TREE.lower().replace(" ", "\t").replace("\n", "\r\n\r\n"), "22.05", []),
        (TREE + "SwitchName=c Switches=c", "24.11", ["cycle:4"]),
        (TREE + "SwitchName=c", "24.11", ["switch-childless:4"]),
        (TREE + "SwitchName=c", "25.05", []),
        (TREE + 'SwitchName=c Nodes=""', "24.11", []),
        (TREE + 'SwitchName=c Switches=""', "26.05", ["switch-childless:4"]),
        (TREE + "SwitchName=c Switches=A", "26.05", ["undefined-child:4"]),
        (TREE + f"SwitchName={'s' * 64} Switches=top", "24.11", []),
        (TREE + f"SwitchName={'s' * 65} Switches=top", "24.11", ["name-invalid:4"]),
        (TREE + f"SwitchName={'s' * 65} Switches=top", "24.05", []),
        (TREE + "BlockSizes=2", "26.05", ["plugin-mismatch:4"]),
        (TREE + "SwitchName=c Switches=top LinkSpeed=fast", "26.05", ["invalid-value:4"]),
        ("SwitchName=a[1-2] Nodes=n[1-4]", "26.05", ["name-invalid:1?"]),
        ("SwitchName=a Nodes=h[1-4]", "26.05", ["unknown-node:1?"]),
        ("SwitchName=a Nodes=feature{fast}", "26.05", []),
        ("SwitchName=a Nodes=n[4-1]", "26.05", ["hostlist-invalid:1"]),
        ("SwitchName=a Nodes=n[1-60000]x[1-60000]", "26.05", ["limit-exceeded:1"]),
        ("# none\n", "24.11", ["empty:?"]),
        ("# none\n", "25.11", ["empty:"]),
        (LEAVES, "26.05", ["disconnected:2?"]),
    ],
)
def test_trees(text, version, expected):
    assert summary(conf(text, version=version)) == expected


def test_a_cycle_is_shown_as_a_path():
    [finding] = conf(LEAVES + "SwitchName=x Switches=a,y\nSwitchName=y Switches=z\nSwitchName=z Switches=b,x")

    assert "x -> y -> z -> x" in finding.message


def test_separate_fabrics_are_fine_with_a_partition_each():
    extra = "NodeName=m[1-2] CPUs=4 RealMemory=1000\nPartitionName=other Nodes=m[1-2]\n"

    assert conf(TREE + "SwitchName=island Nodes=m[1-2]", extra=extra) == []


def test_linked_parts_without_one_switch_above_them_all_are_disconnected():
    leaves = "SwitchName=a Nodes=n[1-2]\nSwitchName=b Nodes=n3\nSwitchName=c Nodes=n4\n"

    assert summary(conf(leaves + "SwitchName=x Switches=a,b\nSwitchName=y Switches=b,c")) == [
        "disconnected:5?"
    ]


@pytest.mark.parametrize(("from_the_top", "rules"), [(False, []), (True, ["topology-order-too-deep"])])
def test_a_chain_is_checked_without_recursion(from_the_top, rules):
    lines = ["SwitchName=s0 Nodes=n[1-4]", *(f"SwitchName=s{n} Switches=s{n - 1}" for n in range(1, 2001))]

    assert [each.rule for each in conf("\n".join(lines[:: -1 if from_the_top else 1]))] == rules


@pytest.mark.parametrize(
    ("text", "version", "expected"),
    [
        (BLOCKS + "BlockSizes=2,8,4", "24.11", []),
        (BLOCKS + "BlockSizes=4,2", "24.11", ["block-sizes-invalid:3"]),
        (BLOCKS + "BlockSizes=2,65536", "24.11", []),
        (BLOCKS + "BlockSizes=2,131072", "24.11", ["block-sizes-invalid:3"]),
        (BLOCKS + "BlockSizes=two", "24.11", ["block-sizes-invalid:3"]),
        (BLOCKS + "BlockSizes=2;4", "24.11", ["block-sizes-invalid:3?"]),
        (BLOCKS + "BlockSizes=3", "24.11", ["block-too-small:1", "block-too-small:2"]),
        (BLOCKS + "BlockSizes=3", "25.05", ["block-too-small:3?"]),
        (BLOCKS + "BlockLevels=0-1", "23.11", []),
        (BLOCKS + "BlockLevels=16", "23.11", ["block-sizes-invalid:3"]),
        (BLOCKS + "BlockName=c", "24.11", ["block-too-small:3"]),
        (BLOCKS + "BlockName=c", "25.05", []),
        (BLOCKS + "BlockName=c Nodes=n[1-2]", "26.05", ["node-repeated:3?"]),
        ("BlockName=a Nodes=n1\nBlockName=b Nodes=n[2-4]", "23.11", ["block-too-small:2"]),
        ("BlockName=a Nodes=n1\nBlockName=b Nodes=n[2-4]", "24.05", []),
    ],
)
def test_blocks(text, version, expected):
    assert summary(conf(text, "block", version)) == expected


@pytest.mark.parametrize(("count", "expected"), [(12, []), (13, ["ring-invalid:1"])])
def test_a_ring_has_at_most_sixteen_nodes(count, expected):
    extra = f"NodeName=m[1-{count}] CPUs=4 RealMemory=1000\nPartitionName=other Nodes=m[1-{count}]\n"

    assert summary(conf(f"RingName=r Nodes=n[1-4],m[1-{count}]", "ring", extra=extra)) == expected


def torus(body):
    return (
        f"- topology: t\n  torus3d:\n    toruses:\n      - {{name: t, dims: {{x: 2, y: 2, z: 1}}, {body}}}\n"
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (YAML, []),
        ("\ufeff" + YAML.replace("\n", "\r\n"), []),
        ("{topology: a, flat: yes}", []),
        ("", ["yaml-invalid:"]),
        ("- topology: a\n", ["yaml-invalid:1"]),
        (YAML + "  flat: true\n", ["yaml-invalid:1"]),
        (YAML + "  flat: false\n", []),
        (YAML.replace("n[1-4]", "[n1, n2]"), ["yaml-invalid:5"]),
        (YAML.replace("      -", "\t-"), ["yaml-invalid:4"]),
        (YAML.replace("n[", "&all n[") + "      - {switch: b, nodes: *all}", ["yaml-invalid:6"]),
        (YAML + "        children: a\n", ["switch-mixed:4?"]),
        (YAML + "        link_speed: 4\n", ["yaml-ignored:6?"]),
        (YAML + "---\n" + YAML, ["yaml-ignored:6?"]),
        (YAML + YAML, ["duplicate-name:6?"]),
        (
            YAML + "  cluster_default: true\n- {topology: b, flat: true, cluster_default: true}",
            ["default-ambiguous:7?"],
        ),
        ("[" * 34 + "]" * 34, ["limit-exceeded:1"]),
        (torus("nodes: 'n[1-4]', placements: [{dims: {x: 2, y: 1, z: 1}}]"), []),
        (torus("nodes: 'n[1-3]'"), ["torus-invalid:4"]),
        (torus("nodes: 'n[1-4]', placements: [{dims: {x: 3, y: 1, z: 1}}]"), ["torus-invalid:4"]),
        (
            torus("regions: [{anchor: {x: 1}, dims: {x: 2, y: 2, z: 1}, nodes: 'n[1-4]'}]"),
            ["torus-invalid:4"],
        ),
    ],
    ids=lambda value: str(value)[-40:],
)
def test_yaml(text, expected):
    assert summary(findings({"topology.yaml": text})) == expected


def test_a_topology_need_only_hold_the_nodes_of_its_own_partitions():
    files = {"topology.yaml": YAML + "- {topology: racks, block: {blocks: [{block: b, nodes: n1}]}}\n"}

    assert findings(files, extra="PartitionName=one Nodes=n1 Topology=racks\n") == []
    assert [each.host for each in findings(files, extra="PartitionName=two Nodes=n[1-2] Topology=racks")] == [
        "n2"
    ]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("default:a", []),
        ("default:top:new", []),
        ("default:top", ["reference-invalid:9"]),
        ("default:a:new", ["reference-invalid:9"]),
        ("default:none", ["reference-invalid:9"]),
        ("other:a", ["reference-invalid:9"]),
    ],
)
def test_a_node_may_place_itself(value, expected):
    extra = f"NodeName=m1 CPUs=4 RealMemory=1000 Topology={value}\nPartitionName=all Nodes=ALL\n"

    assert (
        summary(each for each in conf(TREE, extra=extra) if each.rule != "topology-node-missing") == expected
    )


def test_which_file_counts():
    assert summary(findings({}, extra="TopologyPlugin=topology/tree")) == ["file-missing:8"]
    assert summary(findings({"topology.conf": "SwitchName=a Node=x"})) == ["file-ignored:?"]
    assert summary(findings({"topology.yaml": YAML}, "24.11")) == ["file-ignored:?"]
    assert findings({"topology.yaml": YAML}, extra="TopologyPlugin=topology/tree") == []


def test_a_lone_file_is_checked_without_guessing_at_nodes():
    found = check_config({"topology.conf": LEAVES + "SwitchName=top Switches=a,c"}, "24.11", partial=True)

    assert summary(found) == ["undefined-child:3"]


def test_a_host_without_pyyaml_says_so(monkeypatch):
    monkeypatch.setitem(sys.modules, "yaml", None)

    found = findings({"topology.yaml": YAML}, extra="PartitionName=p Nodes=n1 Topology=fabric")

    assert summary(found) == ["yaml-unchecked:?"]
