"""What each host is asked in a diagnosis, and what follows from the answers."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...module_utils._config import slurm_conf
from ...module_utils._findings import Finding, without
from ...module_utils._steps.diagnosis import Look, Probe
from ...module_utils._steps.step import Answer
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


def looks(picture: Picture) -> dict[str, Look]:
    """Controllers are asked even if --limit leaves them out, since hosts are compared with them."""
    roles = {"slurmctld": set(picture.cluster.role(CONTROLLER)), "slurmd": set(picture.cluster.role(COMPUTE))}
    submitting = {*picture.cluster.role(LOGIN), *roles["slurmctld"]}
    requests = {}
    for host in picture.cluster.hosts:
        daemons = tuple(daemon for daemon, hosts in roles.items() if host in hosts)
        if host not in picture.absent and (host in picture.limit or "slurmctld" in daemons):
            requests[host] = Look(daemons, not picture.planned, host in submitting)
    return requests


def note_looks(picture: Picture, answers: Mapping[str, Answer]) -> None:
    picture.looks = _answered(picture, answers)
    for host, look in picture.looks.items():
        # It read its clock after the step left and before the reply came.
        picture.offsets[host] = (look.clock[1] - answers[host].received, look.clock[0] - answers[host].sent)
    if not picture.conf and picture.reference:
        picture.conf = slurm_conf.read(picture.looks[picture.reference].texts or {"slurm.conf": ""})
        picture.match_nodes()


def probes(picture: Picture, run_id: str) -> dict[str, Probe]:
    steps = probing.probes(picture, run_id) if picture.conf and picture.looks else {}
    picture.asked = {host: step.names for host, step in steps.items()}
    return steps


def note_probes(picture: Picture, answers: Mapping[str, Answer]) -> None:
    picture.probes = _answered(picture, answers)


def _answered(picture: Picture, answers: Mapping[str, Answer]) -> dict[str, Any]:
    picture.failures.update({host: each.failure.cause for host, each in answers.items() if each.failure})
    return {host: each.reply for host, each in answers.items() if not each.failure}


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
            faults.report(HOST_NOT_EXAMINED, message, fix, host)
    return faults.findings()
