"""YAML as Slurm reads it: every scalar is text, aliases are refused and unknown keys are skipped."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Union

from .._config import keys
from .model import Place
from .names import Names

MAX_CHARACTERS = 8 * 2**20
MAX_DEPTH = 32
_MAX_GUESSES = 50

Shape = Union[type[str], Mapping[str, Any], list[Any], tuple[Any, ...]]
"""`str`, a mapping from key to shape, a list of one shape, or a tuple of alternatives."""


@dataclass
class Value:
    """A scalar's text, a list's items or a mapping's fields."""

    kind: type
    place: Place
    text: str = ""
    items: list[Value] = field(default_factory=list)
    fields: dict[str, Value] = field(default_factory=dict)

    def each(self, key: str) -> list[Value]:
        """The items of a field that has been conformed to a list."""
        return self.fields[key].items if key in self.fields else []


def parse(text: str, names: Names) -> Value | None:
    """The file's first document, or None with the reason in `names.problems`."""
    whole = Place(names.yaml)
    if len(text) > MAX_CHARACTERS:
        names.too_large(whole, f"{names.yaml} is over {MAX_CHARACTERS >> 20} MiB.")
        return None
    try:
        import yaml
    except ImportError:
        message = f"{names.yaml} was not checked, since this Python lacks PyYAML."
        names.yaml_problem("unchecked", whole, message, "Install the package python3-yaml.")
        return None
    try:
        return _build(yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)), names)
    except (yaml.YAMLError, UnicodeError) as error:
        mark = getattr(error, "problem_mark", None)
        cause = getattr(error, "problem", None) or str(error).partition("\n")[0]
        fix = "Indent with spaces, and put a hostlist in quotes where it stands inside { } or [ ]."
        names.refuse(Place(names.yaml, mark and mark.line + 1), f"This is not YAML ({cause})", fix)
        return None


def _build(events: Iterator[Any], names: Names) -> Value | None:
    top = Value(list, Place(names.yaml))
    unclosed = [top]
    for event in events:
        kind, place = type(event).__name__, Place(names.yaml, event.start_mark.line + 1)
        if kind == "DocumentStartEvent" and top.items:
            message = "Slurm reads only the first YAML document, so it would ignore all from here on."
            names.yaml_problem("ignored", place, message, "Remove this `---`.")
            break
        if kind == "AliasEvent":
            names.refuse(
                place, f"Slurm reads no YAML aliases such as *{event.anchor}", "Write the value out."
            )
            return None
        if kind == "ScalarEvent":
            unclosed[-1].items.append(Value(str, place, event.value))
        elif kind in ("SequenceStartEvent", "MappingStartEvent"):
            if len(unclosed) > MAX_DEPTH:
                names.too_large(place, f"This is nested over {MAX_DEPTH} deep.")
                return None
            unclosed[-1].items.append(Value(list if kind.startswith("Sequence") else dict, place))
            unclosed.append(unclosed[-1].items[-1])
        elif kind in ("SequenceEndEvent", "MappingEndEvent"):
            closed = unclosed.pop()
            if closed.kind is dict:
                _pair_up(closed, names)
    return top.items[0] if top.items else Value(str, top.place)


def _pair_up(mapping: Value, names: Names) -> None:
    for key, value in zip(mapping.items[::2], mapping.items[1::2]):
        if key.kind is not str:
            message = f"A key must be plain text, or {names.daemon} does not start."
            names.yaml_problem("invalid", key.place, message, "Quote it, or render the template.")
            continue
        if key.text in mapping.fields:
            message = f"`{key.text[:60]}` is given twice here, and Slurm would use only the last."
            fix = "Start the next entry with `- `, or remove one."
            names.yaml_problem("ignored", key.place, message, fix)
        value.place = key.place
        mapping.fields[key.text] = value
    mapping.items = []


def conform(value: Value, shape: Shape, label: str, names: Names) -> Value | None:
    """Keep of a value what fits a shape. Where Slurm expects a list, it also takes a single item."""
    if isinstance(shape, tuple):
        shape = shape[1] if value.kind is dict else shape[0]
    if isinstance(shape, list):
        if value.kind is list or value.kind is _kind(shape[0]):
            items = value.items if value.kind is list else [value]
            entries = (conform(item, shape[0], f"An entry of {label}", names) for item in items)
            return Value(list, value.place, items=[entry for entry in entries if entry])
    elif value.kind is _kind(shape):
        if isinstance(shape, Mapping):
            value.fields = dict(_known_fields(value, shape, names))
        return value
    words: dict[type, str] = {str: "text" if value.text else "empty", list: "a list", dict: "a mapping"}
    wanted = {**words, str: "text"}[_kind(shape)]
    label = label[0].upper() + label[1:]
    message = f"{label} is {words[value.kind]}, not {wanted}, so {names.daemon} would not start."
    fix = 'Write one value; several names form a hostlist such as "n[1-4],m1".'
    if shape is not str:
        fix = f"Follow the layout in `man {names.yaml}`, and check the indentation."
    names.yaml_problem("invalid", value.place, message, fix)
    return None


def _kind(shape: Shape) -> type:
    return dict if isinstance(shape, Mapping) else list if isinstance(shape, list) else str


def _known_fields(mapping: Value, shape: Mapping[str, Any], names: Names) -> Iterator[tuple[str, Value]]:
    for key, value in mapping.fields.items():
        if key not in shape:
            guess = keys.closest(key, shape) if len(names.problems) < _MAX_GUESSES else None
            fix = f"Did you mean {guess}?" if guess else f"The keys here are {', '.join(shape)}."
            message = f"Slurm {names.release} does not know `{key[:60]}` here, and would skip it silently."
            names.yaml_problem("ignored", value.place, message, fix)
        elif fitted := conform(value, shape[key], f"`{key}`", names):
            yield key, fitted
