"""namespace.yaml, which slurmd reads for namespace/linux."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from .._config import values
from .._config.plugin_files import NAMESPACES
from .._config.syntax import Pair
from .._findings import Example, Finding, Rule
from .._topology.names import Names
from .._topology.yaml_syntax import Value, conform, parse
from .context import Context
from .document import report_problem
from .node_names import foreign_nodes
from .secrets import quote
from .settings import MISSING_SETTING

_START = (
    f"NamespaceType=namespace/linux\nPrologFlags=Contain\n# {NAMESPACES}\ndefaults:\n  base_path: /scratch"
)
YAML_INVALID = Rule(
    "namespace-yaml-invalid",
    "error",
    "slurmd cannot load namespace.yaml.",
    "The file is a mapping with `defaults` and `node_confs`, and each entry of `node_confs` has `nodes` and "
    "`options`.",
    Example(f"{_START}\nnode_confs:\n  - nodes: n1", _START, "26.05"),
    ("Something wrong with reading namespace.yaml",),
)
YAML_IGNORED = Rule(
    "namespace-yaml-ignored",
    "warning",
    "slurmd skips part of namespace.yaml, or can't use it.",
    "It drops unknown keys, the first of two equal keys, and flags that it does not know. A base path "
    "must be absolute, and may not be, or hold, a folder that is made private.",
    Example(f"{_START}\n  auto_basepath: true", f"{_START}\n  auto_base_path: true", "26.05"),
)
YAML_UNCHECKED = Rule(
    "namespace-yaml-unchecked",
    "warning",
    "namespace.yaml could not be checked on this host.",
    "Reading the file needs PyYAML in the Python that runs the check. Slurm itself does not need it.",
)

_WAITS = ("clone_ns_script_wait", "clone_ns_epilog_wait")
_TEXTS = "auto_base_path base_path clone_ns_epilog clone_ns_script dirs disable_bpf_token init_script shared"
_FLAGS = ("CLONE_NEWNS", "CLONE_NEWPID", "CLONE_NEWUSER")


def check_namespaces(context: Context) -> Iterator[Finding]:
    names = Names(None, context.release, NAMESPACES, "slurmd")
    options: dict[str, Any] = dict.fromkeys((*_TEXTS.split(), *_WAITS, "user_ns_script"), str)
    options["clone_ns_flags"] = [str]
    if context.release >= (26, 5):
        options["dir_confs"] = [dict.fromkeys(("path", "base_path", "options", "tmpfs"), str)]
    shape = {"defaults": options, "node_confs": [{"nodes": [str], "options": options}]}
    document = parse(context.files[NAMESPACES], names)
    if document and (document.items or document.fields or document.text):
        document = conform(document, shape, "the file", names)
    if document and not names.failures:
        yield from _entries(context, document, names)
    for problem in names.problems:
        yield from report_problem(context, problem)


def _entries(context: Context, document: Value, names: Names) -> Iterator[Finding]:
    defaults = document.fields["defaults"].fields if "defaults" in document.fields else {}
    _options(defaults, names)
    based = "base_path" in defaults
    for entry in document.each("node_confs"):
        if lacking := [key for key in ("nodes", "options") if key not in entry.fields]:
            names.refuse(entry.place, f"This entry has no `{lacking[0]}`", "Give it `nodes` and `options`.")
            continue
        based = based or "base_path" in entry.fields["options"].fields
        _options({**defaults, **entry.fields["options"].fields}, names)
        for each in entry.each("nodes"):
            pair = Pair("nodes", each.text, NAMESPACES, each.place.line or 0)
            yield from foreign_nodes(context, pair, names.expand(each.text, each.place))
    if not based and not names.problems:
        message = "No base_path is set, so jobs would get no namespace."
        yield MISSING_SETTING.finding(message, "Add it to `defaults`.", file=NAMESPACES, severity="warning")


def _options(options: dict[str, Value], names: Names) -> None:
    for value in (options[key] for key in _WAITS if key in options):
        if any(map(str.isalpha, value.text)) and value.text.lower() not in ("null", "inf", "infinite"):
            names.refuse(value.place, f"`{quote(value.text)}` is no number", "Write seconds, with no unit.")
    for flag in options["clone_ns_flags"].items if "clone_ns_flags" in options else ():
        if not all(word.strip() in _FLAGS for word in values.items(flag.text.upper())):
            message = f"slurmd would ignore a flag in `{quote(flag.text)}`."
            names.yaml_problem("ignored", flag.place, message, f"The flags are {', '.join(_FLAGS)}.")
    private = values.items(options["dirs"].text if "dirs" in options else "/tmp,/dev/shm")
    if "dir_confs" in options:
        entries = options["dir_confs"].items
        private = [each.fields["path"].text for each in entries if "path" in each.fields]
        if len(set(private)) < len(entries):
            names.refuse(
                options["dir_confs"].place, "An entry has no path, or another's", "Give each its own `path`."
            )
    base = options.get("base_path")
    if base and base.text.startswith("/") and any(f"{each}/".startswith(f"{base.text}/") for each in private):
        what = f"{quote(base.text)} is, or holds, a folder that is made private"
        message = f"{what}, on which most builds of slurmd exit."
        names.yaml_problem("ignored", base.place, message, "Choose a folder of its own.")
    elif base and base.text and not base.text.lower().startswith(("/", "none")):
        message = f"The base path {quote(base.text)} is not absolute, so each job would fail."
        names.yaml_problem("ignored", base.place, message, "Write the whole path.")
