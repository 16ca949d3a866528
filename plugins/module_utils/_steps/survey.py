"""Measuring a host, and saying what it has."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .._deploy import building, configless, found, holds, loaded, ports
from .._host import packages, processes, systemd
from .._host.auth import own_key_path
from .._host.installation import compiled_config_dir
from .._host.installation import current as here
from .._host.installed import available_version, os_family, os_release, platform_name
from .._host.node import node_facts
from .._host.pam import read_pam
from .._host.platforms import PLATFORMS
from .._host.services import SERVICES
from .._host.sessions import login_tmpdir
from .._host.shell import HostError
from .._host.spank import container_plugins
from .._host.storage import storage_facts
from .._host.surroundings import Holds, Surroundings
from .._store.files import PORTS_FILE
from .._store.store import Store
from .._store.upgrading import Record
from .step import Context, Step


@dataclass(frozen=True)
class Status:
    """How far the host is with the cluster's files and daemons."""

    files: Mapping[str, str]
    edited: list[str]
    identity: str
    settled: bool
    running: list[str]
    enabled: list[str]
    fetched: Mapping[str, str]
    jobs: Mapping[str, bool | None] = field(default_factory=dict)
    controller: bool = False
    """Whether its files are a controller's."""
    upgrading: str = ""
    """The version that an unfinished upgrade has left it on the way to."""
    stale: Mapping[str, float] = field(default_factory=dict)
    """The daemons that may have loaded other files than it has, each with the time of its start."""
    recorded: float = 0


@dataclass(frozen=True)
class Measured:
    facts: Mapping[str, Any]
    surroundings: Surroundings
    status: Status


@dataclass(frozen=True)
class Survey(Step[Measured]):
    title, doing, module, reads_only = "Measure the hosts", "measuring", "_reading_step", True

    network: str | None
    tmp_fs: str
    paths: Sequence[str]
    login: bool
    """Whether people submit from here, so that the TMPDIR of `user`'s shell matters."""
    user: str | None
    packages: Sequence[str]
    apt_name: str
    names: Sequence[str]
    """Further files of the configuration folder that the inventory describes."""
    plugstack: Mapping[str, str]
    pam: bool

    def run(self, context: Context) -> Measured:
        facts = measure(self.network, self.tmp_fs)
        if not here.place("/run/systemd/system").is_dir():
            raise HostError("this host does not run systemd, which Slurm's packages need")
        if self.apt_name != "slurmd" and not (facts["slurm_installed"]["version"] or here.prefix):
            facts["slurm_installed"]["available_version"] = available_version(package=self.apt_name)
        store = Store()
        return Measured(facts, self._surroundings(store), _status(store))

    def facts(self, reply: Measured) -> Mapping[str, Any]:
        return reply.facts

    def _surroundings(self, store: Store) -> Surroundings:
        tmpdir = login_tmpdir(self.user) if self.login else None
        release, prefix = os_release(here.root), Path(here.prefix) if here.prefix else None
        platform = PLATFORMS.get(os_family(release) or "")
        build = building.record_in(prefix) if prefix else None
        wanted = [*self.packages, *(build.packages if build else ())]
        present = packages.installed(platform.manager, wanted) if platform else {}
        return Surroundings(
            storage=storage_facts([*self.paths, *([tmpdir] if tmpdir else [])]),
            login_tmpdir=tmpdir,
            container_plugins=container_plugins(self.plugstack),
            own_options=configless.has_own_options(),
            packages=present,
            platform=platform_name(release, os.uname().machine),
            compiled_config_dir=compiled_config_dir(prefix) if prefix else None,
            pam=read_pam() if self.pam else None,
            build=build,
            existing=found.survey(store, self.names),
            holds=holds.survey(platform.manager, present) if platform else Holds(),
        )


def measure(network: str | None, tmp_fs: str = "/tmp") -> dict[str, Any]:
    try:
        return node_facts(network, None, tmp_fs)
    except ValueError as error:
        raise HostError(f"slurm_network: {error}") from None


def _status(store: Store) -> Status:
    on_disk = store.on_disk(here.slurm_conf, *[own_key_path()] * (store.state.current is None))
    files, units = store.as_asked(on_disk), systemd.units(SERVICES)
    if PORTS_FILE in files and ports.any_closed():
        del files[PORTS_FILE]  # It is not in force, so the host is to take part.
    return Status(
        files=files,
        edited=store.edited(on_disk),
        identity=store.meta(store.state.current).get("identity", ""),
        settled=store.state.settled,
        running=[name for name, unit in units.items() if unit.running],
        enabled=[name for name, unit in units.items() if unit.enabled],
        fetched=configless.fetched(),
        jobs=processes.jobs(),
        controller="slurmctld" in store.meta(store.state.current).get("services", ()),
        upgrading=record.new if (record := Record.read()).under_way else "",
        stale=loaded.stale(store, on_disk),
        recorded=loaded.recorded(store),
    )
