import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._config.releases import RELEASES
from ansible_collections.slurmwright.cluster.plugins.module_utils._rules.config import check_config
from tests.inventories import DECLARED, conf_of, facts, refusal, rendered

NODES = {"n1": DECLARED, "n2": DECLARED, "n3": DECLARED}
LAYOUT = ("CPUs", "Boards", "SocketsPerBoard", "CoresPerSocket", "ThreadsPerCore")


@pytest.mark.parametrize("release", [str(each) for each in RELEASES])
@pytest.mark.parametrize("variables", [{}, {"slurm_configless": True}])
def test_groups_alone_give_a_sound_cluster(release, variables):
    hosts = {name: facts(name, f"10.0.0.{index}") for index, name in enumerate(("n1", "n2"), 1)}

    bundle, findings = rendered(hosts, others={"ctl": facts("ctl")}, version=release, **variables)

    assert [*findings, *check_config(bundle.config, release)] == []
    assert "SlurmctldHost=ctl(10.0.0.9)\n" in bundle.config["slurm.conf"]
    assert "PartitionName=batch Nodes=ALL Default=YES\n" in bundle.config["slurm.conf"]
    assert "ConstrainRAMSpace=YES\n" in bundle.config["cgroup.conf"]


@pytest.mark.parametrize(
    ("declared", "measured", "layout"),
    [
        pytest.param({}, True, (16, 1, 2, 4, 2), id="measured"),
        pytest.param({"CPUs": 8}, True, (8, 1, 2, 4, 2), id="cpus-as-cores"),
        pytest.param({"ThreadsPerCore": 1}, True, (8, 1, 2, 4, 1), id="threads-off"),
        pytest.param({"CPUs": 6}, True, (6, 1, 6, 1, 1), id="unlike-the-hardware"),
        pytest.param({"CPUs": 64}, False, (64, 1, 64, 1, 1), id="as-slurm-infers"),
        pytest.param({"CPUs": 64, "Sockets": 2}, False, (64, 1, 2, 32, 1), id="cores-inferred"),
        pytest.param(
            {"Boards": 2, "SocketsPerBoard": 2, "CoresPerSocket": 3}, False, (12, 2, 2, 3, 1), id="boards"
        ),
    ],
)
def test_the_whole_layout_is_written(declared, measured, layout):
    host = {**(facts("n1") if measured else {}), "slurm_node": {"RealMemory": 100, **declared}}

    node = conf_of({"n1": host}).nodes["n1"]

    assert tuple(int(node.get(key)) for key in LAYOUT) == layout


@pytest.mark.parametrize("typed", [63488, "63488", "62G"])
def test_declared_memory_needs_no_fact(typed):
    host = {"slurm_cpu": facts("n1")["slurm_cpu"], "slurm_node": {"realmemory": typed}}

    assert conf_of({"n1": host}).nodes["n1"].get("RealMemory") == "63488"


def test_missing_facts_name_the_hosts():
    text = refusal({"n1": DECLARED, "n2": {"slurm_node": {"CPUs": 1}}, "n3": {"slurm_node": {"CPUs": 1}}})

    assert text.startswith("n[2-3]: error: RealMemory is neither declared nor measured.")


def test_ambiguous_address_lists_the_candidates_unless_one_is_declared():
    address = {"hostname": "n1", "address": None, "candidates": ["a", "b"], "problem": "n1 has a and b."}
    host = {**facts("n1"), "slurm_address": address}

    assert "n1 has a and b." in refusal({"n1": host})
    assert conf_of({"n1": {**host, "slurm_node": {"NodeAddr": "b"}}}).nodes["n1"].address == "b"


def test_names_come_from_the_inventory_and_the_host():
    hosts = {
        "a.example.org": facts("ip-7", "fd00::7"),
        "10.0.0.8": facts("b"),
        "c": {"slurm_node": {"NodeName": "d", **DECLARED["slurm_node"]}},
    }

    conf = conf_of(hosts)

    assert {name: node.hostname for name, node in conf.nodes.items()} == {"a": "ip-7", "b": "b", "d": "d"}
    assert conf.get("CommunicationParameters") == "EnableIPv6"


def test_two_hosts_cannot_be_one_node():
    assert "n1.east is called n1 too" in refusal({"n1.east": DECLARED, "n1.west": DECLARED})
    assert "n1 is called debian too" in refusal({"n1": facts("debian"), "n2": facts("debian")})


def test_features_accumulate_and_the_nearer_value_wins():
    hosts = {**NODES, "n3": {"slurm_node": {"CPUs": 4, "RealMemory": 1, "Features": ["own"], "Weight": 3}}}
    groups = {"gpu": {"Features": ["a100"], "Weight": 2}, "slurm_compute": {"Features": "ib", "Weight": 1}}

    nodes = conf_of(hosts, {"gpu": ["n2", "n3"]}, slurm_node_groups=groups).nodes

    assert [(each.get("Features"), each.get("Weight")) for each in nodes.values()] == [
        ("ib", "1"),
        ("ib,a100", "2"),
        ("ib,a100,own", "3"),
    ]


def test_overlapping_groups_may_not_disagree():
    groups, weights = {"a": ["n1", "n2"], "b": ["n2", "n3"]}, {"a": {"Weight": 1}, "b": {"Weight": 2}}

    assert refusal(NODES, groups, slurm_node_groups=weights).startswith(
        "n2: error: slurm_node_groups.b.Weight"
    )


def test_a_host_in_two_partitions_is_defined_once():
    partitions = {
        "x": {"groups": ["a", "b"], "Default": True},
        "y": {"groups": "b", "Nodes": "n1"},
        "z": None,
    }

    conf = conf_of(NODES, {"a": ["n1", "n2", "ctl"], "b": ["n2"]}, slurm_partitions=partitions)

    assert [line.record.name for line in conf.node_lines] == ["n[1-3]"]
    assert [each.get("Nodes") for each in conf.partitions.values()] == ["n[1-2]", "n[1-2]", "ALL"]


def test_null_removes_a_default_and_lists_merge_with_what_features_need():
    typed = {"taskplugin": None, "SlurmctldParameters": ["idle_on_node_suspend"]}

    conf = conf_of(NODES, slurm_conf=typed, slurm_configless=True)

    assert conf.get("TaskPlugin") == ""
    assert conf.get("SlurmctldParameters") == "idle_on_node_suspend,enable_configless"


@pytest.mark.parametrize(
    ("typed", "share"), [({}, "2000"), ({"MaxMemPerCPU": "1G"}, "1024"), ({"DefMemPerNode": 10}, "")]
)
def test_a_job_gets_its_cpus_share_of_memory_by_default(typed, share):
    assert conf_of(NODES, slurm_conf=typed).get("DefMemPerCPU") == share


def test_all_faults_are_reported_together():
    findings = rendered(
        NODES, slurm_conf={"KilWait": 1, "Prolog": ""}, slurm_partitions={"p": {"MaxTime": 600}}
    )[1]

    paths = [each.message.partition(":")[0] for each in findings]
    assert paths == ["slurm_conf.KilWait", "slurm_conf.Prolog", "slurm_partitions.p.MaxTime"]


@pytest.mark.parametrize("name", ["../passwd", "/etc/passwd", "slurm.conf", "cgroup.conf", "slurm.key"])
def test_site_files_stay_in_the_folder_and_replace_none_of_ours(name):
    assert f"slurm_files.{name}" in refusal(NODES, slurm_files={name: "text"})
