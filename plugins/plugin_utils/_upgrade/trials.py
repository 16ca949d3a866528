"""What the new daemons and the new srun have shown, as sentences and as reasons for refusing."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ...module_utils._findings import Finding, Rule
from ...module_utils._steps.upgrade_trials import TriedClients
from ...module_utils._upgrade.conversion import Conversion
from .._describe.faults import Faults
from .._plan.stakes import REHEARSAL_SKIPPED
from .plan import Part

PLUGIN_FAILS = Rule(
    "upgrade-breaks-plugin",
    "error",
    "The new srun cannot load a SPANK or MPI plugin that the present one loads.",
    "Each release needs SPANK plugins built for it. With MpiDefault naming a plugin that does not load, "
    "every srun fails, in running jobs too. The loss of any other MPI plugin is a warning.",
)
CONVERSION_FAILS = Rule(
    "upgrade-conversion-fails",
    "error",
    "The new slurmdbd has died on a copy of the database, or has lost job records there.",
    "The copy is served by a MariaDB of its own, in a sandbox.",
)


def skipped(what: str, because: str, host: str) -> Finding:
    fix = "Remove the cause, for fewer guards hold without it."
    return REHEARSAL_SKIPPED.finding(f"{what} was not rehearsed, because {because}.", fix, host=host)


def of_clients(part: Part, replies: Mapping[str, TriedClients]) -> list[Finding]:
    faults, default = Faults(), part.run.target.conf.get("MpiDefault").removeprefix("mpi/")
    for host, (old, new, why_not) in replies.items():
        if why_not:
            faults.add(skipped("The new srun", why_not, host))
        elif complaints := [each for each in new.complaints if each not in old.complaints]:
            fix = "Offer its package for the new release, or leave it out of plugstack.conf until then."
            faults.report(
                PLUGIN_FAILS, f"The new srun says: {' | '.join(complaints[:2]).rstrip('.')}.", fix, host
            )
        elif lost := [
            kind for kind in old.mpi if kind not in new.mpi and (kind == default or "_v" not in kind)
        ]:
            message = f"The new srun cannot load the MPI plugin {', '.join(lost)}."
            fix = "Name its package in slurm_packages, or set slurm_pmix: false and run `install` first."
            faults.report(PLUGIN_FAILS, message, fix, host, severity=None if default in lost else "warning")
    return faults.findings()


def of_database(part: Part, host: str, tried: Conversion) -> Iterator[Finding]:
    if tried.skipped:
        yield skipped("The database's conversion", tried.skipped, host)
    elif tried.fatal:
        message = (
            f"The new slurmdbd has died on a copy of the database. It logged: {tried.fatal.rstrip('.')}."
        )
        yield CONVERSION_FAILS.finding(message, "Correct what it names.", host=host)
    elif tried.after < tried.before:
        message = f"Of {tried.before:,} job records in a copy, the new slurmdbd has kept {tried.after:,}."
        yield CONVERSION_FAILS.finding(message, "Ask Slurm's makers before you upgrade.", host=host)
    else:
        part.figures.update(conversion_seconds=round(tried.seconds, 1), job_records=tried.before)
        part.lines.append(
            f"the new slurmdbd has converted a copy of the database in {tried.seconds:.0f} s, and all "
            f"{tried.before:,} job records came through"
        )
