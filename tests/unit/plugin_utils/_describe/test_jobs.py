"""The features that shape what a job finds on its node."""

import os
import subprocess

import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._host.surroundings import Surroundings
from ansible_collections.slurmwright.cluster.plugins.module_utils._rules.config import check_config
from ansible_collections.slurmwright.cluster.plugins.module_utils._rules.hardware import check_hardware
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._describe.bundle import Bundle
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._describe.render import render
from tests.inventories import DECLARED, conf_of, facts, read, refusal, rendered

NODES = {"n1": DECLARED}
SCRIPT = "#!/bin/sh\ntrue\n"


def gpu_node(name="n1", count=3, plugins=(), **variables):
    gpus = [
        {
            "vendor": "nvidia",
            "type": "a100",
            "mig_profile": None,
            "bus_id": str(n),
            "files": [f"/dev/nvidia{n}"],
            "sockets": [n // 2],
        }
        for n in range(count)
    ]
    address = f"10.0.1.{name[1:]}"
    return {
        **facts(name, address),
        "slurm_gpus": gpus,
        "slurm_installed": {"plugins": list(plugins)},
        **variables,
    }


def sound(nodes, version="24.11", **variables):
    bundle, findings = rendered(nodes, version=version, **variables)
    assert [*findings, *check_config(bundle.config, version)] == []
    return bundle


def gres_lines(bundle):
    return bundle.config["gres.conf"].splitlines()[1:]


def test_measured_gpus_give_gres_types_and_gres_conf():
    bundle = sound({"n1": gpu_node(), "n2": gpu_node("n2")})

    assert "GresTypes=gpu\n" in bundle.config["slurm.conf"]
    assert " Gres=gpu:a100:3" in bundle.config["slurm.conf"]
    assert gres_lines(bundle) == [
        "NodeName=n[1-2] Name=gpu Type=a100 Cores=0-3 Flags=nvidia_gpu_env File=/dev/nvidia[0-1]",
        "NodeName=n[1-2] Name=gpu Type=a100 Cores=4-7 Flags=nvidia_gpu_env File=/dev/nvidia2",
    ]


def test_autodetect_only_where_the_plugin_is():
    lines = gres_lines(sound({"n1": gpu_node(plugins=["gpu_nvml"]), "n2": gpu_node("n2")}))

    assert [line for line in lines if "AutoDetect" in line] == [
        "NodeName=n1 Name=gpu Type=a100 AutoDetect=nvml File=/dev/nvidia[0-2]"
    ]


def test_a_declared_gres_wins_but_may_not_overstate():
    (line,) = gres_lines(sound({"n1": gpu_node(slurm_node={"Gres": "gpu:big:2"})}))

    assert "Type=big" in line
    assert line.endswith("/dev/nvidia[0-1]")
    assert "the host has 3 a100" in refusal({"n1": gpu_node(slurm_node={"Gres": "gpu:4"})})


def test_a_lost_gpu_keeps_the_definition():
    first = sound({"n1": gpu_node()})

    second, findings = rendered({"n1": gpu_node(count=2)}, deployed=first.measured)

    assert (second.config, [each.rule for each in findings]) == (first.config, ["hardware-lost"])


@pytest.mark.parametrize(
    ("version", "prologs"),
    [("23.11", ["/etc/slurm/hooks/prolog"]), ("24.05", ["/etc/slurm/hooks/prolog", "/opt/site"])],
)
def test_a_typed_prolog_runs_beside_ours(version, prologs):
    variables = {"slurm_conf": {"Prolog": "/opt/site"}, "version": version}

    assert conf_of(NODES, **variables).settings["Prolog"] == prologs
    assert ("/opt/site" in sound(NODES, **variables).config["hooks/prolog"]) == (len(prologs) == 1)


@pytest.mark.parametrize(("kind", "ran"), [("prolog", ["a"]), ("epilog", ["a", "b"])])
def test_a_failure_ends_a_prolog_but_not_an_epilog(tmp_path, kind, ran):
    scripts = {"b": "#!/bin/sh\necho b\n", "a": "#!/bin/sh\necho a; exit 3\n"}
    for name, text in sound(NODES, slurm_job_tmp=False, **{f"slurm_{kind}s": scripts}).config.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text.replace("/etc/slurm", str(tmp_path)))
        (tmp_path / name).chmod(0o755)

    done = subprocess.run([tmp_path / "hooks" / kind], capture_output=True, text=True)

    assert (done.stdout.split(), done.returncode) == (ran, 3)


