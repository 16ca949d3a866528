"""Prologs and epilogs. Slurm runs one program of each kind, so that one runs ours and the site's in turn."""

from __future__ import annotations

import hashlib
import re
import shlex
from collections.abc import Mapping

from ...module_utils._canary.scripts import CONTEXTS, UNALLOCATED_IDS
from ...module_utils._config import releases
from ...module_utils._config.slurm_conf import SlurmConf
from ...module_utils._config.writer import RenderError
from ...module_utils._host.installation import CONFIGLESS_CACHE
from ...module_utils._store.files import HOOKS, SERVED
from . import health_check, secrets
from .cluster import COMPUTE, installed_versions
from .model import HEADER, Model
from .scripts import IMAGE_MARK, PUT, putting, read_script
from .variable import Variable

_KINDS = {"Prolog": "prolog", "Epilog": "epilog", "TaskProlog": "task_prolog", "TaskEpilog": "task_epilog"}
VARIABLES = tuple(
    Variable(f"slurm_{kind}s", "cluster", "dict", {}).means(
        f"Scripts to run as {key}, in name order: each one's text, or its file on the control node."
    )
    for key, kind in _KINDS.items()
)
_WHOLE = [
    "# All scripts are inside this one. None runs for the task by which a run reaches this node.",
    f'[ "${{SLURM_JOB_UID-}}" != 0 ] || [ "${{SLURM_JOB_ID:-0}}" -lt {UNALLOCATED_IDS[0]} ] || exit 0',
]
_COPY = 'cmp -s "$0" "$cached" || { install -D -m 0755 "$0" "$cached.$$" && mv -f "$cached.$$" "$cached"; }'
_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]*")


def contribute(model: Model) -> None:
    orders = {}
    for key, kind in _KINDS.items():
        with model.faults.caught():
            orders[key] = _install(model, key, kind)
    if model.self_configuring and can_be_served(model) and _takes_prolog(model, orders):
        _serve(model, {"Prolog": [], **{key: orders.pop(key) for key in _KINDS if orders.get(key)}})
    elif (orders.get("Prolog") or orders.get("Epilog")) and _sends_all(model):
        _serve(model, {key: orders.pop(key) for key in _KINDS if orders.get(key)})
    for key, order in orders.items():
        if order:
            name = f"{HOOKS}/{_KINDS[key]}"
            model.bundle.config.update(_ours(model, key))
            model.bundle.config[name] = _script(_in_turn(order, key, {}))
            _name(model, key, f"{model.cluster.config_dir}/{name}")


def can_be_served(model: Model) -> bool:
    """Whether nodes that we never visit can get a script from the controller, all at one path."""
    return _is_recent(model) and "%" not in model.setting("SlurmdSpoolDir")


def _is_recent(model: Model) -> bool:
    versions = installed_versions(model.cluster.hosts.values())
    return min([model.release, *map(releases.parse, versions)]) >= (23, 11)


def _sends_all(model: Model) -> bool:
    cluster, fetching = model.cluster, model.bundle.configless
    wanted = (
        cluster.variables["slurm_visit"] == "needed"
        if cluster.sends_scripts is None
        else cluster.sends_scripts
    )
    at_one_path = can_be_served(model) or (_is_recent(model) and fetching.issuperset(cluster.role(COMPUTE)))
    # Every user can read what Slurm sends.
    closed = (text for name, text in model.bundle.config.items() if re.match(f"{HOOKS}/(pro|epi)log", name))
    return wanted and bool(fetching) and at_one_path and not any(map(secrets.holds_secret, closed))


def _takes_prolog(model: Model, orders: Mapping[str, list[str]]) -> bool:
    """Whether nodes that no run visits need anything sent, and there is a Prolog of ours to send it as."""
    if model.hooks.get("Prolog") or not model.cluster.variables["slurm_image_nodes"]:
        return bool(model.hooks.get("Prolog"))
    free = orders.get("Prolog") or "Prolog" not in model.typed or _beside(model, "Prolog")
    return bool(free and (any(orders.values()) or health_check.of_images(model)))


def has_all_inside(config: Mapping[str, str]) -> bool:
    return _WHOLE[1] in config.get(SERVED, "")


def spares_relays(conf: SlurmConf, config: Mapping[str, str]) -> bool:
    """Whether no prolog does anything for the task by which a run reaches a node."""
    return set(filter(None, conf.settings.get("Prolog", ()))) <= (
        {SERVED} if has_all_inside(config) else set()
    )


def sent_by_slurm(conf: SlurmConf, config: Mapping[str, str]) -> dict[str, bool]:
    """The scripts that a configless host needs no copy of, each with whether it fetches that very file."""
    named = (name for key in ("Prolog", "Epilog") for name in conf.settings.get(key, ()))
    inside = (name for name in config if name.startswith(f"{HOOKS}/")) if has_all_inside(config) else ()
    return {**dict.fromkeys(inside, False), **{name: True for name in named if name in config}}


def cached_at(conf: SlurmConf) -> set[str]:
    return {path for key in ("TaskProlog", "TaskEpilog") if (path := conf.get(key)).endswith(f"/{SERVED}")}


def _ours(model: Model, key: str) -> dict[str, str]:
    return {f"{HOOKS}/{name}.{_KINDS[key]}": text for name, text in model.hooks.get(key, {}).items()}


def _beside(model: Model, key: str) -> list[str]:
    """From 24.05 Slurm takes several of these itself, so the site's own line stays as it was typed."""
    several = model.release >= (24, 5) and key in ("Prolog", "Epilog")
    return (model.typed.get(key) or "").splitlines() if several else []


