"""Who looks up which name and tries which port, so that the cost grows in line with the number of nodes.

Controllers and a few submit hosts cover every node. A node covers the controllers, its next few neighbours
and a share of the names, dealt so that hosts with the same resolver settings cover all names between them.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from ipaddress import ip_address
from typing import TypeVar

from ...module_utils._config.values import leading_integer
from ...module_utils._doctor.launch import Launch, User
from ...module_utils._host.auth import uses_munge
from ...module_utils._host.network import literal
from ...module_utils._rules.formats import port_range
from ...module_utils._steps.diagnosis import Probe
from .._describe.cluster import COMPUTE
from .picture import Endpoint, Picture

_T = TypeVar("_T")
# The hosts' numbers, which need not be the control node's.
_LINUX_ANY, _LINUX_INET, _LINUX_INET6 = 0, 2, 10
_FULL_SUBMIT_HOSTS = 8
_NEIGHBOURS = 4
_FEWEST_NAMES, _MOST_NAMES = 32, 256
_FEWEST_STEP_NODES, _MOST_STEP_NODES = 64, 512


def probes(picture: Picture, run_id: str) -> dict[str, Probe]:
    """Each host's probe. Notes in the picture what each was asked to try."""
    conf, nodes = picture.slurm_conf, picture.node_endpoints
    controllers, submit_hosts = picture.controllers, picture.submit_hosts[:_FULL_SUBMIT_HOSTS]
    for_peers = [endpoint for endpoint in nodes if not endpoint.learnt]
    hostnames = [picture.names(host)[0] for host in picture.looks]
    shares = _deal(picture, list(dict.fromkeys([*_names(for_peers), *hostnames])))
    reachable = [endpoint for endpoint in nodes if _worth_trying(picture, endpoint)]
    positions = {endpoint.label: index for index, endpoint in enumerate(reachable)}
    own_address = {endpoint.label: endpoint for endpoint in picture.endpoints}
    compute = set(picture.cluster.role(COMPUTE))
    family, credentials, users = _family(picture), _credentials(picture), list(accounts(picture))

    found = {}
    for index, (host, look) in enumerate(picture.looks.items()):
        if host in controllers:
            names, targets = [*_names(nodes), *hostnames], reachable
        elif host in submit_hosts:
            names, targets = [*_names(for_peers), *hostnames], reachable
        else:
            names, targets = shares[host], _window(reachable, positions.get(host, index) + 1, _NEIGHBOURS)
        targets = [each for each in targets if host in controllers or not each.learnt or literal(each.lookup)]
        if host in compute or host in controllers:
            # srun runs on submit hosts, and inside batch jobs on nodes.
            peers = [each.label for each in targets[:1] if host in compute and each.label in picture.looks]
            targets += _srun_endpoints(picture, [*submit_hosts, *peers], own_address.get(host))
        targets = picture.tried[host] = [
            each for each in (*picture.controller_endpoints, *targets) if each.label != host
        ]
        own = _names([own_address[host]] if host in own_address and not own_address[host].learnt else [])
        names = [
            *names,
            *own,
            picture.names(host)[0],
            *_names(picture.controller_endpoints),
            *_names(targets),
        ]
        node = conf.nodes.get(picture.node_of.get(host, ""))
        found[host] = Probe(
            names=list(dict.fromkeys(names)),
            family=family,
            ports=[(each.lookup, each.port, _allowed(each)) for each in targets],
            credentials=credentials,
            munge_socket=look.munge_socket,
            accounts=users,
            aliases=node is not None and node.hostname not in picture.names(host),
        )
    if submit_hosts and not picture.planned and picture.cluster.variables["slurm_doctor_user"]:
        found[submit_hosts[0]] = _with_jobs(picture, found[submit_hosts[0]], f"slurmwright-{run_id}")
    return found


def _with_jobs(picture: Picture, probe: Probe, job_name: str) -> Probe:
    variables = picture.cluster.variables
    options, seconds = (
        list(map(str, variables["slurm_doctor_srun_options"])),
        max(variables["slurm_doctor_timeout"], 1),
    )
    user = User(variables["slurm_doctor_user"], options, seconds, variables["slurm_doctor_setup"], job_name)
    clusters = list(map(str, variables["slurm_doctor_clusters"]))
    if "all" in clusters:
        clusters = (picture.live.registered if picture.live else None) or []
    launch, remote_user = _launch(picture, user), user._replace(job_name=f"{job_name}-{picture.cluster.name}")
    picture.launched = launch.nodes if launch else ()
    return replace(probe, launch=launch, trips=(remote_user, clusters))


