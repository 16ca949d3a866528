"""Every way in which a cluster differs from its inventory, each as a finding with its host and cause."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from ...module_utils._accounting.unix_groups import GROUP_SILENT
from ...module_utils._config import releases
from ...module_utils._findings import Finding, Rule, without
from ...module_utils._host.installation import CONFIGLESS_CACHE
from ...module_utils._reservations import checks as reservations
from ...module_utils._rules import hardware
from ...module_utils._steps.preparation import HOSTS_FILE
from ...module_utils._store.files import PORTS_FILE
from .._change.effects import RELOAD
from .._describe.faults import Faults, hostlist
from .._describe.measurement import HARDWARE_LOST
from .._describe.render import ignored_rules
from .._run.run import Run
from . import keeping, stakes

_CONVERGE = "Put it into the inventory, or run `install` to undo it."
INVENTORY = Rule(
    "drift-inventory",
    "error",
    "The inventory has a change that is not in force.",
    "The finding is the plan that `install` would follow. Hardware that a node has gained shows here too.",
)
FILE = Rule(
    "drift-file",
    "error",
    "A host's file is not what the inventory gives it.",
    "Its content, mode and owner count. `--diff` shows the content, unless the file is a key.",
)
DAEMON = Rule(
    "drift-daemon",
    "error",
    "A daemon is stopped or disabled, or has loaded other files than the inventory's.",
    "slurmctld is asked. Other daemons cannot be, so one counts if someone has started it and its files have "
    "changed since.",
)
EDIT = Rule(
    "drift-run-time",
    "error",
    "A partition, node or setting was changed in the running slurmctld.",
    "Closed partitions, drains and reservations that the inventory does not declare are no drift.",
)
ACCOUNT = Rule(
    "drift-accounting",
    "error",
    "An account, user or QOS is not as it is declared.",
    "What the inventory does not declare counts only if its kind is in slurm_accounting_prune.",
)
RESERVATION = Rule(
    "drift-reservation",
    "error",
    "A reservation is not as it is declared.",
    "One that has ended is no drift, nor is one that the inventory does not name.",
)
VERSION = Rule(
    "drift-version",
    "error",
    "A host has another Slurm than the inventory or the controller, or lacks a package.",
    "A daemon that runs an older version than the one installed counts too, and so do packages that are not "
    "held as slurm_hold_packages says.",
)
HARDWARE = Rule(
    "drift-hardware",
    "error",
    "A node has less hardware than it is defined with.",
    "Slurm drains such a node when it next registers.",
)
UNKNOWN = Rule(
    "drift-unknown",
    "error",
    "A part of the cluster could not be compared with the inventory.",
    "A node that cannot be reached does not count while Slurm has it down or drained. A group in "
    "`unix_groups` that the name service does not know, or that is empty, does.",
)
KINDS = {
    INVENTORY.name: "changes that are not in force",
    FILE.name: "files",
    DAEMON.name: "daemons",
    EDIT.name: "run-time edits",
    ACCOUNT.name: "accounts",
    RESERVATION.name: "reservations",
    VERSION.name: "versions",
    HARDWARE.name: "hardware",
}
_OF_HARDWARE = (
    HARDWARE_LOST,
    hardware.MEMORY_OVERSTATED,
    hardware.CPUS_OVERSTATED,
    hardware.TMP_DISK_OVERSTATED,
)
UNVISITED = "It was not visited."
_MOST_ACCOUNTS = 100


def findings(run: Run) -> list[Finding]:
    """For a run whose plan is drafted."""
    faults = Faults()
    if not run.deployed.baselines():
        message = f"{run.deployed.source} has no slurm.conf, so the cluster is not installed."
        return [INVENTORY.finding(message, "Run `install`.")]
    for host in run.reached:
        faults.extend((*_of_files(run, host), *_of_daemons(run, host), *_of_software(run, host)), host)
    found = [*_of_plan(run), *faults.findings(), *_of_controller(run), *_of_accounts(run)]
    found += [*_of_reservations(run), *_of_unseen(run)]
    return without(found, ignored_rules(run.cluster))


def verdict(found: Iterable[Finding]) -> str:
    rules = {each.rule for each in found}
    if kinds := ", ".join(words for rule, words in KINDS.items() if rule in rules):
        return f"The cluster differs from the inventory: {kinds}."
    if UNKNOWN.name in rules:
        return "Not all of the cluster could be compared with the inventory."
    return "The cluster is as the inventory says."


def differing(run: Run, host: str) -> dict[str, tuple[str, str]]:
    """By path, the fingerprint that the host has and the one that it should have."""
    status, wanted = run.status[host], run.target.assignments[host]
    has, should = (
        {**files, **{f"{CONFIGLESS_CACHE}/{name}": fetched.get(name, "") for name in wanted.fetch}}
        for files, fetched in ((status.files, status.fetched), (wanted.fingerprints, wanted.fetch))
    )
    pairs = {path: (has.get(path, ""), should.get(path, "")) for path in sorted({*has, *should})}
    return {path: pair for path, pair in pairs.items() if pair[0] != pair[1]}


def _of_files(run: Run, host: str) -> Iterator[Finding]:
    for path, (has, should) in differing(run, host).items():
        edited = path in run.status[host].edited
        if path == PORTS_FILE and not has and not edited:
            cause = f"Its firewall does not have all the ports of {path} open"
        elif not has:
            cause = f"{path} {'was removed by hand' if edited else 'is missing'}"
        elif not should:
            cause = f"It has {path}, which the inventory does not give it"
        elif has.partition(":")[0] != should.partition(":")[0]:
            cause = f"{path} {'was edited by hand' if edited else 'is not what the inventory gives'}"
        else:
            (_, *own), (_, *ours) = has.split(":"), should.split(":")
            cause = f"{path} has the mode and owner {' '.join(own)}, not {' '.join(ours)}"
        yield FILE.finding(f"{cause}.", _CONVERGE if edited else "Run `install`.")
    if not run.status[host].settled:
        yield FILE.finding("A run has left it in the middle of a change.", "Run `install` to finish.")


def _of_daemons(run: Run, host: str) -> Iterator[Finding]:
    status, wanted = run.status[host], run.target.assignments[host].services
    for name in wanted:
        if name not in status.running or name not in status.enabled:
            how = "is not running" if name not in status.running else "would not start at boot"
            yield DAEMON.finding(f"{name} {how}.", "Run `install`.")
    for name in run.stale(host):
        message = f"{name} was started after the last run, and its files have changed since it read them."
        yield DAEMON.finding(message, "Run `install` to have it load them.")


def _of_software(run: Run, host: str) -> Iterator[Finding]:
    own, controller = run.cluster.hosts[host].installed["version"], run.deployed.version
    live, declared = run.deployed.live, run["slurm_version"]
    node = live.nodes.get(run.target.bundle.node_of.get(host, "")) if live else None
    if own and declared is not None and releases.parse(own) != releases.parse(declared):
        yield VERSION.finding(
            f"It has Slurm {own}, and slurm_version is {declared}.", "Run `upgrade`, or correct it."
        )
    elif own and controller and own != controller:
        yield VERSION.finding(f"It has Slurm {own}, and the controller has {controller}.", "Run `upgrade`.")
    if own and node and node.heard_from and not own.startswith(node.version):
        yield VERSION.finding(f"slurmd runs as {node.version}, and {own} is installed.", "Restart slurmd.")
    if version := run.status[host].upgrading:
        yield VERSION.finding(f"It is half-way to Slurm {version}.", "Run `upgrade` to finish.")
    if step := run.plan.unprepared.get(host):
        lacking = [*step.packages, *(f"the account {each['name']}" for each in step.accounts)]
        said = f"It lacks {', '.join(lacking) or 'the build of Slurm'}."
        held = f"Slurm's packages are {'not ' * step.hold}held."
        yield VERSION.finding(held if step.only_holds else said, "Run `install`.")


def _is_deployed(run: Run) -> bool:
    """Then the plan only undoes edits of files, which are findings of their own."""
    current, wanted = run.deployed.current, run.target.bundle
    same = current and (current.bundle.config, current.bundle.key) == (wanted.config, wanted.key)
    edited = any(status.edited for status in run.status.values())
    return bool(current and same and edited and current.bundle.extras == wanted.extras)


def _of_plan(run: Run) -> Iterator[Finding]:
    if changes := [each.text for each in run.plan.changes if each != RELOAD and not _is_deployed(run)]:
        yield INVENTORY.finding(f"The plan is: {'; '.join(changes)}.", "Run `preflight`, and then `install`.")
    if run.plan.renamed:
        yield FILE.finding(
            f"{HOSTS_FILE} is not as the inventory says.", "Run `install`.", host=run.plan.renamed
        )
    for each in run.plan.findings:
        if each.rule in (rule.name for rule in _OF_HARDWARE):
            yield replace(each, rule=HARDWARE.name, severity="error")
        elif each.severity == "error":  # `install` would refuse, so nothing could be put right.
            yield each


def _of_controller(run: Run) -> Iterator[Finding]:
    deployed, plan = run.deployed, run.plan
    if not (live := deployed.live):
        return
    host = deployed.acting or deployed.source
    if plan.others_loaded:
        yield DAEMON.finding("slurmctld has loaded another slurm.conf.", "Run `install`.", host=host)
    edits = plan.astray or (plan.rehearsal.edits if plan.rehearsal else ())
    for where, key, has, typed in stakes.folded_edits(edits):
        said = f"{key} is {has}, and the inventory has {typed}" if key else "was deleted"
        yield EDIT.finding(f"In the running slurmctld, {f'{where} {said}'.strip()}.", _CONVERGE, host=host)
    for name in live.partitions.keys() - {name for conf in deployed.confs for name in conf.partitions}:
        fix = "Add it to slurm_partitions, or delete it with scontrol."
        yield EDIT.finding(f"The partition {name} exists only in the running slurmctld.", fix, host=host)
    for where, state in keeping.opened(deployed.confs[0], live):
        yield EDIT.finding(f"{where} is in service, and the inventory has it {state}.", _CONVERGE, host=host)


def _of_accounts(run: Run) -> Iterator[Finding]:
    if (accounting := run.accounting) and run in accounting.declaring[:1]:
        more = len(accounting.changes) - _MOST_ACCOUNTS
        for change in (*accounting.changes[:_MOST_ACCOUNTS], *[f"makes {more} more changes"] * (more > 0)):
            message = f"The database is not as declared. `install` {change}."
            yield ACCOUNT.finding(message, _CONVERGE, host=accounting.host)


def _of_reservations(run: Run) -> Iterator[Finding]:
    for change in run.plan.reservations:
        yield RESERVATION.finding(f"A reservation is not as declared. `install` {change}.", _CONVERGE)
    for each in run.findings:
        if each.rule in (reservations.POSTPONED.name, reservations.OUTLASTS.name):
            yield replace(each, rule=RESERVATION.name, severity="error")


def _of_unseen(run: Run) -> Iterator[Finding]:
    if hosts := run.unreachable.keys() - _excused(run).keys():
        cause = run.unreachable[min(hosts)].rstrip(".")
        fix = "Bring it back or, if it is a node, drain it."
        yield UNKNOWN.finding(f"It could not be reached: {cause}.", fix, host=hostlist(hosts))
    if run.carried:
        yield UNKNOWN.finding(UNVISITED, "Run `drift`.", host=hostlist(run.carried))
    if not run.deployed.live:
        yield UNKNOWN.finding("No controller answers, so run-time edits are unknown.", "Run `doctor`.")
    if run.plan.edits_unknown:
        yield UNKNOWN.finding(f"Run-time edits are unknown: {run.plan.edits_unknown}.", "Remove the cause.")
    if (accounting := run.accounting) and not accounting.found and run.cluster.declared.records:
        message = f"The accounting database cannot be read: {accounting.trouble.rstrip('.') or 'it is away'}."
        yield UNKNOWN.finding(message, "Run `doctor`.", host=accounting.host)
    for each in run.plan.findings:
        if each.rule == GROUP_SILENT.name:
            yield replace(each, rule=UNKNOWN.name, severity="error")


def _excused(run: Run) -> Mapping[str, str]:
    """The hosts out of reach whose nodes are out of service too."""
    nodes, node_of = run.deployed.live.nodes if run.deployed.live else {}, run.target.bundle.node_of
    found = (
        (host, nodes.get(node_of.get(host, ""))) for host in run.unreachable if host not in run.controllers
    )
    return {
        host: node.name for host, node in found if node and (node.asleep or node.flags & {"DOWN", "DRAIN"})
    }


def remarks(run: Run) -> list[str]:
    """What operators have done that is no drift."""
    live, groups = run.deployed.live, dict[str, list[str]]()
    for name, node in live.nodes.items() if live else ():
        if node.decided or "DOWN" in node.flags:
            groups.setdefault(str(node), []).append(name)
    lines = [f"the partition {name} is {state}" for name, state in live.closed.items()] if live else []
    lines += [f"{hostlist(names)} is {state}" for state, names in groups.items()]
    if excused := _excused(run):
        lines.append(f"{hostlist(excused)} is out of service and out of reach, and was not compared")
    if run.left_out:
        lines.append(f"{hostlist(run.left_out)} is outside --limit, and was not compared")
    return lines