@pytest.mark.parametrize(("version", "key"), [("22.05", "JobContainerType"), ("26.05", "NamespaceType")])
def test_private_tmp_uses_the_releases_plugin(version, key):
    assert f"\n{key}=" in sound(NODES, version, slurm_private_tmp=True).config["slurm.conf"]


CLOUD = {
    "slurm_cloud_nodes": {"c1": DECLARED["slurm_node"]},
    "slurm_resume_program": SCRIPT,
    "slurm_suspend_program": SCRIPT,
}


def test_before_23_11_cloud_nodes_get_job_temp_only_on_request_and_then_with_their_boot_script():
    assert conf_of(NODES, version="23.02", **CLOUD).get("Prolog") == ""
    boot = rendered(NODES, version="23.02", slurm_job_tmp=True, **CLOUD)[0].secret("boot-script")
    assert b"/etc/slurm/hooks/job-tmp.prolog" in boot


@pytest.mark.parametrize("version", ["23.11", "26.05"])
def test_cloud_nodes_get_job_temp_from_one_script_that_the_controller_sends(tmp_path, version):
    variables = {
        "slurm_job_tmp_base": f"{tmp_path}/jobs",
        "slurm_conf": {"SlurmdSpoolDir": f"{tmp_path}/d"},
        **CLOUD,
    }
    bundle, conf = sound(NODES, version, **variables), conf_of(NODES, version=version, **variables)
    (tmp_path / "script").write_text(bundle.config["slurmwright-hooks"])

    def run(context):
        env = {"SLURM_SCRIPT_CONTEXT": context, "SLURM_JOB_ID": "7"}
        env.update(SLURM_JOB_UID=str(os.getuid()), SLURM_JOB_GID=str(os.getgid()))
        script = conf.get("TaskProlog") if context == "prolog_task" else tmp_path / "script"
        return subprocess.check_output(["/bin/sh", script], env=env, text=True)

    assert conf.get("Prolog") == conf.get("Epilog") == "slurmwright-hooks"
    assert conf.get("TaskProlog") == f"{tmp_path}/d/conf-cache/slurmwright-hooks"
    assert conf.get("TaskProlog") in [each.path for each in bundle.extras]
    assert run("prolog_slurmd") + run("prolog_task") == f"export TMPDIR={tmp_path}/jobs/7\n"
    assert run("epilog_slurmd") + run("prolog_task") == ""


@pytest.mark.parametrize(
    "typed", [{"SlurmdSpoolDir": "/var/spool/%n"}, {"Epilog": None}, {"TaskProlog": "served.sh"}]
)
def test_cloud_nodes_go_without_job_temp_where_it_would_break_their_jobs(typed):
    assert conf_of(NODES, version="25.11", slurm_conf=typed, **CLOUD).get("Prolog") == ""


@pytest.mark.parametrize(
    ("able", "variables", "default", "severities"),
    [
        ((True, True), {}, "pmix", []),
        ((True, False), {}, "", ["warning"]),
        ((False, False), {}, "", []),
        ((True, None), {}, "pmix", []),
        ((True, True), {"slurm_pmix": False}, "", []),
        ((True, False), {"slurm_conf": {"MpiDefault": "pmix"}}, None, ["error"]),
    ],
)
def test_pmix_is_used_where_it_loads(able, variables, default, severities):
    ctl, n1 = ({"slurm_installed": {"pmix": each}} for each in able)

    bundle, findings = rendered({"n1": {**DECLARED, **n1}}, others={"ctl": ctl}, **variables)

    assert [each.severity for each in findings] == severities
    assert (bundle and ("pmix" if "MpiDefault=pmix" in bundle.config["slurm.conf"] else "")) == default


