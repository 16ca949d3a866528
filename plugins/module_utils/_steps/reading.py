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
from .._deploy import found, loaded
from .._deploy.clients import live_if_any, working_client
from .._host import systemd
from .._host.auth import MUNGE, SLURM_KEY, own_key_path
from .._host.installation import CONFIGLESS_CACHE
from .._host.installation import current as here
from .._host.installed import installed_facts
from .._host.shell import HostError
from .._slurm import configured
from .._slurm.live import Live
from .._slurm.saved_state import SavedState
from .._store import visits
from .._store.files import DATABASE_CONF, File, read_files, under
from .._store.store import Manifest, State, Store
from .._store.visits import Visits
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
    as_loaded: bool = True
    """Whether slurmctld reports the values that it had when a run last verified it."""
    visits: Visits = field(default_factory=dict)


@dataclass(frozen=True)
class ReadDeployment(Step[Deployment]):
    title, doing = "Read the deployed files and the queue", "reading what is deployed"
    module, reads_only, secret = "_reading_step", True, True

    names: Sequence[str]
    """Further files of the configuration folder that the inventory describes."""
    state_folder: str
    undo: bool
    generation: int | None

    def run(self, context: Context) -> Deployment:
        store = Store()
        state = store.state
        found.require_folder(store)
        on_disk = store.on_disk(here.slurm_conf, own_key_path())
        config: dict[str, str] = {}
        with suppress(FileNotFoundError):
            folder = read_folder(here.place(here.config_dir))
            config = {name: text for name, text in folder.items() if name != DATABASE_CONF}
        config.update(_texts(on_disk, store.meta(state.current).get("bundle", {}).get("config", ())))
        asked = {each: store.kept_as(each) for each in (self.generation, state.journal.get("returning_to"))}
        asked.update({each: each for each in (state.current, *state.history[-2:])})
        numbers = {number: own for number, own in asked.items() if number and own}
        installed, running = installed_facts(), systemd.unit("slurmctld").running
        described = read_files(store.root, (f"{here.config_dir}/{name}" for name in self.names))
        config = {**_texts(described, self.names), **config}
        for number in numbers.values() if self.undo else ():
            config = {**found.includes_of(under(store.place(number), here.config_dir)), **config}
        if not running and state.current is None and found.is_sample(config):
            config = {}
        return Deployment(
            config=config,
            key=on_disk.get(own_key_path(), File(b"")).content,
            edited=store.edited(on_disk),
            state=state,
            generations={number: stored(store, own, here.config_dir) for number, own in numbers.items()},
            # A host that was no controller until now knows too little, however late its last change.
            serial=store.meta(state.current).get("serial", 0) * ("bundle" in store.meta(state.current)),
            digest=store.as_asked(on_disk).get(here.slurm_conf, "").partition(":")[0],
            version=(installed["version"] or "") if "slurmctld" in installed["programs"] else "",
            accounts=installed["accounts"],
            running=running,
            # A host that is to become the controller has the clients' files, which lead to the present one.
            live=live_if_any(store) if running or _is_new_controller(store, config) else None,
            saved=_saved(config, self.state_folder),
            as_loaded=not running or _is_as_loaded(store),
            visits=visits.read(store),
        )


def _is_as_loaded(store: Store) -> bool:
    with suppress(HostError):
        return loaded.is_remembered(store, configured.read(working_client(store)))
    return True


def _is_new_controller(store: Store, config: Mapping[str, str]) -> bool:
    services = store.meta(store.state.current).get("services", ["slurmctld"])
    return "slurmctld" not in services and bool(config or os.path.exists(f"{CONFIGLESS_CACHE}/slurm.conf"))


def _saved(config: Mapping[str, str], typed: str) -> dict[str, float | None]:
    states = [SavedState.of(slurm_conf.read(config))] if "slurm.conf" in config else []
    states.append(SavedState(Path(typed), here.user))
    return {str(each.folder): each.age() for each in reversed(states)}


def stored(store: Store, number: int, folder: str) -> Stored:
    manifest, files = store.manifest(number), store.files(number)
    record = manifest.meta.get("bundle")
    key = files.get(f"{folder}/{SLURM_KEY}") or files.get(MUNGE.key, File(b""))
    return Stored(
        manifest, _texts(files, record["config"] if record else ("slurm.conf",), folder), key.content
    )


def _texts(files: Mapping[str, File], names: Iterable[str], folder: str = "") -> dict[str, str]:
    paths = {name: f"{folder or here.config_dir}/{name}" for name in names}
    return {
        name: files[path].content.decode(errors="replace") for name, path in paths.items() if path in files
    }
