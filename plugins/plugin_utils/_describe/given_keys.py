"""Keys that an inventory gives in base64."""

from __future__ import annotations

import base64

from ...module_utils._config.writer import RenderError

KEY_SIZES = range(32, 1025)


def read_key(variable: str, text: str, usual_size: int) -> bytes:
    try:
        key = base64.b64decode("".join(text.split()), validate=True)
    except ValueError:
        key = b""
    if len(key) not in KEY_SIZES:
        fix = f"Make one with: head -c {usual_size} /dev/urandom | base64"
        raise RenderError(variable, "This must be 32 to 1024 bytes, in base64.", fix)
    return key
