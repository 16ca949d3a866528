"""Getting the new Slurm onto a host, and putting it or the old one in place."""

from __future__ import annotations

import os
import signal
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from .._config import slurm_conf
from .._config.folder import read_folder
from .._deploy import building, holds
from .._deploy.daemons import PROBES, Daemon, mark
from .._host import packages, processes, systemd
from .._host.auth import MUNGE, SLURM
from .._host.installation import current as here
from .._host.installed import find_programs, installed_version
from .._host.services import DAEMONS
from .._host.shell import HostError, wait_for
from .._host.spank import plugin_files
from .._store import upgrading
from .._store.upgrading import Record
from .._trial.software import Software
from . import prefixes
from .apt import Apt
from .dnf import Dnf
from .offer import Manager, Offer

_SRUN_RETRY = 180
"""An srun that began while slurmctld was away tries again only after minutes."""


@dataclass(frozen=True)
class Goal:
    to: str
    prefix: str
    """Empty where Slurm comes from packages."""
    adding: Sequence[str] = ()
    """Further packages, such as a plugin that the new release has apart."""

    def offer(self, manager: Manager) -> Offer:
        """A SPANK plugin's package goes along, since it works with one release alone."""
        plugins = () if self.prefix else building.owners(plugin_files(), packages.required_manager())
        return manager.offer("" if self.prefix else self.to, [*plugins, *self.adding])

    @contextmanager
    def unpacked(self, *, dry: bool) -> Iterator[Software]:
        if self.prefix:
            yield Software(self.prefix)
            return
        with scratch() as folder:
            manager = manager_in(folder)
            if dry:
                manager.refresh(dry=True)
            for name in ("new", "tree", "gone"):
                (folder / name).mkdir()
            if (offer := self.offer(manager)).packages:
                manager.download(offer, folder / "new")
                manager.unpack(folder / "new", folder / "tree")
            replaced = set(manager.files_of(offer.replaced)) if offer.replaced else set()
            yield Software("", str(folder / "tree"), sorted(replaced))


def version_here() -> str:
    return installed_version(find_programs()) or ""


def manager_in(folder: Path) -> Manager:
    return Apt(folder) if packages.required_manager() == "apt" else Dnf()


@contextmanager
def scratch() -> Iterator[Path]:
    """On disk, since /tmp is often memory."""
    with tempfile.TemporaryDirectory(prefix="slurmwright-", dir=here.place("/var/tmp")) as name:
        yield Path(name)


def running() -> list[str]:
    return [name for name, unit in systemd.units(list(DAEMONS)).items() if unit.running]


def outlive_the_run() -> None:
    """A killed ansible-playbook must not leave a host between two releases, or with a step half done."""
    signal.signal(signal.SIGHUP, signal.SIG_IGN)


def stop(names: Sequence[str], seconds: float) -> None:
    for name in reversed(names):
        systemd.systemctl("stop", name, timeout=seconds + 90)


def sruns_wait(seconds: float) -> bool:
    """Whether an srun of these packages goes on waiting here. It would die of the new packages' plugins."""
    return not here.prefix and not wait_for(lambda: not processes.waiting_sruns(), seconds)


def await_sruns(seconds: float) -> None:
    if sruns_wait(seconds + _SRUN_RETRY):
        raise HostError(
            "an srun is waiting for its job or step there, and would die of the new plugins. Run `upgrade` "
            "again once it has started, or accept that by adding upgrade-ends-srun to slurm_ignore_rules"
        )


def is_stale(unit: systemd.Unit) -> bool:
    """Whether its program has been replaced since it started."""
    with suppress(OSError):
        return os.readlink(f"/proc/{unit.pid}/exe").endswith(" (deleted)")
    return False


def renew_munge(seconds: float) -> None:
    if here.auth != SLURM and (not (unit := systemd.unit(MUNGE.service)).running or is_stale(unit)):
        Daemon(MUNGE.service, PROBES[MUNGE.service], mark({}), seconds).restart()


@contextmanager
def exchanged(record: Record, seconds: float, *, old: bool = False) -> Iterator[float]:
    """Gives the time at which it stopped Slurm's daemons. One that ran over new files would fail its jobs.

    They need be away only while Slurm's own files change, since a job's next srun waits ten seconds at most.
    So libraries and munge come before, and the packages' scripts after the block, which may start them.
    """
    files = sorted((upgrading.folder() / ("old" if old else "new")).iterdir())
    with scratch() as folder, _keeping_mode(here.place(MUNGE.key)):
        manager = manager_in(folder)
        manager.await_turn()
        ahead = [] if old or not running() else _ahead(manager, files, record.new, seconds)
        stopped_at = time.time()
        stop(running(), seconds)
        if rest := [each for each in files if each not in ahead]:
            manager.lay_out(rest)
        if record.old_prefix != record.new_prefix:
            prefixes.repoint(*(record.old_prefix, record.new_prefix)[:: -1 if old else 1])
        systemd.systemctl("daemon-reload")
        if (found := version_here()) != (wanted := record.old if old else record.new):
            raise HostError(f"it has Slurm {found or 'no longer'} where it should have {wanted}")
        yield stopped_at
        if rest:
            manager.install(rest)
            systemd.systemctl("daemon-reload")


@contextmanager
def _keeping_mode(path: Path) -> Iterator[None]:
    """munge's package gives its key a mode of its own, which `drift` would report."""
    mode = path.stat().st_mode if path.exists() else None
    yield
    if mode is not None:
        path.chmod(mode)


def _ahead(manager: Manager, files: Sequence[Path], version: str, seconds: float) -> list[Path]:
    """Install the packages that are not bound to one Slurm, if the old one can live with them."""
    plugins = tuple(building.owners(plugin_files(), packages.required_manager()))
    if not (
        free := [each for each in files if version not in each.name and not each.name.startswith(plugins)]
    ):
        return []
    try:
        manager.install(free, removing=False)
    except HostError:
        return []
    renew_munge(seconds)
    return free


def put_in_place(record: Record, seconds: float, *, old: bool = False) -> None:
    with exchanged(record, seconds, old=old):
        pass


def hold_again(record: Record, wanted: bool) -> None:
    """apt lets go of a package that it is told to install."""
    name = packages.required_manager()
    if names := packages.installed(name).keys() & set(record.held) - holds.held(name):
        holds.mark(name, names, True)
    holds.keep(name, wanted)


def conf_here() -> slurm_conf.SlurmConf:
    """Empty on a configless host."""
    with suppress(FileNotFoundError):
        if "slurm.conf" in (folder := read_folder(here.place(here.config_dir))):
            return slurm_conf.read(folder)
    return slurm_conf.read({"slurm.conf": ""})
