"""Every rule of the collection, for `slurmwright explain` and for the page that lists them."""

from __future__ import annotations

import re
from importlib import import_module
from pathlib import Path

from ..module_utils._findings import RULES, Rule

_DECLARES = re.compile(r"\bRule\(")
_INTRODUCTION = """\
# Rules

<!-- Written by `make docs` from the rules' declarations. -->

Every check names the rule behind each finding. `slurmwright explain RULE` prints an entry of this page.

To ignore a rule, give its name to `slurmwright check --ignore`, to a module's `ignore_rules`, or to the
playbooks in `slurm_ignore_rules`. The severity shown is the usual one: where the consequence depends on the
release or the place, a finding has its own.

A rule on the text of files has a wrong and a right example. Their lines belong to slurm.conf, until a comment
such as `# gres.conf` names another file. They stand in a cluster with the nodes `n[1-4]`, of 8 CPUs and
8000 MiB each, and the partition `batch`.
"""


def all_rules() -> list[Rule]:
    """The rules by name. Imports each module that declares some, and no other."""
    plugins = Path(__file__).parent.parent
    package = __name__.rsplit(".", 2)[0]
    for path in (*plugins.glob("module_utils/**/*.py"), *plugins.glob("plugin_utils/**/*.py")):
        if _DECLARES.search(path.read_text(encoding="utf-8")):
            import_module(".".join((package, *path.relative_to(plugins).with_suffix("").parts)))
    return sorted(RULES.values(), key=lambda rule: rule.name)


def rules_page() -> str:
    """The content of docs/rules.md."""
    rules = all_rules()
    rows = (
        f"| [`{rule.name}`](#{rule.name}) | {rule.severity} | {_markdown(rule.summary)} |\n" for rule in rules
    )
    entries = (
        f"\n## {rule.name}\n\n{_markdown(rule.summary)}\n\n{_markdown(rule.explanation)}\n{_details(rule)}"
        for rule in rules
    )
    return f"{_INTRODUCTION}\n| Rule | Severity | Summary |\n|---|---|---|\n{''.join(rows)}{''.join(entries)}"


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


def _details(rule: Rule) -> str:
    text = "".join(f"\n{title}:\n\n```text\n{lines}\n```\n" for title, lines in examples(rule))
    return text + (
        f"\nSlurm says: {', '.join(f'`{part}`' for part in rule.logged)}.\n" if rule.logged else ""
    )


def _markdown(text: str) -> str:
    return re.sub(r"(`[^`]*`)|([*<|\[])", lambda match: match[1] or f"\\{match[2]}", text)
