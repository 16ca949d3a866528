"""The reference pages that are made from the code. `make docs` writes them, and a test keeps them current."""

import json
import re
from pathlib import Path

import yaml

from ansible_collections.slurmwright.cluster.plugins.plugin_utils._catalog import all_rules, examples
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._describe.variables import VARIABLES
from tests.generated_schema import schema_text

ROOT = Path(__file__).parents[1]
_SCOPES = {
    "cluster": "## For a cluster\n\nSet each on any of its hosts or groups. Two values are an error.",
    "host": "## For a host or group",
}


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


def _details(rule):
    text = "".join(f"\n{title}:\n\n```text\n{lines}\n```\n" for title, lines in examples(rule))
    return text + (
        f"\nSlurm says: {', '.join(f'`{part}`' for part in rule.logged)}.\n" if rule.logged else ""
    )


def _markdown(text: str) -> str:
    return re.sub(r"(`[^`]*`)|([*<|\[])", lambda match: match[1] or f"\\{match[2]}", text)


def variables_page():
    lines = [
        "# Variables",
        "",
        "<!-- Made by `make docs` from the declarations in plugins/plugin_utils. -->",
        "",
        "All are optional. Slurm's keys keep Slurm's spelling, in any letter case.",
    ]
    for scope, heading in _SCOPES.items():
        lines += ["", heading, "", "| Variable | Type | Default | Meaning |", "|---|---|---|---|"]
        for each in VARIABLES.values():
            if each.scope == scope:
                default = "" if each.default in (None, "", [], {}) else f"`{json.dumps(each.default)}`"
                meaning = each.description.replace("|", "\\|")
                lines.append(f"| `{each.name}` | {each.type} | {default} | {meaning} |")
    return "\n".join(lines) + "\n"


def role_arguments():
    """All are `raw`: the role judges the values itself, with errors that name the cause and the fix."""
    options = {
        each.name: {"description": re.sub(r"`([^`]*)`", r"C(\1)", each.description), "type": "raw"}
        for each in VARIABLES.values()
    }
    main = {
        "short_description": "Install a Slurm cluster, and make every later change to it",
        "description": "Does all that the playbook install does, within a play of your own.",
        "author": "The Slurmwright maintainers",
        "options": options,
    }
    return _yaml({"argument_specs": {"main": main}}, "the declarations in plugins/plugin_utils")


_SECTIONS = {"New:": "minor_changes", "Corrected:": "bugfixes", "When you upgrade:": "breaking_changes"}


def changelog():
    """CHANGELOG.md in the format that Galaxy and Ansible's documentation tools read."""
    releases = {}
    for entry in (ROOT / "CHANGELOG.md").read_text().split("\n## ")[1:]:
        heading, *paragraphs = (each.strip() for each in entry.split("\n\n"))
        changes, section = {}, None
        for paragraph in paragraphs:
            if paragraph.startswith("- "):
                changes.setdefault(section, []).extend(map(_rst, re.split(r"(?m)^- ", paragraph)[1:]))
            elif paragraph.endswith(":"):
                section = _SECTIONS[paragraph]
            else:
                changes["release_summary"] = _rst(paragraph)
        version, date = heading.split()
        releases[version] = {"release_date": date.strip("()"), "changes": changes}
    return _yaml({"ancestor": None, "releases": dict(reversed(releases.items()))}, "CHANGELOG.md")


def _rst(markdown):
    unlinked = re.sub(r"\[([^]]*)\]\([^)]*\)", r"\1", " ".join(markdown.split()))
    return unlinked.replace("`", "``")


class _Indented(yaml.SafeDumper):
    def increase_indent(self, flow=False, indentless=False):
        return super().increase_indent(flow)


def _yaml(data, source):
    text = yaml.dump(data, Dumper=_Indented, sort_keys=False, width=110)
    return f"---\n# Made by `make docs` from {source}.\n{text}"


PAGES = {
    "changelogs/changelog.yaml": changelog,
    "meta/inventory.schema.json": schema_text,
    "docs/rules.md": rules_page,
    "docs/variables.md": variables_page,
    "roles/slurm/meta/argument_specs.yml": role_arguments,
}

if __name__ == "__main__":
    for name, page in PAGES.items():
        (ROOT / name).write_text(page())
