"""Stopping slurmctld, and having it load new files, with its state intact and what operators did kept."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, NamedTuple

from .._config import slurm_conf
from .._config.folder import read_folder
from .._config.hostlist import expand
from .._deploy import daemons
from .._deploy.clients import answering_client
from .._deploy.daemons import Daemon, restart
from .._deploy.keeping import Keep, Keeper, saving_if_possible
from .._deploy.pushing import Watch
from .._deploy.state_moves import carry_state, forget_id, forget_usage
from .._host import systemd
from .._host.installation import current as here
from .._host.shell import HostError, wait_for
from .._slurm import configured
from .._slurm.live import NO_SCHEDULING, Client, NodeStatus
from .._slurm.saved_state import SavedState
from .._store.files import put_files, read_files
from .._store.store import Store, staged_by
from .step import Context, Step

How = Literal["nothing", "reconfigure", "restart", "revive"]


@dataclass(frozen=True)
class Care:
    """What must hold across any stop, start or reconfigure of the controller in charge."""

    keep: Keep | None = None
    must_save: bool = False
    needs_state: bool = False
    expected: configured.Values = field(default_factory=dict)

    def protect(self, store: Store, patience: float = 0) -> bool:
        """Whether a controller answers, and now keeps closed partitions from scheduling whatever it loads."""
        if not self.keep or not (client := answering_client(store, patience)):
            return False
        if self.must_save:
            settings = client.settings()
            state = SavedState(Path(settings["StateSaveLocation"]), settings["SlurmUser"].partition("(")[0])
            if trouble := state.trouble():
                raise HostError(
                    f"slurmctld would lose whatever it has not saved, and it cannot save: {trouble}"
                )
        Keeper.of(store, self.keep).protect(client)
        return True

    def require_state(self) -> None:
        """The plan has seen to this, but the host may have rebooted since."""
        if self.needs_state and (state := _state()).age() is None:
            raise HostError(
                f"{state.folder} holds no saved state, so slurmctld would kill every job. Mount it"
            )


class StateMove(NamedTuple):
    old: str
    new: str
    cluster: str
    """The cluster's new name, if that has changed."""

    def carry(self) -> None:
        carry_state(Path(self.old), Path(self.new), self.cluster)


@dataclass(frozen=True)
class StillController(Step[None]):
    """Until its next start it takes jobs and answers, but starts none and gives up no node or job."""

    title, doing = "Have slurmctld bear with nodes that go away", "preparing the controller"
    module, always_changes = "_controller_step", True

    care: Care

    def run(self, context: Context) -> None:
        store, client = Store(), Client()
        self.care.protect(store)
        states = client.partitions()
        with _not_scheduling("SlurmdTimeout=0", "OverTimeLimit=UNLIMITED", "InactiveLimit=0"):
            Daemon(
                "slurmctld", lambda: client.answers("show", "partitions"), daemons.mark({}), context.timeout
            ).restart()
        for name, state in client.partitions().items():
            if state != states.get(name, state):
                client.scontrol("update", f"PartitionName={name}", f"State={states[name]}")


@dataclass(frozen=True)
class StopController(Step[None]):
    title, doing, module = "Stop the controllers", "stopping the controller", "_controller_step"
    always_changes = True

    care: Care
    move: StateMove | None
    for_good: bool = False

    def run(self, context: Context) -> None:
        store = Store()
        fenced = systemd.unit("slurmctld").running and self.care.protect(store)
        if self.for_good:  # A reboot must not start it beside its successor.
            systemd.systemctl("disable", "slurmctld")
        _stop(context)
        if fenced and self.care.keep:
            Keeper.of(store, self.care.keep).note["fenced"] = True
            saving_if_possible(store.save)()
        if self.move:  # Now, in case the host reboots on the new files and starts slurmctld by itself.
            self.move.carry()


class Started(NamedTuple):
    reconfigured: bool = False
    hung: bool = False
    stale: bool = False
    """Like `hung`, a reason why a reconfigure was followed by a restart: old values had stayed."""
    lagging: Mapping[str, NodeStatus] = {}
    """The watched nodes that have not loaded the files."""


