import pytest

from tests.inventories import DECLARED, conf_of, read, refusal

NODES = {"n1": DECLARED, "n2": DECLARED}


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("slurm_partition", "slurm_partitions"),
        ("slurm_config", "slurm_conf"),
        ("slrum_network", "slurm_network"),
    ],
)
def test_misspelt_variable_is_one_error_for_all_hosts(typed, meant):
    text = refusal(NODES, **{typed: {}})

    assert text.startswith("ctl,n[1-2]: error: ")
    assert f"Did you mean {meant}?" in text


def test_variable_of_another_role_is_only_a_warning():
    assert [each.severity for each in read(NODES, slurm_exporter_port=9341)[1]] == ["warning"]


def test_misspelt_role_group_is_named_but_a_subgroup_is_not():
    assert "Did you mean slurm_controller?" in refusal(
        NODES, {"slurm_controller": [], "slurm_controler": ["c"]}
    )
    assert read(NODES, {"slurm_compute_2": ["n2"]})[1] == []


@pytest.mark.parametrize(
    "variables", [{"slurm_partitions": {"p": {"groups": ["gpus"]}}}, {"slurm_node_groups": {"gpus": {}}}]
)
def test_misspelt_group_in_a_variable(variables):
    assert "Did you mean gpu?" in refusal(NODES, {"gpu": ["n1"]}, **variables)


def test_cluster_variable_counts_wherever_it_is_set_but_must_agree():
    one = {"n1": {**DECLARED, "slurm_conf": {"KillWait": 5}}}
    assert conf_of({**NODES, **one}).get("KillWait") == "5"

    two = {**one, "n2": {**DECLARED, "slurm_conf": {"KillWait": 6}}}
    assert "one value on n1 and another on n2" in refusal(two)


def test_cluster_names_divide_the_hosts():
    beta = {"slurm_cluster_name": "beta"}

    clusters, findings = read({"n1": {}, "m1": beta}, {"slurm_controller": ["ctl", "btl"]}, {"btl": beta})

    assert {each.name: list(each.hosts) for each in clusters} == {
        "cluster": ["ctl", "n1"],
        "beta": ["btl", "m1"],
    }
    assert findings == []


def test_a_stray_cluster_name_is_an_error():
    text = refusal({"n1": DECLARED, "n2": {**DECLARED, "slurm_cluster_name": "alhpa"}})

    assert text.startswith("n2: error: The cluster alhpa has no controller.")


def test_cluster_name_may_come_from_slurm_conf_but_not_contradict():
    assert conf_of(NODES, slurm_conf={"ClusterName": "b"}).get("ClusterName") == "b"
    assert "slurm_conf.ClusterName" in refusal(NODES, slurm_conf={"ClusterName": "b"}, slurm_cluster_name="a")
    assert "no name for a cluster" in refusal(NODES, slurm_cluster_name="../etc")


def test_text_from_ini_files_gets_its_type():
    given = {"slurm_timeout": "30", "slurm_configless": "Yes", "slurm_remeasure": "n[1,3-4], gpu1"}

    variables = read(NODES, **given)[0][0].variables

    assert [variables[name] for name in given] == [30, True, ["n[1,3-4]", "gpu1"]]
    assert "slurm_timeout: This must be a whole number" in refusal(NODES, slurm_timeout="soon")
    assert "slurm_conf: This must be a mapping" in refusal(NODES, slurm_conf=["KillWait=5"])
