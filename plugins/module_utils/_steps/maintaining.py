"""A roll-out, on the primary controller. It takes no lock, and stands still while another run holds one."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from .._config.hostlist import fold_sorted
from .._deploy.clients import working_client
from .._host.installation import current as here
from .._host.shell import HostError
from .._maintenance.order import Queue, Wish
from .._maintenance.record import Out, Rollout, Work, difference, taken_up
from .._maintenance.scene import Scene, look
from .._maintenance.steering import Commands, Steering, Visit
from .._slurm.live import Client
from .._store import history
from .._store.lock import Lock, alone
from .._store.store import Store
from .._store.upgrading import Record
from .step import Context, Step

_LONGEST_SILENCE = 120
_PHASES = {
    "draining": "the jobs on {}",
    "patching": "the script on {}",
    "rebooting": "the reboot of {}",
    "checking": "the checks of {}",
    "returning": "the return of {}",
}


@dataclass
class Standing:
    """Where a roll-out stands."""

    done: Sequence[str] = ()
    earlier: Sequence[str] = ()
    out: Mapping[str, Out] = field(default_factory=dict)
    waiting: Sequence[str] = ()
    """In the order in which they would go."""
    passed_over: Mapping[str, str] = field(default_factory=dict)
    reserved: Mapping[str, str] = field(default_factory=dict)
    last_in: Mapping[str, str] = field(default_factory=dict)
    """By node, the partition that it alone keeps in service."""
    last_free: float = 0
    seconds: float = 0
    cancelled: bool = False

    @classmethod
    def of(cls, rollout: Rollout, wish: Wish, scene: Scene) -> Standing:
        queue, done = Queue(rollout, wish, scene), [name for name in rollout.done if name in wish.named]
        if rollout.cancelled:
            return cls(done, out=rollout.out, cancelled=True)
        return cls(
            done,
            rollout.earlier,
            rollout.out,
            queue.waiting,
            {name: str(node) for name, node in queue.passed_over.items()},
            queue.reserved,
            {name: partition for name in queue.ready if (partition := queue.would_empty(name))},
            queue.last_free(),
            rollout.seconds,
        )


@dataclass(frozen=True)
class Opened:
    differs: str = ""
    """The variable in which an unfinished roll-out differs."""
    work: Work | None = None
    """None if there is nothing to cancel."""
    token: str = ""
    standing: Standing | None = None
    """Only in a dry run, or beside `differs`."""
    done: Sequence[str] = ()


@dataclass(frozen=True)
class OpenRollout(Step[Opened]):
    title, doing = "Begin the roll-out, or take it up", "reading the roll-out"
    module, secret = "_controller_step", True

    work: Work | None
    """None cancels it."""
    wish: Wish

    def run(self, context: Context) -> Opened:
        old = Rollout.read()
        if old and self.work and (differs := difference(old, self.work)):
            return Opened(differs, standing=Standing(old.done, out=old.out))
        if self.work:
            rollout = taken_up(old, self.work, context.run, time.time(), self.wish.out_of_reach)
        elif old and old.unfinished:
            rollout = replace(old, run=context.run, cancelled=True)
        else:
            return Opened()
        if context.dry:
            scene = look(working_client(Store()), self.wish.aliases)
            return Opened("", rollout.work, rollout.token, Standing.of(rollout, self.wish, scene))
        rollout.save()
        return Opened("", rollout.work, rollout.token, done=rollout.done)


@dataclass
class Steered:
    standing: Standing | None = None
    due: Sequence[str] = ()
    """The nodes to visit now."""
    waiting_for: str = ""
    successor: str = ""
    """The run that has taken the roll-out over."""
    silence: str = ""
    """Why Slurm could not be asked."""
    generation: int | None = None
    acted: bool = False


@dataclass(frozen=True)
class Steer(Step[Steered]):
    """Notes the visits, drains, reboots and resumes, and waits until a node is due for a visit."""

    title, doing, module = "Drain, reboot and resume nodes", "steering the roll-out", "_controller_step"
    reads_only = True  # It is alone only while it acts, so that its waiting keeps no other run waiting.

    wish: Wish
    visits: Mapping[str, Visit]
    leaving: bool

    def run(self, context: Context) -> Steered:
        deadline, reply, pause = time.monotonic() + min(context.patience, _LONGEST_SILENCE), Steered(), 0.5
        while True:
            began = time.monotonic()
            with alone():
                again = self._turn(context.run, reply)
            if not again:
                if not reply.waiting_for or time.monotonic() >= deadline:
                    return reply
                # Listing a large cluster costs slurmctld time, of which this takes a tenth at most.
                pause = max(min(pause * 1.5, 5), 10 * (time.monotonic() - began))
                time.sleep(min(pause, max(deadline - time.monotonic(), 0)))

    def waiting_for(self, reply: Steered) -> str:
        return reply.waiting_for

    def changed(self, reply: Steered) -> bool:
        return reply.acted

    def _turn(self, run: str, reply: Steered) -> bool:
        """Returns whether nodes were drained that may be empty already."""
        store, rollout, held = Store(), Rollout.read(), Lock().holder()
        reply.due, reply.waiting_for, reply.silence = (), "", ""
        if not rollout or rollout.run != run:
            reply.successor = rollout.run if rollout else "that removed its record"
            return False
        if held and held[1] > 0:
            reply.waiting_for = f"the run {held[0].run} of {held[0].who} to end"
            return False
        if Record.read().under_way or not store.state.settled:
            unfinished = "upgrade" if store.state.settled else "install"
            raise HostError(f"an interrupted run was found. Run `{unfinished}` to finish it")
        try:
            client = working_client(store)
            scene = look(client, self.wish.aliases)
            known = set(rollout.out)
            commands = Steering(rollout, self.wish, scene, here.user).advance(
                self.visits, leaving=self.leaving
            )
            rollout.save()  # First, so that no node is drained without a record.
            _tell(client, commands)
        except HostError as error:
            reply.waiting_for, reply.silence = "slurmctld to answer", str(error)
            return False
        reply.standing, reply.generation = Standing.of(rollout, self.wish, scene), store.state.current
        reply.acted |= bool(commands)
        moving = {
            name: each
            for name, each in rollout.out.items()
            if each.phase != "failed" and (each.phase == "returning" or name not in self.wish.out_of_reach)
        }
        visited = (name for name in moving if moving[name].phase in ("patching", "checking"))
        reply.due = [name for name in visited if moving[name].due <= scene.now]
        if not reply.due:
            phases = {phase: [name for name in moving if moving[name].phase == phase] for phase in _PHASES}
            said = (_PHASES[phase].format(fold_sorted(names)) for phase, names in phases.items() if names)
            reply.waiting_for = " and ".join(said)
        return bool(rollout.out.keys() - known)


@dataclass(frozen=True)
class NoteRun(Step[None]):
    title, doing, module = "Add the run to the history", "writing the history", "_controller_step"

    entry: history.Entry

    def run(self, context: Context) -> None:
        history.write(Store(), self.entry)


def _tell(client: Client, commands: Commands) -> None:
    for reason, names in commands.drain.items():
        client.update_nodes(names, "State=DRAIN", f"Reason={reason}")
    if commands.reboot:  # Without ASAP or a next state, Slurm leaves them drained when they are back.
        client.scontrol("reboot", fold_sorted(commands.reboot))
    client.resume(commands.resume, if_down=True)
