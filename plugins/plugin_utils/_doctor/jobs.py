"""How the jobs fared that the doctor launched."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from ...module_utils._doctor.launch import NO_MPI, NO_MPIRUN, Launched, MpiRun
from ...module_utils._findings import Finding
from .._describe.faults import Faults, hostlist
from .picture import Picture
from .rules import MPI_FAILED, STEP_FAILED, SUBMISSION_FAILED

LAUNCHERS = {"srun": "srun --mpi=pmix", "mpirun": "mpirun"}
_SETUP = "or load it with slurm_doctor_setup"


def check_submission(picture: Picture) -> list[Finding]:
    """Where no controller answers, other findings say so."""
    faults = Faults()
    for host, look in picture.looks.items() if picture.live else ():
        if fault := look.submission:
            faults.report(SUBMISSION_FAILED, f"`sbatch --test-only` {fault}.", "Correct what it names.", host)
        if thrown := look.lua_error:
            message = f"job_submit.lua throws an error, so Slurm lets every such job through: {thrown}."
            faults.report(SUBMISSION_FAILED, message, "Correct the script.", host)
    return faults.findings()


def check_jobs(picture: Picture) -> Iterator[Finding]:
    variables = picture.cluster.variables
    user, (host, result) = variables["slurm_doctor_user"], picture.launch_result
    if user and not result:
        message = "No step was launched: it takes a submit host, and idle nodes in a partition that is up."
        fix = "Try again when nodes are idle, and check slurm_doctor_partition if you have set it."
        yield STEP_FAILED.finding(message, fix, severity="warning")
    elif result and result.failed:
        yield _step_failed(picture, f"{user} from {host}", result)
    for launcher, outcome in result.mpi.items() if result else ():
        if outcome.failed:
            what, fix = _mpi_trouble(outcome, variables["slurm_doctor_timeout"])
            message = f"An MPI program of {outcome.ranks} ranks, started by {LAUNCHERS[launcher]}, {what}."
            yield MPI_FAILED.finding(message, fix, host=hostlist(outcome.nodes))


def _step_failed(picture: Picture, whose: str, result: Launched) -> Finding:
    said = " | ".join(result.said)
    blamed = set(re.findall(r"(?:on node|for host) ([^\s:,]+)", said)).intersection(picture.launched)
    fix = "Mend the other findings first. Without any, read slurmd's log on these nodes."
    if re.search(r"fwd_tree\w+: can't find address", said):
        fix = "srun itself has no address for them: bring slurm.conf and the names on its host up to date."
    elif "find an address" in said:
        fix = (
            "A relaying node has no address for them. Restart every slurmd; up to 23.02, set TreeWidth=65533."
        )
    elif "Unable to allocate" in said:
        fix = "Give an account or the like in slurm_doctor_srun_options, or choose slurm_doctor_partition."
    message = f"A step of {whose} on {hostlist(picture.launched)} failed. srun said: {_quote(result.said)}."
    return STEP_FAILED.finding(message, fix, host=hostlist(blamed or result.missing or picture.launched))


def _mpi_trouble(outcome: MpiRun, seconds: int) -> tuple[str, str]:
    said = outcome.said
    if NO_MPIRUN in said:
        return "could not start: the first node has no mpirun", f"Install an MPI library there, {_SETUP}."
    if NO_MPI in said:
        return (
            "could not be made: a node has neither mpi4py nor mpicc",
            f"Install one on the nodes, {_SETUP}.",
        )
    if any(re.search(r"plugin name for mpi/pmix|Invalid MPI type|load PMIx", line) for line in said):
        fix = "Install Slurm's PMIx plugin and libpmix everywhere, until `srun --mpi=list` shows pmix."
        return "could not start: Slurm can't load its PMIx plugin", fix
    if outcome.timed_out:
        fix = "Look for a firewall between the nodes and for a shared TMPDIR, or allow more time."
        return f"did not end within slurm_doctor_timeout, {seconds} s", fix
    if outcome.sums and all(size == 1 for size, _ in outcome.sums):
        fix = "Use an MPI library built for this launcher, and the same one for mpirun and the program."
        return "ran as separate programs of one rank each", fix
    if outcome.sums and not said:
        size, total = outcome.sums[0]
        return f"had {size} ranks and summed to {total}", "Check the MPI library and the fabric."
    return f"failed: {_quote(said)}", "Run an MPI program by hand on these nodes to see all of its output."


def _quote(said: Sequence[str]) -> str:
    return " | ".join(said[:3]).rstrip(".") or "nothing"
