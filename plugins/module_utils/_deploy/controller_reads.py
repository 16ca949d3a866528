"""What a run asks of a controller before it decides. None of it changes anything.

Like the steps of nodes, each imports what only it needs.
"""

from __future__ import annotations

import base64
import os
import socket
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from .._host import systemd
from .._host.installation import CONFIGLESS_CACHE
from .._host.installation import current as here
from .._host.shell import HostError
from .._slurm.live import Client
from .._store.files import MUNGE_KEY, File, read_files, under
from .._store.store import Store
from .node_steps import Reply, Request

_LIVE_SETTINGS = """AuthType ClusterName HASH_VAL JobContainerType MinJobAge NamespaceType PreemptType
    SelectType SlurmUser SlurmctldPort SlurmdSpoolDir StateSaveLocation SwitchType"""


def read(request: Request) -> Reply:
    """The deployed files, the generations that matter, and the live queue. The reply holds secrets."""
    from .._config.folder import read_folder
    from .._host.installed import installed_facts
    from . import found

    store = Store()
    state = store.state
    found.require_folder(store)
    on_disk = store.on_disk(here.slurm_conf, MUNGE_KEY)
    config: dict[str, str] = {}
    with suppress(FileNotFoundError):
        config = {
            name: text for name, text in read_folder(here.config_dir).items() if name != "slurmdbd.conf"
        }
    names = store.meta(state.current).get("bundle", {}).get("config", ())
    config.update(_texts(on_disk, names))
    numbers = {state.current, *state.history[-2:], *({request["generation"]} & set(state.history))}
    installed, running = installed_facts(), systemd.unit("slurmctld").running
    described = read_files(store.root, (f"{here.config_dir}/{name}" for name in request["names"]))
    config = {**_texts(described, request["names"]), **config}
    for number in filter(None, numbers) if request["undo"] else ():
        config = {**found.includes_of(under(store.place(number), here.config_dir)), **config}
    if not running and state.current is None and found.is_sample(config):
        config = {}
    return {
        "config": config,
        "key": _key(on_disk),
        "edited": store.edited(on_disk),
        "state": {key: getattr(state, key) for key in ("current", "history", "settled", "journal")},
        "generations": {str(number): _generation(store, number) for number in numbers if number},
        "serial": store.meta(state.current).get("serial", 0),
        "digest": store.as_asked(on_disk).get(here.slurm_conf, "").partition(":")[0],
        "version": installed["version"] if "slurmctld" in installed["programs"] else None,
        "accounts": installed["accounts"],
        "running": running,
        # A host that is to become the controller has the clients' files, which lead to the present one.
        "live": live(store) if running or _is_new_controller(store, config) else None,
        "saved": _saved(config, request["state_folder"]),
    }


def _is_new_controller(store: Store, config: Mapping[str, str]) -> bool:
    services = store.meta(store.state.current).get("services", ["slurmctld"])
    return "slurmctld" not in services and bool(config or os.path.exists(f"{CONFIGLESS_CACHE}/slurm.conf"))


def _saved(config: Mapping[str, str], typed: str) -> dict[str, float | None]:
    """The age of the state in the folder that the files name, and in the one that the inventory does."""
    from .._config import slurm_conf
    from .._slurm.saved_state import SavedState

    states = [SavedState.of(slurm_conf.read(config))] if "slurm.conf" in config else []
    states.append(SavedState(Path(typed), here.user))
    return {str(each.folder): each.age() for each in reversed(states)}


def _generation(store: Store, number: int) -> dict[str, Any]:
    manifest, files = store.manifest(number), store.files(number)
    record = manifest.meta.get("bundle")
    return {
        "origin": manifest.origin,
        "created": manifest.created,
        "record": record,
        "config": _texts(files, record["config"] if record else ("slurm.conf",)),
        "key": _key(files),
    }


def _texts(files: Mapping[str, File], names: Iterable[str]) -> dict[str, str]:
    paths = {name: f"{here.config_dir}/{name}" for name in names}
    return {
        name: files[path].content.decode(errors="replace") for name, path in paths.items() if path in files
    }


def _key(files: Mapping[str, File]) -> str:
    return base64.b64encode(files[MUNGE_KEY].content).decode() if MUNGE_KEY in files else ""


def working_client(store: Store) -> Client:
    """Clients parse slurm.conf too. If the one in place is broken or not loaded yet, use a verified one."""
    kept = [str(under(store.place(number), here.slurm_conf)) for number in reversed(store.state.history[-2:])]
    for conf in (here.slurm_conf, *kept, f"{CONFIGLESS_CACHE}/slurm.conf"):
        if under(store.root, conf).exists() and any(Client(conf).controllers_up()):
            return Client(conf)
    raise HostError("no controller answers")


def answering_client(store: Store) -> Client | None:
    try:
        return working_client(store)
    except HostError:
        return None


def snapshot(client: Client, *, ended: bool = False) -> Reply:
    """The cluster as it is, without the settings that could hold a secret."""
    live = client.look(ended=ended)
    live.settings = {key: live.settings[key] for key in _LIVE_SETTINGS.split() if key in live.settings}
    return live.pack()


def live(store: Store) -> Reply | None:
    try:
        return snapshot(working_client(store))
    except HostError:
        return None


def rehearse(script: Mapping[str, Any], client: Client | None) -> Reply:
    from .._rehearsal import rehearsal

    return rehearsal.rehearse(rehearsal.Script(**script), here.config_dir, client).pack()


def examine(request: Request) -> Reply:
    """Try and rehearse the new files on the real slurmctld, and find out which absent nodes are alive."""
    from concurrent.futures import ThreadPoolExecutor

    from .._findings import errors, without
    from .._trial.trial import trial_start
    from .daemons import calls

    findings = []
    if request["files"]:
        findings = trial_start(
            request["files"],
            conf_dir=here.config_dir,
            absent=request["absent"],
            expected=request["expected"],
            renaming=request["renaming"],
            installing=True,
        ).findings
    rehearsed = None
    if request["script"] and not errors(without(findings, request["ignored"])):
        rehearsed = rehearse(request["script"], answering_client(Store()) if request["answers"] else None)
    with ThreadPoolExecutor(128) as pool:
        answers = pool.map(_listens, request["probe"].values())
    return {
        "findings": [finding.as_dict() for finding in findings],
        "rehearsal": rehearsed,
        "peers": {name: _way_to(place) for name, place in request["peers"].items()},
        "connected": [name for name, (_, port) in request["peers"].items() if calls("slurmctld", port)],
        "tried": bool(request["files"]),
        "alive": [name for name, alive in zip(request["probe"], answers) if alive],
    }


def _way_to(place: tuple[str, int]) -> str:
    from .._host import network

    address = network.literal(place[0]) or network.resolve([place[0]], socket.AF_UNSPEC).get(place[0])
    return network.knock([(address, place[1])])[address, place[1]] if address else "the name does not resolve"


def _listens(place: tuple[str, int]) -> bool:
    try:
        socket.create_connection((place[0], place[1]), timeout=2).close()
    except OSError:
        return False
    return True
