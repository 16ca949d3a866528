"""The examples that ansible-doc shows for the modules."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml

_MODULES = Path(__file__).parents[2] / "plugins/modules"
_EXAMPLES = re.compile(r'^EXAMPLES = r"""(.*?)"""', re.MULTILINE | re.DOTALL)


def module_examples(chosen: Callable[[str], bool]) -> list[Any]:
    """The tasks of the public modules whose names are chosen."""
    texts = (each.read_text() for each in sorted(_MODULES.glob("[a-z]*.py")) if chosen(each.stem))
    return [task for text in texts for task in yaml.safe_load(_EXAMPLES.findall(text)[0])]
