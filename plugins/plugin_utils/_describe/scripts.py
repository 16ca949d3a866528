"""Scripts that an inventory gives as text, or as the path of a file on the control node."""

from __future__ import annotations

import base64
import shlex
from collections.abc import Mapping
from pathlib import Path

from ...module_utils._config.writer import RenderError, describe

_LARGEST = 1 << 20
IMAGE_MARK = "/etc/slurmwright/image"
"""A node has this file if it was booted from an image of ours."""
PUT = """\
decoded() { printf %s "$1" | base64 -d; }
write() (
    umask 022 && mkdir -p "${1%/*}" && umask 077 &&
        decoded "$3" >"$1.$$" && chmod "$2" "$1.$$" && mv -f "$1.$$" "$1"
)
put() { decoded "$3" 2>/dev/null | cmp -s - "$1" || change "writes $1" write "$@"; }"""
"""For the lines of `putting`. The script defines `change`, which gets a description and a command."""


def read_source(path: str, given: object, otherwise: str = "") -> str:
    """`path` names the value for errors. `otherwise` is another way out if there is no such file."""
    if not isinstance(given, str):
        raise RenderError(path, f"This must be text, not {describe(given)}.", "Give a script or its path.")
    if given.startswith("#!") or "\n" in given:
        text = given if given.endswith("\n") else f"{given}\n"
    else:
        try:
            with Path(given).expanduser().open(encoding="utf-8", newline="") as file:
                text = file.read(_LARGEST + 1)
        except (OSError, ValueError) as error:
            cause = error.strerror if isinstance(error, OSError) else "It is not text"
            fix = 'Give a path on the control node, such as "{{ inventory_dir }}/NAME".'
            raise RenderError(
                path, f"Cannot read {given[:200]}: {cause}.", f"{fix} {otherwise}".strip()
            ) from None
    if len(text) > _LARGEST:
        raise RenderError(path, "This is over the limit of 1 MiB.", "Have it call a program of its own.")
    return text


def read_script(path: str, given: object, otherwise: str = "") -> str:
    text = read_source(path, given, otherwise)
    if not text.startswith("#!"):
        raise RenderError(path, "This must be a script that starts with `#!`.", "Start it with #!/bin/sh.")
    if text.partition("\n")[0].endswith("\r"):
        message = "It has Windows line ends, so the kernel would not find its interpreter."
        raise RenderError(path, message, "Save it with Unix line ends.")
    return text


def putting(files: Mapping[str, str]) -> list[str]:
    """Shell lines that give a node these texts by path, without a run's visiting it."""
    lines = []
    for path, text in files.items():
        mode = "755" if text.startswith("#!") else "644"
        lines.append(shlex.join(["put", path, mode, base64.b64encode(text.encode()).decode()]))
    return lines
