"""A roll-out, on a node: the site's script, and the checks before the node gets jobs again."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from .._host import processes
from .._host.shell import HostError, wait_for
from .._maintenance import node
from .step import POLL, Context, Step
from .survey import Measured, Survey

if TYPE_CHECKING:
    from .._canary.canary import Canary


@dataclass(frozen=True)
class Patched:
    running: bool = False
    fault: str = ""
    boot: str = ""
    mounts: Sequence[str] = ()
    started: bool = False


@dataclass(frozen=True)
class Patch(Step[Patched]):
    """Starts the script unless the node has had it, and says how it stands."""

    title, doing, secret = "Run the script on empty nodes", "running the script", True

    name: str
    script: str = field(repr=False)
    token: str
    attempt: str

    def run(self, context: Context) -> Patched:
        started = False
        if not node.script_runs():
            if not wait_for(lambda: not processes.jobs(), POLL):
                raise HostError(f"job {', '.join(processes.jobs())} still has processes there")
            if started := bool(self.script) and not node.has_had(self.token, self.attempt):
                node.start_script(self.script, self.token, self.attempt, self.name)
        ended = wait_for(lambda: not node.script_runs(), POLL if started else 0)
        if not ended or (self.script and not node.has_had(self.token, self.attempt)):
            return Patched(running=True, started=started)
        fault = node.script_fault() if self.script else ""
        return Patched(False, fault, node.boot_id(), node.lasting_mounts(), started)

    def changed(self, reply: Patched) -> bool:
        return reply.started


@dataclass(frozen=True)
class Examined:
    boot: str
    measured: Measured
    mounts: Sequence[str]
    """What is wrong with them."""
    canary: Mapping[str, str]


@dataclass(frozen=True)
class ExamineNode(Step[Examined]):
    title, doing = "Check the nodes before they get jobs", "checking the node"

    survey: Survey
    mounts: Sequence[str]
    canary: Canary

    def run(self, context: Context) -> Examined:
        measured, mounts = self.survey.run(context), node.mount_faults(self.mounts)
        ready = not mounts and "slurmd" in measured.status.running
        canary = self.canary.after_switch(context.timeout) if ready else {}
        return Examined(node.boot_id(), measured, mounts, canary)
