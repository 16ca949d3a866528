"""What hosts need before files can be staged: accounts with the cluster's IDs, and Slurm itself."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping

from ...module_utils._findings import Finding, Rule, Severity
from ...module_utils._host.auth import MUNGE, SLURM
from ...module_utils._host.platforms import PROTECTED
from ...module_utils._steps.preparation import PlanPackages, Prepare
from .._describe.cluster import Host
from .._describe.faults import Faults, hostlist
from .._run import surveying
from .._run.run import Run
from .builds import Builds
from .packaging import Packaging, platform_of

ACCOUNT_DIFFERS = Rule(
    "account-id-differs",
    "error",
    "SlurmUser or the munge account has another ID on some hosts.",
    "Daemons recognise SlurmUser by number, so a node with another ID refuses the controller's requests. For "
    "munge it is a warning, since it only matters for shared files. An existing account is never renumbered.",
)
UNSUPPORTED = Rule(
    "platform-unsupported",
    "error",
    "Slurm is missing from a host on which it cannot be installed.",
    "Packages are installed on Debian, Ubuntu and Enterprise Linux. Elsewhere, install them first.",
)
PREFIX_INCOMPLETE = Rule(
    "prefix-incomplete",
    "error",
    "The Slurm in slurm_prefix lacks something that a host needs.",
    "The folder may not be mounted there. Or the build left a part out: `configure` silently skips "
    "slurmrestd and JWT without their libraries, and `make install` leaves out pam_slurm_adopt.",
)

UPGRADE = Rule(
    "package-would-upgrade",
    "error",
    "Installing a package would upgrade or remove Slurm, munge or MariaDB on that host.",
    "Running daemons would load plugins of another version, and the next start would convert their state. "
    "Where a repository still has the installed version, the new package is taken in that one instead. This "
    "rule cannot be ignored.",
)

_PARTS = {
    "client": "bin/scontrol",
    "jwt": "the plugin auth_jwt.so",
    "pam": "pam_slurm_adopt.so, in PAM's folder",
}


def _ids(run: Run) -> dict[str, dict[str, int]]:
    """Declared, else the controller's, else most hosts', else ours."""
    user, chosen = run.cluster.slurm_user, {}
    accounts = {} if user == "root" or user.isdigit() else {user: ("slurm_uid", 64030)}
    if run.target.bundle.auth != SLURM:
        accounts[MUNGE.account] = ("slurm_munge_uid", MUNGE.uid)
    for name, (variable, default) in accounts.items():
        found = (run.cluster.hosts[host].installed["accounts"][name] for host in run.reached)
        usual = Counter((each["uid"], each["gid"]) for each in found if each).most_common(1)
        known = run.deployed.accounts.get(name)
        # Debian's packages want 64030 for an account called slurm, whatever SlurmUser is.
        default = default if name in ("slurm", MUNGE.account) else 64032
        uid, gid = (known["uid"], known["gid"]) if known else usual[0][0] if usual else (default, default)
        chosen[name] = {"uid": uid, "gid": gid}
        if run[variable] not in (None, uid):
            chosen[name] = {"uid": run[variable], "gid": run[variable]}
    return chosen


def check(run: Run) -> list[Finding]:
    faults, ids, packaging, builds = Faults(), _ids(run), Packaging(run), Builds(run)
    for name in run.reached:
        host = run.cluster.hosts[name]
        found = [*_of_accounts(host, ids), *_of_packages(host, packaging), *builds.check(host)]
        lacking = [
            kind for kind in packaging.lacking_in_prefix(host) if kind == "pam" or not builds.awaits(host)
        ]
        if parts := [_PARTS.get(kind, f"sbin/{kind}") for kind in lacking]:
            message = f"The Slurm in {run.cluster.prefix} lacks {' and '.join(parts)}."
            found.append(PREFIX_INCOMPLETE.finding(message, "Mount or complete it, or correct slurm_prefix."))
        faults.extend(found, name)
    return [*faults.findings(), *builds.check_tarball()]


def _of_accounts(host: Host, ids: Mapping[str, Mapping[str, int]]) -> Iterator[Finding]:
    for name, wanted in ids.items():
        if (account := host.installed["accounts"][name]) and account["uid"] != wanted["uid"]:
            message = f"The account {name} has the ID {account['uid']}; the cluster's is {wanted['uid']}."
            fix = f"Stop its daemon, run `usermod -u {wanted['uid']} {name}` and give it its files again."
            severity: Severity = "warning" if name == MUNGE.account else "error"
            yield ACCOUNT_DIFFERS.finding(message, fix, severity=severity)


def _of_packages(host: Host, packaging: Packaging) -> Iterator[Finding]:
    platform, missing = platform_of(host), packaging.packages(host)
    if missing and not platform:
        message = f"It lacks {', '.join(missing)}, and is not Debian, Ubuntu or Enterprise Linux."
        yield UNSUPPORTED.finding(message, "Install Slurm and munge there first.")
    elif missing and platform and (chosen := packaging.package_set(host, platform)) not in platform.sets:
        message = f"slurm_package_set is {chosen}, which has no packages for {host.survey.platform}."
        yield UNSUPPORTED.finding(message, f"Choose one of {', '.join(platform.sets)} for this host.")


def needs(run: Run) -> dict[str, Prepare]:
    """Return a step for each host that lacks something."""
    ids, packaging, builds = _ids(run), Packaging(run), Builds(run)
    found = {}
    for name in run.reached:
        host = run.cluster.hosts[name]
        accounts = [{"name": each, **ids[each]} for each in ids if not host.installed["accounts"][each]]
        delivery = builds.delivery(host)
        build = delivery.archive if delivery else host.survey.build
        libraries = (each for each in (build.packages if build else ()) if each not in host.survey.packages)
        packages = [*packaging.packages(host), *libraries]
        if packages or accounts or delivery or to_hold(run, name):
            found[name] = (accounts, packages, delivery)
    return {
        name: Prepare(*found[name], survey, run["slurm_hold_packages"])
        for name, survey in surveying.surveys(run.cluster, found).items()
    }


def to_hold(run: Run, host: str) -> bool:
    """Whether its packages are not held as slurm_hold_packages says."""
    holds = run.cluster.hosts[host].survey.holds
    return bool(holds.free if run["slurm_hold_packages"] else holds.ours)


def lines(run: Run, steps: Mapping[str, Prepare]) -> list[str]:
    lacking = [host for host, step in steps.items() if not step.only_holds]
    held = steps.keys() - lacking
    verb = "holds" if run["slurm_hold_packages"] else "lets go of"
    said = (("installs packages", lacking), (f"{verb} Slurm's packages", held))
    return [f"{words} on {hostlist(hosts)}" for words, hosts in said if hosts]


def unmet(step: Prepare) -> str:
    """What is wrong with a host that has been prepared, and would be asked this again."""
    if step.packages:
        return f"{', '.join(step.packages)} did not bring the programs that are needed"
    missing = ", ".join(str(each["name"]) for each in step.accounts) or (
        "the build" if step.build else "a hold"
    )
    return f"{missing} is still missing"


def package_checks(run: Run, steps: Mapping[str, Prepare]) -> dict[str, PlanPackages]:
    """For the hosts that have something to protect, before any host installs a package."""
    return {
        name: PlanPackages(each.packages)
        for name, each in steps.items()
        if each.packages and any(map(PROTECTED.match, run.cluster.hosts[name].survey.packages))
    }


def build_lines(run: Run) -> list[str]:
    builders = [host.name for host in Builds(run).builders()]
    return [f"builds Slurm on {hostlist(builders)}"] if builders else []
