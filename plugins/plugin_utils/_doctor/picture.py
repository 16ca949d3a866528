"""What is known of one cluster under examination: its hosts' answers, and where Slurm looks for each."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, TypeVar

from ...module_utils._config.slurm_conf import Node, SlurmConf
from ...module_utils._config.values import leading_integer
from ...module_utils._doctor.controller import ControllerState, LiveNode
from ...module_utils._doctor.launch import Launched
from ...module_utils._findings import not_none
from ...module_utils._host.network import literal
from ...module_utils._steps.diagnosis import Probed, Seen
from .._describe.cluster import COMPUTE, CONTROLLER, LOGIN, Cluster

_T = TypeVar("_T", bound=Hashable)


class Endpoint(NamedTuple):
    """A daemon, as the other hosts look for it."""

    daemon: str
    label: str
    """Its inventory host or, without one, its name in Slurm."""
    lookup: str
    """The name or IP address that Slurm starts from."""
    port: int
    owned: list[str] | None
    """The addresses that it really has, if that is known."""
    learnt: bool = False
    """Only the controller looks it up, and hands the address on."""
    by_cloud_dns: bool = False
    node: str = ""


@dataclass
class Picture:
    cluster: Cluster
    limit: frozenset[str]
    planned: bool = False
    """The files are yet to be installed, so daemons need neither run nor have them."""
    conf: SlurmConf | None = None
    node_of: dict[str, str] = field(default_factory=dict)
    absent: frozenset[str] = frozenset()
    """The hosts that are already known to be unreachable."""
    looks: dict[str, Seen] = field(default_factory=dict)
    offsets: dict[str, tuple[float, float]] = field(default_factory=dict)
    """The least and the most by which each host's clock is ahead of the control node's."""
    failures: dict[str, str] = field(default_factory=dict)
    """The hosts that gave no answer, and why."""
    asked: dict[str, Sequence[str]] = field(default_factory=dict)
    """The names that each host was asked to resolve."""
    tried: dict[str, list[Endpoint]] = field(default_factory=dict)
    """The ports that each host was asked to try."""
    launched: Sequence[str] = ()
    probes: dict[str, Probed] = field(default_factory=dict)

    @property
    def controllers(self) -> list[str]:
        return [host for host in self.cluster.role(CONTROLLER) if host in self.looks]

    @property
    def submit_hosts(self) -> list[str]:
        logins = self.cluster.role(LOGIN) or self.cluster.role(CONTROLLER)
        return [host for host in logins if host in self.looks]

    @cached_property
    def reference(self) -> str | None:
        """The controller that the other hosts are compared with: the first that answers or has files."""
        answering = (
            host for host in self.controllers if (live := self.looks[host].live) and not live.problem
        )
        return next(answering, None) or next(
            (host for host in self.controllers if self.looks[host].texts), None
        )

    @cached_property
    def live(self) -> ControllerState | None:
        state = self.looks[self.reference].live if self.reference else None
        return state if state and not state.problem else None

    @cached_property
    def live_nodes(self) -> dict[str, LiveNode]:
        return {node.status.name: node for node in self.live.nodes} if self.live else {}

    @cached_property
    def host_of(self) -> dict[str, str]:
        return {node: host for host, node in self.node_of.items()}

    @property
    def slurm_conf(self) -> SlurmConf:
        return not_none(self.conf)

    @property
    def launch_result(self) -> tuple[str, Launched | None]:
        """The host that launched the jobs, and how they fared."""
        return next(
            ((host, each.launched) for host, each in self.probes.items() if each.launched), ("", None)
        )

    def addresses(self, host: str) -> list[str]:
        return list(self.looks[host].measured["slurm_address"]["candidates"])

    def names(self, host: str) -> tuple[str, str]:
        """Its short and its full host name."""
        hostname = self.looks[host].hostname
        return hostname.partition(".")[0], hostname

    def in_scope(self, node: str) -> bool:
        """With --limit, nodes are left out but for those of the chosen hosts."""
        return self.host_of.get(node) in self.limit or len(self.limit) == len(self.cluster.hosts)

    def asleep(self, host: str) -> bool:
        node = self.live_nodes.get(self.node_of.get(host, ""))
        return node is not None and node.status.asleep

    def match_nodes(self) -> None:
        """Find each compute host's node as its slurmd would, or else by its inventory name or its address."""
        nodes: dict[str, LiveNode | Node] = {**self.live_nodes, **self.slurm_conf.nodes}
        by_hostname = {node.hostname: name for name, node in nodes.items()}
        by_address = {node.address: name for name, node in nodes.items()}
        for host in self.cluster.role(COMPUTE):
            typed = self.cluster.hosts[host].variables["slurm_node"]
            guesses = [str(value) for key, value in typed.items() if key.lower() == "nodename"]
            guesses += [host, host.partition(".")[0], by_hostname.get(host, "")]
            if look := self.looks.get(host):
                own = (by_hostname.get(name, "") for name in self.names(host))
                others = (by_address.get(address, "") for address in self.addresses(host))
                guesses = [look.named or "", *own, *guesses, *others, by_hostname.get("localhost", "")]
            if name := next((guess for guess in guesses if guess in nodes), None):
                self.node_of[host] = name

    @cached_property
    def controller_endpoints(self) -> list[Endpoint]:
        conf = self.slurm_conf
        port = leading_integer(conf.get("SlurmctldPort")) or 6817
        by_name = {name: host for host in self.controllers for name in (*self.names(host), host, "localhost")}
        found = []
        for entry in conf.controllers:
            hosts = [by_name[name] for name in entry.name.split(",") if name in by_name]
            if hosts and "," not in entry.address:
                owned = [address for host in hosts for address in self.addresses(host)]
                lookup = self.names(hosts[0])[0] if entry.address == "localhost" else entry.address
                found.append(Endpoint("slurmctld", hosts[0], lookup, port, owned))
        if (shared := conf.get("SlurmctldAddr")) and found and self.live:
            owned = [address for host in self.controllers for address in self.addresses(host)]
            found.append(Endpoint("slurmctld", self.reference or found[0].label, shared, port, owned))
        return found

    @cached_property
    def node_endpoints(self) -> list[Endpoint]:
        return list(self._node_endpoints())

    @property
    def endpoints(self) -> list[Endpoint]:
        return [*self.controller_endpoints, *self.node_endpoints]

    def _node_endpoints(self) -> Iterator[Endpoint]:
        conf = self.slurm_conf
        cloud_dns = "cloud_dns" in conf.options("SlurmctldParameters")
        usual_port = leading_integer(conf.get("SlurmdPort")) or 6818
        for name in {**conf.nodes, **self.live_nodes}:
            node, live, host = conf.nodes.get(name), self.live_nodes.get(name), self.host_of.get(name)
            if not self.in_scope(name) or (live and live.status.asleep) or (host and host not in self.looks):
                continue
            owned = self.addresses(host) if host else None
            if node and not node.line.cloud and node.get("State").upper() != "FUTURE":
                port = leading_integer(node.get("Port")) or usual_port
                yield Endpoint("slurmd", host or name, node.address, port, owned, node=name)
            elif live and (node or "DYNAMIC" in live.status.state or not self.planned):
                by_dns = bool(node and node.line.cloud and cloud_dns)
                lookup = node.address if node and by_dns else live.address
                owned = owned or ([address] if (address := literal(live.address)) else None)
                port = live.port or usual_port
                yield Endpoint("slurmd", host or name, lookup, port, owned, not by_dns, by_dns, name)


def usual(values: Mapping[str, _T], reference: str | None) -> _T:
    """What most hosts have. In a tie, the controller's."""
    counts = Counter(values.values())
    preferred = values.get(reference or "")
    return max(counts, key=lambda value: (counts[value], value == preferred))
