"""Prologs and epilogs. Slurm runs one program of each kind, so that one runs ours and the site's in turn."""

from __future__ import annotations

import re
import shlex
from collections.abc import Mapping

from ...module_utils._config import releases
from ...module_utils._config.writer import RenderError
from ...module_utils._store.files import HOOKS
from .cluster import COMPUTE, installed_versions
from .model import HEADER, Model
from .scripts import read_script
from .variable import Variable

_KINDS = {"Prolog": "prolog", "Epilog": "epilog", "TaskProlog": "task_prolog", "TaskEpilog": "task_epilog"}
VARIABLES = tuple(
    Variable(f"slurm_{kind}s", "cluster", "dict", {}).means(
        f"Scripts to run as {key}, in name order: each one's text, or its file on the control node."
    )
    for key, kind in _KINDS.items()
)
SERVED = "slurmwright-hooks"
_CONTEXTS = {"Prolog": "prolog_slurmd", "Epilog": "epilog_slurmd", "TaskProlog": "prolog_task"}
_COPY = 'cmp -s "$0" "$cached" || { install -D -m 0755 "$0" "$cached.$$" && mv -f "$cached.$$" "$cached"; }'
_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]*")


def contribute(model: Model) -> None:
    orders = {}
    for key, kind in _KINDS.items():
        with model.faults.caught():
            orders[key] = _install(model, key, kind)
    if model.hooks.get("Prolog") and model.self_configuring and can_be_served(model):
        _serve(model, {key: orders.pop(key) for key in _CONTEXTS if orders.get(key)})
    for key, order in orders.items():
        if order:
            name = f"{HOOKS}/{_KINDS[key]}"
            model.bundle.config.update(_ours(model, key))
            model.bundle.config[name] = _script(_in_turn(order, key, {}))
            _name(model, key, f"{model.cluster.config_dir}/{name}")


def can_be_served(model: Model) -> bool:
    """Whether nodes that we never visit can get a script from the controller, all at one path."""
    oldest = min([model.release, *map(releases.parse, installed_versions(model.cluster.hosts.values()))])
    return oldest >= (23, 11) and "%" not in model.setting("SlurmdSpoolDir")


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
    """One script for all kinds, with ours inside, so that a node needs nothing of ours beforehand.

    The controller sends a Prolog or Epilog that has a bare name, but before 25.11 no TaskProlog. So that
    one names the place where slurmd keeps what it is sent, and other nodes get a copy there. The
    prolog renews that copy, which a boot takes from a spool folder in memory.
    """
    cached = f"{model.setting('SlurmdSpoolDir') or '/var/spool/slurmd'}/conf-cache/{SERVED}"
    lines = ["case ${SLURM_SCRIPT_CONTEXT-} in"]
    for key, order in orders.items():
        inside = {f"{model.cluster.config_dir}/{name}": text for name, text in _ours(model, key).items()}
        first = [f"cached={shlex.quote(cached)}", _COPY] if key == "Prolog" else []
        lines += [f"{_CONTEXTS[key]})", *first, *_in_turn(order, key, inside), ";;"]
        _name(model, key, cached if key == "TaskProlog" else SERVED)
    text = model.bundle.config[SERVED] = _script([*lines, "esac"])
    model.add_file(cached, text, model.cluster.role(COMPUTE), 0o755)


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
            lines.append(f"/bin/sh -c {shlex.quote(inside[program])} || {failed}")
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
