"""The reference pages that are made from the code. `make docs` writes them, and a test keeps them current."""

import json
from pathlib import Path

from ansible_collections.slurmwright.cluster.plugins.plugin_utils._catalog import rules_page
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._describe.variables import VARIABLES

DOCS = Path(__file__).parents[1] / "docs"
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


PAGES = {"rules.md": rules_page, "variables.md": variables_page}

if __name__ == "__main__":
    for name, page in PAGES.items():
        (DOCS / name).write_text(page())
