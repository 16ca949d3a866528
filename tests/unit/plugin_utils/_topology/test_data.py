import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ansible_collections.slurmwright.cluster.plugins.module_utils._config.hostlist import natural_key
from ansible_collections.slurmwright.cluster.plugins.module_utils._config.writer import RenderError
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._topology.data import (
    from_topology_conf,
    to_topology_conf,
)

names = st.builds(str.__add__, st.text("abZ#=\\.-", min_size=1, max_size=2), st.text("0129", max_size=3))
ordered = st.lists(names, min_size=1, max_size=6, unique=True)
sets = ordered.map(lambda each: sorted(each, key=natural_key))
speed = {"LinkSpeed": st.integers(0, 2**32 - 1)}
switch = st.one_of(st.fixed_dictionaries({key: sets}, optional=speed) for key in ("Nodes", "Switches"))
sizes = st.builds(
    lambda base, levels: [base << n for n in range(levels)], st.integers(1, 72), st.integers(1, 16)
)


def units(keys):
    return st.dictionaries(names, keys, min_size=1, max_size=5)


@settings(derandomize=True, deadline=None, max_examples=120)
@given(
    st.one_of(
        st.fixed_dictionaries({"switches": units(switch)}),
        st.fixed_dictionaries(
            {"blocks": units(st.fixed_dictionaries({"Nodes": sets}))}, optional={"BlockSizes": sizes}
        ),
        st.fixed_dictionaries({"rings": units(st.fixed_dictionaries({"Nodes": ordered}))}),
    )
)
def test_parsing_gives_back_what_was_rendered(data):
    parsed = from_topology_conf(to_topology_conf(data))

    assert parsed == data
    assert list(parsed.get("blocks", ())) == list(data.get("blocks", ()))


def test_what_users_type_gives_the_same_text_as_clean_data():
    typed = {
        "switches": {
            "top": "leaf[1-2]",
            "leaf2": {"nodes": "n4,n3"},
            "leaf1": {"NODES": ["n[1-2]"], "linkspeed": "010"},
        }
    }

    assert to_topology_conf(typed).splitlines() == [
        "SwitchName=leaf1 Nodes=n[1-2] LinkSpeed=10",
        "SwitchName=leaf2 Nodes=n[3-4]",
        "SwitchName=top Switches=leaf[1-2]",
    ]


@pytest.mark.parametrize(
    ("data", "text"),
    [
        ({"switchs": {}}, "Did you mean switches?"),
        ({"switches": {"a": {"Node": "n1"}}}, "switches.a.Node: .*Did you mean Nodes?"),
        ({"switches": {"a": {"Nodes": "n1\nSwitchName=b"}}}, "switches.a.Nodes: .*line break"),
        ({"switches": {"a": {"Nodes": [None]}}}, r"switches.a.Nodes\[0\]"),
        ({"switches": {"a": {"Nodes": "n1", "Switches": "b"}}}, "either Nodes or Switches"),
        ({"switches": {"a": {"Nodes": "n1", "LinkSpeed": "fast"}}}, "switches.a.LinkSpeed"),
        ({"switches": {"leaf[1-2]": {"Nodes": "n1"}}}, "Give one name"),
        ({"switches": {"a": "b"}, "blocks": {"b": "n1"}}, "not both"),
        ({"blocks": {"b": "n1"}, "BlockSizes": [2, 6]}, "6 is not 2 times a power of two"),
        ({"blocks": {"b": "n1"}, "BlockSizes": [True]}, "no number of nodes"),
        ({"switches": {"a": "b"}, "BlockSizes": [2]}, "needs blocks"),
        (["a"], "must be a mapping"),
    ],
)
def test_what_cannot_be_written_is_refused_with_its_path(data, text):
    with pytest.raises(RenderError, match=text):
        to_topology_conf(data)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("SwitchName=a Node=n1", "topology.conf:1: Node has no place"),
        ("SwitchName=a Nodes=n1\nBlockName=b Nodes=n2", "topology.conf:2: BlockName has no place"),
        ("SwitchName=a Nodes=n1\nSwitchName=a Nodes=n2", "topology.conf:2: .*stands twice"),
        ("SwitchName=a Nodes=n[2-1]", "runs backwards"),
        ("SwitchName=a Nodes=n1 LinkSpeed=fast", "LinkSpeed is not a whole number"),
        ("Include more.conf", "does not exist"),
        (None, "must be text"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_line(text, message):
    with pytest.raises(RenderError, match=message):
        from_topology_conf(text)


def test_includes_are_followed_in_a_mapping_of_files():
    files = {"topology.conf": "Include more.conf\r\n", "more.conf": 'switchname=a \\\n nodes="n[1-2]" # rack'}

    assert from_topology_conf(files) == {"switches": {"a": {"Nodes": ["n1", "n2"]}}}
