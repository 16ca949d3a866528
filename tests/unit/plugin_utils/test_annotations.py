import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._findings import Finding
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._annotations import located, write_findings
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._reports import as_github

INVENTORY = """\
slurm_compute:
  vars:
    slurm_conf: &again
      KillWait: 5
      Again: *again
    slurm_partitions:
      short:
        MaxTime: 12:00:00
        Nodes: n1
      long:
        MaxTime: 48:00:00
"""


def finding(message, **more):
    return Finding("some-rule", "error", message, "Fix it.", **more)


@pytest.mark.parametrize(
    ("message", "line"),
    [
        ("slurm_partitions.long.MaxTime: 172800 is ambiguous.", 11),
        ("KillWait is too short.", 4),
        ("MaxTime=12:00:00 is odd.", 8),
        pytest.param("MaxTime is odd.", 1, id="two-keys-fit"),
        pytest.param("Two nodes are down.", 1, id="an-everyday-word"),
    ],
)
def test_a_finding_is_put_at_the_one_key_that_it_names(tmp_path, monkeypatch, message, line):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "hosts.yml").write_text(INVENTORY)

    (found,) = located([finding(message)], [str(tmp_path / "hosts.yml")])

    assert (found.file, found.line) == ("hosts.yml", line)


def test_text_cannot_start_a_workflow_command_of_its_own():
    said = as_github([finding("50%\n::error::x", file="a,b:c", line=2)])

    assert said == "::error file=a%2Cb%3Ac,line=2,title=some-rule::50%25%0A::error::x Fix: Fix it."


@pytest.mark.parametrize(
    ("name", "form", "cause"), [("out", "xml", "no format xml"), (".", "json", "directory")]
)
def test_a_file_that_cannot_be_written_is_an_error(tmp_path, name, form, cause):
    (failure,) = write_findings([], str(tmp_path / name), form, [])

    assert cause in failure.message
