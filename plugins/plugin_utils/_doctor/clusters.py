"""Accounting, and jobs sent to other clusters."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ...module_utils._doctor.round_trip import Trip
from ...module_utils._findings import Finding, Rule
from .._database.connection import NOT_REGISTERED, UNAVAILABLE
from .picture import Picture

ROUND_TRIP_FAILED = Rule(
    "cluster-round-trip-failed",
    "error",
    "With SLURM_CLUSTERS set, a job could not be submitted, listed and cancelled on that cluster.",
    "Workflow engines choose a cluster by that variable alone. If scancel ignores it, as it did before "
    "20.02.4, a cancelled pipeline leaves its jobs running. It is a warning if only sacct misses the job.",
)
_WRAPPERS = "Set slurm_cluster_wrappers on this host, and see that their folder comes first on PATH."
_FAILURES = {
    "sbatch": (
        "sbatch refused a job",
        "Give the user an association, or use slurm_doctor_srun_options.",
    ),
    "elsewhere": (
        "sbatch sent the job elsewhere",
        "Look for an alias, a wrapper or SBATCH_CLUSTERS.",
    ),
    "squeue": ("squeue did not list the job", "Look for an alias, a wrapper or SQUEUE_ variables."),
    "scancel": ("the job was still queued after scancel", _WRAPPERS),
}


def trips_of(picture: Picture) -> tuple[str, Mapping[str, Trip]]:
    """The host that made the round trips, and how each fared."""
    made = ((host, each.trips) for host, each in picture.probes.items() if each.trips)
    return next(made, ("", {}))


def check_clusters(picture: Picture) -> Iterator[Finding]:
    live, name = picture.live, picture.slurm_conf.get("ClusterName").lower()
    if live and live.database_problem:
        message = f"slurmdbd cannot be asked, so job records pile up: {live.database_problem}"
        yield UNAVAILABLE.finding(message, "Start slurmdbd and its database.", host=picture.reference)
    elif live and live.registered is not None and name not in live.registered:
        message = f"slurmdbd knows no running controller of {name}."
        yield NOT_REGISTERED.finding(message, "Look at both daemons' logs.", host=picture.reference)
    host, trips = trips_of(picture)
    for cluster, trip in trips.items():
        given = f"With SLURM_CLUSTERS={cluster}"
        if trip.failed:
            what, fix = _FAILURES[trip.failed]
            said = f": {' | '.join(trip.said[:3])}" if trip.said else ""
            yield ROUND_TRIP_FAILED.finding(f"{given}, {what}{said}.", fix, host=host)
        elif not trip.in_sacct:
            fix = _WRAPPERS if trip.recorded else f"Look at `sdiag -M {cluster}` for records that wait."
            message = f"{given}, sacct did not show the job {trip.job}."
            yield ROUND_TRIP_FAILED.finding(message, fix, host=host, severity="warning")
