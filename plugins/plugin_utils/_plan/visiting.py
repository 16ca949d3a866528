"""Which hosts a run leaves to Slurm, and what the controllers are to remember of the others."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache

from ...module_utils._config import releases
from ...module_utils._config.writer import host_names
from ...module_utils._store.files import HOOKS
from .._change.effects import Effect
from .._describe import hosts_file
from .._describe.faults import hostlist
from .._run import surveying
from .._run.assignment import Assignment, assign
from .._run.run import Ending, Run
from .._run.visits import UNKNOWN, Visit

_OF_THE_CLUSTER = """slurm_hold_packages slurm_hosts_file slurm_munge_uid slurm_source_checksum
    slurm_source_options slurm_source_tarball slurm_uid"""
_WORTH_A_HINT = 100
_SOUND = (Ending.VERIFIED, Ending.RESTORED, Ending.RESTORED_WITH_LOSSES)


def is_sparing(run: Run) -> bool:
    wanted = run["slurm_visit"] == "needed" and run.mode in ("install", "preflight", "rollback")
    return wanted and not run.rotating_to and not run.limit.isdisjoint(run.controllers)


def obstacle(run: Run) -> str:
    """Why Slurm can carry this change to no host, or nothing."""
    deployed = run.deployed
    if not (deployed.current and deployed.history and deployed.current.bundle.configless):
        return "no host fetches its files from the controller yet"
    if not deployed.live:
        return "no controller answers"
    if not deployed.version or releases.parse(deployed.version) < (23, 11):
        return "before Slurm 23.11 the controller cannot tell which nodes have loaded its files"
    if run.plan.effects & {Effect.STOP_FIRST, Effect.RESTART_NODES}:
        return "slurmd has to restart"
    return ""


def candidates(run: Run) -> set[str]:
    """The hosts that are not measured yet, and need not be as far as shows before the files are rendered."""
    if not is_sparing(run) or obstacle(run):
        return set()
    anew = frozenset(host_names(run["slurm_remeasure"], "slurm_remeasure"))
    return {
        host
        for host in _fetching(run)
        if host not in run.status and host not in run.unreachable and host not in anew
        if not run.deployed.visits.get(host, UNKNOWN).missed or host not in run.limit
    }


def _fetching(run: Run) -> Iterator[str]:
    """A node that no run has visited, such as one from an image, counts once it has registered."""
    deployed = run.deployed
    if not (deployed.current and deployed.live):
        return
    bundle, release = deployed.current.bundle, releases.parse(deployed.version)
    for host in bundle.configless.intersection(run.cluster.hosts):
        node = deployed.live.nodes.get(bundle.node_of.get(host, ""))
        in_step = not (node and node.version) or releases.parse(node.version) == release
        if in_step and (host in deployed.visits or (node and (node.heard_from or node.asleep))):
            yield host


def due(run: Run, hosts: Iterable[str]) -> set[str]:
    """Those that are to have something that Slurm cannot bring them. The plan must be drafted."""
    if not (hosts := list(hosts)) or obstacle(run):
        return set(hosts)
    wanted, known = _wanted(run, hosts), _known(run, hosts)
    fetching, whole = run.target.bundle.configless, run.mode != "rollback"
    return {host for host in hosts if host not in fetching or not known[host].covers(wanted[host], whole)}


def only_missed(run: Run) -> set[str]:
    """The hosts out of reach that have merely missed a change. Slurm may bring them the next."""
    visits = run.deployed.visits
    return {host for host in _fetching(run) if host in run.unreachable and visits.get(host, UNKNOWN).missed}


def _known(run: Run, hosts: Iterable[str]) -> dict[str, Visit]:
    """A host that no run has visited is taken to have what is deployed."""
    deployed, hosts = run.deployed, list(hosts)
    found = {host: deployed.visits[host] for host in hosts if host in deployed.visits}
    if (others := [host for host in hosts if host not in found]) and deployed.current:
        own = assign(deployed.current.bundle, deployed.confs[0], others, (), run.cluster.config_dir)
        found.update(_wanted(run, others, own))
    return found


def _wanted(
    run: Run, hosts: Iterable[str], assignments: Mapping[str, Assignment] | None = None
) -> dict[str, Visit]:
    cluster, bundle, hooks = run.cluster, run.target.bundle, f"{run.cluster.config_dir}/{HOOKS}/"
    names = run["slurm_hosts_file"] and hosts_file.entries(cluster, bundle, run.target.conf)[0]
    common = _digest(repr([names, cluster.installation(), *map(run.__getitem__, _OF_THE_CLUSTER.split())]))

    @cache
    def files(own: Assignment) -> tuple[str, str]:
        scripts = {
            path for path in own.fingerprints if path.startswith(hooks) and not path.endswith("health-check")
        }
        rest = sorted(each for each in own.fingerprints.items() if each[0] not in scripts)
        return (
            _digest(repr([rest, own.services, own.folders])),
            _digest(repr(sorted((path, own.fingerprints[path]) for path in scripts))) if scripts else "",
        )

    found = {}
    for host, survey in surveying.surveys(cluster, hosts).items():
        kinds = sorted(kind for kind, needing in bundle.packages.items() if host in needing)
        needs = repr([common, kinds, replace(survey, user=None, names=())])
        found[host] = Visit(*files((assignments or run.target.assignments)[host]), _digest(needs))
    return found


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def before_change(run: Run) -> dict[str, Visit]:
    """What stays known if the run is killed."""
    return {**run.deployed.visits, **dict.fromkeys(_others(run, run.taking_part), UNKNOWN)}


def after_run(run: Run) -> dict[str, Visit] | None:
    """None if the controllers have nothing new to remember."""
    change, old = run.change, run.deployed.visits
    if run.mode not in ("install", "rollback") or not run.plan.target:
        return None
    if run.failed and not (change.settled and run.ending in _SOUND):
        return None if change.disturbed or not change.meant else old
    new = {host: old[host] for host in old if host in run.cluster.hosts}
    unvisited = [host for host in _fetching(run) if host not in old and host not in run.status]
    new.update(_known(run, unvisited) if unvisited and not change.restoring else {})
    dropped = set(change.meant).difference(run.taking_part, change.bystanders)
    for host, visit in _wanted(run, _others(run, run.reached)).items():
        earlier = run.mode == "rollback" or change.restoring  # A stored generation names no packages.
        visit = visit._replace(needs=old.get(host, UNKNOWN).needs) if earlier else visit
        new[host] = UNKNOWN if host in dropped else visit
    for host in (*change.watched, *change.missed):
        if host in new:
            new[host] = new[host]._replace(missed=host in change.missed)
    return None if new == old else new


def _others(run: Run, hosts: Iterable[str]) -> list[str]:
    return [host for host in hosts if host in run.target.bundle.configless or host in run.deployed.visits]


def lines(run: Run) -> Iterator[str]:
    """For the end of the report."""
    if not run.plan.target:
        return
    node_of = run.target.bundle.node_of
    if run.carried:
        yield f"Not visited: {hostlist(run.carried)}. Hardware, packages and files were not measured there."
        if (clients := run.carried - node_of.keys()) and run.change.watched:
            yield f"{hostlist(clients)} is sent the files too, but sackd does not say whether it has them."
    elif is_sparing(run):
        if run.deployed.baselines() and (why := obstacle(run)):
            yield f"No host was left to Slurm, as {why}."
    elif run.mode == "install" and len(run.target.bundle.configless) >= _WORTH_A_HINT and not run.failed:
        hosts = [host for host in _fetching(run) if host in run.status]
        if (count := len(hosts) - len(due(run, hosts))) >= _WORTH_A_HINT:
            yield f"With `slurm_visit: needed`, this run would have left {count:,} hosts to Slurm."
