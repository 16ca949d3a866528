"""`slurmwright import`."""

from __future__ import annotations

import argparse
import os
import sys
from dataclasses import replace

from ...module_utils._findings import errors
from .._import.importing import import_folder
from .common import FORMATS, add_version_argument, choose_version, counted, format_findings, status
from .diff import read_configuration
from .explain import add_ignore_argument, ignored_rules


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "path", metavar="PATH", help="the controller's configuration: a folder, or its slurm.conf"
    )
    add_version_argument(parser, "the newest that the files suit")
    parser.add_argument(
        "--format", choices=FORMATS, default="text", help="of the findings, which go to standard error"
    )
    parser.add_argument("--strict", action="store_true", help="fail if anything is not carried over")
    add_ignore_argument(parser)


def run(args: argparse.Namespace) -> int:
    ignored = ignored_rules(args)
    version = choose_version(args.slurm_version)
    files = read_configuration(args.path)
    origin = "the one installed where the import ran" if version.origin else ""
    result = import_folder(files, version.text if version.certain else None, ignored, origin)
    if result.text:
        sys.stdout.buffer.write(result.text.encode())  # Ansible reads UTF-8, whatever the locale.
    findings = [
        replace(each, file=each.file and files.paths.get(each.file, os.path.join(files.root, each.file)))
        for each in result.findings
    ]
    if report := format_findings(findings, args.format, args.strict):
        print(report, file=sys.stderr)
    if args.format == "text":
        failures = len(errors(findings))
        outcome = f"{counted(failures, 'error')} and {counted(len(findings) - failures, 'warning')}"
        guessed = "" if version.certain else " (a guess; see --slurm-version)"
        said = (
            "Nothing is imported" if result.text is None else f"Imported for Slurm {result.version}{guessed}"
        )
        print(f"{said}: {outcome if findings else 'rendered again, it means the same'}.", file=sys.stderr)
        if result.doubts:
            print(
                f"`slurmwright check` has {counted(result.doubts, 'warning')} about the original.",
                file=sys.stderr,
            )
        if result.secrets:
            print(f"Set these secrets before `install`: {', '.join(result.secrets)}.", file=sys.stderr)
    return status(findings, args.strict)
