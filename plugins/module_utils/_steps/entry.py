"""Where a module that takes a step begins."""

from __future__ import annotations

import gc
import os
import zipimport
from functools import cache
from typing import Any

ARGUMENTS = {"request": {"type": "str", "required": True, "no_log": True}}


def serve(module: Any) -> None:
    """End the module. The answer is one JSON text, which Ansible passes on without looking into it."""
    gc.set_threshold(100_000)
    # Ansible ships a ZIP file, and Python would compile each source in it twice.
    own = vars(zipimport)
    own["_compile_source"] = cache(own["_compile_source"])

    from .._wire import dumps, loads
    from .serving import answer

    os.umask(0o022)
    module.exit_json(answer=dumps(answer(*loads(module.params["request"]))))
