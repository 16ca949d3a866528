"""One host's share of a bundle. Hosts with the same part in the cluster get the very same object."""

from __future__ import annotations

import posixpath
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import Any

from ...module_utils._canary.scripts import CONTEXTS
from ...module_utils._config import document
from ...module_utils._config.slurm_conf import SlurmConf
from ...module_utils._config.syntax import Pair
from ...module_utils._host.auth import MUNGE, SLURM, SLURM_KEY, SLURM_KEYS, key_set
from ...module_utils._host.programs import controller_programs, node_programs
from ...module_utils._rules.hardware import node_path
from ...module_utils._store.files import DATABASE_CONF, HOOKS, SERVED, File, fingerprints
from ...module_utils._store.store import identity
from .._describe import hooks
from .._describe.bundle import Bundle
from .._describe.secrets import as_files, settings_of
from .._describe.slurmdbd import conf_in
from .deployed import CONFIGLESS_DROP_IN

# What every release that knows the file serves to configless hosts.
_SERVED = frozenset(
    f"{name}.conf"
    for name in (
        "slurm",
        "acct_gather",
        "cgroup",
        "gres",
        "helpers",
        "job_container",
        "mpi",
        "oci",
        "plugstack",
        "topology",
    )
) | {"topology.yaml", "namespace.yaml", "cli_filter.lua"}
_FOR_CONTROLLERS = ("burst_buffer.conf", "burst_buffer.lua", "job_submit.lua")


@dataclass(frozen=True, eq=False)
class Assignment:
    files: dict[str, File]
    fingerprints: dict[str, str]
    remove: list[str]
    """Files that must not exist, whoever wrote them."""
    fetch: dict[str, str]
    """Digests by name of what a configless host is to fetch."""
    services: list[str]
    folders: list[tuple[str, str, int]]
    logs: dict[str, str]
    programs: list[Pair]
    scripts: list[str]
    """Those of its files that its daemons run."""
    served: dict[str, File]
    """The scripts that it fetches, or that travel inside one, at the places where a trial is to find them."""
    meta: dict[str, Any]
    """What is stored with the generation. Its `identity` stands for all of this."""

    @property
    def daemons(self) -> list[str]:
        """Those of its services that are Slurm's own."""
        return [name for name in self.services if name != MUNGE.service]


def assign(
    bundle: Bundle, conf: SlurmConf, hosts: Iterable[str], controllers: Collection[str], config_dir: str
) -> dict[str, Assignment]:
    config = as_files(bundle.config, settings_of(conf))
    spool, log = conf.get("SlurmdSpoolDir", "/var/spool/slurmd"), conf.get("SlurmdLogFile")
    shared: dict[object, Assignment] = {}
    placed: dict[object, Assignment] = {}
    assignments = {}
    for host in hosts:
        node = conf.nodes.get(bundle.node_of.get(host, ""))
        services = tuple(
            name for name, where in bundle.services.items() if host in where and (node or name != "slurmd")
        )
        extras = tuple(index for index, extra in enumerate(bundle.extras) if host in extra.hosts)
        paths = (node_path(spool, node), node_path(log, node)) if node else ("", "")
        part = (services, extras, host in bundle.configless, host in controllers)
        if part not in shared:
            shared[part] = _assignment(bundle, conf, config, config_dir, *part)
        if (part, paths) not in placed:
            placed[part, paths] = _with_slurmds_paths(shared[part], conf.get("SlurmdUser", "root"), *paths)
        assignments[host] = placed[part, paths]
    return assignments


def _with_slurmds_paths(common: Assignment, user: str, spool: str, log: str) -> Assignment:
    """With %n or %h these are each node's own, while all the rest is still shared."""
    if "slurmd" not in common.services:
        return common
    folders = [(path, user, 0o755) for path in (spool, posixpath.dirname(log)) if path.startswith("/")]
    return replace(common, folders=[*common.folders, *folders], logs={**common.logs, "slurmd": log})


def _keys(bundle: Bundle, config_dir: str, user: str) -> dict[str, File]:
    if bundle.auth != SLURM:
        return {MUNGE.key: File(bundle.key, 0o600, MUNGE.account)}
    contents = {SLURM_KEY: bundle.key, **({SLURM_KEYS: key_set(bundle.keys)} if bundle.rotating else {})}
    return {f"{config_dir}/{name}": File(content, 0o600, user) for name, content in contents.items()}


def _assignment(
    bundle: Bundle,
    conf: SlurmConf,
    config: dict[str, File],
    config_dir: str,
    services: tuple[str, ...],
    extras: tuple[int, ...],
    configless: bool,
    controller: bool,
) -> Assignment:
    sent = hooks.sent_by_slurm(conf, bundle.config) if configless else {}
    fetched = [name for name in config if configless and (name in _SERVED or sent.get(name))]
    spared = {*fetched, *sent, *(_FOR_CONTROLLERS if configless else ())}
    files = {f"{config_dir}/{name}": file for name, file in config.items() if name not in spared}
    served = {f"{config_dir}/{name}": config[name] for name in sent if "slurmd" in services}
    if SERVED in sent and "slurmd" in services:
        served.update(dict.fromkeys(hooks.cached_at(conf), config[SERVED]))
    files.update(_keys(bundle, config_dir, conf.get("SlurmUser", "root")))
    files.update({bundle.extras[index].path: bundle.extras[index].file for index in extras})

    # A host that the site has made configless keeps what lies there. Only a slurm.conf would be read.
    told = any(path.endswith(CONFIGLESS_DROP_IN) for path in files)
    unwanted = [name for name in fetched if told or name == "slurm.conf"]

    folders, logs = [], {}
    if "slurmctld" in services:
        user = conf.get("SlurmUser", "root")
        logs["slurmctld"] = conf.get("SlurmctldLogFile")
        folders.append((conf.get("StateSaveLocation", "/var/spool"), user, 0o700))
        folders.append((posixpath.dirname(logs["slurmctld"]), user, 0o755))

    if "slurmdbd" in services:
        database = document.load(conf_in(bundle), DATABASE_CONF)
        logs["slurmdbd"] = database.get("LogFile")
        folders.append((posixpath.dirname(logs["slurmdbd"]), database.get("SlurmUser", "root"), 0o755))

    chained = [Pair(key, path, "slurm_conf", 0) for key, path in bundle.chained]
    programs = [*node_programs(conf.document), *chained] if "slurmd" in services else []
    named = [*programs, *(controller_programs(conf.document) if "slurmctld" in services else ())]
    ours = (
        f"{config_dir}/{name}" for name in config if name.startswith(f"{HOOKS}/") and "slurmd" in services
    )
    bare = (pair.value for key in CONTEXTS for pair in conf.document.settings.get(key, ()))
    beside = (f"{config_dir}/{name}" for name in bare if "slurmd" in services)
    scripts = sorted(files.keys() & {*ours, *(each.value for each in named), *beside})
    prints = fingerprints(files)
    meta: dict[str, Any] = {
        "services": [*[MUNGE.service] * (bundle.auth != SLURM), *services],
        **({"bundle": bundle.record()} if controller else {}),
    }
    meta["identity"] = identity(prints, meta)
    return Assignment(
        files=files,
        fingerprints=prints,
        remove=[f"{config_dir}/{name}" for name in unwanted],
        # sackd is sent only the files that clients read.
        fetch={name: config[name].digest for name in fetched if "slurmd" in services or name == "slurm.conf"},
        services=meta["services"],
        folders=[folder for folder in folders if folder[0].startswith("/")],
        logs=logs,
        programs=programs,
        scripts=scripts,
        served=served,
        meta=meta,
    )
