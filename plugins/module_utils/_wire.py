"""Typed data as JSON, on its way between the control node, a host and its sandbox.

A reply comes from a host that its users may have taken over, so reading one builds nothing but the data
classes and named tuples of module_utils.
"""

from __future__ import annotations

import base64
import json
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from importlib import import_module
from typing import Any

_PACKAGE = __name__.rsplit(".", 1)[0]
_TYPE = "@"
_BUILT_IN: dict[str, Callable[[Any], object]] = {
    "bytes": base64.b64decode,
    "dict": dict,
    "set": frozenset,
    "tuple": tuple,
}


def dumps(value: object) -> str:
    return json.dumps(_plain(value), separators=(",", ":"))


def loads(text: str | bytes) -> Any:
    return json.loads(text, object_hook=_typed)


def _plain(value: Any) -> object:
    if value is None or isinstance(value, (str, int, float)):
        return value
    if isinstance(value, list):
        return [_plain(each) for each in value]
    if isinstance(value, Mapping):
        if _TYPE not in value and all(isinstance(key, str) for key in value):
            return {key: _plain(each) for key, each in value.items()}
        return {_TYPE: ["dict", [[_plain(key), _plain(each)] for key, each in value.items()]]}
    if isinstance(value, bytes):
        return {_TYPE: ["bytes", base64.b64encode(value).decode()]}
    kind = type(value)
    name = "set" if kind in (set, frozenset) else "tuple" if kind is tuple else _name(kind)
    parts = (getattr(value, each.name) for each in fields(value)) if is_dataclass(value) else value
    return {_TYPE: [name, [_plain(each) for each in parts]]}


def _name(kind: type) -> str:
    return f"{kind.__module__.removeprefix(_PACKAGE)}:{kind.__name__}"


def _typed(data: dict[str, Any]) -> object:
    if _TYPE not in data:
        return data
    name, parts = data[_TYPE]
    return _BUILT_IN[name](parts) if name in _BUILT_IN else _record(name)(*parts)


@cache
def _record(name: str) -> Any:
    module, _, own = name.partition(":")
    kind = getattr(import_module(f"{_PACKAGE}.{module[1:]}"), own)
    if not (
        isinstance(kind, type) and _name(kind) == name and (is_dataclass(kind) or issubclass(kind, tuple))
    ):
        raise ValueError(f"{name} is no record")
    return kind
