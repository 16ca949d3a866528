"""`slurmwright diff`."""

from __future__ import annotations

import argparse
import json

from ...module_utils._change import effects
from ...module_utils._change.plan import compare
from ...module_utils._config import releases
from ...module_utils._config.document import load
from ...module_utils._config.folder import Folder, read_folder
from ...module_utils._config.writer import line
from ...module_utils._findings import errors, without
from ...module_utils._rules.config import check_config
from .common import UsageError, add_version_argument, choose_version, format_findings, status
from .explain import add_ignore_argument, ignored_rules

_DATABASE = "slurmdbd.conf"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", metavar="OLD", help="the deployed configuration: a folder, or its slurm.conf")
    parser.add_argument("new", metavar="NEW", help="the one that is to replace it")
    add_version_argument(parser)
    parser.add_argument("--format", choices=("text", "json"), default="text")
    parser.add_argument("--strict", action="store_true", help="fail on warnings too, such as a removed node")
    add_ignore_argument(parser)


def run(args: argparse.Namespace) -> int:
    ignored = ignored_rules(args)
    version = choose_version(args.slurm_version)
    old, new = read_configuration(args.old), read_configuration(args.new)
    _even_out_database(old, new)
    plan = compare(old, new, releases.resolve(version.text)[0])
    # A plan is worth little for files that Slurm would refuse, so their errors count here too.
    broken = errors(check_config(new, version.text, ignored)) if old != new else []
    findings = without([*broken, *(hazard.offline() for hazard in plan.hazards)], ignored)
    if args.format == "json":
        result = {
            "action": plan.action,
            "changes": plan.changes,
            "steps": effects.said(plan.effects),
            "findings": [finding.as_dict() for finding in findings],
        }
        print(json.dumps(result, indent=2))
    else:
        closing = f"On {version}: {effects.said(plan.effects)}." if plan.changes else "No change in meaning."
        print("\n".join(filter(None, (*plan.changes, format_findings(findings), closing))))
    return status(findings, args.strict)


def _even_out_database(old: Folder, new: Folder) -> None:
    """What can't be seen is no change: a slurmdbd.conf closed to us, or the password that `render` omits."""
    if _DATABASE in old.unreadable or _DATABASE in new.unreadable:
        old.pop(_DATABASE, None)
        new.pop(_DATABASE, None)
    if _DATABASE not in old or _DATABASE not in new:
        return
    for rendered, other in ((old, new), (new, old)):
        password = load(other, _DATABASE).get("StoragePass")
        ours = rendered[_DATABASE].startswith("# Written by slurmwright")
        if ours and password and not load(rendered, _DATABASE).pair("StoragePass"):
            rendered[_DATABASE] += f"\n{line({'StoragePass': password})}\n"


def read_configuration(path: str) -> Folder:
    try:
        folder = read_folder(path)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    for name, reason in folder.unreadable.items():
        if name != _DATABASE:  # Only root may read it, and others can still compare the rest.
            raise UsageError(f"Cannot read {folder.paths[name]}: {reason}.")
    if "slurm.conf" not in folder:
        raise UsageError(f"{path} holds no slurm.conf. Name the folder that does.")
    return folder
