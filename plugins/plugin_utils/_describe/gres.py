"""Generic resources."""

from __future__ import annotations

from ...module_utils._config import values
from .model import Model
from .variable import Variable

VARIABLES: tuple[Variable, ...] = ()


def contribute(model: Model) -> None:
    declared = {node.get("Gres", "") for node in model.nodes.values()}
    for name in sorted({item.partition(":")[0] for each in declared for item in values.items(each)}):
        model.need("GresTypes", name, "A node's Gres")
