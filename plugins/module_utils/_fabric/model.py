"""A fabric as it is cabled: switches, the links between them, and the adapters on their ports."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple


class FabricError(ValueError):
    """A dump that cannot be read. The message names the place, the cause and the fix."""


class Adapter(NamedTuple):
    """One connected port of something that is no switch."""

    switch: str
    port: str
    """The switch's port."""
    label: str
    """How a person would look for it: its description and GUID, or its name."""
    host: str = ""
    """The host name that it announces, if any."""
    device: str = ""
    """Such as mlx5_0 or eth1, if known."""
    guids: tuple[int, ...] = ()
    """Its port's, then its own."""
    system: int = 0
    """The system image GUID, which the adapters of one card share."""


@dataclass
class Fabric:
    switches: dict[str, str] = field(default_factory=dict)
    """The name that each switch announces, or "" for none, by a lasting identity: GUID or chassis ID."""
    links: set[frozenset[str]] = field(default_factory=set)
    adapters: list[Adapter] = field(default_factory=list)
    surveyed: set[str] = field(default_factory=set)
    """The switches of which all links are known."""

    def link(self, one: str, other: str) -> None:
        if one != other:
            self.links.add(frozenset((one, other)))


@dataclass
class Node:
    """What is known of a Slurm node, by which its adapters are found."""

    names: tuple[str, ...] = ()
    """Other names that it may announce."""
    devices: dict[int, str] = field(default_factory=dict)
    """Its InfiniBand devices, by each of their GUIDs."""
