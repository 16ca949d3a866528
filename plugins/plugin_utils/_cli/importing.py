"""`slurmwright import`."""

from __future__ import annotations

import argparse
import os
import sys
from dataclasses import replace

from ...module_utils._accounting.sacctmgr import Sacctmgr
from ...module_utils._config import slurm_conf
from ...module_utils._config.folder import Folder
from ...module_utils._config.writer import RenderError
from ...module_utils._findings import errors
from ...module_utils._host.shell import HostError
from .._import.importing import import_folder
from .._import.sacctmgr_text import Reader
from .common import (
    FORMATS,
    UsageError,
    add_version_argument,
    choose_version,
    counted,
    format_findings,
    status,
)
from .diff import read_configuration
from .explain import add_ignore_argument, ignored_rules

_LARGEST_DUMP = 64 << 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "path", metavar="PATH", help="the controller's configuration: a folder, or its slurm.conf"
    )
    add_version_argument(parser, "the newest that the files suit")
    accounts = parser.add_mutually_exclusive_group()
    accounts.add_argument(
        "--accounts", action="store_true", help="also the accounts, users and QOS, by asking sacctmgr here"
    )
    accounts.add_argument(
        "--accounts-from",
        action="append",
        metavar="FILE",
        help="the same from `sacctmgr dump` or `sacctmgr -P show qos`; may be repeated",
    )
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
    accounts = _accounts(args, files) if args.accounts or args.accounts_from else None
    result = import_folder(files, version.text if version.certain else None, ignored, origin, accounts)
    if result.text:
        sys.stdout.buffer.write(result.text.encode())  # Ansible reads UTF-8, whatever the locale.
    findings = [
        each
        if each.file in (args.accounts_from or ())
        else replace(each, file=each.file and files.paths.get(each.file, os.path.join(files.root, each.file)))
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


def _accounts(args: argparse.Namespace, files: Folder) -> Reader:
    conf, reader = slurm_conf.read(files), Reader()
    if not conf.get("AccountingStorageType").endswith("slurmdbd"):
        raise UsageError(
            "This slurm.conf does not use slurmdbd, so it has no accounts. Leave the option out."
        )
    try:
        if args.accounts:
            reader.found = Sacctmgr(os.path.abspath(files.paths["slurm.conf"])).read()
        for name in args.accounts_from or ():
            with open(name, "rb") as stream:
                if len(content := stream.read(_LARGEST_DUMP + 1)) > _LARGEST_DUMP:
                    raise UsageError(f"{name} is over the limit of {_LARGEST_DUMP >> 20} MiB.")
            reader.read(content.decode(), name)
    except HostError as error:
        raise UsageError(f"{error}. Run this on a host of the cluster, or use --accounts-from.") from None
    except OSError as error:
        raise UsageError(f"{error.filename} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        raise UsageError(f"{name} is not UTF-8, at byte {error.start}. Save it as UTF-8.") from None
    except RenderError as error:
        raise UsageError(str(error)) from None
    name, held = (
        conf.get("ClusterName").lower(),
        {each.cluster for each in reader.found.records if each.cluster},
    )
    if held and name not in held:
        raise UsageError(
            f"These accounts are of {', '.join(sorted(held))}, but the cluster is {name}. Give its own."
        )
    return reader
