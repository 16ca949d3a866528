import pytest

from ansible_collections.slurmwright.cluster.plugins.action._step import _cause


@pytest.mark.parametrize(
    ("failed", "cause"),
    [
        pytest.param({"msg": "apt-get failed:\nE: No space left\n"}, "E: No space left", id="plain"),
        pytest.param(
            {
                "msg": "One or more items failed",
                "results": [{"msg": ""}, {"failed": True, "msg": "uid in use"}],
            },
            "uid in use",
            id="loop",
        ),
        pytest.param(
            {"msg": "Failed to install some", "results": [], "failures": ["No package slurm available."]},
            "No package slurm available.",
            id="dnf-missing",
        ),
        pytest.param({"msg": "Depsolve Error", "results": ["a"], "failures": []}, "Depsolve Error", id="dnf"),
    ],
)
def test_a_rescued_task_gives_its_cause(failed, cause):
    assert _cause(failed) == cause
