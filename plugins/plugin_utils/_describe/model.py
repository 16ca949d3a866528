"""The cluster model: checked values that the core and each feature add to, before anything is written."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from ...module_utils._config import keys, values
from ...module_utils._config.releases import Release
from ...module_utils._config.writer import RenderError, Settings, present
from ...module_utils._store.files import UNIT_DIR, File
from .bundle import Bundle, Extra
from .cluster import Cluster
from .faults import Faults

HEADER = "# Written by slurmwright.cluster from the inventory. The next run replaces edits made here.\n"


@dataclass
class Model:
    cluster: Cluster
    release: Release
    lenient: bool
    """The real release is one that we don't know, so it may have keys that we don't."""
    faults: Faults
    version: str = ""
    """As the hosts or the inventory give it, which may be older than any `release`."""
    bundle: Bundle = field(default_factory=Bundle)
    typed: dict[str, str | None] = field(default_factory=dict)
    """slurm_conf, checked."""
    defaults: Settings = field(default_factory=dict)
    """Global values that slurm_conf may replace or remove."""
    nodes: dict[str, Settings] = field(default_factory=dict)
    records: dict[str, dict[str, Settings]] = field(default_factory=dict)
    """The other lines of slurm.conf, by kind (PartitionName, NodeSet) and name."""
    hooks: dict[str, dict[str, str]] = field(default_factory=dict)
    """Our own scripts by key (Prolog) and name."""
    self_configuring: bool = False
    """Whether there are cloud or dynamic nodes, which a run neither measures nor gives files."""
    literal: set[str] = field(default_factory=set)
    """The hosts that get no measured key, as slurm_defaults is false."""
    _needed: Settings = field(default_factory=dict)

    @property
    def opinionated(self) -> bool:
        """Whether the files get our defaults, or only what the inventory says."""
        return bool(self.cluster.variables["slurm_defaults"])

    @property
    def slurm_user(self) -> str:
        return self.setting("SlurmUser") or "root"

    def need(self, key: str, value: str, feature: str) -> None:
        """Set what a feature cannot work without. For a list, `value` is one entry to be merged in."""
        if _is_list(key):
            self._needed[key] = _merged(self._needed.get(key, ""), value)
        elif (typed := self.typed.get(key, value)) is None or typed.lower() != value.lower():
            message = f"{feature} needs {key}={value}."
            raise RenderError(f"slurm_conf.{key}", message, f"Remove {key} from slurm_conf.")
        else:
            self._needed[key] = value

    def setting(self, key: str) -> str:
        """A global value as it will be written, or nothing."""
        value = self.typed.get(key, self.defaults.get(key)) or ""
        needed = self._needed.get(key)
        return value if needed is None else _merged(value, needed) if _is_list(key) else needed

    def settings(self) -> Settings:
        return present(
            {key: self.setting(key) or None for key in {**self.defaults, **self.typed, **self._needed}}
        )

    def add_file(
        self, path: str, content: str | bytes, hosts: Iterable[str], mode: int = 0o644, owner: str = "root"
    ) -> None:
        """Give some hosts a file. It is switched, kept and rolled back with the configuration."""
        if chosen := frozenset(hosts):
            file = File(content.encode() if isinstance(content, str) else content, mode, owner)
            self.bundle.extras.append(Extra(path, file, chosen))

    def add_drop_in(self, service: str, name: str, text: str, hosts: Iterable[str]) -> None:
        """Amend a systemd unit. The service is restarted where this changes."""
        path = f"{UNIT_DIR}/{service}.service.d/slurmwright-{name}.conf"
        self.add_file(path, HEADER + text, hosts)


def _is_list(name: str) -> bool:
    key = keys.lookup("slurm.conf", keys.GLOBAL, name)
    return key is not None and key.kind in (keys.Kind.LIST, keys.Kind.SEQUENCE)


def _merged(first: str, second: str) -> str:
    """Two comma lists as one. An option that the first has, with whatever value, is not added again."""
    known = values.options(first)
    added = (item for item in values.items(second) if item.partition("=")[0].lower() not in known)
    return ",".join([*values.items(first), *added])
