"""Where a roll-out stands, as sentences, findings and data."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...module_utils._config.hostlist import fold
from ...module_utils._findings import Finding, Rule
from ...module_utils._maintenance.order import GUESSED_SECONDS
from ...module_utils._steps.maintaining import Standing
from .._describe.faults import Faults, hostlist
from .._engine.flow import Report
from .._run.run import Run
from .request import SPARES_RESERVED, Request, chosen, hosts_by_node, wish_of

FAILED = Rule(
    "maintenance-failed",
    "error",
    "A node has failed its script, its reboot or its checks.",
    "It stays drained with the reason, and no further node is begun. The next run tries it again, and goes "
    "on only if it passes. This rule cannot be ignored.",
)
IMPOSSIBLE = Rule(
    "maintenance-impossible",
    "error",
    "A roll-out cannot begin or go on.",
    "It takes a cluster that `install` has set up, a controller that answers, and for reboots a "
    "RebootProgram. A cluster has one roll-out at a time. This rule cannot be ignored.",
)
LEAVES_OUT = Rule(
    "maintenance-leaves-out",
    "warning",
    "A node is not maintained, or not with the present script.",
    "A roll-out leaves alone a node that someone else has taken out of service, one that is powered down, "
    "and the last one that a partition has in service. It reboots no controller, database or login host.",
)


@dataclass(eq=False)
class Maintenance:
    """One cluster's way through a run of `maintain`."""

    run: Run
    request: Request
    standing: Standing | None = None
    known: set[str] = field(default_factory=set)
    """The nodes that the run knows to be done."""
    finished: list[str] = field(default_factory=list)
    """The nodes that have passed their checks in this run."""
    changed: bool = False
    ending: str = ""
    """The last sentence, where the standing does not give it."""

    @property
    def did(self) -> list[str]:
        """For the controller's history."""
        cancelled = ["cancels the roll-out"] if self.standing and not self.request.work else []
        return [*([f"maintains {hostlist(self.finished)}"] if self.finished else []), *cancelled]


def findings(own: Maintenance, standing: Standing) -> list[Finding]:
    faults, again = Faults(), "Run `maintain` again"
    for name, out in standing.out.items():
        if out.phase == "failed":
            fix = (
                f"Remove the cause{', resume the node' * bool(out.others_reason)} and run `maintain` again. "
                "To go on without the node, drain it with a new reason of your own."
            )
            faults.report(FAILED, f"It stays drained, because {out.fault}.", fix, name)
    if standing.cancelled:
        return faults.findings()
    for name, state in standing.passed_over.items():
        faults.report(LEAVES_OUT, f"Is {state}, and is left so.", f"{again} once it is in service.", name)
    for name, reservation in standing.reserved.items():
        faults.report(SPARES_RESERVED, f"Is kept for {reservation}.", f"{again} after that.", name)
    for name, partition in standing.last_in.items() if not standing.out else ():
        message = f"Is the last node that the partition {partition} has in service."
        faults.report(LEAVES_OUT, message, f"{again} once it has another.", name)
    if serving := chosen(own.run, own.request)[1]:
        fix = "Run the script with slurm_maintenance_reboot=false, and reboot it at a time of your choosing."
        faults.report(LEAVES_OUT, "Is a controller, database or login host too.", fix, *serving)
    if standing.earlier:
        fix = "If they need the correction, name them in a roll-out with a new slurm_maintenance_id."
        faults.report(
            LEAVES_OUT, "Has had the script as it was before its correction.", fix, *standing.earlier
        )
    return faults.findings()


def report(every: Sequence[Maintenance]) -> Report:
    return Report(
        list(dict.fromkeys(finding for own in every for finding in own.run.all_findings)),
        [f"{own.run.cluster.name}: {line}" for own in every for line in _lines(own)],
        {"maintenance": {own.run.cluster.name: _data(own.standing) for own in every if own.standing}},
        any(own.changed for own in every),
    )


def _data(standing: Standing) -> dict[str, Any]:
    done, out = set(standing.done), standing.out
    return {
        "done": sorted(done),
        "under_way": [name for name in out if out[name].phase not in ("failed", "returning")],
        "waiting": list(standing.waiting),
        "failed": [name for name in out if out[name].phase == "failed"],
        "passed_over": list(standing.passed_over),
    }


def _lines(own: Maintenance) -> Iterator[str]:
    if not (standing := own.standing):
        yield own.ending or "Nothing was changed."
        return
    data = _data(standing)
    counts = (
        f"{len(names)} {word.replace('_', ' ')}{f' ({hostlist(names)})' * bool(names)}"
        for word, names in data.items()
        if names or word in ("done", "waiting", "failed")
    )
    yield f"{', '.join(counts)}."
    phases: dict[str, list[str]] = {}
    for name in data["under_way"]:
        out = standing.out[name]
        phases.setdefault(f"to be tried again, as {out.fault}" if out.fault else out.phase, []).append(name)
    yield from (f"  {phase}: {hostlist(names)}" for phase, names in phases.items())
    hosts, left = hosts_by_node(own.run), [*data["under_way"], *data["waiting"]]
    if beyond := [name for name in left if hosts.get(name) not in own.run.limit]:
        yield f"  outside --limit: {hostlist(beyond)}"
    barred = {*standing.reserved, *beyond}
    ahead = [name for name in standing.waiting if name not in barred]
    if own.run.dry and ahead and not standing.cancelled:
        most = wish_of(own.run, own.request).most
        yield f"The order is {fold(ahead)}, with at most {most} out at once after a first one has passed."
    if (ahead or "draining" in phases) and not (standing.cancelled or data["failed"]):
        yield _estimate(standing)
    yield own.ending or _outcome(own, standing, data)


def _estimate(standing: Standing) -> str:
    if standing.last_free == math.inf:
        return "A job has no time limit, so nobody can say when the last node will be free."
    when = time.strftime("%Y-%m-%d %H:%M %Z", time.localtime(time.time() + standing.last_free))
    each = f"{math.ceil((standing.seconds or GUESSED_SECONDS) / 60)} min"
    basis = f"{each} a node, as the last one took" if standing.seconds else f"a guess of {each} a node"
    return f"The last node should be free by {when}, going by the running jobs' time limits and {basis}."


def _outcome(own: Maintenance, standing: Standing, data: dict[str, Any]) -> str:
    if own.run.dry:
        return "Nothing was changed."
    if standing.cancelled:
        rest = " Cancel it again to finish the nodes that were begun." * bool(data["under_way"])
        return f"The roll-out is cancelled.{rest}"
    if data["failed"]:
        return "The roll-out has stopped."
    if data["under_way"] or data["waiting"]:
        return "The roll-out is unfinished. Run `maintain` again to go on."
    if standing.done and not (own.changed or standing.passed_over):
        return "Nothing to do. To do the same to these nodes again, set a new slurm_maintenance_id."
    return "The roll-out is finished." if standing.done else "No node was maintained."
