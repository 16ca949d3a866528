"""Whether hosts can find and reach each other: names, addresses and ports."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ...module_utils._findings import Finding, Rule, not_none
from ...module_utils._host import network
from ...module_utils._host.address import is_loopback
from ...module_utils._rules.validation import HOST_NOT_A_NODE
from ...module_utils._topology.report import listed
from ...module_utils._trial.rules import HOST_NOT_A_CONTROLLER
from .._describe.cluster import COMPUTE
from .._describe.faults import Faults, hostlist
from .picture import Endpoint, Picture
from .rules import ADDRESS_SHARED, ADDRESS_WRONG, NAME_IS_LOOPBACK, NAME_UNRESOLVED, PORT_BLOCKED

_SYMPTOMS = {
    network.SILENT: "packets are dropped",
    network.REJECTED: "a firewall rejects the connection",
    network.NO_ROUTE: "there is no route, or a firewall says so",
    network.CLOSED: "the connection is refused although the daemon listens",
}
_NAME_FIX = "Correct DNS or /etc/hosts there, set slurm_hosts_file, or give the IP address in slurm.conf."


class _Sighting(NamedTuple):
    """A name that is wrong in one way. `address` is what it led to."""

    rule: Rule
    label: str
    name: str
    address: str | None
    endpoint: Endpoint | None


def check_connectivity(picture: Picture) -> list[Finding]:
    faults = Faults()
    _check_hostnames(picture, faults)
    if len(picture.cluster.hosts) > 1 or len(picture.node_endpoints) > 1:
        _check_addresses(picture, faults)
    _check_names(picture, faults)
    _check_ports(picture, faults)
    return faults.findings()


def _check_hostnames(picture: Picture, faults: Faults) -> None:
    conf = picture.slurm_conf
    for host in filter(picture.probes.__contains__, picture.cluster.role(COMPUTE)):
        name = picture.node_of.get(host)
        node = conf.nodes.get(name or "")
        known = {*picture.names(host), *picture.probes[host].aliases, "localhost"}
        if not name and picture.live:
            message = "No node has this host's name or address, so its slurmd can't join."
            faults.report(HOST_NOT_A_NODE, message, "Add a NodeName line, or correct the host name.", host)
        elif node and node.hostname not in known and picture.looks[host].named != name:
            own = picture.names(host)[0]
            message = f"Its host name is {own}, but its node expects {node.hostname}, so slurmd can't start."
            faults.report(HOST_NOT_A_NODE, message, f"Rename it, or set NodeHostname={own}.", host)
    wanted = {name for entry in conf.controllers for name in entry.name.split(",")}
    for host in picture.controllers:
        if wanted and wanted.isdisjoint((*picture.names(host), "localhost")):
            own = picture.names(host)[0]
            message = f"Its host name is {own}, which no SlurmctldHost has, so slurmctld can't start."
            faults.report(HOST_NOT_A_CONTROLLER, message, f"Rename it, or set SlurmctldHost={own}.", host)


def _owners(picture: Picture) -> dict[str, list[str]]:
    owners: dict[str, list[str]] = {}
    for host in picture.looks:
        for address in picture.addresses(host):
            owners.setdefault(address, []).append(host)
    return owners


def _check_addresses(picture: Picture, faults: Faults) -> None:
    """The addresses that slurm.conf gives as numbers, and those that several hosts have."""
    owners = _owners(picture)
    resolved = probed.resolved if (probed := picture.probes.get(picture.reference or "")) else {}
    shared = {}
    for endpoint in picture.endpoints:
        given = network.literal(endpoint.lookup)
        address = given or resolved.get(endpoint.lookup)
        if given and is_loopback(given) and len(picture.cluster.hosts) > 1:
            message = (
                f"Slurm has the loopback address {given} for it, so other hosts would talk to themselves."
            )
            faults.report(NAME_IS_LOOPBACK, message, "Give its real address in slurm.conf.", endpoint.label)
        elif given and endpoint.owned and given not in endpoint.owned and not is_loopback(given):
            owner = f", which is {hostlist(owners[given])}'s" if given in owners else ""
            message = f"Slurm looks for it at {given}{owner}, but it has {', '.join(endpoint.owned)}."
            fix = "Correct the address in slurm.conf, or on the host."
            harmless = not owner and _works(picture, endpoint)
            faults.report(
                ADDRESS_WRONG, message, fix, endpoint.label, severity="warning" if harmless else None
            )
        elif address in owners and owners[address][1:]:
            shared[address] = owners[address]
    for address, hosts in shared.items():
        message = f"These hosts all have the address {address}, which Slurm uses for one of them."
        faults.report(ADDRESS_SHARED, message, "Give each an address of its own.", *hosts)


def _works(picture: Picture, endpoint: Endpoint) -> bool:
    if endpoint.daemon == "slurmctld":
        return any(node.status.heard_from for node in picture.live_nodes.values())
    live = picture.live_nodes.get(endpoint.node)
    return bool(live and live.status.healthy and live.address == endpoint.lookup)


def _check_names(picture: Picture, faults: Faults) -> None:
    seen_on: dict[tuple[str, str, str, str | None], tuple[_Sighting, list[str]]] = {}
    for host, sighting in _sightings(picture):
        key = (sighting.rule.name, sighting.label, sighting.name, sighting.address)
        seen_on.setdefault(key, (sighting, []))[1].append(host)
    for sighting, hosts in seen_on.values():
        faults.add(_name_finding(picture, sighting, hosts), sighting.label)


def _sightings(picture: Picture) -> Iterator[tuple[str, _Sighting]]:
    needed = {endpoint.lookup: endpoint for endpoint in picture.endpoints}
    hostnames = {picture.names(host)[0]: host for host in picture.looks}
    to_be_listed = picture.planned and picture.cluster.variables["slurm_hosts_file"]
    alone = len(picture.cluster.hosts) == 1
    for host, probe in picture.probes.items():
        for name in picture.asked[host]:
            address, endpoint = probe.resolved.get(name), needed.get(name)
            label = endpoint.label if endpoint else hostnames[name]
            if address and is_loopback(address):
                if not alone:
                    yield host, _Sighting(NAME_IS_LOOPBACK, label, name, address, endpoint)
            elif endpoint and not address and not (to_be_listed and endpoint.label in picture.looks):
                slow = None if name in probe.resolved else ""
                yield host, _Sighting(NAME_UNRESOLVED, label, name, slow, endpoint)
            elif endpoint and address and endpoint.owned and address not in endpoint.owned:
                yield host, _Sighting(ADDRESS_WRONG, label, name, address, endpoint)


def _name_finding(picture: Picture, sighting: _Sighting, hosts: list[str]) -> Finding:
    rule, label, name, address, endpoint = sighting
    subject = "Its name" if name == label else f"Its name {name}"
    where = "on the host itself" if hosts == [label] else f"on {listed(hosts)}"
    if rule is NAME_IS_LOOPBACK:
        # A node sends nothing to itself that loopback would not deliver, unless it listens on its name alone.
        options = picture.slurm_conf.options("CommunicationParameters")
        binds = not {"noinaddrany", "noctldinaddrany"}.isdisjoint(options)
        harmful = (endpoint and hosts != [label]) or (binds and label in hosts)
        effect = "so Slurm there would talk to itself" if harmful else "which misleads MPI and other programs"
        fix = f"Take the name off the {address} line of /etc/hosts there, and list it with its real address."
        message = f"{subject} resolves to {address} {where}, {effect}."
        return rule.finding(message, fix, severity=None if harmful else "warning")
    endpoint = not_none(endpoint)
    if rule is ADDRESS_WRONG:
        message = f"{subject} resolves to {address} {where}, but it has {', '.join(endpoint.owned or ())}."
        return rule.finding(message, _NAME_FIX)
    failure = "does not resolve" if address is None else "is not resolved within the time limit"
    message = f'{subject} {failure} {where}, so Slurm would say "Can\'t find an address".'
    if endpoint.by_cloud_dns:
        message += " With cloud_dns, Slurm does not pass on the address that the controller has."
        return rule.finding(message, "Remove cloud_dns from SlurmctldParameters, or put the nodes into DNS.")
    return rule.finding(message, _NAME_FIX)


def _check_ports(picture: Picture, faults: Faults) -> None:
    outcomes: dict[tuple[str, str], dict[str, tuple[int, str | None]]] = {}
    for host, probe in picture.probes.items():
        for endpoint, answer in zip(picture.tried[host], probe.ports):
            if answer:
                listens = (
                    endpoint.label in picture.looks
                    and endpoint.port in picture.looks[endpoint.label].listening
                )
                passes = answer == network.OPEN or (answer == network.CLOSED and not listens)
                outcome = (endpoint.port, None if passes else _SYMPTOMS[answer])
                outcomes.setdefault((endpoint.daemon, endpoint.label), {})[host] = outcome
    for (daemon, label), by_source in outcomes.items():
        blocked = {host: outcome for host, outcome in by_source.items() if outcome[1]}
        if not blocked:
            continue
        port, symptom = next(iter(blocked.values()))
        what, fix = f"Port {port} ({daemon})", f"Open TCP port {port} to the cluster's hosts."
        if daemon == "srun":
            ports = picture.slurm_conf.get("SrunPortRange")
            what = f"The ports on which srun listens ({ports or 'any, without SrunPortRange'})"
            fix = f"{'Open' if ports else 'Set SrunPortRange, and open'} those TCP ports to the nodes."
        if picture.planned and picture.cluster.variables["slurm_firewall"]:
            message = f"{what} can't be reached from {listed(blocked)} now: {symptom}."
            fix = "`install` opens it in firewalld and ufw. Run `doctor` afterwards."
            faults.report(PORT_BLOCKED, message, fix, label, severity="warning")
        elif len(blocked) == len(by_source):
            faults.report(PORT_BLOCKED, f"{what} can't be reached from other hosts: {symptom}.", fix, label)
        else:
            message = f"{what} can't be reached from {listed(blocked)}: {symptom}."
            # Others get through, so the filter may be at either end.
            faults.report(
                PORT_BLOCKED, message, f"{fix} Look at the firewalls of both ends.", label, *blocked
            )
