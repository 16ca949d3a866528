import random

import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._fabric.local import infiniband_devices
from ansible_collections.slurmwright.cluster.plugins.module_utils._fabric.model import FabricError, Node
from ansible_collections.slurmwright.cluster.plugins.module_utils._topology.model import TREE, Topology
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._fabric import ibnetdiscover
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._fabric.discovery import discover
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._topology.data import read_units
from tests.fabrics import FACTORY_ADAPTER, FACTORY_SWITCH, Wiring, untidy_fat_tree


def found(wiring, nodes=None, **options):
    return discover(ibnetdiscover.read(wiring.dump(), "dump"), nodes or {}, only_known=bool(nodes), **options)


def shape(discovery):
    return {unit.name: unit.nodes or unit.children for unit in discovery.topology.units}


def rules(discovery):
    return [finding.rule.removeprefix("fabric-") for finding in discovery.findings]


def declared(**switches):
    return Topology(TREE, read_units(TREE, switches, ""))


def test_an_untidy_fat_tree_without_guids_reports_what_is_left_out():
    discovery = found(untidy_fat_tree()[0], {f"n{number}": Node() for number in range(1, 5)})

    assert discovery.homes == {"n1": ["rack1-rail0"], "n2": ["rack2-rail0"], "n3": ["rack1-rail0"]}
    assert rules(discovery) == ["node-missing", "adapter-unmatched", "left-out", "left-out"]
    assert discovery.findings[1].message.startswith("2 adapter(s)")
    assert "storage-leaf" in discovery.findings[3].message


def test_guids_find_nameless_adapters_and_their_rail():
    wiring, nameless = untidy_fat_tree()
    nodes = {"n2": Node(), "n4": Node(devices={each.guid: f"mlx5_{n}" for n, each in enumerate(nameless)})}

    assert found(wiring, nodes).homes["n4"] == ["rack2-rail0"]
    assert found(wiring, nodes, devices="*_1").homes["n4"] == ["rack2-rail1"]
    assert found(wiring, nodes, all_rails=True).homes["n4"] == ["rack2-rail0", "rack2-rail1"]


def test_a_guid_beats_the_name_that_a_cloned_image_announces():
    wiring = Wiring()
    one, other = wiring.switch("a"), wiring.switch("b")
    guids = [wiring.adapter("n1 mlx5_0", leaf).guid for leaf in (one, other, other)]
    nodes = {"n1": Node(devices={guids[0]: "mlx5_0"}), "n2": Node(devices={guids[1]: "mlx5_0"})}

    assert found(wiring, nodes, all_rails=True).homes == {"n1": ["a"], "n2": ["b"]}


def test_a_nameless_adapter_belongs_to_the_host_of_its_card():
    wiring = Wiring()
    named = wiring.adapter("n1 mlx5_0", wiring.switch("a"))
    wiring.adapter(FACTORY_ADAPTER, wiring.switch("b"), named.system)

    assert found(wiring, all_rails=True).homes == {"n1": ["a", "b"]}


def test_names_and_shape_do_not_depend_on_the_order_of_the_dump():
    wiring = Wiring()
    leaves = [
        wiring.leaf(name, f"n{n}") for n, name in enumerate(("rack 1", "rack 1", FACTORY_SWITCH, "Leaf [A]"))
    ]
    wiring.switch("MF0;core:CS8500/S01/U1", *leaves)
    first = shape(found(wiring))
    random.Random(1).shuffle(wiring.devices)

    assert list(shape(found(wiring)).items()) == list(first.items())
    assert first["core-S01"] == [
        "Leaf-A",
        "rack-1-0002c90300a00000",
        "rack-1-0002c90300a00020",
        "sw-0002c90300a00040",
    ]


def test_three_levels_with_a_storage_pod():
    wiring = Wiring()
    pods = [wiring.switch(f"pod{p}", *(wiring.leaf(f"l{p}{n}", f"n{p}{n}") for n in (1, 2))) for p in (1, 2)]
    wiring.switch("core", *pods, wiring.switch("pod3", wiring.leaf("l31", "oss1")))

    tree = shape(found(wiring, {name: Node() for name in ("n11", "n12", "n21", "n22")}))

    assert {name: tree[name] for name in tree if name[0] != "l"} == {
        "pod1": ["l11", "l12"],
        "pod2": ["l21", "l22"],
        "core": ["pod1", "pod2"],
    }


