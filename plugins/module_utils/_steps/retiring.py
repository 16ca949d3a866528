"""Taking all that makes it a member from a host that has left its cluster."""

from __future__ import annotations

import os
import shutil
import socket
from collections.abc import Collection
from dataclasses import dataclass, replace

from .._config import document
from .._deploy import holds, ports
from .._host import processes, systemd
from .._host.auth import MUNGE
from .._host.installation import CONFIGLESS_CACHE
from .._host.installation import current as here
from .._host.packages import manager_here
from .._host.pam import SSHD, without_ours
from .._host.services import SERVICES
from .._host.storage import storage_facts
from .._store.files import put_files, read_files
from .._store.store import Store
from .preparation import KeepHostsFile
from .step import Context, Step


@dataclass(frozen=True)
class Retired:
    due: bool = False
    """Whether there is, or was, anything to take."""
    cluster: str = ""
    """The other cluster that its files are for."""
    obstacle: str = ""
    shared_key: str = ""
    """A key that stays, since other hosts may be reading the same file."""
    hostname: str = ""


@dataclass(frozen=True)
class Retire(Step[Retired]):
    """The record of its files goes last, so that the next run can finish."""

    title, doing = "Take the keys and files from retired hosts", "retiring the host"

    cluster: str

    def run(self, context: Context) -> Retired:
        store, units = Store(), systemd.units(SERVICES)
        if (name := _cluster_name()) and name.lower() != self.cluster.lower():
            return Retired(cluster=name)
        if jobs := processes.jobs():
            return Retired(obstacle=f"job {', '.join(jobs)} still has processes there")
        if serving := [name for name in ("slurmctld", "slurmdbd") if units[name].running]:
            return Retired(obstacle=f"{serving[0]} runs there")
        keys = (MUNGE.key, f"{here.config_dir}/slurm.key")
        generations = (store.state.current, store.state.replaced)
        ours = {*keys, here.slurm_conf, *store.state.leaving}.union(*map(store.recorded, generations))
        present = {path for path in ours if os.path.lexists(here.place(path))}
        shared = _shared(present)
        active = [name for name, unit in units.items() if unit.running or unit.enabled]
        reply = Retired(bool(present - shared or active or store.folder.exists()))
        if reply.due and not context.dry:
            _strip(store, active, present - shared, keys, context)
        return replace(reply, shared_key=next((key for key in keys if key in shared), ""))

    def changed(self, reply: Retired) -> bool:
        return reply.due


@dataclass(frozen=True)
class LookAtRetired(Retire):
    title, doing, reads_only = "Look at the retired hosts", "looking at the retired host", True

    def run(self, context: Context) -> Retired:
        return replace(super().run(replace(context, dry=True)), hostname=socket.gethostname())

    def changed(self, reply: Retired) -> bool:
        return False


def _cluster_name() -> str:
    found = read_files(here.root, (here.slurm_conf, f"{CONFIGLESS_CACHE}/slurm.conf")).values()
    texts = (file.content.decode(errors="replace") for file in found)
    return next((document.load({"slurm.conf": text}).get("ClusterName") for text in texts), "")


def _shared(paths: Collection[str]) -> set[str]:
    """Those in folders on a network file system, which may be the cluster's own."""
    folders = storage_facts(map(os.path.dirname, paths))
    return {path for path in paths if folders[os.path.dirname(path)]["networked"]}


def _strip(store: Store, active: list[str], files: set[str], keys: Collection[str], context: Context) -> None:
    # sshd's file is the host's own, with lines of ours that would let nobody in without slurmd.
    for file in read_files(store.root, files & {SSHD}).values():
        text = without_ours(file.content.decode(errors="surrogateescape"))
        put_files(store.root, {SSHD: replace(file, content=text.encode(errors="surrogateescape"))})
    if active:
        systemd.systemctl("disable", "--now", *reversed(active))
    # What we once overwrote comes back, but no key and no configuration, which may be this cluster's.
    files = files - {SSHD}
    returning = store.displaced(
        path for path in files if path not in keys and not path.startswith(f"{here.config_dir}/")
    )
    put_files(store.root, returning, files - returning.keys())
    systemd.systemctl("daemon-reload")
    ports.close_unwanted()
    KeepHostsFile([], []).run(context)
    if manager := manager_here():
        holds.keep(manager, False)
    cache = here.place(CONFIGLESS_CACHE)
    if cache.is_dir():
        shutil.rmtree(cache.resolve())
    if store.folder.exists():
        shutil.rmtree(store.folder)
