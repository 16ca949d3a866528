"""What the primary controller remembers of a roll-out, so that any later run can go on with it."""

from __future__ import annotations

import hashlib
from collections.abc import Collection
from dataclasses import asdict, dataclass, field, replace
from typing import Literal, NamedTuple

from .._host.installation import current as here
from .._store.files import private, replace_file
from .._store.formats import Format
from .._store.store import STORE_DIR

_RECORD = f"{STORE_DIR}/rollout.json"
_FORMAT = Format("Remove it, which forgets which nodes have been maintained")

Phase = Literal["draining", "patching", "rebooting", "checking", "returning", "failed"]


class Work(NamedTuple):
    """What each node is to get."""

    script: str
    reboot: bool
    label: str


@dataclass
class Out:
    """A node that the roll-out has taken out of service."""

    phase: Phase
    since: float
    attempt: str
    """The run that took it, or that tries it again."""
    touched: float = 0
    """When its work began. From then on it returns to service only through the checks."""
    boot: str = ""
    """The ID of the boot in which its script succeeded."""
    mounts: list[str] = field(default_factory=list)
    visits: int = 0
    due: float = 0
    troubled: float = 0
    """Since when its visits have found a fault that may pass."""
    retried: bool = False
    fault: str = ""
    others_reason: str = ""

    def enter(self, phase: Phase, now: float) -> None:
        self.phase, self.since, self.due, self.troubled = phase, now, 0, 0
        self.visits += 1


@dataclass
class Rollout:
    id: str
    work: Work
    run: str = ""
    """The newest run, which alone may steer it."""
    out: dict[str, Out] = field(default_factory=dict)
    done: list[str] = field(default_factory=list)
    earlier: list[str] = field(default_factory=list)
    """The nodes that had the script as it was before a correction."""
    proven: bool = False
    """Whether a node has come through with this script."""
    unfinished: bool = False
    cancelled: bool = False
    seconds: float = 0
    """What the last node took, from its script to its return."""

    @property
    def failed(self) -> dict[str, Out]:
        return {name: each for name, each in self.out.items() if each.phase == "failed"}

    @property
    def token(self) -> str:
        """By this a node knows that it has had the script."""
        return f"{self.id}-{hashlib.sha256(self.work.script.encode()).hexdigest()[:16]}"

    @classmethod
    def read(cls) -> Rollout | None:
        if not here.place(_RECORD).exists():
            return None
        data = _FORMAT.read(here.place(_RECORD))
        out = {name: Out(**each) for name, each in data["out"].items()}
        return cls(**{**data, "work": Work(*data["work"]), "out": out})

    def save(self) -> bool:
        """Returns whether that changed it."""
        place, content = here.place(_RECORD), _FORMAT.dump(asdict(self))
        if differs := not place.exists() or place.read_bytes() != content:
            replace_file(place, private(content))
        return differs


def difference(old: Rollout | None, work: Work) -> str:
    """What keeps this work from going on with a roll-out, and from replacing it."""
    if not old or not old.unfinished or not (old.done or any(each.touched for each in old.out.values())):
        return ""
    if work.label != old.work.label:
        return "slurm_maintenance_id"
    if work.reboot != old.work.reboot:
        return "slurm_maintenance_reboot"
    return "" if work.script == old.work.script or _corrects(old, work) else "slurm_maintenance_script"


def _corrects(old: Rollout, work: Work) -> bool:
    return old.unfinished and bool(old.failed and work.script) and work[1:] == old.work[1:]


def taken_up(old: Rollout | None, work: Work, run: str, now: float, beyond: Collection[str]) -> Rollout:
    """The roll-out that a run steers: the old one with its failed nodes to be tried again, or a new one."""
    if not old or not (work == old.work or _corrects(old, work)):
        untouched = {name: each for name, each in old.out.items() if not each.touched} if old else {}
        return Rollout(run, work, run, untouched)
    if work != old.work:
        patched = (name for name, each in old.out.items() if each.boot and each.phase != "failed")
        old.earlier, old.proven = sorted({*old.done, *patched}), False
    for name, each in old.failed.items():
        each.boot = each.boot if work == old.work else ""
        if name not in beyond:
            each.enter("draining", now)
            each.attempt, each.retried = run, True
    return replace(old, work=work, run=run, cancelled=False)
