"""A cluster that was set up by hand: what of it stays as it is, and what a run could not leave so."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Mapping
from dataclasses import replace

from ...module_utils._deploy.found import essences
from ...module_utils._findings import Finding, Rule, Severity
from ...module_utils._host.installation import PROFILE
from ...module_utils._host.surroundings import Existing
from ...module_utils._store.files import DATABASE_CONF, UNIT_DIR, service_of
from .._change import effects
from .._change.plan import Plan, compare
from .._describe.bundle import Bundle
from .._describe.faults import Faults, hostlist
from .._describe.model import HEADER
from .._describe.slurmdbd import conf_in
from .._describe.units import ACCOUNT_DROP_IN, unit_path
from .._run.deployed import CONFIGLESS_DROP_IN
from .._run.run import Run

FILE_DIFFERS = Rule(
    "hand-kept-file-differs",
    "error",
    "A host's own file says something else than the controller's, which would replace it.",
    "The plan compares the inventory with the controller's files, so it would not show this change. Comments "
    "and spacing don't count. On a host without a daemon it is a warning. The host keeps a copy.",
)
READS_ELSEWHERE = Rule(
    "daemon-reads-elsewhere",
    "error",
    "A daemon has its slurm.conf or its munge key in another place than the one that we manage.",
    "The run would not see the files that are in force, and would take a busy cluster for a new one.",
)
NOT_A_UNIT = Rule(
    "daemon-outside-systemd",
    "error",
    "A daemon runs, but not as the systemd service of its name.",
    "The run would start that service, which would end the daemon or fail beside it.",
)
OTHER_PROGRAM = Rule(
    "daemon-outside-prefix",
    "error",
    "A running daemon is not the one in slurm_prefix.",
    "The run would restart it from the prefix, and if that is another release, Slurm converts its state for "
    "good. `upgrade` moves daemons to another prefix. To leave packages for a prefix with the same release, "
    "ignore this rule for one run.",
)
FOLDER_SHARED = Rule(
    "config-folder-shared",
    "error",
    "Hosts share the configuration folder, but are to have different files in it.",
    "They would overwrite each other's. A configless host would remove the controller's slurm.conf.",
)


def _found(run: Run, host: str) -> Existing:
    return run.cluster.hosts[host].survey.existing


def _by_hand(config: Mapping[str, str]) -> bool:
    return not config.get("slurm.conf", HEADER).startswith(HEADER)


def is_hand_kept(run: Run) -> bool:
    deployed = run.deployed
    return _by_hand(deployed.config) and (not deployed.current or _by_hand(deployed.current.bundle.config))


def adapt(run: Run, bundle: Bundle) -> Bundle:
    """The rendered bundle, less what the hosts' own files and units do already."""
    bundle = _with_own_units(run, bundle)
    if run["slurm_keep_found_files"]:
        bundle = _with_own_database_conf(run, bundle)
    if not (run["slurm_keep_found_files"] and is_hand_kept(run)) or _lacking_files(run, bundle):
        return bundle
    deployed = run.deployed
    if compare(deployed.config, deployed.after(bundle.config), run.plan.release).changes:
        return bundle
    return replace(
        bundle, config={name: deployed.config[name] for name in bundle.config if name in deployed.config}
    )


def _with_own_database_conf(run: Run, bundle: Bundle) -> Bundle:
    setup, wanted = run.accounting and run.accounting.setup, conf_in(bundle)
    found = setup.files if setup else {}
    if not wanted or found.keys() != wanted.keys() or found[DATABASE_CONF].startswith(HEADER):
        return bundle
    if compare({"slurm.conf": "", **found}, {"slurm.conf": "", **wanted}, run.plan.release).changes:
        return bundle
    path, own = f"{run.cluster.config_dir}/{DATABASE_CONF}", found[DATABASE_CONF].encode()
    extras = [
        replace(each, file=replace(each.file, content=own)) if each.path == path else each
        for each in bundle.extras
    ]
    return replace(bundle, extras=extras)


def _lacking_files(run: Run, bundle: Bundle) -> bool:
    """Whether a host needs another slurm.conf. The hand-kept one is no use without its Includes."""
    new = [host for host in run.reached if not run.status[host].identity and host not in bundle.configless]
    wanted = essences(run.deployed.config)["slurm.conf"] if new else None
    return any(_found(run, host).essences.get("slurm.conf") != wanted for host in new)


