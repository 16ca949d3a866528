"""Giving a host what it needs before files can be staged: accounts, Slurm itself and the cluster's names."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._deploy import building, holds
from .._deploy.building import ARCHIVE, TARBALL, TRANSIT, Archive
from .._host import packages
from .._host.hosts_file import with_block
from .._host.installation import current as here
from .._host.packages import manager_here
from .._host.shell import HostError
from .._store.files import File, put_files, read_files
from .step import Context, Step, Task
from .survey import Measured, Survey

HOSTS_FILE = "/etc/hosts"
_PROVIDE = "slurmwright.cluster._provide"


def _send(source: str, destination: str) -> list[Task]:
    return [
        Task("ansible.builtin.file", {"path": TRANSIT, "state": "directory", "mode": "0700"}),
        Task("ansible.builtin.copy", {"src": source, "dest": destination, "mode": "0600"}),
    ]


@dataclass(frozen=True)
class PlanPackages(Step[packages.PackagePlan]):
    title, doing, reads_only = "Ask what new packages would upgrade", "looking at its packages", True

    names: Sequence[str]
    refresh: bool = False

    def run(self, context: Context) -> packages.PackagePlan:
        try:
            return packages.plan(self.names, refresh=self.refresh)
        except packages.UpgradeError as error:
            return packages.PackagePlan(harm=str(error))


@dataclass(frozen=True)
class Build(Step[Archive]):
    title, doing = "Build Slurm once for each platform", "building Slurm"

    tarball: str
    archive: str
    """Like `tarball`, a path on the control node."""
    packages: Sequence[str]
    manager: str | None
    options: Sequence[str]
    jobs: int | None

    def before(self) -> list[Task]:
        return [Task(_PROVIDE, {"packages": self.packages}), *_send(self.tarball, TARBALL)]

    def run(self, context: Context) -> Archive:
        return building.build(self.options, self.jobs, self.manager)

    def after(self) -> list[Task]:
        return [Task("ansible.builtin.fetch", {"src": ARCHIVE, "dest": self.archive, "flat": True})]


@dataclass(frozen=True)
class Delivery:
    path: str
    """This path is on the control node."""
    archive: Archive
    source: str


@dataclass(frozen=True)
class Prepare(Step[Measured]):
    title, doing = "Install Slurm where it is missing", "installing packages"
    always_changes = True

    accounts: Sequence[Mapping[str, object]]
    packages: Sequence[str]
    build: Delivery | None
    survey: Survey
    hold: bool = False

    @property
    def only_holds(self) -> bool:
        return not (self.accounts or self.packages or self.build)

    def before(self) -> list[Task]:
        provide = Task(_PROVIDE, {"accounts": self.accounts, "packages": self.packages})
        return [provide, *(_send(self.build.path, ARCHIVE) if self.build else ())]

    def run(self, context: Context) -> Measured:
        if self.build:
            building.unpack(Path(ARCHIVE), Path(here.prefix), self.build.archive, self.build.source)
        if manager := manager_here():
            holds.keep(manager, self.hold)
        return self.survey.run(context)

    def facts(self, reply: Measured) -> Mapping[str, Any]:
        return reply.facts


@dataclass(frozen=True)
class KeepHostsFile(Step["tuple[str, str] | None"]):
    """The reply is the text before and after, if they differ."""

    title, doing = f"Keep the block in {HOSTS_FILE}", f"updating {HOSTS_FILE}"

    lines: Sequence[str]
    """Without any, the block is removed."""
    keep: Sequence[str]
    """The names whose present lines stay."""
    only_looks: bool = False

    def run(self, context: Context) -> tuple[str, str] | None:
        file = read_files(here.root, [HOSTS_FILE]).get(HOSTS_FILE, File(b""))
        text = with_block(file.content.decode(errors="surrogateescape"), self.lines, set(self.keep))
        content = text.encode(errors="surrogateescape")
        if content == file.content:
            return None
        if not context.dry:
            try:
                put_files(here.root, {HOSTS_FILE: File(content, file.mode, file.owner)})
            except HostError:  # In many containers it is a mount point, which can only be written in place.
                with open(here.place(HOSTS_FILE), "r+b") as stream:
                    stream.write(content)
                    stream.truncate()
        return file.content.decode(errors="replace"), content.decode(errors="replace")

    def changed(self, reply: tuple[str, str] | None) -> bool:
        return reply is not None and not self.only_looks
