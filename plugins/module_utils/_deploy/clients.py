"""Reaching the controller in charge, whatever state the host's own files are in."""

from __future__ import annotations

import re
import time

from .._host import systemd
from .._host.installation import CONFIGLESS_CACHE
from .._host.installation import current as here
from .._host.shell import HostError, attempt
from .._slurm.live import Client, Live
from .._store.files import under
from .._store.store import Store

_LIVE_SETTINGS = """AuthType ClusterName HASH_VAL JobContainerType MinJobAge NamespaceType OverTimeLimit
    PreemptMode PreemptType ResvOverRun SelectType SlurmUser SlurmctldPort SlurmdSpoolDir StateSaveLocation
    SwitchType"""


def answering_client(store: Store, patience: float = 0) -> Client | None:
    """Clients parse slurm.conf too. If the one in place is broken or not loaded yet, use a verified one."""
    kept = [str(under(store.place(number), here.slurm_conf)) for number in reversed(store.state.history[-2:])]
    confs = (here.slurm_conf, *kept, f"{CONFIGLESS_CACHE}/slurm.conf")
    clients = [Client(conf, patience) for conf in confs if under(store.root, conf).exists()]
    deadline = time.monotonic() + patience
    while True:
        client = next((each for each in clients if any(each.controllers_up())), None)
        if client or time.monotonic() >= deadline or not systemd.unit("slurmctld").running:
            return client
        time.sleep(1)


def working_client(store: Store, patience: float = 0) -> Client:
    if not (client := answering_client(store, patience)):
        raise HostError("no controller answers")
    return client


def snapshot(client: Client, *, ended: bool = False) -> Live:
    """The cluster as it is, without the settings that could hold a secret."""
    live = client.look(ended=ended)
    live.settings = {key: live.settings[key] for key in _LIVE_SETTINGS.split() if key in live.settings}
    return live


def live_if_any(store: Store) -> Live | None:
    try:
        return snapshot(working_client(store))
    except HostError:
        return None


def database_trouble(client: Client) -> str:
    """The reply never quotes sacctmgr, since people put passwords into AccountingStoragePass."""
    done = attempt(["sacctmgr", "--noheader", "show", "tres", "format=id"], env=client.env)
    if not done.status and done.stdout.strip():
        return ""
    if re.search("(?i)munge|authent", done.stderr):
        return "sacctmgr cannot authenticate"
    return "sacctmgr gets no answer"
