"""Lua scripts, as far as their words show: blocks and brackets that close, and the functions Slurm calls."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .._findings import Example, Finding, Rule
from .context import Context

_MODIFY = "function slurm_job_modify(job, record, partitions, uid) return slurm.SUCCESS end"
_SUBMIT = "JobSubmitPlugins=lua\n# job_submit.lua\nfunction slurm_job_submit() return slurm.SUCCESS end"
SCRIPT_INVALID = Rule(
    "lua-script-invalid",
    "error",
    "A plugin's Lua script can't be loaded, or lacks a function that Slurm requires.",
    "The plugin then fails to start, and so does the program that loads it. The check finds blocks, brackets "
    "and strings that don't close, and operators of other languages. It does not run the script.",
    Example(_SUBMIT, f"{_SUBMIT}\n{_MODIFY}"),
    ("required function(s) not present", "'end' expected", "unexpected symbol near"),
)

_FUNCTIONS = {
    "job_submit.lua": ("job", "submit modify"),
    "cli_filter.lua": ("cli", "setup_defaults pre_submit post_submit"),
    "jobcomp.lua": ("jobcomp", "log_record"),
    "burst_buffer.lua": (
        "bb",
        "job_process pools job_teardown setup data_in real_size paths pre_run post_run data_out get_status",
    ),
}
_TOKEN = re.compile(
    r"""(?P<long>(?:--)?\[(?P<level>=*)\[)|--[^\n\r]*
    |"(?:[^"\\\n]|\\z\s*(?!\s)|\\\r\n|\\[^z])*"|'(?:[^'\\\n]|\\z\s*(?!\s)|\\\r\n|\\[^z])*'
    |(?P<word>\w+|&&|\|\||[-+*/]=|[][(){}"'!@$?`\\])""",
    re.VERBOSE,
)
_CLOSERS = {"function": "end", "do": "end", "repeat": "until", "if": "then", "(": ")", "[": "]", "{": "}"}
_CLOSING = {*_CLOSERS.values(), "else", "elseif"}
_DEFINES_ELSEWHERE = {"dofile", "require", "load", "loadfile", "loadstring", "_G", "_ENV", "getfenv"}


class _Fault(Exception):
    """Its arguments are what is wrong, and at which character."""


def check_script(context: Context, name: str, fatal: bool) -> Iterator[Finding]:
    text, line = context.files[name], None
    prefix, endings = _FUNCTIONS[name]
    if name == "burst_buffer.lua" and context.release >= (24, 5):
        endings += " test_data_in test_data_out"
    try:
        words = _words(text)
    except _Fault as fault:
        what, fix = fault.args[0], "Correct the script; `luac -p` checks all of its syntax."
        line = text.count("\n", 0, fault.args[1]) + 1
    else:
        lacking = [each for ending in endings.split() if (each := f"slurm_{prefix}_{ending}") not in words]
        if not lacking or words & _DEFINES_ELSEWHERE:
            return
        what, fix = f"The script lacks {', '.join(lacking)}", "Define each, if only to return slurm.SUCCESS."
    effect = (
        f"{'sbatch' if prefix == 'cli' else 'slurmctld'} would not start" if fatal else "it would not run"
    )
    severity = SCRIPT_INVALID.severity if fatal else "warning"
    yield SCRIPT_INVALID.finding(f"{what}, so {effect}.", fix, file=name, line=line, severity=severity)


def _words(text: str) -> set[str]:
    """All that stand outside comments and strings."""
    words: set[str] = set()
    awaited: list[tuple[str, str, int]] = []
    at = len(text.partition("\n")[0]) if text.startswith("#") else 0
    while token := _TOKEN.search(text, at):
        at, word = token.end(), token["word"]
        if token["long"]:
            at = text.find(f"]{token['level']}]", at) + len(token["level"]) + 2
            if at < token.end():
                raise _Fault("A long string or comment never ends", token.start())
        elif word in _CLOSERS:
            awaited.append((_CLOSERS[word], word, at))
        elif word in _CLOSING:
            closer, opener, start = awaited.pop() if awaited else ("", "", at)
            if word != closer and (closer, opener, word[:4]) != ("end", "if", "else"):
                raise _Fault(f"`{word}` stands where {f'`{closer}`' if closer else 'nothing'} is due", at)
            if word in ("then", "else", "elseif"):
                awaited.append(("then" if word == "elseif" else "end", "if", start))
        elif word and not re.match(r"\w", word):
            raise _Fault("A string never ends" if word in "'\"" else f"Lua has no `{word}`", at)
        elif word:
            words.add(word)
    if awaited:
        raise _Fault(f"This `{awaited[-1][1]}` lacks its `{awaited[-1][0]}`", awaited[-1][2])
    return words
