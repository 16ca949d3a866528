"""Starting an upgraded slurmdbd and slurmctld, first unseen and then for all. Each step may be repeated."""

from __future__ import annotations

import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from .._accounting.sql import Server
from .._config import slurm_conf
from .._deploy import daemons
from .._deploy.clients import snapshot
from .._deploy.daemons import Daemon
from .._deploy.keeping import Keeper
from .._findings import not_none
from .._host import systemd
from .._host.installation import current as here
from .._host.shell import HostError, wait_for
from .._rehearsal.losses import causes
from .._slurm.live import Client, Job, Live
from .._slurm.saved_state import SavedState
from .._store import upgrading
from .._store.store import Store
from .._store.upgrading import Record
from .._upgrade import replacing, state_copy, units
from .._upgrade.replacing import conf_here
from .controller import Care
from .database import Access, own_conf
from .step import POLL, Context, Step


class Converting(NamedTuple):
    seconds: float
    doing: str = ""
    """Empty once it is done."""


@dataclass(frozen=True)
class Convert(Step[Converting]):
    """slurmdbd listens on a port that nobody knows, so the dump stays as new as the database."""

    title, doing = "Let the new slurmdbd convert the database", "converting the database"
    module, always_changes = "_upgrade_step", True

    def run(self, context: Context) -> Converting:
        record, conf = Record.read(), not_none(own_conf())
        if not record.marks.get("converting") or not (
            record.marks["converting"] == context.run or _dbd_runs()
        ):
            record.marks = daemons.mark({"slurmdbd": conf.get("LogFile")})
            replacing.renew_munge(context.timeout)
            units.allow_closed_starts()
            systemd.start_without_waiting("slurmdbd")
        record.marks["converting"] = context.run
        record.enter(record.phase)
        done = wait_for(lambda: not _dbd_runs() or daemons.listens("slurmdbd"), POLL, longest_pause=0.5)
        if not _dbd_runs():
            raise Daemon("slurmdbd", _dbd_runs, record.marks, 0).failure("died")
        seconds = time.time() - record.marks["time"]
        return Converting(seconds, "" if done else _statement(Server(conf)) or "slurmdbd is running")

    def waiting_for(self, reply: Converting) -> str:
        return reply.doing and f"the conversion, which has taken {reply.seconds:.0f} s so far: {reply.doing}"


def _dbd_runs() -> bool:
    return systemd.unit("slurmdbd").running


def _statement(server: Server) -> str:
    """What the SQL server is doing for it."""
    asked = "SELECT LEFT(info, 60), state FROM information_schema.processlist WHERE id != CONNECTION_ID()"
    with suppress(HostError):
        return " ".join(server.ask(f"{asked} AND info IS NOT NULL ORDER BY time DESC LIMIT 1").split())
    return ""


class Alone(NamedTuple):
    before: Live
    after: Live
    causes: Mapping[str, str]


@dataclass(frozen=True)
class StartAlone(Step[Alone]):
    """By its real unit, but no user, node or database can reach it. What it saves is thrown away."""

    title, doing = "Start the new slurmctld where nobody finds it", "starting the new slurmctld"
    module, always_changes = "_upgrade_step", True

    def run(self, context: Context) -> Alone:
        replacing.outlive_the_run()
        conf, own = conf_here(), upgrading.folder() / "slurmctld.conf"
        port = slurm_conf.read({"slurm.conf": own.read_text(errors="replace")}).get("SlurmctldPort")
        marks, state = daemons.mark({"slurmctld": conf.get("SlurmctldLogFile")}), SavedState.of(conf)
        replacing.stop(["slurmctld"], context.timeout)
        state_copy.put_back(state)
        replacing.renew_munge(context.timeout)
        units.allow_closed_starts()
        with tempfile.NamedTemporaryFile("w", suffix=".conf") as file:
            print(f"Include {here.slurm_conf}\nSlurmctldPort={port}", file=file, flush=True)
            client = Client(file.name)
            try:
                _controller(client, marks, context).restart()
                after = snapshot(client, ended=True)
            finally:
                replacing.stop(["slurmctld"], context.timeout)
                state_copy.put_back(state)
        before = Live({}, [Job(*each) for each in Record.read().jobs])  # type: ignore[arg-type]
        return Alone(before, after, causes("\n".join(daemons.logs_since(marks, "slurmctld", 2**26))))


def _controller(client: Client, marks: Mapping[str, object], context: Context, position: int = 0) -> Daemon:
    def answers() -> bool:
        return daemons.listens("slurmctld") and client.controllers_up()[position : position + 1] == [True]

    return Daemon("slurmctld", answers, marks, context.timeout)


@dataclass(frozen=True)
class OpenDatabase(Step[None]):
    title, doing = "Start slurmdbd on its own port", "starting slurmdbd"
    module, always_changes = "_upgrade_step", True

    access: Access

    def run(self, context: Context) -> None:
        replacing.outlive_the_run()
        conf = own_conf()
        if conf and (units.is_closed("slurmdbd") or not _dbd_runs()):
            replacing.stop(["slurmdbd"], context.timeout)
            Record.read().enter("opened")
            units.reopen("slurmdbd")
            replacing.renew_munge(context.timeout)
            with self.access.client() as client:
                marks = daemons.mark({"slurmdbd": conf.get("LogFile")})
                Daemon("slurmdbd", client.answers, marks, context.timeout).restart()


class Opened(NamedTuple):
    away: float = 0
    """The seconds since it was stopped."""
    trouble: str = ""
    """Why it has not started. It has then answered no one."""


@dataclass(frozen=True)
class OpenController(Step[Opened]):
    title, doing = "Start slurmctld on its own port", "starting the controller"
    module, always_changes = "_upgrade_step", True

    care: Care
    position: int

    def run(self, context: Context) -> Opened:
        replacing.outlive_the_run()
        record, store, client, conf, reply = Record.read(), Store(), Client(), conf_here(), Opened()
        stopped = units.is_closed("slurmctld") or not systemd.unit("slurmctld").running
        if not stopped and not record.under_way:
            return reply
        if stopped:
            replacing.stop(["slurmctld"], context.timeout)
            self.care.require_state()
            record.enter("opened")
            units.reopen("slurmctld")
            replacing.renew_munge(context.timeout)
            marks = store.state.marks = daemons.mark({"slurmctld": conf.get("SlurmctldLogFile")})
            store.save()
            try:
                _controller(client, marks, context, self.position).restart()
            except HostError as error:
                if systemd.unit("slurmctld").running:  # It may yet answer, or have answered someone else.
                    raise
                return Opened(trouble=str(error))
            reply = Opened(time.time() - record.closed_at)
        record.enter("opened")
        if self.care.keep:
            Keeper.of(store, self.care.keep).reinstate(client)
            state_copy.drop(SavedState.of(conf))
        return reply
