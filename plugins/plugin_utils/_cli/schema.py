"""`slurmwright schema`."""

from __future__ import annotations

import argparse
from pathlib import Path

_SCHEMA = Path(__file__).parents[3] / "meta/inventory.schema.json"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "It serves for an inventory in YAML, and for the files of group_vars and host_vars."


def run(args: argparse.Namespace) -> int:
    print(_SCHEMA.read_text(encoding="utf-8"), end="")
    return 0
