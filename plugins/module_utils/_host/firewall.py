"""Opening TCP ports in firewalld or ufw, whichever is active."""

from __future__ import annotations

import re
from typing import NamedTuple, Protocol

from .._slurm import systemd
from .._slurm.commands import run
from .commands import find_program
from .commands import run as attempt


class Opening(NamedTuple):
    ports: str
    """A port, or a range such as 60001-63000."""
    source: str
    """A network, or nothing for any."""


class Firewall(Protocol):
    @property
    def name(self) -> str: ...

    def openings(self) -> set[Opening]: ...

    def open(self, opening: Opening) -> None: ...

    def close(self, opening: Opening) -> None: ...


class Ufw(NamedTuple):
    name: str = "ufw"

    def openings(self) -> set[Opening]:
        return parse_ufw(run(["ufw", "show", "added"]))

    def open(self, opening: Opening) -> None:
        run(["ufw", *self._rule(opening), "comment", "Slurm"])

    def close(self, opening: Opening) -> None:
        run(["ufw", "delete", *self._rule(opening)])

    def _rule(self, opening: Opening) -> list[str]:
        ports = opening.ports.replace("-", ":")
        return ["allow", "proto", "tcp", "from", opening.source or "any", "to", "any", "port", ports]


class Firewalld(NamedTuple):
    """One zone, as it runs or as it is saved. Both are changed, since a reload would drop others' rules."""

    zone: str
    permanent: bool

    @property
    def name(self) -> str:
        return f"firewalld {self.zone} {'permanent' if self.permanent else 'runtime'}"

    def openings(self) -> set[Opening]:
        return parse_firewalld(self._command("--list-all"))

    def open(self, opening: Opening) -> None:
        self._command(f"--add-{self._rule(opening)}")

    def close(self, opening: Opening) -> None:
        self._command(f"--remove-{self._rule(opening)}")

    def _command(self, argument: str) -> str:
        return run(["firewall-cmd", argument, f"--zone={self.zone}", *["--permanent"] * self.permanent])

    def _rule(self, opening: Opening) -> str:
        if not opening.source:
            return f"port={opening.ports}/tcp"
        family = "ipv6" if ":" in opening.source else "ipv4"
        return (
            f'rich-rule=rule family="{family}" source address="{opening.source}" '
            f'port port="{opening.ports}" protocol="tcp" accept'
        )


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
        r'"ipv[46]" source address="(\S+)" port port="([\d-]+)" protocol="tcp" accept$', listed, re.MULTILINE
    )
    return {*(Opening(each, "") for each in ports), *(Opening(each, source) for source, each in rich)}


def active(interface: str | None) -> list[Firewall]:
    """`interface` is the one on the cluster's network, which picks firewalld's zone."""
    found: list[Firewall] = []
    if systemd.unit("firewalld").running:
        asked = attempt(["firewall-cmd", f"--get-zone-of-interface={interface or ''}"])
        zone = (run(["firewall-cmd", "--get-default-zone"]) if asked.status else asked.stdout).strip()
        found += [Firewalld(zone, False), Firewalld(zone, True)]
    if attempt(["ufw", "status"]).stdout.startswith("Status: active"):
        found.append(Ufw())
    return found


def named(name: str) -> Firewall | None:
    """The firewall with that `name`, if its rules can be changed now."""
    if name == "ufw":
        return Ufw() if find_program("ufw") else None
    zone, _, state = name.removeprefix("firewalld ").rpartition(" ")
    return Firewalld(zone, state == "permanent") if systemd.unit("firewalld").running else None
