"""What it takes, release by release, for running daemons to adopt a change."""

from __future__ import annotations

from collections.abc import Collection
from enum import Enum
from typing import NamedTuple

from ...module_utils._config import values
from ...module_utils._config.meaning import Difference
from ...module_utils._config.releases import Release
from ...module_utils._store.files import HOOKS, JWT_KEY, service_of


class Effect(str, Enum):
    RECONFIGURE = "reconfigure"
    RESTART_CONTROLLER = "restart-slurmctld"
    RESTART_NODES = "restart-slurmd"
    RESTART_DATABASE = "restart-slurmdbd"
    STOP_FIRST = "stop-first"
    """slurmctld must be down while the files are switched and every slurmd restarts."""
    EVERYWHERE = "everywhere"
    """A host that misses this change cannot work with those that have it."""


Effects = frozenset[Effect]
GENTLE: Effects = frozenset({Effect.RECONFIGURE})
CONTROLLER: Effects = GENTLE | {Effect.RESTART_CONTROLLER}
NODES: Effects = GENTLE | {Effect.RESTART_NODES}
DATABASE: Effects = frozenset({Effect.RESTART_DATABASE})
BOTH: Effects = CONTROLLER | NODES
COLD: Effects = BOTH | {Effect.STOP_FIRST}
EVERYWHERE: Effects = frozenset({Effect.EVERYWHERE})


class Change(NamedTuple):
    text: str
    """For people. Nothing is decided on it."""
    takes: Effects
    file: str = ""
    """A name in the configuration folder, or a whole path."""
    key: str = ""

    @property
    def is_for_nodes(self) -> bool:
        """Whether it alters how slurmd launches a job, in a way that the controller need not know of."""
        if self.file == "slurm.conf":
            return self.key in _OF_LAUNCHES.split()
        return service_of(self.file) == "slurmd" or self.file.startswith(tuple(_OF_NODES.split()))

    @property
    def redefines_nodes(self) -> bool:
        return self.file == "gres.conf" or (self.file, self.key) == ("slurm.conf", "NodeName")


RELOAD = Change("has slurmctld load its files again", GENTLE)
_OF_LAUNCHES = """LaunchParameters MpiDefault MpiParams PlugStackConfig ProctrackType SlurmdParameters
    TaskPlugin TaskPluginParam"""
_OF_NODES = "acct_gather.conf cgroup.conf job_container.conf mpi.conf namespace.yaml oci.conf plugstack.conf"
_ALWAYS = {
    **dict.fromkeys(
        ("AuthType", "AuthInfo", "ClusterName", "SlurmctldPort", "SlurmdPort", "SlurmUser", "SlurmdUser"),
        COLD | EVERYWHERE,
    ),
    "SlurmdSpoolDir": COLD | EVERYWHERE,
    "StateSaveLocation": COLD,
}
_SHARED = frozenset(
    ("CredType", "GresTypes", "HashPlugin", "SelectType", "SlurmctldAddr", "SwitchType", "TLSType")
)
# Up to 23.02 a daemon keeps the plugins and table sizes that it started with. From 23.11 it starts anew.
_BEFORE_23_11 = {
    **dict.fromkeys(
        (
            "AcctGatherEnergyType",
            "AcctGatherFilesystemType",
            "AcctGatherInterconnectType",
            "AcctGatherProfileType",
            "CredType",
            "GresTypes",
            "JobAcctGatherType",
            "JobContainerType",
            "NodeFeaturesPlugins",
            "PluginDir",
            "ProctrackType",
            "RoutePlugin",
            "SelectType",
            "SwitchType",
            "TaskPlugin",
            "TopologyPlugin",
        ),
        BOTH,
    ),
    **dict.fromkeys(
        (
            "AccountingStorageEnforce",
            "AccountingStorageHost",
            "AccountingStoragePort",
            "AccountingStorageTRES",
            "AccountingStorageType",
            "AuthAltParameters",
            "AuthAltTypes",
            "BurstBufferType",
            "ExtSensorsType",
            "JobCompType",
            "MaxJobCount",
            "MaxNodeCount",
            "PowerPlugin",
            "PrioritySiteFactorPlugin",
            "PriorityType",
            "SchedulerType",
            "SelectTypeParameters",
            "SlurmctldHost",
        ),
        CONTROLLER,
    ),
    "CoreSpecPlugin": NODES,
}
_NODE_IDENTITY = frozenset(("NodeAddr", "NodeHostname", "BcastAddr", "Port"))
LAYOUT_KEYS = ("CPUs", "Boards", "Sockets", "CoresPerSocket", "ThreadsPerCore")


