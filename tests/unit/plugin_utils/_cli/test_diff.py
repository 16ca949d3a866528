import json
import subprocess
import sys

import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._host import installed
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._cli.main import main
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._describe.model import HEADER
from tests.inventories import DECLARED, read, render_clusters

MAIN = "ansible_collections.slurmwright.cluster.plugins.plugin_utils._cli.main"
OLD = "ClusterName=a\nSlurmctldHost=ctl\nNodeName=n[1-2]\nPartitionName=p Nodes=ALL Default=YES\n"
RUNNER = {"slurm.conf": f"{OLD}Epilog=/etc/slurm/run\n", "run": "#!/bin/sh\nrun-parts /etc/slurm/parts\n"}
STACK = {"plugstack.conf": "include /etc/slurm/plugstack.conf.d/*.conf\n"}


@pytest.fixture
def diff(tmp_path, pytestconfig):
    def run(new, *options):
        for name, text in (("old", OLD), ("new", new)):
            (tmp_path / name).mkdir(exist_ok=True)
            if text:
                (tmp_path / name / "slurm.conf").write_text(text)
        argv = [
            sys.executable,
            "-m",
            MAIN,
            "diff",
            tmp_path / "old",
            tmp_path / "new",
            "--slurm-version=24.11",
        ]
        return subprocess.run([*argv, *options], capture_output=True, text=True, cwd=pytestconfig.rootpath)

    return run


@pytest.mark.parametrize(
    ("new", "action", "rules", "status"),
    [
        (OLD.lower() + "# a comment\n", "none", [], 0),
        (OLD.replace("[1-2]", "1"), "reconfigure", ["node-removed"], 0),
        (OLD.replace("=a", "=b"), "restart", ["cluster-name-changed"], 1),
    ],
)
def test_json_has_action_changes_and_findings(diff, new, action, rules, status):
    done = diff(new, "--format=json")

    result = json.loads(done.stdout)
    assert (result["action"], [each["rule"] for each in result["findings"]]) == (action, rules)
    assert (bool(result["changes"]), done.returncode) == (action != "none", status)


@pytest.mark.parametrize(
    ("old", "new", "changes", "rules"),
    [
        ({"job_submit.lua": "a"}, {"job_submit.lua": "b"}, ["changes job_submit.lua"], []),
        ({"plugstack.conf": "a"}, {}, ["removes plugstack.conf"], []),
        pytest.param({"plugstack.conf": "a"}, {"slurm.conf": HEADER + OLD}, [], [], id="install-leaves-it"),
        pytest.param(
            {"slurm.conf": f"{OLD}Prolog=/etc/slurm/p.d/*\n", "p.d/a": "#!/bin/sh\na", "p.d/b": "#!/bin/sh"},
            {"slurm.conf": f"{OLD}Prolog=/etc/slurm/p.d/*\n", "p.d/a": "#!/bin/sh\nb", "notes": "unread"},
            ["changes p.d/a", "removes p.d/b"],
            [],
            id="prologs",
        ),
        pytest.param(
            {**RUNNER, "parts/10": "a"}, {**RUNNER, "parts/10": "b"}, ["changes parts/10"], [], id="run-parts"
        ),
        pytest.param(
            STACK,
            {**STACK, "plugstack.conf.d/pyxis.conf": "required spank_pyxis.so"},
            ["adds plugstack.conf.d/pyxis.conf"],
            [],
            id="plugstack-include",
        ),
        pytest.param(
            {"acct_gather.conf": "ProfileInfluxDBPass=a\\#\n"},
            {"acct_gather.conf": "ProfileInfluxDBPass=NOT-SET:vault_x\n"},
            [],
            ["secret-not-set"],
            id="stand-in",
        ),
        pytest.param(
            {"slurm.conf": f"{OLD}SchedulerType=sched/ours\n"},
            {"slurm.conf": f"SchedulerType=sched/ours\n{OLD}"},
            [],
            [],
            id="no-change-no-new-error",
        ),
        pytest.param(
            {"slurm.conf": f"{OLD}SchedulerType=sched/ours\n"},
            {"slurm.conf": f"SchedulerType=sched/ours\n{OLD}KillWait=7\n"},
            ["KillWait 30 -> 7"],
            ["unknown-plugin"],
            id="a-change-needs-sound-files",
        ),
    ],
)
def test_what_is_compared(tmp_path, capsys, old, new, changes, rules):
    for side, files in (("old", old), ("new", new)):
        (tmp_path / side).mkdir()
        for name, text in {"slurm.conf": OLD, **files}.items():
            (tmp_path / side / name).parent.mkdir(exist_ok=True)
            (tmp_path / side / name).write_text(text)

    main(["diff", str(tmp_path / "old"), str(tmp_path / "new"), "--slurm-version=24.11", "--format=json"])

    result = json.loads(capsys.readouterr().out)
    assert (result["changes"], [each["rule"] for each in result["findings"]]) == (changes, rules)


def test_with_no_version_at_hand_it_is_the_newest_that_the_old_side_suits(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(installed, "installed_version", lambda programs: None)
    for side, more in (("old", ""), ("new", "KillWait=7\n")):
        (tmp_path / side).write_text(f"{OLD}SelectType=select/cons_res\n{more}")

    assert main(["diff", str(tmp_path / "old"), str(tmp_path / "new")]) == 0
    assert "On Slurm 23.02 (a guess" in capsys.readouterr().out


def test_a_new_side_that_slurm_would_refuse_fails(diff):
    done = diff(OLD + "KillWiat=5\n")

    assert (done.returncode, "KillWait" in done.stdout) == (1, True)


def test_a_folder_without_slurm_conf_is_misuse(diff):
    done = diff("")

    assert (done.returncode, "holds no slurm.conf" in done.stderr) == (2, True)


def test_a_name_with_a_no_break_space_is_compared_like_any_other(diff):
    assert "adds n3\xa0CPUs=2" in diff(f"{OLD}NodeName=n3\xa0CPUs=2\n").stdout


def test_rendered_folders_differ_in_every_file_that_the_inventory_describes(tmp_path, capsys):
    def render(side, **variables):
        clusters, _ = read({"n1": DECLARED}, slurm_render_dir=str(tmp_path / side), **variables)
        return render_clusters(clusters)[0].data["folders"]["cluster"]

    before = {"slurm_prologs": {"a": "#!/bin/sh\ntrue"}, "slurm_files": {"plugstack.conf.d/x.conf": "a"}}
    old, _ = render("old", **before), render("new", **before)
    new = render("new", slurm_prologs={"a": "#!/bin/sh\nfalse"})

    main(["diff", old, new, "--slurm-version=26.05", "--format=json"])

    changes = json.loads(capsys.readouterr().out)["changes"]
    assert changes == ["changes hooks/prolog.d/a", "removes plugstack.conf.d/x.conf"]