def _with_own_units(run: Run, bundle: Bundle) -> Bundle:
    """Hosts that are not reached stay as they are deployed."""
    earlier = run.deployed.current.bundle if run.deployed.current else Bundle()
    had: dict[str, set[str]] = {}
    for extra in earlier.extras:
        had.setdefault(extra.path, set()).update(extra.hosts)
    reached, user = frozenset(run.reached), run.cluster.slurm_user

    def needs(host: str, path: str) -> bool:
        if host not in reached:
            return host in had.get(path, ()) or host not in earlier.measured
        service = service_of(path) or ""
        unit, daemon = _found(run, host).units.get(service), _found(run, host).daemons.get(service)
        if host in had.get(path, ()) or path in run.status[host].files:
            return True
        if path == unit_path(service):
            return not (unit and (daemon or unit).in_prefix)
        if path.endswith(f"/slurmwright-{ACCOUNT_DROP_IN}.conf"):
            return not (unit and unit.user in ("", "root", user))
        return not (path.endswith(CONFIGLESS_DROP_IN) and daemon and daemon.fetches)

    extras, own_units = [], False
    for extra in bundle.extras:
        hosts = extra.hosts
        if extra.path.startswith(UNIT_DIR):
            hosts = frozenset(host for host in hosts if needs(host, extra.path))
            own_units |= hosts != extra.hosts and posixpath.dirname(extra.path) == UNIT_DIR
        extras += [replace(extra, hosts=hosts)] if hosts else []
    if own_units and PROFILE not in had:  # Such a site has its own way to put Slurm on the path too.
        extras = [extra for extra in extras if extra.path != PROFILE]
    ours = {host for path, hosts in had.items() if path.endswith(CONFIGLESS_DROP_IN) for host in hosts}
    by_hand = (earlier.configless - ours) & run.cluster.hosts.keys() - reached
    by_hand |= {host for host in reached - ours if _fetches_by_hand(run, host)}
    return replace(bundle, extras=extras, configless=bundle.configless | by_hand)


def _fetches_by_hand(run: Run, host: str) -> bool:
    ours = (f"{run.cluster.config_dir}/slurm.conf", CONFIGLESS_DROP_IN)
    if host in run.controllers or any(path.endswith(ours) for path in run.status[host].files):
        return False
    daemons = _found(run, host).daemons
    if not daemons and run.deployed.current:  # Its daemon is down.
        return host in run.deployed.current.bundle.configless
    return any(each.fetches for each in daemons.values())


def add_to_plan(run: Run, plan: Plan) -> None:
    """Daemons compare the text of slurm.conf, so they must all load one that is written anew."""
    old, new = run.deployed.config, run.target.bundle.config
    if is_hand_kept(run) and not _by_hand(new):
        plan.add("replaces the hand-kept files", effects.GENTLE)
    elif _by_hand(new) and old.get("slurm.conf") != new["slurm.conf"] and not plan.changes:
        plan.add("puts the hand-kept files back", effects.GENTLE)


def plan_lines(run: Run) -> list[str]:
    """Say what becomes of hosts that have run Slurm without us."""
    hosts = [host for host in run.taking_part if not run.status[host].identity and _has_slurm(run, host)]
    if not hosts or not is_hand_kept(run):
        return []
    stopped = any(
        set(run.target.assignments[host].services) - set(run.status[host].running) for host in hosts
    )
    calm = effects.action(run.plan.effects) != "restart" and not any(run.plan.differing.values())
    verdict = f"; nothing needs a restart{', but daemons that are down are started' * stopped}" * calm
    return [f"takes over {hostlist(hosts)}{verdict}", *_copies(run, hosts)]


def _copies(run: Run, hosts: list[str]) -> Iterator[str]:
    """Sites keep such files as job_submit.lua on the controller alone, and we give them to every host."""
    lacking: dict[str, list[str]] = {}
    for host in hosts:
        own, wanted = _found(run, host).essences, run.target.assignments[host].files
        names = (name for name in run.target.bundle.config if f"{run.cluster.config_dir}/{name}" in wanted)
        if new := ", ".join(name for name in names if name not in own):
            lacking.setdefault(new, []).append(host)
    return (f"copies {names} to {hostlist(each)}" for names, each in lacking.items())


def _has_slurm(run: Run, host: str) -> bool:
    return bool(_found(run, host).essences or _found(run, host).daemons)


