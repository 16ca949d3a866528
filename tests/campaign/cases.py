"""The cases of the direct campaign, each fixed by a seed, a number and a release."""

from __future__ import annotations

from copy import deepcopy
from dataclasses import dataclass
from random import Random

from ansible_collections.slurmwright.cluster.plugins.module_utils._findings import errors
from ansible_collections.slurmwright.cluster.plugins.module_utils._rules.config import check_config

from .actions import Action, draw_actions
from .changes import DIRECT_ONLY, STRUCTURAL, set_key
from .site import Site, draw_site, files
from .workload import Workload, draw_workload


@dataclass(frozen=True)
class Case:
    release: str
    old: dict[str, str]
    new: dict[str, str]
    changes: tuple[str, ...]
    workload: Workload
    actions: tuple[Action, ...]
    meanwhile: str
    """What the first job's owner does to it during the change: `requeue`, `cancel` or nothing."""
    redrawn: int
    """How many changes were drawn before this one, and had an error that `check` finds."""
    habits: tuple[str, ...]

    @property
    def background(self) -> list[str]:
        return [
            f"site: {', '.join(self.habits)}",
            *(f"before: {each}" for each in self.workload.reservations),
            *(f"before: scontrol {action}" for action in self.actions),
            *[f"meanwhile: {self.meanwhile} first"] * bool(self.meanwhile),
        ]


def case(seed: int, number: int, release: str) -> Case:
    random = Random(f"{seed} {number} {release}")
    (site, habits), workload, actions = draw_site(random), draw_workload(random), draw_actions(random)
    meanwhile = random.choices(("", "requeue", "cancel"), (18, 1, 1))[0]
    if any(str(action).startswith("reboot") for action in actions):
        meanwhile = ""  # The node would fall idle and reboot, which these hosts can't.
    old, redrawn = files(site, release), 0
    while True:
        changed = deepcopy(site)
        changes = tuple(_change(random, changed, release) for _ in range(random.choice((1, 1, 2))))
        new = files(changed, release)
        if errors(check_config(new, release)):
            redrawn += 1
        elif new != old:
            return Case(release, old, new, changes, workload, actions, meanwhile, redrawn, habits)


def _change(random: Random, site: Site, release: str) -> str:
    if random.random() < 0.6:
        return set_key(random, site, release)
    weights = {**STRUCTURAL, **DIRECT_ONLY}
    return random.choices(list(weights), list(weights.values()))[0](random, site)
