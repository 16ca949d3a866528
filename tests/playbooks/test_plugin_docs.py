"""Every plugin is in ansible-doc, and the filters' examples run. The default scenario runs the modules'."""

import json
from pathlib import Path

import yaml

PLUGINS = Path(__file__).parents[2] / "plugins"
FILTERS = [
    "from_slurm_conf",
    "from_topology_conf",
    "hostlist_expand",
    "hostlist_fold",
    "to_slurm_conf",
    "to_topology_conf",
]
MODULES = [path.stem for path in PLUGINS.glob("modules/[a-z]*.py")]


def examples(ansible, kind, names):
    output = ansible("doc", "--json", "-t", kind, *(f"slurmwright.cluster.{name}" for name in names))
    docs = json.JSONDecoder().raw_decode(output, output.index("{\n"))[0]
    assert len(docs) == len(names)
    assert all(each["doc"]["description"] and each["return"] for each in docs.values())
    return {name.rpartition(".")[2]: yaml.safe_load(each["examples"]) for name, each in docs.items()}


def test_every_module_is_documented_with_examples(ansible):
    assert all(examples(ansible, "module", MODULES).values())


def test_examples_run(ansible, tmp_path):
    found = examples(ansible, "filter", FILTERS)
    tasks = [task for each in found.values() for task in each]
    (tmp_path / "play.yml").write_text(
        yaml.safe_dump([{"hosts": "localhost", "gather_facts": False, "tasks": tasks}])
    )

    assert f"ok={len(tasks)} " in ansible("playbook", "play.yml")


def test_role_defaults_match_their_argument_specs():
    for role in (PLUGINS.parent / "roles").iterdir():
        options = yaml.safe_load((role / "meta/argument_specs.yml").read_text())["argument_specs"]["main"][
            "options"
        ]
        place = role / "defaults/main.yml"
        defaults = yaml.safe_load(place.read_text()) if place.exists() else {}
        assert defaults == {name: each["default"] for name, each in options.items() if "default" in each}
