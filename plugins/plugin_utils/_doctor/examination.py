"""An examination from start to end: look at every host, probe from every host, and judge."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...module_utils._config import slurm_conf
from ...module_utils._findings import Finding, without
from .._describe.cluster import COMPUTE, CONTROLLER, LOGIN
from .._describe.faults import Faults
from .._describe.render import ignored_rules
from . import probing
from .clusters import check_clusters
from .connectivity import check_connectivity
from .daemons import check_controllers, check_daemons
from .jobs import check_jobs, check_submission
from .nodes import check_nodes
from .picture import Picture
from .rules import HOST_NOT_EXAMINED
from .trust import check_trust

Messages = Mapping[str, dict[str, Any]]


def look_requests(picture: Picture) -> Messages:
    """Controllers are asked even if --limit leaves them out, since hosts are compared with them."""
    roles = {"slurmctld": set(picture.cluster.role(CONTROLLER)), "slurmd": set(picture.cluster.role(COMPUTE))}
    submitting = {*picture.cluster.role(LOGIN), *roles["slurmctld"]}
    shared: dict[object, dict[str, Any]] = {}
    requests = {}
    for host in picture.cluster.hosts:
        daemons = tuple(daemon for daemon, hosts in roles.items() if host in hosts)
        if host not in picture.absent and (host in picture.limit or "slurmctld" in daemons):
            request = {"daemons": daemons, "examine": not picture.planned, "submit": host in submitting}
            requests[host] = shared.setdefault((daemons, host in submitting), request)
    return requests


def after_look(picture: Picture, replies: Messages, run_id: str) -> Messages:
    """Returns the probes to send."""
    picture.looks = _answered(picture, replies)
    if not picture.conf and picture.reference:
        picture.conf = slurm_conf.read(picture.looks[picture.reference]["files"] or {"slurm.conf": ""})
        picture.match_nodes()
    if not picture.conf or not picture.looks:
        return {}
    requests = probing.requests(picture, run_id)
    picture.asked = {host: request["names"] for host, request in requests.items()}
    return requests


def after_probe(picture: Picture, replies: Messages) -> None:
    picture.probes = _answered(picture, replies)


def _answered(picture: Picture, replies: Messages) -> dict[str, dict[str, Any]]:
    own = {host: replies[host] for host in picture.cluster.hosts if host in replies}
    picture.failures.update({host: reply["error"] for host, reply in own.items() if "error" in reply})
    return {host: reply for host, reply in own.items() if "error" not in reply}


def judge(picture: Picture) -> list[Finding]:
    """Errors first."""
    findings = _unexamined(picture)
    if not picture.planned:
        findings += check_controllers(picture)
    if picture.probes:
        findings += [*check_connectivity(picture), *check_trust(picture)]
    if picture.probes and not picture.planned:
        findings += check_daemons(picture)
        findings += [*check_nodes(picture, findings), *check_jobs(picture), *check_clusters(picture)]
        findings += check_submission(picture)
    return sorted(without(findings, ignored_rules(picture.cluster)), key=lambda f: f.severity != "error")


def _unexamined(picture: Picture) -> list[Finding]:
    faults = Faults()
    for host, cause in picture.failures.items():
        if not picture.asleep(host):
            # SSH's own words end with the cause, after the address that differs from host to host.
            message = f"It could not be examined: {cause.rstrip('.: ').rpartition(': ')[2]}."
            if not picture.conf and host in picture.cluster.role(CONTROLLER):
                message += " Without a controller's files, the other hosts could not be judged."
            fix = "See that it is up, and that `ansible --become -m ping` reaches it."
            faults.add(HOST_NOT_EXAMINED.finding(message, fix), host)
    return faults.findings()
