"""Moving a roll-out on. This only decides: what Slurm is to be told comes back as `Commands`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from .._slurm.live import MAINTENANCE_FAILED, MAINTENANCE_REASON, NodeStatus
from .order import REBOOTING, Queue, Wish, is_ours
from .record import Out, Rollout
from .scene import Scene

_LONGEST_REASON = 200
_PAUSES = (2, 60)


class Visit(NamedTuple):
    """What a run has found on a node."""

    number: int
    outcome: Literal["passed", "busy", "troubled", "failed"]
    """A node that is troubled fails once that has lasted, since mounts and daemons may be slow to come up."""
    fault: str = ""
    boot: str = ""
    mounts: Sequence[str] = ()


@dataclass
class Commands:
    drain: dict[str, list[str]] = field(default_factory=dict)
    """Nodes by reason."""
    reboot: list[str] = field(default_factory=list)
    resume: list[NodeStatus] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.drain or self.reboot or self.resume)


class Steering:
    def __init__(self, rollout: Rollout, wish: Wish, scene: Scene, slurm_user: str) -> None:
        self._rollout, self._wish, self._scene, self._slurm_user = rollout, wish, scene, slurm_user
        self._commands = Commands()

    def advance(self, visits: Mapping[str, Visit], *, leaving: bool = False) -> Commands:
        """A run that is `leaving` begins nothing that would then stand idle."""
        rollout = self._rollout
        for name in list(rollout.out):
            if name in self._scene.nodes:
                self._follow(self._scene.nodes[name], rollout.out[name], visits.get(name))
            else:
                del rollout.out[name]
        stopped = rollout.cancelled or bool(rollout.failed)
        for name, out in rollout.out.items():
            if out.phase == "draining" and is_ours(self._scene.nodes[name]):
                self._begin(name, out, stopped=stopped, leaving=leaving)
        queue = Queue(rollout, self._wish, self._scene)
        if not stopped and not any(each.retried for each in rollout.out.values()):
            self._take(queue, leaving=leaving)
        moving = len(rollout.out) > len(rollout.failed)
        rollout.unfinished = moving if rollout.cancelled else bool(rollout.out or queue.waiting)
        return self._commands

    def _take(self, queue: Queue, *, leaving: bool) -> None:
        rollout = self._rollout
        for name in queue.ready:
            if len(rollout.out) >= (self._wish.most if rollout.proven else 1):
                break
            if not queue.would_empty(name):
                if leaving and self._scene.is_empty(name):
                    break
                queue.take(name)
                # One that an earlier roll-out has left drained may be half patched.
                touched = self._scene.now * is_ours(self._scene.nodes[name])
                rollout.out[name] = Out("draining", self._scene.now, rollout.run, touched)
                self._drain(name)

    def _begin(self, name: str, out: Out, *, stopped: bool, leaving: bool) -> None:
        node = self._scene.nodes[name]
        free = self._scene.is_empty(name) and node.flags.isdisjoint(REBOOTING)
        if not out.touched and (stopped or name not in self._wish.named):
            self._give_back(node, out)
        elif free and not leaving and name not in self._wish.out_of_reach:
            out.enter("patching", self._scene.now)
            out.touched, out.fault = self._scene.now, ""

    def _follow(self, node: NodeStatus, out: Out, visit: Visit | None) -> None:
        name, now = node.name, self._scene.now
        # Slurm replaces the reason of a node that registers with too little.
        by_slurm = out.touched and "DRAIN" in node.flags and node.put_out_by_slurm(self._slurm_user)
        held = is_ours(node) or (by_slurm and out.phase != "returning")
        others = not held and bool(node.decided - {"REBOOT_REQUESTED"})
        if out.phase == "returning":
            if held:
                self._commands.resume.append(node)
            elif others or node.healthy or now > out.since + self._wish.grace:
                del self._rollout.out[name]
        elif others:
            self._yield_to(node, out)
        elif out.fault and name not in self._wish.named and not self._rollout.cancelled:
            del self._rollout.out[name]
        elif out.phase == "failed":
            if held and not node.reason.startswith(MAINTENANCE_FAILED):
                self._fail(name, out, out.fault)
        elif not held or (out.phase == "draining" and not node.in_maintenance):
            out.enter("draining", now)  # Whoever has resumed it may have let jobs in.
            self._drain(name)
        elif out.phase == "rebooting":
            if node.flags.isdisjoint(REBOOTING) or "INVALID_REG" in node.flags:
                out.enter("checking", now)
        elif visit and visit.number == out.visits:
            self._hear(node, out, visit)

    def _yield_to(self, node: NodeStatus, out: Out) -> None:
        """If the work itself makes something drain nodes, the roll-out must not go on to the next."""
        unchanged = out.others_reason and node.reason.startswith(out.others_reason)
        if not out.touched or (out.fault and not unchanged) or node.name not in self._wish.named:
            del self._rollout.out[node.name]
        elif out.phase != "failed":
            out.enter("failed", self._scene.now)
            out.fault, out.others_reason = f"someone else has set it {node}", node.reason

    def _hear(self, node: NodeStatus, out: Out, visit: Visit) -> None:
        rollout, now = self._rollout, self._scene.now
        unfit = "INVALID_REG" in node.flags or not node.heard_from
        if visit.outcome == "passed" and out.phase == "checking" and unfit:
            visit = Visit(visit.number, "troubled", f"Slurm has it as {node}")
        out.troubled = (out.troubled or now) if visit.outcome == "troubled" else 0
        if visit.outcome == "failed" or (out.troubled and now >= out.troubled + self._wish.grace):
            self._fail(node.name, out, visit.fault)
        elif visit.outcome != "passed":
            out.visits += 1
            out.due = now + min(max((now - (out.troubled or out.since)) / 4, _PAUSES[0]), _PAUSES[1])
        elif out.phase == "checking":
            rollout.done.append(node.name)
            rollout.proven = rollout.proven or node.name not in rollout.earlier
            rollout.seconds = now - out.touched
            self._give_back(node, out)
        else:
            if not out.boot:
                out.boot, out.mounts = visit.boot, out.mounts or list(visit.mounts)
            reboots = rollout.work.reboot and visit.boot == out.boot
            out.enter("rebooting" if reboots else "checking", now)
            self._commands.reboot += [node.name] * reboots

    def _give_back(self, node: NodeStatus, out: Out) -> None:
        out.enter("returning", self._scene.now)
        if not is_ours(node):
            self._drain(node.name)  # The reason is Slurm's, and would later pass for a new fault.
        self._commands.resume.append(node)

    def _fail(self, name: str, out: Out, fault: str) -> None:
        out.enter("failed", self._scene.now)
        out.fault = fault
        # All users can read a reason, so it gets nothing of what a script has printed.
        brief = " ".join(fault.partition(": ")[0].replace('"', "'").split())[:_LONGEST_REASON]
        self._drain(name, f"{MAINTENANCE_FAILED}: {brief}")

    def _drain(self, name: str, reason: str = MAINTENANCE_REASON) -> None:
        self._commands.drain.setdefault(reason, []).append(name)
