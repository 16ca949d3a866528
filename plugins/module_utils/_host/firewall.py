"""Opening TCP ports in firewalld or ufw, whichever is active."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator
from ipaddress import ip_network
from typing import NamedTuple, Union

from . import systemd
from .commands import find_program
from .commands import run as attempt
from .shell import run


class Opening(NamedTuple):
    ports: str
    """A port, or a range such as 60001-63000."""
    source: str
    """A network, or nothing for any."""


class Ufw(NamedTuple):
    name: str = "ufw"

    def openings(self) -> set[Opening]:
        return parse_ufw(run(["ufw", "show", "added"]))

    def open(self, opening: Opening) -> None:
        run(["ufw", *self._rule(opening), "comment", "Slurm"])

    def close(self, opening: Opening, ours: Collection[Opening]) -> None:
        run(["ufw", "delete", *self._rule(opening)])

    def _rule(self, opening: Opening) -> list[str]:
        ports = opening.ports.replace("-", ":")
        return ["allow", "proto", "tcp", "from", opening.source or "any", "to", "any", "port", ports]


class Firewalld(NamedTuple):
    """One zone, as it runs or as it is saved. Both are changed, since a reload would drop others' rules.

    Ours are rich rules. firewalld merges plain ports with the site's, and then ours cannot be taken back.
    """

    zone: str
    permanent: bool
    plain_ports: bool = False
    """Whether an opening for any source is a plain port, as those that 0.2.0 has recorded are."""

    @property
    def name(self) -> str:
        kind = "firewalld" if self.plain_ports else "firewalld-rules"
        return f"{kind} {self.zone} {'permanent' if self.permanent else 'runtime'}"

    def openings(self) -> set[Opening]:
        return parse_firewalld(self._command("--list-all"))

    def open(self, opening: Opening) -> None:
        self._command(f"--add-rich-rule={_rich_rule(opening)}")

    def close(self, opening: Opening, ours: Collection[Opening]) -> None:
        """`ours` are all that we have opened in this firewall."""
        if opening.source or not self.plain_ports:
            self._command(f"--remove-rich-rule={_rich_rule(opening)}")
        elif is_ours_alone(opening, re.findall(r"([\d-]+)/tcp", self._command("--list-ports")), ours):
            self._command(f"--remove-port={opening.ports}/tcp")

    def _command(self, argument: str) -> str:
        return _firewall_cmd(self.permanent, argument, f"--zone={self.zone}")


Firewall = Union[Ufw, Firewalld]


def _firewall_cmd(permanent: bool, *arguments: str) -> str:
    return run(["firewall-cmd", *arguments, *["--permanent"] * permanent])


def _rich_rule(opening: Opening) -> str:
    family = "ipv6" if ":" in opening.source else "ipv4"
    source = f'family="{family}" source address="{opening.source}" ' if opening.source else ""
    return f'rule {source}port port="{opening.ports}" protocol="tcp" accept'


def _numbers(ports: str) -> set[int]:
    first, _, last = ports.partition("-")
    return set(range(int(first), int(last or first) + 1))


def is_ours_alone(opening: Opening, ranges: Iterable[str], ours: Collection[Opening]) -> bool:
    """Whether a plain port has been merged with none of the site's, whose range would get a hole."""
    own = {number for each in ours if not each.source for number in _numbers(each.ports)}
    return all(each <= own for each in map(_numbers, ranges) if each & _numbers(opening.ports))


def is_open(opening: Opening, openings: Collection[Opening], going: Iterable[Opening] = ()) -> bool:
    """`going` are about to be closed, and so cannot stand in for it."""

    def covered(rules: Iterable[Opening]) -> set[int]:
        return {number for each in rules if each.source == opening.source for number in _numbers(each.ports)}

    return opening in openings or _numbers(opening.ports) <= covered(openings) - covered(going)


def parse_ufw(added: str) -> set[Opening]:
    plain = re.findall(r"^ufw allow ([\d:]+)/tcp()(?: comment .*)?$", added, re.MULTILINE)
    narrow = re.findall(
        r"^ufw allow from (\S+) to any port ([\d:]+) proto tcp(?: comment .*)?$", added, re.MULTILINE
    )
    rules = (*plain, *(each[::-1] for each in narrow))
    return {Opening(ports.replace(":", "-"), source) for ports, source in rules}


def parse_firewalld(listed: str) -> set[Opening]:
    ports = re.findall(r"([\d-]+)/tcp", "".join(re.findall(r"^ *ports:.*", listed, re.MULTILINE)))
    rich = re.findall(
        r'rule (?:family="ipv[46]" source address="(\S+)" )?port port="([\d-]+)" protocol="tcp" accept$',
        listed,
        re.MULTILINE,
    )
    return {*(Opening(each, "") for each in ports), *(Opening(each, source) for source, each in rich)}


def zones_by_source(listed: str) -> dict[str, list[str]]:
    """From --list-all-zones. A zone that lets all in needs no rule, and one that lets none in is a ban."""
    found = {}
    for name, body in re.findall(r"^(\S+).*\n((?:[ \t].*\n?)*)", listed, re.MULTILINE):
        values = dict(re.findall(r"^ +([a-z -]+): *(.*)$", body, re.MULTILINE))
        target = values.get("target")
        admits = any(map(values.get, ("services", "ports", "protocols"))) or " accept" in body
        if values.get("sources") and target != "ACCEPT" and (admits or target == "default"):
            found[name] = values["sources"].split()
    return found


def overlaps(source: str, bound: Iterable[str]) -> bool:
    """Whether some of an opening's source may be among a zone's. Only networks can be ruled out."""
    for each in bound:
        try:
            if ip_network(source, strict=False).overlaps(ip_network(each, strict=False)):
                return True
        except ValueError:  # Any source, a MAC address or a range.
            return True
    return False


def _addresses(sources: Iterable[str], permanent: bool) -> Iterator[str]:
    for each in sources:
        name = each.removeprefix("ipset:")
        yield from (
            _firewall_cmd(permanent, f"--ipset={name}", "--get-entries").split() if name != each else [each]
        )


def needed(wanted: Collection[Opening], interface: str | None) -> list[tuple[Firewall, list[Opening]]]:
    """The active firewalls, with the openings that concern each. `interface` is the cluster's."""
    found: list[tuple[Firewall, list[Opening]]] = []
    if systemd.unit("firewalld").running:
        asked = attempt(["firewall-cmd", f"--get-zone-of-interface={interface or ''}"])
        usual = (run(["firewall-cmd", "--get-default-zone"]) if asked.status else asked.stdout).strip()
        for permanent in (False, True):
            found.append((Firewalld(usual, permanent), sorted(wanted)))
            # A packet whose source is bound to a zone is judged there, whatever its interface.
            for zone, sources in zones_by_source(_firewall_cmd(permanent, "--list-all-zones")).items():
                bound = list(_addresses(sources, permanent))
                if zone != usual and (
                    own := [each for each in sorted(wanted) if overlaps(each.source, bound)]
                ):
                    found.append((Firewalld(zone, permanent), own))
    if attempt(["ufw", "status"]).stdout.startswith("Status: active"):
        found.append((Ufw(), sorted(wanted)))
    return found


def named(name: str) -> Firewall | None:
    """The firewall with that `name`, if its rules can be changed now."""
    if name == "ufw":
        return Ufw() if find_program("ufw") else None
    kind, zone, state = name.split(" ")
    permanent = state == "permanent"
    if not systemd.unit("firewalld").running or zone not in _firewall_cmd(permanent, "--get-zones").split():
        return None
    return Firewalld(zone, permanent, plain_ports=kind == "firewalld")
