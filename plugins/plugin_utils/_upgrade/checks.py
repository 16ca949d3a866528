"""The reasons for refusing an upgrade that need no rehearsal."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

from ...module_utils._config import order, releases, values
from ...module_utils._config.releases import Release
from ...module_utils._findings import Finding, Rule, errors
from ...module_utils._rules.config import check_config
from ...module_utils._store.store import STORE_DIR
from ...module_utils._upgrade.offer import matches
from .._change import builtin
from .._change.plan import compare
from .._database.service import uses_slurmdbd
from .._describe.faults import Faults, hostlist
from .._describe.render import ignored_rules
from .._plan import targets
from .plan import Part, Upgrade

IMPOSSIBLE = Rule(
    "upgrade-impossible",
    "error",
    "An upgrade cannot begin.",
    "It takes a cluster that `install` has left in order, with its primary controller in charge, all "
    "controllers and the database's host within reach, and the new Slurm on offer to every host. This rule "
    "cannot be ignored.",
)
WINDOW = Rule(
    "upgrade-out-of-window",
    "error",
    "The new release cannot work with one that the cluster would still have.",
    "A daemon reads the state of, and talks to, the two releases before its own, and from 24.11 three. That "
    "counts for cloud nodes, for other clusters on the same slurmdbd, and for jobs that began under an "
    "earlier release. No release reads a later one's state.",
)
DEFAULT_MOVES = Rule(
    "upgrade-moves-default",
    "error",
    "A key is not set, and the new release assumes another value for it.",
    "For SelectType that would end the running jobs, and for PriorityType reorder the queue. Other keys are "
    "only named in the plan.",
)
TIMEOUT_SHORT = Rule(
    "upgrade-timeout-short",
    "error",
    "SlurmdTimeout is too short for a node's upgrade.",
    "slurmd is stopped while its packages are replaced, and once more if they have to be put back. Slurm "
    "kills the jobs of a node that is silent for longer than SlurmdTimeout.",
)
NO_ROOM = Rule(
    "upgrade-lacks-room",
    "error",
    "A file system may be too small for an upgrade.",
    "Each host keeps the old and the new packages, and the database's host a dump. A conversion copies "
    "whole tables.",
)
LEFT_BEHIND = Rule(
    "upgrade-leaves-hosts",
    "warning",
    "Some hosts or nodes keep the old Slurm.",
    "They go on working with the new controller. A later run upgrades those of the inventory, and cloud and "
    "dynamic nodes get Slurm from their image.",
)
ENDS_SRUN = Rule(
    "upgrade-ends-srun",
    "error",
    "An srun is waiting on a host whose packages are to be replaced.",
    "It loads further plugins when its job or step starts, and dies of the new release's. On a controller or "
    "the database's host that refuses the upgrade. Any other host waits for it, and otherwise keeps the old "
    "Slurm until the next run. If this rule is ignored, no host waits.",
)

_DECISIVE_DEFAULTS = ("SelectType", "PriorityType")
_LEAST_TIMEOUT = 120
_FOR_PACKAGES = 256 * 2**20


def of_reach(up: Upgrade, part: Part) -> Iterator[Finding]:
    """What must hold before the hosts are asked about their Slurm."""
    run, deployed = part.run, part.run.deployed
    database = [up.accounting.host] if up.accounting and up.accounting.database.home is run.cluster else []
    current = deployed.current.bundle if deployed.current and deployed.settled else None
    in_order = current and current.services.get("slurmctld") == frozenset(run.controllers)
    if absent := [host for host in run.absent if host in (*run.controllers, *database)]:
        fix = "See that it is up, and within --limit."
        yield IMPOSSIBLE.finding("An upgrade cannot do without this host.", fix, host=hostlist(absent))
    elif not in_order or deployed.edited or not deployed.conf:
        what = "is not as a finished `install` has left it"
        fix = "Run `install` first, with the present Slurm. A new prefix must read the same slurm_config_dir."
        yield IMPOSSIBLE.finding(f"The cluster {run.cluster.name} {what}.", fix)


def of_window(up: Upgrade, part: Part) -> Iterator[Finding]:
    new, faults = releases.parse(part.goal.to), Faults()
    for (release, who), hosts in _releases_in_use(up, part).items():
        if release > new:
            fix = (
                "To return to an earlier release, install it on wiped hosts and `restore` a backup from then."
            )
            faults.report(WINDOW, f"{who} Slurm {release}, which is newer than {new}.", fix, *hosts)
        elif not order.can_talk(new, release):
            message = (
                f"{who} Slurm {release}, and {new} works with only {order.window(new)} releases before it."
            )
            faults.report(WINDOW, message, _way(release, new, who), *hosts)
    yield from faults.findings()
    if up.accounting and uses_slurmdbd(part.run.target.conf) and part.is_due(part.primary):
        found = up.accounting.found
        version = up.home.goal.to if up.home else found.version if found else ""
        if not version or releases.parse(version) < new:
            message = f"slurmdbd {f'would have Slurm {version}' if version else 'does not answer'}."
            yield WINDOW.finding(message, f"Have it upgraded to {new} first, or in the same run.")


def _releases_in_use(up: Upgrade, part: Part) -> dict[tuple[Release, str], list[str]]:
    live, node_of = part.run.deployed.live, part.run.target.bundle.node_of
    visited = {node_of.get(host) for host in part.standing}
    versions = [
        (own.record.old if own.record.under_way else own.version, "It has", host)
        for host, own in part.standing.items()
    ]
    for host, own in part.standing.items():
        versions += [(old, "Jobs still run here that began under", host) for old in own.record.lingering]
    for node in live.nodes.values() if live else ():
        if node.version and node.name not in visited and not node.asleep:
            versions.append((node.version, "Its slurmd was last seen with", node.name))
    found: dict[tuple[Release, str], list[str]] = {}
    for version, who, host in versions:
        found.setdefault((releases.parse(version), who), []).append(host)
    records = (
        up.accounting.found.records
        if up.database and part is up.home and up.accounting and up.accounting.found
        else {}
    )
    for subject, record in records.items():
        if (
            subject.kind == "cluster"
            and record.get("ControlHost")
            and subject.name != part.run.cluster.name.lower()
        ):
            release = order.of_protocol(values.leading_integer(record.get("RPC", "")))
            found.setdefault((release, f"The cluster {subject.name} uses the same slurmdbd with"), [])
    return found


def _way(old: Release, new: Release, who: str) -> str:
    if who.startswith("Jobs"):
        return "Wait until they have ended."
    stops = order.stops(old, new)
    return f"Stop at {' and then at '.join(map(str, stops))} on the way." if stops else "Upgrade it first."


def of_hosts(up: Upgrade, part: Part) -> Iterator[Finding]:
    run, goal, faults = part.run, part.goal, Faults()
    for host, own in part.standing.items():
        coming = part.version_for(host)
        if own.problem:
            fix = "Offer the new packages and the present ones in a repository of that host."
            faults.report(IMPOSSIBLE, f"It cannot be upgraded: {own.problem.rstrip('.')}.", fix, host)
        elif own.record.under_way and not matches(coming, goal.to):
            message = f"An upgrade to {coming} is under way here."
            faults.report(IMPOSSIBLE, message, f'Finish it first, with slurm_upgrade_to: "{coming}".', host)
        elif not goal.prefix and not coming:
            fix = "Name the folder with the new Slurm in slurm_prefix."
            faults.report(IMPOSSIBLE, "Its Slurm is from no package.", fix, host)
        elif coming and not matches(coming, goal.to):
            fix = f"Put Slurm {goal.to} into a folder of its own, and name that in slurm_prefix."
            faults.report(IMPOSSIBLE, f"The Slurm in {goal.prefix} is {coming}.", fix, host)
        elif goal.prefix and own.prefix == "/usr":
            fix = "Move to a prefix with the present release first, by `install`."
            faults.report(IMPOSSIBLE, "Its daemons are from packages.", fix, host)
        for folder, free in (own.free or {}).items() if part.is_due(host) else ():
            needed = _FOR_PACKAGES + (
                own.database_size // 2 if folder == STORE_DIR else own.database_size * (folder != "/usr")
            )
            if free < needed:
                message = f"{folder} has {free >> 20} MiB free, and {needed >> 20} may be needed."
                faults.report(NO_ROOM, message, "Make room there.", host)
    yield from faults.findings()
    if (
        part in up.moving
        and not up.resumes
        and (not run.deployed.live or run.deployed.acting != part.primary)
    ):
        message = "Its slurmctld is not in charge, or does not answer."
        yield IMPOSSIBLE.finding(message, "Run `install` to start it.", host=part.primary)


def spares_sruns(part: Part) -> bool:
    return ENDS_SRUN.name not in ignored_rules(part.run.cluster)


def of_sruns(up: Upgrade, part: Part) -> Iterator[Finding]:
    waiting, heads = [host for host in part.due if part.standing[host].sruns_wait], up.heads(part)
    message = "An srun is waiting for its job or step here, and would die of the new plugins."
    if first := [host for host in waiting if host in heads]:
        yield ENDS_SRUN.finding(message, "Let it start, or have it cancelled.", host=hostlist(first))
    if later := [host for host in waiting if host not in heads]:
        fix = "The run waits for it at this host's turn, and stops there if it has not started."
        yield replace(ENDS_SRUN.finding(message, fix, host=hostlist(later)), severity="warning")


def of_files(up: Upgrade, part: Part) -> Iterator[Finding]:
    """The files in force stay, so both releases must read them."""
    run, conf = part.run, part.run.target.conf
    setup = up.accounting.setup if up.accounting and part is up.home else None
    files = {**run.deployed.config, **(setup.files if setup else {})}
    old, new = (releases.parse(each) for each in (present_version(part), part.goal.to))
    known = {
        (each.rule, each.file, each.line): each
        for each in check_config(files, str(old), ignored_rules(run.cluster))
    }
    yield from errors(known.values())
    for each in check_config(files, str(new), ignored_rules(run.cluster)):
        before = known.get((each.rule, each.file, each.line))
        if not before or before.severity != each.severity:
            fix = (
                f"{each.fix} Apply that with `install` before the upgrade."
                if each.severity == "error"
                else each.fix
            )
            yield replace(each, message=f"With Slurm {new}: {each.message}", fix=fix)
    for key, (was, will) in moved_defaults(part).items():
        if key in _DECISIVE_DEFAULTS:
            message = f"{key} is not set, so it would go from {was} to {will}."
            yield DEFAULT_MOVES.finding(
                message, f"Put `{key}: {was}` into slurm_conf, and run `install` first."
            )
    timeout = values.leading_integer(conf.get("SlurmdTimeout", "300"))
    if 0 < timeout < _LEAST_TIMEOUT and not set(part.due).isdisjoint(run.target.bundle.node_of):
        fix = f"Raise it to {_LEAST_TIMEOUT} or more in slurm_conf, and run `install` first."
        yield TIMEOUT_SHORT.finding(f"SlurmdTimeout is {timeout} s.", fix)
    prefix = part.standing[part.primary].prefix
    if prefix != part.goal.prefix and f"{prefix}/" in conf.get("PluginDir"):
        fix = "Remove it from slurm_conf, since each build knows its own, and run `install` first."
        yield IMPOSSIBLE.finding(f"PluginDir names the old prefix, {prefix}.", fix)


def present_version(part: Part) -> str:
    own = part.standing[part.primary]
    return own.record.old if own.record.under_way else own.version


def moved_defaults(part: Part) -> Mapping[str, tuple[str, str]]:
    old, new = (
        builtin.global_defaults(releases.parse(each)) for each in (present_version(part), part.goal.to)
    )
    unset = (key for key in old if not part.run.target.conf.get(key))
    return {key: (old[key], new[key]) for key in unset if old[key] != new[key]}


def of_inventory(part: Part) -> tuple[list[str], list[Finding]]:
    """What the first `install` after the upgrade would change, and what would stop it."""
    run = part.run
    run.plan.version = part.goal.to
    bundle, findings = targets.rendered(run)
    changes = (
        compare(run.deployed.config, run.deployed.after(bundle.config), run.plan.release).sentences
        if bundle
        else []
    )
    told = f"With Slurm {run.plan.release}, `install` would refuse the inventory: "
    return changes, [
        replace(each, message=f"{told}{each.message}", severity="warning") for each in errors(findings)
    ]


def of_left_behind(part: Part) -> Iterator[Finding]:
    run, live = part.run, part.run.deployed.live
    if run.absent:
        fix = "Run `upgrade` again once it can be reached."
        yield LEFT_BEHIND.finding("This run does not reach it.", fix, host=hostlist(run.absent))
    unvisited = run.deployed.unvisited_nodes(run.target.conf) - set(run.target.bundle.node_of.values())
    if old := [name for name in unvisited if live and not matches(live.nodes[name].version, part.goal.to)]:
        yield LEFT_BEHIND.finding(
            "No run visits this node.", "Give its image the new Slurm.", host=hostlist(old)
        )
