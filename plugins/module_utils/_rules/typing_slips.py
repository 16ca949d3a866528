"""Values that Slurm reads without complaint, but not as they were meant."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .._config import keys
from .._config.keys import Key, Kind
from .._config.syntax import Pair
from .._findings import Example, Finding, Rule
from . import vocabulary
from .context import Context
from .secrets import show

SWALLOWED_KEY = Rule(
    "swallowed-key",
    "warning",
    "One key's value holds the next key.",
    "Slurm skips blanks after an equals sign, so a key without a value takes the next Key=Value as its "
    "own. The same happens where a comma stands between two pairs, or where a template has eaten the line "
    "end between them. The swallowed key is then not set.",
    Example("SlurmdLogFile=/var/log/slurmd.logKillWait=30", "SlurmdLogFile=/var/log/slurmd.log\nKillWait=30"),
)
STRAY_QUOTE = Rule(
    "stray-quote",
    "warning",
    "Quotes become part of a value.",
    "Slurm removes only double quotes that enclose a whole value. Single, curly and unmatched ones stay in "
    "it.",
    Example("NodeName=n[1-4] Features='ib'", "NodeName=n[1-4] Features=ib"),
)
VALUE_CUT = Rule(
    "value-cut-by-comment",
    "warning",
    "A hash sign cuts a value short.",
    "A hash sign starts a comment anywhere, also inside quotes and passwords, unless a backslash precedes "
    "it.",
    Example("DownNodes=n1 Reason=bug#12", "DownNodes=n1 Reason=bug\\#12"),
)
TEMPLATE_RESIDUE = Rule(
    "template-residue",
    "warning",
    "A value looks like the accident of a template.",
    "An unrendered variable, or Python's spelling of a list, a mapping or None, is plain text to Slurm. "
    "Slurm expands no shell variables either.",
    Example("MailDomain=None", "MailDomain=example.org"),
)
INVISIBLE_CHARACTER = Rule(
    "invisible-character",
    "warning",
    "A value holds a character that can't be seen.",
    "No-break and zero-width spaces come with text copied from web pages. Slurm takes them for letters.",
    Example("NodeName=n[1-4] Features=ib\u200b", "NodeName=n[1-4] Features=ib"),
)
OPERATOR_IGNORED = Rule(
    "operator-ignored",
    "warning",
    "+= and the like act as a plain equals sign.",
    "Slurm's parser accepts +=, -=, *= and /=, but in these files each of them replaces the value.",
    Example("DebugFlags+=Steps", "DebugFlags=Steps"),
)

_ORDINARY = re.compile(r"[\w./:,+%@\[\]-]*", re.ASCII)
_RESIDUE = re.compile(
    r"\{[{%]|\$\{?\w|^[\[({]u?['\"]|^(?:\[\]|\{\})$|^<.*>$|__omit_place_holder__|AnsibleUndefined"
)
_EMBEDDED_KEY = re.compile(r"(?:^|(?<=[,;\s]))(\w+)=")
_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1f\x7f\xa0\xad\u2000-\u200f\u2028-\u202f\u2060\u3000\ufeff]")
_FREE_TEXT = ("Reason", "InteractiveStepOptions", "Program")
_NONE_IS_A_WORD = re.compile(
    r".*(Type|Plugins?)|BasePath|BcastExclude|CpuBind|Exclusive|MpiDefault|PriorityUsageResetPeriod"
    r"|SuspendTime|TaskPluginParam|Profile.*Default"
)


def check_typing(context: Context, key: Key, pair: Pair) -> Iterator[Finding]:
    value = pair.value
    if pair.sign.strip() != "=":
        message = (
            f"Slurm would take {pair.key}{pair.sign.strip()} for {pair.key}= and drop any earlier value."
        )
        yield context.report(OPERATOR_IGNORED, pair, message, "Write the whole value after a plain =.")
    if "=" in value and not pair.quoted and (other := _glued(key, value)):
        message = f"{other}=... is glued to the value of {key.name}, so Slurm would leave {other} unset."
        fix = f"Put a line end or a blank before {other}. A template's tag may have eaten it."
        yield context.cause(SWALLOWED_KEY, pair, message, fix)
        return
    if key.file == "oci.conf":
        return  # Its values are shell commands and patterns, in which anything may stand.
    if key.secret:
        if len(value) > 1 and value[0] == value[-1] == "'":
            message = f"Slurm would take the single quotes for part of {key.name}."
            yield context.cause(STRAY_QUOTE, pair, message, "Use double quotes, or none.")
        return
    if value in ("None", "null") and not _NONE_IS_A_WORD.fullmatch(key.name):
        message = f"Slurm would take {show(pair)} for the word {value}, not for no value."
        yield context.cause(TEMPLATE_RESIDUE, pair, message, "Leave the key out.")
    elif value in ("True", "False") and key.kind in (Kind.TEXT, Kind.LIST, Kind.HOSTLIST):
        message = f"{key.name} is not a switch: Slurm would take {show(pair)} for the word {value}."
        yield context.cause(TEMPLATE_RESIDUE, pair, message, "Give it a real value, or leave the key out.")
    elif _ORDINARY.fullmatch(value) and value != "[]":
        return
    elif _RESIDUE.search(value) and not ("$" in value and key.name in _FREE_TEXT):
        message = f"{show(pair)} looks like a template's leftover, and is plain text to Slurm."
        yield context.cause(
            TEMPLATE_RESIDUE, pair, message, "Write the plain value; join a list with commas."
        )
    elif _INVISIBLE.search(value):
        message = f"{show(pair)} holds an invisible character, which Slurm would take for part of the value."
        yield context.cause(INVISIBLE_CHARACTER, pair, message, "Retype the line.")
    elif (not pair.quoted or key.kind is Kind.RECORD) and (other := _swallowed(key, pair)):
        message = f"Slurm would take {other}=... for the value of {key.name}, and leave {other} unset."
        fix = f"Give {key.name} a value, or remove it."
        fix = (
            fix
            if value.lower().startswith(other.lower())
            else f"Put a blank before {other}, outside any quotes."
        )
        yield context.cause(SWALLOWED_KEY, pair, message, fix)
    elif not pair.quoted and re.search("^['\u2018\u201c`]|['\u2019\u201d`]$|\"", value):
        message = f"Slurm would keep the quotes in {show(pair)} as part of the value."
        fix = "Put the whole value in double quotes, or use none; write \\# for a hash sign inside."
        yield context.cause(STRAY_QUOTE, pair, message, fix)


def check_comment(context: Context, key: Key, pair: Pair, comment: str) -> Iterator[Finding]:
    """`comment` follows the pair's value with no blank between them."""
    could_go_on = key.kind in (Kind.TEXT, Kind.LIST, Kind.RECORD) and comment[1:2].strip()
    if not pair.quoted and (key.secret or could_go_on):
        message = (
            f"Slurm would end the value of {key.name} at the hash sign, and take the rest for a comment."
        )
        yield context.cause(
            VALUE_CUT, pair, message, "Write \\# for a hash sign, or a blank before a comment."
        )


def _swallowed(key: Key, pair: Pair) -> str | None:
    record = key.name if key.kind is Kind.RECORD else key.record
    for match in _EMBEDDED_KEY.finditer(pair.value):
        other = keys.lookup(key.file, record, match[1])
        if other and match[1].lower() not in vocabulary.words(vocabulary.lax_words(key)):
            return other.name
    return None


def _glued(key: Key, value: str) -> str | None:
    """A key in Slurm's own spelling that follows a value with nothing between them."""
    record = key.name if key.kind is Kind.RECORD else key.record
    names = (*keys.names(key.file, record), *keys.names(key.file, keys.GLOBAL))
    options = vocabulary.words(vocabulary.lax_words(key))
    for before in value[:2000].split("=")[:-1]:
        word = re.split("[,;]", before)[-1]
        if word.endswith(names) and word not in names and word.lower() not in options:
            return max((name for name in names if word.endswith(name)), key=len)
    return None
