"""The inventory variables of the doctor, and of the remedy for names that do not resolve."""

from __future__ import annotations

from .variable import Variable

VARIABLES = (
    Variable("slurm_hosts_file", "cluster", "bool", None).means(
        "True keeps a block with the cluster's hosts in each host's /etc/hosts, and false removes it."
    ),
    Variable("slurm_doctor_dir", "cluster", "str", None).means(
        "A folder on the control node in which `doctor` writes CLUSTER/doctor.json and CLUSTER/doctor.xml."
    ),
    Variable("slurm_doctor_user", "cluster", "str", None).means(
        "An ordinary user as whom `doctor` launches a real step across idle nodes. Without it, none is."
    ),
    Variable("slurm_doctor_partition", "cluster", "str", None).means(
        "The partition of that step. Without it, the one with the most idle nodes."
    ),
    Variable("slurm_doctor_srun_options", "cluster", "list", []).means(
        "Further options for that step's srun, such as `--account=physics`."
    ),
    Variable("slurm_doctor_mpi", "cluster", "bool", False).means(
        "After that step, also run an MPI program across nodes, by `srun --mpi=pmix` and by `mpirun`."
    ),
    Variable("slurm_doctor_clusters", "cluster", "list", []).means(
        "Clusters, or `all`, on which that user submits, lists and cancels a job through SLURM_CLUSTERS."
    ),
    Variable("slurm_doctor_setup", "cluster", "str", None).means(
        "Commands for the user's bash to run before each of those jobs, such as `module load openmpi`."
    ),
    Variable("slurm_doctor_timeout", "cluster", "int", 90).means("Seconds that each of those jobs may take."),
)
