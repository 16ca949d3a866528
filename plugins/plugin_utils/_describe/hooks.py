"""Prologs and epilogs. Slurm runs one program of each kind, so that one runs ours and the site's in turn."""

from __future__ import annotations

import re
import shlex

from ...module_utils._config.writer import RenderError
from ...module_utils._deploy.files import HOOKS
from .model import HEADER, Model
from .scripts import read_script
from .variable import Variable

_KINDS = {"Prolog": "prolog", "Epilog": "epilog", "TaskProlog": "task_prolog", "TaskEpilog": "task_epilog"}
VARIABLES = tuple(
    Variable(
        f"slurm_{kind}s",
        "cluster",
        "dict",
        {},
        f"Scripts to run as {key}, in name order: each one's text, or its file on the control node.",
    )
    for key, kind in _KINDS.items()
)
_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]*")


def contribute(model: Model) -> None:
    for key, kind in _KINDS.items():
        with model.faults.caught():
            _add_kind(model, key, kind)


def _add_kind(model: Model, key: str, kind: str) -> None:
    ours = {f"{HOOKS}/{name}.{kind}": text for name, text in model.hooks.get(key, {}).items()}
    theirs = {}
    for name, given in sorted(model.cluster.variables[f"slurm_{kind}s"].items()):
        path = f"slurm_{kind}s.{name}"
        if not _NAME.fullmatch(name):
            raise RenderError(path, "This is no plain file name.", "Use letters, digits and dashes.")
        if given is not None:
            theirs[f"{HOOKS}/{kind}.d/{name}"] = read_script(path, given)
    if not ours and not theirs:
        return
    if model.typed.get(key, "") is None:
        fix = f"Remove it; slurm_job_tmp: false and an empty slurm_{kind}s leave {key} unset."
        raise RenderError(f"slurm_conf.{key}", f"Scripts are to run as {key}, so it cannot be null.", fix)

    folder = model.cluster.config_dir
    typed = (model.typed.get(key) or "").splitlines()
    # From 24.05 Slurm takes several of these itself, so the site's own line stays as it was typed.
    beside = typed if model.release >= (24, 5) and key in ("Prolog", "Epilog") else []
    chained = [each if each.startswith("/") else f"{folder}/{each}" for each in typed if not beside]
    model.bundle.chained += [(key, each) for each in chained]
    first, last = ([f"{folder}/{name}" for name in each] for each in (ours, theirs))
    # Ours wrap the site's, which can then use what ours provide.
    closing = key.endswith("Epilog")
    order = [*chained, *last, *first] if closing else [*first, *last, *chained]
    model.bundle.config.update({**ours, **theirs, f"{HOOKS}/{kind}": _runner(order, closing)})
    runner = f"{folder}/{HOOKS}/{kind}"
    model.typed[key] = "\n".join([*beside, runner] if closing else [runner, *beside])


def _runner(programs: list[str], closing: bool) -> str:
    """A prolog ends at the first failure. An epilog runs them all, and fails if any did."""
    lines = ["#!/bin/sh", HEADER.rstrip(), "status=0"]
    failed = "status=$?" if closing else "exit"
    for program in programs:
        if "*" in program:  # Slurm runs the matches of a pattern in reverse order.
            pattern = "*".join(shlex.quote(part) if part else "" for part in program.split("*"))
            lines += [
                "set --",
                f'for each in {pattern}; do [ ! -e "$each" ] || set -- "$each" "$@"; done',
                f'for each; do "$each" || {failed}; done',
            ]
        else:
            lines.append(f"{shlex.quote(program)} || {failed}")
    return "\n".join([*lines, 'exit "$status"\n'])
