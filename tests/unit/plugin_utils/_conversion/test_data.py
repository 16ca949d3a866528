"""slurm.conf to and from data: the text means what was typed, or rendering names the value."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ansible_collections.slurmwright.cluster.plugins.module_utils._config import slurm_conf
from ansible_collections.slurmwright.cluster.plugins.module_utils._config.writer import RenderError
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._conversion.data import (
    from_slurm_conf,
    to_slurm_conf,
)


def node(**keys):
    return {"nodes": {"n1": keys}}


def partition(**keys):
    return {"partitions": {"p": keys}}


@pytest.mark.parametrize(
    ("nodes", "order"),
    [
        ({"localhost": {}, "n1": {}}, ["n1", "localhost"]),
        ({"n[1-3]": {"NodeHostname": "n[2-4]"}}, ["n3", "n2", "n1"]),
        pytest.param({"a": {"NodeHostname": "b"}, "b": {"NodeHostname": "a"}}, ["b", "a"], id="a-cycle-ends"),
    ],
)
def test_nodes_stand_in_an_order_on_which_slurm_starts(nodes, order):
    assert list(slurm_conf.read({"slurm.conf": to_slurm_conf({"nodes": nodes})}).nodes) == order


@pytest.mark.parametrize(
    ("data", "text"),
    [
        (node(Reason="ticket #42 open"), 'NodeName=n1 Reason="ticket \\#42 open"'),
        ({"SlurmdLogFile": "/log/a#b\\c"}, "SlurmdLogFile=/log/a\\#b\\\\c"),
        (node(Gres=None, Features=[], CPUs="08"), "NodeName=n1 CPUs=8"),
        (node(realmemory="62G", procs=4.0), "NodeName=n1 CPUs=4 RealMemory=63488"),
        (node(Features=["ib", 2020], Gres={"gpu:a100": 2}), "NodeName=n1 Features=ib,2020 Gres=gpu:a100:2"),
        ({"SchedulerParameters": "bf_continue, bf_window=9"}, "SchedulerParameters=bf_continue,bf_window=9"),
        ({"SchedulerParameters": {"a": True, "b": 2, "c": False}}, "SchedulerParameters=a,b=2"),
        (
            {"JobRequeue": False, "UsePAM": True, "PreemptMode": False},
            "JobRequeue=0\nPreemptMode=OFF\nUsePAM=YES",
        ),
        (partition(OverSubscribe=False, LLN="true"), "PartitionName=p LLN=YES OverSubscribe=NO"),
        (partition(MaxTime=59, DefaultTime="120"), "PartitionName=p DefaultTime=120 MaxTime=59"),
        (partition(Nodes=[], MaxTime="1:00"), 'PartitionName=p Nodes="" MaxTime=1:00'),
        (partition(Nodes=["n01", "n2", "n3"]), "PartitionName=p Nodes=n[01,2-3]"),
        (partition(Nodes="n[1-2]-ib"), "PartitionName=p Nodes=n1-ib,n2-ib"),
        ({"SlurmctldHost": ["b(10.0.0.2)", "a"]}, "SlurmctldHost=b(10.0.0.2)\nSlurmctldHost=a"),
    ],
)
def test_values_get_the_spelling_that_slurm_reads(data, text):
    assert to_slurm_conf(data) == f"{text}\n"


@pytest.mark.parametrize(
    ("data", "path", "hint"),
    [
        (node(Reason="a\nNodeName=evil"), "nodes.n1.Reason", "line break"),
        (node(Reason='say "no" twice'), "nodes.n1.Reason", "double quote"),
        ({"Prolog": ""}, "Prolog", "null"),
        ({"MailProg": ["a", "b"]}, "MailProg", "single value"),
        (node(RealMemory={"total_mb": 1}), "nodes.n1.RealMemory", "not a mapping"),
        (node(Features=[["a"]]), "nodes.n1.Features[0]", "not a list"),
        (node(Features=["a,b"]), "nodes.n1.Features[0]", "Split"),
        (node(CPUs=65536), "nodes.n1.CPUs", "65535"),
        (node(CPUs=1.5), "nodes.n1.CPUs", "whole number"),
        (node(CPUs=True), "nodes.n1.CPUs", "boolean"),
        (node(CPUs=1, Procs=2), "nodes.n1.Procs", "twice"),
        (partition(MaxTime=43200), "partitions.p.MaxTime", '"12:00:00"'),
        (partition(MaxTime=60), "partitions.p.MaxTime", '"60" if you do mean minutes'),
        (partition(MaxTime="24h"), "partitions.p.MaxTime", "days-hours"),
        (partition(AllowAccounts=[]), "partitions.p.AllowAccounts", "does not shut"),
        (partition(MaxTim="1"), "partitions.p.MaxTim", "Did you mean MaxTime?"),
        ({"ConstrainCores": True}, "ConstrainCores", "cgroup.conf"),
        ({"partition": {"p": {}}}, "partition", "Did you mean partitions?"),
        ({"partitions": {"default": {}}}, "partitions.default", "DEFAULT"),
        ({"partitions": {"a b": {}}}, "partitions.a b", "blank"),
        ({"nodes": {"n[1-2]": {}, "n2": {}}}, "nodes.n2", "twice"),
        ({"nodes": {"n[1-3]": {"NodeAddr": "a,b"}}}, "nodes.n[1-3].NodeAddr", "one for each"),
        ({"nodes": {"n[1:3]": {}}}, "nodes.n[1:3]", "n[01-16,20]"),
    ],
)
def test_what_slurm_would_misread_is_refused_with_its_path(data, path, hint):
    with pytest.raises(RenderError) as refusal:
        to_slurm_conf(data)

    assert refusal.value.path == path
    assert hint in str(refusal.value)


def test_like_nodes_fold_with_their_addresses_in_step():
    nodes = {
        "n3": {"CPUs": 4, "NodeAddr": "10.0.0.5"},
        "big": {"CPUs": 8, "NodeAddr": "10.0.0.1"},
        "n01": {"CPUs": "4", "NodeAddr": "10.0.0.9"},
        "n2": {"NodeAddr": "10.0.0.4", "cpus": 4},
    }

    text = to_slurm_conf({"nodes": nodes})

    assert (
        text == "NodeName=big NodeAddr=10.0.0.1 CPUs=8\nNodeName=n[01,2-3] NodeAddr=10.0.0.[9,4-5] CPUs=4\n"
    )
    assert to_slurm_conf({"nodes": dict(reversed(nodes.items()))}) == text


def test_an_unknown_release_may_have_unknown_keys():
    assert to_slurm_conf({"FutureKey": ["a", "b"]}, lenient=True) == "FutureKey=a,b\n"


def test_reading_applies_defaults_and_types():
    text = (
        "clustername=a\r\nNodeName=DEFAULT Procs=010\nNodeName=n[1-2] Feature=a,b\nPartitionName=p LLN=up\n"
    )

    assert from_slurm_conf(text) == {
        "ClusterName": "a",
        "nodes": {"n[1-2]": {"CPUs": 8, "Features": ["a", "b"]}},
        "partitions": {"p": {"LLN": True}},
    }


def test_includes_are_listed_or_followed():
    assert from_slurm_conf("Include more.conf") == {"includes": ["more.conf"]}
    assert from_slurm_conf({"slurm.conf": "Include more.conf", "more.conf": "KillWait=5"}) == {"KillWait": 5}


@pytest.mark.parametrize("text", ["\nKillWait=1 stray", "NodeName=DEFAULT CPUs=2\nInclude nodes.conf"])
def test_reading_refuses_what_it_would_lose(text):
    with pytest.raises(RenderError, match=r"^slurm\.conf:2: "):
        from_slurm_conf(text)


words = st.text("abcXYZ019_-#\\=:/'é", min_size=1, max_size=8)
phrases = st.lists(words, min_size=1, max_size=3).map(" ".join)
names = st.builds(str.__add__, st.sampled_from(["n", "n0", "gpu-", "r1c"]), st.integers(0, 30).map(str))
node_keys = st.fixed_dictionaries(
    {},
    optional={
        "CPUs": st.integers(1, 3),
        "Features": st.lists(words, min_size=1, max_size=2),
        "NodeAddr": st.integers(0, 20).map("10.0.0.{}".format),
    },
)
partition_keys = st.fixed_dictionaries(
    {}, optional={"Default": st.booleans(), "MaxTime": st.sampled_from(["1-00", "90"]), "Nodes": names}
)
seeded = settings(derandomize=True, max_examples=200, deadline=None, database=None)


@seeded
@given(
    st.fixed_dictionaries(
        {"ClusterName": words},
        optional={
            "KillWait": st.integers(0, 65535),
            "UsePAM": st.booleans(),
            "Prolog": phrases,
            "DebugFlags": st.lists(words, min_size=1, max_size=3),
            "partitions": st.dictionaries(words, partition_keys, min_size=1, max_size=3),
            "down_nodes": st.dictionaries(names, st.fixed_dictionaries({"Reason": phrases}), min_size=1),
        },
    )
)
def test_parse_of_render_gives_back_the_input(data):
    assert from_slurm_conf(to_slurm_conf(data)) == data


@seeded
@given(st.dictionaries(names, node_keys, max_size=12))
def test_folding_leaves_each_node_its_own_values(nodes):
    text = to_slurm_conf({"nodes": nodes})

    read = slurm_conf.read({"slurm.conf": text}).nodes

    assert {name: each.values for name, each in read.items()} == {
        name: {key: ",".join(value) if key == "Features" else str(value) for key, value in keys.items()}
        for name, keys in nodes.items()
    }
    assert to_slurm_conf(from_slurm_conf(text)) == text


@seeded
@given(st.text(max_size=12))
def test_any_text_is_kept_exactly_or_refused(text):
    try:
        written = to_slurm_conf(node(Reason=text, Weight=7))
    except RenderError:
        return
    assert from_slurm_conf(written) == node(Reason=text, Weight=7)
