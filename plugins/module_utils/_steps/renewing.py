"""The steps of an upgrade that every host takes. Each goes by its record, and may be repeated."""

from __future__ import annotations

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from .._canary.canary import Canary, Faults
from .._deploy import daemons, holds
from .._deploy.daemons import Daemon
from .._deploy.keeping import fenced
from .._host import packages, processes
from .._host.installation import current as here
from .._host.shell import HostError, wait_for
from .._slurm.live import Client, parse_nodes
from .._store import upgrading
from .._store.upgrading import Record
from .._upgrade import replacing
from .._upgrade.replacing import Goal, conf_here
from .step import Context, Step


@dataclass(frozen=True)
class FetchSoftware(Step["Faults"]):
    """The reply says which parts of a job's path fail already."""

    title, doing = "Fetch the new packages, and keep the old", "fetching the packages"
    module, always_changes = "_upgrade_step", True

    goal: Goal
    version: str
    canary: Canary | None

    def run(self, context: Context) -> Faults:
        if (earlier := Record.read()).under_way:
            return {}
        earlier.finish()
        with replacing.scratch() as folder:
            manager = replacing.manager_in(folder)
            offer, (new, old) = (
                self.goal.offer(manager),
                (upgrading.folder() / name for name in ("new", "old")),
            )
            for each in (new, old):
                each.mkdir(parents=True)
            if offer.packages:
                manager.download(offer, new)
                manager.save_installed(offer.replaced, old)
        held = sorted(holds.held(packages.required_manager()) & offer.packages.keys())
        versions = (replacing.version_here(), offer.version or self.version)
        record = Record("", *versions, here.prefix, self.goal.prefix, replacing.running(), held)
        replace(record, lingering=earlier.lingering).enter("fetched")
        return self.canary.after_switch(context.timeout) if self.canary else {}


@dataclass
class Renewed:
    faults: Faults = field(default_factory=dict)
    trouble: str = ""
    went_back: bool = False
    away: float = 0
    """The seconds for which slurmd did not answer."""


@dataclass(frozen=True)
class Renew(Step[Renewed]):
    """A node on which the new Slurm fails takes the old one back at once, before its jobs are given up."""

    title, doing = "Upgrade a batch of hosts", "upgrading"
    module, always_changes = "_upgrade_step", True

    node: str
    """Its name, if it must register."""
    replaced: bool
    """Whether this is a controller or the database's host, which has only to start its other daemons."""
    canary: Canary | None
    failed_before: Sequence[str]
    hold: bool
    spares_sruns: bool

    def run(self, context: Context) -> Renewed:
        replacing.outlive_the_run()
        record, reply = Record.read(), Renewed()
        with fenced(Client(), self.node):
            if self.spares_sruns and not (self.replaced or record.under_way):
                replacing.await_sruns(context.timeout)
            try:
                self._forward(record, reply, context.timeout)
            except HostError as error:
                reply.trouble = str(error)
            broken = [
                part for part, fault in reply.faults.items() if fault and part not in self.failed_before
            ]
            if (reply.trouble or broken) and not self.replaced:
                record.enter("returning")
                with replacing.exchanged(record, context.timeout, old=True):
                    self._start(record, record.old, context.timeout)
                reply.went_back = True
        if reply.went_back or not reply.trouble:
            replacing.hold_again(record, self.hold)
            if replacing.version_here() != record.old and (jobs := processes.jobs()):
                record.lingering[record.old] = list(jobs)
            record.finish()
        return reply

    def _forward(self, record: Record, reply: Renewed, seconds: float) -> None:
        if self.replaced:
            record.enter("opened")
            self._start(record, replacing.version_here(), seconds)
        else:
            record.enter("replaced")
            with replacing.exchanged(record, seconds) as stopped_at:
                reply.away = self._start(record, record.new, seconds) - stopped_at
        reply.faults = self.canary.after_switch(seconds) if self.canary else {}

    def _start(self, record: Record, version: str, seconds: float) -> float:
        """Returns when the first of them answered."""
        conf, times = conf_here(), []
        marks = daemons.mark({"slurmd": conf.get("SlurmdLogFile"), "slurmctld": conf.get("SlurmctldLogFile")})
        replacing.renew_munge(seconds)
        for name in record.daemons:
            probe = daemons.PROBES.get(name) or partial(daemons.listens, name)
            if not (daemon := Daemon(name, probe, marks, seconds)).running:
                daemon.restart()
            times.append(time.time())
            if name == "slurmd" and self.node and not wait_for(lambda: self._registered(version), seconds):
                raise daemon.failure(f"has not registered validly as {version} in {seconds:g} s")
        return min(times, default=time.time())

    def _registered(self, version: str) -> bool:
        with suppress(HostError):
            (node,) = parse_nodes(Client().scontrol("show", "node", self.node))
            return node.version == version and "INVALID_REG" not in node.flags
        return False