@dataclass(frozen=True)
class StartController(Step[Started]):
    """By the gentlest means that the plan allows. To revive is to start on whatever files the host has."""

    title, doing, module = "Start or reconfigure slurmctld", "starting the controller", "_controller_step"
    always_changes = True

    how: How
    care: Care
    position: int = 0
    """Among the controllers in slurm.conf."""
    elsewhere: bool = False
    """Whether another controller is in charge."""
    reexecutes: bool = False
    move: StateMove | None = None
    forget_partitions: bool = False
    forget_id_in: str = ""
    forget_usage: bool = False
    push: bool = False
    """Whether a reconfigure must follow a restart, as for cloud nodes, which nothing else sends the files."""
    watch: str = ""
    """The nodes that no task will ask whether they have loaded the files."""

    def run(self, context: Context) -> Started:
        reviving, keep = self.how == "revive", self.care.keep
        store, client = Store() if reviving else staged_by(context.run), Client(patience=context.timeout)

        def answers() -> bool:
            up = client.controllers_up()
            return any(up) if reviving else up[self.position : self.position + 1] == [True]

        daemon = Daemon(
            "slurmctld", answers, daemons.mark({}) if reviving else store.state.marks, context.timeout
        )
        running, reply = daemon.running, Started()
        watch = Watch(Client(), expand(self.watch), answering=running or self.elsewhere)
        if running and (reviving or (self.how == "nothing" and "slurmctld" not in store.state.owed)):
            daemon.wait_until_ready()
        elif reviving:
            self.care.require_state()
            daemon.restart()
        else:
            patience = context.timeout * (self.how == "reconfigure")  # Only a restart can do without.
            protected = (running or self.elsewhere) and self.care.protect(store, patience)
            reply = self._load(store, daemon, context, protected)
        if keep and (self.how != "nothing" or not running or Keeper.of(store, keep).note):
            for name in keep.forced:
                store.state.journal.get("held", {}).pop(name, None)
            Keeper.of(store, keep).reinstate(client)
        return reply._replace(lagging=watch.await_nodes(context.timeout))

    def _load(self, store: Store, daemon: Daemon, context: Context, protected: bool) -> Started:
        client, hung, keep = Client(patience=context.timeout), False, self.care.keep
        if self.forget_id_in and self.how != "nothing":
            forget_id(Path(self.forget_id_in))
            if self.forget_usage:
                _stop(context)  # It saves as it ends.
                forget_usage(Path(self.forget_id_in))
        if self.how == "reconfigure" and "slurmctld" not in store.state.owed and daemon.running:
            hung = not self._reconfigure(client, daemon, context.timeout)
            if not hung:
                daemon.wait_until_ready()
                if not still_old(client, self.care.expected):
                    return Started(reconfigured=True)

        stale = not hung and self.how == "reconfigure" and daemon.running
        if self.move or self.forget_partitions:
            _stop(context)
        if not daemon.running:
            self._prepare_state()
        own = Keeper.of(store, keep) if keep else None
        exposed = own and not own.note.pop("fenced", False) and not protected and own.would_open
        holds = _state().holds() if keep else {}
        if exposed or holds:
            if keep and own and exposed:
                own.note.setdefault("closed", dict(keep.closed))
            with _not_scheduling():
                restart(store, daemon)
                if own and exposed:
                    own.protect(client)
                _hold(client, holds)
            client.scontrol("reconfigure", timeout=context.timeout)
            pushed = True
        else:
            restart(store, daemon)
            pushed = (self.push or bool(self.watch)) and client.answers("reconfigure")
        daemon.wait_until_ready()
        configured.mend(client, self.care.expected)
        return Started(pushed or stale, hung, stale)

    def _prepare_state(self) -> None:
        if self.move:
            self.move.carry()
            if self.forget_id_in:
                forget_id(Path(self.move.new))
        self.care.require_state()
        if self.forget_partitions:
            _state().forget_partitions()

    def _reconfigure(self, client: Client, daemon: Daemon, seconds: float) -> bool:
        """False if slurmctld hangs instead."""
        try:
            client.scontrol("reconfigure", timeout=seconds)
        except HostError as error:
            # A busy controller may take longer than its client waits, and succeed all the same.
            if not re.search("timed out|no answer within", str(error)):
                raise daemon.failure("refused the new files", str(error)) from None
        if not self.reexecutes or wait_for(lambda: daemon.renewed or not daemon.running, seconds):
            return True
        if daemon.hangs():
            return False
        raise daemon.failure("has not loaded the new files")


def _hold(client: Client, holds: Mapping[str, str]) -> None:
    """scontrol passes over a job that has ended or cannot be requeued, and that runs no second time."""
    for command in set(holds.values()):
        jobs = [job for job in holds if holds[job] == command]
        for start in range(0, len(jobs), 200):
            client.answers(command, ",".join(jobs[start : start + 200]))
    for job in client.jobs() if holds else ():
        if job.id in holds and job.waiting and not job.held:
            client.scontrol("uhold", job.id)
    _state().note_holds({})


def _stop(context: Context) -> None:
    systemd.systemctl("stop", "slurmctld", timeout=context.timeout + 90)


def still_old(client: Client, expected: configured.Values) -> bool:
    """Whether slurmctld has kept values that only a restart replaces. GRES follow when the nodes register."""
    return any(each.key != "Gres" for each in configured.mend(client, expected))


def _state() -> SavedState:
    return SavedState.of(slurm_conf.read(read_folder(here.place(here.config_dir))))


@contextmanager
def _not_scheduling(*more: str) -> Iterator[None]:
    """A slurmctld that starts meanwhile starts no job until its next reconfigure."""
    root = here.root
    kept = read_files(root, [here.slurm_conf])
    line = "\n".join(("", f"SchedulerParameters={NO_SCHEDULING},defer", *more, "")).encode()
    put_files(root, {path: replace(file, content=file.content + line) for path, file in kept.items()})
    try:
        yield
    finally:
        put_files(root, kept)
