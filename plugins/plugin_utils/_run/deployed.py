"""What the controller says is deployed and live."""

from __future__ import annotations

import calendar
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from ...module_utils._config import document, slurm_conf, values
from ...module_utils._host.auth import SLURM
from ...module_utils._slurm.live import Live
from ...module_utils._steps.reading import Deployment, Stored
from .._describe.bundle import Bundle
from .._describe.measurement import Measurement
from . import parsed
from .visits import Visit, agreed

CONFIGLESS_DROP_IN = "/slurmwright-configless.conf"


@dataclass
class Generation:
    number: int
    origin: str
    bundle: Bundle
    created: float = 0


@dataclass
class Deployed:
    source: str = ""
    """The controller that says so."""
    acting: str = ""
    """The controller whose slurmctld is in charge."""
    config: dict[str, str] = field(default_factory=dict)
    """The controller's configuration folder as it is now, with files that we don't manage."""
    key: bytes = field(default=b"", repr=False)
    edited: Sequence[str] = ()
    current: Generation | None = None
    history: list[int] = field(default_factory=list)
    generations: dict[int, Generation] = field(default_factory=dict)
    settled: bool = True
    journal: dict[str, Any] = field(default_factory=dict)
    live: Live | None = None
    serial: int = 0
    """Counts the cluster's changes, alike on all controllers."""
    version: str = ""
    accounts: Mapping[str, Any] = field(default_factory=dict)
    digest: str = ""
    """This is the digest of the slurm.conf on disk."""
    elsewhere: list[dict[str, str]] = field(default_factory=list)
    """The configuration folders of the other controllers that run."""
    saved: Mapping[str, Mapping[str, float | None]] = field(default_factory=dict)
    """For each controller, the age of the saved state in each folder that might hold it."""
    as_loaded: bool = True
    visits: dict[str, Visit] = field(default_factory=dict)
    read_at: float = field(default_factory=time.time)

    @classmethod
    def of(cls, replies: Mapping[str, Deployment]) -> Deployed:
        # A controller that was away has missed changes, and a new one has seen none.
        source = max(replies, key=lambda host: (replies[host].serial, "slurm.conf" in replies[host].config))
        reply, running = replies[source], {host: each for host, each in replies.items() if each.running}
        generations = {number: generation_of(number, each) for number, each in reply.generations.items()}
        acting = next(iter(running), "")
        return cls(
            source=source,
            acting=acting,
            config=reply.config,
            key=reply.key,
            edited=reply.edited,
            current=generations.get(reply.state.current or 0),
            history=reply.state.history,
            generations=generations,
            settled=reply.state.settled,
            journal=reply.state.journal,
            live=reply.live or (running[acting].live if acting else None),
            serial=reply.serial,
            version=reply.version,
            accounts=reply.accounts,
            digest=reply.digest,
            elsewhere=[
                each.config for each in running.values() if each is not reply and "slurm.conf" in each.config
            ],
            saved={host: each.saved for host, each in replies.items() if each.saved},
            as_loaded=replies[acting or source].as_loaded,
            visits=agreed(each.visits for each in replies.values()),
        )

    @property
    def has_state(self) -> bool:
        """Whether a slurmctld has saved its state."""
        return any(age is not None for age in self.saved.get(self.source, {}).values())

    @property
    def verified(self) -> Generation | None:
        """The newest generation that has been in force."""
        return self.generations[self.history[-1]] if self.history else None

    @cached_property
    def conf(self) -> slurm_conf.SlurmConf | None:
        """The slurm.conf on disk."""
        return parsed.read(self.config) if "slurm.conf" in self.config else None

    def secret(self, name: str) -> bytes:
        return self.current.bundle.secret(name) if self.current else b""

    @property
    def managed(self) -> set[str]:
        return {name for each in (self.current, self.verified) if each for name in each.bundle.config}

    def beside(self, config: Mapping[str, str]) -> dict[str, str]:
        """These files with those on the controller that would stay beside them."""
        return {**{name: text for name, text in self.config.items() if name not in self.managed}, **config}

    def baselines(self) -> list[dict[str, str]]:
        """Each configuration that a daemon may have loaded, the one on disk first."""
        found = [self.config] if "slurm.conf" in self.config else []
        for generation in (self.current, None if self.settled else self.verified):
            if generation and (files := self.beside(generation.bundle.config)) not in found:
                found.append(files)
        others = (
            self.beside({name: each[name] for name in each.keys() & self.managed}) for each in self.elsewhere
        )
        return found + [files for files in others if found and files not in found]

    def loaded(self) -> dict[str, str]:
        """The one of `baselines` that slurmctld is likeliest to have loaded."""
        baselines = self.baselines()
        on_disk = self.live is not None and self.live.settings.get("HASH_VAL") == "Match"
        if on_disk or not self.verified or (self.settled and not self.edited):
            return baselines[0]
        return self.beside(self.verified.bundle.config)

    @cached_property
    def confs(self) -> list[slurm_conf.SlurmConf]:
        """`baselines` as they read, `loaded` first."""
        baselines = self.baselines()
        ordered = [self.loaded(), *(each for each in baselines if each != self.loaded())] if baselines else []
        return [parsed.read(each) for each in ordered]

    def unvisited_nodes(self, conf: slurm_conf.SlurmConf) -> frozenset[str]:
        """The cloud, dynamic and image nodes that are up. They fetch their files, and no run visits them."""
        awake = (node for node in self.live.nodes.values() if not node.asleep) if self.live else ()
        cloud = {name for line in conf.node_lines if line.cloud for name in line.names}
        imaged = conf.nodes.keys() - self.current.bundle.node_of.values() if self.current else set()
        names = cloud | imaged
        return frozenset(node.name for node in awake if "DYNAMIC" in node.state or node.name in names)

    def after(self, config: Mapping[str, str]) -> dict[str, str]:
        """All that the controller would read with these files, so none that only the old ones include."""
        files = self.beside(config)
        if "include" not in self.config.get("slurm.conf", "").lower():
            return files
        orphans = set(document.load(self.config).files) - set(document.load(files).files)
        return {name: text for name, text in files.items() if name not in orphans}

    def measured(self, hosts: Mapping[str, str]) -> dict[str, Measurement]:
        """What is deployed for some hosts, given with their likely names in Slurm."""
        if self.current:
            return self.current.bundle.measured
        if not (conf := self.conf):
            return {}
        found = {each.name: Measurement(each.name, each.address) for each in conf.controllers}
        found.update({name: _as_defined(conf.nodes[name]) for name in hosts.values() if name in conf.nodes})
        return {host: found[name] for host, name in hosts.items() if name in found}