def test_a_node_on_a_spine_gets_a_leaf_below_it():
    wiring = Wiring()
    wiring.adapter(
        "n5 mlx5_0", wiring.switch("top", wiring.leaf("a", "n1", "n2"), wiring.leaf("b", "n3", "n4"))
    )

    assert shape(found(wiring))["top"] == ["a", "b", "top-nodes"]
    assert rules(found(wiring)) == ["switch-added"]


def test_switches_are_joined_only_where_a_cable_is():
    wiring = Wiring()
    one, other = wiring.leaf("a", "n1"), wiring.leaf("b", "n2")
    apart = found(wiring)
    wiring.cable(one, other)

    assert (shape(apart), rules(apart)) == ({"a": ["n1"], "b": ["n2"]}, ["disconnected"])
    assert shape(found(wiring))["a-linked"] == ["a", "b"]


def test_a_node_with_a_cable_in_another_racks_leaf_stands_out():
    wiring, _ = untidy_fat_tree()
    leaves = {device.description[4:15]: device for device in wiring.devices if "rail" in device.description}
    wiring.adapter("n5 mlx5_0", leaves["rack1 rail0"])
    wiring.adapter("n5 mlx5_1", leaves["rack2 rail1"])

    assert [each.host for each in found(wiring).findings if each.rule == "fabric-rails-differ"] == ["n5"]


@pytest.mark.parametrize(("left", "right"), [("a", "b"), ("rack1", "rack2")])
def test_swapped_cables_show_under_any_declared_names(left, right):
    wiring = Wiring()
    wiring.switch("top", wiring.leaf("a", "n1", "n2", "n6"), wiring.leaf("b", "n3", "n4", "n5"))
    plan = declared(**{left: {"Nodes": "n[1-3]"}, right: {"Nodes": "n[4-6]"}})

    findings = found(wiring, declared=plan).findings

    assert [(each.rule, each.host) for each in findings] == [
        ("fabric-node-miscabled", host) for host in ("n3", "n6")
    ]
    assert f"declared on {left}, but cabled to b (port 1)" in findings[0].message


def test_a_declared_link_that_is_not_there():
    wiring = Wiring()
    one, other = wiring.leaf("a", "n1"), wiring.leaf("b", "n2")
    wiring.switch("x", one, other)
    wiring.switch("y", one)

    assert "link-missing" in rules(found(wiring, declared=declared(y=["a", "b"])))
    assert "link-missing" not in rules(found(wiring, declared=declared(x=["a", "b"])))


def test_a_dump_as_the_tool_prints_it_and_an_editor_saves_it():
    text = (
        "# Topology file: generated\r\nsysimgguid=0x1\r\n"
        'Switch\t41 "S-00000000000000a1"\t\t# "say "hi"" lid 3\r\n'
        '[7][ext 2]\t"H-00000000000000b1"[1](b2) \t\t# "N1.example.org HCA-1" lid 9 4xHDR\r\n\r\n'
        'Ca\t1 "H-00000000000000b1"\t\t# "N1.example.org HCA-1"\r\n'
        '[1](b2) \t"S-00000000000000a1"[7]\t\t# lid 9 lmc 0 "say "hi"" lid 3 4xHDR\r\n'
    )
    fabric = ibnetdiscover.read(text, "dump")

    assert discover(fabric, {"n1": Node()}).homes == {"n1": ["say-hi"]}
    assert discover(fabric, {"other": Node(devices={0xB2: "mlx5_0"})}).homes == {"other": ["say-hi"]}


def test_a_dump_that_is_cut_short_is_refused():
    text = untidy_fat_tree()[0].dump()

    with pytest.raises(FabricError, match=r"dump:\d+: .*cut short"):
        ibnetdiscover.read(text[: text.rindex("sysimgguid")], "dump")


def test_guids_are_read_from_sysfs(tmp_path):
    for port, gid in ((1, "fe80:0000:0000:0000:0002:c903:00a1:b2c1"), (2, "0000:" * 7 + "0000")):
        (tmp_path / f"mlx4_0/ports/{port}/gids").mkdir(parents=True)
        (tmp_path / f"mlx4_0/ports/{port}/gids/0").write_text(f"{gid}\n")
    (tmp_path / "mlx4_0/node_guid").write_text("0002:c903:00a1:b2c0\n")

    assert infiniband_devices(tmp_path) == {"mlx4_0": ["0002c90300a1b2c0", "0002c90300a1b2c1"]}
    assert infiniband_devices(tmp_path / "absent") == {}
