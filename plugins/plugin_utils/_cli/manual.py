"""The keys and options that one of Slurm's manual pages describes."""

from __future__ import annotations

import gzip
import re
from pathlib import Path

from ...module_utils._config import keys

_ENTRY = re.compile(r"\\fB([A-Za-z][\w/]*)(?:\\f[RP])?(=|\[=|\s*$)")
_NOT_ABOUT_KEYS = re.compile("EXAMPLE|PERMISSIONS|SCRIPTS|LOGGING|FILES|ENVIRONMENT|PATTERN|TOPOLOGY", re.I)


def read_page(folder: Path, file: str) -> str | None:
    """The source of the page for a file such as gres.conf."""
    plain, packed = folder / f"{file}.5", folder / f"{file}.5.gz"
    if plain.is_file():
        return plain.read_text(encoding="utf-8", errors="replace")
    return gzip.decompress(packed.read_bytes()).decode(errors="replace") if packed.is_file() else None


def entries(file: str, page: str) -> dict[str, list[str]]:
    """Each key with the words that are listed directly below it. One that takes a value ends in `=`."""
    found: dict[str, list[str]] = {}
    depth, key, about_keys, previous = 0, "", True, ""
    for line in page.splitlines():
        if line.startswith(".SH"):
            depth, key, about_keys = 0, "", not _NOT_ABOUT_KEYS.search(line)
        elif line.startswith((".RS", ".RE")):
            depth = max(depth + (1 if line.startswith(".RS") else -1), 0)
        elif about_keys and previous.startswith(".TP") and (entry := _ENTRY.match(line)):
            if entry[1].startswith("SLURM_"):
                continue  # A variable in a program's environment.
            # Some pages forget to close a list, so a key of the file ends it too.
            if depth == 0 or (depth == 1 and _follows(file, key, entry[1])):
                key = entry[1]
                found.setdefault(key, [])
            elif depth == 1 and key:
                found[key].append(entry[1] + "=" * (entry[2] == "="))
        previous = line
    return found


def _follows(file: str, key: str, word: str) -> bool:
    """Whether a word is the same key again, or the next of a page in alphabetical order."""
    return word in keys.names(file, keys.GLOBAL) and word[0] >= key[:1] and key != "DebugFlags"
