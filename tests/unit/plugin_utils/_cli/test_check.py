import json
import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from ansible_collections.slurmwright.cluster.plugins.plugin_utils._catalog import all_rules
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._cli.main import main
from tests.generated_docs import rules_page

ROOT = Path(__file__).parents[4]
SOUND = "ClusterName=lab\nSlurmctldHost=ctl1\nNodeName=n[1-4]\nPartitionName=batch Nodes=ALL Default=YES\n"


@pytest.fixture
def check(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(files, *arguments):
        for name, text in files.items():
            Path(name).parent.mkdir(exist_ok=True)
            Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return main(["check", "--slurm-version", "24.11", *arguments]), "".join(capsys.readouterr())

    return run


def test_text_shows_place_line_and_fix(check):
    status, output = check({"etc/slurm.conf": f"{SOUND}MaxJobCont=5\n"}, "etc")

    assert status == 1
    assert output.splitlines() == [
        "etc/slurm.conf:5: error: MaxJobCont is not a key of slurm.conf, "
        "so Slurm 24.11 would refuse the file. [unknown-key]",
        "     5 | MaxJobCont=5",
        "   fix: Did you mean MaxJobCount?",
        "1 error and no warnings in 1 file, for Slurm 24.11.",
    ]


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ([], 0),
        (["--strict"], 1),
        (["--strict", "--ignore", "out-of-range"], 0),
        (["--ignore", "out-of-rang"], 2),
    ],
)
def test_a_warning_fails_only_when_strict(check, arguments, status):
    assert check({"slurm.conf": f"{SOUND}MinJobAge=1\n"}, ".", *arguments)[0] == status


@pytest.mark.parametrize("arguments", [["nowhere"], ["."], ["--slurm-version", "new", "."]])
def test_misuse_is_one_line_and_status_2(check, arguments):
    status, output = check({}, *arguments)

    assert (status, output.count("\n")) == (2, 1)


def test_the_formats_for_pipelines_carry_the_same_finding(check):
    files = {"slurm.conf": f"{SOUND}<b>\x01\n"}

    (finding,) = json.loads(check(files, "slurm.conf", "--format", "json")[1])["findings"]
    (result,) = json.loads(check(files, "slurm.conf", "--format", "sarif")[1])["runs"][0]["results"]
    (failure,) = ElementTree.fromstring(check(files, "slurm.conf", "--format", "junit")[1]).iter("failure")

    assert (finding["rule"], finding["file"], finding["line"]) == ("syntax-error", "slurm.conf", 5)
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "slurm.conf"},
        "region": {"startLine": 5},
    }
    assert finding["message"] == failure.get("message")


def test_files_of_one_configuration_are_checked_once(check):
    files = {"slurm.conf": f"{SOUND}Include more.conf\n", "more.conf": "Typo=1\n", "cgroup.conf": ""}

    assert "1 error and no warnings in 3 files" in check(files, *files)[1]


def test_a_lone_file_is_not_blamed_for_absent_siblings_unless_their_folder_is_named(check):
    files = {"tmp/source": f"{SOUND}Include more.conf\nTopologyPlugin=topology/tree\n", "etc/more.conf": ""}

    assert check(files, "tmp/source")[0] == 0
    assert check(files, "tmp/source", "--config-dir", "etc")[0] == 1


def test_binary_and_latin_1_files(check):
    assert "[binary-file]" in check({"slurm.conf": SOUND.encode("utf-16")}, ".")[1]
    assert check({"slurm.conf": f"# Größe\n{SOUND}".encode("latin-1")}, ".", "--strict")[0] == 0


@pytest.mark.parametrize("name", ["slurm.conf", "slurmdbd.conf"])
@pytest.mark.parametrize(
    "line",
    [
        "{key}=a hunter2",
        "{key}=a hunter2=b",
        "{key} hunter2",
        "{key}: hunter2",
        "{key}=\nhunter2",
        "{key}=\nhunter2==",
        "{key}=a#hunter2",
        "{key}='hunter2'",
        "{key}=hunter2\n{key}=hunter2",
        "{key}=a \\\n hunter2",
        "{key}x=hunter2",
        "SlurmUser= {key}=hunter2",
        "SlurmUser=slurm {key}=hunter2",
        "JobCompLocation=https://user:hunter2@host/",
    ],
)
def test_no_password_is_printed(check, name, line):
    key, sound = ("JobCompPass", SOUND) if name == "slurm.conf" else ("StoragePass", "DbdHost=db\n")

    status, output = check({name: f"{sound}{line.format(key=key)}\n"}, name, "--strict")

    assert status == 1
    assert "hunter2" not in output


def test_the_installed_version_is_used_and_named(tmp_path, monkeypatch, capsys):
    (tmp_path / "slurm.conf").write_text(SOUND)
    (tmp_path / "slurmctld").write_text("#!/bin/sh\necho slurm-wlm 23.02.7\n")
    (tmp_path / "slurmctld").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))

    assert main(["check", str(tmp_path)]) == 0
    assert "Slurm 23.02.7 (installed here)" in capsys.readouterr().out


def test_every_rule_is_explained_and_listed(capsys):
    page = rules_page()

    assert main(["explain", "unknown-key"]) == 0
    assert "mpi.conf" in capsys.readouterr().out
    assert {"memory-overstated", "unknown-key"} <= {rule.name for rule in all_rules()}
    assert [rule.name for rule in all_rules() if f"\n## {rule.name}\n" not in page] == []


def test_the_command_imports_no_ansible():
    code = f"import sys, {main.__module__} as m; m.main(['explain']); sys.exit('ansible' in sys.modules)"

    subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True, capture_output=True)


def test_it_guards_a_template_task_and_serves_as_a_module(tmp_path):
    validate = f"{sys.executable} -m {main.__module__} check --slurm-version 24.11 %s"
    warns = {"files": {"slurm.conf": f"{SOUND}MinJobAge=1\n"}, "slurm_version": 22.05}
    tasks = [
        {"copy": {"content": SOUND, "dest": f"{tmp_path}/slurm.conf", "validate": validate}},
        {
            "copy": {"content": "Typo=1\n", "dest": f"{tmp_path}/slurm.conf", "validate": validate},
            "ignore_errors": True,
        },
        {"slurmwright.cluster.validate_config": {"path": str(tmp_path), "strict": True}},
        {"slurmwright.cluster.validate_config": warns, "register": "lax"},
        {
            "slurmwright.cluster.validate_config": {**warns, "strict": True},
            "register": "strict",
            "ignore_errors": True,
        },
        {
            "assert": {
                "that": [
                    "strict is failed",
                    "lax.findings[0].rule == 'out-of-range'",
                    "lax.slurm_version == '22.05'",
                ]
            }
        },
    ]
    (tmp_path / "play.json").write_text(
        json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": tasks}])
    )
    environment = {**os.environ, "ANSIBLE_COLLECTIONS_PATH": str(ROOT), "PYTHONPATH": str(ROOT)}

    done = subprocess.run(
        [sys.executable, "-m", "ansible", "playbook", tmp_path / "play.json"],
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )

    assert done.returncode == 0, done.stdout + done.stderr
    assert (tmp_path / "slurm.conf").read_text() == SOUND
