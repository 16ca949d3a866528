"""Who may import whom under plugins/. Imports inside functions, and those for type checking, count too."""

import ast
import sys
from importlib import import_module
from pathlib import Path

from ansible_collections.slurmwright.cluster.plugins.module_utils._steps.step import Step

PLUGINS = Path(__file__).parents[1] / "plugins"
PACKAGE = "ansible_collections.slurmwright.cluster.plugins"
# A package imports only from the lines above its own, so there is no cycle. Plugins import from them all.
LAYERS = {
    "module_utils": """
        _config _findings _wire
        _files_option _host _topology
        _accounting _fabric _rules _slurm _store
        _deploy _doctor _maintenance _reservations _trial
        _canary
        _rehearsal _upgrade
        _steps
    """,
    "plugin_utils": """
        _ansible _catalog _conversion _engine _picture _rendered _reports
        _topology
        _change _describe _fabric _filtering
        _hostvars _import _run _stray_variables _summary
        _cli _database
        _annotations _checks
        _plan
        _doctor _maintenance _upgrade
        _workflows
    """,
}
LINES = [
    [f"{room}.{name}" for name in line.split()] for room, text in LAYERS.items() for line in text.splitlines()
]
RANKS = {name: rank for rank, line in enumerate(LINES) for name in line}
TREES = {
    ".".join(path.relative_to(PLUGINS).with_suffix("").parts): ast.parse(path.read_bytes())
    for path in sorted(PLUGINS.rglob("*.py"))
    if path.read_bytes()
}
ON_HOSTS = [name for name in TREES if name.startswith("module_utils.")]


def named_by(importer, tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (each.name.removeprefix(f"{PACKAGE}.") for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = ".".join([*importer.split(".")[: -node.level], *filter(None, [node.module])])
            base = base.removeprefix(f"{PACKAGE}.")
            yield from (
                f"{base}.{each.name}" if f"{base}.{each.name}" in TREES else base for each in node.names
            )


IMPORTS = {name: set(named_by(name, tree)) for name, tree in TREES.items()}


def package_of(name):
    return ".".join(name.split(".")[:2])


def shipped_with(*modules):
    found, ahead = set(), list(modules)
    while ahead:
        if (name := ahead.pop()) not in found:
            found.add(name)
            ahead += IMPORTS[name] & TREES.keys()
    return found


def test_each_package_has_a_layer():
    assert {package_of(name) for name in TREES if name.startswith(tuple(LAYERS))} == RANKS.keys()


def test_imports_lead_only_to_lower_layers():
    def rank(name):
        return RANKS.get(package_of(name), len(LINES))

    assert [
        f"{name} imports {other}"
        for name in TREES
        for other in sorted(IMPORTS[name] & TREES.keys())
        if package_of(other) != package_of(name) and rank(other) >= rank(name)
    ] == []


def test_some_module_ships_each_file_of_module_utils():
    shipped = shipped_with(*(name for name in TREES if name.startswith("modules.")))

    assert [name for name in ON_HOSTS if name not in shipped] == []
    assert [name for name in shipped if not name.startswith(("modules.", "module_utils."))] == []


def test_hosts_need_only_the_standard_library():
    def is_foreign(name):
        return name not in ON_HOSTS and name.partition(".")[0] not in sys.stdlib_module_names

    def is_optional(node):
        return isinstance(node, ast.Try) and "ImportError" in [
            ast.unparse(each.type) for each in node.handlers
        ]

    reader = "module_utils._topology.yaml_syntax"
    assert [(name, each) for name in ON_HOSTS for each in IMPORTS[name] if is_foreign(each)] == [
        (reader, "yaml")
    ]
    guarded = [
        each for node in ast.walk(TREES[reader]) if is_optional(node) for each in named_by(reader, node)
    ]
    assert guarded.count("yaml") == list(named_by(reader, TREES[reader])).count("yaml")


def test_the_engine_knows_nothing_of_slurm():
    engine = {name for name in TREES if package_of(name) == "plugin_utils._engine"}

    assert shipped_with(*engine) - engine == {
        "module_utils._findings",
        "module_utils._steps.step",
        "module_utils._wire",
    }


def test_the_module_that_a_step_names_ships_it():
    for name in ON_HOSTS:
        import_module(f"{PACKAGE}.{name}")
    steps = [each for each in Step.__subclasses__() if each.__module__.startswith(PACKAGE)]

    assert steps
    for step in steps:  # The list grows meanwhile.
        steps += step.__subclasses__()
        assert step.__module__.removeprefix(f"{PACKAGE}.") in shipped_with(f"modules.{step.module}"), step
        assert step.title, step
        assert step.doing, step
