"""What MPI jobs need of Slurm: PMIx, and memory that they may lock."""

from __future__ import annotations

from ...module_utils._findings import Rule
from .model import Model
from .variable import Variable

PMIX_UNUSABLE = Rule(
    "pmix-unusable",
    "error",
    "PMIx is asked for, but a host's Slurm cannot load it.",
    "The daemons start all the same, and `srun --mpi=pmix` then fails there; with MpiDefault=pmix every srun "
    "does. If nothing asks for PMIx and only some hosts lack it, this is a warning.",
)
VARIABLES = (
    Variable("slurm_pmix", "cluster", "bool", None).means(
        "Make PMIx srun's default. Unset: it is if every host can load it and no node is cloud or dynamic."
    ),
)


def contribute(model: Model) -> None:
    if model.opinionated and "PropagateResourceLimits" not in model.typed:
        # slurmd's unit lifts the limit, which RDMA needs, but jobs would inherit the login host's low one.
        model.defaults["PropagateResourceLimitsExcept"] = "MEMLOCK"
    wanted = model.cluster.variables["slurm_pmix"]
    if wanted:
        model.need("MpiDefault", "pmix", "slurm_pmix")
    asked = model.setting("MpiDefault").startswith("pmix")
    if not asked and (wanted is False or "MpiDefault" in model.typed or not model.opinionated):
        return
    able = {host: each.pmix for host, each in model.bundle.measured.items()}
    # A host that is not measured yet does not take the default from the others.
    if not asked and set(able.values()) - {None} == {True} and not model.self_configuring:
        model.defaults["MpiDefault"] = "pmix"
    for host in [host for host, can in able.items() if can is False] if asked or any(able.values()) else ():
        problem = model.cluster.hosts[host].installed.get("pmix_problem") or "it did not when last measured"
        message = f"PMIx does not work here: {problem}."
        fix = "Name the package that has it in slurm_packages, or set slurm_pmix to false."
        model.faults.report(PMIX_UNUSABLE, message, fix, host, severity=None if asked else "warning")
