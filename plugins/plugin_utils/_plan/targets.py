"""What the cluster is to become: the inventory rendered, or a generation from before."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from ...module_utils._config import releases
from ...module_utils._findings import Finding, Rule, errors, not_none
from ...module_utils._store.files import HOOKS
from .._checks import takeover, versions
from .._checks.files import check_files
from .._describe import hooks
from .._describe.bundle import Bundle
from .._describe.faults import Faults
from .._describe.measurement import Measurement
from .._describe.render import Rendered, render
from .._describe.slurmdbd import conf_in
from .._run import parsed
from .._run.assignment import assign
from .._run.deployed import as_found
from .._run.run import Run, Target, WantedKey
from . import keys

GENERATION_MISSING = Rule(
    "generation-missing",
    "error",
    "There is no such generation to roll back to.",
    "A controller keeps the last slurm_generations that were in force. This rule cannot be ignored.",
)


def target_of(run: Run, bundle: Bundle, origin: str) -> Target:
    conf = parsed.read(run.deployed.beside(bundle.config))
    controllers = {*run.controllers, *bundle.services.get("slurmctld", frozenset()).intersection(run.former)}
    return Target(
        bundle,
        conf,
        origin,
        assign(bundle, conf, [*run.reached, *run.carried], controllers, run.cluster.config_dir),
    )


def choose_target(run: Run) -> None:
    """Set the plan's version and target, and its findings on the files. There is no target if they fail."""
    faults = Faults()
    version = versions.choose(run.cluster, faults, run.deployed.version)
    # Bare hosts may not know yet which release they will get. Then only what every release refuses counts.
    candidates = [version] if version else [str(each) for each in reversed(releases.RELEASES)]
    run.plan.guessed, attempts = not version, []
    for run.plan.version in candidates:
        if run.rotating_to:
            bundle, findings = _next_round(run, run.rotating_to)
        else:
            bundle, findings = _earlier(run) if run.mode == "rollback" else rendered(run)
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


def rendered(run: Run) -> tuple[Bundle | None, list[Finding]]:
    absent = {host: host.partition(".")[0] for host in run.absent}
    deployed = run.deployed.measured(absent)
    for host in absent.keys() & deployed.keys():
        run.cluster.hosts[host].facts = {}  # Cached facts may be older than what is deployed.
    bundle, findings = _render(run, deployed)
    faults = Faults()
    with faults.caught():
        bundle = bundle and takeover.adapt(run, keys.with_key(run, bundle))
    if bundle:
        bundle.departed = _departed(run, bundle)
    return bundle, [*findings, *faults.findings()]


def _departed(run: Run, new: Bundle) -> list[str]:
    """Not a host that has gone to another cluster, or that only has another name in the inventory."""
    if not run.deployed.current or (old := run.deployed.current.bundle).key != new.coming_key:
        return []
    placed = {*run.cluster.retired}.union(*run.cluster.inventory.values(), run.cluster.hosts)
    machines = {each.hostname for each in new.measured.values()} - {None}
    gone = (host for host, each in old.measured.items() if each.hostname not in machines)
    return sorted({*gone, *old.departed} - placed)


def _next_round(run: Run, wanted: WantedKey) -> tuple[Bundle | None, list[Finding]]:
    return keys.towards(run, not_none(run.deployed.current).bundle, wanted), []


def _render(run: Run, measured: Mapping[str, Measurement]) -> Rendered:
    """Scripts go inside the one that Slurm sends when one of them first changes, and then stay there.

    So slurm_visit can differ from run to run, and is never a change by itself.
    """
    cluster, current = run.cluster, run.deployed.current
    present = current.bundle.config if current else {}
    if cluster.sends_scripts is None and current:
        cluster.sends_scripts = hooks.has_all_inside(present)
    result = render(cluster, run.plan.version, measured)
    if run["slurm_visit"] == "needed" and cluster.sends_scripts is False and result.bundle:
        new = result.bundle.config
        if any(name.startswith(f"{HOOKS}/") and present.get(name) != new[name] for name in new):
            cluster.sends_scripts = True
            return render(cluster, run.plan.version, measured)
    return result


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
        if not _has_controller(run, bundle):
            message = f"Generation {number} is from before {deployed.source} became the controller."
            return None, [
                GENERATION_MISSING.finding(message, "Correct the inventory and run `install` instead.")
            ]
        return keys.towards(run, bundle, WantedKey(bundle.coming_key or deployed.key, bundle.key_id)), []
    kept = ", ".join(map(str, deployed.history)) or "none"
    what = "earlier generation" if number is None else f"generation {number}"
    message = f"{run.deployed.source} has no {what}. It keeps: {kept}."
    return None, [GENERATION_MISSING.finding(message, "Correct the inventory and run `install` instead.")]


def _has_controller(run: Run, bundle: Bundle) -> bool:
    return not bundle.services.get("slurmctld", frozenset()).isdisjoint(run.every_controller)


def fallback(run: Run) -> Target | None:
    """What to restore if the change fails: what was in place, unless that is itself unsound."""
    deployed, new = run.deployed, run.target.bundle
    verified = deployed.verified
    if run.restoring_from or (verified and not _has_controller(run, verified.bundle)):
        return None
    if deployed.settled and "slurm.conf" in deployed.config and (deployed.edited or not verified):
        names = deployed.managed | new.config.keys()
        config = {name: text for name, text in deployed.config.items() if name in names}
        if verified:
            as_it_was = replace(verified.bundle, config=config)
        else:
            as_it_was = as_found(new, config, deployed.key or new.key)
            as_it_was.services.update({"slurmctld": frozenset(run.former)} if run.former else {})
        if not verified or not errors(check_files(run.cluster, deployed.config, run.plan.version)):
            return target_of(run, as_it_was, "edited" if verified else "found")
    return target_of(run, verified.bundle, verified.origin) if verified else None
