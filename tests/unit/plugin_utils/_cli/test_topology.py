import json
import re

import pytest
import yaml

from ansible_collections.slurmwright.cluster.plugins.plugin_utils._cli.main import main
from tests.fabrics import untidy_fat_tree

TREE = "SwitchName=a Nodes=n[1-2]\nSwitchName=b Nodes=n[3-4]\n"
TREE += "SwitchName=x Switches=a,b\nSwitchName=y Switches=a,b\n"


@pytest.fixture
def run(capsys):
    def run(*arguments):
        status = main(["topology", *map(str, arguments), "--slurm-version", "26.05"])
        return (status, *capsys.readouterr())

    return run


@pytest.fixture
def folder(tmp_path):
    def folder(text, nodes="n[1-4]", plugin="tree"):
        lines = ["ClusterName=a", "SlurmctldHost=c", f"NodeName={nodes}", "PartitionName=p Nodes=ALL"]
        (tmp_path / "slurm.conf").write_text("\n".join([*lines, f"TopologyPlugin=topology/{plugin}"]))
        (tmp_path / ("topology.yaml" if text.startswith("-") else "topology.conf")).write_text(text)
        return tmp_path

    return folder


@pytest.fixture
def dump(tmp_path):
    (tmp_path / "fabric.txt").write_text(untidy_fat_tree()[0].dump())
    return tmp_path / "fabric.txt"


def test_a_tree_is_printed_with_levels_and_folded_nodes(run, folder):
    status, output, _ = run(folder(TREE))

    assert status == 0
    assert output.splitlines() == [
        "tree of 4 switches and 4 nodes",
        "  x,y  level 1, 2 switches, 4 nodes: n[1-4]",
        "    a  level 0, 2 nodes: n[1-2]",
        "    b  level 0, 2 nodes: n[3-4]",
    ]


def test_blocks_are_printed_below_the_larger_ones_they_form(run, folder):
    output = run(folder("BlockName=a Nodes=n[1-2]\nBlockName=b Nodes=n[3-4]", plugin="block"))[1]

    assert output.splitlines()[1:] == ["  a,b  size 4", "    a  2 nodes: n[1-2]", "    b  2 nodes: n[3-4]"]


def test_exports_keep_findings_off_their_output(run, folder):
    path = folder(TREE, "n[1-5]")

    status, output, complaints = run(path, "--format", "conf")
    data = json.loads(run(path, "--format", "json")[1])

    assert (status, output) == (0, TREE)
    assert "topology-node-missing" in complaints
    assert [each["level"] for each in data["topologies"][0]["switches"]] == [0, 0, 1, 1]
    assert [each["host"] for each in data["findings"]] == ["n5"]
    assert run(path, "--strict")[0] == 1


@pytest.mark.parametrize("output", ["text", "dot", "mermaid", "json"])
def test_a_broken_tree_is_still_drawn(run, folder, output):
    status, text, _ = run(
        folder(TREE + "SwitchName=p Switches=q,gone\nSwitchName=q Switches=p"), "--format", output
    )

    assert status == 1
    assert "topology-cycle" in text
    assert "gone" in text


@pytest.mark.parametrize("plugin", ["tree", "block"])
def test_two_thousand_nodes_make_few_boxes_and_a_fault_keeps_its_own(run, folder, plugin):
    record = "SwitchName" if plugin == "tree" else "BlockName"
    lines = [f"{record}=u{n} Nodes=n[{32 * n + 1}-{32 * n + 32}]" for n in range(64)]
    lines[40] += ",ghost"
    lines += [f"SwitchName=spine{n} Switches=u[0-63]" for n in range(32) if plugin == "tree"]

    picture = run(folder("\n".join(lines), "n[1-2048]", plugin), "--format", "dot")[1]

    boxes = re.findall(r"b\d+ \[label=(.*)", picture)
    assert len(boxes) <= 20
    assert [box.partition("\\n")[0] for box in boxes if "penwidth" in box] == ['"u40']


def test_a_fault_marks_only_its_own_topology(run, folder):
    entry = "- topology: {}\n  tree:\n    switches:\n      - switch: s\n        nodes: n[1-{}]\n"

    output = run(folder(entry.format("one", 4) + entry.format("two", 5) + entry.format("three", 4)))[1]

    assert ["!" in section for section in output.split("\n\n")[:3]] == [False, True, False]


def test_names_stay_text_in_pictures(run, folder):
    path = folder('SwitchName=a"><b>&amp;\\\\N\x1b Nodes=n[1-4]')

    assert '"a\\"><b>&amp;amp;\\\\N?\\n' in run(path, "--format", "dot")[1]
    assert '["a#34;#62;#60;b#62;#38;amp#59;#92;N#63;<br>' in run(path, "--format", "mermaid")[1]


def test_a_deep_chain_is_printed_without_recursion(run, folder):
    chain = "".join(f"SwitchName=s{n} Switches=s{n - 1}\n" for n in range(1, 2001))

    assert "s2000  level 2000, 4 nodes: n[1-4]" in run(folder(f"SwitchName=s0 Nodes=n[1-4]\n{chain}"))[1]


def test_a_dump_becomes_an_inventory_with_guids_for_the_nameless(run, dump, tmp_path):
    (tmp_path / "guids").write_text(
        f"# from clush\r\nn4: {untidy_fat_tree()[1][0].guid.to_bytes(8, 'big').hex(':', 2)}\r\n"
    )

    output = run(dump, "--nodes", "n[1-4]", "--guids", tmp_path / "guids", "--format", "inventory")[1]

    assert yaml.safe_load(output)["slurm_cabling"]["hosts"]["n4"] == {"slurm_switch": "rack2-rail0"}


def test_a_dump_is_compared_with_a_configuration(run, dump, folder):
    path = folder("SwitchName=a Nodes=n[1-3]\nSwitchName=b Nodes=n4\nSwitchName=x Switches=a,b")

    assert "n2 is declared on a, but cabled to rack2-rail0" in run(dump, "--declared", path)[1]


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        (["absent"], "Cannot read absent"),
        (["empty"], "has no topology"),
        (["notes.txt"], "has no topology"),
        ([".", "--nodes", "n1"], "--nodes needs a fabric dump"),
        ([".", "--name", "defualt"], "Did you mean default?"),
        (["fabric.txt", "--nodes", "n[2-1]"], "runs backwards"),
        (["fabric.txt", "--guids", "notes.txt"], "notes.txt:1: Write a host and one GUID"),
        (["ports.txt"], "without -p"),
        (["n1.json"], "is not JSON"),
    ],
)
def test_misuse_gets_one_line(run, folder, dump, monkeypatch, arguments, text):
    monkeypatch.chdir(folder(TREE))
    (dump.parent / "empty").mkdir()
    (dump.parent / "notes.txt").write_text("hello\n")
    (dump.parent / "ports.txt").write_text("SW     2  1 0x0002c90300a00000 4x HDR - CA     3  1 0x1\n")
    (dump.parent / "n1.json").write_text('{"lldp": {')

    status, output, complaint = run(*arguments)

    assert (status, output, complaint.count("\n")) == (2, "", 1)
    assert text in complaint
