"""Files that the site writes itself, and that are checked and switched together with ours."""

from __future__ import annotations

import re

from ...module_utils._config.writer import RenderError, describe
from .model import Model
from .variable import Variable

VARIABLES = (
    Variable("slurm_files", "cluster", "dict", {}).means(
        "More files for Slurm's configuration folder, as text by name, such as mpi.conf. Everyone can read "
        "those without a password, and one that starts with `#!` is executable."
    ),
)
_NAME = re.compile(r"[A-Za-z0-9_][\w.-]*(/[A-Za-z0-9_][\w.-]*)*", re.ASCII)
_NOT_FOR_ALL = re.compile(r"slurmdbd\.conf|.*\.(key|jwks)")


def is_plain_name(name: str) -> bool:
    return bool(_NAME.fullmatch(name) and not _NOT_FOR_ALL.fullmatch(name))


def contribute(model: Model) -> None:
    for name, text in model.cluster.variables["slurm_files"].items():
        path = f"slurm_files.{name}"
        with model.faults.caught():
            if not _NAME.fullmatch(name):
                raise RenderError(path, "This is no plain file name.", "Name a file in Slurm's folder.")
            if _NOT_FOR_ALL.fullmatch(name):
                raise RenderError(path, "Every user could read this secret.", "Install it another way.")
            if name == "slurm.conf" or name in model.bundle.config:
                raise RenderError(path, f"{name} is written from the inventory.", "Use its variables.")
            if not isinstance(text, str):
                raise RenderError(
                    path, f"This must be text, not {describe(text)}.", "Give the file's content."
                )
            model.bundle.config[name] = text if text.endswith("\n") or not model.opinionated else f"{text}\n"
