"""Which of the operators' doings a reload must keep, and which the change itself overrules."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

from ...module_utils._config.hostlist import expand, fold_sorted
from ...module_utils._config.slurm_conf import SlurmConf
from ...module_utils._config.values import leading_integer
from ...module_utils._deploy.keeping import Keep
from ...module_utils._rehearsal.outcome import Outcome
from ...module_utils._slurm.configured import PARTITION
from ...module_utils._slurm.live import DRAIN_REASON, Live

_HELD_DOWN = "DOWN+DRAIN"


def states(conf: SlurmConf) -> dict[str, str]:
    """Slurm goes by the first letters of a partition's state."""
    known = ("DOWN", "DRAIN", "INACTIVE")
    typed = {name: each.get("State").upper() for name, each in conf.partitions.items()}
    return {
        name: next((each for each in known if state.startswith(each)), "UP") for name, state in typed.items()
    }


def going_forward(
    olds: Sequence[SlurmConf], new: SlurmConf, live: Live | None, lifted: Collection[str]
) -> Keep:
    """`olds` are the files that slurmctld may have loaded, the likeliest first."""
    typed, was, closing = states(new), states(olds[0]), _closing(new, live)
    return Keep(
        typed=typed,
        forced={name: state for name, state in typed.items() if was.get(name, state) != state},
        closed=live.closed if live else {},
        reopen=_reopened(olds, new),
        fragile=fold_sorted(_fragile(new, live, lifted) - _reopened(olds, new).keys()),
        nodes=closing,
        arriving=fold_sorted(
            name
            for name in new.nodes
            if live and name not in live.nodes and (name in closing or name not in new.out_of_service)
        ),
        returning=_returning(new),
    )


def going_back(failed: SlurmConf, old: SlurmConf, before: Live | None, lifted: Collection[str]) -> Keep:
    """What the failed files overruled becomes what it was before them."""
    keep = going_forward([failed], old, before, lifted)
    closed, nodes = (before.closed, before.nodes) if before else ({}, {})
    # A partition that the failed files removed has lost its state too.
    overruled = {*keep.forced, *(keep.typed.keys() - failed.partitions.keys())}
    earlier = {
        name: [node.state, node.reason]
        for name, node in nodes.items()
        if (name in keep.reopen or name not in failed.nodes) and name in old.nodes
        if node.decided and not node.reason.startswith(DRAIN_REASON)
    }
    forced = {name: closed.get(name, "UP" if before else keep.typed[name]) for name in overruled}
    return replace(keep, forced=forced, nodes=earlier, arriving="")


def edit_lines(keep: Keep, live: Live, old: SlurmConf) -> list[str]:
    """What the files close or take out of service, and was opened at run time, is closed again."""
    lines = [
        f"undoes a run-time edit: {name} State UP -> {state}"
        for name, state in keep.typed.items()
        if state != "UP" and name in live.partitions and name not in (*keep.forced, *live.closed)
    ]
    for state in ("DOWN", "DRAIN", "FAIL"):
        if resumed := [
            name
            for name, (wanted, _) in keep.nodes.items()
            if wanted.startswith(state) and name in old.out_of_service and name in live.nodes
            if live.nodes[name].flags.isdisjoint(wanted.split("+"))
        ]:
            lines.append(f"undoes a run-time edit: {fold_sorted(resumed)} State -> {state}")
    down = [name for name in expand(keep.fragile) if keep.returning and live.nodes[name].decided == {"DOWN"}]
    down += [name for name, (wanted, _) in keep.nodes.items() if wanted == _HELD_DOWN]
    if down:
        lines.append(
            f"also drains {fold_sorted(down)}, which is down and would return with ReturnToService=2"
        )
    return lines


def opened(conf: SlurmConf, live: Live) -> list[tuple[str, str]]:
    """The partitions and nodes that the files take out of service and that are in it, each with its state."""
    typed = states(conf).items()
    found = [
        (name, state)
        for name, state in typed
        if state != "UP" and name in live.partitions.keys() - live.closed
    ]
    nodes: dict[str, list[str]] = {}
    for name, (state, _) in conf.out_of_service.items():
        if state != "FUTURE" and name in live.nodes and live.nodes[name].healthy:
            nodes.setdefault(state, []).append(name)
    return [*found, *((fold_sorted(names), state) for state, names in nodes.items())]


def overrides_files(new: SlurmConf, live: Live | None, outcome: Outcome | None) -> bool:
    """Whether ReconfigFlags would have slurmctld keep partitions that differ from the files."""
    if "keeppartinfo" not in new.options("ReconfigFlags"):
        return False
    if not live or not outcome or outcome.skipped or live.partitions.keys() != new.partitions.keys():
        return True
    members = any(subject.startswith(PARTITION) for subject in outcome.expected)
    return members or not new.nodes.keys() <= live.nodes.keys() <= {*new.nodes, *_dynamic(live)}


def _returning(conf: SlurmConf) -> bool:
    return leading_integer(conf.get("ReturnToService")) == 2


def _closing(new: SlurmConf, live: Live | None) -> dict[str, list[str]]:
    """The nodes that the files take out of service, and that a reload may not leave so.

    Up to 23.02 a reconfigure passes over some. With ReturnToService=2 only a drain keeps one from returning.
    """
    found, nodes = {}, live.nodes if live else {}
    for name, (state, reason) in new.out_of_service.items():
        wanted = _HELD_DOWN if state == "DOWN" and _returning(new) else state
        flags = nodes[name].flags if name in nodes else {state}
        if state != "FUTURE" and not flags >= set(wanted.split("+")):
            found[name] = [wanted, reason or "Set in slurm.conf"]
    return found


def _dynamic(live: Live) -> list[str]:
    return [name for name, node in live.nodes.items() if "DYNAMIC" in node.state]


def _reopened(olds: Sequence[SlurmConf], new: SlurmConf) -> dict[str, str]:
    return {
        name: reason
        for old in reversed(olds)
        for name, (_, reason) in old.out_of_service.items()
        if name in new.nodes and name not in new.out_of_service
    }


def _fragile(new: SlurmConf, live: Live | None, lifted: Collection[str]) -> set[str]:
    """Beside what a rehearsal has shown: a State in the files wins over the saved one, and with
    ReturnToService=2 any node that is down comes back when it registers."""
    found, nodes = {*lifted}, live.nodes if live else {}
    returning = _returning(new)
    for name in nodes.keys() & new.nodes.keys():
        if new.nodes[name].get("State").upper() not in ("", "UNKNOWN", "CLOUD") or (
            returning and "DOWN" in nodes[name].decided
        ):
            found.add(name)
    return {name for name in found if name in new.nodes and name not in new.out_of_service}
