"""Checks that hold for every .conf file: Includes, syntax and repeated keys."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .._config import keys
from .._config.document import Document, Problem
from .._config.hostlist import is_garbled
from .._config.keys import GLOBAL, Kind
from .._config.syntax import Pair, Statement
from .._findings import RULES, Example, Finding, Rule, Severity
from .context import Context
from .pairs import check_pair, readable, unavailable
from .secrets import PRIVATE_FILES, is_sensitive, quote
from .typing_slips import check_comment
from .vocabulary import PLUGINS

SYNTAX_ERROR = Rule(
    "syntax-error",
    "error",
    "Part of a line is not Key=Value.",
    "Slurm reads one global key, or one record such as NodeName with its keys, on each line. A value ends at "
    "the first blank unless it stands in double quotes. Anything left over makes the daemon exit.",
    Example("KillWait=30 MaxJobCount=500", "KillWait=30\nMaxJobCount=500"),
    ("Parse error in file", "Unable to process configuration file"),
)
BINARY_FILE = Rule(
    "binary-file",
    "error",
    "A file is not plain text.",
    "Slurm cuts each line at its first NUL byte, so it reads next to nothing of a file saved as UTF-16.",
    Example("KillWait\x00=\x0030", "KillWait=30"),
)
UNREADABLE_FILE = Rule(
    "unreadable-file",
    "error",
    "A file exists but could not be read.",
    "The file is closed to this user, is no regular file or is too large, so nothing in it was checked. For "
    "slurmdbd.conf and the other files that may be closed to users, lacking permission is only a warning.",
)
LIMIT_EXCEEDED = Rule(
    "limit-exceeded",
    "error",
    "The input is larger than the checker reads.",
    "File size, the depth and number of Includes and the number of hosts each have a limit far above what "
    "real clusters need. Past it, the usual cause is a mistyped range.",
    Example("DownNodes=n[1-60000]x[1-60000]", "DownNodes=n[1-2]"),
)
INCLUDE_INVALID = Rule(
    "include-invalid",
    "error",
    "An Include does not name one file.",
    "Include takes one path, without wildcards. %c stands for the cluster's name once ClusterName is set.",
    Example("Include conf.d/*.conf", "Include conf.d/a.conf\n# conf.d/a.conf\nKillWait=30"),
    ("Slurm does not support glob parsing",),
)
INCLUDE_MISSING = Rule(
    "include-missing",
    "error",
    "An included file does not exist.",
    "Slurm waits a minute for the file, then exits. A relative path starts at slurm.conf's folder. An "
    "absolute one is also looked for there, so that a copied folder can be checked. When a lone file is "
    "checked without its folder, this is a warning, and names that the included file may define are not "
    "checked.",
    Example("Include more.conf", "Include more.conf\n# more.conf\nKillWait=30"),
    ("retrying in 1sec up to 60sec",),
)
INCLUDE_CYCLE = Rule(
    "include-cycle",
    "error",
    "A file includes itself.",
    "Slurm does not notice the cycle, and opens the files again and again until it fails.",
    Example.within("Include more.conf\n# more.conf\n@", "Include more.conf", "KillWait=30"),
)
INCLUDE_UNTERMINATED = Rule(
    "include-unterminated",
    "error",
    "A file ends in an Include with no line end after it.",
    "Slurm then reads on past the path, into what is left in memory of an earlier, longer line, and exits "
    "if that holds further words. Where it happens to start, this is a warning.",
    Example(
        "Include a.conf\n# b.conf\nKillWait=30\n# a.conf\nMaxJobCount=500   # in the queue\n"
        "Include b.conf<no line end>",
        "Include a.conf\n# b.conf\nKillWait=30\n# a.conf\nMaxJobCount=500   # in the queue\nInclude b.conf",
    ),
)
HOSTLIST_INVALID = Rule(
    "hostlist-invalid",
    "error",
    "A list of hosts is not one that Slurm reads.",
    "Brackets hold numbers and rising ranges of at most 65,536, as in n[1-4,7]. Text after the last bracket, "
    "as in n[1-4]-ib, needs Slurm 23.11.",
    Example("NodeName=n[4-1]", "NodeName=n[1-4]"),
    ("Invalid range", "Unable to create NodeName list from"),
)
DUPLICATE_KEY = Rule(
    "duplicate-key",
    "warning",
    "A key is set twice.",
    "Slurm uses the last value alone: lists such as SchedulerParameters do not add up. Only SlurmctldHost "
    "and, from 24.05, the prolog and epilog keys may repeat.",
    Example.within("SchedulerParameters=bf_continue@", "\nSchedulerParameters=defer", ",defer"),
    ("specified more than once, latest value used",),
)

_OWN_TO_A_LINE = frozenset(("NodeName", "NodeAddr", "NodeSet", "PartitionName", "Nodes"))
_NUMBERED_HOST = re.compile(r"[A-Za-z0-9.-]*[0-9]")


def check_document(context: Context, document: Document) -> Iterator[Finding]:
    """Everything that can be said of one file by looking at a line at a time."""
    for problem in document.problems:
        yield from report_problem(context, problem)
    seen: dict[str, Pair] = {}
    sound: dict[tuple[str, ...], str] = {}
    previous = None
    for statement in document.includes:
        if statement.rest:
            message = "Something follows the path of this Include, so Slurm would refuse the file."
            yield context.report(SYNTAX_ERROR, statement, message, "Give one path, with no blank in it.")
        elif statement.last_line > 1:
            yield from _check_line_end(context, statement)
    for statement in document.statements:
        # A password that has slipped onto the next line is the same fault, and must not be quoted.
        if not (
            previous
            and previous.rest
            and is_sensitive(previous.rest)
            and not _starts_with_a_key(document, statement)
        ):
            private = document.kind in PRIVATE_FILES or bool(
                statement.rest and _near_password(statement, previous)
            )
            yield from _check_statement(context, document.kind, statement, private, seen, sound)
        previous = statement


def _check_line_end(context: Context, include: Statement) -> Iterator[Finding]:
    text = context.files[include.file]
    if (
        text[-1].isspace()
        or not text.endswith(include.include or "\n")
        or text.count("\n") >= include.last_line
    ):
        return
    *earlier, last = text.split("\n")
    left_over = next((line[len(last) + 1 :] for line in reversed(earlier) if len(line) > len(last)), "")
    fatal = re.search(r"\s[^\s#]", left_over)
    message = (
        "No line end follows this Include, so Slurm "
        f"{'would refuse the file' if fatal else 'may misread it'}."
    )
    fix = "End the file with a line end."
    yield context.report(INCLUDE_UNTERMINATED, include, message, fix, severity=None if fatal else "warning")


def report_problem(context: Context, problem: Problem) -> Iterator[Finding]:
    code, message, fix, file, line = problem
    severity: Severity | None = None
    if code == INCLUDE_MISSING.name:
        if any(name.rpartition("/")[2] in message for name in context.unreadable):
            return
        if context.partial:
            message = f"{message.partition(' does not exist')[0]} is not at hand, so it was not checked."
            fix, severity = "Check the whole folder, or name it with --config-dir.", "warning"
    elif code == HOSTLIST_INVALID.name and _is_garbled_node(context, problem):
        fatal = message.lower().startswith("nodename")
        effect = "slurmd would not start" if fatal else "it could not reach these nodes"
        message = f"{message} Slurm would keep a bracket as text, so {effect}."
        severity = None if fatal else "warning"
    elif code == HOSTLIST_INVALID.name and _passed_over(context, problem):
        message, severity = f"{message} Slurm would pass over the whole list.", "warning"
    if pair := context.explained(file, line, message.partition(":")[0]):
        yield context.report(RULES[code], pair, message, fix, severity=severity)
    else:
        yield RULES[code].finding(message, fix, file=file, line=line, severity=severity)


def _is_garbled_node(context: Context, problem: Problem) -> bool:
    said = re.match(r"(?i)(?:node(?:name|addr|hostname)|bcastaddr): (.*[^.])' has nested", problem.message)
    return bool(said and problem.file in context.conf.document.files and is_garbled(said[1], context.release))


def _passed_over(context: Context, problem: Problem) -> bool:
    """Whether a hostlist stands where Slurm, unable to read it, carries on."""
    key = problem.message.partition(":")[0].lower()
    if key == "nodename":
        return problem.file not in context.conf.document.files
    conf = context.conf
    for name, each in conf.nodesets.items() if key == "nodes" else ():
        if each.file == problem.file and each.line <= (problem.line or 0) <= each.statement.last_line:
            return context.release != (24, 11) or name not in conf.listed_in_partitions  # 24.11 crashes.
    if key == "suspendexcnodes":
        text = conf.get("SuspendExcNodes")
        return context.release < (24, 11) or ":" not in text or is_garbled(text, context.release)
    return key == "downnodes"


def _starts_with_a_key(document: Document, statement: Statement) -> bool:
    return bool(statement.pairs and keys.lookup(document.kind, GLOBAL, statement.pairs[0].key))


def _near_password(statement: Statement, previous: Statement | None) -> bool:
    if statement.pairs:
        return is_sensitive(statement.pairs[0].key) or is_sensitive(statement.rest)
    before = previous and (previous.pairs[0].key if previous.pairs else previous.rest)
    return is_sensitive(f"{before} {statement.rest}")


def _check_statement(
    context: Context,
    file: str,
    statement: Statement,
    private: bool,
    seen: dict[str, Pair],
    sound: dict[tuple[str, ...], str],
) -> Iterator[Finding]:
    """`seen` holds the global keys so far; `sound`, the pairs already found faultless on other lines."""
    record, section = GLOBAL, keys.section(file)
    last_is_at_fault = False
    for index, pair in enumerate(statement.pairs):
        identity = (record, pair.key, pair.sign, pair.value)
        if (name := sound.get(identity)) and name not in seen and not statement.comment:
            seen[name], last_is_at_fault = pair, False
            continue
        key = section.get(pair.key.lower())
        if index and record == GLOBAL:
            yield _crowded(context, statement, pair)
            return
        if not key or not readable(context, key):
            yield unavailable(context, file, record, pair, key)
            if record == GLOBAL or keys.lookup(file, GLOBAL, pair.key):
                return
            continue
        if key.name in seen and not key.repeatable(context.release):
            yield _duplicate(context, pair, seen[key.name])
        seen[key.name] = pair
        last_is_at_fault = False
        # Every record has a name of its own, or an address, and plain ones hold nothing to find.
        plain = key.name in _OWN_TO_A_LINE and pair.sign == "=" and _NUMBERED_HOST.fullmatch(pair.value)
        if found := [] if plain else list(check_pair(context, key, pair)):
            last_is_at_fault = not context.accepted(pair) and key.name not in PLUGINS
            yield from found
        elif record != GLOBAL and key.kind is not Kind.HOSTLIST:
            sound[identity] = key.name
        if statement.comment and pair is statement.pairs[-1]:
            yield from check_comment(context, key, pair, statement.comment)
        if key.kind is Kind.RECORD:
            record, section, seen = key.name, keys.section(file, key.name), {}
    if statement.rest and not last_is_at_fault:
        yield _stray_text(context, statement, private)


def _duplicate(context: Context, pair: Pair, earlier: Pair) -> Finding:
    place = f"line {earlier.line}" if earlier.file == pair.file else f"{earlier.file}:{earlier.line}"
    place = "this line" if (earlier.file, earlier.line) == (pair.file, pair.line) else place
    message = f"{pair.key} is already set on {place}. Slurm would use only the last value."
    return context.report(DUPLICATE_KEY, pair, message, "Keep one; join the entries of a list with commas.")


def _crowded(context: Context, statement: Statement, pair: Pair) -> Finding:
    first = statement.pairs[0]
    message = f"More follows the value of {first.key}, so Slurm would refuse the file."
    if first.value.endswith(","):
        fix = "Remove the blank after the comma."
    elif pair.line > first.line:
        fix = f"Remove the backslash that joins this line to line {first.line}."
    else:
        fix = "Give each global key a line of its own, and put a value with blanks in double quotes."
    return context.report(SYNTAX_ERROR, pair, message, fix)


def _stray_text(context: Context, statement: Statement, private: bool) -> Finding:
    rest = statement.rest
    text = "part of this line" if private else f"`{quote(rest)}`"
    last = statement.pairs[-1].value if statement.pairs else ""
    if rest.startswith("\ufeff"):
        text, fix = "the byte order mark that starts this line", "Save the file as UTF-8 without BOM."
    elif re.search(r"\{[{%#]|[}%]\}", last + rest):
        fix = "This looks like a template: check the rendered file."
    elif re.fullmatch(r"\w+\s*=", rest):
        fix = "Give the key a value, or remove it."
    elif not statement.pairs and rest.lower().startswith("include"):
        fix = "Start the line with Include, followed by a blank and a path."
    elif re.match("[<=>]{7}", rest):
        fix = "Resolve the merge conflict."
    elif rest.startswith((";", "//")):
        fix = "Start a comment with #."
    elif not rest.isascii():
        fix = "Retype it: it holds a character that is not ASCII, perhaps a no-break space or a curly quote."
    elif last.endswith(",") or rest.startswith(","):
        fix = "Write a list with commas alone: no blanks, brackets or single quotes."
    elif statement.pairs:
        fix = "Put a value with blanks in double quotes, and start a comment with #."
    else:
        fix = "Write Key=Value, or start a comment with #."
    place: Pair | Statement = statement
    if statement.pairs:
        pair = statement.pairs[-1]
        place = pair if context.has_cause(pair) else statement._replace(line=pair.line)
    return context.report(SYNTAX_ERROR, place, f"Slurm can't read {text}, and would refuse the file.", fix)