def test_only_logs_in_other_places_get_a_rule_of_ours():
    def rules(**typed):
        return [
            each.file.content for each in sound(NODES, slurm_conf=typed).extras if "logrotate" in each.path
        ]

    assert rules() == []
    assert b'"/log/*.log" {' in rules(SlurmdLogFile="/log/%n.log")[0]


def test_spank_lines():
    plugins = [{"path": "/lib/a.so", "args": ["x=1"]}, {"path": "b.so", "required": "no"}]

    lines = sound(NODES, slurm_spank_plugins=plugins).config["plugstack.conf"].splitlines()

    assert lines[1:3] == ["required /lib/a.so x=1", "optional b.so"]


@pytest.mark.parametrize(
    ("variables", "said"),
    [
        ({"slurm_job_tmp_base": "/"}, "slurm_job_tmp_base"),
        ({"slurm_job_tmp_base": "/var/tmp/"}, "slurm_job_tmp_base"),
        ({"slurm_prologs": {"../x": SCRIPT}}, "plain file name"),
        ({"slurm_prologs": {"x": "#!/bin/sh\r\ntrue\r\n"}}, "Windows"),
        ({"slurm_spank_plugins": [{"path": "a.so", "arg": []}]}, "Did you mean args?"),
        ({"slurm_required_mounts": ["data"]}, "no mount point"),
        ({"slurm_gres": [{"Count": 2}]}, "Give it a Name"),
    ],
)
def test_bad_values(variables, said):
    assert said in refusal(NODES, **variables)


@pytest.mark.parametrize(
    ("typed", "small", "defaults"),
    [
        pytest.param({}, {"MaxMemPerNode": 4000}, ("2000", "", "1000"), id="per-node"),
        pytest.param({}, {"MaxMemPerNode": 4000, "Nodes": "ALL"}, ("2000", "", "250"), id="widest-node"),
        pytest.param({}, {"MaxMemPerNode": 8000}, ("2000", "", ""), id="limit-is-not-reached"),
        pytest.param({}, {"MaxMemPerNode": 0}, ("2000", "", ""), id="no-limit"),
        pytest.param({}, {"MaxMemPerNode": "UNLIMITED"}, ("2000", "", ""), id="unlimited"),
        pytest.param({}, {"MaxMemPerCPU": 500}, ("2000", "", "500"), id="per-cpu"),
        pytest.param({}, {"MaxMemPerNode": 4000, "DefMemPerNode": 99}, ("2000", "", ""), id="its-own"),
        pytest.param({"MaxMemPerNode": 8000}, {}, ("500", "", ""), id="whole-cluster"),
        pytest.param({"DefMemPerCPU": 1500}, {"MaxMemPerNode": 4000}, ("1500", "", ""), id="typed"),
    ],
)
def test_a_memory_limit_lowers_the_default_only_where_it_holds(typed, small, defaults):
    nodes = {**NODES, "n2": {"slurm_node": {"CPUs": 16, "RealMemory": 64000}}}
    partitions = {"batch": {"Default": True}, "small": {"Nodes": "n1", **small}}

    conf = conf_of(nodes, slurm_conf=typed, slurm_partitions=partitions)

    places = (conf, conf.partitions["batch"], conf.partitions["small"])
    assert tuple(each.get("DefMemPerCPU") for each in places) == defaults


