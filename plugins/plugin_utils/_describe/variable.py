"""How an inventory variable is declared, and how its value is brought to its type."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from typing import Any, Literal

from ...module_utils._config.writer import RenderError, describe, mapping

_WORDS = {
    **dict.fromkeys(("true", "yes", "on", "1"), True),
    **dict.fromkeys(("false", "no", "off", "0"), False),
}


@dataclass(frozen=True)
class Variable:
    name: str
    scope: Literal["cluster", "host"]
    """A cluster's variable has one value, on whichever of its hosts it is set."""
    type: Literal["str", "int", "bool", "dict", "list", "raw"]
    default: Any
    secret: bool = False
    description: str = ""
    choices: tuple[str, ...] = ()

    def means(self, description: str) -> Variable:
        return replace(self, description=description)

    def read(self, value: object) -> Any:
        """INI inventories and -e give everything as text, so text that is clearly of the type will do."""
        if value is None:
            return self.default
        if self.choices:
            if (word := str(value).strip().lower()) in self.choices:
                return word
            message = f"This must be {' or '.join(self.choices)}, not {str(value)[:60]!r}."
            raise RenderError(self.name, message, f"Write one of them. Unset, it is {self.default}.")
        if self.type == "raw":
            return value
        if self.type == "dict":
            return mapping(value, self.name)
        if self.type == "list" and isinstance(value, list):
            return value
        if self.type == "list" and type(value) is int:
            return [value]
        if self.type == "list" and isinstance(value, str):
            return [item.strip() for item in re.split(r",(?![^\[\],]*(?:,[\d-]*)*\])", value) if item.strip()]
        if self.type == "bool" and str(value).strip().lower() in _WORDS:
            return _WORDS[str(value).strip().lower()]
        if self.type == "int" and re.fullmatch(r"[0-9]{1,18}", str(value).strip()):
            return int(str(value))
        if self.type == "str" and isinstance(value, (str, int)) and not isinstance(value, bool):
            return str(value).strip()
        wanted, fix = {
            "list": ("a list", "Write [first, second]."),
            "bool": ("a boolean", "Write true or false."),
            "int": ("a whole number", "Write it without sign or unit."),
            "str": ("text", "Write one value, in quotes."),
        }[self.type]
        raise RenderError(self.name, f"This must be {wanted}, not {describe(value)} like this.", fix)
