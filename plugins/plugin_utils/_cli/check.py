"""`slurmwright check`."""

from __future__ import annotations

import argparse
import os
import sys
from dataclasses import replace

from ...module_utils._config.document import load
from ...module_utils._config.folder import Folder
from ...module_utils._config.plugin_files import CHECKED_FILES
from ...module_utils._config.sources import Source, read_source
from ...module_utils._findings import Finding, errors
from ...module_utils._rules import secrets
from ...module_utils._rules.config import check_config
from .common import (
    FORMATS,
    UsageError,
    add_version_argument,
    choose_version,
    counted,
    format_findings,
    status,
)
from .explain import add_ignore_argument, ignored_rules


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="a folder, or one of Slurm's files")
    add_version_argument(parser)
    parser.add_argument("--format", choices=FORMATS, default="text")
    parser.add_argument("--strict", action="store_true", help="fail on warnings too")
    add_ignore_argument(parser)
    parser.add_argument(
        "--as",
        dest="kind",
        choices=CHECKED_FILES,
        metavar="FILE",
        help="which file PATH is, such as gres.conf",
    )
    parser.add_argument(
        "--config-dir", metavar="FOLDER", help="check the file PATH as if it were put into this folder"
    )


def run(args: argparse.Namespace) -> int:
    ignored = ignored_rules(args)
    version = choose_version(args.slurm_version)
    sources = _read(args)
    findings: dict[Finding, str | None] = {}
    for files, partial in sources:
        found = check_config(files, version.text, ignored, partial=partial)
        for finding, line in zip(found, _excerpts(files, found)):
            file = finding.file and files.paths.get(finding.file, os.path.join(files.root, finding.file))
            findings[replace(finding, file=file)] = line

    listed = list(findings)
    if report := format_findings(listed, args.format, args.strict, findings.get):
        print(report)
    failures = len(errors(listed))
    summary = (
        f"{counted(failures, 'error').capitalize()} and {counted(len(listed) - failures, 'warning')} in "
        f"{counted(sum(len(source.files.paths) for source in sources), 'file')}, for {version}."
    )
    if args.format == "text":
        print(summary)
    elif version.origin:
        print(summary, file=sys.stderr)
    return status(listed, args.strict)


def _read(args: argparse.Namespace) -> list[Source]:
    """Each configuration once, however many of its files are named."""
    sources: dict[frozenset[str], Source] = {}
    for path in args.paths:
        try:
            source = read_source(path, args.kind, args.config_dir)
        except OSError as error:
            raise UsageError(f"Cannot read {error.filename}: {error.strerror}.") from None
        if not source.files.paths:
            raise UsageError(f"{path} holds no slurm.conf, nor any other file of Slurm's. Name their folder.")
        sources.setdefault(frozenset(map(os.path.abspath, source.files.paths.values())), source)
    return list(sources.values())


def _excerpts(files: Folder, findings: list[Finding]) -> list[str | None]:
    private = [name for kind in secrets.PRIVATE_FILES if kind in files for name in load(files, kind).files]
    lines = {
        name: files[name].split("\n") for name in {each.file for each in findings} if name and name in files
    }
    return [
        secrets.excerpt(lines[each.file], each.line, each.file in private)
        if each.file
        and each.file in lines
        and each.line
        and each.rule not in ("binary-file", "lua-script-invalid")
        else None
        for each in findings
    ]
