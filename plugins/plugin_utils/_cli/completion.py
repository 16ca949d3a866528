"""`slurmwright completion`."""

from __future__ import annotations

import argparse
from collections.abc import Iterator

from ...module_utils._config.releases import KNOWN
from .main import build_parser

_PATHS = ("PATH", "OLD", "NEW", "FOLDER", "FILE")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=("bash", "zsh", "tcsh"))
    parser.epilog = 'For bash, put this into ~/.bashrc: eval "$(slurmwright completion bash)"'


def run(args: argparse.Namespace) -> int:
    import shtab

    from .._catalog import all_rules
    from .._describe.variables import VARIABLES

    rules = [rule.name for rule in all_rules()]
    words = {"RULE": rules, "SUBJECT": [*rules, *VARIABLES], "VERSION": list(map(str, KNOWN))}
    parser = build_parser()
    for action in _actions(parser):
        if action.metavar in _PATHS:
            action.complete = shtab.FILE  # type: ignore[attr-defined]
        elif action.metavar in words:
            action.choices = words[str(action.metavar)]
    print(shtab.complete(parser, args.shell))
    return 0


def _actions(parser: argparse.ArgumentParser) -> Iterator[argparse.Action]:
    for action in parser._actions:
        yield action
        for subparser in action.choices.values() if isinstance(action.choices, dict) else ():
            yield from _actions(subparser)
