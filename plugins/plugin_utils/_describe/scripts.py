"""Scripts that an inventory gives as text, or as the path of a file on the control node."""

from __future__ import annotations

from pathlib import Path

from ...module_utils._config.writer import RenderError, describe

_LARGEST = 1 << 20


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
