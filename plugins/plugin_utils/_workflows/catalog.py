"""The workflows by name. Each begins with the inventory, whose mistakes end it before a host is contacted."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import cast

from ...module_utils._findings import Finding, Rule, errors, without
from .._checks.files import check_ignored_names
from .._describe.cluster import COMPUTE, Cluster
from .._describe.faults import Faults
from .._describe.inventory import GROUP_EMPTY, Source, read_inventory
from .._describe.render import ignored_rules, typing_mistakes
from .._doctor.inventory import read_clusters
from .._engine.flow import Flow, Note, Report
from .._run.author import Author
from .._run.run import Mode, Run

PLAY_UNSAFE = Rule(
    "play-unsafe",
    "error",
    "The role `slurm` is in a play whose hosts do not go through it together.",
    "No host may switch before all have staged, and a failure on one restores them all. With `serial`, or a "
    "strategy such as `free`, some would change while others had not begun. This rule cannot be ignored.",
)
WITH_FINDINGS_FILE = ("install", "preflight", "drift", "rollback", "render", "upgrade")
_IN_LOCKSTEP = ("linear", "debug")
_SLOW_TO_READ = 2000


@dataclass(frozen=True)
class Play:
    """What a workflow knows of the play that begins it."""

    groups: Mapping[str, list[str]]
    variables: Source
    hosts: frozenset[str]
    remaining: frozenset[str]
    """Those that have not failed or been unreachable."""
    batch: int
    strategy: str
    check_mode: bool
    pid: int
    """That of ansible-playbook."""
    stray: Callable[[], Iterable[Finding]]
    say: Callable[[str], None]
    sources: Sequence[str] = ()
    """The inventory's files and folders."""
    diff: bool = False


def workflow(name: str, play: Play) -> Flow[Report]:
    """The inventory is read now, while Ansible is at hand. The rest waits until the flow is started."""
    if unsafe := list(_check_play(play)):
        return _refuse(name, unsafe)
    if (count := len(play.groups.get(COMPUTE, ()))) >= _SLOW_TO_READ:
        play.say(f"Reading the variables of {count:,} nodes")
    clusters, findings = (read_clusters if name == "doctor" else _read)(play.groups, play.variables)
    findings = without(
        [*findings, *play.stray()], {rule for each in clusters for rule in ignored_rules(each)}
    )
    chosen = [cluster for cluster in clusters if not play.hosts.isdisjoint(cluster.hosts)]
    if name in ("install", "preflight", "drift") and not errors(findings):
        findings += [finding for cluster in chosen for finding in typing_mistakes(cluster)]
    if name == "upgrade" and not errors(findings):
        from .._upgrade.plan import check_goals

        findings += check_goals(chosen)
    if clusters and not chosen and name != "render":
        findings.append(GROUP_EMPTY.finding("--limit leaves no host of any cluster.", "Widen it."))
    if errors(findings):
        return _refuse(name, _placed(findings, play))
    return _run(name, play, chosen or clusters, findings)


def _placed(findings: Sequence[Finding], play: Play) -> list[Finding]:
    if not any(each.message.startswith("slurm_expect.") for each in findings):
        return list(findings)
    from .._annotations import at_their_entries

    return at_their_entries(findings, "slurm_expect", play.sources)


def _runs(name: str, play: Play, clusters: Sequence[Cluster]) -> list[Run]:
    from .install import runs_of

    dry, gone = play.check_mode or name in ("drift", "history"), play.hosts - play.remaining
    runs, author = runs_of(clusters, cast(Mode, name), play.hosts, dry, gone), Author(play.sources)
    for run in runs:
        run.author, run.shows_diff = author, play.diff
    return runs


def _check_play(play: Play) -> Iterator[Finding]:
    fix = "Give the role a play of its own, with the linear strategy and without `serial`."
    if play.batch < len(play.remaining):
        yield PLAY_UNSAFE.finding(
            f"With `serial`, the play takes {play.batch} of its {len(play.remaining)} hosts at a time.", fix
        )
    if not play.strategy.endswith(_IN_LOCKSTEP):
        yield PLAY_UNSAFE.finding(
            f"The play has the strategy {play.strategy}, in which hosts do not wait for each other.", fix
        )


def _read(groups: Mapping[str, list[str]], source: Source) -> tuple[list[Cluster], list[Finding]]:
    faults = Faults()
    clusters = read_inventory(groups, source, faults)
    faults.extend(finding for cluster in clusters for finding in check_ignored_names(cluster))
    return clusters, faults.findings()


def _refuse(name: str, findings: list[Finding]) -> Flow[Report]:
    yield from ()
    return Report(findings, ["Nothing was written." if name == "render" else "Nothing was changed."])


def _run(name: str, play: Play, clusters: list[Cluster], warnings: list[Finding]) -> Flow[Report]:
    """Each imports only its own, since `render` is to be quick."""
    yield Note(warnings=[each.without_severity() for each in warnings])
    if name == "render":
        from .render import render_all

        report = yield from render_all(clusters, play.check_mode)
    elif name == "doctor":
        from .doctor import doctor

        report = yield from doctor(clusters, play.hosts, play.check_mode)
    elif name == "discover":
        from .discover import discover_all

        report = yield from discover_all(clusters, play.groups, play.hosts, play.check_mode)
    elif name == "upgrade":
        from .upgrade import upgrade_all

        report = yield from upgrade_all(_runs(name, play, clusters), play.pid)
    elif name == "backup":
        from .backup import backup_all

        report = yield from backup_all(_runs(name, play, clusters), play.pid)
    elif name == "restore":
        from .restore import choose, restore_all

        backups, faults = choose(clusters)
        chosen = [cluster for cluster in clusters if cluster.name in backups]
        runs = _runs(name, play, chosen)
        report = yield from _refuse(name, faults) if faults else restore_all(runs, backups, play.pid)
    elif name == "maintain":
        from .maintain import maintain_all

        report = yield from maintain_all(_runs(name, play, clusters), play.groups.get(COMPUTE, ()))
    elif name == "drift":
        from .drift import drift_all

        report = yield from drift_all(_runs(name, play, clusters), play.pid)
    elif name == "history":
        from .history import history_all

        report = yield from history_all(_runs(name, play, clusters))
    else:
        from .install import install_all

        report = yield from install_all(_runs(name, play, clusters), play.pid)
    report.findings = _placed([*warnings, *report.findings], play)
    return report