def _as_defined(node: slurm_conf.Node) -> Measurement:
    place = Measurement(node.hostname, node.get("NodeAddr") or None)
    try:
        return replace(
            place, cpu=node.line.layout._asdict(), usable_mb=values.integer(node.get("RealMemory", "1"))
        )
    except ValueError:
        return place


def generation_of(number: int, stored: Stored) -> Generation:
    manifest = stored.manifest
    # A host that was no controller when it stored a generation has no record of the other hosts.
    bundle = Bundle.restore(manifest.meta.get("bundle") or Bundle().record(), stored.config, stored.key)
    if manifest.origin == "found":
        bundle = as_found(bundle, bundle.config, stored.key)
    created = calendar.timegm(time.strptime(manifest.created, "%Y-%m-%dT%H:%M:%SZ"))
    return Generation(number, manifest.origin, bundle, created)


def as_found(like: Bundle, config: Mapping[str, str], key: bytes) -> Bundle:
    """Files that we did not write, on the hosts of a bundle that we did."""
    services = {name: hosts for name, hosts in like.services.items() if name in ("slurmctld", "slurmd")}
    told = (each.hosts for each in like.extras if each.path.endswith(CONFIGLESS_DROP_IN))
    fetching = like.configless.difference(*told)
    if like.auth == SLURM:
        services["sackd"] = like.services["sackd"]
    return Bundle(dict(config), services, [], fetching, like.node_of, like.measured, key, auth=like.auth)
