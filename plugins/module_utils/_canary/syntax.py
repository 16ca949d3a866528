"""Whether this host could run a script at all, found out without running it."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from .._findings import Finding, Rule
from .._host.commands import find_program, run
from .._store.files import File, read_files

SCRIPT_BROKEN = Rule(
    "script-broken",
    "error",
    "A script's interpreter is missing from a host that would run it, or finds a syntax error in it.",
    "A prolog or epilog that cannot run drains each node at its first job, and a task prolog fails every "
    "task. Shell and Python scripts are parsed, and not run.",
)

_SHELL = re.compile(r"(ba|da|k|z)?sh")
_PYTHON = re.compile(r"(platform-)?python[\d.]*")
_COMPILE = "import sys; compile(sys.stdin.read(), 'script', 'exec')"


def new_scripts(scripts: Mapping[str, File]) -> dict[str, File]:
    """Those of the staged ones that the host does not have yet."""
    present = read_files(Path("/"), scripts)
    return {
        path: file for path, file in scripts.items() if present.get(path, File(b"")).content != file.content
    }


def check_scripts(files: Mapping[str, File]) -> Iterator[Finding]:
    """`files` are by path. Those that are no scripts are passed over."""
    for path, file in files.items():
        text = file.content.decode(errors="replace")
        if text.startswith("#!") and (trouble := _trouble(text)):
            yield SCRIPT_BROKEN.finding(
                f"{trouble}.", "Correct the script, or install what it needs.", file=path
            )


def _trouble(text: str) -> str:
    program, *arguments = text.partition("\n")[0][2:].split() or [""]
    found = program if os.path.isfile(program) and os.access(program, os.X_OK) else None
    if found and os.path.basename(program) == "env":
        program = next((each for each in arguments if each[0] != "-" and "=" not in each), program)
        found = find_program(program)
    if not found:
        return f"Its interpreter {program} is not on this host"
    name = os.path.basename(program)
    if _SHELL.fullmatch(name):
        # A script may turn these patterns on, which parsing alone would not see.
        done = run([found, *(["-O", "extglob"] if name == "bash" else []), "-n"], stdin=text)
    elif _PYTHON.fullmatch(name):
        done = run([found, "-c", _COMPILE], stdin=text)
    else:
        return ""
    if not done.status:
        return ""
    # Only the first words, since an interpreter goes on to quote the line, which may hold a secret.
    said = re.search(
        r"(?:Syntax|Indentation|Tab)Error.*|[Ss]yntax error[^`\"'(\n]*|unexpected EOF", done.stderr
    )
    line = re.findall(r"(?:line |: )(\d+)\b", done.stderr)[-1:]
    where = f" at line {line[0]}" if line else ""
    return f"{name} cannot parse it{where}: {said[0].strip(' :') if said else 'syntax error'}"
