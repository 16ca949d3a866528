"""Whether hosts would believe each other's messages: keys, clocks and account IDs."""

from __future__ import annotations

import statistics

from ...module_utils._config.values import leading_integer
from ...module_utils._findings import Finding, Severity
from ...module_utils._host.auth import MUNGE, SLURM, uses_munge, uses_slurm
from .._describe.cluster import LOGIN
from .._describe.faults import Faults
from .._plan.preparation import ACCOUNT_DIFFERS
from .picture import Picture, usual
from .probing import accounts
from .rules import CLOCK_SKEW, DAEMON_DOWN, KEY_DIFFERS, MUNGE_DOWN

_TOLERATED_SECONDS = 5
_LIFETIMES = {"munge": 300, "Slurm": 60}


def check_trust(picture: Picture) -> list[Finding]:
    faults = Faults()
    _check_keys(picture, faults)
    _check_clocks(picture, faults)
    _check_accounts(picture, faults)
    return faults.findings()


def _check_keys(picture: Picture, faults: Faults) -> None:
    # Before an install, a host without Slurm's files is yet to get the key.
    members = [host for host in picture.probes if picture.looks[host].configs or not picture.planned]
    method = picture.slurm_conf.get("AuthType")
    if uses_slurm(method):
        _check_slurms_own(picture, members, faults)
    if not uses_munge(method):
        return
    refused = _check_munge(picture, members, faults)
    keys = {host: key for host in members if (key := picture.looks[host].key)}
    common = usual(keys, picture.reference) if keys else None
    for host in keys.keys() - refused:
        if keys[host] != common:
            message = "Its munge.key is not the cluster's, so it will be cut off when munged next starts."
            faults.report(KEY_DIFFERS, message, "Copy the cluster's key there.", host, severity="warning")


def _check_slurms_own(picture: Picture, members: list[str], faults: Faults) -> None:
    if picture.planned and picture.cluster.auth == SLURM:
        return  # An install brings the key, and starts sackd.
    keys = {host: key for host in members if (key := picture.looks[host].slurm_key)}
    common = usual(keys, picture.reference) if keys else None
    for host in members:
        look, fix = picture.looks[host], "Run `install`, or copy the cluster's key and restart its daemon."
        late = [name for name, began in look.started.items() if max(began, look.verified) < look.key_written]
        if not look.slurm_key:
            faults.report(KEY_DIFFERS, "It has no slurm.key, so no daemon can start there.", fix, host)
        elif look.slurm_key != common:
            faults.report(KEY_DIFFERS, "Its slurm.key or slurm.jwks is not the cluster's.", fix, host)
        elif late:
            message = f"Its key was written after {late[0]} had started, which may still use another."
            faults.report(KEY_DIFFERS, message, f"Restart {late[0]}.", host, severity="warning")
        if not look.has_sack and host in picture.cluster.role(LOGIN):
            fix = "Run `systemctl start sackd`, or start the daemon that belongs there."
            faults.report(
                DAEMON_DOWN, "No daemon gives its clients credentials, so every command fails.", fix, host
            )


def _check_munge(picture: Picture, members: list[str], faults: Faults) -> set[str]:
    """Returns the hosts whose munged has another key."""
    for host in members:
        if problem := picture.looks[host].munge_problem:
            fix = "Run `systemctl restart munge`; if that fails, `journalctl -u munge` says why."
            severity: Severity = "warning" if picture.planned else "error"  # An install starts it.
            faults.report(
                MUNGE_DOWN, f"munge does not work: {problem.rstrip('.')}.", fix, host, severity=severity
            )
    answers = {host: picture.probes[host].accepts for host in members}
    makers = [maker for maker in next(iter(answers.values()), ()) if maker in answers]
    if not makers:
        return set()
    maker = max(makers, key=lambda maker: sum(each[maker] is True for each in answers.values()))
    refused = {host for host, each in answers.items() if each[maker] is False}
    if refused:
        message = "Its munged has another key than the rest of the cluster, so every message is refused."
        fix = f"Copy {MUNGE.key} from {maker}, then run `systemctl restart munge`."
        faults.report(KEY_DIFFERS, message, fix, *refused)
    return refused


def _check_clocks(picture: Picture, faults: Faults) -> None:
    bounds = picture.offsets
    # With two hosts there is no majority, and the controller's time is the cluster's.
    voters = [bounds[picture.reference]] if picture.reference and len(bounds) < 3 else list(bounds.values())
    earliest, latest = map(statistics.median, zip(*voters))
    method = "Slurm" if uses_slurm(picture.slurm_conf.get("AuthType")) else "munge"
    lifetime = leading_integer(picture.slurm_conf.options("AuthInfo").get("ttl", "")) or _LIFETIMES[method]
    for host, (least, most) in bounds.items():
        if (certain := max(least - latest, earliest - most)) >= _TOLERATED_SECONDS:
            amount = f"{certain / 60:.0f} min" if certain >= 120 else f"{certain:.0f} s"
            effect = f", so {method} refuses its messages" if certain >= lifetime else ""
            side = "ahead of" if least > latest else "behind"
            message = f"Its clock is about {amount} {side} the cluster's{effect}."
            fix = "Let chrony or systemd-timesyncd keep its time."
            faults.report(CLOCK_SKEW, message, fix, host, severity="error" if effect else None)


def _check_accounts(picture: Picture, faults: Faults) -> None:
    for name, role in accounts(picture).items():
        found = {host: probe.accounts[name] for host, probe in picture.probes.items()}
        ids = {host: account["uid"] for host, account in found.items() if account}
        common = usual(ids, picture.reference) if ids else None
        for host in found:
            if host not in ids and (role != "slurm_doctor_user" or host in picture.node_of):
                fix = f"Create it{f' with the ID {common}' if common else ''}."
                faults.report(ACCOUNT_DIFFERS, f"The account {name} ({role}) does not exist.", fix, host)
            elif ids.get(host, common) != common:
                message = f"The account {name} ({role}) has the UID {ids[host]}; the cluster's is {common}."
                fix = f"Stop its daemon, run `usermod -u {common} {name}` and give it its files again."
                faults.report(ACCOUNT_DIFFERS, message, fix, host)
