"""The list that `render` leaves in a folder, by which its files are told from a site's own."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable

from ..module_utils._config.folder import read_text

LISTING = ".rendered.json"
_FORMAT = 1


def listing(names: Iterable[str]) -> str:
    return json.dumps({"format": _FORMAT, "files": sorted(names)}, indent=2) + "\n"


def listed(folder: str | os.PathLike[str]) -> set[str]:
    """Nothing for a folder without a list that we can read. No name leads out of the folder."""
    try:
        record = json.loads(read_text(os.path.join(folder, LISTING)))
        names = record["files"] if record["format"] == _FORMAT else ()
        return {name for name in names if not {"", ".."}.intersection(name.split("/"))}
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return set()
