"""The steps of an upgrade that change nothing: what a host has and would get, and how that would fare."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from .._accounting import dumps
from .._accounting.sql import Server
from .._canary.submission import client_environment
from .._deploy.clients import answering_client
from .._findings import Finding, errors, not_none
from .._host import processes, systemd
from .._host.abilities import plugin_facts
from .._host.auth import MUNGE
from .._host.commands import find_program
from .._host.installation import current as here
from .._host.services import SERVICES
from .._host.shell import HostError, attempt
from .._host.sizes import room
from .._rehearsal.outcome import Outcome
from .._rehearsal.rehearsal import Script, rehearse
from .._store.store import STORE_DIR, Store
from .._store.upgrading import Record
from .._trial.sandbox import SandboxError, run_with_own_mounts
from .._trial.software import Software
from .._trial.trial import trial_start
from .._upgrade import conversion, replacing, units
from .._upgrade.offer import Offer
from .._upgrade.replacing import Goal
from .database import own_conf
from .step import Context, Step


@dataclass(frozen=True)
class Standing:
    version: str
    prefix: str
    running: Sequence[str]
    record: Record
    stale: Sequence[str] = ()
    """The daemons whose program has been replaced under them."""
    closed: Sequence[str] = ()
    """Those that start only where nobody finds them."""
    offer: Offer = field(default_factory=Offer)
    problem: str = ""
    """Why there is no offer."""
    free: Mapping[str, int] | None = None
    """The bytes that are free in some folders."""
    database_size: int = 0
    sruns_wait: bool = False


@dataclass(frozen=True)
class LookAtSoftware(Step[Standing]):
    """Without a goal it only says where the host stands."""

    title, doing = "Ask which Slurm the hosts have and can get", "looking at its Slurm"
    module = "_upgrade_step"

    goal: Goal | None
    database: bool = False

    def run(self, context: Context) -> Standing:
        record, jobs = Record.read(), set(processes.jobs())
        record.lingering = {old: ids for old, ids in record.lingering.items() if jobs.intersection(ids)}
        services = systemd.units(SERVICES)
        found = Standing(
            replacing.version_here(),
            here.prefix,
            [name for name, unit in services.items() if unit.running and name != MUNGE.service],
            replace(record, jobs=[], marks={}),
            [name for name, unit in services.items() if replacing.is_stale(unit)],
            list(filter(units.is_closed, SERVICES)),
        )
        if not self.goal or record.under_way or not found.version:
            return found
        found = replace(found, sruns_wait=replacing.sruns_wait(2))
        try:
            with replacing.scratch() as folder:
                manager = replacing.manager_in(folder)
                manager.refresh(dry=context.dry)
                found = replace(found, offer=self.goal.offer(manager), free=_free(STORE_DIR, "/usr"))
            return self._with_database(found) if self.database else found
        except HostError as error:
            return replace(found, problem=str(error))

    def _with_database(self, found: Standing) -> Standing:
        if not (conf := own_conf()):
            raise HostError("it has no slurmdbd.conf")
        server = Server(conf)
        size = dumps.size(server)
        local = server.ask("SELECT @@datadir").split() if server.host in ("localhost", "127.0.0.1") else []
        return replace(found, database_size=size, free=_free(*(found.free or ()), *local))


def _free(*folders: str) -> dict[str, int]:
    return {each: room(Path(each)) for each in folders if os.path.isdir(each)}


class Clients(NamedTuple):
    """What srun makes of the host's plugins."""

    mpi: Sequence[str] = ()
    complaints: Sequence[str] = ()


class TriedClients(NamedTuple):
    old: Clients = Clients()
    new: Clients = Clients()
    skipped: str = ""


def _try_clients(software: Software) -> TriedClients:
    try:
        return TriedClients(_clients(), run_with_own_mounts(partial(_clients, software), 300))
    except SandboxError as error:
        return TriedClients(skipped=str(error))


def _clients(software: Software | None = None) -> Clients:
    """srun loads every SPANK plugin before it reads its options, and asks no daemon for this."""
    if software:
        software.enter()
    done = attempt(["srun", "-v", "--mpi=list"], env=client_environment())
    said = f"{done.stdout}\n{done.stderr}"
    kinds = set(re.findall(r"^(?:\t|srun: )(\w+)$", said, re.MULTILINE)) | set(re.findall(r"pmix_v\d+", said))
    if not plugin_facts(find_program("srun"))["pmix"]:
        kinds = {each for each in kinds if not each.startswith("pmix")}
    complaints = re.findall(
        r"^srun: (?:error: |fatal: )?(.*(?:spank|[Ii]ncompatible).*)$", said, re.MULTILINE
    )
    return Clients(sorted(kinds), complaints)


class TriedController(NamedTuple):
    findings: Sequence[Finding]
    rehearsal: Outcome | None = None


def _try_controller(script: Script, software: Software) -> TriedController:
    findings: list[Finding] = []
    with suppress(SandboxError):  # The rehearsal says so too.
        findings = run_with_own_mounts(partial(_start, script, software), 3600)
    if errors(findings):
        return TriedController(findings)
    script = replace(script, software=software)
    return TriedController(findings, rehearse(script, here.config_dir, answering_client(Store())))


def _start(script: Script, software: Software) -> list[Finding]:
    """With the site's own plugins, which a rehearsal leaves out."""
    software.enter()
    return trial_start(script.new, conf_dir=here.config_dir, installing=True).findings


def _try_database(software: Software) -> conversion.Conversion:
    conf = not_none(own_conf())
    with replacing.scratch() as folder:
        return conversion.rehearse(conf, software, folder)


class Tried(NamedTuple):
    clients: TriedClients | None
    controller: TriedController | None
    database: conversion.Conversion | None


@dataclass(frozen=True)
class TrySoftware(Step[Tried]):
    """srun with its plugins, slurmctld on a copy of the state, and slurmdbd on a copy of the database."""

    title, doing = "Try the new Slurm on copies", "trying the new Slurm"
    module, reads_only = "_upgrade_step", True

    goal: Goal
    clients: bool
    script: Script | None
    database: bool

    def run(self, context: Context) -> Tried:
        replacing.outlive_the_run()  # Or else the copy of the database would stay.
        with self.goal.unpacked(dry=context.dry) as software:
            return Tried(
                _try_clients(software) if self.clients else None,
                _try_controller(self.script, software) if self.script else None,
                _try_database(software) if self.database else None,
            )
