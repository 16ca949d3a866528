"""What the accounting database holds, and what is wanted of it, in one shape."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Kind = Literal["federation", "cluster", "qos", "account", "user", "member", "association"]
Settings = dict[str, str]
"""Values in the one form in which they are compared, by canonical key."""

ROOT = "root"
NORMAL = "normal"
MEMBERS_OF = "%"
"""Begins a `user` that stands for the members of a Unix group, until those have been looked up."""
LEAVING = "DRAIN+REMOVE"
BUILT_IN_TRES = ("cpu", "mem", "energy", "node", "billing", "fs/disk", "vmem", "pages")


class Subject(NamedTuple):
    """One thing in the database.

    An `account` or a `user` is shared by all clusters. A `member` is a user on one cluster. An
    `association` is an account on one cluster or, with `user`, that user's share of it.
    """

    kind: Kind
    name: str
    cluster: str = ""
    user: str = ""
    partition: str = ""

    @property
    def unix_group(self) -> str:
        return self.user[1:] if self.user.startswith(MEMBERS_OF) else ""

    def __str__(self) -> str:
        where = f" on {self.cluster}" if self.cluster else ""
        if self.user:
            partition = f" for partition {self.partition}" if self.partition else ""
            who = f"Unix group {self.unix_group}" if self.unix_group else f"user {self.user}"
            return f"{who} in {self.name}{partition}{where}"
        noun = {"association": "account", "member": "user", "qos": "QOS"}.get(self.kind, self.kind)
        return f"{noun} {self.name}{where}"


class QueuedJob(NamedTuple):
    id: str
    cluster: str
    account: str
    user: str
    partitions: str


@dataclass
class Wanted:
    records: dict[Subject, Settings | None] = field(default_factory=dict)
    """None for what is to be deleted. A key that is not given is left as it is."""
    prune: dict[str, list[str]] = field(default_factory=dict)
    """By `users`, `accounts`, `qos` or `limits`: the clusters on which the undeclared ones are to go."""
    departures: list[tuple[str, str]] = field(default_factory=list)
    """Clusters, each with a federation that it is to leave if it is in that one. Only a module has them."""
    spared: list[Subject] = field(default_factory=list)
    """Accounts whose users, and users whose associations with an account, are not pruned for now."""


@dataclass
class Found:
    records: dict[Subject, Settings]
    tres: list[str]
    version: str = ""
    """This is the version of the running slurmdbd."""
    keeps_case: bool = False
    """Whether user names keep their capitals."""
    jobs: list[QueuedJob] = field(default_factory=list)
    """Those that are known of. Only a deletion needs them."""

    @classmethod
    def new(cls, *, keeps_case: bool = False) -> Found:
        """What a database holds after slurmdbd's first start."""
        built_in: tuple[tuple[Kind, str], ...] = (("qos", NORMAL), ("account", ROOT), ("user", ROOT))
        return cls({Subject(*each): {} for each in built_in}, list(BUILT_IN_TRES), keeps_case=keeps_case)

    def cluster(self, name: str) -> Settings:
        return self.records.get(Subject("cluster", name.lower()), {})
