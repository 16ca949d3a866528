"""The cluster's key: which one it is to have, and how it gets there from the one that it has.

From Slurm 24.05 auth/slurm can accept two keys at once, so a key is rotated in three rounds, each a whole
change: all hosts accept the new key, all sign with it, and all forget the old one. Hosts that are one round
apart understand each other.
"""

from __future__ import annotations

import secrets
from collections.abc import Iterator
from dataclasses import replace

from ...module_utils._config import releases
from ...module_utils._findings import Finding, Rule
from ...module_utils._host.auth import MUNGE, SLURM, SLURM_KEY, SLURM_KEYS, key_path, uses_slurm
from .._change import effects
from .._change.hazards import Hazard, Scope
from .._describe.auth import key_variable
from .._describe.bundle import Bundle
from .._describe.faults import hostlist
from .._describe.given_keys import KEY_SIZES, read_key
from .._describe.render import ignored_rules
from .._run.deployed import CONFIGLESS_DROP_IN
from .._run.run import HOST_FAILED, Run, WantedKey
from .health import KEY_MISSES_NODES

UNSAFE = Rule(
    "auth-change-unsafe",
    "error",
    "The cluster cannot take up slurm_auth as it stands.",
    "munge and auth/slurm do not understand each other, so slurmdbd and all its clusters move in one run, "
    "and only from files that a failed run could return to. A slurm.jwks of the site's own would win over "
    "the key that a run writes.",
)
_ROUND = effects.GENTLE | effects.EVERYWHERE


def with_key(run: Run, bundle: Bundle) -> Bundle:
    """A rendered bundle, with the key that the inventory asks for or the next round towards it."""
    current, variable = _current(run, bundle), key_variable(bundle.auth)
    label = run[f"{variable}_id"] or (current.key_id if current else "")
    if run[variable] is not None:
        key = read_key(variable, run[variable], 128)
    elif not (key := run.accounting.shared_key(run) if run.accounting else b""):
        key = current.coming_key if current else run.deployed.key
        if len(key) < KEY_SIZES.start or (current and label != current.key_id):
            key = run.plan.wanted_key.key if run.plan.wanted_key else secrets.token_bytes(128)
    return towards(run, bundle, WantedKey(key, label))


def _current(run: Run, bundle: Bundle) -> Bundle | None:
    """What is deployed, if its key is of this bundle's kind."""
    current = run.deployed.current
    return current.bundle if current and current.bundle.auth == bundle.auth else None


def _in_use(run: Run, bundle: Bundle) -> Bundle:
    """The keys of this bundle's kind that the daemons have, which may be none."""
    conf = run.deployed.conf
    found = conf is not None and uses_slurm(conf.get("AuthType")) == (bundle.auth == SLURM)
    return _current(run, bundle) or Bundle(key=run.deployed.key if found else b"")


def towards(run: Run, bundle: Bundle, wanted: WantedKey) -> Bundle:
    run.plan.wanted_key = wanted
    final = replace(bundle, key=wanted.key, key_id=wanted.label, next_key=b"", old_key=b"")
    if bundle.auth != SLURM or not _has_two_keys(run):
        return final
    has, home = _in_use(run, bundle), run.accounting.home if run.accounting else None
    if home and home is not run and home.plan.target and run.accounting and run.accounting.database.host:
        ours = home.target.bundle  # The clusters of one slurmdbd keep in step with it.
        return _with_keys_of(final, ours) if ours.auth == SLURM and wanted.key in ours.keys else final
    if not has.key or has.keys == [wanted.key]:
        return final
    if has.rotating and not _may_advance(run, has):
        return _with_keys_of(final, has)
    if wanted.key == has.key:
        return final
    if wanted.key in has.keys:
        return replace(final, old_key=has.key)
    return replace(final, key=has.key, next_key=wanted.key)


def _with_keys_of(bundle: Bundle, other: Bundle) -> Bundle:
    return replace(bundle, key=other.key, key_id=other.key_id, next_key=other.next_key, old_key=other.old_key)


def _has_two_keys(run: Run) -> bool:
    """Whether every host that has Slurm reads slurm.jwks."""
    hosts = (each.cluster.hosts[host] for each in sharing_key(run) for host in each.reached)
    versions = {run.plan.version, *filter(None, (host.installed["version"] for host in hosts))}
    return all(releases.parse(each) >= (24, 5) for each in versions)


def sharing_key(run: Run) -> list[Run]:
    return run.accounting.runs if run.accounting and run.accounting.database.host else [run]


def _is_whole(run: Run) -> bool:
    """Whether it is a run that may take a rotation further."""
    left_out = run.accounting is not None and run.accounting.database.host and run.accounting.left_out
    changing = run.mode in ("install", "rollback", "preflight", "drift")
    return changing and not left_out and not run.limit.isdisjoint(run.controllers)


def _may_advance(run: Run, has: Bundle) -> bool:
    """Only once every cluster that shares the key has finished the round before."""
    deployed = [each.deployed for each in sharing_key(run)]
    return _is_whole(run) and all(
        each.settled and each.current.bundle.keys == has.keys for each in deployed if each.current
    )


