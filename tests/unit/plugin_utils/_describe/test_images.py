import os
import subprocess

import pytest

from tests.inventories import conf_of, facts, refusal, rendered

NODES = {
    "n1": {**facts("n1", "10.0.0.2"), "slurm_required_mounts": ["/home", "/scratch"]},
    "n2": {**facts("n2", "10.0.0.3"), "slurm_required_mounts": ["/home"]},
}
IMAGED = {"slurm_image_nodes": {"w[1-2]": {"CPUs": 4, "RealMemory": 500}}}
SCRIPT = "#!/bin/sh\n"


def stand_ins(folder, **programs):
    for name, text in programs.items():
        (folder / name).write_text(f"#!/bin/sh\n{text}\n")
        (folder / name).chmod(0o755)
    return {"PATH": f"{folder}:{os.environ['PATH']}"}


def test_image_nodes_are_static_ones_that_fetch_their_files():
    cloud = {
        "slurm_cloud_nodes": {"c1": {"CPUs": 1, "RealMemory": 500}},
        "slurm_resume_program": SCRIPT,
        "slurm_suspend_program": SCRIPT,
    }
    conf = conf_of(NODES, **IMAGED)

    assert (conf.nodes["w2"].get("CPUs"), conf.nodes["w2"].get("State")) == ("4", "")
    assert "enable_configless" in conf.options("SlurmctldParameters")
    assert conf_of(NODES, **IMAGED, **cloud).get("SuspendExcNodes") == "n[1-2],w[1-2]"
    assert conf_of(NODES, version="22.05", **IMAGED).get("TreeWidth") == ""


@pytest.mark.parametrize(
    ("nodes", "words"),
    [
        ({"w1": {"CPUs": 1}}, "slurm_image_nodes.w1: Such a node can't be measured"),
        ({"n2": {"CPUs": 1, "RealMemory": 1}}, "n2 is defined already"),
    ],
)
def test_a_mistake_is_refused(nodes, words):
    assert words in refusal(NODES, slurm_image_nodes=nodes)


@pytest.mark.parametrize("job_tmp", [True, False])
@pytest.mark.parametrize("kind", ["image", "cloud"])
def test_the_script_that_is_sent_brings_the_others_to_nodes_that_no_run_visits(tmp_path, kind, job_tmp):
    variables = {
        **IMAGED,
        "slurm_job_tmp": job_tmp,
        "slurm_job_tmp_base": f"{tmp_path}/jobs",
        "slurm_config_dir": f"{tmp_path}/conf",
        "slurm_conf": {"SlurmdSpoolDir": f"{tmp_path}/spool"},
        "slurm_prologs": {"own": '#!/bin/sh\necho "it\'s run"\n'},
    }
    text = rendered(NODES, **variables)[0].config["slurmwright-hooks"]
    text = text.replace("/etc/slurmwright/image", str(tmp_path / "image"))
    (tmp_path / "sent").write_text(text)
    (tmp_path / kind).touch()
    env = {"SLURM_SCRIPT_CONTEXT": "prolog_slurmd", "SLURM_JOB_ID": "7", "SLURM_JOB_UID": str(os.getuid())}
    env["SLURM_JOB_GID"] = str(os.getgid())

    done = subprocess.run(["/bin/sh", tmp_path / "sent"], env=env, capture_output=True, text=True)

    assert done.stdout == "it's run\n"
    checks = [each.read_text() for each in tmp_path.glob("conf/hooks/health-check")]
    assert [("\nmounted /home\n" in each, "/scratch" in each) for each in checks] == [(True, False)] * (
        kind == "image"
    )


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], 'options="--conf-server ctl:6817"\n'),
        ([], 'secret=""\n'),
        (["--with-key"], 'secret="a2V5"\n'),
        (["--dynamic", "Feature=a"], "-Z --conf 'Feature=a'\"\n"),
        (["w1"], None),
        (["--dynamic", "Feature=$(id)"], None),
    ],
)
def test_the_script_for_an_image_has_the_key_only_if_asked(tmp_path, arguments, words):
    (tmp_path / "generator").write_bytes(rendered(NODES, **IMAGED)[0].secret("boot-script"))
    env = stand_ins(tmp_path, scontrol="echo slurm 24.11.5", base64="echo a2V5", id="echo 64030")

    done = subprocess.run(
        ["sh", tmp_path / "generator", "--image", *arguments], env=env, capture_output=True, text=True
    )

    assert done.returncode == (0 if words else 2)
    assert (words or "") in done.stdout
    assert not subprocess.run(["sh", "-n"], input=done.stdout, text=True).returncode


def test_an_image_for_slurms_own_authentication_keeps_no_munge_key(tmp_path):
    (tmp_path / "generator").write_bytes(
        rendered(NODES, **IMAGED, slurm_auth="slurm")[0].secret("boot-script")
    )
    version, quiet = "echo slurm 24.11.5", dict.fromkeys(("getent", "systemctl"), "")
    env = stand_ins(tmp_path, scontrol=version, slurmd=version, id="echo 64030", **quiet)
    script = subprocess.check_output(["sh", tmp_path / "generator", "--image"], env=env, text=True)
    keys = [tmp_path / "etc/munge/munge.key", tmp_path / "etc/slurm/slurm.key"]
    for key in keys:
        key.parent.mkdir(parents=True)
        key.touch()
    script = script.replace("/etc/", f"{tmp_path}/etc/").replace("/run/", f"{tmp_path}/run/")

    said = subprocess.check_output(["sh", "-s", "--", "--check"], input=script, env=env, text=True)

    assert {*(f"changed: removes {key}" for key in keys), "changed: disables munge"} <= {*said.splitlines()}


@pytest.mark.parametrize(
    ("shown", "state", "drains"),
    [
        ("reboot^ fan : reboot issued", "DOWN+DRAIN+REBOOT_ISSUED", False),
        ("reboot^ kernel : reboot issued", "DOWN+REBOOT_ISSUED", True),
        ("drained fan", "IDLE+DRAIN", False),
        ("idle none", "IDLE", True),
    ],
)
def test_the_health_check_keeps_someone_elses_drain_also_through_a_reboot(tmp_path, shown, state, drains):
    nodes = {"n1": {**facts("n1", "10.0.0.2"), "slurm_required_mounts": [f"{tmp_path}/gone"]}}
    text = (
        rendered(nodes)[0].secret("health-check").decode().replace("export PATH=", f"export PATH={tmp_path}:")
    )
    scontrol = f'case $1 in show) echo "   State={state} " ;; *) echo "$3" ;; esac'
    stand_ins(tmp_path, sinfo=f"echo '{shown}'", scontrol=scontrol)

    said = subprocess.check_output(["/bin/sh", "-c", text], env={"SLURMD_NODENAME": "n1"}, text=True)

    assert said == "State=DRAIN\n" * drains
