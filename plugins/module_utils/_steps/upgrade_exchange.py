"""Giving the controllers and the database's host another Slurm, or the old one. Each step may be repeated."""

from __future__ import annotations

import time
from collections.abc import Collection
from dataclasses import dataclass

from .._accounting import dumps
from .._accounting.sql import Server
from .._deploy.clients import answering_client
from .._host.installation import current as here
from .._host.shell import HostError
from .._slurm.live import NO_SCHEDULING
from .._slurm.saved_state import SavedState
from .._store import upgrading
from .._store.files import DATABASE_CONF
from .._store.store import Store
from .._store.upgrading import Record
from .._upgrade import replacing, state_copy, units
from .._upgrade.replacing import conf_here
from .controller import Care
from .database import own_conf
from .step import Context, Step

_DUMP = "database.sql.gz"
_TELLS_NODES = ("enable_configless", "reconfig_on_restart")


@dataclass(frozen=True)
class CloseController(Step[None]):
    title, doing = "Stop the controllers", "stopping the controller"
    module, always_changes = "_upgrade_step", True

    care: Care
    partitions: Collection[str]
    """Those that the plan knew of. A conversion may have taken hours since."""
    spares_sruns: bool

    def run(self, context: Context) -> None:
        replacing.outlive_the_run()
        record, store = Record.read(), Store()
        if not record.under_way:
            if self.spares_sruns:
                replacing.await_sruns(context.timeout)
            if self.care.keep and (client := answering_client(store)):
                if unknown := client.partitions().keys() - {*self.partitions, *self.care.keep.typed}:
                    raise HostError(f"the partition {min(unknown)} was made meanwhile, and would be lost")
                self.care.protect(store)
                record.jobs = [list(job[:5]) for job in client.jobs() if job.active]
            record.closed_at = time.time()
            record.enter("closed")
        _close_controller()
        replacing.stop(["slurmctld"], context.timeout)


def _close_controller() -> None:
    conf = conf_here()
    kept = (each for each in conf.get("SlurmctldParameters").split(",") if each.lower() not in _TELLS_NODES)
    alone = {
        "SlurmctldPort": units.free_port(),
        "SlurmdPort": units.free_port(),
        "AccountingStoragePort": units.free_port(),
        "SlurmctldParameters": f'"{",".join(kept)}"',
        "SchedulerParameters": f"{NO_SCHEDULING},defer",
        "SlurmdTimeout": 0,
        "MinJobAge": 0,
    }
    units.close("slurmctld", here.slurm_conf, alone)


def _close_database() -> None:
    units.close("slurmdbd", f"{here.config_dir}/{DATABASE_CONF}", {"DbdPort": units.free_port()})


@dataclass(frozen=True)
class Parts:
    """What a host has to keep a copy of."""

    database: bool = False
    state: bool = False

    def keep(self, seconds: float) -> None:
        if self.database and (conf := own_conf()):
            _close_database()
            replacing.stop(["slurmdbd"], seconds)
            dumps.dump(Server(conf), upgrading.folder() / _DUMP)
        if self.state:
            state_copy.take(SavedState.of(conf_here()))

    def go_back(self, record: Record, seconds: float) -> None:
        record.installed = False
        record.enter("returning")
        for close in (*[_close_database] * self.database, *[_close_controller] * self.state):
            close()
        replacing.put_in_place(record, seconds, old=True)
        if self.database and (conf := own_conf()):
            dumps.load(Server(conf), upgrading.folder() / _DUMP)
        if self.state:
            state_copy.put_back(SavedState.of(conf_here()))
        record.enter("closed")


@dataclass(frozen=True)
class Replace(Step[None]):
    title, doing = "Keep a copy, and install the new Slurm", "installing the new Slurm"
    module, always_changes = "_upgrade_step", True

    parts: Parts

    def run(self, context: Context) -> None:
        replacing.outlive_the_run()
        record = Record.read()
        if record.phase in ("fetched", "closed"):
            record.enter("closed")
            self.parts.keep(context.timeout)
            record.enter("replaced")
        if record.phase == "replaced" and not record.installed:
            replacing.put_in_place(record, context.timeout)
            record.installed = True
            record.enter("replaced")


@dataclass(frozen=True)
class GoBack(Step[None]):
    title, doing = "Put the old Slurm back", "putting the old Slurm back"
    module, always_changes = "_upgrade_step", True

    parts: Parts

    def run(self, context: Context) -> None:
        replacing.outlive_the_run()
        record = Record.read()
        if record.phase in ("replaced", "returning") or record.installed:
            self.parts.go_back(record, context.timeout)