def accounts(picture: Picture) -> dict[str, str]:
    """The accounts whose IDs must agree, with what each is."""
    conf = picture.slurm_conf
    named = {conf.get(key, "root"): key for key in ("SlurmdUser", "SlurmUser")}
    if picture.planned:
        named.pop("slurm", None)  # The plan has judged it, and makes it where it is missing.
    elif user := picture.cluster.variables["slurm_doctor_user"]:
        named.setdefault(user, "slurm_doctor_user")
    return {name: role for name, role in named.items() if name != "root" and not name.isdigit()}


def _names(endpoints: Iterable[Endpoint]) -> list[str]:
    return [endpoint.lookup for endpoint in endpoints if not literal(endpoint.lookup)]


def _allowed(endpoint: Endpoint) -> list[str]:
    return list(filter(None, [literal(endpoint.lookup)])) if endpoint.owned is None else endpoint.owned


def _window(items: Sequence[_T], start: int, count: int) -> list[_T]:
    return [items[(start + offset) % len(items)] for offset in range(min(count, len(items)))]


def _deal(picture: Picture, names: Sequence[str]) -> dict[str, list[str]]:
    alike: dict[str, list[str]] = {}
    for host, look in picture.looks.items():
        alike.setdefault(look.resolver, []).append(host)
    shares, start = {}, 0
    for hosts in alike.values():
        count = min(max(-(-len(names) // len(hosts)), _FEWEST_NAMES), _MOST_NAMES)
        for host in hosts:
            shares[host] = _window(names, start, count)
            start += count
    return shares


def _worth_trying(picture: Picture, endpoint: Endpoint) -> bool:
    """Of a node that we could not visit, only an address that Slurm is using is known to be the cluster's."""
    if endpoint.label in picture.looks:
        return True
    live = picture.live_nodes.get(endpoint.node)
    return bool(live and live.status.heard_from and (endpoint.owned or literal(endpoint.lookup)))


def _srun_endpoints(picture: Picture, hosts: Iterable[str], source: Endpoint | None) -> Iterator[Endpoint]:
    """A free port of those that srun would listen on, at the address from which it would come."""
    declared = port_range(picture.slurm_conf.get("SrunPortRange"))
    near = (literal(source.lookup) or next(iter(source.owned or ()), None)) if source else None
    for host in dict.fromkeys(hosts):
        look, addresses = picture.looks[host], picture.addresses(host)
        ports = declared or range(look.ephemeral[0], look.ephemeral[1] + 1)
        port = next((port for port in reversed(ports) if port not in look.listening), None)
        if near and addresses and port:
            address = min(addresses, key=lambda each: _number(each) ^ _number(near))
            yield Endpoint("srun", host, address, port, addresses)


@cache
def _number(address: str) -> int:
    return int(ip_address(address))


def _family(picture: Picture) -> int:
    options = picture.slurm_conf.options("CommunicationParameters")
    if "enableipv6" not in options:
        return _LINUX_INET
    return _LINUX_INET6 if "disableipv4" in options else _LINUX_ANY


def _credentials(picture: Picture) -> dict[str, str]:
    """The controller's, and one other host's to tell whether it is the controller that differs."""
    if not uses_munge(picture.slurm_conf.get("AuthType")):
        return {}
    ordered = dict.fromkeys(filter(None, (picture.reference, *picture.looks)))
    return dict([(host, made) for host in ordered if (made := picture.looks[host].credential)][:2])


def _launch(picture: Picture, user: User) -> Launch | None:
    """Idle nodes of the partition that has the most. No node is woken, and no job is waited for."""
    variables = picture.cluster.variables
    idle: dict[str, list[str]] = {}
    for name, node in picture.live_nodes.items():
        free = node.status.flags - {"CLOUD", "DYNAMIC", "DYNAMIC_NORM", "DYNAMIC_FUTURE"} == {"IDLE"}
        for partition in node.partitions if free and picture.in_scope(name) else ():
            if picture.live and picture.live.partitions.get(partition) == "UP":
                idle.setdefault(partition, []).append(name)
    largest = max(idle, key=lambda name: len(idle[name]), default="")
    partition = variables["slurm_doctor_partition"] or largest
    if not (nodes := idle.get(partition)):
        return None
    width = leading_integer(picture.slurm_conf.get("TreeWidth")) or 50
    count = min(max(2 * width + 1, _FEWEST_STEP_NODES), _MOST_STEP_NODES, len(nodes))
    # Spread over the whole partition, so that the step meets each kind of node.
    chosen = [nodes[index * len(nodes) // count] for index in range(count)]
    return Launch(user, partition, chosen, variables["slurm_doctor_mpi"])
