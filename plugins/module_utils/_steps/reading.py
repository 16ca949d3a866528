"""What a controller says is deployed and live."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .._config import slurm_conf
from .._config.folder import read_folder
from .._deploy import found
from .._deploy.clients import live_if_any
from .._host import systemd
from .._host.auth import MUNGE
from .._host.installation import CONFIGLESS_CACHE
from .._host.installation import current as here
from .._host.installed import installed_facts
from .._slurm.live import Live
from .._slurm.saved_state import SavedState
from .._store.files import DATABASE_CONF, File, read_files, under
from .._store.store import Manifest, State, Store
from .step import Context, Step


@dataclass(frozen=True)
class Stored:
    manifest: Manifest
    config: dict[str, str]
    key: bytes = field(repr=False)


@dataclass(frozen=True)
class Deployment:
    config: dict[str, str] = field(default_factory=dict)
    """The configuration folder as it is now, with files that we don't manage."""
    key: bytes = field(default=b"", repr=False)
    edited: Sequence[str] = ()
    state: State = field(default_factory=State)
    generations: Mapping[int, Stored] = field(default_factory=dict)
    """Only those that the run may need."""
    serial: int = 0
    """Counts the cluster's changes, alike on all controllers."""
    digest: str = ""
    """This is the digest of the slurm.conf on disk."""
    version: str = ""
    accounts: Mapping[str, Any] = field(default_factory=dict)
    running: bool = False
    live: Live | None = None
    saved: Mapping[str, float | None] = field(default_factory=dict)
    """The age of the saved state in each folder that might hold it."""


@dataclass(frozen=True)
class ReadDeployment(Step[Deployment]):
    title, doing = "Read the deployed files and the queue", "reading what is deployed"
    module, reads_only, secret = "_controller_step", True, True

    names: Sequence[str]
    """Further files of the configuration folder that the inventory describes."""
    state_folder: str
    undo: bool
    generation: int | None

    def run(self, context: Context) -> Deployment:
        store = Store()
        state = store.state
        found.require_folder(store)
        on_disk = store.on_disk(here.slurm_conf, MUNGE.key)
        config: dict[str, str] = {}
        with suppress(FileNotFoundError):
            folder = read_folder(here.place(here.config_dir))
            config = {name: text for name, text in folder.items() if name != DATABASE_CONF}
        config.update(_texts(on_disk, store.meta(state.current).get("bundle", {}).get("config", ())))
        asked = {state.current, *state.history[-2:], *({self.generation} & set(state.history))}
        numbers = [number for number in asked if number]
        installed, running = installed_facts(), systemd.unit("slurmctld").running
        described = read_files(store.root, (f"{here.config_dir}/{name}" for name in self.names))
        config = {**_texts(described, self.names), **config}
        for number in numbers if self.undo else ():
            config = {**found.includes_of(under(store.place(number), here.config_dir)), **config}
        if not running and state.current is None and found.is_sample(config):
            config = {}
        return Deployment(
            config=config,
            key=_key(on_disk),
            edited=store.edited(on_disk),
            state=state,
            generations={number: _stored(store, number) for number in numbers},
            serial=store.meta(state.current).get("serial", 0),
            digest=store.as_asked(on_disk).get(here.slurm_conf, "").partition(":")[0],
            version=(installed["version"] or "") if "slurmctld" in installed["programs"] else "",
            accounts=installed["accounts"],
            running=running,
            # A host that is to become the controller has the clients' files, which lead to the present one.
            live=live_if_any(store) if running or _is_new_controller(store, config) else None,
            saved=_saved(config, self.state_folder),
        )


def _is_new_controller(store: Store, config: Mapping[str, str]) -> bool:
    services = store.meta(store.state.current).get("services", ["slurmctld"])
    return "slurmctld" not in services and bool(config or os.path.exists(f"{CONFIGLESS_CACHE}/slurm.conf"))


def _saved(config: Mapping[str, str], typed: str) -> dict[str, float | None]:
    states = [SavedState.of(slurm_conf.read(config))] if "slurm.conf" in config else []
    states.append(SavedState(Path(typed), here.user))
    return {str(each.folder): each.age() for each in reversed(states)}


def _stored(store: Store, number: int) -> Stored:
    manifest, files = store.manifest(number), store.files(number)
    record = manifest.meta.get("bundle")
    return Stored(manifest, _texts(files, record["config"] if record else ("slurm.conf",)), _key(files))


def _texts(files: Mapping[str, File], names: Iterable[str]) -> dict[str, str]:
    paths = {name: f"{here.config_dir}/{name}" for name in names}
    return {
        name: files[path].content.decode(errors="replace") for name, path in paths.items() if path in files
    }


def _key(files: Mapping[str, File]) -> bytes:
    return files[MUNGE.key].content if MUNGE.key in files else b""
