"""`slurmwright explain`."""

from __future__ import annotations

import argparse
import textwrap

from ...module_utils._config.keys import closest
from ...module_utils._findings import RULES, Rule
from .common import UsageError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("rule", nargs="?", metavar="RULE", help="a rule's name; without it, all are listed")


def run(args: argparse.Namespace) -> int:
    if args.rule is None:
        rules = _all_rules()
        width = max(map(len, rules))
        for rule in rules.values():
            print(f"{rule.name:<{width}}  {rule.severity:<7}  {rule.summary}")
    else:
        rule = find_rule(args.rule)
        print(f"{rule.name} ({rule.severity}): {rule.summary}\n\n{textwrap.fill(rule.explanation, 100)}")
    return 0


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
    guess = closest(name, rules)
    advice = f"Did you mean {guess}?" if guess else "`slurmwright explain` lists them all."
    raise UsageError(f"There is no rule named {name}. {advice}")


def _all_rules() -> dict[str, Rule]:
    from .._catalog import all_rules  # Kept out of the start-up of `check`.

    return {rule.name: rule for rule in all_rules()}
