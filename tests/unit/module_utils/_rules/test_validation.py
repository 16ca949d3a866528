import socket

import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._config.document import load
from ansible_collections.slurmwright.cluster.plugins.module_utils._host.programs import (
    check_programs,
    controller_programs,
)
from ansible_collections.slurmwright.cluster.plugins.module_utils._rules.validation import validate_node

HOSTNAME = socket.gethostname().partition(".")[0]


def judged(text, name=None, **others):
    node, findings = validate_node({"slurm.conf": text, **others}, name, "24.11")
    return node, [finding.rule for finding in findings]


def test_the_host_finds_its_node_by_its_name():
    assert judged(f"NodeName=other RealMemory=999999999\nNodeName=me NodeHostname={HOSTNAME}\n") == ("me", [])


def test_a_named_node_is_compared_with_this_host():
    text = "NodeName=n[1-2] CPUs=60000 RealMemory=999999999 TmpDisk=4000000000\n"

    assert judged(text, "n2") == ("n2", ["memory-overstated", "cpus-overstated", "tmp-disk-overstated"])


@pytest.mark.parametrize("name", [None, "n3"])
def test_a_host_without_a_node_is_an_error(name):
    assert judged("NodeName=elsewhere[1-2]\n", name) == (None, ["host-not-a-node"])


def test_only_this_nodes_devices_must_exist():
    gres = {"gres.conf": "NodeName=n1 Name=gpu File=/dev/no-gpu[0-1]\nNodeName=n2 Name=gpu File=/dev/null\n"}

    assert judged("NodeName=n[1-2]\n", "n1", **gres)[1] == ["gres-device-missing"]
    assert judged("NodeName=n[1-2]\n", "n2", **gres)[1] == []


def test_a_missing_prolog_is_an_error():
    assert judged("NodeName=n1\nProlog=/no/prolog\nEpilog=/bin/true\n", "n1")[1] == ["program-unusable"]


def test_files_that_cannot_be_read_to_their_end_are_refused():
    with pytest.raises(ValueError, match=r"nodes\.conf does not exist"):
        judged("Include nodes.conf\n", "n1")


@pytest.mark.parametrize(
    ("key", "mode", "trouble"),
    [
        ("ResumeProgram", 0o755, None),
        ("ResumeProgram", 0o775, "writable by its group"),
        ("PrologSlurmctld", 0o775, None),
        ("PrologSlurmctld", 0o644, "not a program that root may run"),
    ],
)
def test_a_programs_mode_is_judged_as_slurm_judges_it(key, mode, trouble, tmp_path):
    program = tmp_path / "program"
    program.touch()
    program.chmod(mode)

    findings = check_programs(controller_programs(load({"slurm.conf": f"{key}={program}"})), "root")

    assert [trouble in finding.message for finding in findings] == ([True] if trouble else [])
