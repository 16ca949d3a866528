import os
import subprocess

import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._doctor.launch import (
    NO_MPI,
    Launch,
    User,
    launch,
)
from ansible_collections.slurmwright.cluster.plugins.module_utils._host.commands import Result
from ansible_collections.slurmwright.cluster.plugins.module_utils._steps.diagnosis import Probed
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._doctor.jobs import check_jobs
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._doctor.picture import Picture
from tests.inventories import read

NODES = ["n1", "n2", "n3"]
ALICE = User("alice", [], 9, None, "j")
RAN, SUMMED = Result(0, "n1\nn2\nn3\n"), Result(0, "slurmwright ranks=3 sum=6\n")


def judged(step=RAN, srun=SUMMED, mpirun=SUMMED):
    """The findings for what the three launches print, and every command that was run."""
    calls = []

    def runner(argv, **_):
        calls.append(argv)
        return mpirun if "salloc" in argv else srun if "--mpi=pmix" in argv else step

    (cluster,), _ = read({}, slurm_doctor_user="alice")
    result = launch(Launch(ALICE, "p", NODES, mpi=True), runner)
    picture = Picture(
        cluster, frozenset(), launched=NODES, probes={"login": Probed({}, [], {}, {}, launched=result)}
    )
    return list(check_jobs(picture)), calls


def test_right_sums_from_both_launchers_are_no_finding():
    findings, calls = judged()

    assert (findings, len(calls)) == ([], 3)


def test_a_failed_step_names_its_nodes_is_cancelled_and_is_not_followed_by_mpi():
    said = (
        "srun: error: Task launch for StepId=4.0 failed on node n3: Can't find an address, check slurm.conf"
    )

    (finding,), calls = judged(step=Result(1, "n1\n", said))

    assert (finding.rule, finding.host) == ("step-failed", "n3")
    assert finding.fix.startswith("A relaying node")
    assert [call[-3] for call in calls[1:]] == ["scancel"]


@pytest.mark.parametrize(
    ("result", "words"),
    [
        (Result(0, "slurmwright ranks=1 sum=1\n" * 3), "separate programs of one rank"),
        (Result(0, "slurmwright ranks=3 sum=5\n"), "summed to 5"),
        (Result(0), "failed: nothing"),
        (Result(124), "did not end within"),
        (Result(1, stderr=f"{NO_MPI}\n"), "neither mpi4py nor mpicc"),
        (Result(1, stderr="srun: error: Invalid MPI type 'pmix', --mpi=list"), "PMIx plugin"),
    ],
)
@pytest.mark.parametrize("launcher", ["srun", "mpirun"])
def test_each_way_in_which_mpi_fails_is_told_apart(launcher, result, words):
    (finding,), _ = judged(**{launcher: result})

    assert (finding.rule, finding.host) == ("mpi-failed", "n[1-3]")
    assert f"started by {launcher}" in finding.message
    assert words in finding.message


def test_a_rank_without_any_mpi_says_so(tmp_path):
    script = judged()[1][1][-1]

    done = subprocess.run(
        ["/bin/sh", "-c", script], env={**os.environ, "PATH": str(tmp_path)}, capture_output=True
    )

    assert (done.returncode, done.stderr.decode()) == (1, f"{NO_MPI}\n")
