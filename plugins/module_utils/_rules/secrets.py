"""Keeps passwords out of findings, also where they are misspelt, split by a blank or part of a URL."""

from __future__ import annotations

import re

from .._config import keys
from .._config.syntax import Pair, statements

PRIVATE_FILES = ("slurmdbd.conf", "acct_gather.conf")
"""Those in which a password is at home, so that any stray text may be one."""
_SECRET_WORD = re.compile(
    r"(?<!by)pas+(?!\w*script)|pa?sw|pwd|secret|k_g|authinfo|(?:storage|comp)p[as]", re.IGNORECASE
)
_ASSIGNED = re.compile(r"((?:pas+(?:w|wd|word)?|secret|token|k_g)\s*=\s*).*", re.IGNORECASE | re.DOTALL)
_IN_URL = re.compile(r"(://[^/:@\s]*:)\S*@")
_PLAIN = re.compile(r"[\w.,\[\]-]*", re.ASCII)
_HIDDEN = "(hidden)"
_LONGEST = 120


def is_sensitive(text: str) -> bool:
    return _SECRET_WORD.search(text) is not None


def quote(text: str) -> str:
    """Users' text as a message may hold it: short, printable and without a password."""
    if len(text) <= _LONGEST and _PLAIN.fullmatch(text):
        return text
    text = _IN_URL.sub(rf"\1{_HIDDEN}@", _ASSIGNED.sub(rf"\1{_HIDDEN}", text[:2000]))
    text = text if len(text) <= _LONGEST else f"{text[: _LONGEST - 3]}..."
    return "".join(each if each.isprintable() or each == "\t" else ascii(each)[1:-1] for each in text)


def show(pair: Pair) -> str:
    """`Key=value`, for a message."""
    value = f'"{pair.value}"' if pair.quoted else pair.value
    return quote(f"{pair.key}={value}")


def excerpt(lines: list[str], number: int, holds_password: bool) -> str | None:
    """The line of that number for display, or None if a password may be on it.

    In a file that `holds_password`, only a plain setting of another known key is shown, less its comment.
    """
    if not 0 < number <= len(lines):
        return None
    line = lines[number - 1].rstrip()
    previous = lines[number - 2].rstrip() if number > 1 else ""
    if is_sensitive(line) or (is_sensitive(previous) and ("=" not in line or previous.endswith(("\\", "=")))):
        return None
    if not holds_password:
        return quote(line)
    for statement in statements(line, ""):
        if len(statement.pairs) == 1 and not statement.rest and keys.homes(statement.pairs[0].key):
            return show(statement.pairs[0])
    return None