def of_setting(change: Difference, release: Release) -> Effects:
    def toggles(option: str) -> bool:
        return (option in values.options(change.old)) != (option in values.options(change.new))

    if change.key in _ALWAYS:
        return _ALWAYS[change.key]
    if change.key == "SlurmctldHost" and change.old.split("\n")[0] != change.new.split("\n")[0]:
        return COLD | EVERYWHERE
    if change.key == "CommunicationParameters" and (toggles("enableipv6") or toggles("disableipv4")):
        return COLD | EVERYWHERE  # Listening sockets are opened only at a start.
    effects = GENTLE | EVERYWHERE if change.key in _SHARED else GENTLE
    if release >= (23, 11):
        return effects
    if change.key == "SlurmctldParameters" and toggles("enable_configless"):
        return CONTROLLER
    return effects | _BEFORE_23_11.get(change.key, GENTLE)


def of_membership(release: Release) -> Effects:
    """Adding or removing nodes. A reconfigure would kill an old slurmctld."""
    return GENTLE if release >= (24, 11) else COLD


def of_node_key(key: str, release: Release) -> Effects:
    if key == "Port":
        return COLD | EVERYWHERE
    if key in _NODE_IDENTITY:
        return (GENTLE if release >= (23, 11) else COLD) | EVERYWHERE
    return BOTH if key in (*LAYOUT_KEYS, "Gres") and release < (23, 11) else GENTLE


def of_file(name: str, key: str, release: Release) -> Effects:
    if name.startswith(f"{HOOKS}/"):
        return frozenset()
    if name == "slurmdbd.conf":
        return DATABASE
    if name in ("job_container.conf", "namespace.yaml"):
        return NODES
    if release >= (23, 11):
        return GENTLE
    if name == "acct_gather.conf":
        return BOTH
    return (
        NODES if name.startswith("plugstack.conf") or key in ("CgroupPlugin", "CgroupMountpoint") else GENTLE
    )


def of_path(path: str) -> Effects:
    """A file outside the configuration. Hosts restart the daemons that read theirs only at a start."""
    if path.endswith(f"/{JWT_KEY}"):
        return CONTROLLER
    takes = {"slurmctld": CONTROLLER, "slurmd": NODES, "slurmdbd": DATABASE, "mariadb": DATABASE}
    return takes.get(service_of(path) or "", frozenset())


def action(effects: Collection[Effect]) -> str:
    if set(effects) - GENTLE - EVERYWHERE:
        return "restart"
    return "reconfigure" if effects else "none"


def said(effects: Collection[Effect]) -> str:
    restarted = [
        effect.value.partition("-")[2] for effect in Effect if effect in effects and "restart" in effect
    ]
    if Effect.STOP_FIRST in effects:
        others = " and ".join(name for name in restarted if name != "slurmctld")
        return f"stop slurmctld, restart {others}, start slurmctld"
    if restarted == ["slurmdbd"] and Effect.RECONFIGURE in effects:
        return "reconfigure, and restart slurmdbd"
    if restarted:
        return f"restart {' and '.join(restarted)}"
    return "reconfigure" if effects else "no daemon is touched"
