"""What hosts need before files can be staged: accounts with the cluster's IDs, and packages."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import Any

from ...module_utils._findings import Finding, Rule, Severity
from .._describe import pam_adopt
from .._describe.faults import Faults
from . import surveying
from .state import Run

ACCOUNT_DIFFERS = Rule(
    "account-id-differs",
    "error",
    "The slurm or munge account has another ID on some hosts.",
    "Daemons recognise SlurmUser by number, so a node with another ID refuses the controller's requests. For "
    "munge it is a warning, since it only matters for shared files. An existing account is never renumbered.",
)
UNSUPPORTED = Rule(
    "platform-unsupported",
    "error",
    "Slurm is missing from a host on which it cannot be installed.",
    "Packages are installed on Debian and Ubuntu. Elsewhere, install Slurm and munge first.",
)

_ACCOUNTS = {"slurm": ("slurm_uid", 64030), "munge": ("slurm_munge_uid", 64031)}
# For each service, the program that shows it to be installed, and Debian's package.
_PACKAGES = {
    "client": ("scontrol", "slurm-client"),
    "munge": ("munged", "munge"),
    "slurmctld": ("slurmctld", "slurmctld"),
    "slurmd": ("slurmd", "slurmd"),
    "sackd": ("sackd", "sackd"),
}


def _installed(run: Run, host: str) -> Mapping[str, Any]:
    facts: Mapping[str, Any] = run.cluster.hosts[host].facts["slurm_installed"]
    return facts


def _ids(run: Run) -> dict[str, dict[str, int]]:
    """Declared, else the controller's, else most hosts', else ours."""
    chosen = {}
    for name, (variable, default) in _ACCOUNTS.items():
        found = (_installed(run, host)["accounts"][name] for host in run.reached)
        usual = Counter((each["uid"], each["gid"]) for each in found if each).most_common(1)
        known = run.deployed.accounts.get(name)
        uid, gid = (known["uid"], known["gid"]) if known else usual[0][0] if usual else (default, default)
        chosen[name] = {"uid": uid, "gid": gid}
        if run[variable] not in (None, uid):
            chosen[name] = {"uid": run[variable], "gid": run[variable]}
    return chosen


def _packages(run: Run, host: str, guarded: frozenset[str]) -> list[str]:
    programs = _installed(run, host)["programs"]
    wanted = (_PACKAGES[service] for service in ("client", *run.aim.assignments[host].services))
    described = run.cluster.hosts[host]
    more = (
        name for name in surveying.packages_of(described, guarded) if name not in described.survey["packages"]
    )
    return [*(package for program, package in wanted if program not in programs), *more]


def check(run: Run) -> list[Finding]:
    faults, ids, guarded = Faults(), _ids(run), pam_adopt.guarded(run.cluster)
    for host in run.reached:
        installed = _installed(run, host)
        for name, wanted in ids.items():
            if (account := installed["accounts"][name]) and account["uid"] != wanted["uid"]:
                message = f"The account {name} has the ID {account['uid']}; the cluster's is {wanted['uid']}."
                fix = f"Stop its daemon, run `usermod -u {wanted['uid']} {name}` and give it its files again."
                severity: Severity = "error" if name == "slurm" else "warning"
                faults.add(ACCOUNT_DIFFERS.finding(message, fix, severity=severity), host)
        if installed["os_family"] != "Debian" and (missing := _packages(run, host, guarded)):
            message = f"It lacks {', '.join(missing)}, and is neither Debian nor Ubuntu."
            faults.add(UNSUPPORTED.finding(message, "Install Slurm and munge there first."), host)
    return faults.findings()


def requests(run: Run) -> dict[str, Mapping[str, Any]]:
    """For each host that lacks something: the roles' arguments, and what it takes to measure it again."""
    ids, guarded = _ids(run), pam_adopt.guarded(run.cluster)
    found: dict[str, Mapping[str, Any]] = {}
    for host in run.reached:
        missing = [{"name": name, **ids[name]} for name in ids if not _installed(run, host)["accounts"][name]]
        if (packages := _packages(run, host, guarded)) or missing:
            found[host] = {"accounts": missing, "install": packages}
    return {host: {**each, **found[host]} for host, each in surveying.requests(run.cluster, found).items()}