def goes_on(run: Run) -> bool:
    """Whether a further round is to follow this run's change."""
    if not (run.plan.target and run.plan.wanted_key and _is_whole(run)):
        return False
    return run.target.bundle.keys != [run.plan.wanted_key.key]


def unfinished() -> Finding:
    message = "The key's rotation has not come to its end, as a cluster that shares the key has failed."
    return HOST_FAILED.finding(message, "Correct that, and run this again.")


def add_to_plan(run: Run) -> None:
    plan, bundle, conf = run.plan, run.target.bundle, run.target.conf
    has, path = _in_use(run, bundle), key_path(bundle.auth, run.cluster.config_dir)
    if bundle.auth != SLURM and uses_slurm(conf.get("AuthType")) and not has.key:
        return  # The site keeps slurm.key by itself.
    if bundle.keys == has.keys:
        if goes_on(run):
            plan.add("repeats the last round of the key's rotation", _ROUND, path)
        return
    if bundle.key not in has.keys or has.key not in bundle.keys:  # Old and new hosts cannot talk.
        what = f"{'replaces' if has.key else 'writes'} {'the munge key' if path == MUNGE.key else SLURM_KEY}"
        plan.add(what, effects.COLD | effects.EVERYWHERE | _of_database(run), path)
    elif bundle.next_key:
        said = "rotates slurm.key in three rounds, of which the first has every host accept the new key too"
        plan.add(said, _ROUND | _of_database(run), path)
    else:
        said = "sign with the new slurm.key" if bundle.old_key else "accept only one slurm.key again"
        plan.add(f"has every host {said}", _ROUND | _of_database(run), path)
    unvisited = run.deployed.unvisited_nodes(conf)
    if unvisited and KEY_MISSES_NODES.name not in ignored_rules(run.cluster):
        plan.add(f"powers down or drains {hostlist(unvisited)}, which the new key does not reach", ())
        change = f"The new key does not reach {hostlist(unvisited)}"
        harm = "They and their jobs would be cut off from the controller."
        plan.hazards.append(Hazard(KEY_MISSES_NODES.name, change, harm, Scope.RUNNING, unvisited))


def _of_database(run: Run) -> effects.Effects:
    """slurmdbd reads slurm.key only as it starts."""
    bundle = run.target.bundle
    return effects.DATABASE if bundle.auth == SLURM and "slurmdbd" in bundle.services else frozenset()


def changes_key(run: Run) -> bool:
    return run.plan.touches(key_path(run.target.bundle.auth, run.cluster.config_dir))


def has_missed_one(run: Run, host: str) -> bool:
    """Whether a host's daemons must load another slurm.key although the cluster keeps its own."""
    has, wanted = run.status[host].files, run.target.assignments[host].fingerprints
    paths = (f"{run.cluster.config_dir}/{name}" for name in (SLURM_KEY, SLURM_KEYS))
    return (
        run.target.bundle.auth == SLURM
        and not changes_key(run)
        and any(
            has.get(path, "").partition(":")[0] != wanted.get(path, "").partition(":")[0] for path in paths
        )
    )


def must_restart(run: Run, host: str) -> bool:
    """A daemon that the site has made configless finds slurm.jwks, or its absence, only as it starts."""
    own = run.target.assignments[host]
    by_hand = bool(own.fetch) and not any(path.endswith(CONFIGLESS_DROP_IN) for path in own.files)
    return has_missed_one(run, host) or (by_hand and run.target.bundle.auth == SLURM and changes_key(run))


def check(run: Run) -> Iterator[Finding]:
    bundle, before, accounting = run.target.bundle, run.deployed.conf, run.accounting
    own = [host for host in run.reached if run.cluster.hosts[host].survey.existing.own_jwks]
    if bundle.auth == SLURM and own:
        fix = f"Put its default key into {SLURM_KEY} on every host and remove it, or leave slurm_auth unset."
        yield UNSAFE.finding(f"It has a {SLURM_KEYS} that no run has written.", fix, host=hostlist(own))
    if not before or uses_slurm(before.get("AuthType")) == uses_slurm(run.target.conf.get("AuthType")):
        return
    if bundle.auth == SLURM and not run.deployed.current:
        fix = "Run `install` with munge first, and set slurm_auth afterwards."
        yield UNSAFE.finding("The cluster would leave munge in the run that takes it over.", fix)
    if not accounting:
        return
    if not accounting.database.host or accounting.database.left_alone:
        fix = f"Stop that slurmdbd and change it by hand, then ignore {UNSAFE.name} for one run."
        yield UNSAFE.finding("The cluster would change its AuthType, but no run manages its slurmdbd.", fix)
    elif others := [*accounting.left_out, *accounting.other_clusters]:
        fix = "Move all clusters of the database in one run, without --limit."
        yield UNSAFE.finding(f"slurmdbd would no longer understand {hostlist(others)}.", fix)
    elif accounting.host in run.unreachable:
        yield UNSAFE.finding("slurmdbd would keep its AuthType.", "Bring it back.", host=accounting.host)
