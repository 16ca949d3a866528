"""The `slurmwright` command. It imports no Ansible, and only the subcommand that is asked for.

A subcommand is a module of this package with `add_arguments(parser)` and `run(args) -> int`. It may raise
`UsageError`.
"""

from __future__ import annotations

import argparse
import gc
import io
import os
import signal
import sys
from collections.abc import Collection, Sequence
from importlib import import_module

from .common import MISUSE, UsageError

_COMMANDS = {
    "check": "Say what Slurm would make of a configuration.",
    "diff": "Compare two configurations by meaning, and say what applying the change takes.",
    "topology": "Show, draw or derive a cluster's network topology.",
    "import": "Print an inventory that describes an existing configuration.",
    "explain": "Say what a rule, a variable or an error of Slurm's means, or list all rules.",
    "keys": "Compare the checker's keys and options with an installed Slurm, or with its manual pages.",
    "schema": "Print a JSON Schema with which editors complete and check an inventory.",
    "completion": "Print a script with which a shell completes this command.",
}
_PACKAGES = {"yaml": "PyYAML", "shtab": "shtab"}
"""What pip installs with the command and ansible-galaxy does not, by the name under which it is imported."""


def main(argv: Sequence[str] | None = None) -> int:
    # Little of what a command builds is garbage before it ends, and searching it costs a third of the time.
    gc.disable()
    try:
        return _run(list(sys.argv[1:] if argv is None else argv))
    except ModuleNotFoundError as error:
        if not (package := _PACKAGES.get(error.name or "")):
            raise
        fix = f"Install it with `{sys.executable} -m pip install {package}`, or use a Python that has it."
        print(f"slurmwright: This command needs {package}, which this Python lacks. {fix}", file=sys.stderr)
        return MISUSE
    finally:
        gc.enable()


def build_parser(loaded: Collection[str] = _COMMANDS) -> argparse.ArgumentParser:
    """Only the subcommands in `loaded` are imported, and get their arguments."""
    parser = argparse.ArgumentParser(
        prog="slurmwright",
        description="Check, compare and import Slurm configurations, with no Slurm installed.",
        epilog="Exit status: 0 with no error, 1 with one, 2 on misuse.",
    )
    parser.add_argument("--version", action="store_true", help="show this program's version")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    for name, summary in _COMMANDS.items():
        subparser = commands.add_parser(name, help=summary, description=summary)
        if name in loaded:
            module = import_module(f".{'importing' if name == 'import' else name}", __package__)
            module.add_arguments(subparser)
            subparser.set_defaults(run=module.run)
    return parser


def _run(arguments: list[str]) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    parser = build_parser(arguments[:1])
    args = parser.parse_args(arguments)
    if args.command is None and args.version:
        print(f"slurmwright {_version()}")
        return 0
    if "run" not in args:
        parser.error(f"name a command: {', '.join(_COMMANDS)}")
    try:
        status: int = args.run(args)
        sys.stdout.flush()
    except UsageError as error:
        print(f"slurmwright {args.command}: {error}", file=sys.stderr)
        return MISUSE
    except MemoryError:
        print(f"slurmwright {args.command}: Out of memory. Look for a mistyped range.", file=sys.stderr)
        return MISUSE
    except BrokenPipeError:
        # The reader has had enough, as `head` does. Keep Python from complaining as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return status


def _version() -> str:
    root = __file__.rpartition("plugins")[0]
    if os.path.exists(manifest := os.path.join(root, "MANIFEST.json")):  # What ansible-galaxy installs.
        import json

        with open(manifest, encoding="utf-8") as file:
            return str(json.load(file)["collection_info"]["version"])
    with open(os.path.join(root, "galaxy.yml"), encoding="utf-8") as galaxy:
        return next(line.split()[1].strip('"') for line in galaxy if line.startswith("version:"))


if __name__ == "__main__":
    sys.exit(main())