def _differing(run: Run) -> dict[str, list[str]]:
    hosts = [host for host in run.reached if _found(run, host).essences and not run.status[host].identity]
    if not hosts or not is_hand_kept(run):
        return {}
    config, differing = run.target.bundle.config, {}
    deployed, wanted = essences(run.deployed.config), essences(run.deployed.beside(config))
    for host in hosts:
        own: Mapping[str, str | None] = _found(run, host).essences
        # Only slurmd would notice a new cgroup.conf, and other files do nothing where they were not needed.
        if "slurmd" in run.status[host].running and "cgroup.conf" in deployed:
            own = {"cgroup.conf": None, **own}
        differing[host] = [
            name
            for name in sorted(own.keys() & config.keys())
            if own[name] not in (deployed.get(name, ""), wanted[name])
        ]
    return differing


def check(run: Run) -> list[Finding]:
    """Also sets the plan's `differing`."""
    faults, run.plan.differing = Faults(), _differing(run)
    for host, names in run.plan.differing.items():
        if names:
            source = run.deployed.source
            message = f"{', '.join(names)} here says something else than on {source}, and would be replaced."
            fix = "Put the difference into the inventory, then ignore this rule for one run."
            severity: Severity = "error" if _found(run, host).daemons else "warning"
            faults.report(FILE_DIFFERS, message, fix, host, severity=severity)
    for host in run.reached:
        faults.extend(_of_daemons(run, host), host)
        if _has_fetched_other_files(run, host):
            message = f"What it has fetched is not the text of the files on {run.deployed.source}."
            fix = "Run `scontrol reconfigure` first, or set slurm_keep_found_files to false."
            faults.report(FILE_DIFFERS, message, fix, host)
    return [*faults.findings(), *_of_shared_folder(run)]


def _has_fetched_other_files(run: Run, host: str) -> bool:
    """As after an edit that slurmctld has not loaded. Only a reconfigure mends that."""
    status, wanted = run.status[host], run.target.assignments[host].fetch
    if not wanted or not status.fetched or run.plan.effects or not _by_hand(run.target.bundle.config):
        return False
    return not wanted.items() <= status.fetched.items()


def _of_daemons(run: Run, host: str) -> Iterator[Finding]:
    found, status, folder = _found(run, host), run.status[host], run.cluster.config_dir
    if (path := found.key_instead) and run.target.bundle.auth == "munge":
        message = f"munged has its key in {path}, not in /etc/munge/munge.key."
        yield READS_ELSEWHERE.finding(message, "Make /etc/munge/munge.key a symbolic link to it.")
    for name, daemon in found.daemons.items():
        if path := daemon.reads_instead:
            fix = f"Set slurm_config_dir to {posixpath.dirname(path)}."
            if posixpath.basename(path) != "slurm.conf":
                fix = f"Make {folder}/slurm.conf a symbolic link to it."
            yield READS_ELSEWHERE.finding(f"{name} reads {path}, not {folder}/slurm.conf.", fix)
        if name not in run.target.assignments[host].services:
            continue
        if name not in status.running and not status.identity:
            fix = f"Stop it and run `systemctl start {name}`, or let this run start it. Jobs survive that."
            yield NOT_A_UNIT.finding(f"{name} runs, but {name}.service is not active.", fix)
        if run.cluster.prefix and not daemon.in_prefix and run.mode != "rollback":
            message = f"The {name} that runs is {daemon.program}, which is not in {run.cluster.prefix}."
            fix = "Correct slurm_prefix, or run `upgrade` to move the daemons there."
            yield OTHER_PROGRAM.finding(message, fix)


def _of_shared_folder(run: Run) -> Iterator[Finding]:
    sharing = [host for host in run.reached if _found(run, host).shared]
    versions: dict[str, set[str | None]] = {}
    for each in {run.target.assignments[host] for host in sharing}:
        for path, digest in {**dict.fromkeys(each.remove), **each.fingerprints}.items():
            if path.startswith(f"{run.cluster.config_dir}/"):
                versions.setdefault(path, set()).add(digest)
    if clashing := sorted(path for path, digests in versions.items() if len(digests) > 1 or None in digests):
        message = (
            f"{run.cluster.config_dir} is on shared storage, but {clashing[0]} is not for all hosts alike."
        )
        fix = "Turn slurm_configless or the health check off, or give each host a folder of its own."
        yield FOLDER_SHARED.finding(message, fix, host=hostlist(sharing))
