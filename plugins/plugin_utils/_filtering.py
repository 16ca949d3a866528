"""The edge between Ansible's values and plain Python data."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, KeysView, Mapping, Sequence, ValuesView
from datetime import date
from typing import Any

from ansible.errors import AnsibleUndefinedVariable
from jinja2 import Undefined

from ..module_utils._config.hostlist import HostlistError
from ..module_utils._config.writer import RenderError
from . import _ansible

MAX_DEPTH = 32
_OMITTED = object()


def plain(value: object, path: str = "") -> Any:
    """A deep copy made of built-in types alone. `omit` drops its key or entry."""
    result = _plain(value, path, 0)
    return None if result is _OMITTED else result


def _plain(value: Any, path: str, depth: int) -> Any:
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        return _text(value)
    if isinstance(value, int):
        return int(value)
    if isinstance(value, Undefined):
        str(value)  # Lets Ansible report the undefined variable in its own way.
        raise AnsibleUndefinedVariable(f"{path} is undefined")
    if _ansible.is_vaulted(value):
        return _text(value)
    if _ansible.is_omitted(value):
        return _OMITTED
    if isinstance(value, float):
        return float(value)
    if isinstance(value, date) and path.endswith((".StartTime", ".EndTime")):
        return value.isoformat()
    if depth > MAX_DEPTH:
        raise RenderError(path, f"This is nested over {MAX_DEPTH} deep.", "Flatten it.")
    if isinstance(value, Mapping):
        pairs = (
            (_plain(key, path, depth + 1), _plain(each, f"{path}.{key}" if path else str(key), depth + 1))
            for key, each in value.items()
        )
        return {key: each for key, each in pairs if each is not _OMITTED}
    if isinstance(value, (Sequence, Iterator, KeysView, ValuesView)) and not isinstance(value, bytes):
        entries = (_plain(each, f"{path}[{index}]", depth + 1) for index, each in enumerate(value))
        return [each for each in entries if each is not _OMITTED]
    kind = type(value).__name__
    message = f"This is a {kind.removeprefix('_AnsibleTagged').lower()}, which Slurm's files cannot hold."
    raise RenderError(path or "the input", message, "Put it in quotes, or make it a list or mapping.")


def _text(value: object) -> object:
    text = str.__str__(str(value))  # Some subclasses of str survive str().
    return _OMITTED if _ansible.is_omitted(text) else text


def as_filter(function: Callable[..., object]) -> Callable[..., object]:
    """Feed a function plain data, make its refusals Ansible's, and keep its result from being templated."""

    @functools.wraps(function)
    def run(*arguments: object, **options: object) -> object:
        try:
            return _ansible.untemplated(function(*map(plain, arguments), **plain(options)))
        except (RenderError, HostlistError) as error:
            message = str(error)
        raise _ansible.filter_error(message)

    return run