def test_mig_instances_share_their_cards_file():
    node = gpu_node(count=2)
    for number, gpu in enumerate(node["slurm_gpus"]):
        files = ["/dev/nvidia0", f"/dev/nvidia-caps/nvidia-cap{number}"]
        gpu.update(type="a100_3g.20gb", mig_profile="3g.20gb", files=files)

    bundle = sound({"n1": node})

    assert " Gres=gpu:a100_3g.20gb:2" in bundle.config["slurm.conf"]
    assert [line.count("MultipleFiles=/dev/nvidia0,") for line in gres_lines(bundle)] == [1, 1]


def test_a_nodes_own_parameters_choose_its_layout():
    def hybrid(name, **declared):
        node = {**facts(name, f"10.0.1.{name[1:]}", sockets=1, cores=8, threads=1), "slurm_node": declared}
        node["slurm_cpu"]["with_ecores"] = facts(name, sockets=1, cores=12, threads=1)["slurm_cpu"]
        return node

    nodes = {"n1": hybrid("n1", Parameters="allow_ecores"), "n2": hybrid("n2")}

    conf = conf_of(nodes, version="25.11")

    assert [conf.nodes[name].get("CPUs") for name in nodes] == ["12", "8"]
    assert check_hardware(conf, nodes, "25.11") == []


def test_nvidias_device_files_are_made_before_slurmd_starts():
    bundle = sound({"n1": gpu_node(), "n2": DECLARED}, slurm_dynamic_nodes=1)

    (drop_in,) = (each for each in bundle.extras if "slurmd.service.d" in each.path)
    assert drop_in.hosts == {"n1"}
    for text in (drop_in.file.content, bundle.secret("boot-script")):
        assert b"\nExecStartPre=-+/bin/sh -c 'timeout 60 nvidia-smi" in text


@pytest.mark.parametrize(
    ("variables", "task_prolog", "rules"),
    [
        ({}, "", ["tmpdir-inherited"]),
        ({"slurm_private_tmp": True}, "", ["tmpdir-inherited"]),
        ({"slurm_job_tmp": False, "slurm_private_tmp": True}, "", []),
        ({"slurm_job_tmp": True}, "/etc/slurm/hooks/task_prolog", []),
    ],
)
def test_pyxis_meets_no_task_prolog_of_ours_unless_it_is_asked_for(variables, task_prolog, rules):
    variables = {"slurm_spank_plugins": [{"path": "spank_pyxis.so"}], **variables}

    assert conf_of(NODES, **variables).get("TaskProlog") == task_prolog
    assert [each.rule for each in rendered(NODES, **variables)[1]] == rules


def test_a_container_plugin_that_a_host_has_counts_while_that_host_is_away():
    (cluster,), _ = read({"n1": facts("n1")})
    cluster.hosts["n1"].survey = Surroundings(container_plugins=["jail.so"])
    first = render(cluster, "24.11").bundle
    stored = Bundle.restore(first.record(), first.config, b"")

    second, _ = rendered({"n1": {}}, deployed=stored.measured)

    assert "TaskProlog" not in first.config["slurm.conf"] + second.config["slurm.conf"]


def test_only_a_configless_host_with_options_of_its_own_has_them_joined_with_ours():
    (cluster,), _ = read({"n1": facts("n1"), "n2": facts("n2")}, slurm_configless=True)
    cluster.hosts["n1"].survey = Surroundings(own_options=True)

    extras = [each for each in render(cluster, "24.11").bundle.extras if "configless" in each.path]

    joined = {host: b"=$SLURMD_OPTIONS $OUR" in each.file.content for each in extras for host in each.hosts}
    assert joined == {"n1": True, "n2": False}


@pytest.mark.parametrize(("common", "other"), [({}, ""), ({"AllocNodes": "ctl1"}, "ctl1")])
def test_a_partition_that_takes_jobs_from_all_hosts_names_none(common, other):
    partitions = {
        "DEFAULT": {"LLN": True, **common},
        "open": {"AllocNodes": "ALL"},
        "other": {"Default": True},
    }

    conf = conf_of(NODES, slurm_partitions=partitions)

    assert [conf.partitions[name].get("AllocNodes") for name in ("open", "other")] == ["", other]
