"""Every public name, a line each. At a release, `make released` adds the new ones to names.txt."""

import argparse
import json
import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path

from ansible_collections.slurmwright.cluster.plugins.plugin_utils._catalog import all_rules
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._cli import main
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._describe.variables import VARIABLES

ROOT = Path(__file__).parents[2]
RELEASED = Path(__file__).with_suffix(".txt")
_PLACES = {"module": "plugins/modules/[a-z]*.py", "filter": "plugins/filter/*.yml", "role": "roles/*"}


def _documented(kind):
    """What ansible-doc says of each public plugin or role of a kind."""
    names = [f"slurmwright.cluster.{path.stem}" for path in ROOT.glob(_PLACES[kind])]
    shown = subprocess.run(
        [Path(sys.executable).with_name("ansible-doc"), "--json", "-t", kind, *names],
        env={**os.environ, "ANSIBLE_COLLECTIONS_PATH": str(ROOT)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=True,
    )
    return {name.rpartition(".")[2]: each for name, each in json.loads(shown.stdout).items()}


def _nested(entries, below):
    for name, entry in entries.items():
        yield name
        yield from (f"{name}.{inner}" for inner in _nested(entry.get(below, {}), below))
        yield from (f"{name}={choice}" for choice in entry.get("choices", ()))


def _flags(command):
    parser = argparse.ArgumentParser(add_help=False)
    module = "importing" if command == "import" else command
    import_module(f".{module}", main.__package__).add_arguments(parser)
    for action in parser._actions:
        for flag in action.option_strings or [action.dest]:
            yield from (flag, *(f"{flag}={choice}" for choice in action.choices or ()))


def current():
    names = {f"playbook {path.stem}" for path in ROOT.glob("playbooks/*.yml")}
    names |= {f"variable {each.name}: {each.type}" for each in VARIABLES.values()}
    names |= {f"rule {rule.name}" for rule in all_rules()}
    names |= {f"command {command} {flag}" for command in main._COMMANDS for flag in _flags(command)}
    for kind in ("module", "filter"):
        for name, plugin in _documented(kind).items():
            taken = _nested(plugin["doc"].get("options") or {}, "suboptions")
            names |= {f"{kind} {name} takes {each}" for each in taken}
            names |= {f"{kind} {name} returns {each}" for each in _nested(plugin["return"], "contains")}
    for name, role in _documented("role").items():
        taken = _nested(role["entry_points"]["main"]["options"], "options")
        names |= {f"role {name} takes {each}" for each in taken}
    return names


def released():
    return set(RELEASED.read_text().splitlines())


if __name__ == "__main__":
    RELEASED.write_text("".join(f"{name}\n" for name in sorted(released() | current())))
