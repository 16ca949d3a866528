import subprocess
import sys

import pytest

from ansible_collections.slurmwright.cluster.plugins.plugin_utils._cli import main

COMPLETE = """
COMP_WORDS=(slurmwright "$@"); COMP_CWORD=$#
"$(complete -p slurmwright | sed 's/.*-F \\([^ ]*\\).*/\\1/')" 2>/dev/null
echo "${COMPREPLY[@]}"
"""


def test_bash_completes_commands_options_rules_and_files(capsys, tmp_path):
    (tmp_path / "slurm.conf").touch()
    assert main.main(["completion", "bash"]) == 0
    script = capsys.readouterr().out + COMPLETE

    def offered(*words):
        argv = ["bash", "-s", "--", *words]
        return subprocess.run(argv, input=script, cwd=tmp_path, capture_output=True, text=True).stdout.split()

    assert offered("imp") == ["import"]
    assert offered("check", "--str") == ["--strict"]
    assert offered("check", "--ignore", "unknown-ke") == ["unknown-key"]
    assert offered("explain", "slurm_partit") == ["slurm_partitions"]
    assert offered("import", "slu") == ["slurm.conf"]


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        (["import", "."], 2, "needs PyYAML"),
        (["completion", "bash"], 2, "needs shtab"),
        (["explain", "cluster-locked"], 0, ""),
        (["explain"], 0, ""),
        (["diff", ".", "."], 0, ""),
    ],
)
def test_a_python_without_our_libraries_gets_no_traceback(arguments, status, said, tmp_path, pytestconfig):
    lines = "ClusterName=a\nSlurmctldHost=c\nNodeName=n1\nPartitionName=p Nodes=n1\n"
    (tmp_path / "slurm.conf").write_text(lines)
    argv = [sys.executable, "-S", "-m", main.__name__, *arguments]

    done = subprocess.run(
        argv, cwd=tmp_path, env={"PYTHONPATH": str(pytestconfig.rootpath)}, capture_output=True, text=True
    )

    assert (done.returncode, len(done.stderr.splitlines())) == (status, bool(said)), done.stderr
    assert said in done.stderr
