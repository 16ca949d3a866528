"""Keys that name a program, which Slurm runs as it stands: without a shell, and with arguments of its own."""

from __future__ import annotations

import glob
import posixpath
import re
from collections.abc import Iterator

from .._config.keys import Key
from .._config.syntax import Pair
from .._findings import Example, Finding, Rule
from .context import Context
from .secrets import show

PROGRAM_MALFORMED = Rule(
    "program-malformed",
    "warning",
    "A program is given with arguments, or as a pattern, a list, a folder or a script that can't be run.",
    "Slurm takes the whole value for the path of one file. Only Prolog and Epilog may be patterns, and only "
    "RebootProgram may have arguments. A script needs #! and its interpreter on the first line, and LF line "
    "ends. A prolog or epilog that can't be run, or a pattern that matches nothing, fails the job or drains "
    "its node. Where a daemon exits on it, this is an error.",
    Example("Prolog=/etc/slurm/prolog.d/", "Prolog=/etc/slurm/prolog.d/*"),
    (
        "can not be executed",
        "Prolog error",
        "prolog failed",
        "Invalid PrologSlurmctld",
        "Failed to stat the archive script",
    ),
)

_DRAINS = "drain each node at its first job"
_EFFECTS = {
    **dict.fromkeys(("Prolog", "Epilog"), _DRAINS),
    **dict.fromkeys(("TaskProlog", "SrunProlog"), "fail to run it for each task or step"),
    **dict.fromkeys(("ResumeProgram", "SuspendProgram"), "turn power saving off"),
}
_OTHERS = """ArchiveScript CloneNSEpilog CloneNSScript EpilogSlurmctld HealthCheckProgram Helper InitScript
    JobCompPassScript MailProg PrologSlurmctld RebootProgram ResumeFailProgram ResvEpilog ResvProlog
    SlurmctldPrimaryOffProg SlurmctldPrimaryOnProg SrunEpilog StoragePassScript TaskEpilog
    UnkillableStepProgram"""
_PROGRAMS = frozenset((*_EFFECTS, *_OTHERS.split()))
_FATAL_FROM = {"ArchiveScript": (22, 5), "PrologSlurmctld": (23, 2), "EpilogSlurmctld": (23, 2)}
# A blank may be part of a folder's name, but then a slash follows it.
_ARGUMENTS = re.compile(r"\s[-/<>|&$%]|\s[^/]*$")


def check_program(context: Context, key: Key, pair: Pair) -> Iterator[Finding]:
    script = key.name == "JobCompLoc" and context.loads("JobCompType", "script")
    if (key.name not in _PROGRAMS and not script) or context.has_cause(pair) or not context.accepted(pair):
        return
    path, effect = pair.value, f"Slurm would {_EFFECTS.get(key.name, 'never run it')}"
    takes_patterns = key.name in ("Prolog", "Epilog")
    if _ARGUMENTS.search(path):
        if key.name == "RebootProgram":
            return
        what, fix = "has arguments", "Name a script that calls the program with them."
    elif re.search("[,;:]/", path):
        what, fix = "is a list", "Name one script that calls the others."
    elif re.search(r"[*?\[]", path) and (not takes_patterns or path.endswith("/")):
        what, fix = "is a pattern", "Name one script that calls the others."
    elif not glob.has_magic(path) and (path.endswith(("/", ".d")) or context.is_folder(path)):
        what, fix = "is a folder", "End it in /*." if takes_patterns else "Name a script in it."
    else:
        if fault := _script_fault(context, path):
            yield context.fault(PROGRAM_MALFORMED, pair, f"{show(pair)} {fault[0]}", fault[1], effect)
        return
    # slurmctld asks only whether it may execute the path, which it may for a folder.
    fatal = context.release >= _FATAL_FROM.get(key.name, (99, 0))
    fatal = fatal and (what != "is a folder" or key.name == "ArchiveScript")
    yield context.fault(PROGRAM_MALFORMED, pair, f"{show(pair)} {what}", fix, None if fatal else effect)


def _script_fault(context: Context, path: str) -> tuple[str, str] | None:
    """What is wrong with a program that lies beside slurm.conf, and the fix."""
    starts = context.scripts(path)
    if not starts and glob.has_magic(path) and context.is_folder(posixpath.dirname(path)):
        return "matches no file of that folder", "Correct the pattern, or add a script."
    if any(each and not each.startswith(("#!", "\x7fELF")) for each in starts):
        return "names a script that does not start with #!", "Make #!/bin/sh, or the like, its first line."
    if any(re.match(r"#![^\n]*\r\n", each) for each in starts):
        return "names a script with Windows line ends", "Save it with LF line ends."
    return None
