"""Every rule of the collection, for `slurmwright explain` and for the page that lists them."""

from __future__ import annotations

import re
from importlib import import_module
from pathlib import Path

from ..module_utils._findings import RULES, Rule

_DECLARES = re.compile(r"\bRule\(")


def all_rules() -> list[Rule]:
    """The rules by name. Imports each module that declares some, and no other."""
    plugins = Path(__file__).parent.parent
    package = __name__.rsplit(".", 2)[0]
    for path in (*plugins.glob("module_utils/**/*.py"), *plugins.glob("plugin_utils/**/*.py")):
        if _DECLARES.search(path.read_text(encoding="utf-8")):
            import_module(".".join((package, *path.relative_to(plugins).with_suffix("").parts)))
    return sorted(RULES.values(), key=lambda rule: rule.name)


def examples(rule: Rule) -> list[tuple[str, str]]:
    """Each one's title and lines, with what can't be seen spelt out."""
    if not rule.example:
        return []
    wrong, right, release = rule.example
    return [
        (title, lines.encode("ascii", "backslashreplace").decode().replace("\0", "\\x00"))
        for title, lines in ((f"Wrong on Slurm {release}", wrong), ("Right", right))
    ]


def rules_for_log(text: str) -> list[Rule]:
    """The rules whose fault Slurm reports with this text, or with text that this is a part of."""
    said = " ".join(text.lower().split())
    lengths = {
        rule: max((len(part) for part in map(str.lower, rule.logged) if part in said), default=0)
        for rule in all_rules()
    }
    if found := sorted(filter(lengths.get, lengths), key=lengths.__getitem__, reverse=True):
        return found
    return [rule for rule in lengths if " " in said and any(said in part.lower() for part in rule.logged)]
