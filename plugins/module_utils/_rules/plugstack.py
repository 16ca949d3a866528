"""plugstack.conf and the files that it includes."""

from __future__ import annotations

import glob
import re
from collections.abc import Iterator

from .._config.document import MAX_INCLUDE_DEPTH, MAX_INCLUDES
from .._config.plugin_files import PLUGSTACK, PLUGSTACK_FOLDER, StackLine, matches, stack_lines
from .._findings import Example, Finding, Rule, Severity
from .context import Context
from .document import INCLUDE_CYCLE, INCLUDE_MISSING, LIMIT_EXCEEDED
from .plugin_files import FILE_MISSING, FILE_UNUSED
from .secrets import quote, show

PLUGSTACK_INVALID = Rule(
    "plugstack-invalid",
    "warning",
    "A line of plugstack.conf loads no plugin.",
    "A line is `required`, `optional` or `include` in lower case, a path, and any arguments. Slurm skips "
    "other lines, so jobs run without the plugin. A required path that can't be a plugin's is an error, "
    "since slurmd exits on it.",
    Example("# plugstack.conf\nrequire /opt/site/spank.so", "# plugstack.conf\nrequired /opt/site/spank.so"),
    ("spank: Invalid option", "Invalid line. Ignoring", "Failed to load plugin", "refusing to load a second"),
)

_KINDS = ("required", "optional", "include")
_NO_PLUGIN = re.compile(r"""[*?"'\r]|[/,;]$|\{\{|^[$~]""")
_MAX_COMPARISONS = 2_000_000


def check_plugstack(context: Context) -> Iterator[Finding]:
    pair = context.pair("PlugStackConfig")
    first = matches(context.files, pair.value if pair else PLUGSTACK)
    stack = _Stack(context)
    if first:
        yield from stack.read(first[0], ())
    if pair and not first:
        if "/" not in pair.value and context.trusts("PlugStackConfig") and context.absent(pair.value):
            message = f"{show(pair)} is not there, so Slurm would load no SPANK plugin."
            yield context.report(FILE_MISSING, pair, message, "Write the file's whole path.")
    elif context.trusts("PlugStackConfig") and (first or context.absent(PLUGSTACK)) and stack.sound:
        for name in (
            *matches(context.files, PLUGSTACK),
            *matches(context.files, f"{PLUGSTACK_FOLDER}/*.conf"),
        ):
            if name not in stack.files and any(stack_lines(name, context.files[name])):
                message = "Nothing leads Slurm to this file, so jobs would run without its plugins."
                fix = f"Add `include {name}` to {first[0] if first else PLUGSTACK}."
                yield FILE_UNUSED.finding(message, fix, file=name)


class _Stack:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.files: set[str] = set()
        self.plugins: set[str] = set()
        self.includes = 0
        self.sound = True

    def read(self, name: str, ancestors: tuple[str, ...]) -> Iterator[Finding]:
        self.files.add(name)
        for line in stack_lines(name, self.context.files[name]):
            kind, path = (*line.words, "")[:2]
            if kind not in _KINDS or not path:
                usual = "Write required or optional, and the path."
                fix = usual if kind in _KINDS else self.context.suggest(kind, _KINDS, PLUGSTACK, usual)
                if kind != "\r":
                    message = "Slurm would skip this line, and run jobs without what it names."
                    yield self.report(PLUGSTACK_INVALID, line, message, fix)
            elif kind == "include":
                yield from self.include(line, path, (*ancestors, name))
            elif _NO_PLUGIN.search(path):
                effect = "slurmd would not start" if kind == "required" else "jobs would run without it"
                message = f"`{quote(path)}` is not the path of a plugin, so {effect}."
                fix = "Name one file, without quotes or wildcards, and save with LF line ends."
                yield self.report(
                    PLUGSTACK_INVALID, line, message, fix, "error" if kind == "required" else None
                )
            elif path in self.plugins:
                message = f"{quote(path)} is loaded already, so Slurm would skip this line and its arguments."
                yield self.report(PLUGSTACK_INVALID, line, message, "Keep one line for each plugin.")
            else:
                self.plugins.add(path)

    def include(self, line: StackLine, path: str, ancestors: tuple[str, ...]) -> Iterator[Finding]:
        self.includes += 1
        most = min(MAX_INCLUDES, _MAX_COMPARISONS // len(self.context.files))
        if len(ancestors) > MAX_INCLUDE_DEPTH or self.includes > most:
            if self.includes <= most + 1:
                message = f"Includes are nested over {MAX_INCLUDE_DEPTH} deep, or number over {most:,}."
                yield self.report(LIMIT_EXCEEDED, line, message, "Use fewer files.")
            return
        names = matches(self.context.files, path, line.file)
        relative = not path.startswith("/") and not glob.has_magic(path)
        if not names and ("\r" in path or (relative and self.context.absent(path))):
            message = f"There is no file {quote(path)}, so jobs would run without its plugins."
            yield self.report(INCLUDE_MISSING, line, message, "Create it, or correct the path.", "warning")
        elif not names and self.context.is_folder(path):
            message = f"{quote(path)} is a folder, of which Slurm would read nothing."
            yield self.report(PLUGSTACK_INVALID, line, message, "End the path in /*.conf.")
        for name in names:
            # Seen from a folder elsewhere, an absolute path that ends in plugstack.conf is another file.
            unsure = path.startswith("/") and name == ancestors[0] and "/" not in name
            if name in ancestors and (not unsure or path.startswith("/etc/slurm/")):
                subject = "If the path means this folder, this" if unsure else "This"
                message = f"{subject} includes {name} again and again, so slurmd would not start."
                fix = "Narrow the pattern, or remove the line."
                severity: Severity | None = "warning" if unsure else None
                yield self.report(INCLUDE_CYCLE, line, message, fix, severity)
            elif name not in self.files:
                yield from self.read(name, ancestors)

    def report(
        self, rule: Rule, line: StackLine, message: str, fix: str, severity: Severity | None = None
    ) -> Finding:
        self.sound = False
        return rule.finding(message, fix, file=line.file, line=line.line, severity=severity)
