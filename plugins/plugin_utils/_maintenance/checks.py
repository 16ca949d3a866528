"""Whether a node that has been maintained may have jobs again."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Mapping
from dataclasses import replace

from ...module_utils._canary.canary import LAUNCH, SUBMISSION
from ...module_utils._findings import errors, not_none
from ...module_utils._maintenance.record import Out
from ...module_utils._rules.hardware import check_hardware
from ...module_utils._steps.patching import Examined, ExamineNode
from .._describe.faults import Faults
from .._describe.measurement import measure
from .._describe.render import ignored_rules
from .._plan import canaries
from .._run import surveying
from .._run.assignment import assign
from .._run.run import Run


class Checks:
    """Against what is deployed, since the inventory may hold changes that are still to be made."""

    def __init__(self, run: Run, out: Mapping[str, Out]) -> None:
        """`out` is by host."""
        self._run, self._out = run, out
        self._bundle, self._conf = not_none(run.deployed.current).bundle, not_none(run.deployed.conf)
        self._shares = assign(self._bundle, self._conf, out, run.controllers, run.cluster.config_dir)

    def steps(self) -> dict[str, ExamineNode]:
        run, steps = self._run, {}
        for host, survey in surveying.surveys(run.cluster, self._out).items():
            required = map(str, run.cluster.hosts[host].variables["slurm_required_mounts"])
            mounts = sorted({*map(posixpath.normpath, required), *self._out[host].mounts})
            canary = canaries.of_host(
                run, self._conf, self._bundle.node_of[host], self._shares[host].services
            )
            steps[host] = ExamineNode(survey, mounts, canary)
        return steps

    def fault(self, host: str, reply: Examined, *, rebooted: bool) -> str:
        if rebooted and reply.boot == self._out[host].boot:
            return "it has not rebooted: see what slurmd has logged of its RebootProgram"
        return "; ".join([*reply.mounts, *self._of_hardware(host, reply), *self._of_slurm(host, reply)])

    def _of_hardware(self, host: str, reply: Examined) -> Iterator[str]:
        run, measured, faults = self._run, reply.measured, Faults()
        own = replace(run.cluster.hosts[host], facts=measured.facts, survey=measured.surroundings)
        measure([own], self._bundle.measured, (), faults)
        facts = {self._bundle.node_of[host]: measured.facts}
        for finding in faults.findings() or errors(check_hardware(self._conf, facts, run.deployed.version)):
            yield finding.message.partition(". ")[0].rstrip(".").replace("Has ", "it has ", 1)
        for path in surveying.devices_of(own):
            if not measured.surroundings.storage.get(path, {}).get("exists", True):
                yield f"{path} is missing"

    def _of_slurm(self, host: str, reply: Examined) -> Iterator[str]:
        status, ignored = reply.measured.status, ignored_rules(self._run.cluster)
        if "slurmd" not in status.running:
            yield "slurmd does not run"
        if status.identity not in ("", self._shares[host].meta["identity"]):
            yield f"it has missed a change: run `install --limit {host}`"
        for part, fault in reply.canary.items():
            rule = canaries.CANARY_FAILED if part in (LAUNCH, SUBMISSION) else canaries.SCRIPT_FAILS
            if fault and rule.name not in ignored:
                yield f"the canary's {part} {fault}"
