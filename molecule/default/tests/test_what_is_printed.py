"""What a run prints, and how it ends when its own process dies."""

import os
import signal
import subprocess

import pytest

SUMMARY = "slurmwright.cluster.summary"


def lines(result):
    """Less the warning that some versions of Python's cryptography give for Ansible's own code."""
    return [line for line in result.output.splitlines() if "cryptography" not in line.lower()]


@pytest.mark.parametrize(
    ("callback", "variables", "most"),
    [
        pytest.param("default", {}, 50, id="no-change"),
        pytest.param(SUMMARY, {}, 10, id="no-change-summary"),
        pytest.param("default", {"slurm_conf": {"KillWait": 46}}, 100, id="one-key"),
        pytest.param(SUMMARY, {}, 25, id="one-key-back-summary"),
    ],
)
def test_a_run_prints_little_and_only_steps_that_happen(cluster, monkeypatch, callback, variables, most):
    monkeypatch.setenv("ANSIBLE_STDOUT_CALLBACK", callback)

    result = cluster.play("install", variables=variables)

    assert len(lines(result)) <= most, result.output
    assert "No further step" not in result.output
    assert "Stop the controllers" not in result.output
    assert ("Switch to the staged files" in result.output) == (most in (25, 100))
    ending = result.output.rpartition("cluster: The plan (reconfigure):\n")[2].splitlines()
    if most in (25, 100):
        assert ending[0] == f"cluster:   KillWait {'30 -> 46' if variables else '46 -> 30'}"
        assert ending[1].startswith("cluster: Done and verified. Generation ")


@pytest.mark.parametrize("callback", ["default", SUMMARY])
def test_an_error_is_printed_once(cluster, monkeypatch, callback):
    monkeypatch.setenv("ANSIBLE_STDOUT_CALLBACK", callback)

    result = cluster.play("install", variables={"slurm_node": {"RealMemory": "8T"}}, fails=True)

    assert result.output.count("RealMemory=8388608") == 1


def test_a_run_whose_workflow_dies_fails_at_once_and_locks_nobody_out(cluster):
    run = cluster.start("install")
    run.wait_for("TASK [Measure the hosts]")
    holders = subprocess.run(["ss", "-xlpH"], capture_output=True, text=True, check=True).stdout.splitlines()
    candidates = [
        int(line.partition("pid=")[2].partition(",")[0]) for line in holders if "/slurmwright-" in line
    ]
    with open(f"/proc/{run.process.pid}/cmdline") as ours:
        command = ours.read()
    for pid in candidates:
        with open(f"/proc/{pid}/cmdline") as theirs:
            if theirs.read() == command:  # It is a fork of that very run.
                os.kill(pid, signal.SIGKILL)

    result = run.wait()

    assert result.rc
    assert "[run-unfinished]" in result.output
    assert "Nothing to do." in cluster.play("install").output
