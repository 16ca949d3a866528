"""slurm_defaults: false, on hosts that have been measured."""

from tests.inventories import conf_of, facts, refusal, rendered

GPU = {
    "vendor": "nvidia",
    "type": "a100",
    "mig_profile": None,
    "bus_id": "1",
    "files": ["/dev/nvidia0"],
    "sockets": [0],
}


def measured(name, **more):
    return {**facts(name), "slurm_gpus": [GPU], "slurm_installed": {"pmix": True}, **more}


def test_the_files_hold_only_what_the_inventory_says():
    bundle, findings = rendered(
        {"n1": measured("box", slurm_node={"CPUs": 4})},
        others={"ctl": measured("head")},
        slurm_defaults=False,
        slurm_conf={
            "TaskPlugin": "task/cgroup",
            "SlurmUser": "slurm",
            "SlurmdLogFile": "/log/d",
            "SelectTypeParameters": "CR_CPU_Memory",
        },
        slurm_cloud_nodes={"c1": {}},
        slurm_partitions={"z": {}, "a": {}},
    )

    assert (findings, bundle.extras, list(bundle.config)) == ([], [], ["slurm.conf"])
    assert [line for line in bundle.config["slurm.conf"].splitlines()[1:] if line] == [
        "ClusterName=cluster",
        "SlurmctldHost=ctl",
        "SelectTypeParameters=CR_CPU_Memory",
        "SlurmdLogFile=/log/d",
        "SlurmUser=slurm",
        "TaskPlugin=task/cgroup",
        "NodeName=c1 State=CLOUD",
        "NodeName=n1 CPUs=4",
        "PartitionName=z Nodes=ALL",
        "PartitionName=a Nodes=ALL",
    ]


def test_a_new_node_that_declares_no_size_is_measured():
    conf = conf_of({"n1": measured("n1")}, slurm_defaults=False)

    assert [conf.nodes["n1"].get(key) for key in ("CPUs", "NodeAddr", "Gres")] == [
        "16",
        "10.0.0.9",
        "gpu:a100:1",
    ]
    assert conf.get("GresTypes") == "gpu"


def test_what_is_asked_for_is_still_given():
    node = measured("n1", slurm_node={"CPUs": 4}, slurm_use_gpus=True, slurm_network="10.0.0.0/8")

    conf = conf_of({"n1": node}, slurm_defaults=False, slurm_job_tmp=True, slurm_pmix=True)

    assert conf.nodes["n1"].values == {"NodeAddr": "10.0.0.9", "CPUs": "4", "Gres": "gpu:a100:1"}
    assert (conf.get("MpiDefault"), conf.get("Prolog")) == ("pmix", "/etc/slurm/hooks/prolog")


def test_the_stand_in_for_a_secret_reaches_no_host():
    said = refusal(
        {"n1": measured("n1")},
        slurm_conf={"JobCompPass": "NOT-SET:vault_job_comp_pass"},
        slurm_ignore_rules=["secret-not-set", "secret-readable"],
    )

    assert "Set vault_job_comp_pass" in said


def test_another_roles_variable_that_resembles_a_newer_one_of_ours_is_no_error():
    bundle, findings = rendered(
        {"n1": measured("n1")}, slurm_user={}, slurm_gres_config=[], slurmctl_config_dir="/"
    )

    assert bundle
    assert [each.severity for each in findings] == ["warning", "warning"]
