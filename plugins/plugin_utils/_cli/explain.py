"""`slurmwright explain`."""

from __future__ import annotations

import argparse
import re
import textwrap

from ...module_utils._config.writer import did_you_mean
from ...module_utils._findings import RULES, Rule
from .common import UsageError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "rule",
        nargs="*",
        metavar="SUBJECT",
        help="a rule, a variable such as slurm_conf, or an error of Slurm's; without it, rules are listed",
    )


def run(args: argparse.Namespace) -> int:
    rules, subject = _all_rules(), " ".join(args.rule).strip()
    if not subject:
        width = max(map(len, rules))
        for rule in rules.values():
            print(f"{rule.name:<{width}}  {rule.severity:<7}  {rule.summary}")
    elif re.fullmatch(r"slurm_\w+", subject.lower()):
        print(_variable(subject.lower()))
    else:
        from .._catalog import rules_for_log

        found = [] if subject.strip("[]").lower() in rules else rules_for_log(subject)
        if not found and " " in subject:
            raise UsageError("No rule is known by that text. `slurmwright check` may still find the fault.")
        print("\n\n".join(map(_rule, found or [find_rule(subject)])))
    return 0


def _rule(rule: Rule) -> str:
    from .._catalog import examples

    parts = [f"{rule.name} ({rule.severity}): {rule.summary}", textwrap.fill(rule.explanation, 100)]
    parts += [f"{title}:\n{textwrap.indent(lines, '    ')}" for title, lines in examples(rule)]
    if rule.logged:
        parts.append("\n    ".join(("Slurm says:", *rule.logged)))
    return "\n\n".join(parts)


def _variable(name: str) -> str:
    import json

    from .._describe.variables import VARIABLES

    if name not in VARIABLES:
        advice = did_you_mean(name, VARIABLES, "docs/variables.md lists them all.")
        raise UsageError(f"There is no variable named {name}. {advice}")
    variable = VARIABLES[name]
    scope = "for a cluster" if variable.scope == "cluster" else "for a host or group"
    default = "" if variable.default in (None, "", [], {}) else f", by default {json.dumps(variable.default)}"
    return f"{name} ({variable.type}, {scope}{default})\n\n{textwrap.fill(variable.description, 100)}"


def add_ignore_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--ignore",
        action="append",
        default=[],
        metavar="RULE",
        help="drop a rule's findings; may be repeated",
    )


def ignored_rules(args: argparse.Namespace) -> set[str]:
    names = [name.strip() for names in args.ignore for name in names.split(",") if name.strip()]
    return {name if name in RULES else find_rule(name).name for name in names}


def find_rule(name: str) -> Rule:
    rules = _all_rules()
    if rule := rules.get(name.strip("[]").lower()):
        return rule
    advice = did_you_mean(name, rules, "`slurmwright explain` lists them all.")
    raise UsageError(f"There is no rule named {name}. {advice}")


def _all_rules() -> dict[str, Rule]:
    from .._catalog import all_rules  # Kept out of the start-up of `check`.

    return {rule.name: rule for rule in all_rules()}
