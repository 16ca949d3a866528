"""Nodes that are out of service, each with the reason behind Slurm's reason."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ...module_utils._findings import Finding
from ...module_utils._slurm.live import DRAIN_REASON, NodeStatus
from ...module_utils._topology.report import hosts_of
from .._describe.faults import Faults
from .picture import Picture
from .rules import NODE_OUT

_RESUME = "`scontrol update NodeName=NAME State=RESUME`"
_SILENCING = (
    "host-not-examined",
    "daemon-down",
    "port-blocked",
    "munge-not-working",
    "auth-key-differs",
    "account-id-differs",
    "clock-skew",
    "name-unresolved",
    "name-resolves-to-loopback",
    "address-not-the-hosts",
    "address-shared",
    "host-not-a-node",
    "version-skew",
)
# What Slurm gives as the reason: the findings that can explain it, and what to say without one.
_REASONS = (
    (
        r"Low (RealMemory|CPUs|socket|TmpDisk)",
        (
            "memory-overstated",
            "cpus-overstated",
            "tmp-disk-overstated",
            "config-differs",
            "config-not-loaded",
        ),
        "It registered with less hardware than declared. Compare `slurmd -C` with slurm.conf, restart slurmd",
    ),
    (
        r"gres|GRES",
        ("gres-device-missing", "config-differs"),
        "slurmd found fewer devices than its Gres declares. Look at gres.conf and the driver, restart slurmd",
    ),
    (
        r"Prolog|Epilog",
        ("program-unusable",),
        "The script exited with an error. slurmd's log has its output; mend it",
    ),
    (r"Kill task failed", (), "A process outlived SIGKILL, mostly on a hung file system. Reboot the node"),
    (r"unexpectedly rebooted", (), "With ReturnToService below 2 it waits for you. Find out why it rebooted"),
    (
        r"ResumeTimeout|reboot timed out",
        _SILENCING,
        "It did not register in time. Read the logs of ResumeProgram and slurmd, or raise ResumeTimeout",
    ),
    (r"SlurmdSpoolDir", (), "slurmd could not write to its spool folder. Make room there"),
    (
        r"batch job complete failure|Duplicate jobid",
        ("account-id-differs",),
        "slurmd could not start or end a job. Its log says why; mend that",
    ),
    (
        r"Not responding|^$",
        _SILENCING,
        "slurmd did not answer the controller. See that it runs and can be reached",
    ),
)


def check_nodes(picture: Picture, others: Iterable[Finding]) -> list[Finding]:
    """`others` are all other findings, among which the causes are looked for."""
    errors_of: dict[str, list[str]] = {}
    for finding in others:
        for host in hosts_of(finding) if finding.severity == "error" else ():
            errors_of.setdefault(host, []).append(finding.rule)
    faults = Faults()
    for name, node in picture.live_nodes.items():
        status, host = node.status, picture.host_of.get(name, name)
        # A cloud node that failed to boot is powered down again, but stays down.
        resting = status.asleep and not status.reason.startswith("ResumeTimeout")
        if picture.in_scope(name) and not status.healthy and not resting:
            faults.add(
                _out_of_service(picture, status, {*errors_of.get(host, ()), *errors_of.get(name, ())}), host
            )
    return faults.findings()


def _out_of_service(picture: Picture, status: NodeStatus, errors: set[str]) -> Finding:
    # The numbers differ from node to node, and the finding of the cause has them.
    reason = re.sub(r"(?<=RealMemory) \(reported:[^)]*\)", "", status.reason)
    message = f"Is {status.state}" + (f" ({reason})." if reason else ".")
    by_slurm = status.reason_by in ("", "root", picture.slurm_conf.get("SlurmUser"))
    known = next((row for row in _REASONS if by_slurm and re.search(row[0], reason)), None)
    if known and (causes := [rule for rule in known[1] if rule in errors]):
        fix = f"Mend that. If the node then stays out, run {_RESUME}."
        return NODE_OUT.finding(f"{message} The cause is {' and '.join(causes)}.", fix)
    if known:
        return NODE_OUT.finding(message, f"{known[2]}, then run {_RESUME}.")
    if reason == DRAIN_REASON:
        return NODE_OUT.finding(
            f"{message} A run was interrupted.", "Run `install` again.", severity="warning"
        )
    return NODE_OUT.finding(
        f"{message} It was taken out by {status.reason_by or 'someone'}.",
        f"When it is fit for jobs, run {_RESUME}.",
        severity=None if "INVALID_REG" in status.flags else "warning",
    )
