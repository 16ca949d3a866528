import subprocess

import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._config.releases import RELEASES
from ansible_collections.slurmwright.cluster.plugins.module_utils._rules.config import check_config
from tests.inventories import DECLARED, conf_of, refusal, rendered

STATIC = {"n1": DECLARED, "n3": DECLARED}
SCRIPT = "#!/bin/sh\ntrue\n"
PROGRAMS = {"slurm_resume_program": SCRIPT, "slurm_suspend_program": SCRIPT}
CLOUD = {"slurm_cloud_nodes": {"burst-[0-99]": {"CPUs": 8, "RealMemory": "30G"}}, **PROGRAMS}


def installed(bundle):
    return {extra.path.rpartition("/")[2]: extra for extra in bundle.extras}


@pytest.mark.parametrize("release", [str(each) for each in RELEASES])
@pytest.mark.parametrize("variables", [CLOUD, {"slurm_dynamic_nodes": 100}], ids=["cloud", "dynamic"])
def test_every_release_gets_settings_without_a_warning(release, variables):
    bundle, findings = rendered(STATIC, version=release, **variables)

    assert [*findings, *check_config(bundle.config, release)] == []


@pytest.mark.parametrize(
    ("release", "typed", "width", "registers"),
    [
        ("22.05", {}, "65533", True),
        ("23.02", {}, "65533", True),
        ("23.02", {"SlurmctldParameters": ["cloud_dns"]}, "", False),
        ("23.11", {}, "", False),
    ],
)
def test_addresses_are_learnt_in_the_way_of_the_release(release, typed, width, registers):
    conf = conf_of(STATIC, version=release, slurm_conf=typed, **CLOUD)

    assert conf.get("TreeWidth") == width
    assert ("cloud_reg_addrs" in conf.options("SlurmctldParameters")) == registers


def test_cloud_nodes_get_a_whole_layout_and_share_the_partition():
    nodes = {"default": {"RealMemory": 100, "CPUs": 4}, "c[1-2]": {"Sockets": 2, "NodeAddr": "10.0.0.[1-2]"}}

    conf = conf_of(STATIC, slurm_cloud_nodes=nodes, **PROGRAMS)

    assert tuple(conf.nodes["c2"].line.layout) == (4, 1, 2, 2, 1)
    assert (conf.nodes["c2"].address, conf.nodes["c2"].get("State")) == ("10.0.0.2", "CLOUD")
    assert sorted(conf.partitions["batch"].nodes) == ["c1", "c2", "n1", "n3"]


@pytest.mark.parametrize(
    ("typed", "spared"),
    [
        ({}, "n[1,3]"),
        ({"SuspendExcNodes": "burst-[1,3]:1"}, "burst-[1,3]:1,n[1,3]"),
        ({"SuspendExcNodes": None}, ""),
    ],
)
def test_static_nodes_are_never_powered_down_unless_asked(typed, spared):
    assert conf_of(STATIC, slurm_conf=typed, **CLOUD).get("SuspendExcNodes") == spared


def test_dynamic_nodes_get_room_and_are_spared_or_warned_of():
    conf = conf_of(STATIC, slurm_dynamic_nodes=5, **CLOUD)
    _, findings = rendered(STATIC, version="22.05", slurm_dynamic_nodes=5, **CLOUD)

    assert (conf.get("MaxNodeCount"), conf.get("SuspendExcStates")) == ("107", "DYNAMIC_NORM")
    assert [finding.rule for finding in findings] == ["dynamic-nodes-suspended"]


@pytest.mark.parametrize(("release", "rules"), [("24.11", ["dynamic-nodes-outside-topology"]), ("25.05", [])])
def test_dynamic_nodes_in_a_topology_are_warned_of_where_they_cannot_place_themselves(release, rules):
    _, findings = rendered(STATIC, version=release, slurm_dynamic_nodes=5, slurm_switch="leaf")

    assert [finding.rule for finding in findings] == rules


def test_a_cluster_may_have_cloud_nodes_alone():
    conf = conf_of({}, **CLOUD)

    assert (len(conf.nodes), conf.get("SuspendExcNodes")) == (100, "")


def test_programs_go_to_the_controllers_where_only_slurm_reads_them(tmp_path):
    (tmp_path / "up").write_text("#!/bin/sh\nsecret\n")

    bundle, _ = rendered(STATIC, **{**CLOUD, "slurm_resume_program": str(tmp_path / "up")})

    resume = installed(bundle)["resume"]
    assert (resume.file.content, resume.file.mode, resume.file.owner) == (
        b"#!/bin/sh\nsecret\n",
        0o700,
        "slurm",
    )
    assert resume.hosts == {"ctl"}
    assert f"ResumeProgram={resume.path}\n" in bundle.config["slurm.conf"]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"slurm_resume_program": None}, "slurm_resume_program: Cloud nodes need a ResumeProgram"),
        ({"slurm_resume_program": "/no/such"}, "Cannot read /no/such"),
        ({"slurm_resume_program": "echo\necho"}, "starts with `#!`"),
        ({"slurm_resume_program": "#!/bin/sh\r\ntrue\r\n"}, "Windows line ends"),
        ({"slurm_cloud_nodes": {"c1": {"CPUs": 1}}}, "slurm_cloud_nodes.c1: A cloud node can't be measured"),
        ({"slurm_cloud_nodes": {"n[1-2]": {"CPUs": 1, "RealMemory": 1}}}, "n1 is defined already"),
        ({"slurm_cloud_nodes": {"c1": {"CPUs": 1, "RealMemory": 1, "State": "IDLE"}}}, "c1.State"),
        ({"slurm_cloud_nodes": {"c1": {"CPUs": 1, "RealMemroy": 1}}}, "Did you mean RealMemory?"),
        ({"slurm_dynamic_nodes": 1, "slurm_conf": {"SelectType": "select/linear"}}, "select/cons_tres"),
    ],
)
def test_a_mistake_is_refused_with_its_place(change, words):
    assert words in refusal(STATIC, **{**CLOUD, **change})


@pytest.mark.parametrize(
    ("arguments", "options"),
    [
        (["burst-7"], "-N burst-7"),
        (["--dynamic"], "-Z"),
        (["--dynamic", "Feature=a,b", "Weight=2"], "-Z --conf 'Feature=a,b Weight=2'"),
        ([], None),
        (["a", "b"], None),
        (["a;reboot"], None),
        (["--dynamic", "Feature=$(reboot)"], None),
    ],
)
def test_the_boot_script_names_the_node_and_takes_nothing_but_names(arguments, options, tmp_path):
    generator = tmp_path / "boot-script"
    generator.write_bytes(installed(rendered(STATIC, **CLOUD)[0])["boot-script"].file.content)

    done = subprocess.run(["sh", generator, *arguments], capture_output=True, text=True)

    assert done.returncode == (0 if options else 2)
    assert (f'options="--conf-server ctl:6817 {options}"\n' in done.stdout) == bool(options)
    assert not subprocess.run(["sh", "-n"], input=done.stdout, text=True).returncode
