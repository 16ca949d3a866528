"""The inventory as YAML that people can read and that Ansible reads back as it was meant."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator, Mapping

_WIDTH = 110
_LONGEST_KEY = 1000
"""YAML allows a key of over 1024 characters only after a question mark."""
_PLAIN = re.compile(r"[A-Za-z_/][A-Za-z0-9_./=+-]*")
_WORDS = frozenset(("y", "n", "yes", "no", "on", "off", "true", "false", "null"))
_PRINTABLE = re.compile(r"[ !#-\[\]-~]*")
_FIT_FOR_BLOCK = re.compile(r"[\t\n -~\xa0-\u2027\u202a-\ud7ff]*")


class Template(str):
    """Text that Ansible is to evaluate. Any other is marked so that it won't."""


class Comment(str):
    """As a mapping's key, a comment in that place."""


def has_template(text: str) -> bool:
    return "{{" in text or "{%" in text or "{#" in text


def dump(data: Mapping[str, object]) -> str:
    return "".join(f"{line}\n" for line in _block(data, ""))


def _block(data: Mapping[str, object], indent: str) -> Iterator[str]:
    for name, value in data.items():
        if isinstance(name, Comment):
            yield from (f"{indent}# {line}" for line in textwrap.wrap(name, _WIDTH - len(indent) - 2))
            continue
        head = f"{indent}{_scalar(name)}:"
        if len(head) > _LONGEST_KEY:
            yield f"{indent}? {_scalar(name)}"
            head = f"{indent}:"
        if value is None:
            yield head
        elif isinstance(value, str) and "\n" in value and value.strip() and _FIT_FOR_BLOCK.fullmatch(value):
            ending = "+" if value.endswith("\n\n") else "" if value.endswith("\n") else "-"
            yield f"{head} {_tag(value)}|{'2' if value[0].isspace() else ''}{ending}"
            yield from (f"{indent}  {line}" if line else "" for line in value.removesuffix("\n").split("\n"))
        elif (flow := _flow(value)) and (len(head) + len(flow) < _WIDTH or isinstance(value, str)):
            yield f"{head} {flow}"
        elif isinstance(value, Mapping):
            yield head
            yield from _block(value, f"{indent}  ")
        elif isinstance(value, (list, tuple)) and flow and all(map(_is_word, value)):
            yield head
            yield from textwrap.wrap(
                flow,
                _WIDTH,
                initial_indent=f"{indent}  ",
                subsequent_indent=f"{indent}   ",
                break_long_words=False,
                break_on_hyphens=False,
            )
        elif isinstance(value, (list, tuple)):
            yield head
            yield from (f"{indent}  - {_flow(each)}" for each in value)
        else:
            yield f"{head} {flow}"


def _is_word(value: object) -> bool:
    return isinstance(value, str) and " " not in _scalar(value)


def _flow(value: object) -> str | None:
    """On one line; None for what has too much structure for that."""
    if isinstance(value, Mapping):
        if any(each is None or isinstance(each, Mapping) or "\n" in str(each) for each in value.values()):
            return None
        return f"{{{', '.join(f'{_scalar(name)}: {_flow(each)}' for name, each in value.items())}}}"
    if isinstance(value, (list, tuple)):
        return f"[{', '.join(str(_flow(each)) for each in value)}]"
    return _scalar(value) if isinstance(value, str) else str(value).lower()


def _scalar(text: str) -> str:
    if _PLAIN.fullmatch(text) and text.lower() not in _WORDS:
        return text
    if _PRINTABLE.fullmatch(text):
        return f'{_tag(text)}"{text}"'
    import yaml  # `explain` loads this package for its rules, and must work without PyYAML.

    return _tag(text) + yaml.safe_dump(str(text), default_style='"', allow_unicode=True, width=2**30).rstrip(
        "\n"
    )


def _tag(text: str) -> str:
    return "!unsafe " if has_template(text) and not isinstance(text, Template) else ""