def _install(model: Model, key: str, kind: str) -> list[str]:
    """Add the site's scripts of one kind. Returns the programs that we are to run, in order."""
    ours, theirs = _ours(model, key), {}
    for name, given in sorted(model.cluster.variables[f"slurm_{kind}s"].items()):
        path = f"slurm_{kind}s.{name}"
        if not _NAME.fullmatch(name):
            raise RenderError(path, "This is no plain file name.", "Use letters, digits and dashes.")
        if given is not None:
            theirs[f"{HOOKS}/{kind}.d/{name}"] = read_script(path, given)
    if not ours and not theirs:
        return []
    if model.typed.get(key, "") is None:
        fix = f"Remove it; slurm_job_tmp: false and an empty slurm_{kind}s leave {key} unset."
        raise RenderError(f"slurm_conf.{key}", f"Scripts are to run as {key}, so it cannot be null.", fix)

    folder = model.cluster.config_dir
    typed = [] if _beside(model, key) else (model.typed.get(key) or "").splitlines()
    chained = [each if each.startswith("/") else f"{folder}/{each}" for each in typed]
    model.bundle.chained += [(key, each) for each in chained]
    model.bundle.config.update(theirs)
    first, last = ([f"{folder}/{name}" for name in each] for each in (ours, theirs))
    # Ours wrap the site's, which can then use what ours provide.
    return [*chained, *last, *first] if key.endswith("Epilog") else [*first, *last, *chained]


def _name(model: Model, key: str, program: str) -> None:
    beside = _beside(model, key)
    model.typed[key] = "\n".join([*beside, program] if key.endswith("Epilog") else [program, *beside])


def _serve(model: Model, orders: Mapping[str, list[str]]) -> None:
    """One script for all kinds, with ours and the site's inside, so that a node needs none beforehand.

    The controller sends a Prolog or Epilog that has a bare name, but before 25.11 no TaskProlog. So that one
    names the place where slurmd keeps what it is sent, and other nodes get a copy there. The prolog renews
    that copy, which a boot takes from a spool folder in memory.
    """
    spool, folder = model.setting("SlurmdSpoolDir") or "/var/spool/slurmd", model.cluster.config_dir
    cached = f"{CONFIGLESS_CACHE if '%' in spool else f'{spool}/conf-cache'}/{SERVED}"
    of_tasks = [key for key in orders if key.startswith("Task")]
    lines = [*_WHOLE, "case ${SLURM_SCRIPT_CONTEXT-} in"]
    for key, order in orders.items():
        texts = {**model.bundle.config, **_ours(model, key)}
        inside = {f"{folder}/{name}": text for name, text in texts.items() if name.startswith(f"{HOOKS}/")}
        first = [f"cached={shlex.quote(cached)}", _COPY] if key == "Prolog" and of_tasks else []
        first += _renewing_health_check(model) if key == "Prolog" else []
        lines += [f"{CONTEXTS[key]})", *first, *_in_turn(order, key, inside), ";;"]
        _name(model, key, cached if key in of_tasks else SERVED)
    text = model.bundle.config[SERVED] = _script([*lines, "esac"])
    others = (host for host in model.cluster.role(COMPUTE) if host not in model.bundle.configless)
    model.add_file(cached, text, others if of_tasks else (), 0o755)


def _renewing_health_check(model: Model) -> list[str]:
    """Slurm sends no such program, and a node may have booted from an old image."""
    lines = putting(health_check.of_images(model)) if model.self_configuring else []
    return [f"if [ -e {IMAGE_MARK} ]; then", 'change() { shift; "$@"; }', PUT, *lines, "fi"] if lines else []


def _naming(program: str, key: str) -> str:
    """What follows the failure of a script whose own messages do not name it."""
    said = shlex.quote(f"{program.rpartition(f'/{HOOKS}/')[2]} has failed")
    return f"{{ status=$?; echo {said} >&2;{'' if key.endswith('Epilog') else ' exit $status;'} }}"


def _inline(script: str, failed: str) -> str:
    """Its interpreter reads it from a descriptor, so that no node needs a place to write it to."""
    interpreter = shlex.join(script.partition("\n")[0][2:].strip().split(None, 1))
    end = f"END_{hashlib.sha256(script.encode()).hexdigest()[:16]}"
    return "\n".join((f"{interpreter} /dev/fd/9 9<<'{end}' || {failed}", script.removesuffix("\n"), end))


def _script(lines: list[str]) -> str:
    return "\n".join(["#!/bin/sh", HEADER.rstrip(), "status=0", *lines, 'exit "$status"\n'])


def _in_turn(programs: list[str], key: str, inside: Mapping[str, str]) -> list[str]:
    """A prolog ends at the first failure. An epilog runs them all, and fails if any did.

    `inside` holds the texts of those programs that are not to be files.
    """
    lines = []
    failed = "status=$?" if key.endswith("Epilog") else "exit"
    for program in programs:
        if program in inside:
            lines.append(_inline(inside[program], _naming(program, key)))
        elif "*" in program:  # Slurm runs the matches of a pattern in reverse order.
            pattern = "*".join(shlex.quote(part) if part else "" for part in program.split("*"))
            lines += [
                "set --",
                f'for each in {pattern}; do [ ! -e "$each" ] || set -- "$each" "$@"; done',
                f'for each; do "$each" || {failed}; done',
            ]
        else:
            lines.append(f"{shlex.quote(program)} || {failed}")
    return lines
