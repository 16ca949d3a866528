import pytest

from ansible_collections.slurmwright.cluster.plugins.plugin_utils._engine.courier import failure_of


@pytest.mark.parametrize(
    ("failed", "cause"),
    [
        pytest.param({"msg": "apt-get failed:\nE: No space left\n"}, "E: No space left", id="plain"),
        pytest.param(
            {"msg": "Failed to install some", "results": [], "failures": ["No package slurm available."]},
            "No package slurm available.",
            id="dnf-missing",
        ),
        pytest.param({"msg": "Depsolve Error", "results": ["a"], "failures": []}, "Depsolve Error", id="dnf"),
    ],
)
def test_a_failed_task_gives_its_cause(failed, cause):
    assert failure_of(failed).cause == cause
