"""Everything that a cluster's hosts are to have: the outcome of rendering, and what a generation restores."""

from __future__ import annotations

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...module_utils._store.files import File
from .measurement import Measurement


@dataclass(frozen=True)
class Extra:
    """A file for some hosts only, or outside Slurm's configuration folder."""

    path: str
    file: File
    hosts: frozenset[str]


@dataclass
class Bundle:
    config: dict[str, str] = field(default_factory=dict)
    """Texts by name, for the configuration folder of every host."""
    services: dict[str, frozenset[str]] = field(default_factory=dict)
    """The hosts on which each of Slurm's daemons runs."""
    extras: list[Extra] = field(default_factory=list)
    configless: frozenset[str] = frozenset()
    """The hosts that fetch `config` from the controller instead."""
    node_of: dict[str, str] = field(default_factory=dict)
    """Each compute host's name in Slurm."""
    measured: dict[str, Measurement] = field(default_factory=dict)
    key: bytes = field(default=b"", repr=False)
    key_id: str = ""
    departed: Sequence[str] = ()
    """The hosts that have left the inventory with this key."""
    auth: str = "munge"
    next_key: bytes = field(default=b"", repr=False)
    old_key: bytes = field(default=b"", repr=False)
    """During a rotation, hosts accept one of these two beside `key`."""
    # The rest is not stored.
    packages: dict[str, frozenset[str]] = field(default_factory=dict)
    """The hosts that need a kind of package, beyond those of their services."""
    job_tmp_base: str = ""
    chained: list[tuple[str, str]] = field(default_factory=list)
    """Keys and paths of the site's own programs that a script of ours runs."""

    @property
    def keys(self) -> list[bytes]:
        """Those that hosts accept, beginning with the one that they sign with."""
        return [each for each in (self.key, self.next_key, self.old_key) if each]

    @property
    def rotating(self) -> bool:
        return bool(self.next_key or self.old_key)

    @property
    def coming_key(self) -> bytes:
        return self.next_key or self.key

    def secret(self, name: str) -> bytes:
        """The content of the extra file of that name, or nothing."""
        return next((each.file.content for each in self.extras if each.path.endswith(f"/{name}")), b"")

    def record(self) -> dict[str, Any]:
        """What controllers store beside a generation's files. Part of the store's format."""
        spare = {"next_key": self.next_key, "old_key": self.old_key}
        return {
            "config": sorted(self.config),
            "services": {name: sorted(hosts) for name, hosts in self.services.items()},
            "extras": [[extra.path, extra.file.pack(), sorted(extra.hosts)] for extra in self.extras],
            "configless": sorted(self.configless),
            "node_of": self.node_of,
            "measured": {host: each.record() for host, each in self.measured.items()},
            "key_id": self.key_id,
            **({"departed": list(self.departed)} if self.departed else {}),
            **({} if self.auth == "munge" else {"auth": self.auth}),
            **{name: base64.b64encode(key).decode() for name, key in spare.items() if key},
        }

    @classmethod
    def restore(cls, record: Mapping[str, Any], config: Mapping[str, str], key: bytes) -> Bundle:
        return cls(
            config=dict(config),
            services={name: frozenset(hosts) for name, hosts in record["services"].items()},
            extras=[
                Extra(path, File.unpack(file), frozenset(hosts)) for path, file, hosts in record["extras"]
            ],
            configless=frozenset(record["configless"]),
            node_of=record["node_of"],
            measured={host: Measurement(**each) for host, each in record["measured"].items()},
            key=key,
            key_id=record["key_id"],
            departed=record.get("departed", ()),
            auth=record.get("auth", "munge"),
            next_key=base64.b64decode(record.get("next_key", "")),
            old_key=base64.b64decode(record.get("old_key", "")),
        )
