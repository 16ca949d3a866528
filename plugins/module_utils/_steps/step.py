"""What all steps share. A step is one class: its fields are the request, and `run` is what the host does.

A host compiles whatever is imported anew for each step, so what a step seldom needs is imported where it is
used.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

R_co = TypeVar("R_co", covariant=True)
POLL = 10
"""The seconds for which a step waits for something, before the run is told what for."""


@dataclass(frozen=True)
class Context:
    """What a run tells a host with every step."""

    run: str = ""
    dry: bool = True
    timeout: float = 120
    installation: Mapping[str, str] = field(default_factory=dict)
    locked: Sequence[str] = ()
    """The hosts that hold the run's lock. A host is told only whether it is one of them."""
    disturbed: bool = False
    """Whether the run has begun to change hosts, so that each must say what it is left as."""
    awaited: Sequence[str] = ()
    """The hosts that are waited for if they go away, since they may be rebooting."""
    patience: float = 0
    """The seconds for which a step that is waiting for something is sent again."""

    def holding(self, host: str) -> Context:
        return replace(self, locked=[host])


class Task(NamedTuple):
    """One of Ansible's own, which the control node runs around a step."""

    action: str
    arguments: Mapping[str, Any]


class Step(Generic[R_co]):
    title: ClassVar[str]
    """The name of its task."""
    doing: ClassVar[str]
    """For the sentence "While ..., this went wrong"."""
    module: ClassVar[str] = "_node_step"
    """The module that ships its file to the host."""
    reads_only: ClassVar[bool] = False
    needs_lock: ClassVar[bool] = True
    always_changes: ClassVar[bool] = False
    secret: ClassVar[bool] = False
    """Whether the reply holds keys or passwords, which -vvv would print."""

    def run(self, context: Context) -> R_co:
        raise NotImplementedError

    def changed(self, reply: Any) -> bool:
        return self.always_changes

    def facts(self, reply: Any) -> Mapping[str, Any]:
        return {}

    def waiting_for(self, reply: Any) -> str:
        return ""

    def heartbeat(self, reply: Any) -> tuple[Step[object], float] | None:
        """A step to repeat in the background for the rest of the run, and the seconds between."""
        return None

    def following(self, reply: Any) -> Step[object] | None:
        """On the control node: a further step for the same task to send, such as a file's next piece."""
        return None

    def before(self) -> Sequence[Task]:
        return ()

    def after(self) -> Sequence[Task]:
        return ()


class Failure(NamedTuple):
    cause: str
    unreachable: bool = False
    lock_lost: bool = False


class Left(NamedTuple):
    """What a host had when it was last heard from."""

    identity: str
    running: Sequence[str]
    fetched: Mapping[str, str]


@dataclass
class Answer:
    reply: Any = None
    failure: Failure | None = None
    left: Left | None = None
    sent: float = 0
    received: float = 0
    """By the control node's clock, as is `sent`."""
