"""The syntax that Slurm's .conf files share: one text becomes statements, with no meaning attached yet."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

BLANKS = " \t\n\r\f\v"
"""What Slurm takes for white space: ASCII only."""

_PAIR = re.compile(r'\s*([A-Za-z0-9_.]+)(\s*[-*+/]?=\s*)(?:"([^"]*)"(?!\S)|(\S+))', re.ASCII)
_PLAIN_LINE = re.compile(r'(?:\s*[A-Za-z0-9_]+=[^\s"]+(?!\S))+\s*', re.ASCII)
_PLAIN_PAIR = re.compile(r"([A-Za-z0-9_]+)=(\S+)", re.ASCII)
_INCLUDE = re.compile(r"include\s+(\S*)", re.ASCII | re.IGNORECASE)
_UNCOMMENTED = re.compile(r"(?:[^\\#]+|\\.?)*", re.DOTALL)
_ESCAPE = re.compile(r"\\(.?)", re.DOTALL)
_new = tuple.__new__


class Pair(NamedTuple):
    key: str
    """As typed."""
    value: str
    """As Slurm reads it: without enclosing quotes and backslashes."""
    file: str
    line: int
    sign: str = "="
    """All that stands between key and value, such as ` = ` or `+=`."""
    quoted: bool = False


class Statement(NamedTuple):
    """One line with its continuations."""

    file: str
    line: int
    last_line: int
    pairs: list[Pair]
    rest: str
    """What follows the last pair that could be read. Slurm refuses a file with any."""
    include: str | None
    """The path, if this is an Include."""
    comment: str
    """The comment that touches the last value, as in `Reason=bug#12`, from its hash sign on."""


def statements(text: str, file: str) -> Iterator[Statement]:
    """The statements of one file, in order. Blank lines and comments are passed over."""
    pieces: list[str] = []
    lines = text.split("\n")
    for number, line in enumerate(lines, 1):
        code, continued, comment = _strip(line)
        pieces.append(code)
        if continued and number < len(lines):
            continue
        if statement := _statement(pieces, file, number, comment):
            yield statement
        pieces = []


def _strip(line: str) -> tuple[str, bool, str]:
    """A line without its comment and escapes, whether the next one continues it, and the comment."""
    if "\\" not in line:
        code, hash_sign, comment = line.partition("#")
        return code, False, hash_sign + comment
    code = _UNCOMMENTED.findall(line)[0]
    comment = line[len(code) :]
    trimmed = code.rstrip(BLANKS)
    continued = (len(trimmed) - len(trimmed.rstrip("\\"))) % 2 == 1
    return _ESCAPE.sub(r"\1", trimmed[:-1] if continued else code), continued, comment


def _statement(pieces: list[str], file: str, last_line: int, comment: str) -> Statement | None:
    code = "".join(pieces)
    if not code.strip(BLANKS):
        return None
    first_line = last_line - len(pieces) + 1
    if len(pieces) == 1 and _PLAIN_LINE.fullmatch(code):
        # The usual line, of which there may be 100,000, needs none of the care below.
        plain = [_new(Pair, (*pair, file, first_line, "=", False)) for pair in _PLAIN_PAIR.findall(code)]
        return Statement(file, first_line, last_line, plain, "", None, "" if code[-1] in BLANKS else comment)
    if include := _INCLUDE.match(code):
        return Statement(file, first_line, last_line, [], code[include.end() :].strip(BLANKS), include[1], "")

    ends: list[int] = []
    for piece in pieces[:-1]:
        ends.append(len(piece) + (ends[-1] if ends else 0))
    pairs = []
    position = 0
    while match := _PAIR.match(code, position):
        key, sign, quoted, bare = match.groups()
        line = first_line + bisect_right(ends, match.start(1)) if ends else first_line
        pairs.append(Pair(key, bare or quoted, file, line, sign, not bare))
        position = match.end()
    touching = comment if position == len(code) else ""
    return Statement(file, first_line, last_line, pairs, code[position:].strip(BLANKS), None, touching)
