"""The reference pages that are made from the code. `make docs` writes them, and a test keeps them current."""

import json
import re
from pathlib import Path

import yaml

from ansible_collections.slurmwright.cluster.plugins.plugin_utils._catalog import rules_page
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._describe.variables import VARIABLES

ROOT = Path(__file__).parents[1]
_SCOPES = {
    "cluster": "## For a cluster\n\nSet each on any of its hosts or groups. Two values are an error.",
    "host": "## For a host or group",
}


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

    class Indented(yaml.SafeDumper):
        def increase_indent(self, flow=False, indentless=False):
            return super().increase_indent(flow)

    text = yaml.dump({"argument_specs": {"main": main}}, Dumper=Indented, sort_keys=False, width=110)
    return f"---\n# Made by `make docs` from the declarations in plugins/plugin_utils.\n{text}"


PAGES = {
    "docs/rules.md": rules_page,
    "docs/variables.md": variables_page,
    "roles/slurm/meta/argument_specs.yml": role_arguments,
}

if __name__ == "__main__":
    for name, page in PAGES.items():
        (ROOT / name).write_text(page())
