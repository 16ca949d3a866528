"""What the cluster is to become: the inventory rendered, or a generation from before."""

from __future__ import annotations

import secrets
from dataclasses import replace

from ...module_utils._config import releases, slurm_conf
from ...module_utils._findings import Finding, Rule, errors
from .._checks import takeover, versions
from .._checks.files import check_files
from .._describe.bundle import Bundle
from .._describe.faults import Faults
from .._describe.given_keys import KEY_SIZES, read_key
from .._describe.render import render
from .._describe.slurmdbd import conf_in
from .._run.assignment import assign
from .._run.deployed import as_found
from .._run.run import Run, Target

GENERATION_MISSING = Rule(
    "generation-missing",
    "error",
    "There is no such generation to roll back to.",
    "A controller keeps the last slurm_generations that were in force. This rule cannot be ignored.",
)


def target_of(run: Run, bundle: Bundle, origin: str) -> Target:
    conf = slurm_conf.read(run.deployed.beside(bundle.config))
    return Target(
        bundle, conf, origin, assign(bundle, conf, run.reached, run.controllers, run.cluster.config_dir)
    )


def choose_target(run: Run) -> None:
    """Set the plan's version and target, and its findings on the files. There is no target if they fail."""
    faults = Faults()
    version = versions.choose(run.cluster, faults, run.deployed.version)
    # Bare hosts may not know yet which release they will get. Then only what every release refuses counts.
    candidates = [version] if version else [str(each) for each in reversed(releases.RELEASES)]
    attempts = []
    for run.plan.version in candidates:
        bundle, findings = _earlier(run) if run.mode == "rollback" else _rendered(run)
        if bundle:
            findings += check_files(
                run.cluster, {**run.deployed.after(bundle.config), **conf_in(bundle)}, run.plan.version
            )
            findings = [each for each in findings if each.rule != "plugin-file-missing"]  # Hosts may have it.
        attempts.append(findings)
        if bundle and not errors(findings):
            run.plan.target = target_of(run, bundle, "rollback" if run.mode == "rollback" else "install")
            run.plan.findings = [*faults.findings(), *findings]
            return
    run.plan.target, run.plan.findings = None, [*faults.findings(), *attempts[0]]


def _rendered(run: Run) -> tuple[Bundle | None, list[Finding]]:
    absent = {host: host.partition(".")[0] for host in run.absent}
    deployed = run.deployed.measured(absent)
    for host in absent.keys() & deployed.keys():
        run.cluster.hosts[host].facts = {}  # Cached facts may be older than what is deployed.
    bundle, findings = render(run.cluster, run.plan.version, deployed)
    faults = Faults()
    with faults.caught():
        key, key_id = _munge_key(run)
        bundle = bundle and takeover.adapt(run, replace(bundle, key=key, key_id=key_id))
    return bundle, [*findings, *faults.findings()]


def _munge_key(run: Run) -> tuple[bytes, str]:
    current = run.deployed.current.bundle if run.deployed.current else None
    key_id = run["slurm_munge_key_id"] or (current.key_id if current else "")
    if run["slurm_munge_key"] is not None:
        return read_key("slurm_munge_key", run["slurm_munge_key"], 128), key_id
    if run.accounting and (shared := run.accounting.munge_key(run)):
        return shared, key_id
    kept = current.key if current else run.deployed.key
    if len(kept) < KEY_SIZES.start or (current and key_id != current.key_id):
        kept = run.target.bundle.key if run.plan.target else secrets.token_bytes(128)
    return kept, key_id


def _earlier(run: Run) -> tuple[Bundle | None, list[Finding]]:
    deployed, number = run.deployed, run["slurm_rollback_to"]
    if number is None and deployed.journal.get("returning_to") in deployed.generations:
        number = deployed.journal["returning_to"]  # An interrupted rollback goes on to where it was going.
    if number is None and deployed.current:
        if deployed.current.origin == "rollback":
            number = deployed.current.number  # Rolling back twice must not redo the change, or undo another.
        elif deployed.settled and not deployed.edited:
            # Files that were taken over as they are have nothing before them, and are in place already.
            first = deployed.current.number if takeover.is_hand_kept(run) else None
            number = next(iter(deployed.history[-2:-1]), first)
        else:
            number = next(iter(deployed.history[-1:]), None)
    if number in deployed.generations:
        run.plan.generation = number
        bundle = deployed.generations[number].bundle
        return (bundle if bundle.key else replace(bundle, key=deployed.key)), []
    kept = ", ".join(map(str, deployed.history)) or "none"
    what = "earlier generation" if number is None else f"generation {number}"
    message = f"{run.deployed.source} has no {what}. It keeps: {kept}."
    return None, [GENERATION_MISSING.finding(message, "Correct the inventory and run `install` instead.")]


def fallback(run: Run) -> Target | None:
    """What to restore if the change fails: what was in place, unless that is itself unsound."""
    deployed, new = run.deployed, run.target.bundle
    verified = deployed.verified
    if deployed.settled and "slurm.conf" in deployed.config and (deployed.edited or not verified):
        names = deployed.managed | new.config.keys()
        config = {name: text for name, text in deployed.config.items() if name in names}
        if verified:
            as_it_was = replace(verified.bundle, config=config)
        else:
            as_it_was = as_found(new, config, deployed.key or new.key)
        if not verified or not errors(check_files(run.cluster, deployed.config, run.plan.version)):
            return target_of(run, as_it_was, "edited" if verified else "found")
    return target_of(run, verified.bundle, verified.origin) if verified else None
